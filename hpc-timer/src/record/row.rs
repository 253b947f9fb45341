//! The figures of one node, which its thread writes while others read.
//!
//! The owner makes a sequence number odd while it changes several fields. A reader takes a copy,
//! and keeps it if the numbers were even and did not change. The owner never waits.

use super::arena::Arena;
use super::histogram::Histogram;
use super::sync::{Acquire, Release, Word, fence};
use super::work::SharedWork;
use hpc_timer_data::aggregate::CallWork;
use hpc_timer_data::aggregate::Finished;

/// What `latest` holds before any call has finished. No short way accepts it.
const NO_DURATION: u64 = 1 << 62;

/// In the order in which the short ways use the fields, to fill few cache lines.
#[derive(Default)]
#[repr(C)]
pub(super) struct Row {
    /// Of the open call, or 0.
    start: Word,
    /// Twice the finished calls. The short way out uses it as its sequence number.
    finishes: Word,
    /// The latest duration. So that nothing waits on the clock, it joins the histogram when the
    /// next call begins, and the sums when that ends.
    latest: Word,
    sum: Word,
    squares_low: Word,
    /// Until there is a duration in the sums, above `max`.
    min: Word,
    max: Word,
    histogram: Histogram,
    squares_high: Word,
    /// The sequence number of every other change.
    changes: Word,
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
    pub(super) finished_work: CallWork,
    pub(super) open_work: CallWork,
    latest: u64,
}

impl Row {
    pub(super) fn new() -> Self {
        let row = Self::default();
        row.restart(0);
        row
    }

    #[inline(always)]
    fn update(&self, change: impl FnOnce()) {
        let changes: u64 = self.changes.get();
        self.changes.set(changes + 1);
        fence(Release);
        change();
        self.changes.release(changes + 2);
    }

    #[inline(always)]
    pub(super) fn start(&self) -> u64 {
        self.start.get()
    }

    /// Opens a call, unless the earlier one needs a new bucket. Then it changes nothing and gives
    /// false.
    #[inline(always)]
    pub(super) fn begin_quickly(&self, now: u64) -> bool {
        let counted: bool = self.histogram.try_count(self.latest.get());
        if counted {
            self.start.release(now);
        }
        counted
    }

    /// What must come before `begin`, and so before the clock is read.
    #[inline(always)]
    pub(super) fn count_latest(&self, arena: &mut Arena) {
        if self.finishes.get() != 0 {
            self.histogram.count(self.latest.get(), arena);
        }
    }

    #[inline(always)]
    pub(super) fn begin(&self, now: u64) {
        self.start.release(now);
    }

    /// Leaves so many ticks out of one open call.
    pub(super) fn postpone(&self, ticks: u64, is_reentry: bool) {
        self.update(|| {
            if is_reentry { self.sum.add(ticks.wrapping_neg()) } else { self.start.add(ticks) }
        });
    }

    pub(super) fn begin_no_later_than(&self, now: u64) {
        self.start.set(self.start.get().min(now));
    }

    /// Ends the open call, unless the earlier one is a new extreme or makes a sum carry. Then
    /// it changes nothing and gives false.
    #[inline(always)]
    pub(super) fn finish_quickly(&self, ticks: u64) -> bool {
        let earlier: u64 = self.latest.get();
        if earlier < self.min.get() || earlier > self.max.get() {
            return false;
        }
        let Ok(square) = u32::try_from(earlier).map(|it| u64::from(it) * u64::from(it)) else {
            return false;
        };
        let Some(squares) = square.checked_add(self.squares_low.get()) else { return false };
        let finishes: u64 = self.finishes.get();
        self.finishes.set(finishes + 1);
        fence(Release);
        self.sum.add(earlier);
        self.squares_low.set(squares);
        self.start.set(0);
        self.latest.set(ticks);
        self.finishes.release(finishes + 2);
        true
    }

