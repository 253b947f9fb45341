//! A thread's open calls that have frames, which are those that the slow path has met.

mod call_id;

pub(crate) use call_id::CallId;

use super::tree::{Node, Scope};
use hpc_timer_data::aggregate::{Amounts, CallWork};

/// The number of one of a thread's positions.
#[derive(Clone, Copy)]
pub(super) struct PositionId(pub(super) u32);

/// An open call.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// This is `None` in the first frame, and for a call that is past a limit or filtered out.
    pub(super) node: Option<&'static Node>,
    pub(super) call: CallId,
    /// The scope of the calls that are made inside this one.
    pub(super) scope: Scope,
    pub(super) work: CallWork,
    /// This is `None` until the position is needed.
    pub(super) position: Option<PositionId>,
    /// Whether other calls may be attached to this one, because it is `parallel` or gave out a context.
    pub(super) is_parent: bool,
    /// Whether the budget wants to see this call's duration.
    pub(super) is_reviewed: bool,
}

impl Frame {
    fn new(node: Option<&'static Node>, call: CallId, scope: Scope) -> Self {
        let work = CallWork::default();
        Self { node, call, scope, work, position: None, is_parent: false, is_reviewed: false }
    }
}

pub(super) struct Stack {
    /// The first frame stands for the thread itself, and is never taken off.
    frames: Vec<Frame>,
    latest_call: CallId,
    /// The most calls that may be open and timed at once.
    depth_limit: usize,
}

impl Stack {
    /// `root` is the scope of the thread's outermost calls.
    pub(super) fn new(root: Scope, depth_limit: usize) -> Self {
        let frames: Vec<Frame> = vec![Frame::new(None, CallId::NONE, root)];
        Self { frames, latest_call: CallId::BEFORE_FIRST, depth_limit }
    }

    /// How many calls are open.
    #[inline(always)]
    pub(super) fn depth(&self) -> usize {
        self.frames.len() - 1
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.depth() == 0
    }

    /// How many more calls may be open and timed.
    #[inline(always)]
    pub(super) fn room(&self) -> usize {
        self.depth_limit.saturating_sub(self.depth())
    }

    /// The call that got a frame last, whether or not it is still open.
    #[inline(always)]
    pub(super) fn latest_call(&self) -> CallId {
        self.latest_call
    }

    #[inline(always)]
    pub(super) fn top(&self) -> &Frame {
        &self.frames[self.depth()]
    }

    #[inline(always)]
    pub(super) fn top_mut(&mut self) -> &mut Frame {
        let depth: usize = self.depth();
        &mut self.frames[depth]
    }

    /// The thread's own frame, and then one for each open call.
    #[inline(always)]
    pub(super) fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// The nodes of the open calls, outermost first.
    pub(super) fn open_nodes(&self) -> impl DoubleEndedIterator<Item = &'static Node> {
        self.frames.iter().filter_map(|frame| frame.node)
    }

    /// Gives `None` if the call has been closed.
    #[inline]
    pub(super) fn depth_of(&self, call: CallId) -> Option<usize> {
        match self.top().call == call {
            true => Some(self.depth()),
            false => self.frames.binary_search_by_key(&call, |frame| frame.call).ok(),
        }
    }

    /// Changes the scope in which the thread's outermost calls look for their nodes.
    pub(super) fn change_root_scope(&mut self, change: impl FnOnce(Scope) -> Scope) {
        let root: &mut Frame = &mut self.frames[0];
        (root.scope, root.position) = (change(root.scope), None);
    }

    pub(super) fn set_position(&mut self, depth: usize, position: PositionId) {
        self.frames[depth].position = Some(position);
    }

    /// Adds flops and bytes to the call at `depth`. If an amount is not valid, the error is the
    /// call's node.
    #[inline]
    pub(super) fn declare_work(
        &mut self,
        depth: usize,
        amounts: Amounts,
    ) -> Result<(), &'static Node> {
        let frame: &mut Frame = &mut self.frames[depth];
        let Some(node) = frame.node else { return Ok(()) };
        let is_valid: bool = frame.work.declare(amounts);
        node.timings.show_open_work(&frame.work);
        if is_valid { Ok(()) } else { Err(node) }
    }

    /// Adds the work of a call that has just ended to the innermost frame that has a node.
    #[inline(always)]
    pub(super) fn roll_up(&mut self, work: &CallWork) {
        let mut frames = self.frames.iter_mut().rev();
        if let Some((node, caller)) = frames.find_map(|frame| Some((frame.node?, frame))) {
            caller.work.roll_up(work);
            node.timings.show_open_work(&caller.work);
        }
    }

    pub(super) fn forget_work(&mut self) {
        self.frames.iter_mut().for_each(|frame| frame.work = CallWork::default());
    }

    /// Opens a call. `scope` is that of the calls inside it.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        node: Option<&'static Node>,
        scope: Scope,
        untimed: bool,
    ) -> CallId {
        let call: CallId = self.latest_call.advance(untimed);
        self.frames.push(Frame::new(node, call, scope));
        call
    }

    /// Takes the innermost call off, if there is one.
    #[inline(always)]
    pub(super) fn pop(&mut self) {
        self.frames.truncate(self.depth().max(1));
    }
}
