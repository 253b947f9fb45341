//! An open trace file: its definitions, and its clock.

use super::losses::Losses;
use super::scan::Version;
use super::{LATEST_TICK, Window, old_calls};
use crate::Error;
use crate::aggregate::{Costs, CounterSlot, NodePosition, NodeState, Symbols, TickRate};
use crate::profile::data::{Region, Run};
use crate::trace::definitions::Communicator;
use crate::trace::mpi::MpiCall;
use crate::trace::status::Status;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

/// One process's trace.
#[derive(Default)]
pub struct Trace {
    /// Where the file is.
    pub path: PathBuf,
    /// The facts of the run.
    pub run: Run,
    /// By rising number.
    pub threads: Vec<Thread>,
    /// Events refer to these by their places.
    pub communicators: Vec<Communicator>,
    /// By the names of their regions.
    pub(super) mpi_calls: BTreeMap<String, MpiCall>,
    pub(super) version: Version,
    pub(super) status: Status,
    pub(super) costs: Costs,
    pub(super) counters: Vec<CounterSlot>,
    pub(super) symbols: Symbols,
    pub(super) pauses: Vec<[u64; 2]>,
    pub(super) losses: Losses,
}

/// One thread of a trace.
#[derive(Default)]
pub struct Thread {
    /// 0 for the main thread, and then in order of first probe.
    pub number: u64,
    /// As reports show it.
    pub name: String,
    /// `None` for a node whose definition is lost.
    pub(super) nodes: Vec<Option<(NodePosition, NodeState)>>,
    /// How many resets the nodes' states are as of.
    pub(super) resets: u64,
    pub(super) blocks: Vec<EventBlock>,
}

/// Where an intact block of events is in the file.
#[derive(Clone, Copy)]
pub(super) struct EventBlock {
    pub(super) offset: u64,
    pub(super) length: usize,
    /// Whether the thread's block before this one is lost, or may be.
    pub(super) follows_gap: bool,
}

impl Thread {
    /// Where each node's calls stand among the call paths. `None` for a node whose definition is lost.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Option<&NodePosition>> {
        self.nodes.iter().map(|node| node.as_ref().map(|(position, _)| position))
    }
}

impl Trace {
    /// The regions and the call paths that nodes refer to.
    pub fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    /// What the MPI function of this region does. `None` for any other region.
    pub fn mpi_call(&self, region: &Region) -> Option<MpiCall> {
        let recorded = || self.mpi_calls.get(&region.name).copied();
        region.is_mpi().then(|| recorded().unwrap_or_else(|| old_calls::by_name(&region.name)))
    }

    /// Whether the kinds of its MPI calls are recorded. A trace that lacks them also lacks what probes
    /// found, the modes of sends, persistent requests and the waits in making communicators.
    pub fn has_kinds_of_calls(&self) -> bool {
        !self.mpi_calls.is_empty()
    }

    /// Whether the starts and ends of its requests are recorded, which version 1's are not.
    pub fn has_requests(&self) -> bool {
        self.version != Version::One
    }

    /// The job's time at the end of `MPI_Init`, and at the start of `MPI_Finalize`, if they are known.
    pub fn mpi_span_ns(&self) -> [Option<i128>; 2] {
        self.status.mpi_span.map(|job_ns| (job_ns > 0).then_some(job_ns.into()))
    }

    /// The most by which its clock was off rank 0's when it was measured. `None` if that is unknown.
    pub fn clock_error_ns(&self) -> Option<u64> {
        Some(self.status.clock_error).filter(|&it| it > 0 && self.is_aligned())
    }

    /// Whether its clock was measured at both ends of the run, so that a steady drift is corrected.
    pub fn is_drift_corrected(&self) -> bool {
        self.status.measured > 1
    }

    /// Whether events are lost in the middle of a thread's, rather than only at the end.
    pub fn has_gaps(&self) -> bool {
        self.losses.has_gaps || self.losses.lacks_definitions
    }

    /// The nanoseconds of a node's launches in which its thread was off the processor. `None` if that was
    /// not measured for the whole run.
    pub fn launchers_sleep_ns(&self, thread: &Thread, node: usize) -> Option<u64> {
        let launches = thread.nodes.get(node)?.as_ref()?.1.launches;
        let all: u64 = TickRate(self.status.rate).nanoseconds(launches.ticks).try_into().ok()?;
        (launches.processor_ns > 0 && all > 0 && self.status.resets == 0)
            .then(|| all.saturating_sub(launches.processor_ns))
    }

