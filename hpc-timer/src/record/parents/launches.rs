//! Measures what a launching thread did while its workers ran, so that waiting can be told from work.
//!
//! A *launch* is a parent call that other threads joined. Two things bound the time for which its thread
//! waited: the time that it was off the processor, and the *span* from the first worker's start to the
//! last one's end.

use crate::os::ProcessorClock;
use crate::record::sync::{AtomicU64, Relaxed};
use hpc_timer_data::aggregate::Launches;

/// Reading the processor time is a system call. So a thread reads it around one call in this many ticks,
/// about 100 µs, and around the call after any launch that took as long.
const READING_TICKS: u64 = 1 << 18;
/// Workers share the span's cache line, so they move its end ahead of the time by this much, about 3 µs,
/// and by a 64th of the span so far. The line then changes a bounded number of times.
const LEAD_TICKS: u64 = 1 << 13;

/// When the workers of one parent call ran. Workers race to write it, and either one's time will do.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Span {
    /// When the first of them began, or 0.
    first: AtomicU64,
    /// No call of theirs has ended after this. It is 0 if none has ended.
    until: AtomicU64,
}

impl Span {
    pub(super) fn begin(&self, now: impl FnOnce() -> u64) {
        if self.first.load(Relaxed) == 0 {
            self.first.store(now(), Relaxed);
        }
    }

    #[inline(always)]
    pub(super) fn extend(&self, now: u64) {
        if now > self.until.load(Relaxed) {
            let first: u64 = self.first.load(Relaxed);
            let so_far: u64 = if first == 0 { 0 } else { now.saturating_sub(first) };
            self.until.store(now.wrapping_add(LEAD_TICKS + so_far / 64), Relaxed);
        }
    }

    /// Empties the span, and gives its two ends if any worker began.
    pub(super) fn take(&self) -> Option<[u64; 2]> {
        let [first, until] = [&self.first, &self.until].map(|end| end.load(Relaxed));
        if first | until != 0 {
            [&self.first, &self.until].into_iter().for_each(|end| end.store(0, Relaxed));
        }
        (first != 0).then_some([first, until])
    }
}

/// An instant or a stretch of time, on both clocks.
#[derive(Clone, Copy, Default)]
struct Times {
    ticks: u64,
    processor_ns: u64,
}

impl Times {
    fn since(self, earlier: Self) -> Self {
        Self {
            ticks: self.ticks.saturating_sub(earlier.ticks),
            processor_ns: self.processor_ns.saturating_sub(earlier.processor_ns),
        }
    }
}

/// What the watch knew as a parent call began.
#[derive(Clone, Copy)]
pub(super) struct Opening {
    /// The latest reading, which is less than `READING_TICKS` old.
    reading: Times,
    /// Whether it was taken for this call.
    is_fresh: bool,
    launched: Times,
}

/// One thread's readings of its processor time.
pub(super) struct ProcessorWatch {
    clock: Option<ProcessorClock>,
    latest: Times,
    /// The latest launch that was measured. Launches that are too short to measure are taken to be like it.
    typical: Times,
    is_reading_paid_for: bool,
    /// The sum of the thread's launches, so that a launch can leave out those inside it.
    launched: Times,
}

impl ProcessorWatch {
    /// Without a clock, only the spans tell of waiting.
    pub(super) fn new(clock: Option<ProcessorClock>) -> Self {
        let [latest, typical, launched] = [Times::default(); 3];
        Self { clock, latest, typical, is_reading_paid_for: true, launched }
    }

    fn read(&mut self, ticks: u64) {
        let time = self.clock.as_ref().and_then(ProcessorClock::read);
        self.latest = Times { ticks, processor_ns: time.map_or(0, |it| it.as_nanos() as u64) };
    }

    pub(super) fn open(&mut self, now: u64) -> Opening {
        let is_fresh: bool = std::mem::take(&mut self.is_reading_paid_for)
            || now.wrapping_sub(self.latest.ticks) >= READING_TICKS;
        if is_fresh {
            self.read(now);
        }
        Opening { reading: self.latest, is_fresh, launched: self.launched }
    }

    /// Measures a launch that ran from `start` to `now`, and whose workers' span had these ends.
    pub(super) fn close(
        &mut self,
        opening: Opening,
        [start, now]: [u64; 2],
        span: [u64; 2],
    ) -> Launches {
        let ticks: u64 = now.saturating_sub(start);
        self.is_reading_paid_for = ticks >= READING_TICKS;
        if opening.is_fresh || self.is_reading_paid_for || self.typical.ticks == 0 {
            self.read(now);
            self.typical = self.latest.since(opening.reading);
        }
        // `context()` makes a call a parent some time after its start, and the thread worked until then.
        let watched: u64 = now.saturating_sub(start.max(opening.reading.ticks));
        let per_tick: f64 = self.typical.processor_ns as f64 / self.typical.ticks.max(1) as f64;
        let whole = Times { ticks: watched, processor_ns: (watched as f64 * per_tick) as u64 };
        let own: Times = whole.since(self.launched.since(opening.launched));
        self.launched = Times {
            ticks: opening.launched.ticks.wrapping_add(whole.ticks),
            processor_ns: opening.launched.processor_ns.wrapping_add(whole.processor_ns),
        };
        let end: u64 = if span[1] == 0 { now } else { span[1].min(now) };
        let span_ticks: u64 = end.saturating_sub(span[0].max(start));
        Launches { count: 1, ticks: own.ticks, processor_ns: own.processor_ns, span_ticks }
    }
}
