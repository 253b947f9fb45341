//! Reports on the signals that batch systems send, and then lets them do what they would have.
//!
//! A handler goes only where the action was the default one. It uses only atomics and calls that
//! are async-signal-safe, and wakes a thread that does the rest. That takes a semaphore, not a
//! pipe, so that there is no descriptor for the program to close or to reuse.

#![allow(unsafe_code)]

use libc::{SIGINT, SIGTERM, SIGUSR1, SIGXCPU, c_int};
use std::cell::UnsafeCell;
use std::mem::{MaybeUninit, zeroed};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::time::Duration;

const FATAL: [(c_int, &str); 3] = [(SIGTERM, "SIGTERM"), (SIGINT, "SIGINT"), (SIGXCPU, "SIGXCPU")];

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
/// The first fatal signal, or 0.
static DYING_BY: AtomicI32 = AtomicI32::new(0);
static HANDLED: AtomicBool = AtomicBool::new(false);
static USR1: AtomicBool = AtomicBool::new(false);

/// Call at most once. `respond` runs on a thread of its own, and must return in bounded time.
pub(crate) fn watch(usr1: bool, respond: fn(Event)) {
    // By default, no signal kills a container's first process.
    let fatal = FATAL.into_iter().map(|(signal, _)| signal).filter(|_| std::process::id() != 1);
    let signals = fatal.chain(usr1.then_some(SIGUSR1));
    let free: Vec<c_int> = signals.filter(|&signal| handler_of(signal) == libc::SIG_DFL).collect();
    // SAFETY: nothing uses the semaphore before this.
    if free.is_empty() || unsafe { libc::sem_init(WAKE.0.get().cast(), 0, 0) } != 0 {
        return;
    }
    if super::spawn(move || wait_for_signals(respond)) {
        free.into_iter().for_each(|signal| set_handler(signal, ours()));
    }
}

/// For a process that is about to exit: if a signal would have killed it by now, let it.
pub(crate) fn die_if_signalled() {
    if DYING_BY.load(SeqCst) != 0 {
        // The watcher ends the process well within this time.
        std::thread::sleep(Duration::from_secs(10));
        die();
    }
}

/// A thread spawned in `action` never takes a signal that was meant for the program, and a SIGPIPE
/// or SIGXFSZ that its own writes raise stays with it.
pub(crate) fn with_all_blocked<T>(action: impl FnOnce() -> T) -> T {
    // SAFETY: a `sigset_t` is plain integers, and the calls fill in these two.
    let before: libc::sigset_t = unsafe {
        let (mut all, mut before): (libc::sigset_t, libc::sigset_t) = zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const all, &raw mut before);
        before
    };
    let result: T = action();
    // SAFETY: `before` is a valid set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, null_mut()) };
    result
}

extern "C" fn on_signal(signal: c_int) {
    // SAFETY: the location is this thread's `errno`, which the interrupted code must find unchanged.
    let errno: c_int = unsafe { *libc::__errno_location() };
    let installed: bool = handler_of(signal) == ours();
    if super::is_forked_child() {
        if installed {
            set_handler(signal, libc::SIG_DFL);
            // SAFETY: it has no preconditions. The signal arrives when this handler returns.
            unsafe { libc::raise(signal) };
        }
    } else {
        let mut is_first: bool = false;
        match signal {
            SIGUSR1 => USR1.store(true, SeqCst),
            _ if installed => {
                is_first = DYING_BY.compare_exchange(0, signal, SeqCst, SeqCst).is_ok()
            }
            _ => HANDLED.store(true, SeqCst),
        }
        // SAFETY: `watch` set the semaphore up before it installed this handler.
        unsafe { libc::sem_post(WAKE.0.get().cast()) };
        if is_first {
            // This thread should not run on, yet it may hold a lock that the report needs.
            std::thread::sleep(Duration::from_millis(500));
        }
    }
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

fn wait_for_signals(respond: fn(Event)) {
    loop {
        // SAFETY: `watch` set the semaphore up before it started this thread.
        unsafe { libc::sem_wait(WAKE.0.get().cast()) };
        if let Some((_, name)) = FATAL.into_iter().find(|it| it.0 == DYING_BY.load(SeqCst)) {
            respond(Event::Fatal(name));
            die();
        } else if USR1.swap(false, SeqCst) {
            respond(Event::Usr1);
        } else if HANDLED.swap(false, SeqCst) {
            respond(Event::Handled);
        }
    }
}

fn die() {
    let signal: c_int = DYING_BY.load(SeqCst);
    set_handler(signal, libc::SIG_DFL);
    // SAFETY: a `sigset_t` is plain integers, and `raise` has no preconditions.
    unsafe {
        let mut only: libc::sigset_t = zeroed();
        libc::sigaddset(&raw mut only, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const only, null_mut());
        libc::raise(signal);
    }
}

fn ours() -> libc::sighandler_t {
    on_signal as *const () as libc::sighandler_t
}

fn handler_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: a zeroed `sigaction` is valid, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, null(), &raw mut action);
        action.sa_sigaction
    }
}

fn set_handler(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: the handler is the default or `on_signal`, which is safe to run at any point.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_RESTART;
        libc::sigaction(signal, &raw const action, null_mut());
    }
}
