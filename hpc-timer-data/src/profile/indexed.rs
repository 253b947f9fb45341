//! A profile's data, with what is worked out from it.

use super::data::{Data, Grouping, Path, Section};
use super::index::Index;
use std::sync::OnceLock;

/// A profile's raw data with its look-up tables, from
/// [`Profile::indexed`](crate::Profile::indexed).
#[derive(Debug)]
pub struct IndexedProfile {
    /// What the file holds.
    pub data: Data,
    /// Empty until `index` is first called.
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

    /// The look-up tables, which are built on first use.
    pub fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.data))
    }

    /// The sum of all exclusive time.
    pub(crate) fn timed_ns(&self) -> f64 {
        self.data.paths.iter().map(|path| path.exclusive_ns as f64).sum()
    }

    /// The wall time that no region of the main thread covers.
    pub(crate) fn untimed_ns(&self) -> u128 {
        let on_main = |path: &Path| -> u128 {
            if !path.on_workers {
                return path.inclusive_ns(Grouping::Path);
            }
            let shares =
                path.threads.iter().filter(|it| self.data.threads[it.thread].number == Some(0));
            shares.map(|share| share.inclusive_ns).sum()
        };
        let roots = self
            .data
            .paths
            .iter()
            .filter(|it| it.parent.is_none() && it.section == Section::Main && !it.is_measured);
        self.data.run.wall_ns.saturating_sub(roots.map(on_main).sum())
    }

    /// The time that a threshold such as "1%" is a share of: the lesser of the wall time and the
    /// sum of all self time.
    ///
    /// The sum alone would hide the serial regions of a run with many threads. The wall time alone
    /// would hide every region of a run that is mostly untimed.
    pub fn threshold_base_ns(&self) -> f64 {
        self.timed_ns().min(self.data.run.wall_ns as f64)
    }

    /// The region's name as views show it.
    pub fn label(&self, region: usize) -> String {
        self.index().names.label(&self.data.regions[region])
    }

    /// Picks out those of `paths` that end in the region that `query` names. The flag is true if
    /// the query names one tag, as `smooth[2]` does. `None` if no path matches.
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
