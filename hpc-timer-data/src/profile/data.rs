//! What a profile holds. These types are the file format: see `docs/file-format.md`.
//!
//! A new field needs a default, so that older files keep opening.

use super::durations::Durations;
#[cfg(feature = "serde")]
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A call path has at most this many regions.
#[cfg(feature = "serde")]
pub(crate) const MAX_PATH_LENGTH: usize = 8192;

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Data {
    pub run: Run,
    pub threads: Vec<Thread>,
    pub regions: Vec<Region>,
    /// Parents come before their children.
    pub paths: Vec<Path>,
    pub never_ran: Vec<Region>,
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Run {
    pub program: String,
    pub arguments: Vec<String>,
    pub host: Option<String>,
    pub cpu: Option<String>,
    pub build_profile: String,
    pub clock: String,
    pub job: Option<String>,
    /// Whether that is only a batch job's id, which all the launches in it share.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub job_is_batch: bool,
    pub rank: Option<u32>,
    /// How many ranks the job has.
    pub job_size: Option<u32>,
    pub start_unix_s: u64,
    pub end_unix_s: Option<u64>,
    /// How many processes are summed here.
    pub processes: u64,
    pub wall_ns: u128,
    pub user_ns: Option<u128>,
    pub system_ns: Option<u128>,
    pub peak_memory_bytes: Option<u64>,
    pub metadata: BTreeMap<String, String>,
    pub filter: Option<String>,
    pub budget: Option<String>,
    /// In the order in which they were asked for.
    #[cfg_attr(feature = "serde", serde(default))]
    pub counters: Vec<String>,
    /// The estimated cost of all probes, on all threads.
    pub overhead_ns: Option<u128>,
    pub probe: Option<Probe>,
    /// Of one rank whose MPI calls were all timed.
    pub mpi: Option<MpiTimes<u128>>,
    pub merged_ranks: Option<Ranks>,
}

/// A plain probe and the clock, as measured where the run was.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Probe {
    pub inside_ps: u64,
    pub outside_ps: u64,
    pub resolution_ps: u64,
    pub tick_ps: Option<u64>,
}

/// One thread, or the group of those that were folded together.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Thread {
    pub name: String,
    /// In order of first probe, with 0 kept for the main thread. The group has none.
    pub number: Option<u64>,
    pub rank: Option<u32>,
    pub count: u64,
}

impl Thread {
    pub(crate) fn group(count: u64) -> Self {
        Self { name: "folded threads".to_owned(), number: None, rank: None, count }
    }

