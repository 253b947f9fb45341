//! Closes a call, by the fast path or by the slow path.

use super::{Mode, Recorder};
use crate::record::stack::{CallId, ExitTask, FastExit, Frame};
use crate::record::trace::Tracer;
use crate::record::tree::Node;
use hpc_timer_data::aggregate::{CallWork, Incident, Nesting};
use std::num::NonZeroU64;

impl Recorder {
    /// Closes the innermost call, if the stack allows it a fast exit. `WORKING` says whether this is
    /// the version for calls that have flops or bytes. On an error nothing has changed, and the error
    /// holds the time if the clock was read, so that the slow path need not read it again.
    ///
    /// It must not allocate or call anything but the counters: the dispatcher does not switch probes
    /// off while it runs.
    #[inline(always)]
    pub(in crate::record) fn exit_fast<M: Mode, const WORKING: bool>(
        &mut self,
        call: CallId,
    ) -> Result<(), Option<NonZeroU64>> {
        let exit: FastExit<'_> =
            self.stack.fast_exit(call, WORKING, self.clock.current_epoch()).ok_or(None)?;
        let node: &Node = exit.node();
        if node.parent().is_some() && self.attachments.may_have_outlived_parent(node) {
            return Err(None);
        }
        let work: Option<&CallWork> = WORKING.then_some(exit.work());
        if M::BUDGETED && call.is_untimed() {
            work.inspect(|work| node.timings.finish_untimed(work));
        } else {
            let now: u64 = self.clock.now_unpaused(M::clock(self.clock.source()));
            let tracer: Option<&mut Tracer> = self.tracer.as_mut().filter(|_| M::TRACED);
            try_stop_timing(node, work, now, tracer).ok_or(NonZeroU64::new(now))?;
            if node.parent().is_some() {
                self.attachments.report_end(node, now);
            }
            if M::COUNTING
                && let Some((counters, counts)) = self.counters.as_mut().zip(node.counts())
            {
                // If this read fails, so will that of the next entry, whose slow path deals with it.
                counters.read_recorded();
                counts.end();
            }
        }
        node.outermost_of_name.set(None);
        if let Some(work) = exit.pop().filter(|work| node.parent().is_none() && !work.is_nothing())
        {
            self.stack.roll_up(&work);
        }
        Ok(())
    }

    /// Whether the innermost call is one for `exit_fast` with `WORKING` set.
    #[inline(always)]
    pub(in crate::record) fn exit_needs_only_work(&self) -> bool {
        self.stack.top().exit.is_only_work()
    }

    /// Closes any call. Calls that are still open inside it end with it, and their guards later find
    /// nothing to close. `now` is the time, if the clock has already been read. `COUNTING_OR_TRACED`
    /// may be false only if there are no counters and no trace.
    #[inline(always)]
    pub(in crate::record) fn exit_slow<const COUNTING_OR_TRACED: bool>(
        &mut self,
        call: CallId,
        now: Option<NonZeroU64>,
    ) {
        let framed: Option<CallId> =
            if call.is_inline() { self.linker.take_frame_of(call) } else { Some(call) };
        let Some(call) = framed else { return };
        let top: &Frame = self.stack.top();
        let is_top: bool = top.call == call;
        let needs_no_clock: bool =
            is_top && (call.is_untimed() || top.node.is_none_or(Node::is_directly_recursive));
        if needs_no_clock && !(COUNTING_OR_TRACED && self.tracer.is_some()) {
            self.catch_up();
            self.close_top::<COUNTING_OR_TRACED>(0);
            return;
        }
        let mut now: u64 = now.map_or_else(|| self.now(), NonZeroU64::get);
        if !is_top {
            let Some(depth) = self.stack.depth_of(call) else { return };
            now = self.abandon_above(depth, now);
        }
        self.close_top::<COUNTING_OR_TRACED>(now);
    }

    /// Closes the calls that are deeper than `depth`. Gives the time, which is later than `now` if
    /// the trace was flushed meanwhile.
    #[cold]
    pub(super) fn abandon_above(&mut self, depth: usize, mut now: u64) -> u64 {
        while self.stack.depth() > depth {
            if let Some(node) = self.stack.top().node {
                self.tree.count_incident(node, Incident::Abandoned);
            }
            now = self.close_top::<true>(now);
        }
        now
    }

    /// Closes the innermost call at `now`, which is 0 if the call needs no time. Gives the time,
    /// which is later than `now` if the trace was flushed meanwhile.
    #[inline(always)]
    fn close_top<const COUNTING_OR_TRACED: bool>(&mut self, now: u64) -> u64 {
        let &Frame { node, call, scope, exit, .. } = self.stack.top();
        let work: CallWork = self.stack.pop();
        if exit.includes(ExitTask::CloseParent) {
            self.attachments.close_parent(node, (call, now), &work, &self.stack, &mut self.tree);
            // Only a call with a frame shows that this thread took part in a parent's work.
            node.inspect(|node| self.linker.forget_position_of(node));
        }
        let Some(node) = node else {
            if scope.is_redirected() {
                self.attachments.end_redirection();
            }
            self.stack.shrink_to_limit();
            return now;
        };

        if COUNTING_OR_TRACED
            && let Some(counters) = &mut self.counters
            && !call.is_untimed()
        {
            counters.end_call(node, !self.clock.is_paused());
        }
        let ticks: u64 = self.stop_timing(node, call, &work, now);
        self.tree.mark_closed(node, call.is_untimed());
        if exit.includes(ExitTask::Review)
            && let Some(budget) = &mut self.budget
        {
            budget.review(node, ticks, now, self.stack.top().node, self.tree.arena());
        }
        // The work of an attached call belongs to its parent, not to the call around it on this thread.
        if node.parent().is_some() {
            self.attachments.check_parent_is_open(node, [now, ticks], &mut self.tree);
        } else if !work.is_nothing() {
            self.stack.roll_up(&work);
        }
        if COUNTING_OR_TRACED && self.tracer.is_some() {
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
        if node.timings.is_past_slice() {
            let origin: u64 = self.clock.base().origin;
            node.timings.advance_history(ticks, node.untimed.get(), origin, self.tree.arena());
        }
        node.timings.finish(ticks, work);
        ticks
    }
}

/// Ends the call both in its node and in the trace, if there is one. Gives `None` if it did neither.
#[inline(always)]
fn try_stop_timing(
    node: &Node,
    work: Option<&CallWork>,
    now: u64,
    tracer: Option<&mut Tracer>,
) -> Option<()> {
    if node.timings.is_past_slice() {
        return None;
    }
    let event = match tracer {
        Some(tracer) => Some((tracer.draft_exit(node.number, work, now)?, tracer)),
        None => None,
    };
    let ticks: u64 = now.checked_sub(node.timings.start())?;
    match work {
        Some(work) => node.timings.finish(ticks, work),
        None => node.timings.try_finish(ticks).then_some(())?,
    }
    if let Some((event, tracer)) = event {
        tracer.commit(event);
    }
    Some(())
}
