//! How the calls of one region or one call path changed as the run went on.

use super::history::History;
use super::stats::{Stats, duration};
use std::time::Duration;

/// A trend needs so many calls besides the first, which makes two to a quarter.
const LEAST_CALLS_FOR_TREND: f64 = 8.0;

/// The calls that began in one stretch of the run: see [`Stats::history`].
///
/// ```
/// # use hpc_timer::{region, snapshot};
/// (0..3).for_each(|_| region!("step", {}));
/// for slice in snapshot().region("step").expect("it ran").history() {
///     println!("{:?}: {} calls took {:?}", slice.start()..slice.end(), slice.calls(), slice.time());
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    start: Duration,
    end: Duration,
    calls: u64,
    time: Duration,
}

impl Slice {
    /// When the slice begins, counted from the start of the run or the last reset, without pauses.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", {});
    /// let history = snapshot().region("step").expect("it ran").history();
    /// println!("the first step began after {:?}", history[0].start());
    /// ```
    pub fn start(&self) -> Duration {
        self.start
    }

    /// When the slice ends. Its calls may have gone on for longer.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", {});
    /// let history = snapshot().region("step").expect("it ran").history();
    /// assert!(history[0].start() <= history[0].end());
    /// ```
    pub fn end(&self) -> Duration {
        self.end
    }

    /// How many calls began in the slice. It is never 0.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// (0..3).for_each(|_| region!("step", {}));
    /// let history = snapshot().region("step").expect("it ran").history();
    /// assert_eq!(history.iter().map(|slice| slice.calls()).sum::<u64>(), 3);
    /// ```
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// The sum of those calls' durations.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", {});
    /// let step = snapshot().region("step").expect("it ran");
    /// assert_eq!(step.history()[0].time(), step.inclusive());
    /// ```
    pub fn time(&self) -> Duration {
        self.time
    }
}

impl Stats {
    /// The length of the finished outermost call that began first, on any thread. Where runs or ranks
    /// were merged, it is the mean of their first calls.
    ///
    /// `None` if no call has finished, in a [step](crate::Profile::since) that began after the first
    /// call, and in a profile from a release that kept no history.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// (0..3).for_each(|_| region!("step", {}));
    /// let step = snapshot().region("step").expect("it ran");
    /// assert!(step.min() <= step.first() && step.first() <= step.max());
    /// ```
    pub fn first(&self) -> Option<Duration> {
        let first = self.outermost.history.as_ref()?.first?;
        Some(Duration::from_nanos(first.sum_ns.checked_div(first.calls)?))
    }

    /// The finished outermost calls, by when they began, in at most 64 slices of the run.
    ///
    /// The first call has a slice to itself. The others are of equal width and span the remaining calls,
    /// and those in which no call began are left out. Where [`is_estimate`](Self::is_estimate) is true,
    /// the times are estimates too.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// (0..1000).for_each(|_| region!("step", {}));
    /// let step = snapshot().region("step").expect("it ran");
    /// assert!(step.history().len() <= 64);
    /// assert_eq!(step.history().iter().map(|it| it.time()).sum::<std::time::Duration>(), step.inclusive());
    /// ```
    pub fn history(&self) -> Vec<Slice> {
        let Some(history) = &self.outermost.history else { return Vec::new() };
        let first: Option<Slice> = history.first.zip(self.first()).map(|(first, mean)| {
            let (start, time) = (duration(first.start_ns.into()), duration(first.sum_ns.into()));
            Slice { start, end: start + mean, calls: first.calls, time }
        });
        // No call began before the first, although its slice of the grid may have.
        let earliest: Duration = first.map_or(Duration::ZERO, |it| it.start);
        let edge = |index: f64| duration((index * history.width_ns) as u128).max(earliest);
        let later = history.slices.iter().map(|&(index, calls, sum_ns)| Slice {
            start: edge(index as f64),
            end: edge(index as f64 + 1.0),
            calls,
            time: Duration::from_nanos(sum_ns),
        });
        first.into_iter().chain(later).collect()
    }

    /// The mean call in the last quarter of the calls, over that in the first quarter. The first call
    /// is left out. So 1 is steady, and 2 is twice as slow at the end.
    ///
    /// The calls of one slice of the [`history`](Self::history) count as alike. `None` with fewer than
    /// nine calls, or if they came so close together that both quarters reach into one slice.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// for step in 1..=20 {
    ///     region!("step", { std::thread::sleep(std::time::Duration::from_micros(100 * step)) });
    /// }
    /// if let Some(trend) = snapshot().region("step").and_then(|step| step.trend()) {
    ///     println!("the last steps took {trend:.1} times as long as the early ones");
    /// }
    /// ```
    pub fn trend(&self) -> Option<f64> {
        let [early_ns, late_ns]: [f64; 2] = self.early_and_late_mean_ns()?;
        (early_ns > 0.0).then(|| late_ns / early_ns)
    }

    /// The two means of the [`trend`](Self::trend).
    pub(crate) fn early_and_late_mean_ns(&self) -> Option<[f64; 2]> {
        let History { first, slices, .. } = self.outermost.history.as_ref()?;
        let calls: f64 = slices.iter().map(|slice| slice.1 as f64).sum();
        let processes: u64 = first.map_or(1, |it| it.calls);
        if calls < LEAST_CALLS_FOR_TREND * processes as f64 {
            return None;
        }
        let (early_ns, early_end) = time_of_calls(slices.iter(), calls / 4.0);
        let (late_ns, late_start) = time_of_calls(slices.iter().rev(), calls / 4.0);
        (early_end < late_start).then(|| [early_ns, late_ns].map(|it| it / (calls / 4.0)))
    }
}

/// The time of the first so many `calls` in these slices, and the index of the last slice that they reach.
fn time_of_calls<'a>(
    slices: impl Iterator<Item = &'a (u64, u64, u64)>,
    mut calls: f64,
) -> (f64, u64) {
    let (mut time_ns, mut reached): (f64, u64) = (0.0, 0);
    for &(index, count, sum_ns) in slices {
        let taken: f64 = calls.min(count as f64);
        if taken > 0.0 {
            (time_ns, reached) = (time_ns + sum_ns as f64 * taken / count as f64, index);
        }
        calls -= taken;
    }
    (time_ns, reached)
}
