//! One thread's buffer of encoded events, which that thread appends to while others write it out.
//!
//! Events are stored in *units* of 16 bits.
//!
//! Invariant: a published unit does not change while a reader holds the lock on `taken`. Only the one
//! [`Appender`] stores units. It does so only at or past `published`, and moves `published` back only
//! while it holds that lock. So a reader may hand the published units to the kernel as plain bytes.

#![allow(unsafe_code)]

use crate::record::sync::{Lock, Word};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

/// This many units are kept free. It is more than one probe can append, with every counter, and
/// more than a sync event takes.
const RESERVE: usize = 1024;
/// A new segment begins after this many units. It is the most that one damaged byte costs a reader.
const SEGMENT_UNITS: usize = 24 << 10;

/// The events lie in *segments*. Each but the thread's first begins with a sync event, and becomes one
/// block of the file.
pub(crate) struct EventBuffer {
    units: Box<[AtomicU16]>,
    /// A [`Position`]: how far the owner has appended.
    published: Word,
    /// The owner begins a new segment once it has appended up to this unit.
    segment_end: Word,
    /// The positions at which segments begin that no reader has taken yet.
    segment_starts: Lock<Vec<Position>>,
    /// How far readers have taken the events.
    taken: Lock<Position>,
}

/// A place in the buffer: the units before it in the low half, and the events in the high half.
type Position = u64;

/// A segment, or as much of one as has not been taken before.
pub(crate) struct Stretch<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) events: u32,
}

impl EventBuffer {
    /// Writes to every page now, so that no region is charged for a page fault in the buffer. Gives
    /// `None` if there is no memory for it.
    pub(crate) fn new(bytes: usize) -> Option<Self> {
        let (length, mut units) = ((bytes / 2).max(2 * RESERVE), Vec::new());
        units.try_reserve_exact(length).ok()?;
        units.resize_with(length, || AtomicU16::new(u16::MAX));
        let (published, segment_end, segment_starts, taken) = Default::default();
        Some(Self { units: units.into(), published, segment_end, segment_starts, taken })
    }

    #[cfg(all(test, not(loom)))]
    pub(crate) fn memory(&self) -> &[AtomicU16] {
        &self.units
    }

    /// Gives `write` all that was published and not yet taken, if there is any. The owner then begins a
    /// new segment soon, so that what follows does not depend on these blocks.
    pub(crate) fn take(&self, write: impl FnOnce(&[Stretch<'_>])) {
        let Some(mut taken) = self.taken.lock() else { return };
        // The position is read under this lock, so that no segment can begin before it unseen.
        let ends = self.segment_starts.lock().map(|mut starts| {
            starts.push(self.published.acquire());
            std::mem::take(&mut *starts)
        });
        let mut stretches: Vec<Stretch<'_>> = Vec::new();
        for end in ends.into_iter().flatten() {
            let start: Position = std::mem::replace(&mut taken, end);
            let units =
                self.units.get(start as u32 as usize..end as u32 as usize).unwrap_or_default();
            // SAFETY: these units are published, and the lock on `taken` is held for as long as the
            // slice lives. By the invariant, nothing stores to them meanwhile.
            let bytes =
                unsafe { std::slice::from_raw_parts(units.as_ptr().cast(), size_of_val(units)) };
            let events = (end.wrapping_sub(start) >> 32) as u32;
            stretches.extend((!units.is_empty()).then_some(Stretch { bytes, events }));
        }
        if !stretches.is_empty() {
            self.segment_end.set(0);
            write(&stretches);
        }
    }
}

/// The owner's side of a buffer.
pub(super) struct Appender {
    buffer: Arc<EventBuffer>,
    /// The unit that `published` is at.
    next: u32,
}

/// Units that are stored, but not yet published.
pub(super) struct Pen<'a> {
    units: &'a [AtomicU16],
    next: usize,
}

impl Pen<'_> {
    /// Fifteen bits go in a unit, lowest first. Most numbers then take one, so the branch is predicted.
    #[inline(always)]
    pub(super) fn put(&mut self, mut number: u64) {
        loop {
            let more: bool = number >= 0x8000;
            if let Some(unit) = self.units.get(self.next) {
                unit.store((number as u16 | u16::from(more) << 15).to_le(), Relaxed);
            }
            self.next += 1;
            if !more {
                return;
            }
            number >>= 15;
        }
    }
}

impl Appender {
    /// It takes the buffer by value, so there is never a second appender.
    pub(super) fn new(buffer: EventBuffer) -> Self {
        let mut appender = Self { buffer: Arc::new(buffer), next: 0 };
        appender.start_again();
        appender
    }

    pub(super) fn buffer(&self) -> &Arc<EventBuffer> {
        &self.buffer
    }

    #[inline(always)]
    pub(super) fn is_segment_full(&self) -> bool {
        u64::from(self.next) >= self.buffer.segment_end.get()
    }

    /// Whether a sync event and one more probe's events would fit.
    pub(super) fn has_room_for_a_segment(&self) -> bool {
        self.next as usize + 2 * RESERVE < self.buffer.units.len()
    }

    pub(super) fn begin_segment(&mut self) {
        if let Some(mut starts) = self.buffer.segment_starts.lock() {
            starts.push(self.buffer.published.get());
        }
        let end: usize =
            (self.next as usize + SEGMENT_UNITS).min(self.buffer.units.len() - RESERVE);
        self.buffer.segment_end.set(end as u64);
    }

    /// Empties the buffer, and begins a segment. It waits for any reader, so call it only when all has
    /// been taken: a reader then has nothing to write, and cannot be stuck.
    pub(super) fn start_again(&mut self) {
        let buffer: &EventBuffer = &self.buffer;
        if let (Some(mut taken), Some(mut starts)) =
            (buffer.taken.lock(), buffer.segment_starts.lock())
        {
            starts.clear();
            (*taken, self.next) = (0, 0);
            buffer.published.release(0);
        }
        self.begin_segment();
    }

    /// Stores an event for the fast path, which then calls `publish`. Each of `parts` is 15 bits of a
    /// number, and `is_first_split` joins the first two into one number. It fails, and changes nothing,
    /// unless the segment has room and each part fits.
    #[inline(always)]
    pub(super) fn store_short<const N: usize>(
        &mut self,
        parts: [u64; N],
        is_first_split: bool,
    ) -> Option<()> {
        let next = self.next as usize;
        let room: &[AtomicU16] = self.buffer.units.get(next..next + N)?;
        if self.is_segment_full() || parts.iter().any(|&part| part >= 0x8000) {
            return None;
        }
        // Plain indexes are unrolled, where a `zip` was left as a call.
        for at in 0..N {
            let more = u16::from(is_first_split && at == 0) << 15;
            room[at].store((parts[at] as u16 | more).to_le(), Relaxed);
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn publish(&mut self, events: u64, units: u32) {
        self.next += units;
        let published: &Word = &self.buffer.published;
        published.release(published.get().wrapping_add(events << 32 | u64::from(units)));
    }

    /// Stores and publishes what `write` puts. `events` is 0 for a record that only adds to the
    /// next event.
    #[inline(always)]
    pub(super) fn append(&mut self, events: u64, write: impl FnOnce(&mut Pen<'_>)) {
        let mut pen = Pen { units: &self.buffer.units, next: self.next as usize };
        write(&mut pen);
        self.publish(events, pen.next as u32 - self.next);
    }
}
