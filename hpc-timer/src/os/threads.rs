//! The timer's own threads, and jobs that run on them under a timeout.
//!
//! A job that might block or raise a signal, such as a write, gets a thread of its own. The signal
//! then stays with that thread, and the caller can give up waiting.

use super::accounts::ThreadClock;
use super::start::is_forked_child;
use super::{forks, signal_mask};
use std::cell::Cell;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How long a write to a file may take. A parallel file system can be this slow and still succeed.
pub(crate) const FILE_TIMEOUT: Duration = Duration::from_secs(60);

/// The names of all our threads begin with this. They record nothing.
pub(crate) const THREAD_PREFIX: &str = "hpc-timer-";

thread_local!(static IS_SUPERVISED: Cell<bool> = const { Cell::new(false) });

/// Starts a thread that blocks all signals. Gives false if the system has no thread to give.
pub(crate) fn spawn(role: &str, job: impl FnOnce() + Send + 'static) -> bool {
    let name: String = format!("{THREAD_PREFIX}{role}");
    signal_mask::with_all_blocked(|| match is_forked_child() {
        true => forks::spawn_in_child(name, Box::new(job)),
        false => std::thread::Builder::new().name(name).spawn(job).is_ok(),
    })
}

/// Gives the job's result, or `None` if it takes longer than `timeout`.
pub(crate) fn within<T: Send + 'static>(
    timeout: Duration,
    job: impl FnOnce() -> T + Clone + Send + 'static,
) -> Option<T> {
    if IS_SUPERVISED.get() { Some(job()) } else { Job::start(job).wait(timeout) }
}

/// Runs the last job of a process that is dying, whose length depends on the size of the profile.
///
/// The job may always take `usual`. After that it goes on only while it computes, and up to
/// `longest`. `on_stall` is called whenever the job seems to wait for something, or is overdue.
pub(crate) fn supervise<T: Send + 'static>(
    [usual, longest]: [Duration; 2],
    job: impl FnOnce() -> T + Clone + Send + 'static,
    on_stall: impl Fn(),
) -> Option<T> {
    const CHECK_EVERY: Duration = Duration::from_millis(500);
    let start = Instant::now();
    let shared_clock: Arc<Mutex<Option<ThreadClock>>> = Arc::default();
    let jobs_clock = shared_clock.clone();
    let job = Job::start(move || {
        *jobs_clock.lock().unwrap_or_else(PoisonError::into_inner) = ThreadClock::own();
        // The jobs within this one stay on its thread, so that its clock shows all the work.
        IS_SUPERVISED.set(true);
        let result: T = job();
        IS_SUPERVISED.set(false);
        result
    });
    let mut computed: Duration = Duration::ZERO;
    loop {
        if let Some(result) = job.wait(CHECK_EVERY) {
            return Some(result);
        }
        let now: Option<Duration> = shared_clock.lock().ok().and_then(|it| it.as_ref()?.read());
        let before: Duration = std::mem::replace(&mut computed, now.unwrap_or_default());
        let is_stalled: bool = computed.saturating_sub(before) < CHECK_EVERY / 20;
        if is_stalled || start.elapsed() >= usual {
            on_stall();
        }
        if start.elapsed() >= if is_stalled { usual } else { longest } {
            return job.wait(Duration::ZERO);
        }
    }
}

/// A job's result, once there is one. A channel would need thread-locals, which are gone by the time
/// that `atexit` handlers run.
struct Job<T>(Arc<(Mutex<Option<T>>, Condvar)>);

impl<T: Send + 'static> Job<T> {
    /// Starts the job on a new thread. If the system has no thread to give, it runs the job here and
    /// now.
    fn start(job: impl FnOnce() -> T + Clone + Send + 'static) -> Self {
        let outcome: Arc<(Mutex<Option<T>>, Condvar)> = Arc::default();
        let theirs = outcome.clone();
        let run = move || {
            let result: T = job();
            *theirs.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
            theirs.1.notify_one();
        };
        if !spawn("out", run.clone()) {
            signal_mask::without_write_signals(run);
        }
        Self(outcome)
    }

    fn wait(&self, timeout: Duration) -> Option<T> {
        let (result, is_ready) = &*self.0;
        is_ready.wait_timeout_while(result.lock().ok()?, timeout, |it| it.is_none()).ok()?.0.take()
    }
}
