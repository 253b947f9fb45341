//! Counts each node's calls down to the next one that its estimator wants to see.

use super::account::{Account, Budget};
use super::estimator::{Estimator, Next, Progress};
use super::gaps::Moment;
use crate::record::mix::mix;
use crate::record::sync::Relaxed;
use crate::record::tree::{Arena, Node};
use hpc_timer_data::aggregate::Nesting;
use rustc_hash::FxHashMap;

/// What the budget does with one call.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Turn {
    /// The call is only counted.
    Untimed,
    Timed,
    /// The call is timed, and then shown to the node's estimator, which plans the next turns.
    Reviewed,
}

impl Turn {
    #[inline(always)]
    pub(crate) fn next_of(node: &Node) -> Self {
        if !node.untimed.countdown().is_due() {
            Self::Untimed
        } else if node.window.load(Relaxed) > 0 {
            Self::Timed
        } else {
            Self::Reviewed
        }
    }

    /// Does as `next_of`, for a node that may be directly recursive. Such calls have no time of their
    /// own, so nothing is lost by only counting them.
    #[inline(always)]
    pub(crate) fn of_any_call(node: &Node) -> Self {
        if node.is_directly_recursive() {
            node.untimed.set_limit(u64::MAX);
        }
        Self::next_of(node)
    }

    /// Moves the node one call towards its next review.
    #[inline(always)]
    pub(crate) fn take(self, node: &Node) {
        match self {
            Self::Untimed => node.untimed.add_one(),
            Self::Timed => node.window.store(node.window.load(Relaxed) - 1, Relaxed),
            Self::Reviewed => {}
        }
    }
}

/// One thread's account and estimators.
pub(in crate::record) struct BudgetSchedule {
    account: Account,
    /// The keys are the numbers of nodes.
    estimators: FxHashMap<u32, Estimator>,
    random_state: u64,
}

impl BudgetSchedule {
    /// The thread's number is the seed, so that threads do not all time the same calls.
    pub(in crate::record) fn new(budget: Budget, thread: u64) -> Self {
        let (account, estimators) = (Account::new(budget), FxHashMap::default());
        Self { account, estimators, random_state: thread << 48 }
    }

    /// Forgets what has been spent and what the estimators have learnt, at a reset.
    pub(in crate::record) fn restart(&mut self) {
        self.account = Account::new(self.account.budget);
        self.estimators.clear();
    }

    /// Pays for giving a frame to a call that began without one.
    pub(in crate::record) fn charge_framing(&mut self) {
        self.account.charge(self.account.budget.framing_cost);
    }

    /// Shows the node's estimator a call that took `ticks` and ended at `end`, and plans the node's next
    /// turns. `caller` is the node of the call around it.
    #[inline(never)]
    pub(in crate::record) fn review(
        &mut self,
        node: &Node,
        ticks: u64,
        end: u64,
        caller: Option<&Node>,
        arena: &mut Arena<'static>,
    ) {
        let (random, (timed, timed_ticks)) = (self.random(), node.timings.totals());
        let moment = Moment { now: end, caller: caller.and_then(|caller| time_of(caller, end)) };
        let progress = Progress { moment, timed, timed_ticks, untimed: node.untimed.get() };
        let estimator: &mut Estimator = self.estimators.entry(node.number).or_default();
        let next: Next = match node.nesting {
            Nesting::Recursive => estimator.review_reentry(&mut self.account, progress),
            _ => estimator.review(&mut self.account, ticks, progress, random),
        };
        match next {
            Next::Time(calls) => node.window.store(calls, Relaxed),
            Next::Skip(calls) => node.untimed.set_limit(progress.untimed.saturating_add(calls)),
        }
        if let Some(estimate) = estimator.estimate(&self.account.budget) {
            node.details(arena).estimate.set(estimate);
        }
    }

    /// Gives a random number in (0, 1].
    fn random(&mut self) -> f64 {
        self.random_state += 1;
        ((mix(self.random_state) >> 11) + 1) as f64 / (1u64 << 53) as f64
    }
}

/// Gives an open node's number and all its ticks up to `now`, if none of its calls was untimed.
fn time_of(node: &Node, now: u64) -> Option<(u32, u64)> {
    let is_exact: bool = node.untimed.get() == 0 && node.nesting != Nesting::Recursive;
    let open_ticks: u64 = now.saturating_sub(node.timings.start());
    is_exact.then(|| (node.number, node.timings.totals().1.wrapping_add(open_ticks)))
}
