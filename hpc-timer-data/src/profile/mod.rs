//! Profiles: what they hold, how to query and merge them, and their file.
//!
//! Start with [`Profile`], whose queries return [`Stats`] and [`Row`]s. A tool that needs every
//! figure calls [`Profile::indexed`] and reads the [`data`] itself.

pub(crate) mod add;
mod count;
pub mod counter_names;
pub mod data;
pub mod durations;
pub mod edges;
#[cfg(feature = "serde")]
pub mod file;
pub mod history;
pub mod index;
mod indexed;
mod kin;
mod merge;
pub mod names;
mod overhead;
pub mod ranks;
#[cfg(feature = "serde")]
pub mod reduction;
mod rows;
pub mod samples;
mod since;
mod skip_lists;
mod stats;
mod stats_over_time;
mod sum;
pub(crate) mod tags;
#[cfg(all(test, feature = "serde"))]
mod tests;
#[cfg(feature = "serde")]
pub(crate) mod validate;
mod waiting;

pub use count::Count;
pub use indexed::IndexedProfile;
pub use rows::Row;
pub use stats::Stats;
pub use stats_over_time::Slice;

use crate::error::Error;
use data::{Data, Grouping};
use index::Index;
use ranks::Relation;
use std::path::Path;
use std::sync::{Arc, LazyLock};

/// What was recorded up to some instant, from `hpc_timer::snapshot` or from a file.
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
/// assert_eq!(profile.path(&["solve", "smooth[2]"]).unwrap().calls(), 1);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub(crate) recorded: Option<Arc<IndexedProfile>>,
}

impl From<Data> for Profile {
    fn from(data: Data) -> Self {
        Self::new(data)
    }
}

impl Profile {
    pub(crate) fn new(data: Data) -> Self {
        Self { recorded: Some(Arc::new(IndexedProfile::new(data))) }
    }

    /// The profile's raw data, for tools built on `hpc-timer-data`. An unrecorded profile reads as
    /// an empty one.
    pub fn indexed(&self) -> &IndexedProfile {
        static EMPTY: LazyLock<IndexedProfile> =
            LazyLock::new(|| IndexedProfile::new(Data::default()));
        self.recorded.as_deref().unwrap_or(&EMPTY)
    }

    /// The flat figures of a region, by its full or its short name.
    ///
    /// `"smooth"` covers all its tags, and `"smooth[2]"` one. The answer is `None` if the name is
    /// ambiguous or the region did not run.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// (0..3).for_each(|level| region!("smooth", tag = level, {}));
    /// let calls = |name| snapshot().region(name).map(|it| it.calls());
    /// assert_eq!([calls("smooth"), calls("smooth[2]"), calls("sweep")], [Some(3), Some(1), None]);
    /// ```
    pub fn region(&self, name: &str) -> Option<Stats> {
        let profile: &IndexedProfile = self.recorded.as_ref()?;
        let (paths, one_tag) = profile.matching(0..profile.data.paths.len(), name)?;
        Some(Stats::sum(profile, &paths, if one_tag { Grouping::Region } else { Grouping::Name }))
    }

    /// The figures of a call path, given from its outermost region down, in names as for
    /// [`region`](Self::region).
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("solve", { region!("dot", {}) });
    /// region!("check", { region!("dot", {}) });
    /// let dot = snapshot().path(&["solve", "dot"]).expect("it ran");
    /// assert_eq!(dot.calls(), 1);
    /// ```
    pub fn path(&self, names: &[&str]) -> Option<Stats> {
        let profile: &IndexedProfile = self.recorded.as_ref()?;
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
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", {});
    /// let hottest = snapshot().flat_rows().remove(0);
    /// assert_eq!(hottest.name(), "step");
    /// ```
    pub fn flat_rows(&self) -> Vec<Row> {
        self.recorded.as_ref().map_or_else(Vec::new, |profile| profile.flat_rows())
    }

    /// One row for each call path, depth first, with siblings by falling inclusive time.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", { region!("halo", {}) });
    /// for row in snapshot().tree_rows() {
    ///     println!("{}{}", "  ".repeat(row.depth()), row.name());
    /// }
    /// ```
    pub fn tree_rows(&self) -> Vec<Row> {
        self.recorded.as_ref().map_or_else(Vec::new, |profile| profile.tree_rows())
    }

    /// The main thread's time outside every region. Of several processes it is the sum.
    ///
    /// ```
    /// # use std::{thread::sleep, time::Duration};
    /// hpc_timer::region!("step", {});
    /// sleep(Duration::from_millis(1));
    /// assert!(hpc_timer::snapshot().untimed() >= Duration::from_micros(900));
    /// ```
    pub fn untimed(&self) -> std::time::Duration {
        stats::duration(self.indexed().untimed_ns())
    }

    /// The value that the run gave to `hpc_timer::metadata` for this key.
    ///
    /// ```
    /// hpc_timer::metadata("size", 512);
    /// assert_eq!(hpc_timer::snapshot().metadata("size"), Some("512"));
    /// ```
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.recorded.as_ref()?.data.run.metadata.get(key).map(String::as_str)
    }

    /// Adds another profile to this one, by call path.
    ///
    /// Repeated runs are summed, thread by thread, and the ranks of one run stay ranks. Of repeated
    /// parallel runs, merge each one's ranks first.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// let mut sum = hpc_timer::Profile::default();
    /// for _ in 0..2 {
    ///     hpc_timer::reset();
    ///     region!("step", {});
    ///     sum.merge(&snapshot())?;
    /// }
    /// assert_eq!(sum.region("step").map(|it| it.calls()), Some(2));
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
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

    /// Adds a note for the end of the report. `text` is a sentence without its full stop.
    pub fn add_note(&mut self, text: &str) {
        self.edit(|data| data.add_note(data::Note::plain(text)));
    }

    /// Changes the data and discards the index. The data is copied only if another profile shares
    /// it.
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
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # std::env::set_current_dir(&folder).unwrap();
    /// hpc_timer::snapshot().save("warm-up.json")?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.recorded.as_ref().map_or(Ok(()), |profile| file::save(&profile.data, path.as_ref()))
    }

    /// Reads a profile that this or an earlier release wrote.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # std::env::set_current_dir(&folder).unwrap();
    /// # hpc_timer::snapshot().save("run.json").unwrap();
    /// match hpc_timer::Profile::load("run.json") {
    ///     Ok(profile) => println!("{}", profile.flat()),
    ///     Err(error) => eprintln!("{error}"),
    /// }
    /// ```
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
