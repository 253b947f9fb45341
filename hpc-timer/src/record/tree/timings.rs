//! The durations and the work of one node's calls, which its thread writes while others read.
//!
//! The owner makes a sequence number odd while it changes several fields. A reader takes a copy,
//! and keeps it if the numbers were even and did not change. The owner never waits.

use super::arena::Arena;
use super::histogram::Histogram;
use super::history::History;
use super::work::SharedWork;
use crate::record::sync::{Acquire, Release, Word, fence};
use hpc_timer_data::aggregate::{CallWork, Finished, HistoryReading, Tally};

/// `latest` holds this before any call has finished. No histogram has a page for so long a duration,
/// so the fast path refuses a node's first call without a test of its own.
const NO_DURATION: u64 = 1 << 62;

/// The fields that the fast path uses come first, so that they fill few cache lines.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Timings {
    /// The time at which the open call began, or 0 if none is open.
    start: Word,
    /// Twice the number of finished calls. It is also the sequence number of the fast exit, which
    /// makes it odd while it writes.
    finishes: Word,
    /// The duration of the latest finished call. Arithmetic on it would have to wait for the clock,
    /// so it joins the histogram only when the next call begins, and the sums when that call ends.
    latest: Word,
    sum: Word,
    squares_low: Word,
    /// This is above `max` until there is a duration in the sums.
    min: Word,
    max: Word,
    /// A call that begins at this time or later is the first of a new slice of the history.
    slice_end: Word,
    histogram: Histogram,
    squares_high: Word,
    /// The sequence number for all changes but the fast exit.
    sequence: Word,
    /// How many calls are open in a recursive node, which may have several. Such a node keeps no
    /// durations: its `sum` is all the end times less all the start times.
    reentries: Word,
    finished_work: SharedWork,
    open_work: SharedWork,
    pub(crate) history: History,
}

/// A node's timings, as a reader found them.
#[derive(Default)]
pub(crate) struct TimingsCopy {
    pub(crate) start: u64,
    pub(crate) reentries: u64,
    pub(crate) finished: Finished,
    pub(crate) finished_work: CallWork,
    pub(crate) open_work: CallWork,
    latest: u64,
}

impl Timings {
    pub(crate) fn new() -> Self {
        let timings = Self::default();
        timings.restart(0);
        timings
    }

    #[inline(always)]
    fn update(&self, change: impl FnOnce()) {
        let sequence: u64 = self.sequence.get();
        self.sequence.set(sequence + 1);
        fence(Release);
        change();
        self.sequence.release(sequence + 2);
    }

    #[inline(always)]
    pub(crate) fn start(&self) -> u64 {
        self.start.get()
    }

    /// Opens a call on the fast path. Gives false, and changes nothing, if the histogram would have
    /// to grow for the previous call.
    #[inline(always)]
    pub(crate) fn try_begin(&self, now: u64) -> bool {
        let counted: bool = self.histogram.try_count(self.latest.get());
        if counted {
            self.start.release(now);
        }
        counted
    }

    /// Puts the previous call into the histogram. It must come before `begin`, and may allocate, so
    /// call it before the clock is read.
    #[inline(always)]
    pub(crate) fn count_latest(&self, arena: &mut Arena<'static>) {
        if self.finishes.get() != 0 {
            self.histogram.count(self.latest.get(), arena);
        }
    }

    #[inline(always)]
    pub(crate) fn begin(&self, now: u64) {
        self.start.release(now);
    }

    /// Leaves `ticks` out of one open call, by moving its start later.
    pub(crate) fn postpone(&self, ticks: u64, is_reentry: bool) {
        self.update(|| {
            if is_reentry { self.sum.add(ticks.wrapping_neg()) } else { self.start.add(ticks) }
        });
    }

    pub(crate) fn begin_no_later_than(&self, now: u64) {
        self.start.set(self.start.get().min(now));
    }

    /// Whether a call that began at `start` needs `advance_history` before it ends. This waits for no clock.
    #[inline(always)]
    pub(crate) fn is_past_slice(&self, start: u64) -> bool {
        start >= self.slice_end.get()
    }

    /// Shows the history the open call, which took `ticks` and came after `untimed` untimed calls.
    #[cold]
    pub(crate) fn advance_history(
        &self,
        ticks: u64,
        untimed: u64,
        origin: u64,
        arena: &mut Arena<'static>,
    ) {
        self.note_in_history([self.start.get(), ticks], untimed, origin, arena);
    }

