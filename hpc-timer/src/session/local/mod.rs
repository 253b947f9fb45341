//! The calling thread's recorder, and the functions through which probes reach it.
//!
//! Invariant: the state of `ways` is `Recording` exactly while `recorder` is initialised and
//! nobody is using it. The general ways, which allocate, switch to `IDLE` meanwhile, so a probe in
//! a timed allocator records nothing. The short ways call nothing, and need not switch.

#![allow(unsafe_code)]

mod ways;

use crate::os;
use crate::record::{CallId, Options, Parent, Recorder, Site};
use hpc_timer_data::aggregate::Amounts;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use ways::{IDLE, State, UNSTARTED, Ways};

/// It has no destructor, so it works until the thread's last instruction.
pub(super) struct Local {
    ways: Cell<&'static Ways>,
    recorder: UnsafeCell<MaybeUninit<Recorder>>,
}

thread_local!(static LOCAL: Local = const { Local::new() });

impl Local {
    const fn new() -> Self {
        Self { ways: Cell::new(&UNSTARTED), recorder: UnsafeCell::new(MaybeUninit::uninit()) }
    }

    /// Runs probes as a thread would, but on a recorder that no snapshot sees.
    pub(super) fn apart<T>(recorder: Recorder, action: impl FnOnce(&Local) -> T) -> T {
        let local = Self::new();
        local.install(recorder);
        let result: T = action(&local);
        local.take();
        result
    }

    #[inline(always)]
    pub(super) fn enter(&self, site: &'static Site) -> CallId {
        (self.ways.get().enter)(self, site)
    }

    #[inline(always)]
    pub(super) fn enter_working(&self, site: &'static Site, work: &Amounts) -> CallId {
        (self.ways.get().enter_working)(self, site, work)
    }

    #[inline(always)]
    pub(super) fn exit(&self, call: CallId) {
        (self.ways.get().exit)(self, call);
    }

    pub(super) fn counts_of(&self, site: &Site) -> Vec<u64> {
        self.with_recorder(|recorder| recorder.counts_of(site)).unwrap_or_default()
    }

    pub(super) fn ticks_of(&self, site: &Site) -> u64 {
        self.with_recorder(|recorder| recorder.ticks_of(site)).unwrap_or(0)
    }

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

    /// As a probe does, which starts the thread's recording if it is the first.
    #[inline(always)]
    fn probe<T>(&self, action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        if self.ways.get().state == State::Unstarted {
            self.start();
        }
        self.with_recorder(action)
    }

    #[inline(never)]
    pub(super) fn enter_with(&self, site: &'static Site, options: &Options<'_>) -> CallId {
        self.probe(
            #[inline(always)]
            |recorder| recorder.enter(site, options),
        )
        .flatten()
        .unwrap_or(CallId::NONE)
    }

    #[cold]
    fn start(&self) {
        self.ways.set(&IDLE);
        let name: Option<String> = os::thread_name();
        let is_ours: bool = name.as_ref().is_some_and(|name| name.starts_with(os::THREAD_PREFIX));
        let registry = (!is_ours).then(super::start::start).flatten();
        let Some(recorder) =
            registry.and_then(|it| it.start_thread(name.as_deref(), os::is_main_thread()))
        else {
            return;
        };
        os::at_thread_end(|| {
            if let Some((recorder, registry)) =
                LOCAL.with(Local::take).zip(super::state::REGISTRY.get())
            {
                registry.end_thread(recorder);
            }
        });
        drop(name);
        self.install(recorder);
    }

    fn install(&self, recorder: Recorder) {
        let ways: &'static Ways = Ways::of(&recorder);
        // SAFETY: this is only called once, before which nothing refers to the recorder's place.
        unsafe { self.recorder.get().write(MaybeUninit::new(recorder)) };
        self.ways.set(ways);
    }

    fn take(&self) -> Option<Recorder> {
        // SAFETY: by the invariant it is initialised and free, and it stays `IDLE` for good.
        let read = || unsafe { self.recorder.get().read().assume_init() };
        (self.ways.replace(&IDLE).state == State::Recording).then(read)
    }
}

#[inline(always)]
pub(crate) fn enter(site: &'static Site) -> CallId {
    LOCAL.with(|local| local.enter(site))
}

#[inline(always)]
pub(crate) fn enter_under(site: &'static Site, parent: &Parent) -> CallId {
    LOCAL.with(|local| (local.ways.get().enter_under)(local, site, parent))
}

#[inline(always)]
pub(crate) fn enter_working(site: &'static Site, work: &Amounts) -> CallId {
    LOCAL.with(|local| local.enter_working(site, work))
}

#[inline(always)]
pub(crate) fn exit(call: CallId) {
    LOCAL.with(|local| local.exit(call));
}

/// False inside the timer, too.
#[inline(always)]
pub(crate) fn is_recording() -> bool {
    LOCAL.with(|local| local.ways.get().state == State::Recording)
}

pub(crate) fn enter_with(site: &'static Site, options: &Options<'_>) -> CallId {
    LOCAL.with(|local| local.enter_with(site, options))
}

/// For probes other than regions.
pub(crate) fn probe<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    LOCAL.with(|local| local.probe(action))
}

pub(crate) fn declare(call: CallId, work: Amounts) {
    LOCAL.with(|local| local.with_recorder(|recorder| recorder.declare(call, work)));
}

pub(crate) fn context() -> Option<Parent> {
    LOCAL.with(|local| local.with_recorder(Recorder::context))
}

#[cold]
pub(crate) fn witness(site: &Site) {
    LOCAL.with(|local| local.with_recorder(|recorder| site.witness(recorder.is_open(site))));
}

/// Runs our own code with this thread's probes off, and its allocations not counted.
#[cfg(feature = "mpi")]
pub(crate) fn idly<T>(action: impl FnOnce() -> T) -> T {
    LOCAL.with(|local| local.idly(action))
}

/// Runs our own cold code with this thread's probes off, and tells it the thread's number.
/// Otherwise a timed allocator would come back for the locks that this code holds.
///
/// `action` may call the user's code. If that panics, the thread still records afterwards.
pub(super) fn unobserved<T>(action: impl FnOnce(Option<u64>) -> T) -> T {
    struct Restore<'a>(&'a Local, &'static Ways);
    impl Drop for Restore<'_> {
        fn drop(&mut self) {
            self.0.ways.set(self.1);
            self.0.with_recorder(Recorder::unsettle_counts);
        }
    }
    LOCAL.with(|local| {
        let thread: Option<u64> = local.with_recorder(|recorder| {
            recorder.settle_counts();
            recorder.buffer.thread
        });
        let _restore = Restore(local, local.ways.replace(&IDLE));
        action(thread)
    })
}
