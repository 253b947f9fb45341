//! What a snapshot reads from a thread, and what a trace is replayed into. Times are in ticks.

use super::history::HistoryReading;
use super::node::{Incident, Launches, NodePosition};
use super::work::{CallWork, WorkDeclarations};

/// One thread's nodes at one instant.
pub struct ThreadReading {
    /// Every node that has had a call.
    pub nodes: Vec<(NodePosition, NodeReading)>,
    /// Whether the thread stopped in the middle of a probe, so that one node may be off by a call.
    pub torn: bool,
    /// The ticks that the reading covers, which no estimate may exceed.
    pub elapsed: u64,
}

/// One node's figures at one instant, in ticks.
#[derive(Default)]
pub struct NodeReading {
    /// How many calls have begun, including the open and the untimed ones.
    pub calls: u64,
    /// How many calls have not ended.
    pub open: u64,
    /// How many calls were counted but not timed.
    pub untimed: u64,
    /// The time of the timed calls, including open ones so far. For
    /// [`Nesting::Recursive`](super::Nesting::Recursive) the sum may have wrapped.
    pub ticks: u64,
    /// The durations of the timed calls that have ended, if there are any.
    pub finished: Option<Finished>,
    /// When those calls began.
    pub history: HistoryReading,
    /// When the open call began, counted as in the history, if there is one and it is timed.
    pub open_since: Option<u64>,
    /// The work of the calls that have ended.
    pub finished_work: CallWork,
    /// The work of the open calls so far.
    pub open_work: CallWork,
    /// Whether a guard was dropped in the statement that made it, as by `let _ = region!(…)`.
    pub dropped_at_once: bool,
    /// Whether the parent of any call was on another thread.
    pub crossed: bool,
    /// The most threads that had joined one call of the parent when this thread joined it,
    /// including this one but not the parent's own.
    pub joined: u64,
    /// The most threads that took part in one of these calls.
    pub width: u64,
    /// What the thread did in those of these calls that other threads joined.
    pub launches: Launches,
    /// Whether the calls that launched workers declared work of their own.
    pub declarations: WorkDeclarations,
    /// The time for which calls went on after their parent had ended.
    pub outlived_ticks: u64,
    /// What the untimed calls are thought to have taken.
    pub estimate: Estimate,
    /// The ticks since the mark of the estimate.
    pub since_last_timed: f64,
    /// The part of `ticks` that is an estimate for untimed calls. Aggregation fills it in, so a
    /// recorder leaves it at 0.
    pub untimed_ticks: u64,
    /// The part of the error that allows for a slow call which was never timed. Aggregation fills
    /// it in, so a recorder leaves it at 0.
    pub hidden_ticks: u64,
    /// The statistical error of the estimate. Aggregation fills it in, so a recorder leaves it
    /// `None`.
    pub error_ticks: Option<u64>,
    /// The counters' values, if the run has counters.
    pub counted: Option<Counted>,
    /// How often each [`Incident`] happened.
    pub incidents: [u64; Incident::ALL.len()],
}

/// The durations of the finished calls, in ticks.
#[derive(Clone, Default)]
pub struct Finished {
    /// How many calls there are.
    pub count: u64,
    /// The sum of their durations.
    pub sum: u64,
    /// The sum of their squared durations.
    pub squares: u128,
    /// The shortest duration.
    pub min: u64,
    /// The longest duration.
    pub max: u64,
    /// Pairs of a duration and the number of calls that took about that long.
    pub histogram: Vec<(f64, u64)>,
}

/// One node's counters, by slot.
pub struct Counted {
    /// What the timed calls counted. An open call counts up to its thread's latest probe. For
    /// [`Nesting::Recursive`](super::Nesting::Recursive) the sums may have wrapped.
    pub sums: Vec<u64>,
    /// How many calls a budget picked at random, to stand for the untimed ones.
    pub representatives: u64,
    /// What those calls counted.
    pub representative_sums: Vec<u64>,
}

/// What a node's untimed calls are thought to have taken, in ticks, judging by the calls that a
/// budget picked at random and timed.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    /// The estimated duration of one untimed call.
    pub mean: f64,
    /// The standard error of `mean`.
    pub mean_error: f64,
    /// How many calls one timed call stands for, taken over the calls that it stands for.
    pub weight: f64,
    /// Time to add to the total, for calls that had turned slow before a timed call showed it.
    pub extra: f64,
    /// Time between timed calls that neither the untimed ones nor their caller's other work account
    /// for. A rare slow call could be hiding in it. It is negative if the estimate accounts for too much.
    pub unexplained: f64,
    /// The time from one call to the next that is accounted for.
    pub period: f64,
    /// The end of the last timed call, up to which `unexplained` is known.
    pub mark: GapStart,
}

/// How far a node had got at the end of a timed call.
#[derive(Clone, Copy, Default)]
pub struct GapStart {
    /// The tick.
    pub now: f64,
    /// The ticks that the caller had had, or 0 if some of its calls were untimed.
    pub caller_ticks: f64,
    /// How many of the node's calls had been untimed.
    pub untimed: f64,
}

impl NodeReading {
    /// The unexplained time up to this reading. `caller_ticks` is all the time of the caller, if that
    /// was measured.
    pub(super) fn unexplained(&self, caller_ticks: Option<f64>) -> f64 {
        let Estimate { unexplained, period, mark, .. } = self.estimate;
        let skipped: f64 = self.untimed as f64 - mark.untimed;
        let in_caller: f64 = caller_ticks.map_or(f64::INFINITY, |it| it - mark.caller_ticks);
        let last_gap: f64 = self.since_last_timed.min(in_caller) - skipped * period;
        (unexplained + if skipped > 0.0 { last_gap } else { 0.0 }).max(0.0)
    }
}
