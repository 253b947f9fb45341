//! Turns the recorder's catalog, which refers to sites, into plain data.

use crate::record::{Listing, Site};
use hpc_timer_data::aggregate::{RegionId, Symbols};
use hpc_timer_data::profile::data::Region;

/// The catalog's regions and paths, without the first so many of each.
pub(crate) fn symbols_of(listing: &Listing, [regions, paths]: [usize; 2]) -> Symbols {
    let entries = || (0..).map(RegionId).zip(&listing.regions).skip(regions);
    Symbols {
        regions: entries().map(|(_, entry)| region(entry.site, entry.tag.as_deref())).collect(),
        overflows: entries().filter(|(_, entry)| entry.is_overflow).map(|(id, _)| id).collect(),
        paths: listing.paths.iter().skip(paths).copied().collect(),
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
