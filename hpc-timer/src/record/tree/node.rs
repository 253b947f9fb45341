//! A node holds the calls that one thread makes through one site from one call path.

use super::arena::{Arena, ArenaRef};
use super::counts::Counts;
use super::estimate::SharedEstimate;
use super::key::{Key, Scope};
use super::timings::Timings;
use super::untimed::UntimedCalls;
use crate::record::site::Site;
use crate::record::sync::{AtomicU32, AtomicU64, Relaxed, Word};
use hpc_timer_data::aggregate::{Estimate, Incident, Nesting, PathId, RegionId};

/// The timings come first, so that the fields of theirs that a plain call needs fill one cache line.
#[repr(C, align(64))]
pub(crate) struct Node {
    pub(in crate::record) timings: Timings,
    pub(crate) site: &'static Site,
    pub(crate) path: PathId,
    pub(in crate::record) region: RegionId,
    pub(crate) nesting: Nesting,
    /// Whether recursion was folded here, so that `path` is the caller's own or an ancestor of it.
    pub(crate) folded: bool,
    /// Under a budget, this many more calls are timed before the next review.
    pub(in crate::record) window: AtomicU32,
    pub(in crate::record) details: ArenaRef<Details>,
    /// The fingerprint of the parent that the slow path last attached this node to, or 0. A call
    /// under a parent with the same fingerprint may take the fast path.
    pub(in crate::record) checked_parent: Word,
    pub(in crate::record) untimed: UntimedCalls,
    pub(in crate::record) key: Key,
    /// The scope of the calls that are made inside this node's.
    pub(in crate::record) inner_scope: Scope,
    /// The node of the outermost open call with this name. The thread's nodes of one name all refer
    /// to the same place, which is how a call sees that it is nested in another of its name.
    pub(in crate::record) outermost_of_name: &'static ArenaRef<Node>,
    /// Names the node in a trace. A thread numbers its nodes from 1, as it makes them.
    pub(crate) number: u32,
    /// The next node in the buffer's list.
    pub(super) older: Option<&'static Node>,
    /// The word that tells whether `checked_parent` is still open, if the parent has an id.
    pub(in crate::record) parent_state: ArenaRef<AtomicU64>,
    /// Unless the node is outermost, how many of its untimed calls are open and have frames.
    pub(super) open_nested_untimed: Word,
}

/// A node's figures on parents, estimates, counters and incidents. Most nodes have none of them, so
/// they are made on first use.
#[derive(Default)]
pub(in crate::record) struct Details {
    /// The `ParentId` that the node's latest call named.
    pub(in crate::record) parent_id: Word,
    /// This is 1 if any parent was on another thread.
    pub(in crate::record) crossed: Word,
    /// The most threads that this one has seen attached to one parent call, itself included.
    pub(in crate::record) joined: Word,
    /// Where this node's calls are parents, the most threads that took part in one of them.
    pub(in crate::record) width: Word,
    /// Where this node's calls are parents, the bits of their `WorkDeclarations`.
    pub(in crate::record) declarations: Word,
    /// The time of the calls that ended after their parent did.
    pub(in crate::record) outlived_ticks: Word,
    /// Where other threads joined this node's calls, the words of their `Launches`.
    pub(in crate::record) launches: [Word; 4],
    pub(in crate::record) estimate: SharedEstimate,
    pub(in crate::record) counts: ArenaRef<Counts>,
    pub(in crate::record) incidents: [Word; Incident::ALL.len()],
}

impl Node {
    /// Gives the path of the parent, if this node's calls are attached to one.
    #[inline]
    pub(crate) fn parent(&self) -> Option<PathId> {
        self.key.scope.parent()
    }

    /// Whether the calls come straight from a call of the same path. They then read no clock, since
    /// their time stays on that path whatever it is.
    #[inline(always)]
    pub(crate) fn is_directly_recursive(&self) -> bool {
        self.nesting == Nesting::Recursive && self.path == self.key.scope.enclosing()
    }

    /// Whether any call has been counted or has finished.
    #[inline(always)]
    pub(in crate::record) fn has_had_a_call(&self) -> bool {
        self.timings.totals().0 > 0 || self.untimed.get() > 0
    }

    /// Gives how many untimed calls are open, of those that have frames.
    pub(in crate::record) fn open_untimed_calls(&self) -> u64 {
        let is_open: bool =
            self.outermost_of_name.get().is_some_and(|open| std::ptr::eq(open, self));
        self.open_nested_untimed.get() + u64::from(is_open && self.timings.start() == 0)
    }

    /// Gives the details, and makes them in the tree's arena if there are none yet.
    #[inline(always)]
    pub(in crate::record) fn details(&self, arena: &mut Arena<'static>) -> &Details {
        self.details.get().unwrap_or_else(|| self.details.get_or_create(arena))
    }

    #[inline(always)]
    pub(in crate::record) fn counts(&self) -> Option<&Counts> {
        self.details.get()?.counts.get()
    }

    /// Forgets the finished calls, and restarts the open ones at `instant`.
    pub(super) fn restart(&self, instant: u64) {
        self.timings.restart(instant);
        self.untimed.restart();
        self.window.store(0, Relaxed);
        self.checked_parent.set(0);
        if let Some(details) = self.details.get() {
            details.estimate.set(Estimate::default());
            details.counts.get().into_iter().for_each(Counts::restart);
            if self.timings.start() == 0 {
                details.joined.set(0);
            }
            let sums = [&details.declarations, &details.width, &details.outlived_ticks];
            sums.into_iter()
                .chain(&details.incidents)
                .chain(&details.launches)
                .for_each(|word| word.set(0));
        }
    }
}
