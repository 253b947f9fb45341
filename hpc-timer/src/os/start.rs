//! The state of the process at its start: its id, the time, and the processor time that it had used.

use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

/// On Linux this is taken before `main`, and elsewhere at first use.
pub(crate) static START: LazyLock<Start> = LazyLock::new(|| Start {
    process: std::process::id(),
    instant: Instant::now(),
    date: SystemTime::now(),
    usage: super::accounts::usage(),
});

pub(crate) struct Start {
    pub(crate) process: u32,
    pub(crate) instant: Instant,
    pub(crate) date: SystemTime,
    pub(crate) usage: Option<super::usage::Usage>,
}

pub(crate) fn is_forked_child() -> bool {
    std::process::id() != START.process
}

/// Runs before `main`. So the run's wall time misses nothing, a forked child can be told from its
/// parent however early the fork was, and the program has not yet changed its folder or its
/// descriptors.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_START: extern "C" fn() = {
    extern "C" fn note_start() {
        LazyLock::force(&START);
        super::forks::watch();
        LazyLock::force(&super::thread_names::PROGRAM_NAME);
        LazyLock::force(&super::files::START_FOLDER);
        LazyLock::force(&super::streams::AT_START);
    }
    note_start
};
