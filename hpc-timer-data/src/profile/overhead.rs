//! The timer's own cost in a profile, and the profile with that cost taken out.

use super::data::OverRanks;
use super::data::{Calls, Data, Grouping, Path, Run};
use super::durations::histogram;

impl Run {
    /// The share of the run that was overhead: of its processor time, or of its wall time if that
    /// is longer.
    pub(crate) fn overhead_share(&self) -> Option<f64> {
        let processor_ns: u128 =
            self.user_ns.unwrap_or(0).saturating_add(self.system_ns.unwrap_or(0));
        Some((self.overhead_ns? as f64 / processor_ns.max(self.wall_ns).max(1) as f64).min(1.0))
    }
}

impl Path {
    /// The share of this path's inclusive time that is overhead.
    pub(crate) fn overhead_share(&self) -> f64 {
        (self.overhead.inclusive_ns as f64 / self.inclusive_ns(Grouping::Path).max(1) as f64)
            .min(1.0)
    }
}

impl Data {
    /// Subtracts the timer's estimated cost from the times, none of which goes below 0.
    ///
    /// Overhead is known only for a whole path, so each thread and each rank loses the same share
    /// of its time.
    pub fn without_overhead(mut self) -> Self {
        self.run.wall_ns = less(self.run.wall_ns, self.run.overhead_share().unwrap_or(0.0));
        for path in &mut self.paths {
            let share: f64 = path.overhead_share();
            path.calls_mut().for_each(|calls| shorten(calls, share));
            let exclusive_ns: u128 = path.exclusive_ns.saturating_sub(path.overhead.exclusive_ns);
            let exclusive_ns: u128 = exclusive_ns.min(path.inclusive_ns(Grouping::Path));
            let exclusive_share: f64 =
                (path.exclusive_ns - exclusive_ns) as f64 / path.exclusive_ns.max(1) as f64;
            path.exclusive_ns = exclusive_ns;
            path.overhead = Default::default();
            if let Some(OverRanks { sum_ns, min_ns, max_ns, slowest_ns, .. }) = &mut path.over_ranks
            {
                [sum_ns, min_ns, max_ns, slowest_ns]
                    .into_iter()
                    .for_each(|it| *it = less(*it, share));
            }
            path.folded_callers
                .iter_mut()
                .for_each(|it| it.inclusive_ns = less(it.inclusive_ns, share));
            for thread in &mut path.threads {
                thread.inclusive_ns = less(thread.inclusive_ns, share);
                thread.exclusive_ns =
                    less(thread.exclusive_ns, exclusive_share).min(thread.inclusive_ns);
                if let Some(spread) = &mut thread.spread {
                    (spread.min_ns, spread.max_ns) =
                        (less(spread.min_ns, share), less(spread.max_ns, share));
                }
            }
        }
        self
    }
}

fn less(nanoseconds: u128, share: f64) -> u128 {
    nanoseconds.saturating_sub((nanoseconds as f64 * share).round() as u128)
}

/// Takes `share` off the calls' total time, as an equal amount from each call.
fn shorten(calls: &mut Calls, share: f64) {
    let shorter_ns: u128 = less(calls.inclusive_ns, share);
    let each = ((calls.inclusive_ns - shorter_ns) / u128::from(calls.count.max(1))) as u64;
    calls.inclusive_ns = shorter_ns;
    if let Some(durations) = &mut calls.durations {
        durations.sum_ns = less(durations.sum_ns, share);
        durations.min_ns = durations.min_ns.saturating_sub(each);
        durations.max_ns = durations.max_ns.saturating_sub(each);
        durations.histogram = histogram(
            durations.histogram.iter().map(|&(ns, calls)| (ns.saturating_sub(each), calls)),
        );
    }
}
