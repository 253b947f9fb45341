//! The estimator's decisions and its arithmetic, one review at a time.

use super::*;

/// Calls of 5,000 ticks are long, and one in `20,000 / duration` of the others is timed.
const BUDGET: Budget = Budget {
    share: 0.02,
    call_cost: 50.0,
    representative_cost: 100.0,
    representative_bias: 5.0,
    sparsest: 256.0,
};

struct Node {
    estimator: Estimator,
    progress: Progress,
}

impl Node {
    fn after_its_first_call() -> Self {
        let progress =
            Progress { now: 70_000, timed: 1, timed_ticks: 900, untimed: 0, thread_calls: 800 };
        let mut estimator = Estimator::default();
        assert_eq!(estimator.review(&BUDGET, 900, progress, 0.5), -FIRST_WINDOW);
        Self { estimator, progress }
    }

    /// Its calls take 200 ticks, and come every 250.
    fn estimated() -> Self {
        let mut node = Self::after_its_first_call();
        node.window(200, 50, 0);
        node
    }

    /// Times 100 calls, each with `idle` ticks and `others` calls beside it. Gives the countdown.
    fn window(&mut self, ticks: u64, idle: u64, others: u64) -> i32 {
        self.progress.now += 100 * (ticks + idle);
        self.progress.timed += 100;
        self.progress.timed_ticks += 100 * ticks;
        self.progress.thread_calls += 100 * (1 + others);
        self.estimator.review(&BUDGET, ticks, self.progress, 0.5)
    }

    /// Skips nine calls, which take `elapsed` in all, and times one.
    fn representative(&mut self, elapsed: u64, ticks: u64) -> i32 {
        self.progress.now += elapsed + ticks;
        self.progress.untimed += 9;
        self.estimator.review(&BUDGET, ticks, self.progress, 0.5)
    }

    fn estimate(&self) -> Estimate {
        self.estimator.estimate(&BUDGET)
    }

    fn delay_after(&self, ticks: u64, calls: u64) -> f64 {
        self.estimate().delay_since_mark(self.progress.now + ticks, self.progress.untimed + calls)
    }
}

#[test]
fn only_short_calls_on_a_thread_over_budget_are_estimated_and_shorter_ones_more_sparsely() {
    // The median number of calls to skip, if one in so many is timed.
    let median = |calls: f64| (0.5_f64.ln() / (1.0 - 1.0 / calls).ln()) as i32;
    for (ticks, idle, others, countdown) in [
        (200, 2301, 0, -WINDOW),
        (200, 2299, 0, median(100.0)),
        (10, 0, 0, median(256.0)),
        (4999, 0, 10, median(4.0)),
        (5000, 0, 10, -WINDOW),
    ] {
        let mut node = Node::after_its_first_call();
        assert_eq!(node.window(ticks, idle, others), countdown, "{ticks} {idle}");
        assert_eq!(node.estimator.is_estimating(), countdown >= 0);
    }
}

#[test]
fn each_representative_weighs_as_much_as_the_calls_that_it_stands_for() {
    let mut node = Node::estimated();
    assert_eq!((node.estimate().mean, node.estimate().mean_error), (195.0, 200.0));
    // The first representative moves the usual duration a sixteenth of the way, to 250.
    node.representative(2250, 1000);
    node.representative(2250, 100);
    let representatives: [(f64, f64); 3] = [(1.0, 200.0), (99.0, 1000.0), (79.0, 100.0)];
    let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
        representatives.iter().map(|&(weight, ticks)| term(weight / 179.0, ticks)).sum()
    };
    let mean: f64 = sum(&|share, ticks| share * ticks);
    let error: f64 = sum(&|share, ticks| (share * (ticks - mean)).powi(2)).sqrt()
        + mean * sum(&|share, _| share * share);
    let found: Estimate = node.estimate();
    assert!((found.mean - (mean - 5.0)).abs() < 1e-9 && (found.mean_error - error).abs() < 1e-9);
}

#[test]
fn a_gap_is_unexplained_past_twice_its_usual_length_and_moves_that_only_a_little() {
    for (elapsed, unexplained, pull) in
        [(3600, 0.0, 150.0), (5000, 0.0, 251.0), (7500, 5000.0, 251.0)]
    {
        let mut node = Node::estimated();
        node.representative(elapsed, 200);
        assert_eq!(node.estimate().unexplained, unexplained);
        let period: f64 = 250.0 + pull / 16.0;
        assert_eq!(node.delay_after(10_000, 10), 10_000.0 - 2.0 * 10.0 * period);
        assert_eq!([node.delay_after(10_000, 0), node.delay_after(100, 10)], [0.0; 2]);
    }
    assert_eq!(Estimate::default().delay_since_mark(10_000, 10), 0.0);
}

#[test]
fn a_long_representative_gives_way_to_the_clock_only_if_the_calls_stay_about_as_long() {
    assert_eq!(Node::estimated().representative(2250, 5000), -SUSPICIOUS_WINDOW);
    for (afterwards, has_turned_slow) in [(25_000, true), (24_999, false), (200, false)] {
        let mut node = Node::estimated();
        node.representative(7500, 200);
        assert_eq!(node.representative(2_000_000, 100_000), -SUSPICIOUS_WINDOW);
        let before: Estimate = node.estimate();
        node.window(afterwards, 0, 0);
        let after: Estimate = node.estimate();
        // The nine untimed calls are given no more than the long representative took.
        let (mean, extra) = if has_turned_slow { (195.0, 900_000.0) } else { (before.mean, 0.0) };
        assert_eq!(
            (after.mean, after.extra, after.unexplained),
            (mean, extra, before.unexplained - extra)
        );
    }
}

#[test]
fn calls_that_turn_slow_do_not_explain_an_earlier_delay() {
    let mut node = Node::estimated();
    node.representative(7500, 200);
    node.representative(4000, 100_000);
    node.window(100_000, 0, 0);
    assert_eq!(node.estimate().unexplained, 5000.0);
}
