//! The figures of one node, which its thread writes while others read.
//!
//! The owner makes `sequence` odd while it changes several fields. A reader takes a copy, and keeps
//! it if the sequence was even and did not change. The owner never waits.

use super::arena::Arena;
use super::histogram::Histogram;
use super::sync::{Acquire, Release, Word, fence};
use super::work::{SharedWork, Work};

#[derive(Default)]
#[repr(C)]
pub(super) struct Row {
    /// Of the open call, or 0.
    start: Word,
    sequence: Word,
    finished: Word,
    /// The latest duration. It joins the sums one call later, so that nothing waits on the clock.
    latest: Word,
    sum: Word,
    squares: [Word; 2],
    /// Inverted, so that 0 is the right start.
    min_inverted: Word,
    max: Word,
    histogram: Histogram,
    /// Only for a node that is entered again while it is open. There, `sum` is ends less starts.
    reentries: Word,
    finished_work: SharedWork,
    open_work: SharedWork,
}

/// A row as a reader found it.
#[derive(Default)]
pub(super) struct RowCopy {
    pub(super) start: u64,
    pub(super) reentries: u64,
    pub(super) finished: Finished,
    pub(super) finished_work: Work,
    pub(super) open_work: Work,
    latest: u64,
}

/// The durations of the finished calls, in ticks.
#[derive(Default)]
pub(crate) struct Finished {
    pub(crate) count: u64,
    pub(crate) sum: u64,
    pub(crate) squares: u128,
    pub(crate) min: u64,
    pub(crate) max: u64,
    pub(crate) histogram: Vec<(f64, u64)>,
}

impl Row {
    #[inline(always)]
    fn update(&self, change: impl FnOnce()) {
        let sequence: u64 = self.sequence.get();
        self.sequence.set(sequence + 1);
        fence(Release);
        change();
        self.sequence.release(sequence + 2);
    }

    #[inline(always)]
    pub(super) fn start(&self) -> u64 {
        self.start.get()
    }

    #[inline(always)]
    pub(super) fn begin(&self, now: u64) {
        self.start.release(now);
    }

    /// Ends the open call. False, with nothing changed, if `make_room` must come first.
    #[inline(always)]
    pub(super) fn try_finish(&self, ticks: u64, work: Option<&Work>) -> bool {
        let (finished, earlier): (u64, u64) = (self.finished.get(), self.latest.get());
        if finished != 0 && !self.histogram.try_count(earlier) {
            return false;
        }
        let squares: u128 = self.squares().wrapping_add(u128::from(earlier).pow(2));
        self.update(|| {
            if finished != 0 && !earlier > self.min_inverted.get() {
                self.min_inverted.set(!earlier);
            }
            if earlier > self.max.get() {
                self.max.set(earlier);
            }
            self.sum.add(earlier);
            self.squares[0].set(squares as u64);
            self.squares[1].set((squares >> 64) as u64);
            self.finished.set(finished + 1);
            self.start.set(0);
            self.latest.set(ticks);
            if let Some(work) = work {
                self.finish_work(work);
            }
        });
        true
    }

    pub(super) fn make_room(&self, arena: &mut Arena) {
        self.histogram.make_room(self.latest.get(), arena);
    }

    pub(super) fn reenter(&self, now: u64) {
        self.update(|| {
            self.reentries.add(1);
            self.sum.add(now.wrapping_neg());
        });
    }

    pub(super) fn finish_reentry(&self, now: u64, work: &Work) {
        self.update(|| {
            self.reentries.add(1u64.wrapping_neg());
            self.finished.add(1);
            self.sum.add(now);
            self.finish_work(work);
        });
    }

    pub(super) fn show_open_work(&self, work: &Work) {
        self.update(|| self.open_work.set(work));
    }

    #[inline]
    fn finish_work(&self, work: &Work) {
        let mut total: Work = self.finished_work.get();
        total.add(work);
        self.finished_work.set(&total);
        self.open_work.set(&Work::default());
    }

    /// Forgets what has finished, and restarts what is open at `instant`.
    pub(super) fn restart(&self, instant: u64) {
        self.histogram.clear();
        self.update(|| {
            let [low, high] = &self.squares;
            for word in [&self.finished, &self.latest, low, high, &self.min_inverted, &self.max] {
                word.set(0);
            }
            self.sum.set(self.reentries.get().wrapping_mul(instant).wrapping_neg());
            if self.start.get() != 0 {
                self.start.set(self.start.get().max(instant));
            }
            self.finished_work.set(&Work::default());
            self.open_work.set(&Work::default());
        });
    }

    #[inline(always)]
    fn squares(&self) -> u128 {
        u128::from(self.squares[0].get()) | u128::from(self.squares[1].get()) << 64
    }

    /// One try at a copy, and whether it is consistent.
    pub(super) fn try_copy(&self) -> (RowCopy, bool) {
        let sequence: u64 = self.sequence.acquire();
        let copy = RowCopy {
            start: self.start.acquire(),
            reentries: self.reentries.get(),
            latest: self.latest.get(),
            finished: Finished {
                count: self.finished.get(),
                sum: self.sum.get(),
                squares: self.squares(),
                min: !self.min_inverted.get(),
                max: self.max.get(),
                histogram: Vec::new(),
            },
            finished_work: self.finished_work.get(),
            open_work: self.open_work.get(),
        };
        fence(Acquire);
        (copy, sequence.is_multiple_of(2) && sequence == self.sequence.get())
    }

    /// Folds the latest duration into `copy`, and adds the histogram. That is too large to copy
    /// between two calls, so on a running thread it may hold a few calls more.
    pub(super) fn complete(&self, copy: &mut RowCopy) {
        let (finished, latest): (&mut Finished, u64) = (&mut copy.finished, copy.latest);
        if finished.count > 0 {
            finished.sum = finished.sum.wrapping_add(latest);
            finished.squares = finished.squares.wrapping_add(u128::from(latest).pow(2));
            finished.min = finished.min.min(latest);
            finished.max = finished.max.max(latest);
            finished.histogram = self.histogram.read();
            finished.histogram.push((latest as f64, 1));
        }
    }
}
