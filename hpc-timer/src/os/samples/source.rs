//! One thread's samples, from a perf event or from a timer.

use super::perf::Mapping;
use super::record::Record;
use super::ring::Ring;
use super::timer::{self, Timer};
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// Any thread may read it, but only one at a time.
pub(crate) struct Source(Mechanism);

enum Mechanism {
    Perf(Mapping),
    Timer(Timer),
}

impl Source {
    /// Samples the calling thread by a perf event. The error is a reason to show the user.
    pub(crate) fn perf(period_ns: u64) -> Result<Self, String> {
        Mapping::open(period_ns).map(Mechanism::Perf).map(Self)
    }

    /// Samples the calling thread by a timer, which cannot see it leave its processor.
    pub(crate) fn timer(period_ns: u64) -> Result<Self, String> {
        Timer::start(period_ns).map(Mechanism::Timer).map(Self)
    }

    pub(crate) fn is_timer(&self) -> bool {
        matches!(self.0, Mechanism::Timer(_))
    }

    pub(crate) fn stop_timer(&self) {
        if let Mechanism::Timer(timer) = &self.0 {
            timer.set_period(0);
        }
    }

    /// Gives how many bytes have been written in all.
    #[inline(always)]
    pub(crate) fn head(&self) -> u64 {
        self.ring().map_or(0, |ring| ring.head.load(Acquire))
    }

    /// Gives how many bytes have been read in all.
    pub(crate) fn tail(&self) -> u64 {
        self.ring().map_or(0, |ring| ring.tail.load(Relaxed))
    }

    /// Gives how many bytes the ring holds.
    pub(crate) fn capacity(&self) -> u64 {
        self.ring().map_or(0, Ring::bytes)
    }

    /// Gives the unread records up to `end`, which was once the head.
    pub(crate) fn read(&self, end: u64, mut take: impl FnMut(Record)) {
        self.ring().inspect(|ring| ring.read(end, &mut take));
        if let Mechanism::Timer(timer) = &self.0
            && let lost @ 1.. = timer.take_lost()
        {
            take(Record::Lost(lost));
        }
    }

    #[inline(always)]
    fn ring(&self) -> Option<Ring<'_>> {
        match &self.0 {
            Mechanism::Perf(mapping) => mapping.ring(),
            Mechanism::Timer(timer) => Some(timer.ring()),
        }
    }
}

/// Whether the timers' signal would now go to a handler that is not ours.
pub(crate) fn has_lost_its_signal() -> bool {
    !timer::has_signal()
}

/// Reads the clock that the records' times are on.
pub(crate) fn now_ns() -> u64 {
    hpc_timer_counters::nanoseconds_on(libc::CLOCK_MONOTONIC).unwrap_or(0)
}
