//! One thread's memory of the answers of the catalog and the filter, so that it seldom takes a lock.

use super::catalog::{Catalog, RegionEntry, Tags};
use super::selection::Selection;
use crate::record::site::Site;
use crate::record::sync::Lock;
use hpc_timer_data::aggregate::RegionId;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct RegionCache {
    sources: Sources,
    /// The keys of these two maps are the addresses of sites.
    tags: FxHashMap<usize, SiteTags>,
    marks: FxHashMap<usize, RegionId>,
}

/// What is asked when the cache has no answer.
struct Sources {
    catalog: &'static Lock<Catalog>,
    selection: Option<&'static dyn Selection>,
    tag_limit: usize,
}

#[derive(Default)]
struct SiteTags {
    known: Tags,
    /// The region for all tags past the limit. Once it exists, `known` is complete, so a further tag
    /// needs no lock.
    overflow: Option<RegionId>,
    /// The tags that the filter left out. They never reach the catalog, and so do not use up its limit.
    refused: FxHashSet<Box<str>>,
}

impl RegionCache {
    pub(crate) fn new(
        catalog: &'static Lock<Catalog>,
        selection: Option<&'static dyn Selection>,
        tag_limit: usize,
    ) -> Self {
        let (tags, marks) = Default::default();
        Self { sources: Sources { catalog, selection, tag_limit }, tags, marks }
    }

    /// Whether the filter keeps this site. For a call with a tag, `tagged` has the last word.
    #[inline(always)]
    pub(crate) fn may_keep(&self, site: &Site, has_tag: bool) -> bool {
        #[inline(never)]
        fn ask(selection: &dyn Selection, site: &Site, has_tag: bool) -> bool {
            (has_tag && selection.names_tags()) || site.is_kept(|| selection.keeps(site, None))
        }
        self.sources.selection.is_none_or(|selection| ask(selection, site, has_tag))
    }

    /// Gives the region `name[tag]`, or `None` if it is not to be recorded.
    #[inline]
    pub(crate) fn tagged(&mut self, site: &'static Site, tag: &str) -> Option<RegionId> {
        let tags: &mut SiteTags = self.tags.entry(std::ptr::from_ref(site).addr()).or_default();
        tags.known.get(tag).copied().or_else(|| tags.learn(&self.sources, site, tag))
    }

    /// Gives the region of a `mark!`, or `None` in a forked child.
    pub(crate) fn of_mark(&mut self, site: &'static Site) -> Option<RegionId> {
        let address: usize = std::ptr::from_ref(site).addr();
        if let Some(&region) = self.marks.get(&address) {
            return Some(region);
        }
        let region: RegionId = self.sources.catalog.lock()?.region(site, None);
        self.marks.insert(address, region);
        Some(region)
    }
}

impl SiteTags {
    #[inline(never)]
    fn learn(&mut self, sources: &Sources, site: &'static Site, tag: &str) -> Option<RegionId> {
        if let Some(selection) = sources.selection.filter(|it| it.names_tags()) {
            if self.refused.contains(tag) {
                return None;
            }
            if !selection.keeps(site, Some(tag)) {
                site.mark_run();
                if self.refused.len() < sources.tag_limit {
                    self.refused.insert(tag.into());
                }
                return None;
            }
        }
        if self.overflow.is_some() {
            return self.overflow;
        }
        let mut catalog = sources.catalog.lock()?;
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
        static SITE: Site = Site::named("step", "", 1);
        let catalog = Box::leak(Box::new(Lock::new(Catalog::new(Default::default()))));
        let sources = Sources { catalog, selection: Some(&NoTag), tag_limit: 3 };
        let mut tags = SiteTags::default();
        assert!((0..10).all(|tag| tags.learn(&sources, &SITE, &tag.to_string()).is_none()));
        assert_eq!(tags.refused.len(), 3);
    }
}
