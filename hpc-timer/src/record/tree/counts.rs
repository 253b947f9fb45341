//! What the counters counted in one node, which its thread writes while others read.
//!
//! A call subtracts the thread's running totals from the node's sums when it begins, and adds them
//! when it ends. So open calls need no stack of starting values: a reader adds the current totals
//! once for each call that is open.

use super::arena::Arena;
use crate::record::sync::{Acquire, Release, Word, fence};
use hpc_timer_data::aggregate::Counted;

pub(crate) struct Counts {
    /// This is odd while the other fields change, so that a reader can tell a torn copy.
    sequence: Word,
    /// How many of the node's calls are open.
    open: Word,
    sums: &'static [Word],
    thread_totals: &'static [Word],
    /// Under a budget, the representatives stand for the untimed calls, and so have sums of their own.
    representatives: Word,
    representative_sums: &'static [Word],
    /// This is 1 if the open call is a representative.
    is_representative: Word,
}

impl Counts {
    pub(crate) fn new(
        thread_totals: &'static [Word],
        is_budgeted: bool,
        arena: &mut Arena<'static>,
    ) -> &'static Self {
        let slots: usize = thread_totals.len();
        let counts = Self {
            sequence: Word::default(),
            open: Word::default(),
            sums: arena.keep_zeros(slots),
            thread_totals,
            representatives: Word::default(),
            representative_sums: arena.keep_zeros(if is_budgeted { slots } else { 0 }),
            is_representative: Word::default(),
        };
        arena.keep(counts)
    }

    #[inline(always)]
    pub(crate) fn begin(&self, is_representative: bool) {
        self.is_representative.set(is_representative.into());
        self.step(1);
    }

    /// Begins a call that stands for no others.
    #[inline(always)]
    pub(crate) fn begin_ordinary(&self) {
        self.begin(false);
    }

    #[inline(always)]
    pub(crate) fn end(&self) {
        self.step(1_u64.wrapping_neg());
    }

    /// `opened` is 1 when a call begins, and -1 when it ends.
    #[inline(always)]
    fn step(&self, opened: u64) {
        let subtract_totals = |sums: &[Word]| {
            for (sum, total) in sums.iter().zip(self.thread_totals) {
                sum.add(total.get().wrapping_mul(opened).wrapping_neg());
            }
        };
        self.update(|| {
            self.open.add(opened);
            subtract_totals(self.sums);
            if self.is_representative.get() != 0 {
                self.representatives.add(u64::from(opened == 1));
                subtract_totals(self.representative_sums);
            }
        });
    }

    /// Makes a change so that no reader accepts a copy from the middle of it.
    #[inline(always)]
    pub(crate) fn update(&self, change: impl FnOnce()) {
        let sequence: u64 = self.sequence.get();
        self.sequence.set(sequence + 1);
        fence(Release);
        change();
        self.sequence.release(sequence + 2);
    }

    /// Forgets the finished calls, and restarts the open ones at the last read of the counters.
    pub(super) fn restart(&self) {
        self.update(|| {
            for (sum, total) in self.sums.iter().zip(self.thread_totals) {
                sum.set(total.get().wrapping_mul(self.open.get()).wrapping_neg());
            }
            [&self.representatives, &self.is_representative]
                .into_iter()
                .chain(self.representative_sums)
                .for_each(|it| it.set(0));
        });
    }

    /// Adds the sums to `totals`. They mean something only while no call is open.
    pub(crate) fn add_to(&self, totals: &mut [u64]) {
        for (total, sum) in totals.iter_mut().zip(self.sums) {
            *total = total.wrapping_add(sum.get());
        }
    }

    /// Tries once to copy the counts, and tells whether the copy is consistent.
    pub(crate) fn try_copy(&self) -> (Counted, bool) {
        let so_far = |sums: &[Word], open: u64| -> Vec<u64> {
            let slots = sums.iter().zip(self.thread_totals);
            slots
                .map(|(sum, total)| sum.get().wrapping_add(total.get().wrapping_mul(open)))
                .collect()
        };
        let (sequence, open): (u64, u64) = (self.sequence.acquire(), self.open.get());
        let counted = Counted {
            sums: so_far(self.sums, open),
            representatives: self.representatives.get(),
            representative_sums: so_far(
                self.representative_sums,
                open & self.is_representative.get(),
            ),
        };
        fence(Acquire);
        (counted, sequence.is_multiple_of(2) && sequence == self.sequence.get())
    }
}
