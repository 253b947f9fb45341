//! Tells a launching thread's waiting from its work.

use super::data::{Data, Grouping, Parallel, Path, Run};
use std::ops::RangeInclusive;

/// The processors were saturated if a path used this share of their time. A larger share shows that
/// they were miscounted, as happens when the thread that counts them is pinned to one.
const SATURATED: RangeInclusive<f64> = 0.8..=1.15;

impl Parallel {
    /// The figures of a path of which only the width is known.
    pub(crate) fn unknown(width: u64) -> Self {
        Self { width, busy_ns: 0, capacity_ns: 0, lost_ns: 0 }
    }
}

impl Run {
    /// The user and system time of all threads.
    pub(crate) fn processor_ns(&self) -> Option<u128> {
        Some(self.user_ns?.saturating_add(self.system_ns?))
    }
}

impl Path {
    /// The part of the self time that went to waiting for other threads, if any ran its children.
    pub fn waiting(&self) -> Option<u128> {
        self.waiting_ns.map(|it| it.min(self.exclusive_ns))
    }

    /// The self time less the waiting.
    pub fn working_ns(&self) -> u128 {
        self.exclusive_ns - self.waiting().unwrap_or(0)
    }
}

impl Data {
    /// Withdraws the efficiency of paths that had more threads than processors, and kept those saturated.
    /// A thread with no task may then have had no processor to run one on. It takes one process's data.
    pub fn allow_for_oversubscription(&mut self) {
        let Some((processors, processor_ns)) = self.run.processors.zip(self.run.processor_ns())
        else {
            return;
        };
        for path in &mut self.paths {
            let Some(parallel) = path.parallel.filter(|it| it.width > processors) else { continue };
            let total_ns: u128 = path.inclusive_ns(Grouping::Path);
            // The rest of the run is taken to have kept between one and all processors busy.
            let rest_ns: f64 = self.run.wall_ns.saturating_sub(total_ns) as f64;
            let share = |busy: f64| {
                (processor_ns as f64 - busy * rest_ns) / (processors as f64 * total_ns as f64)
            };
            let is_saturated: bool =
                share(1.0) >= *SATURATED.start() && share(processors as f64) <= *SATURATED.end();
            if is_saturated && parallel.busy_ns < parallel.capacity_ns / 10 * 9 {
                path.parallel = Some(Parallel::unknown(parallel.width));
            }
        }
    }

    /// Infers the waiting of launchers for which it was not measured, as in an older release's profile.
    /// A launcher is taken to have waited throughout, but for no longer than its workers ran.
    #[cfg(feature = "serde")]
    pub(crate) fn infer_waiting(&mut self) {
        let mut workers_ns: Vec<Option<u128>> = vec![None; self.paths.len()];
        for path in self.paths.iter().filter(|path| path.is_on_other_threads()) {
            if let Some(parent) = path.parent {
                let sum: &mut u128 = workers_ns[parent].get_or_insert(0);
                *sum = sum.saturating_add(path.inclusive_ns(Grouping::Path));
            }
        }
        for (path, workers_ns) in self.paths.iter_mut().zip(workers_ns) {
            if let Some(workers_ns) = workers_ns.filter(|_| path.waiting_ns.is_none()) {
                path.waiting_ns = Some(workers_ns.min(path.exclusive_ns));
                path.waiting_is_estimate = true;
            }
        }
    }
}
