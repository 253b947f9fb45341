//! The entry points of probes, in one table for each state of a thread. Choosing the table once
//! spares every probe the tests for that state, for the clock and for the mode.
//!
//! The short ways rely on the invariant of `local`: their table is in use only while the recorder is
//! initialised and free.

use super::Local;
use crate::clock::Clock;
use crate::record::{CallId, Mode, Options, Parent, Policy, Profiling, Recorder, Site, Tracing};
use hpc_timer_data::aggregate::{Amounts, CallWork};
use std::num::NonZeroU64;

/// `extern "C"` cannot unwind, so the sites need no landing pads.
pub(super) struct Ways {
    pub(super) enter: extern "C" fn(&Local, &'static Site) -> CallId,
    pub(super) enter_under: extern "C" fn(&Local, &'static Site, &Parent) -> CallId,
    pub(super) enter_working: extern "C" fn(&Local, &'static Site, &Amounts) -> CallId,
    pub(super) exit: extern "C" fn(&Local, CallId),
    pub(super) state: State,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Unstarted,
    Recording,
    /// The recorder is in use, has ended, or will never be.
    Idle,
}

pub(super) static UNSTARTED: Ways = Ways::general(State::Unstarted);
pub(super) static IDLE: Ways = Ways::general(State::Idle);
static GENERAL: Ways = Ways::general(State::Recording);

impl Ways {
    pub(super) fn of(recorder: &Recorder) -> &'static Self {
        match recorder.clock {
            Clock::Fast => Self::short::<false>(&recorder.recording.policy),
            Clock::Fenced => Self::short::<true>(&recorder.recording.policy),
            _ => &GENERAL,
        }
    }

    fn short<const FENCED: bool>(policy: &Policy) -> &'static Self {
        match (policy.trace.is_some(), policy.budget.is_some(), policy.counters.is_some()) {
            (false, false, false) => &Short::<FENCED, Profiling<false, false>>::WAYS,
            (false, false, true) => &Short::<FENCED, Profiling<false, true>>::WAYS,
            (false, true, false) => &Short::<FENCED, Profiling<true, false>>::WAYS,
            (false, true, true) => &Short::<FENCED, Profiling<true, true>>::WAYS,
            (true, _, false) => &Short::<FENCED, Tracing>::WAYS,
            (true, _, true) => &GENERAL,
        }
    }

    const fn general(state: State) -> Self {
        extern "C" fn enter(local: &Local, site: &'static Site) -> CallId {
            enter_slowly(local, site, None)
        }
        extern "C" fn enter_under(local: &Local, site: &'static Site, parent: &Parent) -> CallId {
            enter_slowly(local, site, Some(parent))
        }
        extern "C" fn exit(local: &Local, call: CallId) {
            exit_slowly::<true>(local, call, None);
        }
        Self { enter, enter_under, enter_working: enter_working_slowly, exit, state }
    }
}

struct Short<const FENCED: bool, M>(std::marker::PhantomData<M>);

impl<const FENCED: bool, M: Mode> Short<FENCED, M> {
    const CLOCK: Clock = if FENCED { Clock::Fenced } else { Clock::Fast };
    const WAYS: Ways = Ways {
        enter: Self::enter,
        enter_under: Self::enter_under,
        enter_working: Self::enter_working,
        exit: Self::exit,
        state: State::Recording,
    };

    #[inline(always)]
    fn try_enter(
        local: &Local,
        site: &'static Site,
        parent: Option<&Parent>,
        work: Option<&CallWork>,
    ) -> Option<CallId> {
        // SAFETY: by the invariant, since this table is in use.
        unsafe { local.recorder() }.enter_quickly::<M>(site, parent, work, Self::CLOCK)
    }

    extern "C" fn enter(local: &Local, site: &'static Site) -> CallId {
        Self::try_enter(local, site, None, None).unwrap_or_else(|| enter_slowly(local, site, None))
    }

    extern "C" fn enter_under(local: &Local, site: &'static Site, parent: &Parent) -> CallId {
        Self::try_enter(local, site, Some(parent), None)
            .unwrap_or_else(|| enter_slowly(local, site, Some(parent)))
    }

    extern "C" fn enter_working(local: &Local, site: &'static Site, amounts: &Amounts) -> CallId {
        let mut work = CallWork::default();
        if work.declare(*amounts)
            && let Some(call) = Self::try_enter(local, site, None, Some(&work))
        {
            return call;
        }
        enter_working_slowly(local, site, amounts)
    }

    extern "C" fn exit(local: &Local, call: CallId) {
        // SAFETY: by the invariant, since this table is in use.
        if let Err(now) = unsafe { local.recorder() }.exit_quickly::<M, false>(call, Self::CLOCK) {
            Self::exit_otherwise(local, call, now);
        }
    }

    /// Apart from `exit`, which would have to save registers to make this choice.
    #[inline(never)]
    extern "C" fn exit_otherwise(local: &Local, call: CallId, now: Option<NonZeroU64>) {
        // SAFETY: by the invariant, since this table is in use.
        if unsafe { local.recorder() }.is_only_working() {
            Self::exit_working(local, call);
        } else if M::COUNTING || M::TRACED {
            exit_slowly::<true>(local, call, now);
        } else {
            exit_slowly::<false>(local, call, now);
        }
    }

    #[inline(never)]
    extern "C" fn exit_working(local: &Local, call: CallId) {
        // SAFETY: by the invariant, since this table is in use.
        if let Err(now) = unsafe { local.recorder() }.exit_quickly::<M, true>(call, Self::CLOCK) {
            exit_slowly::<true>(local, call, now);
        }
    }
}

#[cold]
#[inline(never)]
extern "C" fn enter_slowly(local: &Local, site: &'static Site, parent: Option<&Parent>) -> CallId {
    local.enter_with(site, &Options { parent: parent.copied(), ..Options::default() })
}

#[cold]
extern "C" fn enter_working_slowly(local: &Local, site: &'static Site, work: &Amounts) -> CallId {
    local.enter_with(site, &Options { work: *work, ..Options::default() })
}

#[inline(never)]
extern "C" fn exit_slowly<const EXTRAS: bool>(
    local: &Local,
    call: CallId,
    now: Option<NonZeroU64>,
) {
    local.with_recorder(
        #[inline(always)]
        |recorder| recorder.exit_with::<EXTRAS>(call, now),
    );
}
