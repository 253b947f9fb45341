//! Decides which calls of a short and frequent node are timed, and estimates what the others took.
//!
//! At first every call is timed, in *windows* that grow. If a window ends while the thread's account is
//! in debt, and its calls were short and frequent, the node is *estimated*: only a few calls are timed,
//! as *representatives* of the rest. Each call's chance of being one is known, and is chosen before the
//! call, so no pattern in the calls can bias the estimate.

use super::account::{Account, Budget};
use super::gaps::{Gaps, Moment};
use hpc_timer_data::aggregate::{Estimate, GapStart};

/// How many calls a window has: the first one, the longest, and one that follows a long representative.
const FIRST_WINDOW: u32 = 4;
const LONGEST_WINDOW: u32 = 250;
const SUSPICIOUS_WINDOW: u32 = 32;
/// Timing a rare call costs the thread little, however short the call is. So a call counts as lasting at
/// least the time between calls, divided by this.
const PERIOD_PER_DURATION: f64 = 256.0;

/// What happens to a node's calls until its next review.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Next {
    Time(u32),
    Skip(u64),
}

/// Calls this long are timed. With no thrift, timing one path of them takes the planned share. Exact rows
/// near the root bound all the estimates below them, so the thrift has only so much say here.
fn long(account: &Account) -> f64 {
    const MOST_NESTED_PATHS: f64 = 16.0;
    account.thrift().min(MOST_NESTED_PATHS) * account.budget.call_cost / account.planned_share()
}

/// A node's running totals at the end of a call.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub(super) moment: Moment,
    pub(super) timed: u64,
    pub(super) timed_ticks: u64,
    pub(super) untimed: u64,
}

impl Progress {
    /// The mean time by the clock from one call to the next, since `mark`.
    fn period_since(&self, mark: &Self) -> f64 {
        let calls: u64 = (self.timed + self.untimed).saturating_sub(mark.timed + mark.untimed);
        self.moment.now.saturating_sub(mark.moment.now) as f64 / calls.max(1) as f64
    }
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
    /// How much longer than usual the gap before it was.
    delay: f64,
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
    /// This is `None` until the node is first estimated.
    gaps: Option<Gaps>,
    outlier: Option<Outlier>,
    /// Ticks to add to the estimate, for calls that turned slow inside a gap.
    extra: f64,
}

impl Estimator {
    /// Takes in a call that lasted `ticks`, and says what to do with the next ones. `random` is in (0, 1].
    pub(super) fn review(
        &mut self,
        account: &mut Account,
        ticks: u64,
        progress: Progress,
        random: f64,
    ) -> Next {
        let Some(mark) = self.settle(account, progress) else { return Next::Time(FIRST_WINDOW) };
        let window: Option<u32> = match self.calls_per_representative {
            Some(calls) => self.take_representative(account, calls, ticks as f64, mark, progress),
            None => self.judge_window(account, mark, progress),
        };
        self.calls_per_representative =
            window.is_none().then(|| self.sparseness(account, progress.timed + progress.untimed));
        match self.calls_per_representative {
            // The number of calls to skip is geometric, which gives each call the same chance.
            Some(calls) => Next::Skip((random.ln() / (-1.0 / calls).ln_1p()) as u64),
            None => Next::Time(window.unwrap_or(LONGEST_WINDOW)),
        }
    }

    /// Does as `review`, for calls that enter an open path again by way of other regions. Their times
    /// overlap, and a few outer ones outweigh all the rest, so no representative can stand for them.
    /// They are timed for as long as the thread can afford it, and then only counted.
    pub(super) fn review_reentry(&mut self, account: &mut Account, progress: Progress) -> Next {
        let mark: Option<Progress> = self.settle(account, progress);
        let is_frequent: bool = progress.timed > LONGEST_WINDOW.into()
            && mark.is_some_and(|mark| progress.period_since(&mark) < long(account));
        match is_frequent && account.is_in_debt() {
            true => Next::Skip(u64::MAX),
            false => Next::Time(LONGEST_WINDOW / 2),
        }
    }

    /// Pays for the calls since the last review, and gives the totals as they were then.
    fn settle(&mut self, account: &mut Account, progress: Progress) -> Option<Progress> {
        let mark: Option<Progress> = self.mark.replace(progress);
        let Progress { timed, untimed, .. } = mark.unwrap_or_default();
        account.charge((account.budget.representative_cost - account.budget.call_cost).max(0.0));
        account.settle(
            progress.moment.now,
            progress.timed.saturating_sub(timed),
            progress.untimed.saturating_sub(untimed),
        );
        mark
    }

    /// How long a call counts as lasting, when the budget is shared out.
    fn importance(&self) -> f64 {
        self.duration.max(self.period / PERIOD_PER_DURATION).max(1.0)
    }

