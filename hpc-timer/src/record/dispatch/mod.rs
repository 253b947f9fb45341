//! Sends each call down the inline path, the fast path or the slow path.
//!
//! A probe first offers its call to the thread's [`Cursor`], if the site has a token. Failing that, it
//! calls through its thread's [`Table`] of entry points. [`Table::for_recording`] chooses
//! the table once, when the thread starts, so that no probe has to test the thread's state, its
//! clock or its mode. An entry point tries the recorder's fast path. If that refuses the call, the
//! entry point takes the slow path, which can handle any call.
//!
//! Invariant: a dispatcher's table has the state `Recording` exactly while its recorder is
//! initialised and nobody is using it. The slow path allocates, and the allocator may hold a probe,
//! so the slow path switches to the `IDLE` table while it runs. The fast path calls nothing that
//! could hold a probe, and so need not switch. The cursor counts only while the state is `Recording`.

#![allow(unsafe_code)]

mod fast;
mod sampled;
mod slow;

use super::parents::Parent;
use super::positions::{Cursor, Variant};
use super::recorder::{Mode, ModeOf, Options, Recorder};
use super::shared::{Policy, SharedState};
use super::site::{Route, Site};
use super::stack::CallId;
use crate::clock::Clock;
use hpc_timer_data::aggregate::Amounts;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;

/// Holds one thread's recorder, and is the only way to reach it.
///
/// It has no destructor, so that a thread-local dispatcher works until the thread's last
/// instruction. The owner calls [`Dispatcher::stop`] to get the recorder back.
#[repr(C)]
pub(crate) struct Dispatcher {
    cursor: Cursor,
    table: Cell<&'static Table>,
    recorder: UnsafeCell<MaybeUninit<Recorder>>,
    /// While the table is `SAMPLED`, the one that it passes calls on to.
    unsampled: Cell<&'static Table>,
    /// How many entries, and how many exits, took the slow path.
    #[cfg(test)]
    pub(crate) slow_calls: [Cell<u64>; 2],
}

/// The entry points for one state of a thread. They are `extern "C"` because such a function cannot
/// unwind, so the probes need no landing pads.
///
/// To call an entry point is safe only while the dispatcher's current table has this one's state.
struct Table {
    enter: unsafe extern "C" fn(&Dispatcher, &'static Site) -> CallId,
    /// These three give `CallId::NONE` if the fast path refuses the call.
    try_working: unsafe extern "C" fn(&Dispatcher, &'static Site, &Amounts) -> CallId,
    try_under:
        unsafe extern "C" fn(&Dispatcher, &'static Site, &Parent, Option<&Amounts>) -> CallId,
    try_tagged:
        unsafe extern "C" fn(&Dispatcher, &'static Site, Variant, Option<&Amounts>) -> CallId,
    exit: unsafe extern "C" fn(&Dispatcher, CallId),
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// The thread has not met a probe yet.
    Unstarted,
    Recording,
    /// Probes do nothing: the recorder is in use, has ended, or could not be made.
    Idle,
}

static UNSTARTED: Table = Table::slow(State::Unstarted);
static IDLE: Table = Table::slow(State::Idle);
static SLOW_ONLY: Table = Table::slow(State::Recording);
static SAMPLED: Table = Table {
    enter: sampled::enter,
    try_working: sampled::try_working,
    try_under: sampled::try_under,
    try_tagged: sampled::try_tagged,
    exit: sampled::exit,
    state: State::Recording,
};

impl Table {
    /// Decides whether a thread has a fast path, and for which clock and mode it was compiled.
    fn for_recording(shared: &SharedState) -> &'static Self {
        match shared.clock {
            Clock::Fast => Self::for_policy::<false>(&shared.policy),
            Clock::Fenced => Self::for_policy::<true>(&shared.policy),
            #[cfg(test)]
            Clock::Mock(_) => Self::for_policy::<true>(&shared.policy),
            // This clock is a call into the C library, and the fast path makes no such calls.
            Clock::Os => &SLOW_ONLY,
        }
    }

    fn for_policy<const FENCED: bool>(policy: &Policy) -> &'static Self {
        match (policy.budget.is_some(), policy.counters.is_some(), policy.trace.is_some()) {
            (false, false, false) => Self::fast::<ModeOf<FENCED, false, false, false>>(),
            (false, true, false) => Self::fast::<ModeOf<FENCED, false, true, false>>(),
            (true, false, false) => Self::fast::<ModeOf<FENCED, true, false, false>>(),
            (true, true, false) => Self::fast::<ModeOf<FENCED, true, true, false>>(),
            (_, false, true) => Self::fast::<ModeOf<FENCED, false, false, true>>(),
            // The fast path cannot write counts into a trace.
            (_, true, true) => &SLOW_ONLY,
        }
    }

    fn fast<M: Mode>() -> &'static Self {
        &const {
            Self {
                enter: fast::enter::<M>,
                try_working: fast::try_working::<M>,
                try_under: fast::try_under::<M>,
                try_tagged: fast::try_tagged::<M>,
                exit: fast::exit::<M>,
                state: State::Recording,
            }
        }
    }

    const fn slow(state: State) -> Self {
        Self {
            enter: slow::enter,
            try_working: slow::refuse_working,
            try_under: slow::refuse_under,
            try_tagged: slow::refuse_tagged,
            exit: slow::exit,
            state,
        }
    }
}

impl Dispatcher {
    pub(crate) const fn unstarted() -> Self {
        Self {
            cursor: Cursor::parked(),
            table: Cell::new(&UNSTARTED),
            recorder: UnsafeCell::new(MaybeUninit::uninit()),
            unsampled: Cell::new(&IDLE),
            #[cfg(test)]
            slow_calls: [const { Cell::new(0) }; 2],
        }
    }

