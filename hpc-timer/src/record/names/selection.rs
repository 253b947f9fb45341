//! What the recorder needs to know of the filter.

use crate::record::site::Site;

/// Decides which regions are recorded at all.
pub(crate) trait Selection: Sync {
    /// Whether a tag can make a difference to `keeps`.
    fn names_tags(&self) -> bool;

    fn keeps(&self, site: &Site, tag: Option<&str>) -> bool;
}
