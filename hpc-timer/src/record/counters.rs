//! Reads one thread's counters.
//!
//! The thread keeps a running total for each slot of the counters, which stands still during a pause.
//! The counters are read before a call's first timestamp and after its second, so that the reads do
//! not lengthen the call.

use super::sync::Word;
use super::tree::{Arena, Counts, Node};
use hpc_timer_counters::{Counters, Plan};

pub(super) struct ThreadCounters {
    counters: Counters,
    /// The values of the last read, and the highest values of any read.
    latest: Box<[u64]>,
    highest: Box<[u64]>,
    totals: &'static [Word],
    /// This is set while the thread itself resets, pauses or resumes, having just read its counters.
    is_settled: bool,
}

impl ThreadCounters {
    pub(super) fn new(plan: &'static Plan, arena: &mut Arena<'static>) -> Self {
        let zeros = || vec![0; plan.slots()].into_boxed_slice();
        let mut counters = Self {
            counters: Counters::open(plan),
            latest: zeros(),
            highest: zeros(),
            totals: arena.keep_zeros(plan.slots()),
            is_settled: false,
        };
        counters.read_or_give_up(false);
        counters
    }

    pub(super) fn totals(&self) -> &[Word] {
        self.totals
    }

    /// Reads the counters. If `is_recorded`, it adds what they counted since the last read to the
    /// totals. Gives false if some could not be read.
    #[inline(never)]
    fn read(&mut self, is_recorded: bool) -> bool {
        let all_read: bool = self.counters.read(&mut self.latest);
        for ((total, highest), &latest) in
            self.totals.iter().zip(&mut self.highest).zip(&self.latest)
        {
            // A value can step back: the kernel and the processor differ a little on a group's time.
            let rise: u64 = latest.saturating_sub(*highest);
            *highest += rise;
            total.add(if is_recorded { rise } else { 0 });
        }
        all_read
    }

    /// Does as `read` for the fast path, which never runs during a pause.
    #[inline(always)]
    pub(super) fn read_recorded(&mut self) -> bool {
        self.read(true)
    }

    /// Does as `read`, and stops using any counters that fail.
    #[inline(never)]
    pub(super) fn read_or_give_up(&mut self, is_recorded: bool) {
        if !self.read(is_recorded) {
            self.counters.give_up_failing();
        }
    }

    /// Starts counting a call on the slow path. The node's first call makes its counts, which have
    /// room for representatives if the node `is_budgeted`.
    #[inline(never)]
    pub(super) fn begin_call(
        &mut self,
        node: &Node,
        is_budgeted: bool,
        is_representative: bool,
        arena: &mut Arena<'static>,
    ) {
        let counts: &Counts = node.counts().unwrap_or_else(|| {
            let counts: &'static Counts = Counts::new(self.totals, is_budgeted, arena);
            node.details(arena).counts.set(Some(counts));
            counts
        });
        self.read_or_give_up(true);
        counts.begin(is_representative);
    }

    /// Stops counting a call on the slow path.
    #[inline(never)]
    pub(super) fn end_call(&mut self, node: &Node, is_recorded: bool) {
        if let Some(counts) = node.counts() {
            self.read_or_give_up(is_recorded);
            counts.end();
        }
    }

    pub(super) fn settle(&mut self, is_recorded: bool) {
        self.read_or_give_up(is_recorded);
        self.is_settled = true;
    }

    pub(super) fn unsettle(&mut self) {
        self.is_settled = false;
    }

    /// Drops what was counted since the last read, after a reset, a pause or a resume. Nothing tells
    /// how much of it came before that instant. Gives true if the open calls lose counts by this,
    /// which they do unless this thread settled its counters and made the change itself.
    pub(super) fn discard_latest(&mut self) -> bool {
        self.read_or_give_up(false);
        !self.is_settled
    }
}
