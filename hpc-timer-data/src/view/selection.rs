//! Which rows a view shows, and in what order.

use crate::profile::IndexedProfile;

/// What [`View::sort_by`](super::View::sort_by) sorts rows by. Figures are sorted largest first,
/// and names alphabetically, with numeric tags as numbers.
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
    /// When the first call began, earliest first.
    Execution,
}

/// The options of a view that choose and order its rows.
#[derive(Clone, Debug)]
pub(super) struct Selection {
    pub(super) threshold_percent: f64,
    pub(super) depth: usize,
    pub(super) order: Option<Order>,
    pub(super) focus: Option<String>,
}

impl Default for Selection {
    fn default() -> Self {
        Self { threshold_percent: 0.1, depth: usize::MAX, order: None, focus: None }
    }
}

/// Where a path lies, seen from the region in focus.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Place {
    Elsewhere,
    Above,
    At,
    Below,
}

/// Where each path lies. If no region is in focus, every path counts as `At`.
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
