//! What the operating system tells of this process, and its hooks for the end of a thread or a run.
//!
//! Most of these modules are for Linux. On other systems, `fallback` has one of the same name.

#[cfg(target_os = "linux")]
mod accounts;
#[cfg(target_os = "linux")]
mod claims;
#[cfg(target_os = "linux")]
mod errno;
#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
pub(crate) mod forks;
#[cfg(target_os = "linux")]
mod hooks;
#[cfg(target_os = "linux")]
mod last_thread;
#[cfg(target_os = "linux")]
mod machine;
#[cfg(target_os = "linux")]
pub(crate) mod neighbours;
mod per_process;
#[cfg(target_os = "linux")]
mod processes;
mod published;
pub(crate) mod samples;
#[cfg(target_os = "linux")]
mod signal_mask;
#[cfg(target_os = "linux")]
pub(crate) mod signals;
mod start;
#[cfg(target_os = "linux")]
mod streams;
#[cfg(target_os = "linux")]
mod thread_names;
mod threads;
mod usage;

#[cfg(not(target_os = "linux"))]
mod fallback;
#[cfg(not(target_os = "linux"))]
pub(crate) use fallback::*;

pub(crate) use accounts::{ThreadClock as ProcessorClock, usage};
pub(crate) use claims::claim;
pub(crate) use errno::KeptErrno;
pub(crate) use files::{create_nameless, file_identity, give_name, start_folder};
pub(crate) use hooks::{at_thread_end, own_library, stay_loaded};
pub(crate) use last_thread::exit_with_the_last_thread;
pub(crate) use machine::{clock_sources, host, memory_left_bytes, peak_memory_bytes, time_queued};
pub(crate) use per_process::PerProcess;
pub(crate) use processes::{lineage, reads_from_a_pipe};
pub(crate) use published::Published;
pub(crate) use start::{START, is_forked_child};
pub(crate) use streams::{is_standard_stream, write_to_stderr, write_to_stdout};
pub(crate) use thread_names::{is_main_thread, thread_name, thread_name_begins_with};
pub(crate) use threads::{FILE_TIMEOUT, THREAD_PREFIX, spawn, supervise, within};
pub(crate) use usage::Usage;

#[allow(unsafe_code)]
pub(crate) fn at_exit(callback: extern "C" fn()) {
    // SAFETY: this is the C standard's declaration, and any function may be passed.
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(callback);
}
