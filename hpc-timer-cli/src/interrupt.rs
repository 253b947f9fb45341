//! Removes unfinished output when the command is interrupted.

#![allow(unsafe_code)]

use hpc_timer_data::atomic_file;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use std::ffi::c_int;

/// The command still dies by the signal, as its shell expects.
pub fn remove_drafts_on_signals() -> std::io::Result<()> {
    let fatal = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal));
    // With a handler for SIGXFSZ, a write past `ulimit -f` is an ordinary error, which is cleaned up.
    let mut signals = Signals::new(fatal.chain([SIGXFSZ]))?;
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            atomic_file::remove_drafts(|| {
                _ = signal_hook::low_level::emulate_default_handler(signal)
            });
        }
    })?;
    Ok(())
}

/// Whether the signal is ignored, as SIGHUP is under `nohup`.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
