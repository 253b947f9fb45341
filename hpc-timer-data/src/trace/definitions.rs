//! What the numbers in a trace's events stand for.
//!
//! A new field needs a default, so that older files keep opening. The aliases are version 1's names.

use super::mpi::MpiCall;
use crate::aggregate::Incident;
use crate::profile::data::{Region, Run, Source};
use serde::{Deserialize, Serialize};

/// One block of definitions. Its lists go on from those of the earlier blocks.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Definitions {
    /// The facts of the run. A later one replaces an earlier one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
    /// What the probes cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub costs: Option<Costs>,
    /// What the slots of the counters' events hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub counters: Vec<Counter>,
    /// How many regions, paths and communicators the earlier blocks have defined. It keeps the numbers
    /// right if one of those blocks is lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<[usize; 3]>,
    /// Further regions and call paths.
    #[serde(alias = "legend", skip_serializing_if = "Option::is_none")]
    pub symbols: Option<Symbols>,
    /// Further pauses: the recorded tick of each, and all the ticks that had been paused by its end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pauses: Vec<[u64; 2]>,
    /// Further MPI communicators.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub communicators: Vec<Communicator>,
    /// Further MPI functions that the run has called, each with the name of its region.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mpi_calls: Vec<(String, MpiCall)>,
    /// What is new of one thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<Thread>,
}

impl Definitions {
    /// The payload of its block. `None` if it holds a number that JSON cannot.
    pub fn to_json(&self) -> Option<Vec<u8>> {
        let mut json: Vec<u8> = Vec::new();
        crate::json::write(self, &mut json).ok().map(|()| json)
    }
}

/// Regions are numbered from 0, and call paths from 4. Paths 1 to 3 are the roots.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Symbols {
    /// The names of marks are among these.
    pub regions: Vec<Region>,
    /// The regions that stand for all the tags past the limit.
    pub overflows: Vec<u32>,
    /// A parent comes before its children.
    pub paths: Vec<Path>,
    /// The number and the first site of each of those paths that has another than its region's first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<(u32, Source)>,
}

/// A call path: one more region below another path.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Path {
    /// The number of the path above it.
    pub parent: u32,
    /// The number of its last region.
    pub region: u32,
}

/// What is new of one thread since its last definitions.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    /// 0 for the main thread, and then in order of first probe.
    pub number: u64,
    /// As reports show it.
    pub name: String,
    /// How many nodes the earlier blocks have defined for it.
    pub earlier_nodes: Option<usize>,
    /// Further nodes. A thread's nodes are numbered from 1.
    pub nodes: Vec<Node>,
    /// The states that have changed, each with the number of its node.
    #[serde(alias = "facts")]
    pub states: Vec<(u32, NodeState)>,
    /// How many resets the thread had applied when those states were read.
    pub resets: u64,
}

/// The calls that one thread makes through one site from one call path.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    /// The call path that they count for.
    pub path: u32,
    /// The path of the call around them on their own thread.
    pub enclosing: u32,
    /// The path that they were attached to, on any thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<u32>,
    /// Whether that parent adopted them by being `parallel`, rather than being named by them.
    #[serde(skip_serializing_if = "is_default")]
    pub is_adopted: bool,
    /// What of the same name was open already.
    #[serde(skip_serializing_if = "is_default")]
    pub nesting: Nesting,
    /// Whether `path` is the caller's own, or one above it, as under recursion.
    #[serde(skip_serializing_if = "is_default")]
    pub folded: bool,
    /// Whether the site has a tag.
    #[serde(skip_serializing_if = "is_default")]
    pub is_tagged: bool,
    /// What the calls are.
    #[serde(skip_serializing_if = "is_default")]
    pub kind: CallKind,
}

/// What a node's calls are.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    /// The later parts of calls that another node counts, such as a future's later polls.
    Resumed,
    /// Calls whose lengths the program gave. They have events of their own, and no entries or exits.
    Measured,
    /// Ordinary calls. A word that this release does not know reads as this too.
    #[default]
    #[serde(other)]
    Timed,
}

/// What of the same name was open on the thread when a node's calls began.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Nesting {
    /// The name, but with another tag.
    InOtherTag,
    /// The same region, but on another path.
    InOtherPath,
    /// This very path.
    Recursive,
    /// Nothing. A word that this release does not know reads as this too.
    #[default]
    #[serde(other)]
    Outermost,
}

