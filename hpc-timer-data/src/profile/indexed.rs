//! A profile's data, with what is worked out from it.

use super::data::Data;
use super::index::Index;
use std::sync::OnceLock;

/// What a `Profile` holds, unless it is unrecorded.
#[derive(Debug)]
pub struct IndexedProfile {
    /// What the file holds.
    pub data: Data,
    index: OnceLock<Index>,
}

impl PartialEq for IndexedProfile {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

impl IndexedProfile {
    pub(crate) fn new(data: Data) -> Self {
        Self { data, index: OnceLock::new() }
    }

    /// It is built at first use.
    pub fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.data))
    }

    /// The sum of all exclusive time.
    pub(crate) fn timed_ns(&self) -> f64 {
        self.data.paths.iter().map(|path| path.exclusive_ns as f64).sum()
    }

    /// What a row must be a visible share of. Many threads must not hide the serial regions, nor an
    /// untimed start all of them.
    pub fn threshold_base_ns(&self) -> f64 {
        self.timed_ns().min(self.data.run.wall_ns as f64)
    }

    /// The region's name as views show it.
    pub fn label(&self, region: usize) -> String {
        self.index().names.label(&self.data.regions[region])
    }

    /// Which of `paths` end in the region that `query` names, and whether it names one tag.
    pub(crate) fn matching(
        &self,
        paths: impl Iterator<Item = usize>,
        query: &str,
    ) -> Option<(Vec<usize>, bool)> {
        let (name, tag) = self.index().names.look_up(query)?;
        let matches = |&path: &usize| {
            let region = &self.data.regions[self.data.paths[path].region];
            region.name == name && (tag.is_none() || tag == region.tag.as_deref())
        };
        let found: Vec<usize> = paths.filter(matches).collect();
        (!found.is_empty()).then_some((found, tag.is_some()))
    }
}
