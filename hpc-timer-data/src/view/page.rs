//! A profile together with a view's options: which rows its tables show, and in what order.

use super::selection::{Order, Place, Selection, places};
use super::style::Style;
use crate::profile::data::{Grouping, Region};
use crate::profile::tags::TagOrder;
use crate::profile::{IndexedProfile, Stats};
use std::cmp::Reverse;

/// What every table of a view is built from.
#[derive(Clone)]
pub(super) struct Page<'a> {
    pub(super) profile: &'a IndexedProfile,
    pub(super) style: Style,
    pub(super) depth: usize,
    order: Option<Order>,
    /// For each path, where it lies relative to the region in focus.
    pub(super) places: Vec<Place>,
    pub(super) has_focus: bool,
    /// In the short report, which paths the tree has room for.
    pub(super) kept: Option<Vec<bool>>,
    /// The sum of all self time at or below the focus, less the waiting.
    pub(super) timed_ns: f64,
    /// Rows shorter than this are folded.
    pub(super) threshold_ns: f64,
}

impl<'a> Page<'a> {
    pub(super) fn new(profile: &'a IndexedProfile, selection: &Selection, style: Style) -> Self {
        let places: Vec<Place> = places(profile, selection.focus.as_deref());
        let inside = profile.data.paths.iter().zip(&places).filter(|it| *it.1 >= Place::At);
        let timed_ns: f64 = inside.map(|(path, _)| path.working_ns() as f64).sum();
        let threshold_ns: f64 =
            profile.threshold_base_ns().min(timed_ns) * selection.threshold_percent / 100.0;
        let Selection { depth, order, .. } = *selection;
        let has_focus: bool = selection.focus.is_some();
        Self { profile, style, depth, order, places, has_focus, kept: None, timed_ns, threshold_ns }
    }

    /// Splits rows into those to show and those to fold into one "N more" row. A lone small row is
    /// shown, because folding it would save nothing.
    pub(super) fn fold<T>(rows: Vec<T>, is_small: impl Fn(&T) -> bool) -> (Vec<T>, Vec<T>) {
        if rows.iter().filter(|row| is_small(row)).count() < 2 {
            return (rows, Vec::new());
        }
        rows.into_iter().partition(|row| !is_small(row))
    }

    pub(super) fn is_small(&self, stats: &Stats) -> bool {
        !stats.is_open() && (stats.outermost.inclusive_ns as f64) < self.threshold_ns
    }

    /// Those of these sibling paths that the focus leaves in view, in the order to show them.
    pub(super) fn chosen(&self, siblings: &[usize]) -> Vec<usize> {
        let mut paths: Vec<usize> = siblings.to_vec();
        paths.retain(|&path| self.places[path] != Place::Elsewhere);
        if let Some(order) = self.order {
            let region = |path: usize| self.profile.data.paths[path].region;
            paths.sort_by_cached_key(|&it| {
                self.key(order, region(it), &[it], &self.profile.path_stats(it))
            });
        }
        paths
    }

    /// Each region, with the figures of its paths at or below the focus.
    pub(super) fn flat_stats(&self) -> Vec<(usize, Stats)> {
        let is_inside = |path: &usize| self.places[*path] >= Place::At;
        let row = |(region, paths): (usize, &Vec<usize>)| {
            let paths: Vec<usize> = paths.iter().copied().filter(is_inside).collect();
            (!paths.is_empty())
                .then(|| (region, Stats::sum(self.profile, &paths, Grouping::Region)))
        };
        let rows = self.profile.index().paths_of.iter().enumerate().filter_map(row);
        let mut rows: Vec<(usize, Stats)> = self.sorted(rows.collect(), Order::Exclusive);
        // The flat profile's self time leaves out the waiting.
        if self.order.is_none_or(|order| order == Order::Exclusive) {
            rows.sort_by_key(|(_, stats)| Reverse(stats.working_ns()));
        }
        rows
    }

    /// Sorts regions by the view's order, or by `usual` if it has none.
    pub(super) fn sorted(
        &self,
        mut rows: Vec<(usize, Stats)>,
        usual: Order,
    ) -> Vec<(usize, Stats)> {
        rows.sort_by_cached_key(|(region, stats)| {
            let paths: &[usize] = &self.profile.index().paths_of[*region];
            let key: Key = self.key(self.order.unwrap_or(usual), *region, paths, stats);
            let region: &Region = &self.profile.data.regions[*region];
            (key, Reverse(stats.exclusive_ns), &region.name, region.tag_order())
        });
        rows
    }

    fn key(&self, order: Order, region: usize, paths: &[usize], stats: &Stats) -> Key {
        let figure: u128 = match order {
            Order::Inclusive => stats.outermost.inclusive_ns,
            Order::Exclusive => stats.exclusive_ns,
            Order::Calls => stats.calls().into(),
            Order::Mean => stats.mean().unwrap_or_default().as_nanos(),
            Order::Name => {
                let region: &Region = &self.profile.data.regions[region];
                let name: String =
                    self.profile.index().names.label(&Region { tag: None, ..region.clone() });
                return Key::Name(name.to_lowercase(), region.tag_order());
            }
            // An older profile has no starts, but lists its paths in the order in which they were met.
            Order::Execution => {
                return Key::Start(
                    stats.first_start_ns.unwrap_or(u64::MAX),
                    paths.iter().min().copied(),
                );
            }
        };
        Key::Figure(Reverse(figure))
    }
}

/// What a row is sorted by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Figure(Reverse<u128>),
    Name(String, TagOrder),
    Start(u64, Option<usize>),
}
