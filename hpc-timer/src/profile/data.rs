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
pub(crate) struct Data {
    pub(crate) run: Run,
    pub(crate) threads: Vec<Thread>,
    pub(crate) regions: Vec<Region>,
    /// Parents come before their children.
    pub(crate) paths: Vec<Path>,
    pub(crate) never_ran: Vec<Region>,
    pub(crate) notes: Vec<Note>,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct Run {
    pub(crate) program: String,
    pub(crate) arguments: Vec<String>,
    pub(crate) host: Option<String>,
    pub(crate) cpu: Option<String>,
    pub(crate) build_profile: String,
    pub(crate) clock: String,
    pub(crate) job: Option<String>,
    pub(crate) rank: Option<u32>,
    pub(crate) start_unix_s: u64,
    /// How many processes are summed here.
    pub(crate) processes: u64,
    pub(crate) wall_ns: u128,
    pub(crate) user_ns: Option<u128>,
    pub(crate) system_ns: Option<u128>,
    pub(crate) peak_memory_bytes: Option<u64>,
    pub(crate) metadata: BTreeMap<String, String>,
    pub(crate) filter: Option<String>,
    pub(crate) budget: Option<String>,
    /// In the order in which they were asked for.
    #[cfg_attr(feature = "serde", serde(default))]
    pub(crate) counters: Vec<String>,
    /// The estimated cost of all probes, on all threads.
    pub(crate) overhead_ns: Option<u128>,
    pub(crate) probe: Option<Probe>,
}

/// A plain probe and the clock, as measured where the run was.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct Probe {
    pub(crate) inside_ps: u64,
    pub(crate) outside_ps: u64,
    pub(crate) resolution_ps: u64,
}

/// One thread, or the group of those that were folded together.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct Thread {
    pub(crate) name: String,
    /// In order of first probe, with 0 kept for the main thread. The group has none.
    pub(crate) number: Option<u64>,
    pub(crate) rank: Option<u32>,
    pub(crate) count: u64,
}

impl Thread {
    pub(crate) fn group(count: u64) -> Self {
        Self { name: "folded threads".to_owned(), number: None, rank: None, count }
    }

    pub(crate) fn label(&self) -> String {
        match self.rank {
            Some(rank) => format!("rank {rank} {}", self.name),
            None => self.name.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct Region {
    pub(crate) name: String,
    pub(crate) tag: Option<String>,
    /// Whether the name is a function's path, which views may shorten.
    pub(crate) function: bool,
    pub(crate) file: String,
    pub(crate) line: u32,
}

impl Region {
    pub(crate) fn identity(&self) -> (&str, Option<&str>) {
        (&self.name, self.tag.as_deref())
    }

    /// `name`, followed by this region's tag.
    pub(crate) fn tagged(&self, name: &str) -> String {
        match &self.tag {
            Some(tag) => format!("{name}[{tag}]"),
            None => name.to_owned(),
        }
    }
}

/// Which tree a path belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub(crate) enum Section {
    #[default]
    Main,
    /// Begun on another thread, with no parent known.
    Unattached,
    /// Counted past a limit, with neither a parent nor a time.
    #[cfg_attr(not(feature = "serde"), expect(dead_code))]
    OverLimit,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct Path {
    pub(crate) parent: Option<usize>,
    pub(crate) section: Section,
    pub(crate) region: usize,
    /// Whether some calls ran on another thread than their parent.
    pub(crate) on_workers: bool,
    /// Calls made with no region of this name open on the thread.
    pub(crate) outermost: Calls,
    /// Calls made inside the same name with another tag.
    pub(crate) in_other_tag: Option<Box<Calls>>,
    /// Calls made inside the same region on another path.
    pub(crate) in_other_path: Option<Box<Calls>>,
    /// Calls made inside this very path.
    pub(crate) recursive_calls: u64,
    pub(crate) exclusive_ns: u128,
    /// The calls that came from further down the tree, rather than from the parent.
    pub(crate) folded_callers: Vec<FoldedCaller>,
    pub(crate) parallel: Option<Parallel>,
    /// In the order of `Data::threads`.
    pub(crate) threads: Vec<ThreadShare>,
    pub(crate) counters: BTreeMap<String, Counter>,
    #[cfg_attr(feature = "serde", serde(default))]
    pub(crate) overhead: Overhead,
}

/// Estimates of the timer's own time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct Overhead {
    /// What the path's inclusive and its exclusive time hold.
    pub(crate) inclusive_ns: u128,
    pub(crate) exclusive_ns: u128,
    /// What its own probes cost, here and in its caller.
    pub(crate) probes_ns: u128,
}

/// Which calls of a path are outermost depends on what is being summed.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Grouping {
    /// A name, with all its tags.
    Name,
    Region,
    Path,
}

impl Path {
    /// The calls that nothing else in `grouping` encloses.
    pub(crate) fn outermost_in(&self, grouping: Grouping) -> impl Iterator<Item = &Calls> {
        let in_other_tag = self.in_other_tag.as_deref().filter(|_| grouping >= Grouping::Region);
        let in_other_path = self.in_other_path.as_deref().filter(|_| grouping == Grouping::Path);
        [Some(&self.outermost), in_other_tag, in_other_path].into_iter().flatten()
    }

