//! How the process stood when it started.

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
    process: u32,
    pub(crate) instant: Instant,
    pub(crate) date: SystemTime,
    pub(crate) usage: Option<super::usage::Usage>,
}

pub(crate) fn is_forked_child() -> bool {
    std::process::id() != START.process
}

/// Runs before `main`, so that the run's wall time is whole, a child is known for one whenever it was
/// forked, and the program has not yet changed its folder or its descriptors.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_START: extern "C" fn() = {
    extern "C" fn note_start() {
        LazyLock::force(&START);
        LazyLock::force(&super::thread_names::PROGRAM_NAME);
        LazyLock::force(&super::files::START_FOLDER);
        LazyLock::force(&super::streams::AT_START);
    }
    note_start
};
