//! Jobs that might block, or raise a signal. Each runs on a thread of its own: the signals stay
//! there, and the caller can give up on it.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

/// A parallel file system can be this slow and still succeed.
pub(crate) const FILE_PATIENCE: Duration = Duration::from_secs(60);

/// `None` if the job takes too long.
pub(crate) fn within<T: Send + 'static>(
    patience: Duration,
    job: impl FnOnce() -> T + Clone + Send + 'static,
) -> Option<T> {
    start(job)(patience)
}

/// Runs `job` on a new thread, or here if there is none to be had, and gives what waits for it.
pub(crate) fn start<T: Send + 'static>(
    job: impl FnOnce() -> T + Clone + Send + 'static,
) -> impl FnOnce(Duration) -> Option<T> {
    // Not a channel: that needs thread-locals, which are gone by the time of `atexit`.
    let outcome: Arc<(Mutex<Option<T>>, Condvar)> = Arc::default();
    let theirs = outcome.clone();
    let run = move || {
        let result: T = job();
        *theirs.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
        theirs.1.notify_one();
    };
    if !super::spawn(run.clone()) {
        run();
    }
    move |patience| {
        outcome
            .1
            .wait_timeout_while(outcome.0.lock().ok()?, patience, |it| it.is_none())
            .ok()?
            .0
            .take()
    }
}
