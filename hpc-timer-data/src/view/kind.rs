//! The kinds of table that a view can show.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Tree,
    Flat,
    Callers,
    Threads,
    Ranks,
}

impl Kind {
    /// What a report shows unless it is told otherwise. One process has no table of ranks.
    pub const USUAL: [Self; 3] = [Self::Tree, Self::Flat, Self::Ranks];
}
