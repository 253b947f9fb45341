//! Closing a call: a short way for the common case, and a general way for all.

use super::key::Scope;
use super::node::Node;
use super::recorder::Open;
use super::stack::{Frame, HAS_WORK, NO_STAMP};
use super::tracer::Tracer;
use super::{CallId, Mode, Recorder};
use crate::clock::Clock;
use hpc_timer_data::aggregate::CallWork;
use hpc_timer_data::aggregate::Incident;
use hpc_timer_data::aggregate::Nesting;
use std::num::NonZeroU64;

impl Recorder {
    /// The short way, for a call that has work or for one that has none. It calls nothing but the
    /// counters. When it fails it has changed nothing, and gives the time for `exit` if it had read the clock.
    #[inline(always)]
    pub(crate) fn exit_quickly<M: Mode, const WORKING: bool>(
        &mut self,
        call: CallId,
        clock: Clock,
    ) -> Result<(), Option<NonZeroU64>> {
        let (control, paused_ticks) = (&self.recording.control, &self.timeline.paused_ticks);
        let (counting, tracer) = (&mut self.counting, self.tracer.as_mut().filter(|_| M::TRACED));
        let for_caller: Option<CallWork> = self.stack.pop_if(
            call,
            #[inline(always)]
            |frame: &mut Frame| {
                if frame.stamp != control.changes() | if WORKING { HAS_WORK } else { 0 } {
                    return Err(None);
                }
                let node: &Node = frame.node.ok_or(None)?;
                let work: Option<&CallWork> = WORKING.then_some(&frame.work);
                if M::BUDGETED && call.is_untimed() {
                    work.inspect(|work| node.row.finish_untimed(work));
                } else {
                    let now: u64 = clock.now().wrapping_sub(*paused_ticks);
                    finish_quickly(node, work, now, tracer).ok_or(NonZeroU64::new(now))?;
                    if M::COUNTING
                        && let Some((counting, counts)) = counting.as_mut().zip(node.counts())
                    {
                        // A failure shows again at the next call, which deals with it.
                        counting.read(true);
                        counts.end();
                    }
                }
                node.open_name.set(None);
                Ok(WORKING
                    .then(|| std::mem::take(&mut frame.work))
                    .filter(|_| node.parent().is_none()))
            },
            None,
        )?;
        if let Some(work) = for_caller.filter(|work| !work.is_nothing()) {
            self.roll_up(&work);
        }
        Ok(())
    }

    /// Whether the innermost call has work, and nothing else that keeps it from the short way.
    #[inline(always)]
    pub(crate) fn is_only_working(&mut self) -> bool {
        (HAS_WORK..NO_STAMP).contains(&self.stack.top().stamp)
    }

    #[cfg(test)]
    pub(crate) fn exit(&mut self, call: CallId, now: Option<NonZeroU64>) {
        match self.counting.is_some() || self.tracer.is_some() {
            true => self.exit_with::<true>(call, now),
            false => self.exit_with::<false>(call, now),
        }
    }

    /// The general way. Calls still open inside this one end with it, and their guards then match
    /// nothing. `EXTRAS` is whether there may be counters or a trace.
    #[inline(always)]
    pub(crate) fn exit_with<const EXTRAS: bool>(&mut self, call: CallId, now: Option<NonZeroU64>) {
        let top: &Frame = self.stack.top();
        let is_top: bool = top.call == call;
        let needs_no_clock =
            is_top && (call.is_untimed() || top.node.is_none_or(Node::is_directly_recursive));
        if needs_no_clock && !(EXTRAS && self.tracer.is_some()) {
            self.catch_up();
            self.pop::<EXTRAS>(0);
            return;
        }
        let mut now: u64 = now.map_or_else(|| self.now(), NonZeroU64::get);
        if !is_top {
            let Some(depth) = self.depth_of(call) else { return };
            now = self.abandon_above(depth, now);
        }
        self.pop::<EXTRAS>(now);
    }

