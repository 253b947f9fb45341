//! The facts of a run, and how times vary over its ranks.

#[cfg(feature = "serde")]
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The facts about one process, or about all that were merged. Text on which merged runs differ
/// reads `(various)`.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Run {
    /// The program's name, without its folder.
    pub program: String,
    /// The shared library that the probes are in, unless they are in the program itself. A merge has those of
    /// all its runs, in order.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
    pub libraries: Vec<String>,
    /// The command-line arguments, without the program's name.
    pub arguments: Vec<String>,
    /// The machine's name.
    pub host: Option<String>,
    /// The processor's model.
    pub cpu: Option<String>,
    /// `debug` if the build had debug assertions, and otherwise `release`.
    pub build_profile: String,
    /// The clock that timed the calls, such as `tsc, fenced` or `os`.
    pub clock: String,
    /// The job's id, from the batch system, the launcher or MPI.
    pub job: Option<String>,
    /// Whether `job` names only a batch job. All launches in it share that id, and are told apart
    /// by their times.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub job_is_batch: bool,
    /// The process's rank in its job. `None` once different ranks are merged.
    pub rank: Option<u32>,
    /// How many ranks the job has.
    pub job_size: Option<u32>,
    /// When the run started, in seconds since 1970.
    pub start_unix_s: u64,
    /// When the profile was taken, in seconds since 1970.
    pub end_unix_s: Option<u64>,
    /// How many processes are summed here.
    pub processes: u64,
    /// Text that tells this process from the others of its run and of other runs. `None` once several are
    /// summed.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub process: Option<String>,
    /// Names the process and then those above it, each by its id and its start. That of a forked worker
    /// begins with its parent. It is empty in a sum of several processes.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
    pub lineage: Vec<String>,
    /// How often the process had been reset.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub resets: u64,
    /// In a profile of steps, the stretches of the run that it covers, in order: how many resets came
    /// before each, and the wall time at its start and at its end.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
    pub steps: Vec<(u64, u128, u128)>,
    /// The elapsed time since the start or the last reset, less pauses, summed over processes.
    pub wall_ns: u128,
    /// The part of `wall_ns` in which the main thread was ready to run, but had no processor.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub queued_ns: Option<u128>,
    /// The processor time in user mode over the same period.
    pub user_ns: Option<u128>,
    /// The processor time in the kernel over the same period.
    pub system_ns: Option<u128>,
    /// How many processors one process could use, if it had parallel regions.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub processors: Option<u64>,
    /// The peak resident memory of the largest process.
    pub peak_memory_bytes: Option<u64>,
    /// The keys and values that the program gave to `hpc_timer::metadata`.
    pub metadata: BTreeMap<String, String>,
    /// The filter setting, as it was written.
    pub filter: Option<String>,
    /// The overhead budget, as it was written.
    pub budget: Option<String>,
    /// The list of probes that were compiled out. A merge has each different list of its runs, and
    /// an empty one, with no file, for the runs that had none.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
    pub skip_lists: Vec<SkipList>,
    /// The names of the counters, in the order in which they were asked for.
    #[cfg_attr(feature = "serde", serde(default))]
    pub counters: Vec<String>,
    /// The estimated cost of all probes on all threads, with the timer's set-up.
    pub overhead_ns: Option<u128>,
    /// The part of `overhead_ns` that went to setting up the run and its threads.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub setup_ns: Option<u128>,
    /// The part of `overhead_ns` that is an allowance for many tiny timed functions. It is in no path.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub crowding_ns: Option<u128>,
    /// The part of `overhead_ns` that went to calls which a budget only counted, if there were any.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub counting_ns: Option<u128>,
    /// The calibration of the probes and the clock.
    pub probe: Option<Probe>,
    /// The MPI times of a single rank, if all its MPI calls were timed. A merge moves them to
    /// `merged_ranks`.
    pub mpi: Option<MpiTimes<u128>>,
    /// Which ranks were merged, and how their times vary. `None` unless ranks were merged.
    pub merged_ranks: Option<Ranks>,
}

/// The list that `HPC_TIMER_SKIP` named when the program was built.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct SkipList {
    /// Its absolute path, on the machine of the build.
    pub file: String,
    /// How many entries it had. One entry may stand for several probes, or for none.
    pub entries: u64,
    /// This is the same for lists with the same entries, whatever their order and their comments.
    pub checksum: String,
}

/// The cost of a probe with no options, and the precision of the clock, as calibrated during the
/// run. All are in picoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Probe {
    /// The part of the cost that falls in the region's own time.
    pub inside_ps: u64,
    /// The part of the cost that falls in the caller's self time.
    pub outside_ps: u64,
    /// The smallest step that the clock takes.
    pub resolution_ps: u64,
    /// The length of the unit that the clock counts in.
    pub tick_ps: Option<u64>,
}

/// How one time varies over the ranks that have it. Each repeat of a rank counts by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct OverRanks {
    /// How many ranks have this time.
    pub ranks: u64,
    /// The sum of their times.
    pub sum_ns: u128,
    /// The shortest time.
    pub min_ns: u128,
    /// The rank with the shortest time.
    pub min_rank: u32,
    /// The longest time.
    pub max_ns: u128,
    /// The rank with the longest time.
    pub max_rank: u32,
    /// The slowest rank's time, summed over repeated runs.
    pub slowest_ns: u128,
}

/// The ranks in a merged profile.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Ranks {
    /// The ranks, as ascending ranges of first and last: `[[0, 3], [5, 5]]` lacks rank 4.
    pub present: Vec<[u32; 2]>,
    /// How many repeats of the job are summed.
    pub runs: u64,
    /// How the wall time varies over the ranks.
    pub wall: OverRanks,
    /// How the MPI times vary, if every rank has them.
    pub mpi: Option<MpiTimes<OverRanks>>,
}

/// The two times behind load balance and communication efficiency. `T` is nanoseconds for one rank,
/// and [`OverRanks`] for a merge.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct MpiTimes<T> {
    /// The time from the end of `MPI_Init` to the start of `MPI_Finalize`.
    pub span_ns: T,
    /// The part of `span_ns` that was spent outside MPI calls.
    pub outside_ns: T,
}

#[cfg(feature = "serde")]
pub(super) fn is_zero<T: Default + PartialEq>(number: &T) -> bool {
    *number == T::default()
}
