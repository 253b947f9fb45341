//! Decides which calls of a short and frequent node are timed, and estimates what the others took.
//!
//! At first every call is timed, in *windows* of many calls. If a window shows that this costs more
//! than the budget, the node is *estimated*: only a few calls are timed, as *representatives* of
//! the rest. Each call has the same known chance of being one, whatever came before, so no pattern
//! in the calls can bias the estimate.
//!
//! The clock also measures the *gap* between two representatives. A gap that is much longer than
//! its calls explain may hide a slow call, and so adds to the estimate's error.

use hpc_timer_data::aggregate::{Costs, Estimate};

/// How many calls a window has: the first one, a later one, and one that follows a long representative.
pub(crate) const FIRST_WINDOW: i32 = 1000;
const WINDOW: i32 = 250;
const SUSPICIOUS_WINDOW: i32 = 32;

/// How much timing may cost, and what it does cost. Times are in ticks.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// The share of a thread's time that probes may take.
    pub(crate) share: f64,
    /// What timing a call costs, and what timing a representative does.
    pub(crate) call_cost: f64,
    pub(crate) representative_cost: f64,
    /// The part of `representative_cost` that a representative's own duration includes.
    pub(crate) representative_bias: f64,
    /// At least one call in this many is timed, on average.
    pub(crate) sparsest: f64,
}

impl Budget {
    /// `share` is the part of a thread's time that probes may take, such as 0.02.
    pub(crate) fn new(costs: &Costs, share: f64) -> Self {
        Self {
            share,
            call_cost: costs.plain.whole,
            // A representative is rare, so the processor has not predicted it.
            representative_cost: 2.0 * costs.general.whole,
            representative_bias: costs.general.inside,
            // A representative that reads counters costs dozens of plain ones.
            sparsest: if costs.count_biases.is_empty() { 256.0 } else { 8192.0 },
        }
    }

    /// Calls this long are always timed.
    fn long(&self) -> f64 {
        2.0 * self.call_cost / self.share
    }

    /// Representatives get a quarter of the budget. The rest is for counting calls, and for nested
    /// regions.
    fn calls_per_representative(&self, duration: f64) -> f64 {
        (4.0 * self.representative_cost / (self.share * duration.max(1.0)))
            .clamp(2.0, self.sparsest)
    }
}

/// A node's and its thread's running totals at the end of a call.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub(super) now: u64,
    pub(super) timed: u64,
    pub(super) timed_ticks: u64,
    pub(super) untimed: u64,
    pub(super) thread_calls: u64,
}

/// The representatives' durations `d`, each weighted by the untimed calls `w` that it stands for.
#[derive(Clone, Copy, Default)]
struct Sums {
    w: f64,
    wd: f64,
    ww: f64,
    wwd: f64,
    wwdd: f64,
}

impl Sums {
    fn plus(self, w: f64, d: f64) -> Self {
        let (ww, wd) = (w * w, w * d);
        Self {
            w: self.w + w,
            wd: self.wd + wd,
            ww: self.ww + ww,
            wwd: self.wwd + ww * d,
            wwdd: self.wwdd + wd * wd,
        }
    }
}

/// A long representative, which may be one of a kind or the first of many.
struct Outlier {
    ticks: f64,
    sums_before: Sums,
    /// How much longer than usual the gap before it was, and what `unexplained` got of that.
    delay: f64,
    unexplained: f64,
}

#[derive(Default)]
pub(super) struct Estimator {
    /// The totals at the last review.
    mark: Option<Progress>,
    /// One call in this many is a representative, on average. It is `None` while every call is timed.
    calls_per_representative: Option<f64>,
    /// Moving averages of a call's duration, and of the time from one call to the next.
    duration: f64,
    period: f64,
    sums: Sums,
    outlier: Option<Outlier>,
    /// Ticks to add to the estimate, for calls that turned slow inside a gap.
    extra: f64,
    /// Ticks of gaps that were too long for their calls, which go into the error.
    unexplained: f64,
}

impl Estimator {
    pub(super) fn is_estimating(&self) -> bool {
        self.calls_per_representative.is_some()
    }

