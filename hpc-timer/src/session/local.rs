//! The calling thread's dispatcher, and the functions through which the rest of the crate reaches it.

use crate::record::{CallId, Dispatcher, Options, Parent, Recorder, Site, Variant};
use hpc_timer_data::aggregate::Amounts;

thread_local!(static DISPATCHER: Dispatcher = const { Dispatcher::unstarted() });

/// Gives the dispatcher without a closure. The compiler does not always inline `LocalKey::with`, and then
/// cannot drop the code for the options that a probe does not have.
#[inline(always)]
fn dispatcher() -> &'static Dispatcher {
    // SAFETY: the dispatcher has no destructor, so it lasts as long as this thread runs. It is not `Sync`,
    // so the reference cannot reach another thread.
    #[expect(unsafe_code)]
    unsafe {
        &*DISPATCHER.with(std::ptr::from_ref)
    }
}

// Every probe holds a copy of `enter` and `exit`. They are not `#[inline(always)]`, because rustc would then
// copy them before they are optimised, which lengthens the user's build.

#[inline]
pub(crate) fn enter(site: &'static Site) -> CallId {
    dispatcher().enter(site)
}

#[inline(always)]
pub(crate) fn try_with(
    site: &'static Site,
    tag: Option<Variant>,
    parent: Option<&Parent>,
    work: &Amounts,
) -> Option<CallId> {
    dispatcher().try_with(site, tag, parent, work)
}

pub(crate) fn enter_slowly(site: &'static Site, options: &Options<'_>) -> CallId {
    dispatcher().enter_slowly(site, options)
}

#[inline]
pub(crate) fn exit(call: CallId) {
    dispatcher().exit(call);
}

/// Whether a probe on this thread would record now. This is false while the timer's own code runs.
#[inline(always)]
pub(crate) fn is_recording() -> bool {
    DISPATCHER.with(Dispatcher::is_recording)
}

pub(super) fn is_unstarted() -> bool {
    dispatcher().is_unstarted()
}

/// Whether the timer's own code is running on this thread, or the thread will never record again.
pub(crate) fn is_idle() -> bool {
    !is_recording() && !is_unstarted()
}

pub(super) fn start_afresh() {
    dispatcher().start_afresh();
}

/// Gives this thread the recorder that `make` returns, unless it was started before.
#[inline]
pub(super) fn start(make: impl FnOnce() -> Option<Recorder>) {
    DISPATCHER.with(|thread| thread.start(make));
}

/// Takes this thread's recorder away for good.
pub(super) fn stop() -> Option<Recorder> {
    DISPATCHER.with(Dispatcher::stop)
}

/// Lends this thread's recorder to `action`. Gives `None` if there is none, or if it is in use.
#[inline]
pub(super) fn with_recorder<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    DISPATCHER.with(|thread| thread.with_recorder(action))
}

pub(crate) fn declare(call: CallId, work: Amounts) {
    dispatcher().declare(call, work);
}

pub(crate) fn context() -> Option<Parent> {
    with_recorder(Recorder::context)
}

/// Tells the site whether its region is still open, at the end of the statement that opened it.
#[cold]
pub(crate) fn witness(site: &Site) {
    with_recorder(|recorder| site.witness(recorder.is_open(site)));
}

/// Runs the timer's own code with this thread's probes off, and its allocations not counted.
pub(crate) fn idly<T>(action: impl FnOnce() -> T) -> T {
    DISPATCHER.with(|thread| thread.idly(action))
}

/// Does as `idly`, for code that takes a snapshot, resets, pauses or resumes. The thread's counters are
/// read first, and `action` is told the thread's number. Probes must be off, or a timed allocator would
/// come back for the locks that such code holds.
///
/// `action` may call the user's code. If that panics, the thread still records afterwards.
pub(crate) fn unobserved<T>(action: impl FnOnce(Option<u64>) -> T) -> T {
    struct Unsettle;
    impl Drop for Unsettle {
        fn drop(&mut self) {
            with_recorder(Recorder::unsettle_counts);
        }
    }
    let thread: Option<u64> = with_recorder(|recorder| {
        recorder.settle_counts();
        recorder.buffer().thread
    });
    let _unsettle = Unsettle;
    idly(|| action(thread))
}
