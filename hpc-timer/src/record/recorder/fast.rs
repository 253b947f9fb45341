//! The fast path: it opens and closes a call that has been linked, and gives it no frame.
//!
//! Each function here may refuse its call, and has then changed nothing that the slow path would not set
//! again. None may allocate, or call anything but the counters: the dispatcher does not switch probes off
//! while they run.

use super::{Mode, Recorder};
use crate::record::budget::Turn;
use crate::record::parents::Parent;
use crate::record::positions::{Cursor, OpenCall, Row, Way};
use crate::record::site::Site;
use crate::record::stack::CallId;
use crate::record::trace::Tracer;
use crate::record::tree::{Counts, Node};
use hpc_timer_data::aggregate::{Amounts, CallWork};
use std::num::NonZeroU64;

/// Why the fast path did not close a call. It holds the time if the clock was read, so that the next
/// attempt need not read it again.
pub(in crate::record) type Refusal = Option<NonZeroU64>;

impl Recorder {
    /// Gives the position of a call that begins now.
    #[inline(always)]
    pub(in crate::record) fn find_fast(
        &self,
        cursor: &Cursor,
        site: &Site,
        way: Way,
        parent: Option<&Parent>,
    ) -> Option<Row> {
        let callee: Row = self.linker.follow(cursor, site, way)?;
        let has_right_parent: bool = match parent {
            Some(parent) => parent.was_checked_for(callee.node()?),
            // Only an outermost call can be adopted, so only that needs to hear of a launch.
            None => !cursor.is_at_root() || self.attachments.knows_adopter(),
        };
        (has_right_parent && self.clock.allows_fast_path()).then_some(callee)
    }

    /// Opens a call of a position that is not recursive. `could_be_inline` says that it has no options.
    #[inline(always)]
    pub(in crate::record) fn enter_fast<M: Mode>(
        &mut self,
        cursor: &Cursor,
        callee: Row,
        work: Option<&CallWork>,
        could_be_inline: bool,
    ) -> Option<CallId> {
        let node: &Node = callee.node()?;
        let turn: Turn = if M::BUDGETED { Turn::next_of(node) } else { Turn::Timed };
        if let Some(work) = work {
            node.timings.prepare_work(work);
        }
        match turn {
            Turn::Timed => self.start_timing_fast::<M>(node)?,
            // Now and then the slow path takes such a call, to have the next ones counted inline.
            Turn::Untimed => (!could_be_inline || node.untimed.try_miss()).then_some(())?,
            Turn::Reviewed => return None,
        }
        if M::BUDGETED {
            turn.take(node);
        }
        Some(self.trail.open::<false>(cursor, callee, turn == Turn::Timed, work.is_some()))
    }

    #[inline(always)]
    fn start_timing_fast<M: Mode>(&mut self, node: &Node) -> Option<()> {
        let counts: Option<&Counts> = match &mut self.counters {
            Some(counters) if M::COUNTING => {
                Some(node.counts().filter(|_| counters.read_recorded())?)
            }
            _ => None,
        };
        let now: u64 = self.now_fast::<M>();
        if M::TRACED
            && let Some(tracer) = &mut self.tracer
        {
            let event = tracer.draft_enter(node.number, now)?;
            node.timings.try_begin(now).then(|| tracer.commit(event))?;
        } else if !node.timings.try_begin(now) {
            return None;
        }
        counts.inspect(|counts| counts.begin_ordinary());
        Some(())
    }

    /// Opens a call of a recursive position, if it needs no counts and no event.
    #[inline(always)]
    pub(in crate::record) fn reenter_fast<M: Mode>(
        &mut self,
        cursor: &Cursor,
        callee: Row,
    ) -> Option<CallId> {
        let node: &Node = callee.node().filter(|_| self.trail.has_room_for_recursion())?;
        if M::BUDGETED && node.untimed.try_count_in_node() {
            return Some(self.trail.open::<true>(cursor, callee, false, false));
        }
        if M::COUNTING || M::TRACED || (M::BUDGETED && Turn::next_of(node) != Turn::Timed) {
            return None;
        }
        if M::BUDGETED {
            Turn::Timed.take(node);
        }
        let call: CallId = self.trail.open::<true>(cursor, callee, true, false);
        node.timings.reenter(self.now_for_reentry::<M>(node));
        Some(call)
    }

    /// Closes the innermost call, if it is a timed one with no work and no recursion, and the call before
    /// it set no record. This is the commonest exit, and is kept apart so that it saves no registers.
    #[inline(always)]
    pub(in crate::record) fn exit_plain<M: Mode>(
        &mut self,
        cursor: &Cursor,
        call: CallId,
    ) -> Result<(), Refusal> {
        let open: OpenCall =
            cursor.plain_call(call, true).filter(|&it| self.may_exit_fast(it)).ok_or(None)?;
        let now: u64 = self.now_fast::<M>();
        self.stop_timing_fast::<M>(open, None, now).ok_or(NonZeroU64::new(now))?;
        self.close_fast::<M>(cursor, open);
        Ok(())
    }

    /// Closes the innermost call, if it was only counted, and has no work and no recursion.
    #[inline(always)]
    pub(in crate::record) fn exit_untimed<M: Mode>(
        &mut self,
        cursor: &Cursor,
        call: CallId,
    ) -> Option<()> {
        let open: OpenCall = cursor.plain_call(call, false).filter(|&it| self.may_exit_fast(it))?;
        self.close_fast::<M>(cursor, open);
        Some(())
    }