    /// Gives the time, which a flush may have moved on.
    #[cold]
    pub(super) fn abandon_above(&mut self, depth: usize, mut now: u64) -> u64 {
        while self.stack.depth() > depth {
            if let Some(node) = self.stack.top().node {
                node.count(Incident::Abandoned, &mut self.arena);
            }
            now = self.pop::<true>(now);
        }
        now
    }

    /// `now` is 0 if the top call needs no time. Gives the time, which a flush may have moved on.
    #[inline(always)]
    fn pop<const EXTRAS: bool>(&mut self, now: u64) -> u64 {
        let top: &mut Frame = self.stack.top();
        let (node, call, scope) = (top.node, top.call, top.scope);
        let (work, launch) = (std::mem::take(&mut top.work), top.launch.take());
        self.stack.pop();
        if let Some(ticket) = launch {
            self.close_launch(node, ticket, self.last_call > call, &work);
        }
        let Some(node) = node else {
            self.pop_without_node(scope);
            return now;
        };

        if EXTRAS && self.counting.is_some() && !call.is_untimed() {
            self.end_counts(node);
        }
        let ticks: u64 = self.finish(node, call, &work, now);
        match node.nesting {
            Nesting::Outermost => node.open_name.set(None),
            _ => Open::opened_by(node).for_each(|open| _ = self.nested.remove(&open)),
        }
        if self.recording.policy.budget.is_some() {
            self.keep_to_budget(
                node,
                call,
                ticks,
                Some(now).filter(|&now| now != 0 && !call.is_untimed()),
            );
        }
        // An attached call's work belongs to its parent, not to what encloses it here.
        if node.parent().is_some() {
            self.check_parent_is_open(node, ticks);
        } else if !work.is_nothing() {
            self.roll_up(&work);
        }
        if EXTRAS && self.tracer.is_some() { self.trace_exit(node, &work, now) } else { now }
    }

    /// Gives the call's duration where it is kept, and otherwise 0.
    #[inline(always)]
    fn finish(&mut self, node: &Node, call: CallId, work: &CallWork, now: u64) -> u64 {
        if node.nesting == Nesting::Recursive {
            node.row.finish_reentry(now, work);
            return 0;
        }
        if call.is_untimed() {
            node.row.finish_untimed(work);
            return 0;
        }
        let ticks: u64 = now.checked_sub(node.row.start()).unwrap_or_else(|| {
            node.count(Incident::ClockSteppedBack, &mut self.arena);
            0
        });
        node.row.finish(ticks, work);
        ticks
    }

    #[inline(always)]
    fn roll_up(&mut self, work: &CallWork) {
        let mut frames = self.stack.frames().iter_mut().rev();
        if let Some((node, caller)) = frames.find_map(|frame| Some((frame.node?, frame))) {
            caller.work.roll_up(work);
            caller.stamp |= HAS_WORK;
            node.row.show_open_work(&caller.work);
        }
    }

    #[cold]
    fn pop_without_node(&mut self, scope: Scope) {
        if scope.is_redirected() {
            self.attachments.redirections.pop();
        }
        if self.stack.depth() >= self.recording.limits.depth {
            self.stack.resize(0);
        }
    }
}

/// Ends the call in its row and in any trace, or in neither.
#[inline(always)]
fn finish_quickly(
    node: &Node,
    work: Option<&CallWork>,
    now: u64,
    tracer: Option<&mut Tracer>,
) -> Option<()> {
    let event = match tracer {
        Some(tracer) => Some((tracer.draft_exit(node.number, work, now)?, tracer)),
        None => None,
    };
    let ticks: u64 = now.checked_sub(node.row.start())?;
    match work {
        Some(work) => node.row.finish(ticks, work),
        None => node.row.finish_quickly(ticks).then_some(())?,
    }
    if let Some((event, tracer)) = event {
        tracer.commit(event);
    }
    Some(())
}
