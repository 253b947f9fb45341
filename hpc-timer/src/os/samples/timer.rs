//! Samples the calling thread with a timer and a signal, where perf events are refused.
//!
//! The timer runs on the thread's user time alone. So it expires while the thread is in its own code, and
//! interrupts no system call. Its signal is SIGURG, which hardly any program uses, and which is harmless if
//! it outlives our handler.
//!
//! Invariant: the handler uses only atomics, and slots that are never freed. It must not use a thread-local,
//! since reaching one from a shared library may allocate.

#![allow(unsafe_code)]

use super::ring::Ring;
use crate::os::published::Published;
use libc::{SIGURG, c_int, c_void, siginfo_t};
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Each timer counts against the user's `RLIMIT_SIGPENDING`, so their number has a limit.
const MOST_TIMERS: usize = 4096;
/// A signal carries this number plus the index of its slot, which tells it from any other timer's.
const FIRST_VALUE: usize = 0x6870_0000;
/// This is the kernel's `MAKE_THREAD_CPUCLOCK(0, CPUCLOCK_VIRT)`, for which C has no name.
const OWN_USER_TIME: libc::clockid_t = -3;
/// The code of a timer's signal, which older releases of the libc crate lack.
const SI_TIMER: c_int = -2;

static SLOTS: [Published<Slot>; MOST_TIMERS] = [const { Published::empty() }; MOST_TIMERS];

struct Slot {
    is_taken: AtomicBool,
    head: AtomicU64,
    tail: AtomicU64,
    lost: AtomicU64,
    /// A timer gives at most one sample for each tick of the scheduler, so these last 170 ms or more.
    words: [AtomicU64; 512],
}

impl Slot {
    fn free() -> Self {
        let (is_taken, head, tail, lost) = Default::default();
        Self { is_taken, head, tail, lost, words: [const { AtomicU64::new(0) }; 512] }
    }

    /// Takes the first free slot, and gives it with its index.
    fn take() -> Option<(usize, &'static Self)> {
        SLOTS.iter().enumerate().find_map(|(index, place)| {
            let slot: &Self = place.get_or_leak(Self::free);
            (!slot.is_taken.swap(true, AcqRel)).then_some((index, slot))
        })
    }

    #[inline(always)]
    fn ring(&self) -> Ring<'_> {
        Ring { head: &self.head, tail: &self.tail, words: &self.words }
    }
}

pub(super) struct Timer {
    id: libc::timer_t,
    slot: &'static Slot,
    /// A forked child has none of its parent's timers, and may give their ids to its own.
    process: u32,
}

// SAFETY: the id is only a number, which any thread may pass to the kernel.
unsafe impl Send for Timer {}
// SAFETY: as for `Send`.
unsafe impl Sync for Timer {}

impl Timer {
    /// The error is a reason to show the user.
    pub(super) fn start(period_ns: u64) -> Result<Self, String> {
        take_signal()?;
        let (index, slot) =
            Slot::take().ok_or(format!("{MOST_TIMERS} threads have timers already"))?;
        slot.tail.store(slot.head.load(Acquire), Relaxed);
        slot.lost.store(0, Relaxed);
        // SAFETY: both structures are plain numbers. The call reads the one, and fills in the other.
        let id: Option<libc::timer_t> = unsafe {
            let (mut event, mut id): (libc::sigevent, libc::timer_t) = (zeroed(), zeroed());
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGURG);
            event.sigev_notify_thread_id = libc::syscall(libc::SYS_gettid) as c_int;
            event.sigev_value.sival_ptr = std::ptr::without_provenance_mut(FIRST_VALUE + index);
            (libc::timer_create(OWN_USER_TIME, &raw mut event, &raw mut id) == 0).then_some(id)
        };
        let Some(id) = id else {
            slot.is_taken.store(false, Release);
            return Err(format!("timer_create failed: {}", std::io::Error::last_os_error()));
        };
        let timer = Self { id, slot, process: std::process::id() };
        timer.set_period(period_ns);
        Ok(timer)
    }

    /// The period is under a second. One of 0 stops the timer.
    pub(super) fn set_period(&self, period_ns: u64) {
        // SAFETY: the structure is plain numbers, which the call only reads. The timer is ours.
        unsafe {
            let mut setting: libc::itimerspec = zeroed();
            setting.it_interval.tv_nsec = period_ns as _;
            setting.it_value = setting.it_interval;
            libc::timer_settime(self.id, 0, &raw const setting, null_mut());
        }
    }

    #[inline(always)]
    pub(super) fn ring(&self) -> Ring<'_> {
        self.slot.ring()
    }

    /// Gives how many samples had no room since the last call.
    pub(super) fn take_lost(&self) -> u64 {
        self.slot.lost.swap(0, Relaxed)
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            // SAFETY: the timer is ours, and its id is not used again.
            unsafe { libc::timer_delete(self.id) };
            self.slot.is_taken.store(false, Release);
        }
    }
}

pub(super) fn has_signal() -> bool {
    current_handler() == on_signal as *const () as usize
}

fn current_handler() -> libc::sighandler_t {
    // SAFETY: the structure is plain numbers, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(SIGURG, null(), &raw mut action);
        action.sa_sigaction
    }
}

/// Installs the handler, unless the program has a use for the signal.
fn take_signal() -> Result<(), &'static str> {
    if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        return Err("a timer can sample only on x86-64 and AArch64");
    }
    // SAFETY: the structures are plain numbers, and the handler is async-signal-safe.
    unsafe {
        let (mut blocked, mut action): (libc::sigset_t, libc::sigaction) = (zeroed(), zeroed());
        libc::pthread_sigmask(libc::SIG_BLOCK, null(), &raw mut blocked);
        // Such a thread may wait for all signals, and would then be given ours.
        if libc::sigismember(&raw const blocked, SIGURG) == 1 {
            return Err("it blocks SIGURG, which a timer needs");
        }
        if current_handler() == libc::SIG_DFL {
            action.sa_sigaction = on_signal as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
            libc::sigaction(SIGURG, &raw const action, null_mut());
        }
    }
    has_signal().then_some(()).ok_or("SIGURG, which a timer needs, is in other use")
}

extern "C" fn on_signal(_: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid pointers. A handler that calls this one passes those on, or null.
    let (info, context) = unsafe { (info.as_ref(), context.cast::<libc::ucontext_t>().as_ref()) };
    let Some((info, context)) = info.filter(|it| it.si_code == SI_TIMER).zip(context) else {
        return;
    };
    // SAFETY: a timer's signal has these fields. Its overrun lies where another signal has the sender's uid.
    let (value, overrun) = unsafe { (info.si_value().sival_ptr.addr(), info.si_uid()) };
    if let Some(slot) = SLOTS.get(value.wrapping_sub(FIRST_VALUE)).and_then(Published::get)
        && !slot.ring().write_sample(address_in(context), 1 + u64::from(overrun))
    {
        slot.lost.fetch_add(1, Relaxed);
    }
}

/// Gives the address of the instruction that was interrupted.
fn address_in(_context: &libc::ucontext_t) -> u64 {
    #[cfg(target_arch = "x86_64")]
    return _context.uc_mcontext.gregs[libc::REG_RIP as usize] as u64;
    #[cfg(target_arch = "aarch64")]
    return _context.uc_mcontext.pc;
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    0
}
