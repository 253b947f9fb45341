//! Takes calls over from the inline path, and hands later calls back to it.

use super::Recorder;
use crate::record::inline::Cursor;
use crate::record::stack::ExitPlan;
use crate::record::tree::{Node, Position};

/// After a node's call could not be linked, this many of its calls get frames before the next try.
const CALLS_BETWEEN_TRIES: u64 = 256;

impl Recorder {
    #[inline(always)]
    pub(in crate::record) fn has_inline_path(&self) -> bool {
        self.budget.is_some()
    }

    /// Parks the cursor, and gives each of its open calls a frame, as if it had never been inline.
    #[inline(never)]
    pub(in crate::record) fn take_over_from(&mut self, cursor: &Cursor) {
        for (inline, position) in cursor.park() {
            let Some(node) = position.node else { continue };
            let exit = ExitPlan::new(self.clock.epoch());
            let Some(call) = self.stack.push(Some(node), node.inner_scope, exit, true) else {
                return;
            };
            self.stack.set_position(self.stack.depth(), position);
            self.tree.mark_open(node, true);
            self.linker.add_framed(inline, call);
            position.count_framing(node);
            self.budget.iter_mut().for_each(|budget| budget.charge_framing());
        }
    }

    /// Lets the cursor count the calls that begin from now on.
    #[inline(never)]
    pub(in crate::record) fn hand_back_to(&mut self, cursor: &Cursor) {
        self.linker.resume(cursor, &self.stack);
    }

    /// Tells the cursor that the fast path has pushed or popped a frame.
    #[inline(always)]
    pub(in crate::record) fn show_position_to(&self, cursor: &Cursor) {
        cursor.set_base_position(self.stack.top().position);
    }

    /// Lets later calls like the innermost one, which is plain and only counted, take the inline path.
    #[inline(never)]
    pub(super) fn link_top(&mut self, node: &Node) {
        let token: Option<u64> = self.shared.control.token(node.site, self.clock.base());
        let caller: Option<&'static Position> =
            token.and_then(|token| self.linker.link_top(token, &mut self.stack, self.tree.arena()));
        match caller {
            None => node.inline_after.set(node.untimed.get() + CALLS_BETWEEN_TRIES),
            Some(caller) if caller.is_open() => {}
            Some(caller) if caller.node.is_some() => caller.open(),
            Some(root) => self.attachments.open_root(root, self.tree.buffer()),
        }
    }
}