    /// Closes the innermost call, if it is a recursive one that has no parent.
    #[inline(always)]
    pub(in crate::record) fn exit_reentry<M: Mode>(
        &mut self,
        cursor: &Cursor,
        call: CallId,
    ) -> Option<()> {
        let open: OpenCall = cursor.recursive_call(call).filter(|open| !open.is_attached())?;
        // An untimed call leaves nothing in its node, so a reset or a pause can be applied later.
        if !M::BUDGETED || open.is_timed() {
            let node: &Node = Some(open.node()).filter(|_| self.clock.allows_fast_path())?;
            node.timings.finish_reentry(self.now_for_reentry::<M>(node), &CallWork::default());
        }
        self.close_fast::<M>(cursor, open);
        Some(())
    }

    /// Closes the innermost call, if it is not recursive. `now` is the time, if it has been read.
    #[inline(always)]
    pub(in crate::record) fn exit_fast<M: Mode>(
        &mut self,
        cursor: &Cursor,
        call: CallId,
        now: Refusal,
    ) -> Result<(), Refusal> {
        let open = cursor.any_call(call).filter(|&it| !it.is_recursive() && self.may_exit_fast(it));
        let open: OpenCall = open.ok_or(now)?;
        // The work of an attached call belongs to its parent, not to the call around it on this thread.
        let rolls_up: bool = open.has_work() && !open.is_attached();
        // A node has room for the work of one open call, which is not enough for a recursive one.
        if rolls_up && open.caller().is_some_and(OpenCall::is_recursive) {
            return Err(now);
        }
        let (node, work): (&Node, CallWork) = (open.node(), work_of(open));
        if !M::BUDGETED || open.is_timed() {
            let now: u64 = now.map_or_else(|| self.now_fast::<M>(), NonZeroU64::get);
            self.stop_timing_fast::<M>(open, Some(&work), now).ok_or(NonZeroU64::new(now))?;
        } else {
            node.timings.finish_untimed(&work);
        }
        self.close_fast::<M>(cursor, open);
        match open.caller() {
            Some(caller) if rolls_up => change_work(caller, |sum| sum.roll_up(&work)),
            None if rolls_up => self.stack.roll_up(&work),
            _ => {}
        }
        Ok(())
    }

    /// Adds flops and bytes to the innermost call, if they are valid and it is not recursive.
    #[inline(always)]
    pub(in crate::record) fn declare_fast(
        &mut self,
        cursor: &Cursor,
        call: CallId,
        amounts: Amounts,
    ) -> Option<()> {
        let open: OpenCall = cursor.any_call(call).filter(|open| !open.is_recursive())?;
        (self.clock.allows_fast_path() && CallWork::default().declare(amounts)).then_some(())?;
        change_work(open, |work| _ = work.declare(amounts));
        Some(())
    }

    /// A call without a frame has not met the slow path since it began. So if the thread is in the
    /// current epoch, no reset or pause has come during the call.
    #[inline(always)]
    fn may_exit_fast(&self, open: OpenCall) -> bool {
        self.clock.allows_fast_path()
            && !(open.is_attached() && self.attachments.may_have_outlived_parent(open.node()))
    }

    /// Ends the call in its node, its counts and the trace. Without `work`, it calls no function,
    /// and so refuses what `Timings::try_finish` does.
    #[inline(always)]
    fn stop_timing_fast<M: Mode>(
        &mut self,
        open: OpenCall,
        work: Option<&CallWork>,
        now: u64,
    ) -> Option<()> {
        let node: &Node = open.node();
        let start: u64 = node.timings.start();
        if node.timings.is_past_slice(start) {
            return None;
        }
        let tracer: Option<&mut Tracer> = self.tracer.as_mut().filter(|_| M::TRACED);
        let event = match tracer {
            Some(tracer) => Some((tracer.draft_exit(node.number, work, now)?, tracer)),
            None => None,
        };
        let ticks: u64 = now.checked_sub(start)?;
        if !node.timings.try_finish(ticks, work) {
            // The copy keeps the work out of memory in the usual case.
            node.timings.finish(ticks, &{ *work? });
        }
        if let Some((event, tracer)) = event {
            tracer.commit(event);
        }
        if open.is_attached() {
            self.attachments.report_end(node, now);
        }
        if M::COUNTING
            && let Some((counters, counts)) = self.counters.as_mut().zip(node.counts())
        {
            // If this read fails, so will that of the next entry, whose slow path deals with it.
            counters.read_recorded();
            counts.end();
        }
        Some(())
    }

    #[inline(always)]
    fn close_fast<M: Mode>(&mut self, cursor: &Cursor, open: OpenCall) {
        self.trail.close(cursor, open, M::BUDGETED);
    }

    #[inline(always)]
    fn now_fast<M: Mode>(&self) -> u64 {
        self.clock.now_unpaused(M::clock(self.clock.source()))
    }

    #[inline(always)]
    fn now_for_reentry<M: Mode>(&self, node: &Node) -> u64 {
        if node.is_directly_recursive() { 0 } else { self.now_fast::<M>() }
    }
}

/// The flops and bytes that a call without a frame has so far.
#[inline(always)]
pub(super) fn work_of(open: OpenCall) -> CallWork {
    if open.has_work() { open.node().timings.open_work() } else { CallWork::default() }
}

#[inline(always)]
fn change_work(open: OpenCall, change: impl FnOnce(&mut CallWork)) {
    let mut work: CallWork = work_of(open);
    change(&mut work);
    open.node().timings.show_open_work(&work);
    open.note_work();
}
