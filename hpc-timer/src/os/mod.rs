//! What the operating system tells of this process, and its hooks for the end of a thread or a run.

#[cfg(not(target_os = "linux"))]
mod fallback;
#[cfg(target_os = "linux")]
mod linux;
mod patience;
#[cfg(target_os = "linux")]
pub(crate) mod signals;

#[cfg(not(target_os = "linux"))]
pub(crate) use fallback::*;
#[cfg(target_os = "linux")]
pub(crate) use linux::*;

pub(crate) use patience::{FILE_PATIENCE, start, within};

use std::ffi::c_int;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

/// On Linux this is taken before `main`, and elsewhere at first use.
pub(crate) static START: LazyLock<Start> = LazyLock::new(|| Start {
    process: std::process::id(),
    instant: Instant::now(),
    date: SystemTime::now(),
    usage: usage(),
});

pub(crate) struct Start {
    process: u32,
    pub(crate) instant: Instant,
    pub(crate) date: SystemTime,
    pub(crate) usage: Option<Usage>,
}

/// The processor time of all threads.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) user: Duration,
    pub(crate) system: Duration,
}

pub(crate) fn is_forked_child() -> bool {
    std::process::id() != START.process
}

/// The name of the threads that we spawn. They record nothing.
pub(crate) const OUR_THREADS: &str = "hpc-timer-out";

/// False if there is no thread to be had.
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) -> bool {
    let builder = std::thread::Builder::new().name(OUR_THREADS.to_owned());
    signals::with_all_blocked(|| builder.spawn(job)).is_ok()
}

#[allow(unsafe_code)]
pub(crate) fn at_exit(callback: extern "C" fn()) {
    // SAFETY: this is the C standard's declaration, and any function may be passed.
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> c_int;
    }
    atexit(callback);
}
