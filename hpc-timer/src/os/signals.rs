//! Reports on the signals that batch systems send, and then lets them do what they would have done.
//!
//! The handler uses only atomics and calls that are async-signal-safe, and wakes a watcher thread
//! that does the rest. It does so through a semaphore and not a pipe, so that there is no descriptor
//! for the program to close or to reuse.
//!
//! A process may hold several copies of this crate. Each replaces the handler of the one before, and
//! passes the signal on to it, so that all save before the process dies.

#![allow(unsafe_code)]

use super::errno::KeptErrno;
use super::processes::{self, ThreadId};
use super::signal_mask::set_of;
use super::{hooks, threads};
use libc::{SIGALRM, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, c_int, c_void, siginfo_t};
use std::cell::UnsafeCell;
use std::mem::{MaybeUninit, zeroed};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// At a job's time limit, Slurm and PBS send SIGTERM, Flux sends SIGALRM, and LSF sends SIGUSR2.
const FATAL: [(c_int, &str); 6] = [
    (SIGTERM, "SIGTERM"),
    (SIGINT, "SIGINT"),
    (SIGXCPU, "SIGXCPU"),
    (SIGHUP, "SIGHUP"),
    (SIGALRM, "SIGALRM"),
    (SIGUSR2, "SIGUSR2"),
];

/// The watcher ends the process well within this time.
const LONGEST_DEATH: Duration = Duration::from_secs(60);
/// A program may handle SIGALRM a hundred times a second, and saving that often would slow it.
const BETWEEN_HANDLED: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// The process dies by this signal when the response returns.
    Fatal(&'static str),
    /// The program's own handler passed a signal on to ours. What follows is up to the program.
    Handled,
    Usr1,
}

struct Semaphore(UnsafeCell<MaybeUninit<libc::sem_t>>);

// SAFETY: it is only ever passed to the `sem_*` functions, which are made for sharing.
unsafe impl Sync for Semaphore {}

static WAKE: Semaphore = Semaphore(UnsafeCell::new(MaybeUninit::uninit()));
/// The process in which the watcher runs, or 0. A forked child has the handlers, but at first no watcher.
static WATCHED: AtomicU32 = AtomicU32::new(0);
/// The first fatal signal, or 0.
static DYING_BY: AtomicI32 = AtomicI32::new(0);
/// The latest signal that the program's handler passed on, or 0.
static HANDLED: AtomicI32 = AtomicI32::new(0);
static USR1: AtomicBool = AtomicBool::new(false);
/// While this is set, a thread that takes a fatal signal stays in the handler and does not run on.
static HOLDS_THREADS: AtomicBool = AtomicBool::new(true);
/// For each of `FATAL`, the handler of libfabric's that ours has replaced, or 0.
static LIBFABRIC_HANDLERS: [AtomicUsize; FATAL.len()] =
    [const { AtomicUsize::new(0) }; FATAL.len()];

/// For each of `FATAL` and then for SIGUSR1, the handler of another copy's that ours has replaced, or 0.
static EARLIER_COPY: [AtomicUsize; FATAL.len() + 1] =
    [const { AtomicUsize::new(0) }; FATAL.len() + 1];
