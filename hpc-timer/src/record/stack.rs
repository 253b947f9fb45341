//! A thread's open calls.
//!
//! Invariant: `first <= top <= last` all point into `frames`, which is never empty, and is touched
//! only through them. Pointers, not an index, because the hot path counts its instructions.

#![allow(unsafe_code)]

use super::key::Scope;
use super::launch::Ticket;
use super::node::Node;
use hpc_timer_data::aggregate::CallWork;

/// Which call a guard stands for. They rise through a recorder's life, and are odd if the call is
/// counted but not timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct CallId(u64);

impl CallId {
    /// A call that is not recorded.
    pub(crate) const NONE: Self = Self(0);

    /// Steps on, and gives the next call's number.
    #[inline(always)]
    pub(super) fn advance(&mut self, untimed: bool) -> Self {
        self.0 += 2;
        Self(self.0 | u64::from(untimed))
    }

    #[inline(always)]
    pub(super) fn is_untimed(self) -> bool {
        self.0 & 1 == 1
    }

    pub(super) fn count(self) -> u64 {
        self.0 / 2
    }
}

/// The stamp of a call that must take the general way out.
pub(super) const NO_STAMP: u64 = u64::MAX;
/// Set in the stamp of a call that has work. `NO_STAMP` stays what it is.
pub(super) const HAS_WORK: u64 = 1 << 63;

/// An open call. Above the top of the stack, `work` and `launch` are empty.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// `None` at the bottom of the stack, and for a call past a limit or left out by the filter.
    pub(super) node: Option<&'static Node>,
    pub(super) call: CallId,
    /// Where the calls inside it are made from.
    pub(super) scope: Scope,
    /// The short way out will do while `Control::changes` still has this value, `HAS_WORK` aside.
    pub(super) stamp: u64,
    pub(super) work: CallWork,
    /// Of this call, once others may be attached to it.
    pub(super) launch: Option<Ticket>,
}

pub(super) struct Stack {
    top: *mut Frame,
    first: *mut Frame,
    last: *mut Frame,
    frames: Vec<Frame>,
}

impl Stack {
    pub(super) fn new(root: Scope) -> Self {
        let (work, launch) = Default::default();
        let bottom =
            Frame { node: None, call: CallId::NONE, scope: root, stamp: NO_STAMP, work, launch };
        let mut frames: Vec<Frame> = vec![bottom];
        let first: *mut Frame = frames.as_mut_ptr();
        Self { top: first, first, last: first, frames }
    }

    /// How many calls are open.
    #[inline(always)]
    pub(super) fn depth(&self) -> usize {
        (self.top.addr() - self.first.addr()) / size_of::<Frame>()
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.top == self.first
    }

    #[inline(always)]
    pub(super) fn top(&mut self) -> &mut Frame {
        // SAFETY: by the invariant.
        unsafe { &mut *self.top }
    }

    /// The bottom frame, and one for each open call.
    #[inline(always)]
    pub(super) fn frames(&mut self) -> &mut [Frame] {
        // SAFETY: by the invariant.
        unsafe { std::slice::from_raw_parts_mut(self.first, self.depth() + 1) }
    }

    /// `None` if the stack is full.
    #[inline(always)]
    pub(super) fn room(&mut self) -> Option<Room<'_>> {
        (self.top != self.last)
            .then_some(Room { next: self.top.wrapping_add(1), top: &mut self.top })
    }

    /// Takes the top frame off if it is this call's and `close` accepts it. `close` must refuse the
    /// bottom frame, whose stamp is `NO_STAMP` and which has no node.
    #[inline(always)]
    pub(super) fn pop_if<T, E>(
        &mut self,
        call: CallId,
        close: impl FnOnce(&mut Frame) -> Result<T, E>,
        otherwise: E,
    ) -> Result<T, E> {
        let top: *mut Frame = self.top;
        // SAFETY: by the invariant.
        let frame: &mut Frame = unsafe { &mut *top };
        if frame.call != call {
            return Err(otherwise);
        }
        let closed: T = close(frame)?;
        self.top = top.wrapping_sub(1);
        Ok(closed)
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) {
        if !self.is_empty() {
            self.top = self.top.wrapping_sub(1);
        }
    }

    /// Makes room for exactly this many open calls, or for those that there are.
    #[cold]
    pub(super) fn resize(&mut self, calls: usize) {
        let (depth, bottom) = (self.depth(), self.frames()[0]);
        let length: usize = calls.max(depth) + 1;
        self.frames.reserve_exact(length.saturating_sub(self.frames.len()));
        self.frames.resize(length, bottom);
        self.first = self.frames.as_mut_ptr();
        (self.top, self.last) =
            (self.first.wrapping_add(depth), self.first.wrapping_add(length - 1));
    }
}

/// The free frame above the top.
pub(super) struct Room<'a> {
    next: *mut Frame,
    top: &'a mut *mut Frame,
}

impl<'a> Room<'a> {
    #[inline(always)]
    pub(super) fn push(
        self,
        node: Option<&'static Node>,
        call: CallId,
        scope: Scope,
        stamp: u64,
    ) -> &'a mut Frame {
        // SAFETY: `Stack::room` saw that the frame exists, and the stack is still borrowed.
        let frame: &'a mut Frame = unsafe { &mut *self.next };
        (frame.node, frame.call, frame.scope, frame.stamp) = (node, call, scope, stamp);
        *self.top = self.next;
        frame
    }
}