    pub(crate) fn with(recorder: Recorder) -> Self {
        let dispatcher = Self::unstarted();
        dispatcher.start(|| Some(recorder));
        dispatcher
    }

    /// Installs the recorder that `make` gives, unless the dispatcher was started before. Probes do
    /// nothing while `make` runs, and do nothing for good if it gives `None`.
    #[inline]
    pub(crate) fn start(&self, make: impl FnOnce() -> Option<Recorder>) {
        if !self.is_unstarted() {
            return;
        }
        self.table.set(&IDLE);
        let Some(recorder) = make() else { return };
        let mut table: &'static Table = Table::for_recording(recorder.shared());
        if recorder.shared().policy.sample_hz.is_some() {
            self.unsampled.set(std::mem::replace(&mut table, &SAMPLED));
        }
        // SAFETY: the dispatcher was unstarted and has been idle since, so nothing refers to this place.
        unsafe { self.recorder.get().write(MaybeUninit::new(recorder)) };
        self.table.set(table);
    }

    /// Takes the recorder out, if there is one and it is not in use. Probes then do nothing.
    pub(crate) fn stop(&self) -> Option<Recorder> {
        if self.table.replace(&IDLE).state != State::Recording {
            return None;
        }
        // SAFETY: by the invariant, the recorder is initialised and free. The table stays `IDLE`, so
        // nothing reads the place again.
        let mut recorder: Recorder = unsafe { self.recorder.get().read().assume_init() };
        // This parks the cursor, which points into the recorder's memory.
        recorder.take_over_from(&self.cursor);
        Some(recorder)
    }

    /// In a child that has just been forked, leaves the parent's recorder behind, so that the next probe
    /// starts a new one. This is async-signal-safe.
    pub(crate) fn start_afresh(&self) {
        if self.is_recording() {
            self.cursor.park();
            self.table.set(&UNSTARTED);
        }
    }

    /// Whether the thread has no recorder, and may still get one.
    pub(crate) fn is_unstarted(&self) -> bool {
        self.table.get().state == State::Unstarted
    }

    /// Makes every call take the slow path, so that a test can compare the two paths.
    #[cfg(all(test, not(loom)))]
    pub(crate) fn forbid_fast_path(&self) {
        if self.is_recording() {
            self.table.set(&SLOW_ONLY);
        }
    }

