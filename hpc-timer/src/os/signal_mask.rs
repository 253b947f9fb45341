//! Keeps signals away from a thread for a while.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr::null_mut;

/// A thread spawned in `action` never takes a signal that was meant for the program, and a SIGPIPE
/// or SIGXFSZ that its own writes raise stays with it.
pub(super) fn with_all_blocked<T>(action: impl FnOnce() -> T) -> T {
    let mut all: libc::sigset_t = set_of(&[]);
    // SAFETY: the call fills in `all`.
    unsafe { libc::sigfillset(&raw mut all) };
    with_blocked(&all, action)
}

/// Runs writes of ours on one of the program's threads. A closed pipe or the limit on file size then
/// gives only an error, and the signal that comes with the error is discarded.
pub(super) fn without_write_signals(writes: impl FnOnce()) {
    const RAISED_BY_WRITES: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];
    let is_pending = |signal: c_int| {
        let mut pending: libc::sigset_t = set_of(&[]);
        // SAFETY: the first call fills in `pending`, and the second reads it.
        unsafe {
            libc::sigpending(&raw mut pending) == 0
                && libc::sigismember(&raw const pending, signal) == 1
        }
    };
    with_blocked(&set_of(&RAISED_BY_WRITES), || {
        // A signal that is pending already is the program's, and must stay.
        let ours: Vec<c_int> = RAISED_BY_WRITES.into_iter().filter(|&it| !is_pending(it)).collect();
        writes();
        // SAFETY: a zeroed `timespec` is a valid one, and means not to wait. The call only reads.
        while unsafe { libc::sigtimedwait(&set_of(&ours), null_mut(), &zeroed()) } > 0 {}
    });
}

fn with_blocked<T>(signals: &libc::sigset_t, action: impl FnOnce() -> T) -> T {
    let mut before: libc::sigset_t = set_of(&[]);
    // SAFETY: the call reads one valid set, and fills in the other.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, signals, &raw mut before) };
    let result: T = action();
    // SAFETY: `before` is a valid set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, null_mut()) };
    result
}

pub(super) fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: a `sigset_t` is plain integers, and all zeros are the empty set.
    unsafe {
        let mut set: libc::sigset_t = zeroed();
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&raw mut set, signal));
        set
    }
}
