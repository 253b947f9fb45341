//! The calling thread's recorder.
//!
//! Invariant: `RECORDER` holds the only pointer to it, and whoever uses it takes the pointer out
//! meanwhile. A probe that is reached from inside ours, through a timed allocator or a signal
//! handler, therefore finds nothing and records nothing.

#![allow(unsafe_code)]

use crate::os;
use crate::record::{CallId, Options, Parent, Recorder, Site};
use std::cell::Cell;
use std::num::NonZeroU64;
use std::ptr::NonNull;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

// Neither has a destructor, so both work until the thread's last instruction.
thread_local! {
    static RECORDER: Cell<Option<NonNull<Recorder>>> = const { Cell::new(None) };
    /// Whether a probe that finds no recorder may make one.
    static MAY_START: Cell<bool> = const { Cell::new(true) };
}

#[inline(always)]
fn with_recorder<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    let mut recorder: NonNull<Recorder> = RECORDER.take()?;
    compiler_fence(SeqCst);
    // SAFETY: it is a live box, and by the invariant this is the only pointer to it.
    let result: T = action(unsafe { recorder.as_mut() });
    compiler_fence(SeqCst);
    RECORDER.set(Some(recorder));
    Some(result)
}

// These are `extern "C"`, which cannot unwind: callers need no landing pad, and the short ways
// can end in a jump to the general ones.

#[inline(never)]
pub(crate) extern "C" fn enter(site: &'static Site) -> CallId {
    match with_recorder(#[inline(always)] |recorder| recorder.enter_quickly(site, None)) {
        Some(Some(call)) => call,
        _ => enter_slowly(site, None),
    }
}

#[inline(never)]
pub(crate) extern "C" fn enter_under(site: &'static Site, parent: &Parent) -> CallId {
    match with_recorder(#[inline(always)] |recorder| recorder.enter_quickly(site, Some(parent))) {
        Some(Some(call)) => call,
        _ => enter_slowly(site, Some(parent)),
    }
}

#[cold]
#[inline(never)]
extern "C" fn enter_slowly(site: &'static Site, parent: Option<&Parent>) -> CallId {
    enter_with(site, &Options { parent: parent.copied(), ..Options::default() })
}

#[inline(never)]
pub(crate) fn enter_with(site: &'static Site, options: &Options<'_>) -> CallId {
    if RECORDER.get().is_none() {
        start_recorder();
    }
    with_recorder(#[inline(always)] |recorder| recorder.enter(site, options)).flatten().unwrap_or(CallId::NONE)
}

#[inline(never)]
pub(crate) extern "C" fn exit(call: CallId) {
    if let Some(Err(now)) = with_recorder(#[inline(always)] |recorder| recorder.exit_quickly(call)) {
        exit_slowly(call, now);
    }
}

#[cold]
#[inline(never)]
extern "C" fn exit_slowly(call: CallId, now: Option<NonZeroU64>) {
    with_recorder(#[inline(always)] |recorder| recorder.exit(call, now));
}

pub(crate) fn declare(call: CallId, work: [Option<f64>; 2]) {
    with_recorder(|recorder| recorder.declare(call, work));
}

pub(crate) fn context() -> Option<Parent> {
    with_recorder(Recorder::context)
}

#[cold]
pub(crate) fn witness(site: &Site) {
    with_recorder(|recorder| site.witness(recorder.is_open(site)));
}

/// Runs our own cold code with this thread's probes off, and tells it the thread's number.
/// Otherwise a timed allocator would come back for the locks that this code holds.
pub(super) fn unobserved<T>(action: impl FnOnce(Option<u64>) -> T) -> T {
    let may_start: bool = MAY_START.replace(false);
    let thread: Option<u64> = with_recorder(|recorder| recorder.buffer.thread);
    let recorder: Option<NonNull<Recorder>> = RECORDER.take();
    let result: T = action(thread);
    RECORDER.set(recorder);
    MAY_START.set(may_start);
    result
}

#[cold]
fn start_recorder() {
    if !MAY_START.replace(false) {
        return;
    }
    let (thread, is_main) = (std::thread::current(), os::is_main_thread());
    if thread.name() == Some(os::OUR_THREADS) {
        return;
    }
    let Some(registry) = super::start() else { return };
    if let Some(recorder) = registry.start_thread(thread.name(), is_main) {
        let recorder: &mut Recorder = Box::leak(Box::new(recorder));
        os::at_thread_end(end_recorder);
        RECORDER.set(Some(recorder.into()));
    }
}

fn end_recorder() {
    if let Some((recorder, registry)) = RECORDER.take().zip(super::REGISTRY.get()) {
        // SAFETY: it came from a box, and by the invariant this was the only pointer to it.
        registry.end_thread(*unsafe { Box::from_raw(recorder.as_ptr()) });
    }
}
