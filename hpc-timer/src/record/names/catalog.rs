//! Gives each region and each call path a number that is the same on every thread. The catalog is
//! under a lock, so a thread comes here only for a node or a tag that is new to it.

use crate::record::site::Site;
use hpc_timer_data::aggregate::{CallKind, Limits, PathEntry, PathId, RegionId};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct RegionEntry {
    /// The first site that used this region.
    pub(crate) site: &'static Site,
    pub(crate) tag: Option<Arc<str>>,
    /// Whether it stands for all the tags past the limit.
    pub(crate) is_overflow: bool,
    /// The number of the name, which all its tags share.
    pub(crate) name: usize,
}

/// What each number stands for. A path's number is always higher than its parent's.
#[derive(Clone, Default)]
pub(crate) struct Listing {
    pub(crate) regions: Vec<RegionEntry>,
    pub(crate) paths: Vec<PathEntry>,
    /// The first site of each path that has another than its region's first, by rising path.
    pub(crate) sites: Vec<(PathId, &'static Site)>,
}

impl Listing {
    pub(crate) fn region(&self, region: RegionId) -> &RegionEntry {
        &self.regions[region.0 as usize]
    }

    /// Gives `None` for a root, such as `PathId::MAIN`.
    pub(crate) fn path(&self, path: PathId) -> Option<PathEntry> {
        self.paths.get(path.place()?).copied()
    }
}

pub(crate) type Tags = FxHashMap<Arc<str>, RegionId>;

#[derive(Default)]
struct NameEntry {
    number: usize,
    untagged: Option<RegionId>,
    tags: Tags,
}

pub(crate) struct Catalog {
    pub(crate) listing: Listing,
    limits: Limits,
    names: FxHashMap<&'static str, NameEntry>,
    paths: FxHashMap<(PathId, RegionId), PathId>,
}

/// Where a call belongs.
pub(crate) struct Placement {
    pub(crate) path: PathId,
    /// Whether `path` is the caller's own or an ancestor, rather than a child.
    pub(crate) folded: bool,
}

impl Catalog {
    pub(crate) fn new(limits: Limits) -> Self {
        let (names, paths) = Default::default();
        Self { listing: Listing::default(), limits, names, paths }
    }

    /// Finds or adds the region. Past the limit on tags, it gives the region `name[other]`.
    pub(crate) fn region(&mut self, site: &'static Site, tag: Option<&str>) -> RegionId {
        const OTHER: &str = "other";
        let number: usize = self.names.len();
        let name: &mut NameEntry =
            self.names.entry(site.name()).or_insert(NameEntry { number, ..NameEntry::default() });
        let is_overflow: bool = name.tags.len() >= self.limits.tags
            && tag.is_some_and(|it| !name.tags.contains_key(it));
        let tag: Option<Arc<str>> = tag.map(|tag| if is_overflow { OTHER } else { tag }.into());
        let regions: &mut Vec<RegionEntry> = &mut self.listing.regions;
        let fresh = RegionId(regions.len() as u32);
        let region: RegionId = match &tag {
            Some(tag) => *name.tags.entry(tag.clone()).or_insert(fresh),
            None => *name.untagged.get_or_insert(fresh),
        };
        if region == fresh {
            regions.push(RegionEntry { site, tag, is_overflow, name: name.number });
        }
        regions[region.0 as usize].is_overflow |= is_overflow;
        region
    }

    pub(crate) fn tags_of(&self, site: &Site) -> Tags {
        self.names.get(site.name()).map(|name| name.tags.clone()).unwrap_or_default()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.listing.paths.len() >= self.limits.paths
    }

    /// Finds or adds the path of a call to `region` from `caller`. Unless it is measured, a call to
    /// `a` from `a/b` is folded onto the path `a`. Gives `None` past a limit.
    pub(crate) fn place(
        &mut self,
        caller: PathId,
        region: RegionId,
        site: &'static Site,
    ) -> Option<Placement> {
        if let Some(&path) = self.paths.get(&(caller, region)) {
            return Some(Placement { path, folded: false });
        }
        let (mut ancestor, mut length): (PathId, usize) = (caller, 1);
        while let Some(entry) = self.listing.path(ancestor) {
            if entry.region == region && site.kind != CallKind::Measured {
                return Some(Placement { path: ancestor, folded: true });
            }
            (ancestor, length) = (entry.parent, length + 1);
        }
        if (self.is_full() || length > self.limits.path_length) && caller != PathId::OVER_LIMIT {
            return None;
        }
        let paths: &mut Vec<PathEntry> = &mut self.listing.paths;
        let path = PathId(PathId::FIRST + paths.len() as u32);
        paths.push(PathEntry { parent: caller, region });
        self.paths.insert((caller, region), path);
        let first: &Site = self.listing.region(region).site;
        if (first.line, first.file) != (site.line, site.file) {
            self.listing.sites.push((path, site));
        }
        Some(Placement { path, folded: false })
    }
}
