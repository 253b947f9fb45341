//! One thread's memory of which region each tag of a site is.

use super::catalog::{RegionEntry, RegionId, Tags};
use super::lookup::QuickMap;
use super::{Recording, Site};
use std::sync::Arc;

#[derive(Default)]
pub(super) struct TagCache {
    /// By the address of the site.
    sites: QuickMap<usize, SiteTags>,
}

#[derive(Default)]
struct SiteTags {
    known: QuickMap<Arc<str>, Tagged>,
    /// Once there is one, `known` is complete, and further tags need no lock.
    overflow: Option<Tagged>,
}

#[derive(Clone, Copy)]
pub(super) struct Tagged {
    pub(super) region: RegionId,
    /// By the filter.
    pub(super) kept: bool,
}

impl TagCache {
    #[inline]
    pub(super) fn find(
        &mut self,
        recording: &Recording,
        site: &'static Site,
        tag: &str,
    ) -> Option<Tagged> {
        let tags: &mut SiteTags = self.sites.entry(std::ptr::from_ref(site).addr()).or_default();
        tags.known.get(tag).copied().or(tags.overflow).or_else(|| tags.learn(recording, site, tag))
    }
}

impl SiteTags {
    #[cold]
    fn learn(&mut self, recording: &Recording, site: &'static Site, tag: &str) -> Option<Tagged> {
        let (region, entry, all) = {
            let mut catalog = recording.catalog.lock()?;
            let region: RegionId = catalog.region(site, Some(tag));
            let entry: RegionEntry = catalog.listing.region(region).clone();
            let all: Tags = if entry.is_overflow { catalog.tags_of(site) } else { Tags::default() };
            (region, entry, all)
        };
        let tagged = |tag: &str, region: RegionId| {
            let kept: bool = recording.policy.selection.is_none_or(|it| it.keeps(site, Some(tag)));
            Tagged { region, kept }
        };
        let tag: Arc<str> = entry.tag?;
        let found: Tagged = tagged(&tag, region);
        if !found.kept {
            site.mark_run();
        }
        self.known.insert(tag, found);
        self.known.extend(all.into_iter().map(|(tag, region)| (tag.clone(), tagged(&tag, region))));
        self.overflow = entry.is_overflow.then_some(found);
        Some(found)
    }
}
