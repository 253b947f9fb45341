//! The time that the timer spends on setting itself up, which is part of the run's overhead.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// It covers the same time as the run's stopwatch: since the last reset, less the pauses.
static SPENT_NS: AtomicU64 = AtomicU64::new(0);
static IS_PAUSED: AtomicBool = AtomicBool::new(false);

/// Runs a part of the set-up. Parts must not lie inside each other, or they would count twice.
pub(super) fn charged<T>(part: impl FnOnce() -> T) -> T {
    let (start, result): (Instant, T) = (Instant::now(), part());
    if !IS_PAUSED.load(Relaxed) {
        SPENT_NS.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    }
    result
}

pub(super) fn spent_ns() -> u128 {
    SPENT_NS.load(Relaxed).into()
}

pub(super) fn reset() {
    SPENT_NS.store(0, Relaxed);
}

pub(super) fn set_paused(is_paused: bool) {
    IS_PAUSED.store(is_paused, Relaxed);
}
