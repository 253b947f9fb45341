//! What one thread may spend on timing, and what it has spent.
//!
//! The account earns an allowance as time passes, and pays for each timed call. While it is in credit,
//! every call is timed. Once it is in debt, short and frequent calls are estimated, and the deeper the
//! debt, the fewer of them are timed. So the budget holds for the thread as a whole, however many paths
//! it has and however deeply they nest.

use hpc_timer_data::aggregate::Costs;

/// A thread starts with credit for timing this many calls, and can never save up more.
const CALLS_OF_CREDIT: f64 = 1000.0;
/// The thrift doubles with each so many calls of debt.
const CALLS_PER_DOUBLING: f64 = 500.0;
const MOST_THRIFT: f64 = 64.0;

/// How much timing may cost, and what it does cost. Times are in ticks.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// The share of a thread's time that probes may take.
    pub(crate) share: f64,
    /// What it costs to time a call, to time a representative, and to count a call.
    pub(crate) call_cost: f64,
    pub(crate) representative_cost: f64,
    pub(crate) counting_cost: f64,
    /// What it costs to give a frame to a call that began without one, and to end it by the slow path.
    pub(crate) framing_cost: f64,
    /// The part of `representative_cost` that a representative's own duration includes.
    pub(crate) representative_bias: f64,
    /// At least one call in this many is timed, on average.
    pub(crate) sparsest: f64,
    /// What a thread may spend before it has earned anything.
    pub(crate) credit: f64,
}

impl Budget {
    /// `share` is the part of a thread's time that probes may take, such as 0.02.
    pub(crate) fn new(costs: &Costs, share: f64) -> Self {
        Self {
            share,
            call_cost: costs.plain.whole,
            // A representative is rare, so the processor has not predicted it, and it is then reviewed.
            representative_cost: 3.0 * costs.general.whole,
            counting_cost: costs.counted,
            framing_cost: costs.general.whole / 2.0,
            representative_bias: costs.general.inside,
            sparsest: 32_768.0,
            credit: CALLS_OF_CREDIT * costs.plain.whole,
        }
    }

    /// A budget that no timing fits. After a node's first few calls, nearly all are only counted.
    pub(crate) fn hopeless() -> Self {
        // One review then costs far more than any number of calls, which brings the most thrift at once.
        Self { call_cost: 1e3, representative_cost: 1e9, ..Self::new(&Costs::default(), 1e-9) }
    }
}

pub(super) struct Account {
    pub(super) budget: Budget,
    /// What has been spent beyond the allowance. It is negative while the account is in credit.
    debt: f64,
    /// The ticks that have earned an allowance, and the time at which they end.
    elapsed: f64,
    settled_at: Option<u64>,
    counted_calls: f64,
}

impl Account {
    pub(super) fn new(budget: Budget) -> Self {
        Self { budget, debt: -budget.credit, elapsed: 0.0, settled_at: None, counted_calls: 0.0 }
    }

    pub(super) fn charge(&mut self, ticks: f64) {
        self.debt += ticks;
    }

    /// Pays for the calls that one node has had since its last review, and takes in the allowance.
    pub(super) fn settle(&mut self, now: u64, timed: u64, counted: u64) {
        let passed = now.saturating_sub(self.settled_at.replace(now).unwrap_or(now)) as f64;
        self.elapsed += passed;
        self.counted_calls += counted as f64;
        self.charge(timed as f64 * self.budget.call_cost);
        self.debt = (self.debt - passed * self.allowance()).max(-self.budget.credit);
    }

    /// The share of the thread's time that timing may take. It is half of what counting leaves of the
    /// budget, since probes cost more in a program than in the calibration. Where counting leaves
    /// nothing, timing adds a sixteenth to its cost, so that there are still estimates.
    fn allowance(&self) -> f64 {
        let counting_ticks: f64 = self.counted_calls * self.budget.counting_cost;
        let counting: f64 = (counting_ticks / self.elapsed.max(1.0)).min(1.0);
        ((self.budget.share - counting) / 2.0).max(counting / 16.0)
    }

    /// The share that the estimators plan by, before the thrift scales it down. It is half of the budget,
    /// unless counting costs so much that timing is allowed more.
    pub(super) fn planned_share(&self) -> f64 {
        self.allowance().max(self.budget.share / 2.0)
    }

    pub(super) fn is_in_debt(&self) -> bool {
        self.debt > 0.0
    }

    /// How many times more sparing the thread is than it would be with a single busy path.
    pub(super) fn thrift(&self) -> f64 {
        let doublings: f64 = self.debt / (CALLS_PER_DOUBLING * self.budget.call_cost).max(1.0);
        doublings.clamp(0.0, MOST_THRIFT.log2()).exp2()
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use hpc_timer_data::aggregate::Cost;

    fn account() -> Account {
        let plain = Cost { whole: 50.0, inside: 0.0 };
        let mut account =
            Account::new(Budget::new(&Costs { plain, counted: 2.0, ..Costs::default() }, 0.02));
        account.settle(7, 0, 0);
        account
    }

    #[test]
    fn an_idle_thread_saves_up_no_more_than_its_first_credit() {
        let mut account = account();
        account.settle(1 << 40, 0, 0);
        account.settle(1 << 40, 1000, 0);
        assert_eq!((account.is_in_debt(), account.thrift()), (false, 1.0));
        account.settle(1 << 40, 1000, 0);
        assert_eq!((account.is_in_debt(), account.thrift()), (true, 4.0));
        account.settle(1 << 40, 1_000_000, 0);
        assert_eq!(account.thrift(), 64.0);
    }

    #[test]
    fn timing_gets_half_of_what_counting_leaves_or_else_a_sixteenth_of_its_cost() {
        for (counted, allowance) in [(0, 0.01), (5_000, 0.005), (400_000, 0.05), (1 << 40, 0.0625)]
        {
            let mut account = account();
            account.settle(1_000_007, 0, counted);
            assert!((account.allowance() - allowance).abs() < 1e-12, "{counted}");
        }
    }
}
