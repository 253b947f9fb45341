//! The ring of a perf event that samples the calling thread.
//!
//! Invariant: the mapping is read only while `is_mapped` is true. The kernel leaves such a mapping out of a
//! forked child, and clears that flag there, even if the fork went past the C library.

#![allow(unsafe_code)]

use super::ring::Ring;
use crate::os::per_process::PerProcess;
use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// This holds over a second of samples at 1 kHz, or a thousand sleeps.
const RING_BYTES: usize = 32 << 10;
/// The kernel allows a user 516 KiB of rings for each processor. More would count against `RLIMIT_MEMLOCK`,
/// which the program may need for its network.
const BYTES_PER_PROCESSOR: usize = 432 << 10;
/// The places of `data_head` and `data_tail` in the first page.
const HEAD: usize = 1024;
const TAIL: usize = 1032;

static ALLOWANCE: PerProcess<Option<Allowance>> = PerProcess::new();

struct Allowance {
    is_mapped: &'static AtomicBool,
    bytes_left: AtomicUsize,
    page: usize,
}

pub(super) struct Mapping {
    start: *mut c_void,
    bytes: usize,
    allowance: &'static Allowance,
}

// SAFETY: the mapping is reached only through atomics, and any thread may unmap it.
unsafe impl Send for Mapping {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// The error is a reason to show the user.
    pub(super) fn open(period_ns: u64) -> Result<Self, String> {
        const NO_ROOM: &str = "the kernel has no room for another ring";
        let allowance: &Allowance =
            ALLOWANCE.get_or_init(|_| Allowance::new()).as_ref().ok_or("they need Linux 4.14")?;
        let bytes: usize = allowance.page + RING_BYTES.max(allowance.page);
        let take = |left: usize| left.checked_sub(bytes);
        allowance.bytes_left.fetch_update(Relaxed, Relaxed, take).map_err(|_| NO_ROOM)?;
        // The mapping keeps the event alive, so the program is left no descriptor to close or to run out of.
        let map_event =
            |event: OwnedFd| map(bytes, libc::MAP_SHARED, event.as_raw_fd()).ok_or(NO_ROOM.into());
        let start = hpc_timer_counters::open_sampling_event(period_ns).and_then(map_event);
        let start = start.inspect_err(|_| _ = allowance.bytes_left.fetch_add(bytes, Relaxed))?;
        Ok(Self { start, bytes, allowance })
    }

    /// Gives `None` in a forked child.
    #[inline(always)]
    pub(super) fn ring(&self) -> Option<Ring<'_>> {
        let page: usize = self.allowance.page;
        // SAFETY: by the invariant the memory is there, until `self` is dropped. It is a page of control words
        // and then the ring, and all of it is aligned.
        self.allowance.is_mapped.load(Relaxed).then(|| unsafe {
            let words: *const AtomicU64 = self.start.byte_add(page).cast();
            Ring {
                head: &*self.start.byte_add(HEAD).cast(),
                tail: &*self.start.byte_add(TAIL).cast(),
                words: std::slice::from_raw_parts(words, (self.bytes - page) / size_of::<u64>()),
            }
        })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.allowance.is_mapped.load(Relaxed) {
            // SAFETY: the mapping is ours, and no `Ring` outlives it.
            unsafe { libc::munmap(self.start, self.bytes) };
            self.allowance.bytes_left.fetch_add(self.bytes, Relaxed);
        }
    }
}

impl Allowance {
    fn new() -> Option<Self> {
        // SAFETY: these calls only read figures of the system.
        let [page, processors] = [libc::_SC_PAGESIZE, libc::_SC_NPROCESSORS_ONLN]
            .map(|it| unsafe { libc::sysconf(it) }.max(1) as usize);
        let flag: *mut c_void = map(page, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1)?;
        // SAFETY: the page is ours, is all zeros, and is never unmapped.
        let is_mapped: &AtomicBool = unsafe {
            (libc::madvise(flag, page, libc::MADV_WIPEONFORK) == 0).then(|| &*flag.cast())?
        };
        is_mapped.store(true, Relaxed);
        Some(Self {
            is_mapped,
            bytes_left: AtomicUsize::new(processors * BYTES_PER_PROCESSOR),
            page,
        })
    }
}

fn map(bytes: usize, kind: c_int, descriptor: c_int) -> Option<*mut c_void> {
    // SAFETY: the call makes a new mapping, wherever there is room.
    let start = unsafe {
        libc::mmap(null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, kind, descriptor, 0)
    };
    (start != libc::MAP_FAILED).then_some(start)
}
