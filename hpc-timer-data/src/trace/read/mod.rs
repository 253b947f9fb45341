//! Reads a trace file. Opening it loads the definitions, and events are read a block at a time.

mod cursor;
mod load;
mod rebuild;
#[cfg(test)]
mod tests;

pub use super::format::{Communicator, EXTENSION};
pub use cursor::{Cursor, Event, Message, Span, What};

use super::format::Status;
use crate::Error;
use crate::aggregate::CounterSlot;
use crate::aggregate::{Costs, Symbols};
use crate::aggregate::{NodePosition, NodeState};
use crate::profile::data::{Region, Run};
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// One process's trace.
#[derive(Default)]
pub struct Trace {
    pub path: PathBuf,
    pub run: Run,
    /// By rising number.
    pub threads: Vec<Thread>,
    pub communicators: Vec<Communicator>,
    status: Status,
    costs: Costs,
    counters: Vec<CounterSlot>,
    symbols: Symbols,
    pauses: Vec<[u64; 2]>,
    /// Where the file ends, if that is before it should.
    cut_at: Option<u64>,
}

#[derive(Default)]
pub struct Thread {
    pub number: u64,
    pub name: String,
    nodes: Vec<(NodePosition, NodeState)>,
    resets: u64,
    /// The offset of each block of its events.
    blocks: Vec<u64>,
}

/// In recorded ticks.
pub type Window = RangeInclusive<u64>;

/// No clock has run for so long, and the sums of lesser times cannot overflow.
const LATEST_TICK: u64 = 1 << 62;
pub const WHOLE: Window = 0..=LATEST_TICK;

impl Trace {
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
        self.status.is_whole && self.status.lost == 0 && self.cut_at.is_none()
    }

    /// What a reader should know, as sentences without their full stops.
    pub fn notes(&self) -> Vec<String> {
        let file = self.path.display();
        let lost = (self.status.lost > 0).then(|| {
            let bound: &str = if self.status.is_whole { "" } else { "at least " };
            format!(
                "{file} stopped early, at its limit or on a full disk: {bound}{} events were lost",
                self.status.lost
            )
        });
        let unfinished: Option<String> = match self.cut_at {
            Some(offset) => Some(format!(
                "{file} is cut short, and was read up to its last whole block, at byte {offset}"
            )),
            None if self.status.is_whole => None,
            None => Some(format!(
                "{file} was not finished: its process was killed, or is still running"
            )),
        };
        let stale = (self.status.resets > 0 && !self.is_whole()).then(|| {
            format!(
                "{file} may end before the run's last reset, and then has figures from before it"
            )
        });
        lost.into_iter().chain(unfinished).chain(stale).collect()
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

    fn damaged(&self, offset: u64, cause: impl std::fmt::Display) -> Error {
        Error::new(format!(
            "cannot read {}: it is damaged at byte {offset}: {cause}",
            self.path.display()
        ))
    }
}
