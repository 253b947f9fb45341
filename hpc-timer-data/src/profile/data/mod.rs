//! What a profile holds. These types are the file format, which `docs/file-format.md` describes.
//!
//! Threads, regions and paths refer to each other by their index in the lists of [`Data`]. A new
//! field needs a default, so that older files keep opening.

mod run;
mod samples;

#[cfg(feature = "serde")]
use run::is_zero;
pub use run::{MpiTimes, OverRanks, Probe, Ranks, Run, SkipList};
pub use samples::{Address, Code, Hit, Module, Samples, Sampling};

use super::durations::Durations;
use super::history::History;
#[cfg(feature = "serde")]
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A call path has at most this many regions.
#[cfg(feature = "serde")]
pub(crate) const MAX_PATH_LENGTH: usize = 8192;

/// Everything in a profile.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Data {
    /// What was run, where, and for how long.
    pub run: Run,
    /// The threads that made calls.
    pub threads: Vec<Thread>,
    /// The regions that ran.
    pub regions: Vec<Region>,
    /// The call tree, as a list in which parents come before their children.
    pub paths: Vec<Path>,
    /// The regions that did not run. Only hpc-timer's `coverage` feature finds them.
    pub never_ran: Vec<Region>,
    /// What happened during the run that makes a figure doubtful.
    pub notes: Vec<Note>,
    /// What the paths' samples refer to, if the run was sampled.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub sampling: Option<Sampling>,
}

/// One thread, or the group of *folded* threads: those too many to keep rows of their own.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Thread {
    /// The thread's name, or `thread N` if it has none.
    pub name: String,
    /// 0 for the main thread, and then in order of first probe. `None` for the folded group.
    pub number: Option<u64>,
    /// The rank of the thread's process.
    pub rank: Option<u32>,
    /// 1, or how many threads the folded group stands for.
    pub count: u64,
}

impl Thread {
    pub(crate) fn group(count: u64) -> Self {
        Self { name: "folded threads".to_owned(), number: None, rank: None, count }
    }

    /// The name as views show it, such as `rank 3 main`.
    pub fn label(&self) -> String {
        match self.rank {
            Some(rank) => format!("rank {rank} {}", self.name),
            None => self.name.clone(),
        }
    }
}

/// A named piece of code. All sites with the same name and tag are one region.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Region {
    /// The name that the program gave, or the full path of a timed function.
    pub name: String,
    /// What tells this region from others of its name, such as a multigrid level.
    pub tag: Option<String>,
    /// Whether the name is a function's path, which views may shorten.
    pub function: bool,
    /// The source file of the region's first site, or [`MPI_FILE`].
    pub file: String,
    /// The line of the region's first site.
    pub line: u32,
    /// For a function, how a list for `HPC_TIMER_SKIP` names that site: its module and its name,
    /// then a space and its fingerprint.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub skip_key: Option<String>,
    /// In a merge of ranks, how the region's inclusive time varies over them.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub over_ranks: Option<OverRanks>,
}

/// Where a site is in the program's source.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Source {
    /// The file, as in [`Region::file`].
    pub file: String,
    /// The line.
    pub line: u32,
}

/// What [`Region::file`] holds for an MPI call.
pub const MPI_FILE: &str = "(MPI)";

impl Region {
    /// Whether this region is an MPI call.
    pub fn is_mpi(&self) -> bool {
        self.file == MPI_FILE
    }

    /// The region's first site.
    pub fn source(&self) -> Source {
        Source { file: self.file.clone(), line: self.line }
    }

    /// The name and the tag, by which regions of different profiles are matched.
    pub fn identity(&self) -> (&str, Option<&str>) {
        (&self.name, self.tag.as_deref())
    }

    /// Appends this region's tag to some form of its name, as in `smooth[2]`.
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
    /// The main thread's calls, and all that are attached to them.
    #[default]
    Main,
    /// Calls that began on another thread, with no known parent.
    Unattached,
    /// Calls past one of the recorder's limits. They are counted, but have neither a parent nor a
    /// time.
    OverLimit,
}

