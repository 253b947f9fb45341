//! Every mode that the dispatcher has a table for.

use super::*;
use crate::record::{Buffer, EventBuffer, SharedState, Sink};
use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
pub(super) struct Mode {
    pub(super) budget: bool,
    pub(super) counters: bool,
    pub(super) trace: bool,
}

impl Mode {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let all = (0..8).map(|it| Self {
            budget: it & 1 != 0,
            counters: it & 2 != 0,
            trace: it & 4 != 0,
        });
        all.filter(|mode| !(mode.budget && mode.trace))
    }

    pub(super) fn has_fast_path(self) -> bool {
        !(self.counters && self.trace)
    }

    /// Its budget is so tight that a node is estimated as soon as its first window ends.
    pub(super) fn rig(self) -> Rig {
        self.rig_with_credit(0.0)
    }

    pub(super) fn rig_with_credit(self, credit: f64) -> Rig {
        let budget = Budget { sparsest: 8.0, credit, ..Budget::hopeless() };
        let counting = Rig::counting();
        let policy = Policy {
            selection: None,
            after_slow_exit: None,
            sample_hz: None,
            budget: self.budget.then_some(budget),
            counters: counting.registry.shared.policy.counters.filter(|_| self.counters),
            trace: self.trace.then_some(&Discard),
        };
        Rig { pmu: counting.pmu, ..Rig::with(Limits::default(), policy, Costs::default()) }
    }
}

/// Lends buffers so small that they are often flushed, and drops their events.
struct Discard;

impl Sink for Discard {
    fn lend(&self, _: &SharedState) -> Option<EventBuffer> {
        EventBuffer::new(5000)
    }

    fn open(&self, _: &Arc<Buffer>, _: &Arc<EventBuffer>, _: &str) {}

    fn flush(&self, _: &SharedState, _: u64, _: bool) -> bool {
        true
    }
}
