//! Notices forks, and gives a forked child safe ways to start a thread and to tell its parent that it went
//! unrecorded.

#![allow(unsafe_code)]

use super::published::Published;
use std::ffi::{CString, c_void};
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

/// Starts a thread without the standard library, whose list of threads may have been locked at the fork. The C
/// library frees its own locks in a child.
pub(super) fn spawn_in_child(name: String, job: Box<dyn FnOnce() + Send>) -> bool {
    type Task = (CString, Box<dyn FnOnce() + Send>);
    extern "C" fn run(task: *mut c_void) -> *mut c_void {
        // SAFETY: the pointer is the box that was made below, and only this thread has it. The name is a C string.
        let task: Box<Task> = unsafe {
            let task: Box<Task> = Box::from_raw(task.cast());
            libc::prctl(libc::PR_SET_NAME, task.0.as_ptr());
            task
        };
        // A panic must end only this thread, as it would one of the standard library's.
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(task.1));
        std::ptr::null_mut()
    }
    let task: *mut Task = Box::into_raw(Box::new((CString::new(name).unwrap_or_default(), job)));
    // SAFETY: the first call fills in `thread`. If it fails, no thread has the box, which is then ours to free.
    unsafe {
        let mut thread: libc::pthread_t = std::mem::zeroed();
        let has_started: bool =
            libc::pthread_create(&raw mut thread, std::ptr::null(), run, task.cast()) == 0;
        if has_started {
            libc::pthread_detach(thread);
        } else {
            drop(Box::from_raw(task));
        }
        has_started
    }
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
