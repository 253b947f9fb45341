//! What is known of a node apart from its calls' times. A *node* is the calls that one thread makes
//! through one site from one call path.

use super::symbols::PathId;
use super::work::{CallWork, WorkDeclarations};

/// What was already open on the thread when a call began. Each kind has its own node, because
/// which calls are outermost depends on whether a name, a region or a path is being summed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    Outermost,
    /// The name, but with another tag.
    InOtherTag,
    /// The region, but on another path.
    InOtherPath,
    /// This very path.
    Recursive,
}

/// What can go wrong with a call. Each is counted, and becomes a note.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Incident {
    Abandoned,
    BadWork,
    ClockSteppedBack,
    AmbiguousParent,
    OutlivedParent,
    TooDeep,
    TooManyPaths,
    CountsInterrupted,
}

impl Incident {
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

/// Where a node's calls belong. It never changes.
#[derive(Clone, Copy)]
pub struct NodePosition {
    pub path: PathId,
    /// The path of the call around these on their own thread.
    pub enclosing: PathId,
    /// The path that they were attached to, and whether it adopted them or they named it.
    pub parent: Option<PathId>,
    pub is_adopted: bool,
    pub nesting: Nesting,
    /// Whether `path` is the caller's own or an ancestor of it.
    pub folded: bool,
    pub is_tagged: bool,
}

/// What a node has seen of other threads and of misuse, since the last reset.
#[derive(Clone, Default, PartialEq)]
pub struct NodeState {
    pub crossed: bool,
    pub joined: u64,
    pub width: u64,
    pub declarations: WorkDeclarations,
    pub outlived_ticks: u64,
    pub incidents: [u64; Incident::ALL.len()],
    pub untimed: u64,
    pub open_work: CallWork,
    /// Whether the open call has outlived its parent.
    pub is_orphan: bool,
    pub dropped_at_once: bool,
}

impl NodePosition {
    /// The parent's path, or else the enclosing one.
    pub(crate) fn caller(&self) -> PathId {
        self.parent.unwrap_or(self.enclosing)
    }

    pub(crate) fn is_directly_recursive(&self) -> bool {
        self.nesting == Nesting::Recursive && self.path == self.enclosing
    }
}

/// Past a limit the program runs on, calls are still counted, and a note names the limit.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Open calls on one thread.
    pub depth: usize,
    /// Call paths in the process, and nodes on one thread.
    pub paths: usize,
    /// Regions on one call path, after recursion is folded.
    pub path_length: usize,
    /// Tags of one name.
    pub tags: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 131_072, paths: 250_000, path_length: 8192, tags: 4096 }
    }
}