/// A call path: one region as reached through one chain of callers, with its figures.
///
/// Its calls are split into sets by what was already open on their thread, so that nested time can
/// be counted once. [`Grouping`] says which sets to add up.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Path {
    /// The index of the path above this one. `None` for an outermost region.
    pub parent: Option<usize>,
    /// The tree that the path is in.
    pub section: Section,
    /// The index of the path's last region.
    pub region: usize,
    /// The path's first site, if that is not its region's first.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub source: Option<Box<Source>>,
    /// Whether some calls ran on another thread than their parent.
    pub on_workers: bool,
    /// Whether the program gave the calls' lengths, as with `measured!`. `on_workers` is then true as well,
    /// since the time is no part of the parent's.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub is_measured: bool,
    /// Whether the region's calls came in parts, as a future's polls do. Their lengths are then unknown, so
    /// the path has neither durations nor a history.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub is_resumed: bool,
    /// When the first call began, even if it is still open, counted as in a [`History`].
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub first_start_ns: Option<u64>,
    /// Calls made with no region of this name open on the thread.
    pub outermost: Calls,
    /// Calls made inside the same name with another tag.
    pub in_other_tag: Option<Box<Calls>>,
    /// Calls made inside the same region on another path.
    pub in_other_path: Option<Box<Calls>>,
    /// How many calls were made inside this very path. Their time is already in the outer call's.
    pub recursive_calls: u64,
    /// The self time of all the path's calls.
    pub exclusive_ns: u128,
    /// The calls that came from further down the tree, and not from the parent. Recursion is
    /// folded, so in `a > b > a` the inner call counts for the path `a`, with `a > b` as its
    /// caller.
    pub folded_callers: Vec<FoldedCaller>,
    /// How busy the path kept its threads, if it has children on other threads.
    pub parallel: Option<Parallel>,
    /// If it has children on other threads, the part of `exclusive_ns` in which its thread only
    /// waited for them.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub waiting_ns: Option<u128>,
    /// Whether `waiting_ns` was inferred from the children's times, and not measured.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub waiting_is_estimate: bool,
    /// Each thread's part of the figures, in the order of [`Data::threads`].
    pub threads: Vec<ThreadShare>,
    /// Whether the self time is a share of that of a cycle of recursion, whose calls were too frequent to
    /// time within a budget.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub shares_self_time: bool,
    /// The counters, by name.
    pub counters: BTreeMap<String, Counter>,
    /// Where its threads were found during its self time, if any of them was sampled.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub samples: Option<Box<Samples>>,
    /// How much of the times is the timer's own.
    #[cfg_attr(feature = "serde", serde(default))]
    pub overhead: Overhead,
    /// In a merge of ranks, how the path's inclusive time varies over them.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub over_ranks: Option<OverRanks>,
}

/// Estimates of the timer's own time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Overhead {
    /// The overhead within the path's inclusive time.
    pub inclusive_ns: u128,
    /// The overhead within the path's self time.
    pub exclusive_ns: u128,
    /// What the path's own probes cost, whether that fell in its time or in its caller's.
    pub probes_ns: u128,
}

/// What is being summed, which decides the calls that count as outermost.
///
/// In `smooth[0] > smooth[1]`, the inner call is outermost for its path and for its region. It is
/// not for the name `smooth`, whose time already includes it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Grouping {
    /// A name, with all its tags.
    Name,
    /// One name with one tag, over all its paths.
    Region,
    /// One call path.
    Path,
}

impl Path {
    /// Whether some calls ran on another of the process's threads than their parent, and not on a device.
    pub fn is_on_other_threads(&self) -> bool {
        self.on_workers && !self.is_measured
    }

    /// The sets of calls that are outermost when summing by `grouping`.
    pub fn outermost_in(&self, grouping: Grouping) -> impl Iterator<Item = &Calls> {
        let in_other_tag = self.in_other_tag.as_deref().filter(|_| grouping >= Grouping::Region);
        let in_other_path = self.in_other_path.as_deref().filter(|_| grouping == Grouping::Path);
        [Some(&self.outermost), in_other_tag, in_other_path].into_iter().flatten()
    }

    /// All the sets of calls, for changing them.
    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Calls> {
        let nested = [self.in_other_tag.as_deref_mut(), self.in_other_path.as_deref_mut()];
        [&mut self.outermost].into_iter().chain(nested.into_iter().flatten())
    }

    /// The number of calls of every kind, including recursive ones.
    pub fn calls(&self) -> u64 {
        self.outermost_in(Grouping::Path)
            .fold(self.recursive_calls, |sum, calls| sum.saturating_add(calls.count))
    }

    /// Whether the path has a call, or a part of one.
    pub fn has_run(&self) -> bool {
        self.recursive_calls > 0 || self.outermost_in(Grouping::Path).any(|calls| !calls.is_empty())
    }

    /// The time that this path adds to a sum by `grouping`.
    pub fn inclusive_ns(&self, grouping: Grouping) -> u128 {
        self.outermost_in(grouping).fold(0, |sum, calls| sum.saturating_add(calls.inclusive_ns))
    }
}

/// The figures of a set of calls, none of which encloses another.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Calls {
    /// How many calls there are: finished, open and untimed.
    pub count: u64,
    /// How many had not finished when the profile was taken.
    pub open: u64,
    /// In a profile of steps, how many had begun before their step did.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub carried: u64,
    /// How many were counted but not timed, because of a budget or a limit.
    pub untimed: u64,
    /// Their total time, with open calls' time so far and any estimate for untimed calls.
    pub inclusive_ns: u128,
    /// Where `inclusive_ns` holds an estimate for untimed calls, how far off it may be.
    pub error_ns: Option<u128>,
    /// Their floating-point operations.
    pub flops: Option<Work>,
    /// The bytes that they moved.
    pub bytes: Option<Work>,
    /// The distribution of the calls that were timed and have finished.
    pub durations: Option<Durations>,
    /// How the finished calls are spread over the run.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub history: Option<History>,
}