/// What a node's events do not tell, since the last reset.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeState {
    /// Whether a parent was on another thread.
    #[serde(skip_serializing_if = "is_default")]
    pub crossed: bool,
    /// The most other threads that had joined a parent's call when this one did, itself included.
    #[serde(skip_serializing_if = "is_default")]
    pub joined: u64,
    /// The most threads that took part in one of these calls.
    #[serde(skip_serializing_if = "is_default")]
    pub width: u64,
    /// Of the finished calls that other threads joined: their number, their ticks less those of such
    /// calls inside them, the thread's nanoseconds on a processor in those ticks, and the ticks from
    /// each one's first worker's start to its last one's end.
    #[serde(skip_serializing_if = "is_default")]
    pub launches: [u64; 4],
    /// For flops and then for bytes, one bit if some parallel call declared none, and one if some did.
    #[serde(alias = "coverage", skip_serializing_if = "is_default")]
    pub declarations: u64,
    /// The time of the calls that ended after their parent.
    #[serde(skip_serializing_if = "is_default")]
    pub outlived_ticks: u64,
    /// How often each of [`INCIDENTS`] happened. Readers pass over further numbers.
    #[serde(skip_serializing_if = "is_default")]
    pub incidents: Vec<u64>,
    /// How many calls were past a limit, and so have no events.
    #[serde(skip_serializing_if = "is_default")]
    pub untimed: u64,
    /// The work of the call that is open.
    #[serde(skip_serializing_if = "is_default")]
    pub open_work: Work,
    /// Whether the open call has outlived its parent.
    #[serde(skip_serializing_if = "is_default")]
    pub is_orphan: bool,
    /// Whether the statement that makes the site's guard also drops it.
    #[serde(skip_serializing_if = "is_default")]
    pub dropped_at_once: bool,
}

/// The order of [`NodeState::incidents`]. A new kind goes at the end.
pub const INCIDENTS: &[Incident] = &[
    Incident::Abandoned,
    Incident::BadWork,
    Incident::ClockSteppedBack,
    Incident::AmbiguousParent,
    Incident::OutlivedParent,
    Incident::TooDeep,
    Incident::TooManyPaths,
    Incident::CountsInterrupted,
];

/// Flops, and then bytes.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// How many there were.
    pub amounts: [f64; 2],
    /// Where each amount is from.
    pub origins: [WorkOrigin; 2],
}

/// Where an amount of work is from. In an event it is a number from 0, in this order.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkOrigin {
    /// There is no amount.
    #[default]
    Nothing,
    /// It is the sum of the calls inside.
    Children,
    /// The call declared it.
    Declared,
}

/// What a probe costs, in ticks.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Costs {
    /// Of a probe with no option.
    pub plain: Cost,
    /// Of a probe that declares work.
    pub working: Cost,
    /// Of a probe with any other option.
    pub general: Cost,
    /// Whether a probe with a tag costs `general` rather than `working`, as it does in traces that lack
    /// this field.
    #[serde(default = "yes")]
    pub has_slow_tags: bool,
    /// Of a directly recursive call.
    pub recursive: f64,
    /// Of a call that is counted and not timed.
    pub counted: f64,
    /// The clock's step.
    pub resolution: f64,
    /// What a call that does nothing counts, by slot.
    pub count_biases: Vec<f64>,
}

fn yes() -> bool {
    true
}

/// What one kind of probe costs, in ticks.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cost {
    /// All of it.
    pub whole: f64,
    /// The part between the region's own two timestamps.
    pub inside: f64,
}

/// A counter, and its place among the values that a thread reads.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counter {
    /// Its usual name.
    pub name: String,
    /// The place of its value.
    pub slot: usize,
    /// For a perf event, the places of the nanoseconds that it was enabled and that it was running.
    pub schedule: Option<[usize; 2]>,
    /// Whether the kernel knows it only by sampling.
    pub is_sampled: bool,
    /// Whether it counts on only one of several kinds of core, and so must not be scaled up.
    pub is_on_one_kind_of_core: bool,
}

/// An MPI communicator, which all its ranks define alike.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Communicator {
    /// Their ranks in `MPI_COMM_WORLD`, in order, as the first and the last of each rising stretch.
    pub members: Vec<[u32; 2]>,
    /// How many with the same members were made before it; `None` if its making was not seen.
    pub ordinal: Option<u32>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
