//! Makes and links one thread's positions, and keeps track of the inline calls that were given frames.

use super::cursor::{Cursor, Place};
use crate::record::mix::mix;
use crate::record::stack::{CallId, Frame, Stack};
use crate::record::tree::{Arena, Node, Position, Scope};
use hpc_timer_data::aggregate::Nesting;
use rustc_hash::FxHashMap;

/// Recursion that is deeper than this gets frames.
const TRAIL_LENGTH: usize = 2048;
/// Recursion through many regions can have very many sets of open paths. Once a thread's positions
/// take this many bytes, the calls that would need new ones get frames.
const MOST_BYTES: usize = 16 << 20;

#[derive(PartialEq, Eq, Hash)]
enum PositionKey {
    Root(Scope),
    /// The node's number, and the hash of the open paths.
    Inside(u32, u64),
}

#[derive(Default)]
pub(in crate::record) struct Linker {
    /// This is empty until the first link.
    trail: &'static [Place],
    positions: FxHashMap<PositionKey, &'static Position>,
    bytes: usize,
    /// By node number, the positions that the node's caller and the node had last. This saves a call with
    /// a frame from looking its position up.
    last_steps: Vec<Option<[&'static Position; 2]>>,
    /// For each open inline call that has been given a frame, the id in its guard and that of the frame.
    framed: Vec<(CallId, CallId)>,
    /// The highest id of an inline call that was closed before its guard was dropped. That guard may be
    /// dropped at any time, so its place is never used again.
    abandoned: Option<CallId>,
}

impl Linker {
    /// Links the position of the innermost call into that of its caller, which it gives. The caller's
    /// position must then be opened. Gives `None` if the call cannot be counted inline.
    pub(in crate::record) fn link_top(
        &mut self,
        token: u64,
        stack: &mut Stack,
        arena: &mut Arena<'static>,
    ) -> Option<&'static Position> {
        if self.trail.is_empty() {
            self.trail = arena.keep_slice(TRAIL_LENGTH, Place::unused);
        }
        if self.bytes > MOST_BYTES && !stack.top().position.is_known() {
            return None;
        }
        self.find_positions(stack, arena)?;
        let [.., caller, callee] = stack.frames() else { return None };
        // A call that was attached to a parent has another scope than a plain call would.
        let is_plain: bool = callee.node?.key.scope.ordinary() == caller.scope;
        if !is_plain || self.free_trail().len() < 2 {
            return None;
        }
        self.bytes += caller.position.link(callee.position, token, arena)?;
        Some(caller.position)
    }

    /// Gives the call that was just pushed its position, if it has the same caller as its node had last.
    #[inline(always)]
    pub(in crate::record) fn recall_position(&self, stack: &mut Stack) {
        let [.., caller, callee] = stack.frames() else { return };
        let position: &Position =
            match callee.node.and_then(|node| self.last_steps.get(node.number as usize)) {
                Some(&Some([from, to])) if std::ptr::eq(from, caller.position) => to,
                _ => Position::unknown(),
            };
        stack.set_position(stack.depth(), position);
    }

    /// Makes sure that the first call inside this node's next one gets a frame.
    pub(in crate::record) fn forget_position_of(&mut self, node: &Node) {
        self.last_steps.get_mut(node.number as usize).map(Option::take);
    }

    /// Works out the positions of the open calls that do not know theirs.
    fn find_positions(&mut self, stack: &mut Stack, arena: &mut Arena<'static>) -> Option<()> {
        let below_top: &[Frame] = &stack.frames()[..stack.depth()];
        let known: Option<usize> = below_top.iter().rposition(|frame| frame.position.is_known());
        if known.is_none() {
            let key = PositionKey::Root(stack.frames()[0].scope);
            stack.set_position(0, self.position(key, None, 0, arena));
        }
        for depth in known.unwrap_or(0) + 1..=stack.depth() {
            let caller: &Position = stack.frames()[depth - 1].position;
            let node: &Node = stack.frames()[depth].node?;
            let open_paths: u64 = caller.open_paths.wrapping_add(opened_path_hash(node));
            let key = PositionKey::Inside(node.number, open_paths);
            let position: &Position = self.position(key, Some(node), open_paths, arena);
            let number = node.number as usize;
            self.last_steps.resize(self.last_steps.len().max(number + 1), None);
            self.last_steps[number] = Some([caller, position]);
            stack.set_position(depth, position);
        }
        Some(())
    }

    fn position(
        &mut self,
        key: PositionKey,
        node: Option<&'static Node>,
        open_paths: u64,
        arena: &mut Arena<'static>,
    ) -> &'static Position {
        self.positions.entry(key).or_insert_with(|| {
            self.bytes += 2 * size_of::<Position>();
            arena.keep(Position::new(node, open_paths))
        })
    }

    /// Notes that the inline call whose guard holds `inline` now has a frame.
    pub(in crate::record) fn add_framed(&mut self, inline: CallId, frame: CallId) {
        self.framed.push((inline, frame));
    }

    /// Gives the frame of an inline call, or `None` if the call has been closed.
    pub(in crate::record) fn frame_of(&self, inline: CallId) -> Option<CallId> {
        Some(self.framed.iter().rfind(|(id, _)| *id == inline)?.1)
    }

    /// Does as `frame_of`, for a guard that is being dropped.
    pub(in crate::record) fn take_frame_of(&mut self, inline: CallId) -> Option<CallId> {
        Some(self.framed.remove(self.framed.iter().rposition(|(id, _)| *id == inline)?).1)
    }

    /// Lets the cursor go on inside the innermost open call.
    pub(in crate::record) fn resume(&mut self, cursor: &Cursor, stack: &Stack) {
        while let Some((inline, _)) = self.framed.pop_if(|(_, frame)| *frame > stack.top().call) {
            self.abandoned = self.abandoned.max(Some(inline));
        }
        cursor.start(self.free_trail(), stack.top().position);
    }

    /// The places above those of all the guards that are still to be dropped. So none of those guards
    /// can take itself for the top of the trail, and each comes to the slow path.
    fn free_trail(&self) -> &'static [Place] {
        let highest: Option<CallId> = self.abandoned.max(self.framed.last().map(|it| it.0));
        let index =
            |call: CallId| (call.address() - self.trail.as_ptr().addr()) / size_of::<Place>();
        self.trail.get(highest.map_or(0, |call| index(call) + 1)..).unwrap_or_default()
    }
}

/// What a call of this node adds to the hash of the open paths. The hash is a sum, so that the order in
/// which the paths were opened makes no new position.
fn opened_path_hash(node: &Node) -> u64 {
    if node.nesting == Nesting::Recursive { 0 } else { mix(node.path.0.into()) }
}
