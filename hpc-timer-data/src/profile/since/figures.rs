//! Takes one call path's figures at an earlier snapshot from those at a later one.
//!
//! Differences saturate, since estimates are revised and the clock's rate is measured anew.

use super::run::Joint;
use crate::profile::data::{Calls, Counter, Grouping, Overhead, Parallel, Path, ThreadShare, Work};
use std::collections::BTreeMap;

impl Path {
    /// `threads` and `paths` map the earlier snapshot's indexes to ours.
    pub(super) fn subtract(
        &mut self,
        earlier: &Path,
        threads: &[Option<usize>],
        paths: &[Option<usize>],
    ) {
        let is_resumed: bool = self.is_resumed;
        for (ours, theirs) in self.pairs_of_calls(earlier) {
            ours.subtract(theirs, is_resumed);
        }
        self.in_other_tag.take_if(|calls| calls.is_empty());
        self.in_other_path.take_if(|calls| calls.is_empty());
        self.recursive_calls = self.recursive_calls.saturating_sub(earlier.recursive_calls);
        if !self.has_run() {
            let Self { parent, section, region, first_start_ns, .. } = *self;
            let kinds: [bool; 3] = [self.on_workers, self.is_measured, self.is_resumed];
            *self = Self { parent, section, region, first_start_ns, ..Self::default() };
            [self.on_workers, self.is_measured, self.is_resumed] = kinds;
            return;
        }
        let inclusive_ns: u128 = self.inclusive_ns(Grouping::Path);
        self.exclusive_ns =
            self.exclusive_ns.saturating_sub(earlier.exclusive_ns).min(inclusive_ns);
        self.waiting_ns =
            self.waiting_ns.map(|it| it.saturating_sub(earlier.waiting_ns.unwrap_or(0)));
        self.overhead.subtract(&earlier.overhead);
        self.parallel = self.parallel.and_then(|it| it.since(earlier.parallel, inclusive_ns));
        self.over_ranks = None;
        subtract_counters(&mut self.counters, &earlier.counters);
        if let Some((ours, theirs)) = self.samples.as_mut().zip(earlier.samples.as_ref()) {
            ours.subtract(theirs);
        }
        for theirs in &earlier.folded_callers {
            for ours in
                self.folded_callers.iter_mut().filter(|it| Some(it.path) == paths[theirs.path])
            {
                ours.calls = ours.calls.saturating_sub(theirs.calls);
                ours.inclusive_ns = ours.inclusive_ns.saturating_sub(theirs.inclusive_ns);
            }
        }
        self.folded_callers.retain(|caller| caller.calls > 0);
        self.subtract_shares(earlier, threads);
    }

    fn subtract_shares(&mut self, earlier: &Path, threads: &[Option<usize>]) {
        for theirs in &earlier.threads {
            let place =
                self.threads.binary_search_by_key(&threads[theirs.thread], |it| Some(it.thread));
            place.into_iter().for_each(|at| self.threads[at].subtract(theirs));
        }
        // A thread that began no call has taken part only if it was in one already.
        let was_open: bool =
            self.is_resumed || self.outermost_in(Grouping::Path).any(|calls| calls.carried > 0);
        self.threads.retain(|share| share.calls > 0 || (was_open && share.inclusive_ns > 0));

        // Unless the step set a record, the threads of its extremes are a guess from the threads' means.
        let mean = |it: &&ThreadShare| it.inclusive_ns / u128::from(it.calls.max(1));
        let ends = self.threads.iter().min_by_key(mean).zip(self.threads.iter().max_by_key(mean));
        let Some((fastest, slowest)) = ends.map(|(a, b)| (a.thread, b.thread)) else { return };
        for (ours, theirs) in self.pairs_of_calls(earlier) {
            let Some((ours, theirs)) = ours.durations.as_mut().zip(theirs.durations.as_ref())
            else {
                continue;
            };
            ours.min_thread = if ours.min_ns < theirs.min_ns { ours.min_thread } else { fastest };
            ours.max_thread = if ours.max_ns > theirs.max_ns { ours.max_thread } else { slowest };
        }
    }

    /// Each set of calls that both paths have.
    fn pairs_of_calls<'a>(
        &'a mut self,
        other: &'a Path,
    ) -> impl Iterator<Item = (&'a mut Calls, &'a Calls)> {
        let nested = [
            self.in_other_tag.as_deref_mut().zip(other.in_other_tag.as_deref()),
            self.in_other_path.as_deref_mut().zip(other.in_other_path.as_deref()),
        ];
        nested.into_iter().flatten().chain([(&mut self.outermost, &other.outermost)])
    }

    /// Prepares for adding this path of another step. A call that was open where the two steps meet is in
    /// both, and must count once.
    pub(in crate::profile) fn drop_calls_shared_with(&mut self, other: &mut Path, joint: &Joint) {
        let nested = [
            self.in_other_tag.as_deref_mut().zip(other.in_other_tag.as_deref_mut()),
            self.in_other_path.as_deref_mut().zip(other.in_other_path.as_deref_mut()),
        ];
        let outermost = (&mut self.outermost, &mut other.outermost);
        for (ours, theirs) in nested.into_iter().flatten().chain([outermost]) {
            if joint.ours_leads {
                ours.hand_over_open_calls(theirs);
            }
            if joint.theirs_leads {
                theirs.hand_over_open_calls(ours);
            }
        }
    }
}

