//! Closing a call: a short way for the common case, and a general way for all.

use super::node::{Incident, Nesting, Node};
use super::recorder::Open;
use super::stack::{Frame, NO_STAMP};
use super::{CallId, Recorder};
use crate::clock::Clock;
use std::num::NonZeroU64;

impl Recorder {
    /// The short way. It calls nothing. When it fails it has changed nothing, and gives the time
    /// for `exit` if it had read the clock.
    #[inline(always)]
    pub(crate) fn exit_quickly(
        &mut self,
        call: CallId,
        clock: Clock,
    ) -> Result<(), Option<NonZeroU64>> {
        let (control, paused_ticks) = (&self.recording.control, &self.timeline.paused_ticks);
        self.stack.pop_if(
            call,
            #[inline(always)]
            |frame: &mut Frame| {
                if frame.stamp != control.changes() {
                    return Err(None);
                }
                let node: &Node = frame.node.ok_or(None)?;
                let now: u64 = clock.now().wrapping_sub(*paused_ticks);
                match now.checked_sub(node.row.start()) {
                    Some(ticks) if node.row.finish_quickly(ticks) => Ok(node.open_name.set(None)),
                    _ => Err(NonZeroU64::new(now)),
                }
            },
            None,
        )
    }

    /// The general way. Calls still open inside this one end with it, and their guards then match
    /// nothing.
    #[inline(always)]
    pub(crate) fn exit(&mut self, call: CallId, now: Option<NonZeroU64>) {
        let now: u64 = now.map_or_else(|| self.now(), NonZeroU64::get);
        let Some(depth) = self.depth_of(call) else { return };
        if depth != self.stack.depth() {
            self.abandon_above(depth, now);
        }
        self.pop(now);
    }

    #[cold]
    pub(super) fn abandon_above(&mut self, depth: usize, now: u64) {
        while self.stack.depth() > depth {
            if let Some(node) = self.stack.top().node {
                node.count(Incident::Abandoned, &mut self.arena);
            }
            self.pop(now);
        }
    }

    #[inline(always)]
    fn pop(&mut self, now: u64) {
        let frame: Frame = *self.stack.top();
        (self.stack.top().work, self.stack.top().launch) = Default::default();
        self.stack.pop();
        let Some(node) = frame.node else {
            if self.stack.depth() >= self.recording.limits.depth {
                self.stack.resize(0);
            }
            return;
        };
        let mut ticks: u64 = 0;
        if node.nesting == Nesting::Recursive {
            node.row.finish_reentry(now, &frame.work);
        } else {
            ticks = now.checked_sub(node.row.start()).unwrap_or_else(|| {
                node.count(Incident::ClockSteppedBack, &mut self.arena);
                0
            });
            node.row.finish(ticks, &frame.work);
        }
        match node.nesting {
            Nesting::Outermost => node.open_name.set(None),
            _ => Open::opened_by(node).for_each(|open| _ = self.nested.remove(&open)),
        }
        self.detach(node, &frame, ticks);
        // An attached call's work belongs to its parent, not to what encloses it here.
        if !frame.work.is_nothing() && node.parent().is_none() {
            let caller: &mut Frame = self.stack.top();
            if let Some(node) = caller.node {
                caller.work.roll_up(&frame.work);
                caller.stamp = NO_STAMP;
                node.row.show_open_work(&caller.work);
            }
        }
    }
}
