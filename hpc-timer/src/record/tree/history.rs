//! One node's first call, and how its later calls are spread over the run.
//!
//! A call belongs to the slice of the run in which it began. Probes add nothing up for that. The
//! fast exit only refuses a call that began after the node's open slice, and the slow path then closes
//! the slice, by noting how far the node's own totals have risen.
//!
//! All nodes share one grid, whose slices are a power of two ticks wide. Each node takes the finest
//! width at which its calls fit, so it closes about 32 slices each time that the run doubles in length.

use super::arena::{Arena, ArenaRef};
use super::byte_log::{Page, Place};
use crate::record::sync::{Acquire, Release, Word, fence};
use hpc_timer_data::aggregate::{HistoryReading, SliceReading, Tally};

/// Times are in ticks since the origin, which is the start of the run or the last reset.
#[derive(Default)]
pub(crate) struct History {
    /// These three are written once, before the node's timings show the call that they describe.
    first_start: Word,
    first_ticks: Word,
    second_start: Word,
    /// This is made when the first slice closes, so a node with few calls needs none.
    closed: ArenaRef<Closed>,
}

#[derive(Default)]
struct Closed {
    /// This is odd while the owner changes the rest.
    sequence: Word,
    /// A slice is `1 << shift` ticks wide.
    shift: Word,
    /// The index of the open slice.
    open: Word,
    /// The length of the log in bytes. While it is 0, the other fields mean nothing.
    length: Word,
    /// The sum of the first call and the closed slices. Only the owner reads it.
    so_far: [Word; 3],
    last_page: ArenaRef<Page>,
    /// The closed slices that have calls, oldest first.
    log: Page,
}

impl History {
    /// Takes note of a call that began at `start`, after the open slice, and took `ticks`. `before`
    /// is the node's totals without this call. Gives the end of the slice that is open afterwards.
    ///
    /// It must come before the call joins the node's timings, so that a reader who has seen the call
    /// also finds its slice.
    #[cold]
    #[inline(never)]
    pub(super) fn advance(
        &self,
        [start, ticks]: [u64; 2],
        before: Tally,
        arena: &mut Arena<'static>,
    ) -> Option<u64> {
        let shift: u32 = match before.timed {
            0 => {
                self.first_start.set(start);
                self.first_ticks.set(ticks);
                return None;
            }
            1 => {
                self.second_start.set(start);
                HistoryReading::FINEST_SHIFT
            }
            _ => self.close_slice(start, before, arena),
        };
        Some(((start >> shift) + 1) << shift)
    }

    /// Opens the slice that holds `start`, and gives the shift afterwards.
    fn close_slice(&self, start: u64, before: Tally, arena: &mut Arena<'static>) -> u32 {
        let closed: &'static Closed = self.closed.get_or_create(arena);
        let (oldest, sequence): (u64, u64) = (self.second_start.get(), closed.sequence.get());
        closed.sequence.set(sequence + 1);
        fence(Release);
        if closed.length.get() == 0 {
            closed.shift.set(HistoryReading::FINEST_SHIFT.into());
            closed.open.set(oldest >> HistoryReading::FINEST_SHIFT);
            closed.set_so_far(Tally { timed: 1, ticks: self.first_ticks.get(), untimed: 0 });
        }
        let old_shift: u32 = closed.shift.get() as u32;
        let shift: u32 = HistoryReading::shift_to_fit(old_shift, oldest, start);
        let mut end: Place = closed.end();
        let mut open =
            SliceReading { index: closed.open.get(), tally: before.less(closed.so_far()) };
        if shift > old_shift {
            (end, open) = closed.widen(open, oldest >> old_shift, shift - old_shift, arena);
        }
        if open.index == start >> shift {
            // The wider slice reaches as far as this call, so it stays open.
            closed.set_so_far(before.less(open.tally));
        } else {
            write_slice(&mut end, open, oldest >> shift, arena);
            closed.set_so_far(before);
        }
        closed.shift.set(shift.into());
        closed.open.set(start >> shift);
        closed.length.set(end.offset);
        closed.last_page.set(Some(end.page));
        closed.sequence.release(sequence + 2);
        shift
    }

    /// Forgets all calls, and keeps the memory.
    pub(super) fn restart(&self) {
        self.closed.get().inspect(|closed| closed.length.set(0));
    }

