//! How a note lists the regions that it is about.

use super::style::grouped;
use crate::profile::IndexedProfile;

/// A note names at most this many regions.
pub(super) const MOST_NAMED: usize = 5;

/// Lists the first few regions by name, and says how many more there are. `None` if there are none.
pub(super) fn named(profile: &IndexedProfile, regions: &[usize]) -> Option<String> {
    let named: Vec<String> = regions.iter().take(MOST_NAMED).map(|&it| profile.label(it)).collect();
    match regions.len() - named.len() {
        _ if named.is_empty() => None,
        0 => Some(named.join(", ")),
        rest => Some(format!("{} and {} more", named.join(", "), grouped(rest as u64))),
    }
}
