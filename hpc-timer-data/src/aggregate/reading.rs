//! What a snapshot reads from a thread, and what a trace is replayed into. Times are in ticks.

use super::node::{Incident, NodePosition};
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
    /// Whether the calls that launched workers declared work of their own.
    pub declarations: WorkDeclarations,
    /// The time for which calls went on after their parent had ended.
    pub outlived_ticks: u64,
    /// What the untimed calls are thought to have taken.
    pub estimate: Estimate,
    /// The time since the last timed call that the untimed calls since then do not explain.
    pub since_last_timed: f64,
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
    /// Time to add to the total, for calls that had turned slow before a timed call showed it.
    pub extra: f64,
    /// Time between timed calls that the untimed ones do not account for. A rare slow call could be
    /// hiding in it.
    pub unexplained: f64,
    /// The point up to which `unexplained` is known: the tick, the number of untimed calls by then,
    /// and the usual ticks from one call to the next.
    pub mark: [f64; 3],
}

impl Estimate {
    /// The time since [`mark`](Self::mark) that is unexplained, given the node's `untimed` calls by
    /// `now`. Each call is allowed twice the usual time, so that ordinary jitter does not count.
    pub fn delay_since_mark(&self, now: u64, untimed: u64) -> f64 {
        let [then, untimed_then, period] = self.mark;
        let skipped: f64 = untimed as f64 - untimed_then;
        if skipped > 0.0 && then > 0.0 {
            (now as f64 - then - 2.0 * skipped * period).max(0.0)
        } else {
            0.0
        }
    }
}
