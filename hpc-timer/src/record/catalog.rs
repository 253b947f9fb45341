//! Numbers for regions and call paths, the same on every thread. Only cold code comes here.

use super::Site;
use super::lookup::QuickMap;
use hpc_timer_data::aggregate::{Limits, PathEntry, PathId, RegionId};
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct RegionEntry {
    /// The first site that used this region.
    pub(crate) site: &'static Site,
    pub(crate) tag: Option<Arc<str>>,
    /// Whether it stands for all the tags past the limit.
    pub(crate) is_overflow: bool,
    /// The same for all tags of a name.
    pub(super) name: usize,
}

/// A path's number is above its parent's.
#[derive(Clone, Default)]
pub(crate) struct Listing {
    pub(crate) regions: Vec<RegionEntry>,
    pub(crate) paths: Vec<PathEntry>,
}

impl Listing {
    pub(crate) fn region(&self, region: RegionId) -> &RegionEntry {
        &self.regions[region.0 as usize]
    }

    /// `None` for a root.
    pub(crate) fn path(&self, path: PathId) -> Option<PathEntry> {
        self.paths.get(path.place()?).copied()
    }
}

pub(super) type Tags = QuickMap<Arc<str>, RegionId>;

#[derive(Default)]
struct NameEntry {
    number: usize,
    untagged: Option<RegionId>,
    tags: Tags,
}

pub(super) struct Catalog {
    pub(super) listing: Listing,
    limits: Limits,
    names: QuickMap<&'static str, NameEntry>,
    paths: QuickMap<(PathId, RegionId), PathId>,
}

/// Where a call belongs.
pub(super) struct Placement {
    pub(super) path: PathId,
    /// Whether `path` is the caller's own or an ancestor, rather than a child.
    pub(super) folded: bool,
}

impl Catalog {
    pub(super) fn new(limits: Limits) -> Self {
        let (names, paths) = Default::default();
        Self { listing: Listing::default(), limits, names, paths }
    }

    /// Past the limit on tags, gives the region `name[other]`.
    pub(super) fn region(&mut self, site: &'static Site, tag: Option<&str>) -> RegionId {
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

    pub(super) fn tags_of(&self, site: &Site) -> Tags {
        self.names.get(site.name()).map(|name| name.tags.clone()).unwrap_or_default()
    }

    pub(super) fn is_full(&self) -> bool {
        self.listing.paths.len() >= self.limits.paths
    }

    /// The path of a call to `region` from `caller`; `None` past a limit.
    pub(super) fn place(&mut self, caller: PathId, region: RegionId) -> Option<Placement> {
        if let Some(&path) = self.paths.get(&(caller, region)) {
            return Some(Placement { path, folded: false });
        }
        let (mut ancestor, mut length): (PathId, usize) = (caller, 1);
        while let Some(entry) = self.listing.path(ancestor) {
            if entry.region == region {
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
        Some(Placement { path, folded: false })
    }
}
