//! Notices forks, and lets a forked child tell its parent that it went unrecorded.

#![allow(unsafe_code)]

use super::published::Published;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

static GENERATION: AtomicU32 = AtomicU32::new(0);
/// This lies in a page that all forked children share with the first process.
static UNRECORDED: Published<AtomicU64> = Published::empty();

/// How many forks lie between the first process and this one. A bare `clone` is not counted.
#[inline(always)]
pub(crate) fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// How many forked children have run probes and not recorded them.
pub(crate) fn unrecorded_children() -> Option<&'static AtomicU64> {
    UNRECORDED.get()
}

/// Has each forked child call `handler`, which must be async-signal-safe, before `fork` returns.
pub(crate) fn in_each_child(handler: extern "C" fn()) {
    // SAFETY: the call only stores the function, and forgets it if this library is unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Call it once, as the code is loaded.
pub(super) fn watch() {
    extern "C" fn count() {
        GENERATION.fetch_add(1, Relaxed);
    }
    in_each_child(count);
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
    // SAFETY: the call makes a new mapping, wherever there is room.
    let page =
        unsafe { libc::mmap(std::ptr::null_mut(), size_of::<AtomicU64>(), access, kind, -1, 0) };
    if page != libc::MAP_FAILED {
        // SAFETY: the page is aligned and all zeros, and is never unmapped.
        UNRECORDED.replace(None, unsafe { &*page.cast::<AtomicU64>() });
    }
}
