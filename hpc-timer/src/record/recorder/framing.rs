//! Takes the open calls over from the fast path and the inline path, and hands later calls back to them.

use super::fast::work_of;
use super::{Options, Recorder};
use crate::record::positions::{Cursor, Variant, Way};
use crate::record::tree::Node;

impl Recorder {
    /// Parks the cursor, and gives each open call a frame, as if it had begun by the slow path.
    #[inline(never)]
    pub(in crate::record) fn take_over_from(&mut self, cursor: &Cursor) {
        self.linker.unwind(&mut self.trail, cursor, |open, position| {
            let (node, untimed): (&Node, bool) = (open.node(), !open.is_timed());
            let call = self.stack.push(Some(node), node.inner_scope, untimed);
            let frame = self.stack.top_mut();
            (frame.work, frame.position) = (work_of(open), Some(position));
            self.tree.mark_open(node, untimed);
            self.budget.iter_mut().for_each(|budget| budget.charge_framing());
            call
        });
    }

    /// Lets the calls that begin from now on go without frames.
    #[inline(never)]
    pub(in crate::record) fn hand_back_to(&mut self, cursor: &Cursor) {
        self.linker.forget_abandoned(&self.stack);
        // Only a call with a frame shows that this thread took part in a parent's work.
        let needs_frame: bool = self.attachments.awaits_first_child(&self.stack)
            || (self.stack.is_empty() && self.shared.policy.after_slow_exit.is_some());
        if !needs_frame {
            self.linker.resume(&mut self.trail, cursor, &self.stack);
        }
        self.log_path(cursor);
    }

    /// Lets later calls like the innermost one take the fast path, or be counted inline if it is `untimed`.
    #[inline(never)]
    pub(super) fn link_top(&mut self, node: &Node, options: &Options<'_>, untimed: bool) {
        let [.., caller, _] = self.stack.frames() else { return };
        // A call whose parent had to be looked for has another scope than its caller gives it.
        let is_in_scope: bool = node.key.scope == caller.scope;
        let way: Option<Way> = match (options.parent, options.tag) {
            (None, None) if is_in_scope => Some(Way::Plain),
            (None, Some(_)) if is_in_scope => options.tag_variant.map(Way::Varied),
            (Some(parent), None) => Some(Way::Varied(Variant::of_parent(parent.path()))),
            _ => None,
        };
        let is_linked: bool = self.linker.link_top(way, &mut self.stack, &mut self.tree).is_some();
        if untimed && options.are_none() && !node.untimed.try_miss() {
            node.untimed.postpone_move();
            // The inline path does not log which path is open, and samples need that.
            if is_linked && self.shared.policy.sample_hz.is_none() {
                self.count_top_inline(node);
            }
        }
    }

    fn count_top_inline(&mut self, node: &Node) -> Option<()> {
        let switch = self.linker.count_top_inline(&self.stack)?;
        let token = self.shared.control.token(node.site, self.clock.base())?;
        match self.stack.depth() {
            1 => self.attachments.turn_on_at_root(switch, token, self.tree.buffer()),
            _ => switch.turn_on(token),
        }
        Some(())
    }
}
