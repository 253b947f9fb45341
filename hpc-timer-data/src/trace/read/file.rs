//! An open trace file: its definitions, and its clock.

use super::losses::Losses;
use super::scan::Version;
use super::{LATEST_TICK, Window};
use crate::Error;
use crate::aggregate::{Costs, CounterSlot, NodePosition, NodeState, Symbols};
use crate::profile::data::{Region, Run};
use crate::trace::definitions::Communicator;
use crate::trace::status::Status;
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

impl Trace {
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
