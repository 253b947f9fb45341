//! What the recorder's region ids and path ids stand for.

use crate::profile::data::{Region, Source};

/// The recorder's number for a region: an index into [`Symbols::regions`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RegionId(pub u32);

/// The recorder's number for a call path. A path has a higher id than its parent.
///
/// The ids below [`FIRST`](Self::FIRST) are *roots*: empty paths, under which the outermost regions
/// hang.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PathId(pub u32);

impl PathId {
    /// The root of the main thread's calls.
    pub const MAIN: Self = Self(1);
    /// The root of the calls on other threads that have no parent.
    pub const UNATTACHED: Self = Self(2);
    /// The root of the calls that are past a limit.
    pub const OVER_LIMIT: Self = Self(3);
    /// No path at all.
    pub const NONE: Self = Self(0);
    /// The lowest id that is not a root.
    pub const FIRST: u32 = 4;

    /// The root of the calls that have no parent on the thread of this number, which is 0 for the main one.
    pub fn root_of(thread: u64) -> Self {
        if thread == 0 { Self::MAIN } else { Self::UNATTACHED }
    }

    /// The id as a `usize`.
    pub fn number(self) -> usize {
        self.0 as usize
    }

    /// The path's index in [`Symbols::paths`]. `None` for a root.
    pub fn place(self) -> Option<usize> {
        Some(self.0.checked_sub(Self::FIRST)? as usize)
    }

    /// Whether this is one of the empty paths, or [`NONE`](Self::NONE).
    #[inline(always)]
    pub fn is_root(self) -> bool {
        self.0 < Self::FIRST
    }
}

/// A call path, defined as a shorter path followed by one region.
#[derive(Clone, Copy)]
pub struct PathEntry {
    /// The path without its last region.
    pub parent: PathId,
    /// The last region.
    pub region: RegionId,
}

/// The tables that say what each [`RegionId`] and [`PathId`] stands for.
#[derive(Default)]
pub struct Symbols {
    /// The regions, indexed by id.
    pub regions: Vec<Region>,
    /// The regions that each stand for all of a name's tags past
    /// [`Limits::tags`](super::Limits::tags).
    pub overflows: Vec<RegionId>,
    /// The call paths, indexed by [`PathId::place`].
    pub paths: Vec<PathEntry>,
    /// The first site of each path that has another than its region's first.
    pub sources: Vec<(PathId, Source)>,
}

impl Symbols {
    /// Looks a path up. `None` for a root.
    pub(crate) fn path(&self, path: PathId) -> Option<PathEntry> {
        self.paths.get(path.place()?).copied()
    }
}