    /// Tries once to copy the history, and tells whether the copy is consistent. `totals` are those of
    /// the node's finished calls, and must have been read before.
    pub(crate) fn try_copy(&self, totals: Tally) -> (HistoryReading, bool) {
        let first: [u64; 2] = [self.first_start.get(), self.first_ticks.get()];
        let mut copy = HistoryReading { first: Some(first), ..HistoryReading::default() };
        if totals.timed < 2 {
            return (copy, true);
        }
        let oldest: u64 = self.second_start.get();
        let mut open: u64 = oldest >> copy.shift;
        if let Some(closed) = self.closed.get() {
            let sequence: u64 = closed.sequence.acquire();
            if closed.length.get() != 0 {
                (copy.shift, open) = (closed.shift.get() as u32, closed.open.get());
                copy.slices.extend(closed.slices(oldest >> copy.shift));
            }
            fence(Acquire);
            if sequence != closed.sequence.get() || !sequence.is_multiple_of(2) {
                // A reader who gives up waiting keeps this copy, so it must hold no half-written slice.
                return (HistoryReading { first: Some(first), ..HistoryReading::default() }, false);
            }
        }
        // The owner may have closed more slices since the totals were read. The slice in which the
        // totals run out was open then, and takes what is left of them.
        let mut rest: Tally = totals.less(Tally { timed: 1, ticks: first[1], untimed: 0 });
        let was_open = |slice: &SliceReading| {
            let runs_out: bool = slice.tally.timed >= rest.timed;
            rest = if runs_out { rest } else { rest.less(slice.tally) };
            runs_out
        };
        if let Some(at) = copy.slices.iter().position(was_open) {
            open = copy.slices[at].index;
            copy.slices.truncate(at);
        }
        copy.slices.push(SliceReading { index: open, tally: rest });
        (copy, true)
    }
}

impl Closed {
    fn so_far(&self) -> Tally {
        let [timed, ticks, untimed] = self.so_far.each_ref().map(Word::get);
        Tally { timed, ticks, untimed }
    }

    fn set_so_far(&self, Tally { timed, ticks, untimed }: Tally) {
        self.so_far.iter().zip([timed, ticks, untimed]).for_each(|(word, value)| word.set(value));
    }

    fn end(&'static self) -> Place {
        let offset: u64 = self.length.get();
        Place { page: self.last_page.get().filter(|_| offset != 0).unwrap_or(&self.log), offset }
    }

    /// The log counts its slices from the one with the index `oldest`.
    fn slices(&'static self, oldest: u64) -> impl Iterator<Item = SliceReading> {
        let (mut place, length) = (Place { page: &self.log, offset: 0 }, self.length.get());
        std::iter::from_fn(move || {
            let head: u64 = (place.offset < length).then(|| place.read())??;
            let (timed, ticks): (u64, u64) = (place.read()?, place.read()?);
            let untimed: u64 = if head & 1 == 1 { place.read()? } else { 0 };
            let index: u64 = oldest.wrapping_add(head >> 1);
            Some(SliceReading { index, tally: Tally { timed, ticks, untimed } })
        })
    }

    /// Rewrites the log, followed by `open`, with slices that are `doublings` times doubled. Gives the
    /// end of the log, and the last slice, which it does not write.
    ///
    /// A sum takes no more bytes than its parts together, so the writing never overtakes the reading.
    fn widen(
        &'static self,
        open: SliceReading,
        oldest: u64,
        doublings: u32,
        arena: &mut Arena<'static>,
    ) -> (Place, SliceReading) {
        let mut end = Place { page: &self.log, offset: 0 };
        let mut wide = SliceReading { index: oldest >> doublings, tally: Tally::default() };
        for narrow in self.slices(oldest).chain([open]) {
            if narrow.index >> doublings != wide.index {
                write_slice(&mut end, wide, oldest >> doublings, arena);
                wide = SliceReading { index: narrow.index >> doublings, tally: Tally::default() };
            }
            wide.tally = wide.tally.plus(narrow.tally);
        }
        (end, wide)
    }
}

/// Only a budget leaves calls untimed, so one bit says whether their number follows.
fn write_slice(end: &mut Place, slice: SliceReading, oldest: u64, arena: &mut Arena<'static>) {
    let Tally { timed, ticks, untimed } = slice.tally;
    let head: u64 = slice.index.wrapping_sub(oldest) << 1 | u64::from(untimed != 0);
    for number in [head, timed, ticks].into_iter().chain(Some(untimed).filter(|&it| it != 0)) {
        end.write(number, arena);
    }
}