    /// Chooses the calls per representative, for a node that has had `calls`. With no thrift, the
    /// representatives of one busy path take half the planned share. A node with few calls gets more,
    /// so that each estimate rests on several.
    fn sparseness(&self, account: &Account, calls: u64) -> f64 {
        let (Budget { representative_cost, sparsest, .. }, thrift) =
            (account.budget, account.thrift());
        // While there is credit, a path that takes little of its thread's time may use some of that.
        let spare: f64 = if account.is_in_debt() { 0.0 } else { self.period / 2.0 };
        let affordable: f64 = 2.0 * thrift * representative_cost
            / (account.planned_share() * self.importance().max(spare));
        affordable.min(calls as f64 / (32.0 / thrift).max(1.0)).clamp(2.0, sparsest)
    }

    /// Looks at a window that has ended. Gives the length of the next one, or `None` to estimate.
    fn judge_window(
        &mut self,
        account: &Account,
        mark: Progress,
        progress: Progress,
    ) -> Option<u32> {
        let calls = progress.timed.saturating_sub(mark.timed).max(1) as f64;
        self.duration = progress.timed_ticks.wrapping_sub(mark.timed_ticks) as f64 / calls;
        self.period = progress.period_since(&mark);
        // The calls have turned slow, so the clock tells more than the one representative did.
        if let Some(outlier) = self.outlier.take().filter(|it| self.duration >= it.ticks / 4.0) {
            self.sums = outlier.sums_before;
            self.extra += outlier.delay;
        }
        if !account.is_in_debt() || self.importance() >= long(account) {
            return Some(progress.timed.clamp(FIRST_WINDOW.into(), LONGEST_WINDOW.into()) as u32);
        }
        if self.gaps.is_none() {
            // The window's mean serves as the estimate until the first representative.
            self.sums = self.sums.plus(1.0, self.duration);
            let period: f64 = progress.moment.since(mark.moment) / calls;
            self.gaps = Some(Gaps::after_window(period, self.duration));
        }
        None
    }

    /// Takes in a representative. If it was long, this gives the length of a window to time next.
    fn take_representative(
        &mut self,
        account: &Account,
        calls: f64,
        ticks: f64,
        mark: Progress,
        progress: Progress,
    ) -> Option<u32> {
        let skipped = progress.untimed.saturating_sub(mark.untimed) as f64;
        let (elapsed, sums_before) = (progress.moment.since(mark.moment), self.sums);
        let gaps: &mut Gaps = self.gaps.as_mut()?;
        let usual: f64 = (skipped + 1.0) * gaps.period(self.duration);
        gaps.add(elapsed, skipped, ticks);
        self.sums = self.sums.plus(calls - 1.0, ticks);
        if ticks < long(account).max(4.0 * self.duration) {
            self.duration += (ticks - self.duration) / 8.0;
            self.period += (progress.period_since(&mark) - self.period) / 8.0;
            // Once the thread can afford it again, calls this long go back to being timed.
            return (self.importance() >= 2.0 * long(account)).then_some(SUSPICIOUS_WINDOW);
        }
        let delay: f64 = (elapsed - ticks - usual).clamp(0.0, skipped * ticks);
        self.outlier = Some(Outlier { ticks, sums_before, delay });
        Some(SUSPICIOUS_WINDOW)
    }

    /// Gives `None` if the node has never been estimated.
    pub(super) fn estimate(&self, budget: &Budget) -> Option<Estimate> {
        let (Sums { w, wd, ww, wwd, wwdd }, gaps, mark) = (self.sums, self.gaps?, self.mark?);
        let mean: f64 = wd / w;
        let scatter: f64 = (wwdd - 2.0 * mean * wwd + mean * mean * ww).max(0.0);
        // One or two representatives show no scatter, which is not to say that there is none.
        let ignorance: f64 = mean * ww / (w * w);
        // The probe's own part in a representative is taken off, but it is known only roughly.
        let bias_error: f64 = budget.representative_bias / 4.0;
        let net: f64 = (mean - budget.representative_bias).max(0.0);
        Some(Estimate {
            mean: net,
            mean_error: scatter.sqrt() / w + ignorance + bias_error,
            weight: ww / w,
            extra: self.extra,
            unexplained: gaps.unexplained(net) - self.extra,
            period: gaps.period(net),
            mark: GapStart {
                now: mark.moment.now as f64,
                caller_ticks: mark.moment.caller.map_or(0.0, |(_, ticks)| ticks as f64),
                untimed: mark.untimed as f64,
            },
        })
    }
}

#[cfg(all(test, not(loom)))]
mod tests;
