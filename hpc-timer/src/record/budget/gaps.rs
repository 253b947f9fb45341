//! Measures the gaps between a node's timed calls, to bound what the untimed calls can have taken.
//!
//! A gap holds untimed calls, and whatever else the caller did between them. The quickest gap shows how
//! little that other work can be. Any time beyond it, and beyond the estimate for the calls, is
//! *unexplained*: it may be other work too, but a slow call could hide in it. Taking the quickest gap,
//! and not the usual one, keeps slow calls that come often from passing for the caller's own work.

/// An instant, by the clock and by the caller's own time.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub(super) now: u64,
    /// The caller's node number and all the ticks that it has had, if its calls are all timed.
    pub(super) caller: Option<(u32, u64)>,
}

impl Moment {
    /// The ticks since `earlier` in which the node could have been called.
    pub(super) fn since(self, earlier: Self) -> f64 {
        let passed: u64 = self.now.saturating_sub(earlier.now);
        match self.caller.zip(earlier.caller) {
            Some(((node, ticks), (earlier_node, earlier_ticks))) if node == earlier_node => {
                passed.min(ticks.saturating_sub(earlier_ticks)) as f64
            }
            _ => passed as f64,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Gaps {
    count: f64,
    ticks: f64,
    untimed_calls: f64,
    /// The least time from one call to the next in any gap, and the shortest representative.
    least_period: f64,
    least_duration: f64,
}

impl Gaps {
    /// Starts from the mean period and duration of a window of timed calls.
    pub(super) fn after_window(least_period: f64, least_duration: f64) -> Self {
        Self { count: 0.0, ticks: 0.0, untimed_calls: 0.0, least_period, least_duration }
    }

    /// Takes in `elapsed` ticks that held `skipped` untimed calls and then a timed one of `duration`.
    pub(super) fn add(&mut self, elapsed: f64, skipped: f64, duration: f64) {
        self.least_period = self.least_period.min(elapsed / (skipped + 1.0));
        self.least_duration = self.least_duration.min(duration);
        if skipped > 0.0 {
            self.count += 1.0;
            self.ticks += elapsed - duration;
            self.untimed_calls += skipped;
        }
    }

    /// The least that the caller does between two calls.
    fn other_work(&self) -> f64 {
        (self.least_period - self.least_duration).max(0.0)
    }

    /// The time from one call to the next that is accounted for, if a call takes `mean`.
    pub(super) fn period(&self, mean: f64) -> f64 {
        self.other_work() + mean
    }

    pub(super) fn unexplained(&self, mean: f64) -> f64 {
        self.ticks - self.untimed_calls * self.period(mean) - self.count * self.other_work()
    }
}
