//! The kinds of table that a view can show.

/// A kind of table, for [`Profile::view`](crate::Profile::view).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The short report: the summary, and as much of the tree as fits a page.
    Short,
    /// The few call paths in which most of the time goes.
    Summary,
    /// The call tree.
    Tree,
    /// One row for each region.
    Flat,
    /// Each region's callers and callees.
    Callers,
    /// How each path's time varies over threads.
    Threads,
    /// How each path's time varies over ranks. It is left out for a single process.
    Ranks,
    /// How each path's calls changed as the run went on.
    History,
    /// The functions in which each region's samples fell.
    Functions,
    /// The lines in which they fell, and the source of the hottest.
    Lines,
}

impl Kind {
    /// The tables that a report shows by default.
    pub const USUAL: [Self; 1] = [Self::Short];
}
