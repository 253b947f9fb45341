//! The figures of one or more threads, by call path.

use super::efficiency::Evidence;
use super::node::Incident;
use super::symbols::PathId;
use super::work::{CallWork, WorkDeclarations};
use crate::profile::data::Path;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

/// The thread number that stands for the group of folded threads. It sorts after every real one.
pub(super) const FOLDED: usize = usize::MAX;

#[derive(Clone, Default)]
pub(super) struct Totals {
    pub(super) paths: BTreeMap<PathId, PathTotals>,
    pub(super) incidents: BTreeMap<(Incident, PathId), u64>,
    pub(super) torn: bool,
    /// The counters that were never on the PMU during some path.
    pub(super) unscheduled: BTreeSet<String>,
    pub(super) overhead_ns: u128,
    /// The part of the overhead that went to calls which were only counted.
    pub(super) counting_ns: u128,
}

#[derive(Clone, Default)]
pub(super) struct PathTotals {
    /// The path as a profile will hold it, except that it still refers to threads by their number
    /// and to paths by their id.
    pub(super) figures: Path,
    pub(super) children: Children,
    pub(super) evidence: Evidence,
    /// Whether a probe here was seen to drop its guard in the statement that made it.
    pub(super) dropped_at_once: bool,
    /// Time that the estimates for untimed calls do not explain, in which a slow call could hide.
    pub(super) hidden_ns: u128,
}

/// What a path learns from its children. They may run on any thread, so it is complete only when
/// all threads have been added.
#[derive(Clone, Copy, Default)]
pub(super) struct Children {
    /// Whether any child ran on another thread than its parent.
    pub(super) on_other_threads: bool,
    /// The children's time on all threads, without any that outlived the parent.
    pub(super) busy_ns: u128,
    /// The work of attached children. It has not reached the parent yet, because work rolls up only
    /// within a thread.
    pub(super) attached_work: CallWork,
    /// The work of calls that were adopted by another call of this same path. It is already in this
    /// path's figures, but must still be passed to its parent.
    pub(super) readopted_work: CallWork,
    /// Whether the path's own calls declared work, which would cover their workers'.
    pub(super) declarations: WorkDeclarations,
    /// The most threads that took part in a finished call.
    pub(super) width: u64,
    /// The most other threads that joined any call.
    pub(super) joined: u64,
    /// Whether the path is open on a thread that has run some of its children itself.
    pub(super) beside_open_parent: bool,
}

impl Totals {
    pub(super) fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub(super) fn path(&mut self, path: PathId) -> &mut PathTotals {
        self.paths.entry(path).or_default()
    }

    pub(super) fn add(&mut self, other: Totals) {
        for (path, theirs) in other.paths {
            match self.paths.entry(path) {
                Entry::Vacant(gap) => _ = gap.insert(theirs),
                Entry::Occupied(mut ours) => ours.get_mut().add(&theirs),
            }
        }
        for (incident, count) in other.incidents {
            *self.incidents.entry(incident).or_default() += count;
        }
        self.torn |= other.torn;
        self.unscheduled.extend(other.unscheduled);
        self.overhead_ns += other.overhead_ns;
        self.counting_ns += other.counting_ns;
    }

    /// Relabels one thread's totals as those of the folded group. Its name is kept in case it turns
    /// out to be the slowest.
    pub(super) fn fold_thread(&mut self, name: &str) {
        for path in self.paths.values_mut() {
            for share in &mut path.figures.threads {
                share.spread = Some(Box::new(share.to_spread(|| name.to_owned())));
            }
            path.figures.renumber(|_| FOLDED, |path| path);
        }
    }
}

impl PathTotals {
    fn add(&mut self, other: &PathTotals) {
        self.figures.add(&other.figures);
        self.evidence.add(&other.evidence);
        self.hidden_ns += other.hidden_ns;
        self.dropped_at_once |= other.dropped_at_once;
        let (ours, theirs) = (&mut self.children, &other.children);
        ours.on_other_threads |= theirs.on_other_threads;
        ours.busy_ns += theirs.busy_ns;
        ours.attached_work.add(&theirs.attached_work);
        ours.readopted_work.add(&theirs.readopted_work);
        ours.declarations.0 |= theirs.declarations.0;
        ours.width = ours.width.max(theirs.width);
        ours.joined = ours.joined.max(theirs.joined);
        ours.beside_open_parent |= theirs.beside_open_parent;
    }
}
