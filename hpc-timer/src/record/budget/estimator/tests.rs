//! The estimator's decisions and its arithmetic, one review at a time.

use super::*;

/// Calls of 5,000 ticks are long, and one in `20,000 / duration` of the others is timed.
const BUDGET: Budget = Budget {
    share: 0.02,
    call_cost: 50.0,
    representative_cost: 100.0,
    counting_cost: 0.0,
    framing_cost: 0.0,
    representative_bias: 4.0,
    sparsest: 256.0,
    credit: 0.0,
};

struct Node {
    estimator: Estimator,
    progress: Progress,
}

impl Node {
    /// It has had so many calls that their number does not limit how sparsely they are timed.
    fn well_known() -> Self {
        let moment = Moment { now: 70_000, caller: None };
        let progress = Progress { moment, timed: 1 << 20, timed_ticks: 900, untimed: 0 };
        let mut node = Self { estimator: Estimator::default(), progress };
        assert_eq!(node.review(900, true), Next::Time(FIRST_WINDOW));
        node
    }

    /// Its calls take 200 ticks, and come every 250.
    fn estimated() -> Self {
        let mut node = Self::well_known();
        node.window(200, 50, true);
        node
    }

    /// The account's costs are so small beside its allowance that it has no thrift.
    fn review(&mut self, ticks: u64, is_in_debt: bool) -> Next {
        let tiny =
            Budget { share: 0.02e-9, call_cost: 50e-9, representative_cost: 100e-9, ..BUDGET };
        let mut account =
            Account::new(Budget { credit: if is_in_debt { 0.0 } else { 1.0 }, ..tiny });
        self.estimator.review(&mut account, ticks, self.progress, 0.5)
    }

    /// Times 100 calls, each with `idle` ticks after it.
    fn window(&mut self, ticks: u64, idle: u64, is_in_debt: bool) -> Next {
        self.progress.moment.now += 100 * (ticks + idle);
        self.progress.timed += 100;
        self.progress.timed_ticks += 100 * ticks;
        self.review(ticks, is_in_debt)
    }

    /// Skips nine calls, and times one. All that takes `elapsed`, besides the timed call.
    fn representative(&mut self, elapsed: u64, ticks: u64) -> Next {
        self.progress.moment.now += elapsed + ticks;
        self.progress.untimed += 9;
        self.review(ticks, true)
    }

    fn estimate(&self) -> Estimate {
        self.estimator.estimate(&BUDGET).unwrap()
    }
}

#[test]
fn only_short_frequent_calls_on_a_thread_in_debt_are_estimated_and_shorter_ones_more_sparsely() {
    // The median number of calls to skip, if one in so many is timed.
    let median = |calls: f64| Next::Skip((0.5_f64.ln() / (1.0 - 1.0 / calls).ln()) as u64);
    for (ticks, idle, is_in_debt, next) in [
        (200, 0, false, Next::Time(LONGEST_WINDOW)),
        (200, 0, true, median(100.0)),
        (10, 0, true, median(256.0)),
        (4990, 0, true, median(4.0)),
        (5010, 0, true, Next::Time(LONGEST_WINDOW)),
        (10, 256 * 1000, true, median(20.0)),
        (10, 256 * 5010, true, Next::Time(LONGEST_WINDOW)),
    ] {
        assert_eq!(Node::well_known().window(ticks, idle, is_in_debt), next, "{ticks} {idle}");
    }
}

#[test]
fn each_representative_weighs_as_much_as_the_calls_that_it_stands_for() {
    let mut node = Node::estimated();
    assert_eq!((node.estimate().mean, node.estimate().mean_error), (196.0, 201.0));
    // The first representative moves the usual duration an eighth of the way, to 250.
    node.representative(2300, 600);
    node.representative(2300, 100);
    let representatives: [(f64, f64); 3] = [(1.0, 200.0), (99.0, 600.0), (79.0, 100.0)];
    let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
        representatives.iter().map(|&(weight, ticks)| term(weight / 179.0, ticks)).sum()
    };
    let mean: f64 = sum(&|share, ticks| share * ticks);
    let error: f64 = sum(&|share, ticks| (share * (ticks - mean)).powi(2)).sqrt()
        + mean * sum(&|share, _| share * share);
    let found: Estimate = node.estimate();
    assert!(
        (found.mean - (mean - 4.0)).abs() < 0.01 && (found.mean_error - error - 1.0).abs() < 0.01
    );
}

#[test]
fn slow_calls_stay_unexplained_however_many_gaps_have_one() {
    let mut node = Node::estimated();
    (0..100).for_each(|_| _ = node.representative(2300 + 7000, 200));
    // The estimate leaves out the 4 ticks of the probe in each of the 900 untimed calls.
    assert!((node.estimate().unexplained - (100.0 * 7000.0 + 900.0 * 4.0)).abs() < 0.01);
}

#[test]
fn a_long_representative_gives_way_to_the_clock_only_if_the_calls_stay_about_as_long() {
    assert_eq!(Node::estimated().representative(2300, 5010), Next::Time(SUSPICIOUS_WINDOW));
    for (afterwards, has_turned_slow) in [(25_000, true), (24_999, false), (200, false)] {
        let mut node = Node::estimated();
        assert_eq!(node.representative(2_000_000, 100_000), Next::Time(SUSPICIOUS_WINDOW));
        let before: Estimate = node.estimate();
        node.window(afterwards, 0, true);
        // The nine untimed calls are given no more than the long representative took.
        let expected = if has_turned_slow { (196.0, 900_000.0) } else { (before.mean, 0.0) };
        assert_eq!((node.estimate().mean, node.estimate().extra), expected);
    }
}