    /// Opens a call that has no options.
    #[inline(always)]
    pub(crate) fn enter(&self, site: &'static Site) -> CallId {
        let inline: Option<CallId> = match site.gate.route() {
            Route::Inline(token) => self.cursor.try_enter(token),
            Route::Muted => return CallId::NONE,
            Route::Dispatcher => None,
        };
        // SAFETY: the entry point is from the current table.
        inline.unwrap_or_else(|| unsafe { (self.table.get().enter)(self, site) })
    }

    /// Opens a call that has options by the fast path, if that can. A tag need not be written as text yet.
    /// The compiler knows which options a probe has, so it keeps only the arm that the probe can reach.
    #[inline(always)]
    pub(crate) fn try_with(
        &self,
        site: &'static Site,
        tag: Option<Variant>,
        parent: Option<&Parent>,
        work: &Amounts,
    ) -> Option<CallId> {
        let table: &Table = self.table.get();
        let work: Option<&Amounts> = Some(work).filter(|work| !matches!(work, [None, None]));
        // SAFETY: the entry points are from the current table.
        let call: CallId = unsafe {
            match (tag, parent, work) {
                (None, None, None) => (table.enter)(self, site),
                (None, None, Some(work)) => (table.try_working)(self, site, work),
                (Some(tag), None, _) => (table.try_tagged)(self, site, tag, work),
                (None, Some(parent), _) => (table.try_under)(self, site, parent, work),
                (Some(_), Some(_), _) => CallId::NONE,
            }
        };
        (call != CallId::NONE).then_some(call)
    }

    /// Opens any call by the slow path.
    #[inline(always)]
    pub(crate) fn enter_slowly(&self, site: &'static Site, options: &Options<'_>) -> CallId {
        slow::enter_with(self, site, options)
    }

    /// Adds flops and bytes to a call, if it is still open.
    pub(crate) fn declare(&self, call: CallId, amounts: Amounts) {
        // SAFETY: the state is `Recording`, so by the invariant the recorder is initialised and free.
        let fast = || unsafe { self.recorder() }.declare_fast(&self.cursor, call, amounts);
        if self.is_recording() && fast().is_none() {
            self.with_recorder(|recorder| recorder.declare(call, amounts));
        }
    }

    #[inline(always)]
    pub(crate) fn exit(&self, call: CallId) {
        if call != CallId::NONE && !self.cursor.try_exit(call) {
            // SAFETY: the entry point is from the current table.
            unsafe { (self.table.get().exit)(self, call) };
        }
    }

    /// Whether a probe would record now. This is false while the timer's own code runs.
    #[inline(always)]
    pub(crate) fn is_recording(&self) -> bool {
        self.table.get().state == State::Recording
    }

    /// Lends the recorder to `action`. Gives `None` if there is no recorder, or if it is in use.
    #[inline(always)]
    pub(crate) fn with_recorder<T>(&self, action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        if !self.is_recording() {
            return None;
        }
        // This does not use `idly`, whose guard would cost the slow path registers. If `action` panics,
        // the recorder may be half changed, so it is right that the dispatcher stays idle.
        let table: &'static Table = self.table.replace(&IDLE);
        // SAFETY: by the invariant the recorder is initialised and free, and the `IDLE` table keeps
        // every other user away until `action` returns.
        let recorder: &mut Recorder = unsafe { self.recorder() };
        recorder.take_over_from(&self.cursor);
        let result: T = action(recorder);
        recorder.hand_back_to(&self.cursor);
        self.table.set(table);
        Some(result)
    }

    /// Runs `action` with probes switched off. They come back on even if it panics.
    #[inline(always)]
    pub(crate) fn idly<T>(&self, action: impl FnOnce() -> T) -> T {
        struct Restore<'a>(&'a Dispatcher, &'static Table);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.table.set(self.1);
            }
        }
        let _restore = Restore(self, self.table.replace(&IDLE));
        self.cursor.held(action)
    }

    /// # Safety
    ///
    /// The recorder must be initialised, and nothing else may use it while the result lives.
    #[inline(always)]
    #[expect(clippy::mut_from_ref)]
    unsafe fn recorder(&self) -> &mut Recorder {
        // SAFETY: the caller promises it.
        unsafe { (*self.recorder.get()).assume_init_mut() }
    }
}
