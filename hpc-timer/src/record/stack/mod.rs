//! A thread's open calls.
//!
//! The stack uses pointers in place of an index, which saves the fast path some instructions. Its
//! invariants are:
//!
//! - `first <= top <= last` all point into `frames`, which is reached only through them.
//! - The first frame stands for the thread itself, and has no node. So a frame that has a node has
//!   another below it. No `&mut Frame` leaves this file, so no other code can break this.

#![allow(unsafe_code)]

mod call_id;
mod exit_plan;

pub(crate) use call_id::CallId;
pub(crate) use exit_plan::{ExitPlan, ExitTask};

use super::tree::{Node, Position, Scope};
use hpc_timer_data::aggregate::{Amounts, CallWork};

/// An open call. It fills one cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Frame {
    /// This is `None` in the first frame, and for a call that is past a limit or filtered out.
    pub(super) node: Option<&'static Node>,
    pub(super) call: CallId,
    /// The scope of the calls that are made inside this one.
    pub(super) scope: Scope,
    pub(super) exit: ExitPlan,
    /// Frames above the top have no work, so that a push need not clear it.
    pub(super) work: CallWork,
    /// Where the inline path starts for calls inside this one. It is kept only under a budget.
    pub(super) position: &'static Position,
}

#[repr(C)]
pub(super) struct Stack {
    top: *mut Frame,
    last: *mut Frame,
    latest_call: CallId,
    first: *mut Frame,
    /// The most calls that may be open and timed at once.
    depth_limit: usize,
    frames: Vec<Frame>,
}

impl Stack {
    /// `root` is the scope of the thread's outermost calls.
    pub(super) fn new(root: Scope, depth_limit: usize) -> Self {
        let (call, exit, work) = (CallId::NONE, ExitPlan::new(0), CallWork::default());
        let position: &Position = Position::unknown();
        let mut frames: Vec<Frame> =
            vec![Frame { node: None, call, scope: root, exit, work, position }];
        let first: *mut Frame = frames.as_mut_ptr();
        Self {
            top: first,
            last: first,
            latest_call: CallId::BEFORE_FIRST,
            first,
            depth_limit,
            frames,
        }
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
    pub(super) fn is_at_limit(&self) -> bool {
        self.depth() >= self.depth_limit
    }

    /// The call that got a frame last, whether or not it is still open.
    #[inline(always)]
    pub(super) fn latest_call(&self) -> CallId {
        self.latest_call
    }

    #[inline(always)]
    pub(super) fn top(&self) -> &Frame {
        // SAFETY: by the invariant, `top` points to a frame.
        unsafe { &*self.top }
    }

    #[inline(always)]
    fn top_mut(&mut self) -> &mut Frame {
        // SAFETY: by the invariant `top` points to a frame, and the stack is borrowed mutably.
        unsafe { &mut *self.top }
    }

    /// The thread's own frame, and then one for each open call.
    #[inline(always)]
    pub(super) fn frames(&self) -> &[Frame] {
        // SAFETY: by the invariant, all from `first` to `top` are frames.
        unsafe { std::slice::from_raw_parts(self.first, self.depth() + 1) }
    }

    #[inline(always)]
    fn frames_mut(&mut self) -> &mut [Frame] {
        // SAFETY: by the invariant all from `first` to `top` are frames, and the stack is borrowed mutably.
        unsafe { std::slice::from_raw_parts_mut(self.first, self.depth() + 1) }
    }

    /// The nodes of the open calls, outermost first.
    pub(super) fn open_nodes(&self) -> impl DoubleEndedIterator<Item = &'static Node> {
        self.frames().iter().filter_map(|frame| frame.node)
    }

    /// Gives `None` if the call has been closed.
    #[inline]
    pub(super) fn depth_of(&self, call: CallId) -> Option<usize> {
        match self.top().call == call {
            true => Some(self.depth()),
            false => self.frames().binary_search_by_key(&call, |frame| frame.call).ok(),
        }
    }

    /// Changes the scope in which the thread's outermost calls look for their nodes.
    pub(super) fn change_root_scope(&mut self, change: impl FnOnce(Scope) -> Scope) {
        let root: &mut Frame = &mut self.frames_mut()[0];
        (root.scope, root.position) = (change(root.scope), Position::unknown());
    }

    #[inline(always)]
    pub(super) fn set_position(&mut self, depth: usize, position: &'static Position) {
        self.frames_mut()[depth].position = position;
    }

    /// Gives the innermost call a task for its exit.
    #[inline(always)]
    pub(super) fn add_exit_task(&mut self, task: ExitTask) {
        self.top_mut().exit.add(task);
    }