    pub(crate) fn calls_mut(&mut self) -> impl Iterator<Item = &mut Calls> {
        let nested = [self.in_other_tag.as_deref_mut(), self.in_other_path.as_deref_mut()];
        [&mut self.outermost].into_iter().chain(nested.into_iter().flatten())
    }

    pub(crate) fn calls(&self) -> u64 {
        self.outermost_in(Grouping::Path)
            .fold(self.recursive_calls, |sum, calls| sum.saturating_add(calls.count))
    }

    pub(crate) fn inclusive_ns(&self, grouping: Grouping) -> u128 {
        self.outermost_in(grouping).fold(0, |sum, calls| sum.saturating_add(calls.inclusive_ns))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct Calls {
    /// All of them: finished, open and untimed.
    pub(crate) count: u64,
    pub(crate) open: u64,
    pub(crate) untimed: u64,
    pub(crate) inclusive_ns: u128,
    /// Where `inclusive_ns` holds an estimate for untimed calls, how far off it may be.
    pub(crate) error_ns: Option<u128>,
    pub(crate) flops: Option<Work>,
    pub(crate) bytes: Option<Work>,
    /// Of the calls that were timed and have finished.
    pub(crate) durations: Option<Durations>,
}

impl Calls {
    pub(crate) fn work(&self) -> [Option<Work>; 2] {
        [self.flops, self.bytes]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct Work {
    #[cfg_attr(feature = "serde", serde(deserialize_with = "super::file::exact_float"))]
    pub(crate) amount: f64,
    /// False where the amount is only the sum of the children's.
    pub(crate) declared: bool,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct FoldedCaller {
    pub(crate) path: usize,
    pub(crate) calls: u64,
    /// Of those calls that were the region's outermost on their thread.
    pub(crate) inclusive_ns: u128,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct Parallel {
    pub(crate) width: u64,
    pub(crate) busy_ns: u128,
    /// Width × inclusive time; kept, because merged runs may differ in width.
    pub(crate) capacity_ns: u128,
    pub(crate) lost_ns: u128,
}

/// What one of `Data::threads` spent on a path.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct ThreadShare {
    pub(crate) thread: usize,
    pub(crate) calls: u64,
    pub(crate) inclusive_ns: u128,
    pub(crate) exclusive_ns: u128,
    /// Only for the group of folded threads.
    pub(crate) spread: Option<Box<Spread>>,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "BTreeMap::is_empty"))]
    pub(crate) counters: BTreeMap<String, Counter>,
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
pub(crate) struct Spread {
    pub(crate) threads: u64,
    pub(crate) min_ns: u128,
    pub(crate) max_ns: u128,
    pub(crate) slowest: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct Counter {
    pub(crate) inclusive: u128,
    pub(crate) exclusive: u128,
    pub(crate) estimate: bool,
    /// How many calls it covers: fewer than all, where some threads or runs did not count it.
    #[cfg_attr(feature = "serde", serde(default))]
    pub(crate) calls: u64,
    /// The parts of `inclusive` that belong to the path's calls of these two kinds.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub(crate) in_other_tag: u128,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub(crate) in_other_path: u128,
    /// Of a perf event: how long it should have counted, and how long it did.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub(crate) enabled_ns: u128,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub(crate) running_ns: u128,
}

#[cfg(feature = "serde")]
fn is_zero(number: &u128) -> bool {
    *number == 0
}

impl Counter {
    /// Without the calls that something else in `grouping` encloses.
    pub(crate) fn outermost_in(self, grouping: Grouping) -> Self {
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

/// Something that happened during the run and makes a number doubtful.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub(crate) struct Note {
    pub(crate) region: Option<usize>,
    pub(crate) text: String,
    /// How often it happened, where that means something.
    pub(crate) count: Option<u64>,
}

#[cfg(feature = "enabled")]
impl Note {
    pub(crate) fn plain(text: &str) -> Self {
        Self { region: None, text: text.to_owned(), count: None }
    }
}
