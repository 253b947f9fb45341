//! Tells a launching thread's waiting from its work.

use super::data::{Data, Grouping, Path};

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
    /// Infers the waiting of launchers for which it was not measured, as in an older release's profile.
    /// A launcher is taken to have waited throughout, but for no longer than its workers ran.
    pub(crate) fn infer_waiting(&mut self) {
        let mut workers_ns: Vec<Option<u128>> = vec![None; self.paths.len()];
        for path in self.paths.iter().filter(|path| path.on_workers) {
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
