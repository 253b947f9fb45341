//! Whether this process records. A probe can ask without a lock and without allocating, as one in a forked
//! child must.

use crate::os;
use crate::settings::Settings;
use hpc_timer_data::profile::data::Run;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::SeqCst};

const UNDECIDED: u8 = 0;
const OFF: u8 = 1;
const ON: u8 = 2;
/// Forked workers print nothing, so they record only if there are files to save.
const ON_IN_WORKERS_TOO: u8 = 3;

static ANSWER: AtomicU8 = AtomicU8::new(UNDECIDED);
/// The id of the process whose first probe is under way, or 0. That probe fills statics for which others
/// wait, so a child that is forked meanwhile must keep away from them.
static STARTING: AtomicU32 = AtomicU32::new(0);

pub(super) fn decide(settings: &Settings, run: &Run) {
    // A worker's file would pass for that of a rank.
    let has_ranks: bool = run.rank > Some(0) || run.job_size > Some(1);
    let answer: u8 = match settings.records() {
        false => OFF,
        true if settings.saves_files() && !has_ranks => ON_IN_WORKERS_TOO,
        true => ON,
    };
    ANSWER.store(answer, SeqCst);
}

pub(super) fn is_decided() -> bool {
    ANSWER.load(SeqCst) != UNDECIDED
}

/// Whether recording was asked for, even if this process is a worker that cannot do it.
pub(super) fn is_wanted() -> bool {
    ANSWER.load(SeqCst) >= ON
}

pub(super) fn is_on() -> bool {
    match ANSWER.load(SeqCst) {
        ON => !os::is_forked_child(),
        ON_IN_WORKERS_TOO => [0, std::process::id()].contains(&STARTING.load(SeqCst)),
        _ => false,
    }
}

/// Runs what may be the process's first probe.
pub(super) fn while_starting<T>(start: impl FnOnce() -> T) -> T {
    STARTING.store(std::process::id(), SeqCst);
    let result: T = start();
    STARTING.store(0, SeqCst);
    result
}
