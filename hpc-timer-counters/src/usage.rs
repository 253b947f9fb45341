//! What the kernel accounts to the calling thread anyway. It needs no PMU and no privilege.

#![allow(unsafe_code)]

/// The counters that `usage` reads, in the order in which it returns them.
pub(super) const NAMES: [&str; 5] =
    ["user-time", "system-time", "page-faults", "major-faults", "context-switches"];
/// How many of the first `NAMES` are times.
pub(super) const TIMES: usize = 2;

/// The calling thread's processor time, in nanoseconds.
#[cfg(target_os = "linux")]
#[inline(always)]
pub(super) fn cpu_time() -> Option<u64> {
    nanoseconds_on(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// Reads one of the kernel's clocks, such as that of a thread's processor time.
#[cfg(target_os = "linux")]
#[inline(always)]
pub fn nanoseconds_on(clock: libc::clockid_t) -> Option<u64> {
    let mut time = std::mem::MaybeUninit::<libc::timespec>::uninit();
    // SAFETY: the call fills in `time` when it succeeds.
    let time: libc::timespec = unsafe {
        let status = libc::clock_gettime(clock, time.as_mut_ptr());
        (status == 0).then(|| time.assume_init())?
    };
    Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// User and system time, faults, major faults and switches. The times are up to date only just after
/// `cpu_time`.
#[cfg(target_os = "linux")]
#[inline(always)]
pub(super) fn usage() -> Option<[u64; 5]> {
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

#[cfg(not(target_os = "linux"))]
pub(super) fn cpu_time() -> Option<u64> {
    None
}

#[cfg(not(target_os = "linux"))]
pub(super) fn usage() -> Option<[u64; 5]> {
    None
}
