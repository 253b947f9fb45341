//! Makes and links one thread's positions, and keeps track of the calls that were given frames.

use super::cursor::Cursor;
use super::row::{Link, Row, Switch};
use super::table::Table;
use super::trail::{MOST_POSITIONS, OpenCall, Trail, first_id};
use super::variants::{Variant, Variants};
use crate::record::mix::mix;
use crate::record::site::{Serial, Site};
use crate::record::stack::{CallId, Frame, PositionId, Stack};
use crate::record::tree::{Arena, Node, Scope, TreeBuilder};
use hpc_timer_data::aggregate::Nesting;
use rustc_hash::FxHashMap;

/// Recursion through many regions can have very many sets of open paths. So a thread's positions may
/// take only this many bytes, and a few more for each node. Calls that would need more take the slow path.
const MOST_BYTES: usize = 8 << 20;
const BYTES_PER_NODE: usize = 512;

/// How a call finds its position from its caller's.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::record) enum Way {
    /// By its site alone.
    Plain,
    Varied(Variant),
}

#[derive(PartialEq, Eq, Hash)]
enum PositionKey {
    Root(Scope),
    /// Inside a call that is filtered out: the scope, and the hash of the open paths.
    LeftOut(Scope, u64),
    /// The node's number, and the hash of the open paths.
    Inside(u32, u64),
}

struct Position {
    row: Row,
    /// A hash of the set of open paths, and how many they are.
    open_paths: u64,
    depth: u32,
    /// The guard of an inline call holds nothing but its caller's row. If such a call is closed before
    /// its guard is dropped, that guard could end any later inline call from here, so there must be none.
    has_stray_guard: bool,
}

/// A call that began without a frame, and has one now.
struct Framed {
    guard: CallId,
    frame: CallId,
    /// If the call was counted inline, the position of its caller.
    inline_from: Option<PositionId>,
}

#[derive(Default)]
pub(in crate::record) struct Linker {
    variants: Variants,
    table: Table,
    positions: Vec<Position>,
    ids: FxHashMap<PositionKey, PositionId>,
    /// The greatest depth of any position.
    deepest: usize,
    framed: Vec<Framed>,
    /// This is kept between calls of `unwind` only for its memory.
    unwound: Vec<OpenCall>,
}

impl Linker {
    /// Gives the position of a call that begins now, if it has been linked.
    #[inline(always)]
    pub(in crate::record) fn follow(&self, cursor: &Cursor, site: &Site, way: Way) -> Option<Row> {
        match way {
            Way::Plain => Some(cursor.row().link(site.gate.serial())?.callee.get()),
            Way::Varied(variant) => self.variants.find(cursor.row(), site, variant),
        }
    }

    /// Works out the position of the innermost call. If there is a `way`, later calls that come the same
    /// way from the same position will find it.
    pub(in crate::record) fn link_top(
        &mut self,
        way: Option<Way>,
        stack: &mut Stack,
        tree: &mut TreeBuilder,
    ) -> Option<()> {
        let bytes: usize = self.table.bytes + self.variants.bytes() + 64 * self.positions.len();
        let may_grow: bool = bytes < MOST_BYTES + BYTES_PER_NODE * tree.node_count()
            && self.positions.len() + stack.depth() < MOST_POSITIONS;
        self.find_positions(stack, may_grow.then_some(tree.arena()))?;
        let [.., caller, callee] = stack.frames() else { return None };
        let (from, to, node) = (caller.position?, callee.position?, callee.node?);
        match way.filter(|_| may_grow)? {
            Way::Plain => self.link_plain(from, node.site, to, tree.arena())?,
            Way::Varied(it) => self.variants.insert(self.row(from), node.site, it, self.row(to)),
        }
        Some(())
    }

    fn link_plain(
        &mut self,
        from: PositionId,
        site: &Site,
        to: PositionId,
        arena: &mut Arena<'static>,
    ) -> Option<()> {
        let (serial, caller, callee) = (site.gate.own_serial()?, self.row(from), self.row(to));
        if caller.link(serial).is_some() || caller.add_link(serial, callee) {
            return Some(());
        }
        if caller.links().any(|(other, _)| other.place() == serial.place()) {
            // No row has room for both sites, so the later one goes the way of a call with a tag.
            self.variants.insert(caller, site, Variant::NONE, callee);
            return Some(());
        }
        self.move_row(from, serial, arena)?.add_link(serial, callee).then_some(())
    }

    /// Moves a position's row to where a link for `serial` fits too. Links that lead to the old row are
    /// mended when they are next used: that row has no links left, so a call inside it comes to `unwind`.
    fn move_row(
        &mut self,
        position: PositionId,
        serial: Serial,
        arena: &mut Arena<'static>,
    ) -> Option<Row> {
        let old: Row = self.row(position);
        let links: Vec<(Serial, &Link)> = old.links().collect();
        let places: Vec<usize> =
            links.iter().map(|it| it.0).chain([serial]).map(Serial::place).collect();
        let new = Row::new(self.table.find_room(&places, arena), old.id_after_move(), old.node())?;
        for (serial, link) in links {
            new.add_link(serial, link.callee.get());
            stop_counting_in(link);
            Row::retire(link);
        }
        self.positions[position.0 as usize].row = new;
        self.variants.clear();
        Some(new)
    }

