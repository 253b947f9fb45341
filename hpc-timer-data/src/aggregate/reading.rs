//! What a snapshot reads from a thread, and what a trace is replayed into. Times are in ticks.

use super::node::{Incident, NodePosition};
use super::work::{CallWork, WorkDeclarations};

/// All the nodes of a buffer that hold a call.
pub struct ThreadReading {
    pub nodes: Vec<(NodePosition, NodeReading)>,
    /// Whether the reader had to give up waiting for a consistent row.
    pub torn: bool,
    /// The ticks that the readings span.
    pub elapsed: u64,
}

/// A node's figures at one instant, in ticks.
#[derive(Default)]
pub struct NodeReading {
    pub calls: u64,
    pub open: u64,
    pub untimed: u64,
    /// Of all calls, open ones included. For `Nesting::Recursive` it may have wrapped.
    pub ticks: u64,
    pub finished: Option<Finished>,
    pub finished_work: CallWork,
    pub open_work: CallWork,
    pub dropped_at_once: bool,
    pub crossed: bool,
    pub joined: u64,
    pub width: u64,
    pub declarations: WorkDeclarations,
    pub outlived_ticks: u64,
    pub estimate: Estimate,
    /// Time that the calls since the last sample do not explain.
    pub since_last_timed: f64,
    /// How much of the unexplained time could be these calls', as far as their thread can tell.
    pub hidden_ticks: u64,
    /// Of `ticks`, once the estimate has been added to them.
    pub error_ticks: Option<u64>,
    pub counted: Option<Counted>,
    pub incidents: [u64; Incident::ALL.len()],
}

/// The durations of the finished calls, in ticks.
#[derive(Clone, Default)]
pub struct Finished {
    pub count: u64,
    pub sum: u64,
    pub squares: u128,
    pub min: u64,
    pub max: u64,
    pub histogram: Vec<(f64, u64)>,
}

/// A node's counts as a reader found them, by slot.
pub struct Counted {
    /// With open calls up to the thread's last read. For `Nesting::Recursive` they may have wrapped.
    pub sums: Vec<u64>,
    pub representatives: u64,
    pub representative_sums: Vec<u64>,
}

/// In ticks.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    /// Of one untimed call, and its standard error.
    pub mean: f64,
    pub mean_error: f64,
    /// More than that, for calls that had turned slow before a sample showed it.
    pub extra: f64,
    /// Time between samples that nothing accounts for.
    pub unexplained: f64,
    /// The instant and the untimed calls up to which that is known, and the usual time per call.
    pub mark: [f64; 3],
}

impl Estimate {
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
