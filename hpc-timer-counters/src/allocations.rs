//! What `CountingAllocator` has counted on each thread.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

thread_local!(static COUNTS: Cell<[u64; 2]> = const { Cell::new([0; 2]) });
static INSTALLED: AtomicBool = AtomicBool::new(false);

/// Counts one allocation on the calling thread. The global allocator calls it for every one.
///
/// `is_recording` is false inside the timer, and on a thread that has not met a probe. The
/// allocation then only shows that the allocator is installed.
#[inline(always)]
pub fn count(bytes: usize, is_recording: bool) {
    if is_recording {
        let [blocks, total] = COUNTS.get();
        COUNTS.set([blocks.wrapping_add(1), total.wrapping_add(bytes as u64)]);
    } else if !INSTALLED.load(Relaxed) {
        INSTALLED.store(true, Relaxed);
    }
}

/// The calling thread's number of allocations, and then their bytes.
#[inline(always)]
pub(super) fn read() -> [u64; 2] {
    COUNTS.get()
}

/// Finds out whether the global allocator calls [`count`], by making an allocation.
pub(super) fn is_installed() -> bool {
    drop(std::hint::black_box(Box::new(0_u8)));
    INSTALLED.load(Relaxed)
}
