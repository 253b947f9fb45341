//! The timer's own cost in a profile, and the profile with that cost taken out.

use super::data::OverRanks;
use super::data::{Calls, Data, Grouping, Path, Probe, Run};
use super::durations::histogram;

/// A program is *crowded* if this many paths of tiny functions have had this many calls each.
const CROWD_PATHS: usize = 16;
const CROWD_CALLS: u64 = 1000;
/// A function is tiny if its own work takes less than this.
const TINY_NS: f64 = 50.0;
/// What crowding adds to a counted call and to a timed one, as multiples of their calibrated costs. These
/// are fitted to the benchmark's whole programs.
const CROWDING_WHEN_COUNTED: f64 = 2.0;
const CROWDING_WHEN_TIMED: f64 = 0.5;
/// The allowance for crowding takes the overhead no higher than this share of the run.
const MOST_WITH_CROWDING: f64 = 0.8;

impl Run {
    /// The share of the run that was overhead.
    pub(crate) fn overhead_share(&self) -> Option<f64> {
        Some(self.share(self.overhead_ns?))
    }

    /// The run's processor time, or its wall time if that is longer. Waiting for a processor is left
    /// out, or a busy machine would make the overhead look small.
    fn length_ns(&self) -> u128 {
        let processor_ns: u128 =
            self.user_ns.unwrap_or(0).saturating_add(self.system_ns.unwrap_or(0));
        processor_ns.max(self.wall_ns.saturating_sub(self.queued_ns.unwrap_or(0))).max(1)
    }

    /// This time as a share of the run.
    pub(crate) fn share(&self, nanoseconds: u128) -> f64 {
        (nanoseconds as f64 / self.length_ns() as f64).min(1.0)
    }

    /// Whether the calls that were only counted cost more than the budget allows for all.
    pub(crate) fn is_counting_over_budget(&self) -> bool {
        let percent = self.budget.as_ref().and_then(|it| it.strip_suffix('%')?.parse::<f64>().ok());
        percent.zip(self.counting_ns).is_some_and(|(percent, it)| 100.0 * self.share(it) > percent)
    }
}

impl Probe {
    fn whole_ns(&self) -> f64 {
        (self.inside_ps as f64 + self.outside_ps as f64) / 1e3
    }
}

impl Path {
    /// Whether a call's self time, less the overhead in it, is under this many nanoseconds.
    fn has_less_work_than(&self, nanoseconds: f64) -> bool {
        let work_ns: u128 = self.exclusive_ns.saturating_sub(self.overhead.exclusive_ns);
        (work_ns as f64) < nanoseconds * self.calls() as f64
    }

    /// The share of this path's inclusive time that is overhead.
    pub(crate) fn overhead_share(&self) -> f64 {
        (self.overhead.inclusive_ns as f64 / self.inclusive_ns(Grouping::Path).max(1) as f64)
            .min(1.0)
    }
}

impl Data {
    /// Adds to the run's overhead what probes cost in a crowded program beyond their calibration.
    ///
    /// The calibration is one probe in a loop. Hundreds of probes miss the caches and the branch
    /// predictor, and make real calls of functions that would have been inlined.
    pub fn allow_for_crowding(&mut self) {
        let is_tiny = |path: &&Path| {
            self.regions[path.region].function
                && path.calls() >= CROWD_CALLS
                && path.has_less_work_than(TINY_NS)
        };
        let tiny: Vec<&Path> = self.paths.iter().filter(is_tiny).collect();
        let Some(overhead_ns) = self.run.overhead_ns.filter(|_| tiny.len() >= CROWD_PATHS) else {
            return;
        };
        let calls: f64 = tiny.iter().map(|path| path.calls() as f64).sum();
        // Recursive calls go with the counted ones, since the direct ones read no clock.
        let outermost = tiny.iter().flat_map(|path| path.outermost_in(Grouping::Path));
        let timed: f64 = outermost.map(|it| it.count.saturating_sub(it.untimed) as f64).sum();
        let room_ns: f64 = MOST_WITH_CROWDING * self.run.length_ns() as f64 - overhead_ns as f64;
        let probe_ns: f64 = self.run.probe.map_or(0.0, |probe| probe.whole_ns());
        let for_timed: f64 = CROWDING_WHEN_TIMED * probe_ns * timed;
        let for_counted: f64 = CROWDING_WHEN_COUNTED * self.counted_call_ns() * (calls - timed);
        let added_ns: f64 = (for_counted + for_timed).min(room_ns).max(0.0);
        self.run.overhead_ns = Some(overhead_ns + added_ns as u128);
        self.run.crowding_ns = Some(added_ns as u128);
        if let Some(counting_ns) = &mut self.run.counting_ns {
            *counting_ns += (added_ns * for_counted / (for_counted + for_timed)) as u128;
        }
    }

