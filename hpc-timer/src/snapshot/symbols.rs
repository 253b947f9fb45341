//! Turns the recorder's catalog, which refers to sites, into plain data.

use crate::record::{Listing, SharedState, Site};
use hpc_timer_data::aggregate::{RegionId, Symbols};
use hpc_timer_data::profile::data::{Region, Source};

/// Gives the catalog's regions and paths. `earlier` says how many of each the caller already has,
/// and those are left out. Gives `None` in a forked child.
pub(crate) fn symbols_of(shared: &SharedState, earlier: [usize; 2]) -> Option<Symbols> {
    let Listing { regions, paths, sites } = shared.listing_after(earlier)?;
    let numbered = (earlier[0] as u32..).map(RegionId).zip(&regions);
    Some(Symbols {
        overflows: numbered.filter(|(_, entry)| entry.is_overflow).map(|(id, _)| id).collect(),
        regions: regions.iter().map(|entry| region(entry.site, entry.tag.as_deref())).collect(),
        paths,
        sources: sites
            .iter()
            .map(|(path, it)| (*path, Source { file: it.file.to_owned(), line: it.line }))
            .collect(),
    })
}

pub(crate) fn region(site: &Site, tag: Option<&str>) -> Region {
    Region {
        name: site.name().to_owned(),
        tag: tag.map(str::to_owned),
        function: site.is_function(),
        file: site.file.to_owned(),
        line: site.line,
        skip_key: site.skip_key(),
        over_ranks: None,
    }
}