    /// Works out the positions of the open calls that do not know theirs. Without an arena, it makes no
    /// new one.
    fn find_positions(
        &mut self,
        stack: &mut Stack,
        mut arena: Option<&mut Arena<'static>>,
    ) -> Option<()> {
        let farthest: usize = if arena.is_some() { usize::MAX } else { 2 };
        let unknown = stack.frames().iter().rev().take_while(|frame| frame.position.is_none());
        let unknown: usize = unknown.take(farthest).count();
        for depth in stack.depth() + 1 - unknown..=stack.depth() {
            let &Frame { node, scope, .. } = &stack.frames()[depth];
            let (mut open_paths, mut path_count): (u64, u32) = (0, 0);
            if let Some(caller) = stack.frames()[..depth].last() {
                let caller: &Position = &self.positions[caller.position?.0 as usize];
                (open_paths, path_count) = (caller.open_paths, caller.depth);
            }
            // The hash is a sum, so that the order in which the paths were opened makes no new position.
            if let Some(node) = node.filter(|node| node.nesting != Nesting::Recursive) {
                open_paths = open_paths.wrapping_add(mix(node.path.0.into()));
                path_count += 1;
            }
            let key: PositionKey = match node {
                Some(node) => PositionKey::Inside(node.number, open_paths),
                None if depth == 0 => PositionKey::Root(scope),
                None => PositionKey::LeftOut(scope, open_paths),
            };
            let position: PositionId = match self.ids.get(&key) {
                Some(&known) => known,
                None => self.add(key, node, open_paths, path_count, arena.as_deref_mut()?)?,
            };
            stack.set_position(depth, position);
        }
        Some(())
    }

    fn add(
        &mut self,
        key: PositionKey,
        node: Option<&'static Node>,
        open_paths: u64,
        depth: u32,
        arena: &mut Arena<'static>,
    ) -> Option<PositionId> {
        let id = PositionId(self.positions.len() as u32);
        let call: u64 = first_id(id, node, matches!(key, PositionKey::Root(_)));
        let row: Row = Row::new(self.table.find_room(&[], arena), call, node)?;
        self.positions.push(Position { row, open_paths, depth, has_stray_guard: false });
        self.deepest = self.deepest.max(depth as usize);
        self.ids.insert(key, id);
        Some(id)
    }

    fn row(&self, position: PositionId) -> Row {
        self.positions[position.0 as usize].row
    }

    /// Moves the count of the innermost call's node into the link that leads to it. Gives that link's
    /// switch, which must then be turned on for later calls to be counted inline.
    pub(in crate::record) fn count_top_inline(&mut self, stack: &Stack) -> Option<&'static Switch> {
        let [.., caller, callee] = stack.frames() else { return None };
        let (caller, node) = (&self.positions[caller.position?.0 as usize], callee.node?);
        let (link, callee) =
            (caller.row.link(node.site.gate.serial())?, self.row(callee.position?));
        if caller.has_stray_guard || callee.is_recursive() {
            return None;
        }
        link.callee.set(callee);
        callee.header().inline_caller.set(caller.row.address());
        callee.header().caller.set(caller.row.address());
        node.untimed.move_to(Some(&link.countdown));
        Some(&link.switch)
    }

    /// Parks the cursor, and has `give_frame` take each call of the trail, outermost first.
    #[inline(always)]
    pub(in crate::record) fn unwind(
        &mut self,
        trail: &mut Trail,
        cursor: &Cursor,
        mut give_frame: impl FnMut(OpenCall, PositionId) -> CallId,
    ) {
        trail.unwind(cursor, &mut self.unwound);
        while let Some(call) = self.unwound.pop() {
            let position: PositionId = call.row.position();
            if call.row != self.row(position) {
                self.mend_link_of(call);
            }
            let inline_from = call.is_inline().then(|| call.caller_row().position());
            self.framed.push(Framed {
                guard: call.id(),
                frame: give_frame(call, position),
                inline_from,
            });
        }
    }

    /// Makes the link by which `call` came to a row that has moved lead to the new row.
    #[cold]
    fn mend_link_of(&mut self, call: OpenCall) {
        let link: Option<&Link> = call.caller_row().link(call.node().site.gate.serial());
        if let Some(link) = link.filter(|link| link.callee.get() == call.row) {
            stop_counting_in(link);
            let new: Row = self.row(call.row.position());
            link.callee.set(new);
        }
    }

    /// Gives the frame of a call that began without one, or `None` if the call has been closed.
    pub(in crate::record) fn frame_of(&self, guard: CallId) -> Option<CallId> {
        Some(self.framed.iter().rfind(|it| it.guard == guard)?.frame)
    }

    /// Does as `frame_of`, for a guard that is being dropped.
    pub(in crate::record) fn take_frame_of(&mut self, guard: CallId) -> Option<CallId> {
        Some(self.framed.remove(self.framed.iter().rposition(|it| it.guard == guard)?).frame)
    }

    /// Forgets the framed calls that were closed before their guards were dropped.
    #[inline(always)]
    pub(in crate::record) fn forget_abandoned(&mut self, stack: &Stack) {
        while let Some(framed) = self.framed.pop_if(|it| it.frame > stack.top().call) {
            if let Some(caller) = framed.inline_from {
                let caller: &mut Position = &mut self.positions[caller.0 as usize];
                caller.has_stray_guard = true;
                caller.row.links().for_each(|(_, link)| stop_counting_in(link));
            }
        }
    }

    /// Lets calls without frames begin inside the innermost call, if its position is known. They are not
    /// counted against the limit on depth, so there must be room for as many as can be open.
    #[inline(always)]
    pub(in crate::record) fn resume(&self, trail: &mut Trail, cursor: &Cursor, stack: &Stack) {
        let room: Option<usize> = stack.room().checked_sub(self.deepest);
        if let Some((position, room)) = stack.top().position.zip(room) {
            trail.start(cursor, self.row(position), room);
        }
    }
}

/// Takes the callee's count back into its node, if it is in this link.
fn stop_counting_in(link: &Link) {
    if let Some(node) = link.callee.get().node().filter(|it| it.untimed.is_in(&link.countdown)) {
        node.untimed.move_to(None);
    }
}