    /// Adds flops and bytes to the call at `depth`. If an amount is not valid, the error is the
    /// call's node.
    #[inline]
    pub(super) fn declare_work(
        &mut self,
        depth: usize,
        amounts: Amounts,
    ) -> Result<(), &'static Node> {
        let frame: &mut Frame = &mut self.frames_mut()[depth];
        let Some(node) = frame.node else { return Ok(()) };
        let is_valid: bool = frame.work.declare(amounts);
        frame.exit.add(ExitTask::AddWork);
        node.timings.show_open_work(&frame.work);
        if is_valid { Ok(()) } else { Err(node) }
    }

    /// Adds the work of a call that has just ended to the innermost open call that has a node.
    #[inline(always)]
    pub(super) fn roll_up(&mut self, work: &CallWork) {
        let mut frames = self.frames_mut().iter_mut().rev();
        if let Some((node, caller)) = frames.find_map(|frame| Some((frame.node?, frame))) {
            caller.work.roll_up(work);
            caller.exit.add(ExitTask::AddWork);
            node.timings.show_open_work(&caller.work);
        }
    }

    pub(super) fn forget_work(&mut self) {
        self.frames_mut().iter_mut().for_each(|frame| frame.work = CallWork::default());
    }

    /// Gives the frame above the top, or `None` if the stack would have to grow.
    #[inline(always)]
    pub(super) fn free_frame(&mut self) -> Option<FreeFrame<'_>> {
        (self.top != self.last).then_some(FreeFrame { next: self.top.wrapping_add(1), stack: self })
    }

    /// Opens a call, and grows the stack if it is full.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        node: Option<&'static Node>,
        scope: Scope,
        exit: ExitPlan,
        untimed: bool,
    ) -> Option<CallId> {
        if self.top == self.last {
            // The fast path does not check the depth, so no free frame may lie past the limit.
            self.resize((2 * self.depth()).max(32).min(self.depth_limit).max(self.depth() + 1));
        }
        Some(self.free_frame()?.push(node, scope, exit, untimed, None))
    }

    /// Gives the innermost call, if it is `call` and the fast path may close it in `epoch`.
    /// `with_work` is as for [`ExitPlan::allows_fast_exit`].
    #[inline(always)]
    pub(super) fn fast_exit(
        &mut self,
        call: CallId,
        with_work: bool,
        epoch: u64,
    ) -> Option<FastExit<'_>> {
        let frame: &Frame = self.top();
        if frame.call != call || !frame.exit.allows_fast_exit(epoch, with_work) {
            return None;
        }
        Some(FastExit { node: frame.node?, with_work, frame: self.top, stack: self })
    }

    /// Takes the innermost call off, if there is one, and gives its work.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> CallWork {
        let work: CallWork = std::mem::take(&mut self.top_mut().work);
        if !self.is_empty() {
            self.top = self.top.wrapping_sub(1);
        }
        work
    }

    /// Gives up the frame that a call past the depth limit used, so that the fast path cannot take it.
    #[cold]
    pub(super) fn shrink_to_limit(&mut self) {
        if self.is_at_limit() {
            self.resize(0);
        }
    }

    /// Makes room for exactly `calls` open calls, or for those that are open if they are more.
    #[cold]
    fn resize(&mut self, calls: usize) {
        let (depth, unused): (usize, Frame) = (self.depth(), self.frames()[0]);
        let length: usize = calls.max(depth) + 1;
        self.frames.reserve_exact(length.saturating_sub(self.frames.len()));
        self.frames.resize(length, unused);
        self.first = self.frames.as_mut_ptr();
        (self.top, self.last) =
            (self.first.wrapping_add(depth), self.first.wrapping_add(length - 1));
    }
}

/// The unused frame above the top of a stack.
pub(super) struct FreeFrame<'a> {
    next: *mut Frame,
    stack: &'a mut Stack,
}

impl FreeFrame<'_> {
    /// Opens a call in this frame. `scope` is that of the calls inside it.
    #[inline(always)]
    pub(super) fn push(
        self,
        node: Option<&'static Node>,
        scope: Scope,
        exit: ExitPlan,
        untimed: bool,
        work: Option<&CallWork>,
    ) -> CallId {
        let call: CallId = self.stack.latest_call.advance(untimed);
        // SAFETY: `Stack::free_frame` saw that this frame exists, and the stack is still borrowed.
        let frame: &mut Frame = unsafe { &mut *self.next };
        (frame.node, frame.call, frame.scope, frame.exit) = (node, call, scope, exit);
        if let Some(work) = work {
            frame.work = *work;
            frame.exit.add(ExitTask::AddWork);
        }
        self.stack.top = self.next;
        call
    }
}

/// The top frame of a stack, which has a node and may be closed by the fast path.
pub(super) struct FastExit<'a> {
    node: &'static Node,
    with_work: bool,
    frame: *mut Frame,
    stack: &'a mut Stack,
}

impl FastExit<'_> {
    #[inline(always)]
    pub(super) fn node(&self) -> &'static Node {
        self.node
    }

    #[inline(always)]
    pub(super) fn work(&self) -> &CallWork {
        // SAFETY: `frame` is the top of the stack, which is still borrowed.
        unsafe { &(*self.frame).work }
    }

    /// Takes the frame off, and gives its work if it has any.
    #[inline(always)]
    pub(super) fn pop(self) -> Option<CallWork> {
        // SAFETY: `frame` is the top of the stack, which is still borrowed mutably.
        let frame: &mut Frame = unsafe { &mut *self.frame };
        let work: Option<CallWork> = self.with_work.then(|| std::mem::take(&mut frame.work));
        // The frame has a node, so by the invariant there is one below it.
        self.stack.top = self.frame.wrapping_sub(1);
        work
    }
}
