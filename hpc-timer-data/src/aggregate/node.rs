//! What is known of a node apart from its calls' times. A *node* is the calls that one thread makes
//! through one site from one call path.

use super::symbols::PathId;
use super::work::{CallWork, WorkDeclarations};

/// What was already open on the thread when a call began.
///
/// Nested time must be counted once, and which calls are nested depends on what is being summed. In
/// `smooth[0] > smooth[1]` the inner call adds to the region `smooth[1]`, but not to the name
/// `smooth`. So each kind of call has a node of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    /// No region of this name was open.
    Outermost,
    /// A region of this name was open, but with another tag.
    InOtherTag,
    /// This region was open, but on another call path.
    InOtherPath,
    /// This very call path was open.
    Recursive,
}

/// What a node's calls are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    /// They begin and end at a probe.
    Timed,
    /// They are the later parts of calls that another node counts, such as a future's later polls.
    Resumed,
    /// The program gave their lengths, which are in nanoseconds and not in ticks. They are never open.
    Measured,
}

/// Something that went wrong with a call. The recorder counts each kind, and the profile gets a
/// note.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Incident {
    /// The call was still open when its caller or its thread ended.
    Abandoned,
    /// The call declared negative or non-finite flops or bytes.
    BadWork,
    /// The clock read earlier at the call's exit than at its entry.
    ClockSteppedBack,
    /// Several threads had a `parallel` region open that could have been the call's parent.
    AmbiguousParent,
    /// The call went on after its parent on another thread had ended.
    OutlivedParent,
    /// The call was past [`Limits::depth`].
    TooDeep,
    /// The call was past [`Limits::paths`] or [`Limits::path_length`].
    TooManyPaths,
    /// Another thread reset, paused or resumed during the call, so its counters are incomplete.
    CountsInterrupted,
}

impl Incident {
    /// Every kind, in the order that indexes the arrays of incident counts.
    pub const ALL: [Self; 8] = [
        Self::Abandoned,
        Self::BadWork,
        Self::ClockSteppedBack,
        Self::AmbiguousParent,
        Self::OutlivedParent,
        Self::TooDeep,
        Self::TooManyPaths,
        Self::CountsInterrupted,
    ];
}

/// Where a node's calls belong in the call tree. It is fixed when the node is made.
#[derive(Clone, Copy)]
pub struct NodePosition {
    /// The call path that the calls count for.
    pub path: PathId,
    /// The path of the call around these on their own thread, or a root if there is none.
    pub enclosing: PathId,
    /// The path that the calls were attached to, usually one that is open on another thread.
    pub parent: Option<PathId>,
    /// Whether a `parallel` region adopted the calls. False if they named it with `parent =`.
    pub is_adopted: bool,
    /// What was already open on the thread.
    pub nesting: Nesting,
    /// Whether recursion was folded, so that `path` is the caller's own path or an ancestor of it.
    pub folded: bool,
    /// Whether the region has a tag, which makes its probe cost more.
    pub is_tagged: bool,
    /// What the calls are.
    pub kind: CallKind,
}

/// What a trace must record of a node besides its calls, since replaying them cannot recover it. It
/// covers the time since the last reset.
#[derive(Clone, Default, PartialEq)]
pub struct NodeState {
    /// As [`NodeReading::crossed`](super::NodeReading::crossed).
    pub crossed: bool,
    /// As [`NodeReading::joined`](super::NodeReading::joined).
    pub joined: u64,
    /// As [`NodeReading::width`](super::NodeReading::width).
    pub width: u64,
    /// As [`NodeReading::launches`](super::NodeReading::launches).
    pub launches: Launches,
    /// Whether the calls that launched workers declared work of their own.
    pub declarations: WorkDeclarations,
    /// The time for which calls went on after their parent had ended.
    pub outlived_ticks: u64,
    /// How often each [`Incident`] happened.
    pub incidents: [u64; Incident::ALL.len()],
    /// How many calls were counted but not timed.
    pub untimed: u64,
    /// The work of the open call so far.
    pub open_work: CallWork,
    /// Whether the open call has outlived its parent.
    pub is_orphan: bool,
    /// Whether a guard was dropped in the statement that made it, as by `let _ = region!(…)`.
    pub dropped_at_once: bool,
}

/// The sums over a node's *launches*: its finished calls that other threads joined.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Launches {
    /// How many there were.
    pub count: u64,
    /// Their time, less that of the same thread's launches inside them.
    pub ticks: u64,
    /// The thread's processor time during `ticks`, or 0 where the system does not tell it.
    pub processor_ns: u64,
    /// The time from each one's first worker's start to its last one's end, or slightly more.
    pub span_ticks: u64,
}

impl Launches {
    /// The fields in order, as a recorder and a trace keep them.
    pub fn to_words(self) -> [u64; 4] {
        [self.count, self.ticks, self.processor_ns, self.span_ticks]
    }

    /// The inverse of [`to_words`](Self::to_words).
    pub fn from_words([count, ticks, processor_ns, span_ticks]: [u64; 4]) -> Self {
        Self { count, ticks, processor_ns, span_ticks }
    }
}

impl NodePosition {
    /// The path that these calls appear under: their parent if they were attached, and otherwise
    /// the enclosing path.
    pub(crate) fn caller(&self) -> PathId {
        self.parent.unwrap_or(self.enclosing)
    }

    /// Whether the path called itself with no other region between. Such calls read no clock.
    pub(crate) fn is_directly_recursive(&self) -> bool {
        self.nesting == Nesting::Recursive && self.path == self.enclosing
    }
}

/// Bounds on the recorder's memory. Past a limit the program runs on, calls are still counted, and
/// a note names the limit.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The most open calls on one thread.
    pub depth: usize,
    /// The most call paths in the process, and the most nodes on one thread.
    pub paths: usize,
    /// The most regions on one call path, after recursion is folded.
    pub path_length: usize,
    /// The most tags of one name.
    pub tags: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 131_072, paths: 250_000, path_length: 8192, tags: 4096 }
    }
}
