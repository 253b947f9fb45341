//! Turns sites and tags into numbered regions and paths, and decides which regions are recorded.

mod cache;
mod catalog;
mod selection;

pub(crate) use cache::RegionCache;
pub(crate) use catalog::{Catalog, Listing};
pub(crate) use selection::Selection;
