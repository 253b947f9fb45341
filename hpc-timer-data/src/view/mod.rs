//! Text views of a profile. A view builds rows, and `table` lays them out.

mod advice;
mod callers;
mod cells;
mod counter_notes;
mod counters;
pub mod figures;
mod flat;
mod header;
mod notes;
mod options;
mod outline;
mod ranks;
mod selection;
pub mod style;
pub mod table;
mod threads;
mod tree;

use crate::profile::IndexedProfile;
pub use options::View;
pub use selection::Order;
use selection::Place;
pub use style::Style;
use table::Table;
pub use {advice::filter_without, ranks::stretches};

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

/// What every table is built from.
struct Page<'a> {
    profile: &'a IndexedProfile,
    style: Style,
    depth: usize,
    order: Option<Order>,
    places: Vec<Place>,
    /// The sum of all exclusive time at or below the focus.
    timed_ns: f64,
    /// Rows shorter than this are folded.
    threshold_ns: f64,
}

impl<'a> Page<'a> {
    fn new(view: &View, profile: &'a IndexedProfile) -> Self {
        let places: Vec<Place> = selection::places(profile, view.focus.as_deref());
        let inside = profile.data.paths.iter().zip(&places).filter(|it| *it.1 >= Place::At);
        let timed_ns: f64 = inside.map(|(path, _)| path.exclusive_ns as f64).sum();
        let threshold_ns: f64 =
            profile.threshold_base_ns().min(timed_ns) * view.threshold_percent / 100.0;
        let View { style, depth, order, .. } = *view;
        Self { profile, style, depth, order, places, timed_ns, threshold_ns }
    }

    fn table(&self, kind: Kind) -> Option<Table> {
        match kind {
            Kind::Tree => Some(tree::table(self)),
            Kind::Flat => Some(flat::table(self)),
            Kind::Callers => Some(callers::table(self)),
            Kind::Threads => Some(threads::table(self)),
            Kind::Ranks => ranks::table(self),
        }
    }

    /// Splits off the rows to fold. A single one is kept: its summary would be no shorter.
    fn fold<T>(rows: Vec<T>, is_small: impl Fn(&T) -> bool) -> (Vec<T>, Vec<T>) {
        if rows.iter().filter(|row| is_small(row)).count() < 2 {
            return (rows, Vec::new());
        }
        rows.into_iter().partition(|row| !is_small(row))
    }

    fn is_small(&self, stats: &crate::Stats) -> bool {
        !stats.is_open() && (stats.outermost.inclusive_ns as f64) < self.threshold_ns
    }
}
