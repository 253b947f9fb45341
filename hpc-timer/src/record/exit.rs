//! Closing a call: a short way for the common case, and a general way for all.

use super::node::{Incident, Nesting, Node};
use super::recorder::{Frame, Open};
use super::{CallId, Recorder};

impl Recorder {
    /// The short way. It calls nothing. When it fails it has changed nothing, and gives the time
    /// for `exit` if it had read the clock.
    #[inline(always)]
    pub(crate) fn exit_quickly(&mut self, call: CallId) -> Result<(), Option<u64>> {
        let frame: &Frame = self.frames.get(self.depth).ok_or(None)?;
        let node: &Node = frame.node.filter(|_| frame.call == call && frame.plain).ok_or(None)?;
        if self.quick_version == u64::MAX {
            return Err(None);
        }
        let now: u64 = self.clock.read_counter().wrapping_sub(self.timeline.paused_ticks);
        match now.checked_sub(node.row.start()) {
            Some(ticks) if self.is_quick() && node.row.try_finish(ticks, None) => {
                node.open_name.set(None);
                self.depth -= 1;
                Ok(())
            }
            _ => Err(Some(now)),
        }
    }

    /// The general way. Calls still open inside this one end with it, and their guards then match
    /// nothing.
    #[inline(always)]
    pub(crate) fn exit(&mut self, call: CallId, now: Option<u64>) {
        let now: u64 = now.filter(|_| self.is_quick()).unwrap_or_else(|| self.now());
        let Some(depth) = self.depth_of(call) else { return };
        if depth != self.depth {
            self.abandon_above(depth, now);
        }
        self.pop(now);
    }

    #[cold]
    pub(super) fn abandon_above(&mut self, depth: usize, now: u64) {
        while self.depth > depth {
            if let Some(node) = self.frames[self.depth].node {
                node.count(Incident::Abandoned, &mut self.arena);
            }
            self.pop(now);
        }
    }

    #[inline(always)]
    fn pop(&mut self, now: u64) {
        let frame: Frame = std::mem::replace(&mut self.frames[self.depth], Frame::empty());
        self.depth -= 1;
        let Some(node) = frame.node else {
            return self.frames.truncate(self.recording.limits.depth + 1);
        };
        let mut ticks: u64 = 0;
        if node.nesting == Nesting::Recursive {
            node.row.finish_reentry(now, &frame.work);
        } else {
            ticks = now.checked_sub(node.row.start()).unwrap_or_else(|| {
                node.count(Incident::ClockSteppedBack, &mut self.arena);
                0
            });
            let work = (!frame.work.is_nothing()).then_some(&frame.work);
            while !node.row.try_finish(ticks, work) {
                node.row.make_room(&mut self.arena);
            }
        }
        match node.nesting {
            Nesting::Outermost => node.open_name.set(None),
            _ => Open::opened_by(node).for_each(|open| _ = self.nested.remove(&open)),
        }
        self.detach(node, &frame, ticks);
        // An attached call's work belongs to its parent, not to what encloses it here.
        if !frame.work.is_nothing() && node.parent().is_none() {
            let caller: &mut Frame = &mut self.frames[self.depth];
            if let Some(node) = caller.node {
                caller.work.roll_up(&frame.work);
                caller.plain = false;
                node.row.show_open_work(&caller.work);
            }
        }
    }
}
