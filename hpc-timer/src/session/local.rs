//! The calling thread's recorder, and the functions through which probes reach it.
//!
//! Invariant: `ways` is one of the `RECORDING_*` tables exactly while `recorder` is initialised and
//! nobody is using it. The general ways, which allocate, switch to `IDLE` meanwhile, so a probe in
//! a timed allocator records nothing. The short ways call nothing, and need not switch.

#![allow(unsafe_code)]

use crate::clock::Clock;
use crate::os;
use crate::record::{CallId, Options, Parent, Recorder, Site};
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::num::NonZeroU64;

/// It has no destructor, so it works until the thread's last instruction.
pub(crate) struct Local {
    ways: Cell<&'static Ways>,
    recorder: UnsafeCell<MaybeUninit<Recorder>>,
}

thread_local! {
    static LOCAL: Local = const {
        Local { ways: Cell::new(&UNSTARTED), recorder: UnsafeCell::new(MaybeUninit::uninit()) }
    };
}

/// What a probe calls. Choosing the table once spares every probe the tests for the thread's state
/// and for the clock. `extern "C"` cannot unwind, so the sites need no landing pads.
struct Ways {
    enter: extern "C" fn(&Local, &'static Site) -> CallId,
    enter_under: extern "C" fn(&Local, &'static Site, &Parent) -> CallId,
    exit: extern "C" fn(&Local, CallId),
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unstarted,
    Recording,
    /// The recorder is in use, has ended, or will never be.
    Idle,
}

static UNSTARTED: Ways = Ways::general(State::Unstarted);
static IDLE: Ways = Ways::general(State::Idle);
static RECORDING_OS: Ways = Ways::general(State::Recording);
static RECORDING_FENCED: Ways = Ways::short::<true>();
static RECORDING_FAST: Ways = Ways::short::<false>();

impl Ways {
    const fn general(state: State) -> Self {
        extern "C" fn enter(local: &Local, site: &'static Site) -> CallId {
            enter_slowly(local, site, None)
        }
        extern "C" fn enter_under(local: &Local, site: &'static Site, parent: &Parent) -> CallId {
            enter_slowly(local, site, Some(parent))
        }
        extern "C" fn exit(local: &Local, call: CallId) {
            exit_slowly(local, call, None);
        }
        Self { enter, enter_under, exit, state }
    }

    const fn short<const FENCED: bool>() -> Self {
        extern "C" fn enter<const FENCED: bool>(local: &Local, site: &'static Site) -> CallId {
            // SAFETY: by the invariant, since this table is in use.
            let call =
                unsafe { local.recorder() }.enter_quickly(site, None, Clock::counter(FENCED));
            call.unwrap_or_else(|| enter_slowly(local, site, None))
        }
        extern "C" fn enter_under<const FENCED: bool>(
            local: &Local,
            site: &'static Site,
            parent: &Parent,
        ) -> CallId {
            // SAFETY: by the invariant, since this table is in use.
            let call = unsafe { local.recorder() }.enter_quickly(
                site,
                Some(parent),
                Clock::counter(FENCED),
            );
            call.unwrap_or_else(|| enter_slowly(local, site, Some(parent)))
        }
        extern "C" fn exit<const FENCED: bool>(local: &Local, call: CallId) {
            // SAFETY: by the invariant, since this table is in use.
            if let Err(now) = unsafe { local.recorder() }.exit_quickly(call, Clock::counter(FENCED))
            {
                exit_slowly(local, call, now);
            }
        }
        let state = State::Recording;
        Self {
            enter: enter::<FENCED>,
            enter_under: enter_under::<FENCED>,
            exit: exit::<FENCED>,
            state,
        }
    }
}

impl Local {
    /// # Safety
    ///
    /// The recorder is initialised, and nothing else uses it while the result lives.
    #[inline(always)]
    #[expect(clippy::mut_from_ref)]
    unsafe fn recorder(&self) -> &mut Recorder {
        // SAFETY: the caller promises it.
        unsafe { (*self.recorder.get()).assume_init_mut() }
    }

    #[inline(always)]
    fn idly<T>(&self, action: impl FnOnce() -> T) -> T {
        let ways: &'static Ways = self.ways.replace(&IDLE);
        let result: T = action();
        self.ways.set(ways);
        result
    }

    #[inline(always)]
    fn with_recorder<T>(&self, action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        if self.ways.get().state != State::Recording {
            return None;
        }
        // SAFETY: by the invariant it is initialised and free, and `idly` keeps others away.
        Some(self.idly(
            #[inline(always)]
            || action(unsafe { self.recorder() }),
        ))
    }

    #[inline(never)]
    fn enter_with(&self, site: &'static Site, options: &Options<'_>) -> CallId {
        if self.ways.get().state == State::Unstarted {
            self.start();
        }
        self.with_recorder(
            #[inline(always)]
            |recorder| recorder.enter(site, options),
        )
        .flatten()
        .unwrap_or(CallId::NONE)
    }

    #[cold]
    fn start(&self) {
        self.ways.set(&IDLE);
        let thread = std::thread::current();
        let registry = (thread.name() != Some(os::OUR_THREADS)).then(super::start).flatten();
        let Some(recorder) =
            registry.and_then(|it| it.start_thread(thread.name(), os::is_main_thread()))
        else {
            return;
        };
        let ways: &'static Ways = match recorder.clock {
            Clock::Fenced => &RECORDING_FENCED,
            Clock::Fast => &RECORDING_FAST,
            _ => &RECORDING_OS,
        };
        // SAFETY: there was no recorder, so nothing refers to its place.
        unsafe { self.recorder.get().write(MaybeUninit::new(recorder)) };
        os::at_thread_end(|| LOCAL.with(Local::end));
        drop(thread);
        self.ways.set(ways);
    }

    fn end(&self) {
        if self.ways.replace(&IDLE).state == State::Recording {
            // SAFETY: by the invariant it is initialised and free, and it stays `IDLE` for good.
            let recorder: Recorder = unsafe { self.recorder.get().read().assume_init() };
            if let Some(registry) = super::REGISTRY.get() {
                registry.end_thread(recorder);
            }
        }
    }
}

#[cold]
#[inline(never)]
extern "C" fn enter_slowly(local: &Local, site: &'static Site, parent: Option<&Parent>) -> CallId {
    local.enter_with(site, &Options { parent: parent.copied(), ..Options::default() })
}

#[cold]
#[inline(never)]
extern "C" fn exit_slowly(local: &Local, call: CallId, now: Option<NonZeroU64>) {
    local.with_recorder(
        #[inline(always)]
        |recorder| recorder.exit(call, now),
    );
}

#[inline(always)]
pub(crate) fn enter(site: &'static Site) -> CallId {
    LOCAL.with(|local| (local.ways.get().enter)(local, site))
}

#[inline(always)]
pub(crate) fn enter_under(site: &'static Site, parent: &Parent) -> CallId {
    LOCAL.with(|local| (local.ways.get().enter_under)(local, site, parent))
}

#[inline(always)]
pub(crate) fn exit(call: CallId) {
    LOCAL.with(|local| (local.ways.get().exit)(local, call));
}

pub(crate) fn enter_with(site: &'static Site, options: &Options<'_>) -> CallId {
    LOCAL.with(|local| local.enter_with(site, options))
}

pub(crate) fn declare(call: CallId, work: [Option<f64>; 2]) {
    LOCAL.with(|local| local.with_recorder(|recorder| recorder.declare(call, work)));
}

pub(crate) fn context() -> Option<Parent> {
    LOCAL.with(|local| local.with_recorder(Recorder::context))
}

#[cold]
pub(crate) fn witness(site: &Site) {
    LOCAL.with(|local| local.with_recorder(|recorder| site.witness(recorder.is_open(site))));
}

/// Runs our own cold code with this thread's probes off, and tells it the thread's number.
/// Otherwise a timed allocator would come back for the locks that this code holds.
pub(super) fn unobserved<T>(action: impl FnOnce(Option<u64>) -> T) -> T {
    LOCAL.with(|local| {
        let thread: Option<u64> = local.with_recorder(|recorder| recorder.buffer.thread);
        local.idly(|| action(thread))
    })
}
