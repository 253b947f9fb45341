//! What the numbers of regions and paths stand for, as plain data.

use crate::profile::data::Region;
use crate::record::{Listing, PathEntry, PathId, RegionId, Site};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Legend {
    pub(crate) regions: Vec<Region>,
    /// The regions that stand for all the tags past the limit.
    pub(crate) overflows: Vec<RegionId>,
    pub(crate) paths: Vec<PathEntry>,
}

impl Legend {
    /// Without the first so many regions and paths.
    pub(crate) fn of(listing: &Listing, [regions, paths]: [usize; 2]) -> Self {
        let entries = || (0..).map(RegionId).zip(&listing.regions).skip(regions);
        Self {
            regions: entries().map(|(_, entry)| region(entry.site, entry.tag.as_deref())).collect(),
            overflows: entries().filter(|(_, entry)| entry.is_overflow).map(|(id, _)| id).collect(),
            paths: listing.paths.iter().skip(paths).copied().collect(),
        }
    }

    /// `None` for a root.
    pub(crate) fn path(&self, path: PathId) -> Option<PathEntry> {
        self.paths.get(path.place()?).copied()
    }
}

pub(crate) fn region(site: &Site, tag: Option<&str>) -> Region {
    Region {
        name: site.name().to_owned(),
        tag: tag.map(str::to_owned),
        function: site.is_function(),
        file: site.file.to_owned(),
        line: site.line,
        over_ranks: None,
    }
}
