//! Adds samples up, and takes an earlier snapshot's from a later one's.

use crate::profile::data::{Code, Data, Hit, Module, Samples, Sampling};
use std::collections::HashSet;

impl Data {
    /// The samples of all paths, and those outside them.
    pub fn all_samples(&self) -> impl Iterator<Item = &Samples> {
        let outside = self.sampling.iter().flat_map(|it| &it.outside);
        self.paths.iter().filter_map(|path| path.samples.as_deref()).chain(outside)
    }

    /// Adds the facts of another profile's sampling, and gives our index for each of its modules.
    pub(in crate::profile) fn merge_sampling(&mut self, theirs: Option<&Sampling>) -> Vec<usize> {
        let Some(theirs) = theirs else { return Vec::new() };
        let blank = || Sampling { rate_hz: theirs.rate_hz, ..Sampling::default() };
        let ours: &mut Sampling = self.sampling.get_or_insert_with(blank);
        ours.rate_hz = ours.rate_hz.min(theirs.rate_hz);
        ours.lost = ours.lost.saturating_add(theirs.lost);
        ours.is_resolved |= theirs.is_resolved;
        let modules: Vec<usize> = theirs.modules.iter().map(|it| ours.add_module(it)).collect();
        for (ours, mut theirs) in ours.outside.iter_mut().zip(theirs.outside.clone()) {
            theirs.renumber(&modules);
            ours.add(&theirs);
        }
        modules
    }
}

impl Sampling {
    /// Gives the module's index. One build may lie in different folders on different nodes.
    pub fn add_module(&mut self, module: &Module) -> usize {
        let is_same = |it: &Module| {
            it.identity == module.identity && (it.identity.is_some() || it.file == module.file)
        };
        let Some(at) = self.modules.iter().position(is_same) else {
            self.modules.push(module.clone());
            return self.modules.len() - 1;
        };
        let ours: &mut Module = &mut self.modules[at];
        let known: HashSet<u64> = ours.code.iter().flat_map(|it| &it.addresses).copied().collect();
        for code in &module.code {
            let mut code: Code = code.clone();
            code.addresses.retain(|address| !known.contains(address));
            ours.code.extend(Some(code).filter(|it| !it.addresses.is_empty()));
        }
        ours.source.extend(module.source.iter().cloned());
        ours.source.sort();
        ours.source.dedup_by(|a, b| (&a.0, a.1) == (&b.0, b.1));
        at
    }

    /// A process only ever appends to its modules, so both snapshots number them alike.
    pub(in crate::profile) fn since(&self, earlier: Option<&Sampling>) -> Sampling {
        let mut step: Sampling = self.clone();
        if let Some(earlier) = earlier {
            step.lost = step.lost.saturating_sub(earlier.lost);
            step.outside.iter_mut().zip(&earlier.outside).for_each(|(ours, it)| ours.subtract(it));
        }
        step
    }
}

impl Samples {
    /// Adds the samples of `other`, which must number the modules alike.
    pub fn add(&mut self, other: &Samples) {
        self.combine_times(other, u128::saturating_add);
        self.hits.extend(&other.hits);
        self.hits.sort_by_key(|hit| hit.0);
        self.hits.dedup_by(|next, kept| {
            if next.0 == kept.0 {
                (kept.1, kept.2) = (kept.1.saturating_add(next.1), kept.2.saturating_add(next.2));
            }
            next.0 == kept.0
        });
    }

    pub(in crate::profile) fn subtract(&mut self, earlier: &Samples) {
        self.combine_times(earlier, u128::saturating_sub);
        for &Hit(place, samples, nanoseconds) in &earlier.hits {
            if let Ok(at) = self.hits.binary_search_by_key(&place, |hit| hit.0) {
                let Hit(_, ours, our_ns) = self.hits[at];
                self.hits[at] =
                    Hit(place, ours.saturating_sub(samples), our_ns.saturating_sub(nanoseconds));
            }
        }
        self.hits.retain(|hit| hit.1 > 0);
    }

    /// `modules` has the new index of each module.
    pub(in crate::profile) fn renumber(&mut self, modules: &[usize]) {
        for Hit(place, ..) in &mut self.hits {
            *place = place.and_then(|(at, address)| Some((*modules.get(at)?, address)));
        }
    }

    fn combine_times(&mut self, other: &Samples, combine: fn(u128, u128) -> u128) {
        self.covered_ns = combine(self.covered_ns, other.covered_ns);
        self.watched_ns = combine(self.watched_ns, other.watched_ns);
        self.asleep_ns = combine(self.asleep_ns, other.asleep_ns);
        self.preempted_ns = combine(self.preempted_ns, other.preempted_ns);
    }
}
