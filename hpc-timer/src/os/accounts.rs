//! The processor time that the kernel has accounted to this process and to its threads.
//!
//! Each `unsafe` block is one C call, with pointers to locals that outlive it.

#![allow(unsafe_code)]

use super::usage::Usage;
use std::time::Duration;

pub(crate) fn usage() -> Option<Usage> {
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    // SAFETY: `rusage` is plain integers, which the call fills in.
    let usage: libc::rusage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &raw mut usage) == 0).then_some(usage)?
    };
    Some(Usage { user: duration(usage.ru_utime), system: duration(usage.ru_stime) })
}

/// The processor time of one thread, which other threads can read.
pub(crate) struct ThreadClock(libc::clockid_t);

impl ThreadClock {
    pub(crate) fn own() -> Option<Self> {
        let mut clock: libc::clockid_t = 0;
        // SAFETY: the calling thread is alive, and the call fills in `clock`.
        let status = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut clock) };
        (status == 0).then_some(Self(clock))
    }

    /// `None` once the thread has ended.
    pub(crate) fn read(&self) -> Option<Duration> {
        hpc_timer_counters::nanoseconds_on(self.0).map(Duration::from_nanos)
    }
}
