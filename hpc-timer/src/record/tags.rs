//! One thread's memory of which region each tag of a site is.

use super::catalog::{RegionId, Tags};
use super::lookup::QuickMap;
use super::{Recording, Site};

#[derive(Default)]
pub(super) struct TagCache {
    /// By the address of the site.
    sites: QuickMap<usize, SiteTags>,
}

#[derive(Default)]
struct SiteTags {
    known: Tags,
    /// Once there is one, `known` is complete, and further tags need no lock.
    overflow: Option<RegionId>,
}

impl TagCache {
    pub(super) fn region(
        &mut self,
        recording: &Recording,
        site: &'static Site,
        tag: &str,
    ) -> Option<RegionId> {
        let tags: &mut SiteTags = self.sites.entry(std::ptr::from_ref(site).addr()).or_default();
        if let Some(region) = tags.known.get(tag).copied().or(tags.overflow) {
            return Some(region);
        }
        let mut catalog = recording.catalog.lock()?;
        let region: RegionId = catalog.region(site, Some(tag));
        let entry = catalog.listing.region(region);
        if entry.is_overflow {
            *tags = SiteTags { known: catalog.tags_of(site), overflow: Some(region) };
        } else {
            tags.known.insert(entry.tag.clone()?, region);
        }
        Some(region)
    }
}
