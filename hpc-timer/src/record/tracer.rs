//! One thread's buffer of events, in the encoding of `docs/trace-format.md`.
//!
//! The owner appends, and publishes how much there is. Any thread may read what is published, as
//! long as the [`Sink`] keeps it from doing so while the owner flushes.

use super::sync::Word;
use super::{Buffer, Recording};
use hpc_timer_data::aggregate::{CallWork, Origin};
use hpc_timer_data::trace::events::{code, head};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

/// More units than one probe can append, with every counter.
const RESERVE: usize = 1024;

/// Where events go. A thread waits for it, and it must not wait for ever.
pub(crate) trait Sink: Sync {
    /// An empty buffer, for a thread that starts. `None` if there is no memory for one.
    fn lend(&'static self, recording: &Recording) -> Option<Arc<Events>>;

    fn open(&'static self, buffer: &Arc<Buffer>, events: &Arc<Events>, thread_name: &str);

    /// Takes what the calling thread has published, after which the thread starts its buffer again.
    fn flush(&'static self, recording: &'static Recording, thread: u64, is_last: bool);
}

pub(crate) struct Events {
    pub(crate) units: Vec<AtomicU16>,
    /// Since the thread began, wrapping: the units in the low half, and the events in the high one.
    pub(crate) published: Word,
}

impl Events {
    /// Every page is written now, so that no region meets a page fault of ours. `None` if there is no
    /// memory for it.
    pub(crate) fn new(bytes: usize) -> Option<Self> {
        let (length, mut units) = ((bytes / 2).max(2 * RESERVE), Vec::new());
        units.try_reserve_exact(length).ok()?;
        units.resize_with(length, || AtomicU16::new(u16::MAX));
        Some(Self { units, published: Word::default() })
    }
}

pub(super) struct Tracer {
    pub(super) events: Arc<Events>,
    next: u32,
    /// Of the latest event. Times never go back in a trace.
    time: u64,
    /// What was last written: by node, and by slot.
    work: Vec<CallWork>,
    counts: Vec<u64>,
}

/// An event that is written, but not yet published.
pub(super) struct Draft {
    units: u32,
    now: u64,
}

/// An event as it is appended.
struct Pen<'a> {
    units: &'a [AtomicU16],
    next: usize,
}

impl Pen<'_> {
    /// Fifteen bits to a unit, lowest first. Most numbers then take one, so the branch is predicted.
    #[inline(always)]
    fn put(&mut self, mut number: u64) {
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

/// With its bits reversed, a round number is a short one.
pub(super) fn float_field(value: f64) -> u64 {
    value.to_bits().reverse_bits()
}

impl Tracer {
    pub(super) fn new(events: Arc<Events>) -> Self {
        let (work, counts) = Default::default();
        Self { events, next: 0, time: 0, work, counts }
    }

    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.next as usize + RESERVE > self.events.units.len()
    }

    pub(super) fn start_again(&mut self) {
        self.next = 0;
    }

    /// For the short ways, which then `commit`. It fails, and changes nothing, unless there is room
    /// and each number takes one unit.
    #[inline(always)]
    pub(super) fn draft_enter(&self, node: u32, now: u64) -> Option<Draft> {
        self.draft([u64::from(node) << 2 | head::ENTER, now.wrapping_sub(self.time)], now)
    }

    /// It also fails if the work differs from that of the node's last call.
    #[inline(always)]
    pub(super) fn draft_exit(&self, node: u32, work: Option<&CallWork>, now: u64) -> Option<Draft> {
        let kind: u64 = match work.filter(|work| !work.is_nothing()) {
            Some(work) => {
                (self.work.get(node as usize)? == work).then_some(head::EXIT_WITH_WORK)?
            }
            None => head::EXIT,
        };
        self.draft([now.wrapping_sub(self.time) << 2 | kind], now)
    }

    #[inline(always)]
    fn draft<const N: usize>(&self, numbers: [u64; N], now: u64) -> Option<Draft> {
        let next = self.next as usize;
        let room: &[AtomicU16] = self.events.units.get(next..next + RESERVE)?;
        if numbers.into_iter().fold(0, |bits, number| bits | number) >= 0x8000 {
            return None;
        }
        room.iter().zip(numbers).for_each(|(unit, it)| unit.store((it as u16).to_le(), Relaxed));
        Some(Draft { units: N as u32, now })
    }

    #[inline(always)]
    pub(super) fn commit(&mut self, draft: Draft) {
        self.time = draft.now;
        self.publish(1, draft.units);
    }

    #[inline(always)]
    fn publish(&mut self, events: u64, units: u32) {
        self.next += units;
        let published: &Word = &self.events.published;
        published.release(published.get().wrapping_add(events << 32 | u64::from(units)));
    }

    /// `events` is 0 for what only qualifies the next event.
    fn append(&mut self, events: u64, write: impl FnOnce(&mut Pen<'_>)) {
        let mut pen = Pen { units: &self.events.units, next: self.next as usize };
        write(&mut pen);
        self.publish(events, pen.next as u32 - self.next);
    }

    /// The ticks since the latest event.
    pub(super) fn advance(&mut self, now: u64) -> u64 {
        let ticks: u64 = now.saturating_sub(self.time);
        self.time += ticks;
        ticks
    }

    /// Nodes are numbered from 1, and 0 is a flush.
    pub(super) fn enter(&mut self, node: u32, now: u64) {
        let ticks: u64 = self.advance(now);
        self.append(u64::from(node != 0), |pen| {
            pen.put(u64::from(node) << 2 | head::ENTER);
            pen.put(ticks);
        });
    }

    pub(super) fn exit(&mut self, now: u64) {
        self.end(1, head::EXIT, now);
    }

    /// Gives the ticks. It starts no sooner than the latest event.
    pub(super) fn flushed(&mut self, start: u64, now: u64) -> u64 {
        let start: u64 = start.min(now).max(self.time);
        self.enter(0, start);
        self.end(0, head::EXIT, now);
        self.time - start
    }

    fn end(&mut self, events: u64, kind: u64, now: u64) {
        let ticks: u64 = self.advance(now);
        self.append(events, |pen| pen.put(ticks << 2 | kind));
    }

    /// The work is written only where it differs from that of the node's last call.
    pub(super) fn exit_with_work(&mut self, node: u32, work: &CallWork, now: u64) {
        let node = node as usize;
        if self.work.len() <= node {
            self.work.resize(node + 1, CallWork::default());
        }
        if std::mem::replace(&mut self.work[node], *work) != *work {
            let [flops, bytes] = work.amounts.map(float_field);
            let origins: u64 =
                work.origins.iter().rfold(0, |bits, &it: &Origin| bits << 2 | it as u64);
            self.other(0, code::WORK, &[origins, flops, bytes]);
        }
        self.end(1, head::EXIT_WITH_WORK, now);
    }

    pub(super) fn counts(&mut self, totals: &[Word]) {
        let mut written: Vec<u64> = std::mem::take(&mut self.counts);
        written.resize(totals.len(), 0);
        if totals.iter().zip(&written).any(|(total, written)| total.get() != *written) {
            self.append(0, |pen| {
                pen.put(other_head(code::COUNTS, totals.len()));
                for (total, written) in totals.iter().map(Word::get).zip(&mut written) {
                    pen.put(total.wrapping_sub(std::mem::replace(written, total)));
                }
            });
        }
        self.counts = written;
    }

    pub(super) fn other(&mut self, events: u64, code: u64, fields: &[u64]) {
        self.append(events, |pen| {
            pen.put(other_head(code, fields.len()));
            fields.iter().for_each(|&field| pen.put(field));
        });
    }
}

fn other_head(code: u64, fields: usize) -> u64 {
    ((fields as u64) << 4 | code) << 2 | head::OTHER
}