impl Calls {
    /// Whether there is neither a call nor any time. Calls that began on one path may go on in another.
    pub fn is_empty(&self) -> bool {
        self.count == 0 && self.inclusive_ns == 0
    }

    /// The flops and then the bytes, for code that treats both alike.
    pub fn work(&self) -> [Option<Work>; 2] {
        [self.flops, self.bytes]
    }
}

/// An amount of flops or of bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Work {
    /// The amount, which is finite and not negative.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "crate::json::non_negative"))]
    pub amount: f64,
    /// Whether the region declared it. False if it is only the sum of the children's.
    pub declared: bool,
    /// Whether some of the merged runs made these calls without such work, so that the amount is
    /// too low.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub partial: bool,
}

/// The calls that reached a path from further down the tree: see [`Path::folded_callers`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct FoldedCaller {
    /// The index of the path that made the calls.
    pub path: usize,
    /// How many calls it made.
    pub calls: u64,
    /// The time of those calls that were the region's outermost on their thread.
    pub inclusive_ns: u128,
}

/// How well a path used the threads that its children ran on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Parallel {
    /// The most threads that took part in one call.
    pub width: u64,
    /// The work of the children and of the launching thread, summed over threads.
    pub busy_ns: u128,
    /// The time that the threads had: width × inclusive time. It is stored because merged runs may
    /// differ in width. It is 0, as the other times are, where the efficiency cannot be known.
    pub capacity_ns: u128,
    /// The elapsed time that went to waiting: (capacity − busy) / width.
    pub lost_ns: u128,
}

/// One thread's part of a path's figures.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct ThreadShare {
    /// The index of the thread in [`Data::threads`].
    pub thread: usize,
    /// How many calls the thread made.
    pub calls: u64,
    /// The thread's inclusive time.
    pub inclusive_ns: u128,
    /// The thread's self time.
    pub exclusive_ns: u128,
    /// For the group of folded threads, how the inclusive time varies within it.
    pub spread: Option<Box<Spread>>,
    /// The thread's counters, by name.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "BTreeMap::is_empty"))]
    pub counters: BTreeMap<String, Counter>,
}

impl ThreadShare {
    /// How many threads this stands for: 1, unless it is the folded group.
    pub fn thread_count(&self) -> u64 {
        self.spread.as_ref().map_or(1, |spread| spread.threads)
    }

    /// The spread of a folded group, or the trivial spread of a single thread, which `label` names.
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
    /// How many threads ran the path.
    pub threads: u64,
    /// The time of the fastest thread.
    pub min_ns: u128,
    /// The time of the slowest thread.
    pub max_ns: u128,
    /// The name of the slowest thread.
    pub slowest: String,
}

/// What one counter counted on a path, already scaled up if events took turns on the PMU.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Counter {
    /// The count from entry to exit.
    pub inclusive: u128,
    /// The count while the path was innermost on its thread.
    pub exclusive: u128,
    /// Whether the counts were scaled up or estimated.
    pub estimate: bool,
    /// How many calls the counts cover. If some threads or runs did not count, this is fewer than
    /// the path's calls, and the counts are lower bounds.
    #[cfg_attr(feature = "serde", serde(default))]
    pub calls: u64,
    /// The part of `inclusive` that belongs to [`Path::in_other_tag`].
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub in_other_tag: u128,
    /// The part of `inclusive` that belongs to [`Path::in_other_path`].
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub in_other_path: u128,
    /// For a perf event, how long it should have counted.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub enabled_ns: u128,
    /// For a perf event, how long it did count.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub running_ns: u128,
}

impl Counter {
    /// The counter with only those calls in `inclusive` that are outermost by `grouping`.
    pub fn outermost_in(self, grouping: Grouping) -> Self {
        let nested: u128 = match grouping {
            Grouping::Name => self.in_other_tag.saturating_add(self.in_other_path),
            Grouping::Region => self.in_other_path,
            Grouping::Path => 0,
        };
        Self { inclusive: self.inclusive.saturating_sub(nested), ..self }
    }

    /// The share of the time that the event was on the PMU. `None` if it never had to take turns.
    pub(crate) fn share_counted(&self) -> Option<f64> {
        (self.running_ns < self.enabled_ns).then(|| self.running_ns as f64 / self.enabled_ns as f64)
    }
}

/// Something that happened during the run and makes a number doubtful.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Note {
    /// The index of the region that the note is about, if any. Views put its name before `text`.
    pub region: Option<usize>,
    /// The note, without a full stop.
    pub text: String,
    /// How often it happened, where that means something.
    pub count: Option<u64>,
}

impl Note {
    /// A note about the whole run, with no count.
    pub fn plain(text: &str) -> Self {
        Self { region: None, text: text.to_owned(), count: None }
    }
}