    /// The mean cost of a call that was only counted, or 0 if there was none.
    fn counted_call_ns(&self) -> f64 {
        let untimed = |path: &Path| -> f64 {
            let outermost = path.outermost_in(Grouping::Path).map(|calls| calls.untimed as f64);
            outermost.sum::<f64>() + path.recursive_calls as f64
        };
        self.run.counting_ns.unwrap_or(0) as f64
            / self.paths.iter().map(untimed).sum::<f64>().max(1.0)
    }

    /// Whether the true overhead is likely to be above the estimate. That is so if a good part of it
    /// comes from regions with less work than a probe. Without their probes, the compiler would have
    /// inlined and vectorised them, and no calibration can see that loss.
    pub(crate) fn is_overhead_a_lower_bound(&self) -> bool {
        let Some((overhead_ns, probe)) = self.run.overhead_ns.zip(self.run.probe) else {
            return false;
        };
        let tiny = self.paths.iter().filter(|path| path.has_less_work_than(probe.whole_ns()));
        let tiny_ns: f64 = tiny.map(|path| path.overhead.probes_ns as f64).sum();
        tiny_ns + self.run.crowding_ns.unwrap_or(0) as f64 > overhead_ns as f64 / 4.0
    }

    /// Subtracts the timer's estimated cost from the times, none of which goes below 0.
    ///
    /// Overhead is known only for a whole path, so each thread and each rank loses the same share
    /// of its time.
    pub fn without_overhead(mut self) -> Self {
        // The allowance for crowding stays, since no path knows its part of it.
        let [all_ns, crowding_ns] =
            [self.run.overhead_ns, self.run.crowding_ns].map(|it| it.unwrap_or(0));
        self.run.wall_ns =
            less(self.run.wall_ns, self.run.share(all_ns.saturating_sub(crowding_ns)));
        for path in &mut self.paths {
            let share: f64 = path.overhead_share();
            path.calls_mut().for_each(|calls| shorten(calls, share));
            let exclusive_ns: u128 = path.exclusive_ns.saturating_sub(path.overhead.exclusive_ns);
            let exclusive_ns: u128 = exclusive_ns.min(path.inclusive_ns(Grouping::Path));
            let exclusive_share: f64 =
                (path.exclusive_ns - exclusive_ns) as f64 / path.exclusive_ns.max(1) as f64;
            path.exclusive_ns = exclusive_ns;
            path.waiting_ns = path.waiting();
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
    if let Some(history) = &mut calls.history {
        let first = history.first.iter_mut().map(|it| (it.calls, &mut it.sum_ns));
        for (calls, sum_ns) in first.chain(history.slices.iter_mut().map(|it| (it.1, &mut it.2))) {
            *sum_ns = sum_ns.saturating_sub(each.saturating_mul(calls));
        }
    }
    if let Some(durations) = &mut calls.durations {
        durations.sum_ns = less(durations.sum_ns, share);
        durations.min_ns = durations.min_ns.saturating_sub(each);
        durations.max_ns = durations.max_ns.saturating_sub(each);
        durations.histogram = histogram(
            durations.histogram.iter().map(|&(ns, calls)| (ns.saturating_sub(each), calls)),
        );
    }
}