    /// Ends the open call.
    #[inline(always)]
    pub(super) fn finish(&self, ticks: u64, work: &CallWork) {
        self.update(
            #[inline(always)]
            || {
                if self.finishes.get() != 0 {
                    let earlier: u64 = self.latest.get();
                    let squares: u128 = self.squares().wrapping_add(u128::from(earlier).pow(2));
                    self.min.set(self.min.get().min(earlier));
                    self.max.set(self.max.get().max(earlier));
                    self.sum.add(earlier);
                    self.squares_low.set(squares as u64);
                    self.squares_high.set((squares >> 64) as u64);
                }
                self.start.set(0);
                self.latest.set(ticks);
                self.count_finished(work);
            },
        );
    }

    #[inline]
    pub(super) fn reenter(&self, now: u64) {
        self.update(|| {
            self.reentries.add(1);
            self.sum.add(now.wrapping_neg());
        });
    }

    #[inline]
    pub(super) fn finish_reentry(&self, now: u64, work: &CallWork) {
        self.update(|| {
            self.reentries.add(1u64.wrapping_neg());
            self.sum.add(now);
            self.count_finished(work);
        });
    }

    #[inline]
    pub(super) fn finish_untimed(&self, work: &CallWork) {
        if !work.is_nothing() {
            self.update(|| self.finish_work(work));
        }
    }

    /// The finished calls, and their ticks.
    pub(super) fn totals(&self) -> (u64, u64) {
        match self.finishes.get() / 2 {
            0 => (0, 0),
            finished => (finished, self.sum.get().wrapping_add(self.latest.get())),
        }
    }

    #[inline]
    pub(super) fn show_open_work(&self, work: &CallWork) {
        self.update(|| self.open_work.set(work));
    }

    #[inline(always)]
    fn count_finished(&self, work: &CallWork) {
        self.finishes.add(2);
        if !work.is_nothing() {
            self.finish_work(work);
        }
    }

    #[inline(always)]
    fn finish_work(&self, work: &CallWork) {
        self.finished_work.add(work);
        self.open_work.set(&CallWork::default());
    }

    /// Forgets what has finished, and restarts what is open at `instant`.
    pub(super) fn restart(&self, instant: u64) {
        self.histogram.clear();
        self.update(|| {
            for word in [&self.finishes, &self.squares_low, &self.squares_high, &self.max] {
                word.set(0);
            }
            self.latest.set(NO_DURATION);
            self.min.set(u64::MAX);
            self.sum.set(self.reentries.get().wrapping_mul(instant).wrapping_neg());
            if self.start.get() != 0 {
                self.start.set(self.start.get().max(instant));
            }
            self.finished_work.set(&CallWork::default());
            self.open_work.set(&CallWork::default());
        });
    }

    #[inline(always)]
    fn squares(&self) -> u128 {
        u128::from(self.squares_low.get()) | u128::from(self.squares_high.get()) << 64
    }

    /// One try at a copy, and whether it is consistent.
    pub(super) fn try_copy(&self) -> (RowCopy, bool) {
        let (changes, finishes): (u64, u64) = (self.changes.acquire(), self.finishes.acquire());
        let copy = RowCopy {
            start: self.start.acquire(),
            reentries: self.reentries.get(),
            latest: self.latest.get(),
            finished: Finished {
                count: finishes / 2,
                sum: self.sum.get(),
                squares: self.squares(),
                min: self.min.get(),
                max: self.max.get(),
                histogram: Vec::new(),
            },
            finished_work: self.finished_work.get(),
            open_work: self.open_work.get(),
        };
        fence(Acquire);
        let unchanged: bool = (changes, finishes) == (self.changes.get(), self.finishes.get());
        (copy, unchanged && (changes | finishes).is_multiple_of(2))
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
            if copy.start == 0 || finished.histogram.is_empty() {
                finished.histogram.push((latest as f64, 1));
            }
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_copy_from_the_middle_of_a_change_is_refused() {
        let row = Row::new();
        let before: u64 = row.changes.get();
        row.update(|| assert!(!row.try_copy().1));
        assert!(row.try_copy().1 && row.changes.get() != before);
    }
}
