//! Which rows a view shows, and in what order.

use super::Page;
use crate::Stats;
use crate::profile::IndexedProfile;
use crate::profile::data::Grouping;
use std::cmp::Reverse;

/// What [`View::sort_by`](super::View::sort_by) sorts rows by. Figures fall, and names rise.
///
/// ```
/// println!("{}", hpc_timer::snapshot().flat().sort_by(hpc_timer::Order::Calls));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Inclusive time: `total`.
    Inclusive,
    /// Exclusive time: `self`.
    Exclusive,
    /// The number of calls.
    Calls,
    /// The mean duration of a call.
    Mean,
    /// The name that is shown.
    Name,
}

/// Where a path lies, seen from the region in focus.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Place {
    Elsewhere,
    Above,
    At,
    Below,
}

/// For each path. With no focus, all are `At` it.
pub(super) fn places(profile: &IndexedProfile, focus: Option<&str>) -> Vec<Place> {
    let paths = &profile.data.paths;
    let Some(name) = focus else { return vec![Place::At; paths.len()] };
    let mut places: Vec<Place> = vec![Place::Elsewhere; paths.len()];
    for at in profile.matching(0..paths.len(), name).into_iter().flat_map(|(found, _)| found) {
        places[at] = Place::At;
    }
    let with_parents = || (0..paths.len()).filter_map(|at| Some((at, paths[at].parent?)));
    for (at, parent) in with_parents() {
        if places[at] == Place::Elsewhere && places[parent] != Place::Elsewhere {
            places[at] = Place::Below;
        }
    }
    for (at, parent) in with_parents().rev() {
        if places[at] != Place::Elsewhere && places[parent] == Place::Elsewhere {
            places[parent] = Place::Above;
        }
    }
    places
}

impl Page<'_> {
    /// Those of these siblings that are shown, in order.
    pub(super) fn chosen(&self, siblings: &[usize]) -> Vec<usize> {
        let mut paths: Vec<usize> = siblings.to_vec();
        paths.retain(|&path| self.places[path] != Place::Elsewhere);
        if let Some(order) = self.order {
            let region = |path: usize| self.profile.data.paths[path].region;
            paths.sort_by_cached_key(|&it| {
                self.key(order, region(it), &self.profile.path_stats(it))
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
        self.sorted(rows.collect(), Order::Exclusive)
    }

    pub(super) fn sorted(
        &self,
        mut rows: Vec<(usize, Stats)>,
        usual: Order,
    ) -> Vec<(usize, Stats)> {
        rows.sort_by_cached_key(|(region, stats)| {
            let key = self.key(self.order.unwrap_or(usual), *region, stats);
            (key, Reverse(stats.exclusive_ns), self.profile.data.regions[*region].identity())
        });
        rows
    }

    fn key(&self, order: Order, region: usize, stats: &Stats) -> (Reverse<u128>, Option<String>) {
        let figure: u128 = match order {
            Order::Inclusive => stats.outermost.inclusive_ns,
            Order::Exclusive => stats.exclusive_ns,
            Order::Calls => stats.calls().into(),
            Order::Mean => stats.mean().unwrap_or_default().as_nanos(),
            Order::Name => return (Reverse(0), Some(self.profile.label(region).to_lowercase())),
        };
        (Reverse(figure), None)
    }
}