/// Our handlers block these two signals while they run, which is how one copy knows another's. No release
/// may change them.
const SIGNATURE: [c_int; 2] = [55, 59];

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// Call it at most once in a process. `respond` runs on the watcher thread, and must return in bounded time.
/// Gives whether that thread was started.
pub(crate) fn watch(usr1: bool, respond: fn(Event)) -> bool {
    // In a forked child, these may hold what was meant for the parent.
    [&DYING_BY, &HANDLED].into_iter().for_each(|signal| signal.store(0, SeqCst));
    USR1.store(false, SeqCst);
    let mut free: Vec<c_int> = Vec::new();
    // The kernel never lets a signal's default action kill a container's first process, so we must not
    // either.
    if std::process::id() != 1 {
        for ((signal, _), replaced) in FATAL.into_iter().zip(&LIBFABRIC_HANDLERS) {
            let action: libc::sigaction = action_of(signal);
            if is_libfabrics(&action) {
                replaced.store(action.sa_sigaction, SeqCst);
                free.push(signal);
            } else if may_take(signal) {
                free.push(signal);
            }
        }
    }
    free.extend((usr1 && may_take(SIGUSR1)).then_some(SIGUSR1));
    // SAFETY: nothing uses the semaphore before this.
    let is_watching: bool = !free.is_empty()
        && unsafe { libc::sem_init(WAKE.0.get().cast(), 0, 0) } == 0
        && threads::spawn("signal", move || wait_for_signals(respond));
    if is_watching {
        // A child's handlers lead to ours already, and to put ours first again would close a circle.
        let is_inherited: bool = WATCHED.swap(std::process::id(), SeqCst) != 0;
        free.retain(|&signal| !(is_inherited && is_of_a_copy(&action_of(signal))));
        for signal in free {
            let earlier: libc::sigaction = action_of(signal);
            earlier_copy(signal)
                .store(if is_of_a_copy(&earlier) { earlier.sa_sigaction } else { 0 }, SeqCst);
            set_handler(signal, ours());
        }
    }
    is_watching
}

/// Whether the signal has its default action, or the handler of a copy of this crate.
fn may_take(signal: c_int) -> bool {
    let action: libc::sigaction = action_of(signal);
    action.sa_sigaction == libc::SIG_DFL || is_of_a_copy(&action)
}

/// Whether another copy of this crate handles signals in this process. Ask before `watch`.
pub(crate) fn has_another_copy() -> bool {
    FATAL.into_iter().any(|(signal, _)| is_of_a_copy(&action_of(signal)))
}

fn is_of_a_copy(action: &libc::sigaction) -> bool {
    // SAFETY: the set is valid, and is only read.
    let blocks =
        |signal: c_int| unsafe { libc::sigismember(&raw const action.sa_mask, signal) } == 1;
    // A handler that blocks all signals has the signature too, but also the signal between.
    ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction)
        && SIGNATURE.into_iter().all(blocks)
        && !blocks(SIGNATURE[0] + 1)
}

fn earlier_copy(signal: c_int) -> &'static AtomicUsize {
    &EARLIER_COPY[FATAL.iter().position(|(fatal, _)| *fatal == signal).unwrap_or(FATAL.len())]
}

/// libfabric takes SIGTERM and SIGINT during `MPI_Init`, only to remove its shared memory. Its handler
/// then puts the earlier action back, and raises the signal again.
fn is_libfabrics(action: &libc::sigaction) -> bool {
    let is_libfabric = |file: String| file.starts_with("libfabric") || file.ends_with("-fi.so");
    action.sa_flags & libc::SA_SIGINFO != 0
        && hooks::library_holding(action.sa_sigaction).is_some_and(is_libfabric)
}

/// For a process that is about to exit: if a signal would have killed it by now, this lets it.
pub(crate) fn die_if_signalled() {
    if DYING_BY.load(SeqCst) != 0 && is_watched() {
        std::thread::sleep(LONGEST_DEATH);
        die();
    }
}

/// Lets the thread that took the fatal signal run on, since it may hold a lock that the output needs.
pub(crate) fn release_held_thread() {
    HOLDS_THREADS.store(false, SeqCst);
}

/// Stops these threads of the program for good, if a fatal signal has come. They may hold any lock,
/// the allocator's too, so the caller must not allocate or free afterwards.
pub(super) fn hold_threads(threads: &[ThreadId]) {
    let signal: c_int = DYING_BY.load(SeqCst);
    if signal != 0 && handler_of(signal) == ours() {
        HOLDS_THREADS.store(true, SeqCst);
        threads.iter().for_each(|&thread| _ = processes::signal_thread(thread, signal));
    }
}

