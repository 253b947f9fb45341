//! Plain data about a run: queries, merging and the file format. It knows nothing of recording.

#[cfg(feature = "serde")]
pub mod atomic_file;
pub(crate) mod counter_names;
pub mod data;
pub(crate) mod durations;
pub(crate) mod edges;
#[cfg(feature = "serde")]
pub(crate) mod file;
mod index;
pub(crate) mod merge;
pub mod names;
mod overhead;
pub(crate) mod ranks;
#[cfg(all(feature = "enabled", any(feature = "mpi", test)))]
pub(crate) mod reduction;
mod rows;
mod stats;
#[cfg(all(test, feature = "serde"))]
mod tests;
#[cfg(feature = "serde")]
pub(crate) mod validate;

pub use rows::Row;
pub use stats::{Count, Stats};

use crate::Error;
use data::{Data, Grouping};
use index::Index;
use ranks::Relation;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// What was recorded up to some instant, from [`snapshot`](crate::snapshot) or from a file.
///
/// With timing off, a snapshot is *unrecorded*: it has no rows, its views are one line that says
/// how to switch timing on, and saving it writes nothing. The default profile is unrecorded too.
///
/// ```
/// use hpc_timer::region;
///
/// region!("solve", { region!("smooth", tag = 2, { std::hint::black_box(()) }) });
///
/// let profile = hpc_timer::snapshot();
/// println!("{}", profile.tree());
/// if hpc_timer::ENABLED {
///     assert_eq!(profile.path(&["solve", "smooth[2]"]).unwrap().calls(), 1);
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub(crate) recorded: Option<Arc<Recorded>>,
}

/// A profile's data, with what is worked out from it.
#[derive(Debug)]
pub struct Recorded {
    /// What the file holds.
    pub data: Data,
    index: OnceLock<Index>,
}

impl PartialEq for Recorded {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

impl Recorded {
    pub(crate) fn new(data: Data) -> Self {
        Self { data, index: OnceLock::new() }
    }

    /// It is built at first use.
    pub fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.data))
    }

    /// The sum of all exclusive time.
    pub fn timed_ns(&self) -> f64 {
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

impl Profile {
    pub(crate) fn new(data: Data) -> Self {
        Self { recorded: Some(Arc::new(Recorded::new(data))) }
    }

    /// The flat figures of a region, by its full or its short name.
    ///
    /// `"smooth"` covers all its tags, and `"smooth[2]"` one. The answer is `None` if the name is
    /// ambiguous or the region did not run.
    pub fn region(&self, name: &str) -> Option<Stats> {
        let profile: &Recorded = self.recorded.as_ref()?;
        let (paths, one_tag) = profile.matching(0..profile.data.paths.len(), name)?;
        Some(Stats::sum(profile, &paths, if one_tag { Grouping::Region } else { Grouping::Name }))
    }

    /// The figures of a call path, given from its outermost region down, in names as for
    /// [`region`](Self::region).
    pub fn path(&self, names: &[&str]) -> Option<Stats> {
        let profile: &Recorded = self.recorded.as_ref()?;
        let index: &Index = profile.index();
        let (first, rest) = names.split_first()?;
        let (mut paths, _) = profile.matching(index.roots.iter().copied(), first)?;
        for name in rest {
            let children = paths.iter().flat_map(|&path| &index.children[path]).copied();
            paths = profile.matching(children, name)?.0;
        }
        Some(Stats::sum(profile, &paths, Grouping::Path))
    }

    /// One row for each region and tag, by falling exclusive time.
    pub fn flat_rows(&self) -> Vec<Row> {
        self.recorded.as_ref().map_or_else(Vec::new, |profile| profile.flat_rows())
    }

    /// One row for each call path, depth first, with siblings by falling inclusive time.
    pub fn tree_rows(&self) -> Vec<Row> {
        self.recorded.as_ref().map_or_else(Vec::new, |profile| profile.tree_rows())
    }

    /// The value that the run gave to [`metadata`](crate::metadata) for this key.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.recorded.as_ref()?.data.run.metadata.get(key).map(String::as_str)
    }

    /// Adds another profile to this one, by call path.
    ///
    /// Repeated runs are summed, thread by thread, and the ranks of one run stay ranks. Of repeated
    /// parallel runs, merge each one's ranks first.
    ///
    /// # Errors
    ///
    /// If together they count more calls than a `u64` holds. This profile is then unchanged.
    pub fn merge(&mut self, other: &Profile) -> Result<(), Error> {
        let Some((ours, theirs)) = self.recorded.as_ref().zip(other.recorded.as_ref()) else {
            self.recorded = self.recorded.take().or_else(|| other.recorded.clone());
            return Ok(());
        };
        let paths = ours.data.paths.iter().chain(&theirs.data.paths);
        if paths.map(|path| u128::from(path.calls())).sum::<u128>() >= u128::from(u64::MAX) {
            return Err(Error::new("cannot merge: the call counts would overflow".to_owned()));
        }
        let relation: Relation = ours.data.run.relation_to(&theirs.data.run);
        self.edit(|data| data.merge(&theirs.data, relation));
        Ok(())
    }

    /// It copies the data only if another profile shares it.
    pub(crate) fn edit(&mut self, change: impl FnOnce(&mut Data)) {
        let mut data: Data = match self.recorded.take().map(Arc::try_unwrap) {
            Some(Ok(unshared)) => unshared.data,
            Some(Err(shared)) => shared.data.clone(),
            None => Data::default(),
        };
        change(&mut data);
        *self = Self::new(data);
    }

    /// Writes the profile as JSON. The file is replaced whole or not at all.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.recorded.as_ref().map_or(Ok(()), |profile| file::save(&profile.data, path.as_ref()))
    }

    /// Reads a profile that this or an earlier release wrote.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is damaged, is no profile, or is in a newer format; and in a
    /// build with neither the `serde` nor the `enabled` feature.
    pub fn load(path: impl AsRef<Path>) -> Result<Profile, Error> {
        file::load(path.as_ref()).map(Self::new)
    }
}

#[cfg(not(feature = "serde"))]
mod file {
    use super::{Data, Error, Path};

    pub(super) fn save(_data: &Data, path: &Path) -> Result<(), Error> {
        Err(needs_feature(path))
    }

    pub(super) fn load(path: &Path) -> Result<Data, Error> {
        Err(needs_feature(path))
    }

    fn needs_feature(path: &Path) -> Error {
        Error::new(format!("{}: profile files need hpc-timer's `serde` feature", path.display()))
    }
}
