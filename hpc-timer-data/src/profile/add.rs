//! Adds up the figures of one call path, for two threads or for two profiles.
//!
//! Sums saturate, because a damaged file may hold any number and must not cause a panic.

use super::data::{
    Calls, Counter, FoldedCaller, Overhead, Parallel, Path, Spread, ThreadShare, Work,
};
use std::collections::BTreeMap;

impl Path {
    /// Maps every thread index and path index in this path's figures, to move it to another
    /// profile.
    pub(crate) fn renumber(
        &mut self,
        thread: impl Fn(usize) -> usize,
        path: impl Fn(usize) -> usize,
    ) {
        for calls in self.calls_mut() {
            if let Some(durations) = &mut calls.durations {
                durations.min_thread = thread(durations.min_thread);
                durations.max_thread = thread(durations.max_thread);
            }
        }
        self.threads.iter_mut().for_each(|share| share.thread = thread(share.thread));
        self.folded_callers.iter_mut().for_each(|caller| caller.path = path(caller.path));
    }

    /// Notes that calls came in parts, and forgets what was known of their first parts alone.
    pub(crate) fn mark_resumed(&mut self) {
        self.is_resumed = true;
        self.calls_mut().for_each(|calls| (calls.durations, calls.history) = (None, None));
    }

    /// Adds the figures of `other`, which must use the same indexes for threads and paths.
    pub(crate) fn add(&mut self, other: &Path) {
        self.on_workers |= other.on_workers;
        self.is_measured |= other.is_measured;
        self.first_start_ns = both(self.first_start_ns, other.first_start_ns, u64::min);
        self.shares_self_time |= other.shares_self_time;
        self.overhead.add(&other.overhead);
        self.outermost.add(&other.outermost);
        for (ours, theirs) in [
            (&mut self.in_other_tag, &other.in_other_tag),
            (&mut self.in_other_path, &other.in_other_path),
        ] {
            if let Some(theirs) = theirs {
                ours.get_or_insert_default().add(theirs);
            }
        }
        if self.is_resumed || other.is_resumed {
            self.mark_resumed();
        }
        self.recursive_calls = self.recursive_calls.saturating_add(other.recursive_calls);
        self.exclusive_ns = self.exclusive_ns.saturating_add(other.exclusive_ns);
        other.folded_callers.iter().for_each(|caller| self.add_folded_caller(caller));
        self.parallel = both(self.parallel, other.parallel, Parallel::plus);
        self.waiting_ns = both(self.waiting_ns, other.waiting_ns, u128::saturating_add);
        self.waiting_is_estimate |= other.waiting_is_estimate;
        if let Some(samples) = &other.samples {
            self.samples.get_or_insert_default().add(samples);
        }
        for share in &other.threads {
            // Threads nearly always come in order, which spares the search.
            let place = match self.threads.last() {
                Some(last) if last.thread < share.thread => Err(self.threads.len()),
                _ => self.threads.binary_search_by_key(&share.thread, |ours| ours.thread),
            };
            match place {
                Ok(found) => self.threads[found].add(share),
                Err(gap) => self.threads.insert(gap, share.clone()),
            }
        }
        add_counters(&mut self.counters, &other.counters);
    }

    /// Prepares for adding the same path of other processes: see `History::take_first_of`.
    pub(super) fn take_first_calls_of(&mut self, other: &mut Path) {
        let nested = [
            self.in_other_tag.as_deref_mut().zip(other.in_other_tag.as_deref_mut()),
            self.in_other_path.as_deref_mut().zip(other.in_other_path.as_deref_mut()),
        ];
        let outermost = (&mut self.outermost, &mut other.outermost);
        for (ours, theirs) in nested.into_iter().flatten().chain([outermost]) {
            if let Some((ours, theirs)) = ours.history.as_mut().zip(theirs.history.as_mut()) {
                ours.take_first_of(theirs);
            }
        }
    }

    pub(crate) fn add_folded_caller(&mut self, caller: &FoldedCaller) {
        match self.folded_callers.iter_mut().find(|ours| ours.path == caller.path) {
            Some(ours) => {
                ours.calls = ours.calls.saturating_add(caller.calls);
                ours.inclusive_ns = ours.inclusive_ns.saturating_add(caller.inclusive_ns);
            }
            None => self.folded_callers.push(caller.clone()),
        }
    }
}

