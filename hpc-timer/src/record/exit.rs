//! Closing a call: a short way for the common case, and a general way for all.

use super::key::{Nesting, Scope};
use super::node::{Incident, Node};
use super::recorder::Open;
use super::stack::{Frame, NO_STAMP};
use super::{CallId, Mode, Recorder, Work};
use crate::clock::Clock;
use std::num::NonZeroU64;

impl Recorder {
    /// The short way. It calls nothing but the counters. When it fails it has changed
    /// nothing, and gives the time for `exit` if it had read the clock.
    #[inline(always)]
    pub(crate) fn exit_quickly<M: Mode>(
        &mut self,
        call: CallId,
        clock: Clock,
    ) -> Result<(), Option<NonZeroU64>> {
        let (control, paused_ticks) = (&self.recording.control, &self.timeline.paused_ticks);
        let (counting, tracer) = (&mut self.counting, self.tracer.as_mut().filter(|_| M::TRACED));
        self.stack.pop_if(
            call,
            #[inline(always)]
            |frame: &mut Frame| {
                if frame.stamp != control.changes() {
                    return Err(None);
                }
                let node: &Node = frame.node.ok_or(None)?;
                if !(M::BUDGETED && call.is_untimed()) {
                    let now: u64 = clock.now().wrapping_sub(*paused_ticks);
                    let event = match tracer {
                        Some(tracer) => {
                            Some((tracer.draft_exit(now).ok_or(NonZeroU64::new(now))?, tracer))
                        }
                        None => None,
                    };
                    if !now.checked_sub(node.row.start()).is_some_and(
                        #[inline(always)]
                        |ticks| node.row.finish_quickly(ticks),
                    ) {
                        return Err(NonZeroU64::new(now));
                    }
                    if let Some((event, tracer)) = event {
                        tracer.commit(event);
                    }
                    if M::COUNTING
                        && let Some((counting, counts)) = counting.as_mut().zip(node.counts())
                    {
                        // A failure shows again at the next call, which deals with it.
                        counting.read(true);
                        counts.end();
                    }
                }
                node.open_name.set(None);
                Ok(())
            },
            None,
        )
    }

    /// The general way. Calls still open inside this one end with it, and their guards then match
    /// nothing.
    #[inline(always)]
    pub(crate) fn exit(&mut self, call: CallId, now: Option<NonZeroU64>) {
        let top: &Frame = self.stack.top();
        let is_top: bool = top.call == call;
        let needs_no_clock =
            is_top && (call.is_untimed() || top.node.is_none_or(Node::is_directly_recursive));
        if needs_no_clock && self.tracer.is_none() {
            self.catch_up();
            self.pop(0);
            return;
        }
        let mut now: u64 = now.map_or_else(|| self.now(), NonZeroU64::get);
        if !is_top {
            let Some(depth) = self.depth_of(call) else { return };
            now = self.abandon_above(depth, now);
        }
        self.pop(now);
    }

    /// Gives the time, which a flush may have moved on.
    #[cold]
    pub(super) fn abandon_above(&mut self, depth: usize, mut now: u64) -> u64 {
        while self.stack.depth() > depth {
            if let Some(node) = self.stack.top().node {
                node.count(Incident::Abandoned, &mut self.arena);
            }
            now = self.pop(now);
        }
        now
    }

    /// `now` is 0 if the top call needs no time. Gives the time, which a flush may have moved on.
    #[inline(always)]
    fn pop(&mut self, now: u64) -> u64 {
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

        if self.counting.is_some() && !call.is_untimed() {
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
        if self.tracer.is_some() { self.trace_exit(node, &work, now) } else { now }
    }

    /// Gives the call's duration where it is kept, and otherwise 0.
    #[inline(always)]
    fn finish(&mut self, node: &Node, call: CallId, work: &Work, now: u64) -> u64 {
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
    fn roll_up(&mut self, work: &Work) {
        let mut frames = self.stack.frames().iter_mut().rev();
        if let Some((node, caller)) = frames.find_map(|frame| Some((frame.node?, frame))) {
            caller.work.roll_up(work);
            caller.stamp = NO_STAMP;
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