impl Calls {
    /// If calls are resumed, they can gain time although none begins and none was open.
    fn subtract(&mut self, earlier: &Calls, is_resumed: bool) {
        self.carried = earlier.open.min(self.count);
        self.count = self.count.saturating_sub(earlier.count).saturating_add(self.carried);
        if self.count == 0 && !is_resumed {
            *self = Self::default();
            return;
        }
        self.untimed = self.untimed.saturating_sub(earlier.untimed).min(self.count);
        self.open = self.open.min(self.count);
        self.inclusive_ns = self.inclusive_ns.saturating_sub(earlier.inclusive_ns);
        [self.flops, self.bytes] =
            [0, 1].map(|it| Work::since(self.work()[it], earlier.work()[it]));
        if let Some(before) = &earlier.durations {
            self.durations = self.durations.take().and_then(|it| it.since(before));
            self.durations.take_if(|it| it.count > self.count);
        }
        if let Some(before) = &earlier.history {
            self.history = self.history.take().and_then(|it| it.since(before, self.count));
        }
        match &self.durations {
            // Each call was timed from end to end in this step, so no estimate and no rounding is in it.
            Some(durations) if durations.count == self.count && self.carried == 0 => {
                (self.inclusive_ns, self.error_ns) = (durations.sum_ns, None);
            }
            _ => {
                self.error_ns =
                    self.error_ns.map(|it| it.saturating_add(earlier.error_ns.unwrap_or(0)))
            }
        }
    }

    fn hand_over_open_calls(&mut self, next: &mut Calls) {
        let shared: u64 = self.open.min(next.carried).min(self.count);
        (self.count, self.open) = (self.count - shared, self.open - shared);
        next.carried -= shared;
    }
}

impl Work {
    fn since(later: Option<Work>, earlier: Option<Work>) -> Option<Work> {
        let Some(earlier) = earlier.filter(|it| it.amount > 0.0) else { return later };
        let amount: f64 = later?.amount - earlier.amount;
        (amount > 0.0).then_some(Work { amount, ..later? })
    }
}

impl Parallel {
    /// The earlier capacity may be of fewer threads, so the step's comes from its own time.
    fn since(self, earlier: Option<Parallel>, inclusive_ns: u128) -> Option<Parallel> {
        // Work that is unknown at either end is unknown in between.
        if self.capacity_ns == 0 || earlier.is_some_and(|it| it.capacity_ns == 0) {
            return Some(Parallel::unknown(self.width));
        }
        let capacity_ns: u128 = inclusive_ns.saturating_mul(self.width.into());
        let busy_ns: u128 =
            self.busy_ns.saturating_sub(earlier.map_or(0, |it| it.busy_ns)).min(capacity_ns);
        let lost_ns: u128 = (capacity_ns - busy_ns).checked_div(self.width.into())?;
        (busy_ns > 0).then_some(Parallel { busy_ns, capacity_ns, lost_ns, ..self })
    }
}

impl ThreadShare {
    fn subtract(&mut self, earlier: &ThreadShare) {
        self.calls = self.calls.saturating_sub(earlier.calls);
        self.inclusive_ns = self.inclusive_ns.saturating_sub(earlier.inclusive_ns);
        self.exclusive_ns =
            self.exclusive_ns.saturating_sub(earlier.exclusive_ns).min(self.inclusive_ns);
        subtract_counters(&mut self.counters, &earlier.counters);
        // The extremes within the folded group are those of the whole run, as far as they can be true.
        if let Some(spread) = &mut self.spread {
            spread.threads = spread.threads.saturating_sub(earlier.thread_count()).max(1);
            spread.min_ns = spread.min_ns.min(self.inclusive_ns / u128::from(spread.threads));
            spread.max_ns = spread.max_ns.min(self.inclusive_ns);
        }
    }
}

impl Overhead {
    fn subtract(&mut self, earlier: &Overhead) {
        self.inclusive_ns = self.inclusive_ns.saturating_sub(earlier.inclusive_ns);
        self.exclusive_ns = self.exclusive_ns.saturating_sub(earlier.exclusive_ns);
        self.probes_ns = self.probes_ns.saturating_sub(earlier.probes_ns);
    }
}

fn subtract_counters(ours: &mut BTreeMap<String, Counter>, earlier: &BTreeMap<String, Counter>) {
    for (name, ours) in ours {
        let Some(theirs) = earlier.get(name) else { continue };
        ours.inclusive = ours.inclusive.saturating_sub(theirs.inclusive);
        ours.exclusive = ours.exclusive.saturating_sub(theirs.exclusive).min(ours.inclusive);
        ours.calls = ours.calls.saturating_sub(theirs.calls);
        ours.in_other_tag = ours.in_other_tag.saturating_sub(theirs.in_other_tag);
        ours.in_other_path = ours.in_other_path.saturating_sub(theirs.in_other_path);
        ours.enabled_ns = ours.enabled_ns.saturating_sub(theirs.enabled_ns);
        ours.running_ns = ours.running_ns.saturating_sub(theirs.running_ns);
    }
}
