//! Counts each node's calls down to the next one that its estimator wants to see.

use super::estimator::{Budget, Estimator, Progress};
use crate::record::stack::{CallId, ExitTask, Stack};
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
    /// The call is timed, and then shown to the node's estimator, which sets the next countdown.
    Reviewed,
}

impl Turn {
    #[inline(always)]
    pub(crate) fn next_of(node: &Node) -> Self {
        match node.countdown.load(Relaxed) {
            1.. => Self::Untimed,
            ..0 => Self::Timed,
            0 => Self::Reviewed,
        }
    }

    /// Gives `None` for a call inside another of its name, to which the budget does not apply.
    #[inline(always)]
    pub(crate) fn under_budget(node: &Node) -> Option<Self> {
        (node.nesting == Nesting::Outermost).then(|| Self::next_of(node))
    }

    /// Moves the node's countdown one call towards the next review.
    #[inline(always)]
    pub(crate) fn take(self, node: &Node) {
        let step = |by: i32| node.countdown.store(node.countdown.load(Relaxed) + by, Relaxed);
        match self {
            Self::Untimed => {
                step(-1);
                node.untimed.add(1);
            }
            Self::Timed => step(1),
            Self::Reviewed => {}
        }
    }
}

/// One thread's estimators.
pub(in crate::record) struct BudgetSchedule {
    budget: Budget,
    /// The keys are the addresses of nodes.
    estimators: FxHashMap<usize, Estimator>,
    /// The nodes that are being estimated, each with the open call that calls it. When that caller
    /// ends, so does the node's last gap, and a slow call in the gap can still be noticed.
    watched: Vec<(CallId, &'static Node)>,
    random_state: u64,
}

impl BudgetSchedule {
    /// The thread's number is the seed, so that threads do not all time the same calls.
    pub(in crate::record) fn new(budget: Budget, thread: u64) -> Self {
        let (estimators, watched) = Default::default();
        Self { budget, estimators, watched, random_state: thread << 48 }
    }

    /// Forgets what the estimators have learnt, at a reset.
    pub(in crate::record) fn restart(&mut self) {
        self.estimators.values_mut().for_each(|estimator| *estimator = Estimator::default());
    }

    /// Ends the last gap of each estimated child of `call`, which has just been taken off the stack.
    /// `end` is the time at which it ended, if it was timed.
    #[inline(never)]
    pub(in crate::record) fn close_gaps(
        &mut self,
        call: CallId,
        end: Option<u64>,
        stack: &Stack,
        arena: &mut Arena<'static>,
    ) {
        while let Some((_, child)) = self.watched.pop_if(|(caller, _)| *caller >= call) {
            let estimator =
                self.estimators.get_mut(&address(child)).filter(|it| it.is_estimating());
            if let Some((estimator, end)) = estimator.zip(end) {
                estimator.close_gap(progress(child, end, stack));
                child.details(arena).estimate.set(estimator.estimate(&self.budget));
            }
        }
    }

    /// Shows the node's estimator a call that took `ticks` and ended at `end`, and sets the node's next
    /// countdown. The call has just been taken off the stack.
    #[inline(never)]
    pub(in crate::record) fn review(
        &mut self,
        node: &'static Node,
        ticks: u64,
        end: u64,
        stack: &mut Stack,
        arena: &mut Arena<'static>,
    ) {
        let random: f64 = self.random();
        let estimator: &mut Estimator = self.estimators.entry(address(node)).or_default();
        let countdown: i32 =
            estimator.review(&self.budget, ticks, progress(node, end, stack), random);
        node.countdown.store(countdown, Relaxed);
        if estimator.is_estimating() || node.untimed.get() > 0 {
            node.details(arena).estimate.set(estimator.estimate(&self.budget));
        }
        if estimator.is_estimating() {
            self.watch(node, stack);
        }
    }

    /// Has the innermost open call, which has just called `node`, tell the node's estimator of its end.
    fn watch(&mut self, node: &'static Node, stack: &mut Stack) {
        let caller: CallId = stack.top().call;
        let mut siblings = self.watched.iter().rev().take_while(|(call, _)| *call == caller);
        if stack.top().node.is_some() && !siblings.any(|(_, it)| std::ptr::eq(*it, node)) {
            stack.add_exit_task(ExitTask::CloseGaps);
            self.watched.push((caller, node));
        }
    }

    #[cfg(all(test, not(loom)))]
    pub(in crate::record) fn watched_nodes(&self) -> usize {
        self.watched.len()
    }

    /// Gives a random number in (0, 1], by SplitMix64.
    fn random(&mut self) -> f64 {
        self.random_state += 1;
        let mut bits: u64 = self.random_state.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits >> 11) + 1) as f64 / (1u64 << 53) as f64
    }
}

fn address(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}

fn progress(node: &Node, now: u64, stack: &Stack) -> Progress {
    let (timed, timed_ticks) = node.timings.totals();
    let thread_calls: u64 = stack.latest_call().count();
    Progress { now, timed, timed_ticks, untimed: node.untimed.get(), thread_calls }
}