    /// Takes in a call that lasted `ticks`, and gives the node's next countdown. `random` is in (0,
    /// 1].
    pub(super) fn review(
        &mut self,
        budget: &Budget,
        ticks: u64,
        progress: Progress,
        random: f64,
    ) -> i32 {
        let Some(mark) = self.mark else {
            self.mark = Some(progress);
            return -FIRST_WINDOW;
        };
        let window: Option<i32> = match self.calls_per_representative {
            Some(calls) => self.take_representative(budget, calls, ticks as f64, progress),
            None => self.judge_window(budget, mark, progress),
        };
        self.mark = Some(progress);
        self.calls_per_representative =
            window.is_none().then(|| budget.calls_per_representative(self.duration));
        match self.calls_per_representative {
            // The number of calls to skip is geometric, which gives each call the same chance.
            Some(calls) => (random.ln() / (-1.0 / calls).ln_1p()) as i32,
            None => -window.unwrap_or(WINDOW),
        }
    }

    /// Looks at a window that has ended. Gives the length of the next one, or `None` to estimate.
    fn judge_window(&mut self, budget: &Budget, mark: Progress, progress: Progress) -> Option<i32> {
        let calls = progress.timed.saturating_sub(mark.timed).max(1) as f64;
        let elapsed = progress.now.saturating_sub(mark.now) as f64;
        self.duration = progress.timed_ticks.wrapping_sub(mark.timed_ticks) as f64 / calls;
        let is_long: bool = self.duration >= budget.long();
        match self.outlier.take() {
            // The calls have turned slow, so the clock tells more than the one representative did.
            Some(outlier) if is_long && self.duration >= outlier.ticks / 4.0 => {
                self.sums = outlier.sums_before;
                self.extra += outlier.delay;
                self.unexplained -= outlier.unexplained.min(outlier.delay);
            }
            Some(_) => {}
            None => self.period = elapsed / calls,
        }
        let thread_cost: f64 =
            (progress.thread_calls - mark.thread_calls) as f64 * budget.call_cost;
        if is_long || thread_cost <= budget.share * elapsed {
            return Some(WINDOW);
        }
        if self.sums.w == 0.0 {
            // The window's mean serves as the estimate until the first representative.
            self.sums = self.sums.plus(1.0, self.duration);
        }
        None
    }

    /// Takes in a representative. If it was long, this gives the length of a window to time next.
    fn take_representative(
        &mut self,
        budget: &Budget,
        calls: f64,
        ticks: f64,
        progress: Progress,
    ) -> Option<i32> {
        let (sums_before, unexplained_before) = (self.sums, self.unexplained);
        let (skipped, delay) =
            self.close_gap(Progress { now: progress.now.saturating_sub(ticks as u64), ..progress });
        self.sums = self.sums.plus(calls - 1.0, ticks);
        if ticks < budget.long() {
            self.duration += (ticks - self.duration) / 16.0;
            return None;
        }
        let (delay, unexplained) =
            (delay.min(skipped * ticks), self.unexplained - unexplained_before);
        self.outlier = Some(Outlier { ticks, sums_before, delay, unexplained });
        Some(SUSPICIOUS_WINDOW)
    }

    /// Compares the time since the last review with the untimed calls in it. Gives their number,
    /// and how much longer than usual they took.
    pub(super) fn close_gap(&mut self, progress: Progress) -> (f64, f64) {
        let Some(mark) = self.mark.replace(progress) else { return (0.0, 0.0) };
        let skipped = progress.untimed.saturating_sub(mark.untimed) as f64;
        let elapsed = progress.now.saturating_sub(mark.now) as f64;
        if skipped == 0.0 {
            return (0.0, 0.0);
        }
        let usual: f64 = (skipped + 1.0) * self.period.max(self.duration);
        let delay: f64 = (elapsed - usual).max(0.0);
        if delay > usual {
            self.unexplained += delay;
        }
        // The period rises only slowly, so that one delay does not pass for the new normal.
        self.period += ((elapsed / skipped).min(2.0 * self.period + 1.0) - self.period) / 16.0;
        (skipped, delay)
    }

    pub(super) fn estimate(&self, budget: &Budget) -> Estimate {
        let Sums { w, wd, ww, wwd, wwdd } = self.sums;
        if w == 0.0 {
            return Estimate::default();
        }
        let mean: f64 = wd / w;
        let scatter: f64 = (wwdd - 2.0 * mean * wwd + mean * mean * ww).max(0.0);
        // One or two representatives show no scatter, which is not to say that there is none.
        let ignorance: f64 = mean * ww / (w * w);
        Estimate {
            mean: (mean - budget.representative_bias).max(0.0),
            mean_error: scatter.sqrt() / w + ignorance,
            extra: self.extra,
            unexplained: self.unexplained,
            mark: self.mark.map_or([0.0; 3], |it| {
                [it.now as f64, it.untimed as f64, self.period.max(self.duration)]
            }),
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests;
