//! Closes a call, by the slow path.

use super::Recorder;
use crate::record::stack::{CallId, Frame};
use crate::record::tree::Node;
use hpc_timer_data::aggregate::{CallWork, Incident, Nesting};
use std::num::NonZeroU64;

impl Recorder {
    /// Closes any call. Calls that are still open inside it end with it, and their guards later find
    /// nothing to close. `now` is the time, if the clock has already been read.
    #[inline(always)]
    pub(in crate::record) fn exit_slow(&mut self, call: CallId, now: Option<NonZeroU64>) {
        let framed: Option<CallId> =
            if call.is_framed() { Some(call) } else { self.linker.take_frame_of(call) };
        let Some(call) = framed else { return };
        let top: &Frame = self.stack.top();
        let is_top: bool = top.call == call;
        let needs_no_clock: bool =
            is_top && (call.is_untimed() || top.node.is_none_or(Node::is_directly_recursive));
        if needs_no_clock && self.tracer.is_none() {
            self.catch_up();
            self.close_top(0);
            return;
        }
        let mut now: u64 = now.map_or_else(|| self.now(), NonZeroU64::get);
        if !is_top {
            let Some(depth) = self.stack.depth_of(call) else { return };
            now = self.abandon_above(depth, now);
        }
        self.close_top(now);
    }

    /// Closes the calls that are deeper than `depth`. Gives the time, which is later than `now` if
    /// the trace was flushed meanwhile.
    #[cold]
    pub(super) fn abandon_above(&mut self, depth: usize, mut now: u64) -> u64 {
        while self.stack.depth() > depth {
            if let Some(node) = self.stack.top().node {
                self.tree.count_incident(node, Incident::Abandoned);
            }
            now = self.close_top(now);
        }
        now
    }

    /// Closes the innermost call at `now`, which is 0 if the call needs no time. Gives the time,
    /// which is later than `now` if the trace was flushed meanwhile.
    fn close_top(&mut self, now: u64) -> u64 {
        let &Frame { node, call, scope, work, is_parent, is_reviewed, .. } = self.stack.top();
        self.stack.pop();
        if is_parent {
            self.attachments.close_parent(node, now, &work, &self.stack, &mut self.tree);
        }
        let Some(node) = node else {
            if scope.is_redirected() {
                self.attachments.end_redirection();
            }
            return now;
        };

        if let Some(counters) = &mut self.counters
            && !call.is_untimed()
        {
            counters.end_call(node, !self.clock.is_paused());
        }
        let ticks: u64 = self.stop_timing(node, call, &work, now);
        self.tree.mark_closed(node, call.is_untimed());
        if is_reviewed && let Some(budget) = &mut self.budget {
            budget.review(node, ticks, now, self.stack.top().node, self.tree.arena());
        }
        // The work of an attached call belongs to its parent, not to the call around it on this thread.
        if node.parent().is_some() {
            self.attachments.check_parent_is_open(node, [now, ticks], &mut self.tree);
        } else if !work.is_nothing() {
            self.stack.roll_up(&work);
        }
        if self.tracer.is_some() {
            return self.trace_exit(node, &work, now);
        }
        now
    }

    /// Ends the call in its node. Gives its duration, or 0 for a recursive or an untimed call.
    #[inline(always)]
    fn stop_timing(&mut self, node: &Node, call: CallId, work: &CallWork, now: u64) -> u64 {
        if call.is_untimed() {
            node.timings.finish_untimed(work);
            return 0;
        }
        if node.nesting == Nesting::Recursive {
            node.timings.finish_reentry(now, work);
            return 0;
        }
        let ticks: u64 = now.checked_sub(node.timings.start()).unwrap_or_else(|| {
            self.tree.count_incident(node, Incident::ClockSteppedBack);
            0
        });
        if node.timings.is_past_slice(node.timings.start()) {
            let origin: u64 = self.clock.base().origin;
            node.timings.advance_history(ticks, node.untimed.get(), origin, self.tree.arena());
        }
        node.timings.finish(ticks, work);
        ticks
    }
}
