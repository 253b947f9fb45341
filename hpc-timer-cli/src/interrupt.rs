//! Removes unfinished output when the command is interrupted, or lets a child process answer for it.

#![allow(unsafe_code)]

use hpc_timer_data::atomic_file;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use std::ffi::c_int;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};

const FATAL: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];

/// The process that `wait_for` waits for, or 0.
static CHILD: AtomicI32 = AtomicI32::new(0);
static WAS_LEFT_TO_CHILD: AtomicBool = AtomicBool::new(false);

/// The command still dies by the signal, as its shell expects.
pub fn remove_drafts_on_signals() -> std::io::Result<()> {
    let fatal = FATAL.into_iter().filter(|&signal| !is_ignored(signal));
    // With a handler for SIGXFSZ, a write past `ulimit -f` is an ordinary error, which is cleaned up.
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(fatal.chain([SIGXFSZ]))?;
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever().filter(|signal| signal.si_signo != SIGXFSZ) {
            match CHILD.load(SeqCst) {
                0 => atomic_file::remove_drafts(|| die_by(signal.si_signo)),
                child => leave_to(child, &signal),
            }
        }
    })?;
    Ok(())
}

fn leave_to(child: libc::pid_t, signal: &libc::siginfo_t) {
    WAS_LEFT_TO_CHILD.store(true, SeqCst);
    // SAFETY: these signals all have a sender's field, and `kill` takes two numbers.
    unsafe {
        // The terminal's Ctrl-C has no sender, and has reached the child already.
        if signal.si_pid() != 0 || signal.si_signo != SIGINT {
            libc::kill(child, signal.si_signo);
        }
    }
}

/// Waits for a child, which meanwhile gets the signals that would end this command. It also tells
/// whether there was one.
pub fn wait_for(child: &mut Child) -> std::io::Result<(ExitStatus, bool)> {
    CHILD.store(child.id().cast_signed(), SeqCst);
    let status: std::io::Result<ExitStatus> = child.wait();
    CHILD.store(0, SeqCst);
    let status: ExitStatus = status?;
    let died_by_one: bool = status.signal().is_some_and(|it| FATAL.contains(&it));
    Ok((status, WAS_LEFT_TO_CHILD.load(SeqCst) || died_by_one))
}

/// Ends the command by a signal. It leaves no core file, which could replace that of a child.
pub fn die_by(signal: c_int) {
    // SAFETY: the calls take numbers and a valid limit, and the default action needs no handler.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    // The first process of a container cannot die by a signal of its own.
    signal_hook::low_level::exit(128 + signal)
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
