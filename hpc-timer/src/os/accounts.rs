//! The time and the faults that the kernel has accounted to this process and to its threads.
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

#[inline(always)]
pub(crate) fn thread_cpu_time() -> Option<u64> {
    nanoseconds_on(libc::CLOCK_THREAD_CPUTIME_ID)
}

#[inline(always)]
fn nanoseconds_on(clock: libc::clockid_t) -> Option<u64> {
    let mut time = std::mem::MaybeUninit::<libc::timespec>::uninit();
    // SAFETY: the call fills in `time` when it succeeds.
    let time: libc::timespec = unsafe {
        let status = libc::clock_gettime(clock, time.as_mut_ptr());
        (status == 0).then(|| time.assume_init())?
    };
    Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// User and system time, faults, major faults and switches. The times are up to date only just after
/// `thread_cpu_time`.
#[inline(always)]
pub(crate) fn thread_usage() -> Option<[u64; 5]> {
    let mut usage = std::mem::MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: `rusage` is plain integers, which the call fills in.
    let usage: &libc::rusage = unsafe {
        let status = libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr());
        (status == 0).then(|| usage.assume_init_ref())?
    };
    let nanoseconds =
        |it: libc::timeval| it.tv_sec as u64 * 1_000_000_000 + it.tv_usec as u64 * 1000;
    Some([
        nanoseconds(usage.ru_utime),
        nanoseconds(usage.ru_stime),
        usage.ru_minflt as u64 + usage.ru_majflt as u64,
        usage.ru_majflt as u64,
        usage.ru_nvcsw as u64 + usage.ru_nivcsw as u64,
    ])
}

/// The processor time of one thread, which other threads can read.
pub(super) struct ThreadClock(libc::clockid_t);

impl ThreadClock {
    pub(super) fn own() -> Option<Self> {
        let mut clock: libc::clockid_t = 0;
        // SAFETY: the calling thread is alive, and the call fills in `clock`.
        let status = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut clock) };
        (status == 0).then_some(Self(clock))
    }

    /// `None` once the thread has ended.
    pub(super) fn read(&self) -> Option<Duration> {
        nanoseconds_on(self.0).map(Duration::from_nanos)
    }
}
