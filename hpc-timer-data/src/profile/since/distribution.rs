//! The durations and the history of the calls that finished between two snapshots.

use crate::profile::durations::{Durations, on_grid};
use crate::profile::history::History;

impl Durations {
    /// `None` if no call has finished since.
    pub(super) fn since(mut self, earlier: &Self) -> Option<Self> {
        let count: u64 = self.count.checked_sub(earlier.count).filter(|&count| count > 0)?;
        let sum_ns: u128 = self.sum_ns.saturating_sub(earlier.sum_ns);
        let mean_ns: u64 = u64::try_from(sum_ns / u128::from(count)).unwrap_or(u64::MAX);
        earlier.histogram.iter().for_each(|&(ns, calls)| self.remove_near(ns, calls));
        self.histogram.retain(|bucket| bucket.1 > 0);
        if count == 1 || self.histogram.is_empty() {
            let histogram: Vec<(u64, u64)> = vec![(on_grid(mean_ns), count)];
            let (min_ns, max_ns, deviations_ns2) = (mean_ns, mean_ns, 0.0);
            return Some(Self { count, sum_ns, min_ns, max_ns, deviations_ns2, histogram, ..self });
        }
        // An extreme that the step did not set is known only by its bucket.
        let [lowest, highest] = [0, self.histogram.len() - 1].map(|at| self.histogram[at].0);
        let min_ns: u64 =
            if self.min_ns < earlier.min_ns { self.min_ns } else { lowest.max(self.min_ns) };
        let max_ns: u64 =
            if self.max_ns > earlier.max_ns { self.max_ns } else { highest.min(self.max_ns) };

        // This is the formula by which `add` combines variances, solved for one of the parts.
        let (ours, theirs): (f64, f64) = (count as f64, earlier.count as f64);
        let gap: f64 = sum_ns as f64 / ours - earlier.sum_ns as f64 / theirs;
        let between: f64 = gap * gap * ours * theirs / (ours + theirs);
        let deviations_ns2: f64 = (self.deviations_ns2 - earlier.deviations_ns2 - between).max(0.0);
        let (min_ns, max_ns): (u64, u64) = (min_ns.min(mean_ns), max_ns.max(mean_ns));
        Some(Self { count, sum_ns, min_ns, max_ns, deviations_ns2, ..self })
    }

    /// Takes calls out of the buckets nearest to a duration. A call does not keep its bucket from one
    /// snapshot to the next: a node's latest is exact at first, and the clock's rate is measured anew.
    fn remove_near(&mut self, nanoseconds: u64, mut calls: u64) {
        const NEAR: u64 = 16;
        let reach: u64 = nanoseconds / NEAR + 1;
        let edge = |ns: u64| self.histogram.partition_point(|bucket| bucket.0 < ns);
        let near = edge(nanoseconds.saturating_sub(reach))..edge(nanoseconds.saturating_add(reach));
        let near: &mut [(u64, u64)] = self.histogram.get_mut(near).unwrap_or_default();
        while calls > 0
            && let Some(bucket) =
                near.iter_mut().filter(|it| it.1 > 0).min_by_key(|it| it.0.abs_diff(nanoseconds))
        {
            let taken: u64 = calls.min(bucket.1);
            (bucket.1, calls) = (bucket.1 - taken, calls - taken);
        }
    }
}

impl History {
    /// The slices keep their places in the run, and their width. `None` if no call has finished since, or
    /// if more than the step's `most_calls` seem to have.
    pub(super) fn since(mut self, earlier: &Self, most_calls: u64) -> Option<Self> {
        let mut taken: Vec<(u64, u64, u64)> = earlier.slices_at(self.width_ns).collect();
        match earlier.first.zip(self.first) {
            // A call that began earlier still, on another thread, has finished and is now the first.
            Some((before, now)) if now.start_ns < before.start_ns - before.start_ns / 1000 => {
                taken.push((self.index_of(before.start_ns), before.calls, before.sum_ns));
            }
            Some(_) => self.first = None,
            None => {}
        }
        for (index, calls, sum_ns) in taken {
            if let Ok(at) = self.slices.binary_search_by_key(&index, |slice| slice.0) {
                let (_, our_calls, our_ns) = &mut self.slices[at];
                (*our_calls, *our_ns) =
                    (our_calls.saturating_sub(calls), our_ns.saturating_sub(sum_ns));
            }
        }
        self.slices.retain(|slice| slice.1 > 0);
        (1..=most_calls.into()).contains(&self.calls()).then_some(self)
    }
}