    pub fn label(&self) -> String {
        match self.rank {
            Some(rank) => format!("rank {rank} {}", self.name),
            None => self.name.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Region {
    pub name: String,
    pub tag: Option<String>,
    /// Whether the name is a function's path, which views may shorten.
    pub function: bool,
    pub file: String,
    pub line: u32,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub over_ranks: Option<OverRanks>,
}

/// The file of the regions that are MPI calls.
pub const MPI_FILE: &str = "(MPI)";

impl Region {
    pub fn is_mpi(&self) -> bool {
        self.file == MPI_FILE
    }

    pub fn identity(&self) -> (&str, Option<&str>) {
        (&self.name, self.tag.as_deref())
    }

    /// `name`, followed by this region's tag.
    pub fn tagged(&self, name: &str) -> String {
        match &self.tag {
            Some(tag) => format!("{name}[{tag}]"),
            None => name.to_owned(),
        }
    }
}

/// Which tree a path belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Section {
    #[default]
    Main,
    /// Begun on another thread, with no parent known.
    Unattached,
    /// Counted past a limit, with neither a parent nor a time.
    OverLimit,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Path {
    pub parent: Option<usize>,
    pub section: Section,
    pub region: usize,
    /// Whether some calls ran on another thread than their parent.
    pub on_workers: bool,
    /// Calls made with no region of this name open on the thread.
    pub outermost: Calls,
    /// Calls made inside the same name with another tag.
    pub in_other_tag: Option<Box<Calls>>,
    /// Calls made inside the same region on another path.
    pub in_other_path: Option<Box<Calls>>,
    /// Calls made inside this very path.
    pub recursive_calls: u64,
    pub exclusive_ns: u128,
    /// The calls that came from further down the tree, rather than from the parent.
    pub folded_callers: Vec<FoldedCaller>,
    pub parallel: Option<Parallel>,
    /// In the order of `Data::threads`.
    pub threads: Vec<ThreadShare>,
    pub counters: BTreeMap<String, Counter>,
    #[cfg_attr(feature = "serde", serde(default))]
    pub overhead: Overhead,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub over_ranks: Option<OverRanks>,
}

/// Estimates of the timer's own time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Overhead {
    /// What the path's inclusive and its exclusive time hold.
    pub inclusive_ns: u128,
    pub exclusive_ns: u128,
    /// What its own probes cost, here and in its caller.
    pub probes_ns: u128,
}

/// Which calls of a path are outermost depends on what is being summed.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Grouping {
    /// A name, with all its tags.
    Name,
    Region,
    Path,
}

impl Path {
    /// The calls that nothing else in `grouping` encloses.
    pub fn outermost_in(&self, grouping: Grouping) -> impl Iterator<Item = &Calls> {
        let in_other_tag = self.in_other_tag.as_deref().filter(|_| grouping >= Grouping::Region);
        let in_other_path = self.in_other_path.as_deref().filter(|_| grouping == Grouping::Path);
        [Some(&self.outermost), in_other_tag, in_other_path].into_iter().flatten()
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Calls> {
        let nested = [self.in_other_tag.as_deref_mut(), self.in_other_path.as_deref_mut()];
        [&mut self.outermost].into_iter().chain(nested.into_iter().flatten())
    }

    pub fn calls(&self) -> u64 {
        self.outermost_in(Grouping::Path)
            .fold(self.recursive_calls, |sum, calls| sum.saturating_add(calls.count))
    }

    pub fn inclusive_ns(&self, grouping: Grouping) -> u128 {
        self.outermost_in(grouping).fold(0, |sum, calls| sum.saturating_add(calls.inclusive_ns))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Calls {
    /// All of them: finished, open and untimed.
    pub count: u64,
    pub open: u64,
    pub untimed: u64,
    pub inclusive_ns: u128,
    /// Where `inclusive_ns` holds an estimate for untimed calls, how far off it may be.
    pub error_ns: Option<u128>,
    pub flops: Option<Work>,
    pub bytes: Option<Work>,
    /// Of the calls that were timed and have finished.
    pub durations: Option<Durations>,
}

impl Calls {
    pub fn work(&self) -> [Option<Work>; 2] {
        [self.flops, self.bytes]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Work {
    #[cfg_attr(feature = "serde", serde(deserialize_with = "crate::json::non_negative"))]
    pub amount: f64,
    /// False where the amount is only the sum of the children's.
    pub declared: bool,
    /// Whether some of the merged runs made these calls with no such work, so that it is too little.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub partial: bool,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct FoldedCaller {
    pub path: usize,
    pub calls: u64,
    /// Of those calls that were the region's outermost on their thread.
    pub inclusive_ns: u128,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Parallel {
    pub width: u64,
    pub busy_ns: u128,
    /// Width × inclusive time; kept, because merged runs may differ in width.
    pub capacity_ns: u128,
    pub lost_ns: u128,
}

/// What one of `Data::threads` spent on a path.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct ThreadShare {
    pub thread: usize,
    pub calls: u64,
    pub inclusive_ns: u128,
    pub exclusive_ns: u128,
    /// Only for the group of folded threads.
    pub spread: Option<Box<Spread>>,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "BTreeMap::is_empty"))]
    pub counters: BTreeMap<String, Counter>,
}

impl ThreadShare {
    pub(crate) fn thread_count(&self) -> u64 {
        self.spread.as_ref().map_or(1, |spread| spread.threads)
    }

    /// The spread of this share; `label` names its thread if it has only one.
    pub(crate) fn to_spread(&self, label: impl FnOnce() -> String) -> Spread {
        let time = self.inclusive_ns;
        let alone = || Spread { threads: 1, min_ns: time, max_ns: time, slowest: label() };
        self.spread.as_deref().cloned().unwrap_or_else(alone)
    }
}

/// How a path's inclusive time varies over threads.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Spread {
    pub threads: u64,
    pub min_ns: u128,
    pub max_ns: u128,
    pub slowest: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Counter {
    pub inclusive: u128,
    pub exclusive: u128,
    pub estimate: bool,
    /// How many calls it covers: fewer than all, where some threads or runs did not count it.
    #[cfg_attr(feature = "serde", serde(default))]
    pub calls: u64,
    /// The parts of `inclusive` that belong to the path's calls of these two kinds.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub in_other_tag: u128,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub in_other_path: u128,
    /// Of a perf event: how long it should have counted, and how long it did.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub enabled_ns: u128,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub running_ns: u128,
}

#[cfg(feature = "serde")]
fn is_zero(number: &u128) -> bool {
    *number == 0
}

impl Counter {
    /// Without the calls that something else in `grouping` encloses.
    pub fn outermost_in(self, grouping: Grouping) -> Self {
        let nested: u128 = match grouping {
            Grouping::Name => self.in_other_tag.saturating_add(self.in_other_path),
            Grouping::Region => self.in_other_path,
            Grouping::Path => 0,
        };
        Self { inclusive: self.inclusive.saturating_sub(nested), ..self }
    }

    /// `None` unless it was multiplexed.
    pub(crate) fn share_counted(&self) -> Option<f64> {
        (self.running_ns < self.enabled_ns).then(|| self.running_ns as f64 / self.enabled_ns as f64)
    }
}

/// How one time varies over the ranks that have it. Each repeat of a rank counts by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct OverRanks {
    pub ranks: u64,
    pub sum_ns: u128,
    pub min_ns: u128,
    pub min_rank: u32,
    pub max_ns: u128,
    pub max_rank: u32,
    /// The slowest rank's time, summed over repeated runs.
    pub slowest_ns: u128,
}

/// The ranks in a merged profile.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Ranks {
    /// The first and the last of each stretch, ascending.
    pub present: Vec<[u32; 2]>,
    pub runs: u64,
    pub wall: OverRanks,
    pub mpi: Option<MpiTimes<OverRanks>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct MpiTimes<T> {
    /// From the end of `MPI_Init` to the start of `MPI_Finalize`.
    pub span_ns: T,
    /// The part of that outside MPI calls.
    pub outside_ns: T,
}

/// Something that happened during the run and makes a number doubtful.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Note {
    pub region: Option<usize>,
    pub text: String,
    /// How often it happened, where that means something.
    pub count: Option<u64>,
}

impl Note {
    pub fn plain(text: &str) -> Self {
        Self { region: None, text: text.to_owned(), count: None }
    }
}
