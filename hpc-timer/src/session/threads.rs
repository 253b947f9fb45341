//! Gives a thread its recorder at its first probe, and hands that to the registry when the thread ends.

use super::state::{REGISTRY, with_session};
use super::{local, setup, switch};
use crate::os;
use crate::record::{Recorder, Site};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst, fence};

/// Starts the calling thread's recording, and the session if no thread has yet. If recording is off, it
/// mutes the site instead, and leaves the thread free to start later.
pub(crate) fn start_thread(site: &'static Site) {
    if !local::is_unstarted() {
        return;
    }
    // The timer's own threads record nothing. They must not wait for the session, which may be waiting for them.
    if local::idly(|| os::thread_name_begins_with(os::THREAD_PREFIX)) {
        return local::start(|| None);
    }
    watch_for_forks();
    // A worker's own settings may turn out to differ from its parent's.
    if !switch::is_decided() || (switch::is_on() && REGISTRY.get().is_none()) {
        with_session(|_, _| ());
    }
    if !switch::is_on() {
        site.mute();
        // Whoever switches recording on then opens all gates, but may have come too soon for this one.
        fence(SeqCst);
        if !switch::is_on() {
            return count_if_unrecorded_worker();
        }
        site.gate.reopen();
    }
    local::start(|| {
        if REGISTRY.get().is_some() { new_recorder() } else { switch::while_starting(new_recorder) }
    });
}

/// Lends the recorder to a probe that opens no region, such as a mark. It may be the thread's first.
pub(crate) fn probe<T>(site: &'static Site, action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    let _errno = os::KeptErrno::new();
    start_thread(site);
    local::with_recorder(action)
}

/// Lends the recorder to an MPI event. The region of its call may be filtered out, and so not have started
/// the thread.
#[cfg(feature = "mpi")]
pub(crate) fn event(action: impl FnOnce(&mut Recorder)) {
    static SITE: Site = Site::left_out();
    probe(&SITE, action);
}

/// Gives `None` in a child whose fork went unnoticed.
#[cold]
fn new_recorder() -> Option<Recorder> {
    let name: Option<String> = os::thread_name();
    let registry = super::start::start()?;
    let recorder: Recorder =
        setup::charged(|| registry.start_thread(name.as_deref(), os::is_main_thread()))?;
    os::at_thread_end(end_thread);
    Some(recorder)
}

fn end_thread() {
    if let Some((recorder, registry)) = local::stop().zip(REGISTRY.get())
        // After a fork from inside the timer's own code, a thread still has its parent's recorder.
        && std::ptr::eq(recorder.shared(), registry.shared)
    {
        registry.end_thread(recorder);
    }
}

fn watch_for_forks() {
    extern "C" fn in_child() {
        local::start_afresh();
        Site::reopen_all();
    }
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.swap(true, SeqCst) {
        // The call may allocate, and the allocator may hold a probe.
        local::idly(|| os::forks::in_each_child(in_child));
    }
}

/// Lets the parent's report say how many workers are missing from it.
fn count_if_unrecorded_worker() {
    static COUNTED: AtomicU32 = AtomicU32::new(0);
    let own: u32 = std::process::id();
    if switch::is_wanted() && COUNTED.swap(own, SeqCst) != own {
        os::forks::unrecorded_children().inspect(|count| _ = count.fetch_add(1, SeqCst));
    }
}