impl Calls {
    pub(crate) fn add(&mut self, other: &Calls) {
        self.count = self.count.saturating_add(other.count);
        self.open = self.open.saturating_add(other.open);
        self.carried = self.carried.saturating_add(other.carried);
        self.untimed = self.untimed.saturating_add(other.untimed);
        self.inclusive_ns = self.inclusive_ns.saturating_add(other.inclusive_ns);
        self.error_ns = both(self.error_ns, other.error_ns, u128::saturating_add);
        self.add_work(other.work());
        match (&mut self.durations, &other.durations) {
            (Some(ours), Some(theirs)) => ours.add(theirs),
            (None, theirs) => self.durations.clone_from(theirs),
            (Some(_), None) => {}
        }
        match (&mut self.history, &other.history) {
            (Some(ours), Some(theirs)) => ours.add(theirs),
            (None, theirs) => self.history.clone_from(theirs),
            (Some(_), None) => {}
        }
    }

    pub(crate) fn add_work(&mut self, [flops, bytes]: [Option<Work>; 2]) {
        self.flops = both(self.flops, flops, Work::plus);
        self.bytes = both(self.bytes, bytes, Work::plus);
    }
}

impl Work {
    pub(crate) fn plus(self, other: Work) -> Work {
        Work {
            amount: (self.amount + other.amount).min(f64::MAX),
            declared: self.declared || other.declared,
            partial: self.partial || other.partial,
        }
    }
}

impl Parallel {
    pub(crate) fn plus(self, other: Parallel) -> Parallel {
        Parallel {
            width: self.width.max(other.width),
            busy_ns: self.busy_ns.saturating_add(other.busy_ns),
            capacity_ns: self.capacity_ns.saturating_add(other.capacity_ns),
            lost_ns: self.lost_ns.saturating_add(other.lost_ns),
        }
    }
}

impl ThreadShare {
    fn add(&mut self, other: &ThreadShare) {
        self.calls = self.calls.saturating_add(other.calls);
        self.inclusive_ns = self.inclusive_ns.saturating_add(other.inclusive_ns);
        self.exclusive_ns = self.exclusive_ns.saturating_add(other.exclusive_ns);
        self.spread = both(self.spread.take(), other.spread.clone(), |a, b| Box::new(a.plus(*b)));
        add_counters(&mut self.counters, &other.counters);
    }
}

impl Spread {
    pub(crate) fn plus(self, other: Spread) -> Spread {
        Spread {
            threads: self.threads.saturating_add(other.threads),
            min_ns: self.min_ns.min(other.min_ns),
            max_ns: self.max_ns.max(other.max_ns),
            slowest: if other.max_ns > self.max_ns { other.slowest } else { self.slowest },
        }
    }
}

impl Overhead {
    fn add(&mut self, other: &Overhead) {
        self.inclusive_ns = self.inclusive_ns.saturating_add(other.inclusive_ns);
        self.exclusive_ns = self.exclusive_ns.saturating_add(other.exclusive_ns);
        self.probes_ns = self.probes_ns.saturating_add(other.probes_ns);
    }
}

impl Counter {
    pub(crate) fn add(&mut self, other: &Counter) {
        self.inclusive = self.inclusive.saturating_add(other.inclusive);
        self.exclusive = self.exclusive.saturating_add(other.exclusive);
        self.estimate |= other.estimate;
        self.calls = self.calls.saturating_add(other.calls);
        self.in_other_tag = self.in_other_tag.saturating_add(other.in_other_tag);
        self.in_other_path = self.in_other_path.saturating_add(other.in_other_path);
        self.enabled_ns = self.enabled_ns.saturating_add(other.enabled_ns);
        self.running_ns = self.running_ns.saturating_add(other.running_ns);
    }
}

fn add_counters(ours: &mut BTreeMap<String, Counter>, theirs: &BTreeMap<String, Counter>) {
    for (name, counter) in theirs {
        match ours.get_mut(name) {
            Some(sum) => sum.add(counter),
            None => _ = ours.insert(name.clone(), *counter),
        }
    }
}

/// Combines two values if both are present, and otherwise returns whichever is.
pub(crate) fn both<T>(a: Option<T>, b: Option<T>, combine: impl FnOnce(T, T) -> T) -> Option<T> {
    match (a, b) {
        (Some(a), Some(b)) => Some(combine(a, b)),
        (a, b) => a.or(b),
    }
}
