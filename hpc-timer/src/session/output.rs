//! Writing to stderr and to the profile file, in ways that cannot harm the program.
//!
//! Each write runs on a thread of its own. The signals that it raises stay there, and if it blocks,
//! the caller gives up on it.

use crate::report::{Kind, Style};
use crate::{Profile, os};
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

const STDERR_PATIENCE: Duration = Duration::from_secs(3);
/// A parallel file system can be this slow and still succeed.
const FILE_PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn warn(warnings: &[String]) {
    let line = |warning: &String| format!("hpc-timer: {}\n", Style::for_locale().escape(warning));
    if !warnings.is_empty() {
        print(warnings.iter().map(line).collect());
    }
}

pub(super) fn report(profile: &Profile, views: &[Kind]) {
    let color: bool = Style::allows_color() && std::io::stderr().is_terminal();
    if !views.is_empty() {
        print(format!("\n{}\n", profile.view(views).color(color)));
    }
}

/// Starts the write, and gives what waits for it. The error is a warning to print.
pub(super) fn start_saving(
    profile: &Profile,
    file: PathBuf,
) -> impl FnOnce() -> Result<(), String> + use<> {
    let stuck: String = format!("gave up on writing {}", file.display());
    let profile: Profile = profile.clone();
    let wait = start(move || profile.save(&file).map_err(|error| error.to_string()));
    move || wait(FILE_PATIENCE).ok_or(stuck)?
}

fn print(text: String) {
    within(STDERR_PATIENCE, move || os::write_to_stderr(text.as_bytes()));
}

/// `None` if the job takes too long.
pub(super) fn within<T: Send + 'static>(
    patience: Duration,
    job: impl FnOnce() -> T + Clone + Send + 'static,
) -> Option<T> {
    start(job)(patience)
}

/// Runs `job` on a new thread, or here if there is none to be had, and gives what waits for it.
fn start<T: Send + 'static>(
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
    if !os::spawn(run.clone()) {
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