extern "C" fn on_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let _errno = KeptErrno::new();
    // If another handler is installed, it is the program's, and has passed the signal on to ours.
    let is_installed: bool = handler_of(signal) == ours();
    let kills: bool = is_installed && !libfabric_finds_a_handler(signal, info, context);
    if !is_watched() {
        if kills {
            set_handler(signal, earlier_copy(signal).load(SeqCst));
            // SAFETY: it has no preconditions. The signal arrives when this handler returns.
            unsafe { libc::raise(signal) };
        }
    } else {
        let is_fatal: bool = kills && signal != SIGUSR1;
        match signal {
            SIGUSR1 => USR1.store(true, SeqCst),
            _ if is_fatal => _ = DYING_BY.compare_exchange(0, signal, SeqCst, SeqCst),
            _ => HANDLED.store(signal, SeqCst),
        }
        // SAFETY: `watch` set the semaphore up before it installed this handler.
        unsafe { libc::sem_post(WAKE.0.get().cast()) };
        if let earlier @ 1.. = earlier_copy(signal).load(SeqCst)
            && !is_fatal
        {
            // SAFETY: it is another copy's `on_signal`, which has this type, and stays loaded.
            unsafe { std::mem::transmute::<usize, Handler>(earlier)(signal, info, context) };
        }
        while is_fatal && HOLDS_THREADS.load(SeqCst) {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

/// Where ours replaced libfabric's handler, this runs that handler, which uncovers the action that
/// was there before it. Gives true if the signal does not kill after all.
///
/// The signal that libfabric raises stays blocked until our handler returns.
fn libfabric_finds_a_handler(signal: c_int, info: *mut siginfo_t, context: *mut c_void) -> bool {
    let place: Option<usize> = FATAL.iter().position(|(fatal, _)| *fatal == signal);
    let handler: usize = place.map_or(0, |place| LIBFABRIC_HANDLERS[place].swap(0, SeqCst));
    if handler == 0 {
        return false;
    }
    // SAFETY: it was installed with `SA_SIGINFO`, so it has this type. Without us, the kernel would
    // have called it at this very point, with these arguments.
    unsafe { std::mem::transmute::<usize, Handler>(handler)(signal, info, context) };
    let kills: bool = [libc::SIG_DFL, ours()].contains(&handler_of(signal));
    if kills {
        set_handler(signal, ours());
    }
    !kills
}

fn wait_for_signals(respond: fn(Event)) {
    let mut last_handled: Option<(c_int, Instant)> = None;
    loop {
        // SAFETY: `watch` set the semaphore up before it started this thread.
        unsafe { libc::sem_wait(WAKE.0.get().cast()) };
        if let Some((_, name)) = FATAL.into_iter().find(|it| it.0 == DYING_BY.load(SeqCst)) {
            respond(Event::Fatal(name));
            die();
        } else if USR1.swap(false, SeqCst) {
            respond(Event::Usr1);
        } else if let signal @ 1.. = HANDLED.swap(0, SeqCst) {
            let is_repeat =
                |(last, time): (c_int, Instant)| last == signal && time.elapsed() < BETWEEN_HANDLED;
            if !last_handled.is_some_and(is_repeat) {
                respond(Event::Handled);
                last_handled = Some((signal, Instant::now()));
            }
        }
    }
}

fn die() {
    let signal: c_int = DYING_BY.load(SeqCst);
    // Without an earlier copy this is 0, which is the default action.
    set_handler(signal, earlier_copy(signal).load(SeqCst));
    // SAFETY: the set is valid, and `raise` has no preconditions.
    unsafe {
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of(&[signal]), null_mut());
        libc::raise(signal);
    }
}

fn is_watched() -> bool {
    WATCHED.load(SeqCst) == std::process::id()
}

fn ours() -> libc::sighandler_t {
    on_signal as *const () as libc::sighandler_t
}

fn handler_of(signal: c_int) -> libc::sighandler_t {
    action_of(signal).sa_sigaction
}

fn action_of(signal: c_int) -> libc::sigaction {
    // SAFETY: a zeroed `sigaction` is valid, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, null(), &raw mut action);
        action
    }
}

fn set_handler(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: the handler is the default or some copy's `on_signal`, which is safe to run at any point.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        action.sa_sigaction = handler;
        action.sa_mask = set_of(&SIGNATURE);
        action.sa_flags = libc::SA_RESTART | libc::SA_SIGINFO;
        libc::sigaction(signal, &raw const action, null_mut());
    }
}