    /// Adds a whole call that was never open, given its time and its length.
    pub(crate) fn add_finished(
        &self,
        [start, length]: [u64; 2],
        work: &CallWork,
        origin: u64,
        arena: &mut Arena<'static>,
    ) {
        if self.is_past_slice(start) {
            self.note_in_history([start, length], 0, origin, arena);
        }
        self.count_latest(arena);
        self.finish(length, work);
    }

    fn note_in_history(
        &self,
        [start, ticks]: [u64; 2],
        untimed: u64,
        origin: u64,
        arena: &mut Arena<'static>,
    ) {
        let (timed, sum) = self.totals();
        let start: u64 = HistoryReading::since_origin(start, origin);
        let end = self.history.advance([start, ticks], Tally { timed, ticks: sum, untimed }, arena);
        self.slice_end.set(end.map_or(0, |end| end.wrapping_add(origin)));
    }

    /// Ends the open call on the fast path. Gives false, and changes nothing, if the previous call
    /// was a new shortest or longest one, or if its square would overflow the low word of the sum.
    #[inline(always)]
    pub(crate) fn try_finish(&self, ticks: u64, work: Option<&CallWork>) -> bool {
        let earlier: u64 = self.latest.get();
        if earlier < self.min.get() || earlier > self.max.get() {
            return false;
        }
        let Some(square) = (earlier as i64).checked_mul(earlier as i64) else { return false };
        let Some(squares) = self.squares_low.get().checked_add(square as u64) else { return false };
        let finishes: u64 = self.finishes.get();
        self.finishes.set(finishes + 1);
        fence(Release);
        self.sum.add(earlier);
        self.squares_low.set(squares);
        self.start.set(0);
        self.latest.set(ticks);
        work.inspect(|work| self.finish_work(work));
        self.finishes.release(finishes + 2);
        true
    }

    /// Ends the open call.
    #[inline(never)]
    pub(crate) fn finish(&self, ticks: u64, work: &CallWork) {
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
    pub(crate) fn reenter(&self, now: u64) {
        self.update(|| {
            self.reentries.add(1);
            self.sum.add(now.wrapping_neg());
        });
    }

    #[inline]
    pub(crate) fn finish_reentry(&self, now: u64, work: &CallWork) {
        self.update(|| {
            self.reentries.add(1u64.wrapping_neg());
            self.sum.add(now);
            self.count_finished(work);
        });
    }

    #[inline(always)]
    pub(crate) fn finish_untimed(&self, work: &CallWork) {
        if !work.is_nothing() {
            self.update(|| self.finish_work(work));
        }
    }

    /// Gives the number of finished calls, and the sum of their ticks.
    pub(crate) fn totals(&self) -> (u64, u64) {
        match self.finishes.get() / 2 {
            0 => (0, 0),
            finished => (finished, self.sum.get().wrapping_add(self.latest.get())),
        }
    }

    /// Gives what `show_open_work` was last given, until that call ends.
    #[inline(always)]
    pub(crate) fn open_work(&self) -> CallWork {
        self.open_work.get()
    }

    /// Does as `show_open_work` for a call that is about to begin. No reader looks at its work before it
    /// has begun, so this needs no sequence number.
    #[inline(always)]
    pub(crate) fn prepare_work(&self, work: &CallWork) {
        // A reader who sees any of this must also see that the call before has finished.
        fence(Release);
        self.open_work.set(work);
    }

    /// Lets readers see the work that the open call has so far.
    #[inline(always)]
    pub(crate) fn show_open_work(&self, work: &CallWork) {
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
    pub(crate) fn restart(&self, instant: u64) {
        self.histogram.clear();
        self.history.restart();
        self.slice_end.set(0);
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

    /// Tries once to copy the timings, and tells whether the copy is consistent.
    pub(crate) fn try_copy(&self) -> (TimingsCopy, bool) {
        let (sequence, finishes): (u64, u64) = (self.sequence.acquire(), self.finishes.acquire());
        let copy = TimingsCopy {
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
        let unchanged: bool = (sequence, finishes) == (self.sequence.get(), self.finishes.get());
        (copy, unchanged && (sequence | finishes).is_multiple_of(2))
    }

    /// Adds the latest duration and the histogram to `copy`. The histogram is too large to copy
    /// between two calls, so on a running thread it may hold a few calls more than the sums do.
    pub(crate) fn complete(&self, copy: &mut TimingsCopy) {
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
        let timings = Timings::new();
        let before: u64 = timings.sequence.get();
        timings.update(|| assert!(!timings.try_copy().1));
        assert!(timings.try_copy().1 && timings.sequence.get() != before);
    }
}
