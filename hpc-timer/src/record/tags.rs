//! One thread's memory of which region each tag of a site is.

use super::catalog::{RegionEntry, Tags};
use super::lookup::QuickMap;
use super::{Recording, Site};
use hpc_timer_data::aggregate::RegionId;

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
    /// Left out by the filter. They never reach the catalog, and so do not use up its limit.
    refused: QuickMap<Box<str>, ()>,
}

impl TagCache {
    /// `None` if the region is not to be recorded.
    #[inline]
    pub(super) fn region(
        &mut self,
        recording: &Recording,
        site: &'static Site,
        tag: &str,
    ) -> Option<RegionId> {
        let tags: &mut SiteTags = self.sites.entry(std::ptr::from_ref(site).addr()).or_default();
        tags.known.get(tag).copied().or_else(|| tags.learn(recording, site, tag))
    }
}

impl SiteTags {
    #[inline(never)]
    fn learn(&mut self, recording: &Recording, site: &'static Site, tag: &str) -> Option<RegionId> {
        if let Some(selection) = recording.policy.selection.filter(|it| it.names_tags()) {
            if self.refused.contains_key(tag) {
                return None;
            }
            if !selection.keeps(site, Some(tag)) {
                site.mark_run();
                self.refused
                    .extend((self.refused.len() < recording.limits.tags).then(|| (tag.into(), ())));
                return None;
            }
        }
        if self.overflow.is_some() {
            return self.overflow;
        }
        let mut catalog = recording.catalog.lock()?;
        let region: RegionId = catalog.region(site, Some(tag));
        let entry: &RegionEntry = catalog.listing.region(region);
        if entry.is_overflow {
            (self.known, self.overflow) = (catalog.tags_of(site), Some(region));
        } else {
            self.known.insert(entry.tag.clone()?, region);
        }
        Some(region)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::clock::Clock;
    use crate::record::{Policy, Selection};
    use hpc_timer_data::aggregate::Limits;
    use std::sync::atomic::AtomicU64;

    struct NoTag;

    impl Selection for NoTag {
        fn names_tags(&self) -> bool {
            true
        }

        fn keeps(&self, _: &Site, tag: Option<&str>) -> bool {
            tag.is_none()
        }
    }

    #[test]
    fn refused_tags_are_remembered_only_up_to_the_limit() {
        static TICKS: AtomicU64 = AtomicU64::new(1);
        static SITE: Site = Site::named("step", "", 1);
        let limits = Limits { tags: 3, ..Limits::default() };
        let policy = Policy { selection: Some(&NoTag), ..Policy::default() };
        let recording = Recording::new(Clock::Mock(&TICKS), limits, policy);
        let mut tags = SiteTags::default();
        assert!((0..10).all(|tag| tags.learn(&recording, &SITE, &tag.to_string()).is_none()));
        assert_eq!(tags.refused.len(), 3);
    }
}