    /// Events refer to these by their places.
    pub fn regions(&self) -> &[Region] {
        &self.symbols.regions
    }

    /// Each counter's name, and its place in `Cursor::counts`.
    pub fn counters(&self) -> impl ExactSizeIterator<Item = (&str, usize)> {
        self.counters.iter().map(|counter| (counter.name.as_str(), counter.slot))
    }

    /// The job's time, in nanoseconds since 1970, at which recording began.
    pub fn start_ns(&self) -> i128 {
        self.job_ns(self.status.start)
    }

    /// The same for the last instant that the file knows of.
    pub fn end_ns(&self) -> i128 {
        self.job_ns(self.status.end.max(self.status.start))
    }

    /// Whether its clock was measured against rank 0's, rather than set by the wall clock.
    pub fn is_aligned(&self) -> bool {
        self.status.measured > 0
    }

    /// Whether every thread's events reach to the end of the run.
    pub fn is_whole(&self) -> bool {
        self.status.is_whole && self.status.lost == 0 && self.losses.are_none()
    }

    /// What a reader should know, as sentences without their full stops.
    pub fn notes(&self) -> Vec<String> {
        self.losses.notes(self.path.display(), &self.status)
    }

    /// The job's time of a recorded tick. It never falls as the tick rises.
    pub fn job_ns(&self, tick: u64) -> i128 {
        let earlier: usize = self.pauses.partition_point(|pause| pause[0] < tick);
        let paused: u64 = earlier.checked_sub(1).map_or(0, |last| self.pauses[last][1]);
        let [[first_tick, first_ns], _] = self.status.anchors.map(|it| it.map(i128::from));
        first_ns
            + (((i128::from(tick) + i128::from(paused) - first_tick) * i128::from(self.slope()))
                >> 32)
    }

    /// Nanoseconds per tick, with 32 binary places: between the anchors, if they are far enough apart.
    fn slope(&self) -> u64 {
        let [[first_tick, first_ns], [last_tick, last_ns]] = self.status.anchors;
        let (ticks, nanoseconds) =
            (last_tick.saturating_sub(first_tick), last_ns.saturating_sub(first_ns));
        let measured: f64 = nanoseconds as f64 / ticks as f64 * (1_u64 << 32) as f64;
        let is_credible: bool =
            nanoseconds > 1_000_000 && (0.5..2.0).contains(&(measured / self.status.rate as f64));
        if is_credible { measured as u64 } else { self.status.rate }
    }

    /// The ticks between two of the job's times.
    pub fn window(&self, from_ns: Option<i128>, to_ns: Option<i128>) -> Window {
        let first_tick_at = |job_ns: i128| {
            let (mut low, mut high): (u64, u64) = (0, LATEST_TICK);
            while low < high {
                let middle: u64 = low.midpoint(high);
                (low, high) =
                    if self.job_ns(middle) < job_ns { (middle + 1, high) } else { (low, middle) };
            }
            low
        };
        from_ns.map_or(0, first_tick_at)
            ..=to_ns.map_or(LATEST_TICK, |it| first_tick_at(it + 1).saturating_sub(1))
    }

    /// Each pause's start and end, in the job's time.
    pub fn pauses(&self) -> impl Iterator<Item = [i128; 2]> {
        self.pauses.iter().map(|&[tick, _]| [self.job_ns(tick), self.job_ns(tick + 1)])
    }

    /// What reading it all takes, for a progress bar.
    pub fn blocks(&self) -> u64 {
        self.threads.iter().map(|thread| thread.blocks.len() as u64).sum()
    }

    /// The file is opened anew for each read, since a job may have more traces than a process has files.
    pub(super) fn file(&self) -> Result<File, Error> {
        File::open(&self.path).map_err(|error| self.unreadable(error))
    }

    pub(super) fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(format!("cannot read {}: {cause}", self.path.display()))
    }

    /// For what has the right checksum, and still makes no sense.
    pub(super) fn damaged(&self, offset: u64, cause: impl std::fmt::Display) -> Error {
        Error::new(format!(
            "cannot read {}: it is damaged at byte {offset}: {cause}",
            self.path.display()
        ))
    }
}
