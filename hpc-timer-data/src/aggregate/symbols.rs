//! What the numbers of regions and paths stand for, as plain data.

use crate::profile::data::Region;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RegionId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PathId(pub u32);

impl PathId {
    /// The empty path of the main thread.
    pub const MAIN: Self = Self(1);
    /// The empty path of the other threads.
    pub const UNATTACHED: Self = Self(2);
    /// The parent of calls that are past a limit.
    pub const OVER_LIMIT: Self = Self(3);
    /// No path at all.
    pub const NONE: Self = Self(0);
    /// The number of the first path that is no root.
    pub const FIRST: u32 = 4;

    pub fn number(self) -> usize {
        self.0 as usize
    }

    /// In a list of all paths; `None` for a root.
    pub fn place(self) -> Option<usize> {
        Some(self.0.checked_sub(Self::FIRST)? as usize)
    }

    #[inline(always)]
    pub fn is_root(self) -> bool {
        self.0 < Self::FIRST
    }
}

#[derive(Clone, Copy)]
pub struct PathEntry {
    pub parent: PathId,
    pub region: RegionId,
}

#[derive(Default)]
pub struct Symbols {
    pub regions: Vec<Region>,
    /// The regions that stand for all the tags past the limit.
    pub overflows: Vec<RegionId>,
    pub paths: Vec<PathEntry>,
}

impl Symbols {
    /// `None` for a root.
    pub(crate) fn path(&self, path: PathId) -> Option<PathEntry> {
        self.paths.get(path.place()?).copied()
    }
}
