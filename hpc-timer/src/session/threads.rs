//! Gives a thread its recorder at its first probe, and hands that to the registry when the thread ends.

use super::{local, setup};
use crate::os;
use crate::record::Recorder;

/// Starts the calling thread's recording, and the session if no thread has yet. It does nothing on a
/// thread that was started before.
pub(crate) fn start_thread() {
    local::start(new_recorder);
}

/// Lends the recorder to a probe that is not a region, such as a mark. It may be the thread's first.
pub(crate) fn probe<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    start_thread();
    local::with_recorder(action)
}

/// Gives `None` on the timer's own threads, and in a forked child.
#[cold]
fn new_recorder() -> Option<Recorder> {
    let name: Option<String> = os::thread_name();
    if name.as_ref().is_some_and(|name| name.starts_with(os::THREAD_PREFIX)) {
        return None;
    }
    let registry = super::start::start()?;
    let recorder: Recorder =
        setup::charged(|| registry.start_thread(name.as_deref(), os::is_main_thread()))?;
    os::at_thread_end(end_thread);
    Some(recorder)
}

fn end_thread() {
    if let Some((recorder, registry)) = local::stop().zip(super::state::REGISTRY.get()) {
        registry.end_thread(recorder);
    }
}
