//! The entry points that try the fast path first. Each hands a call that it refuses to the next by a jump,
//! so that the commonest calls pay for no code that they do not need.
//!
//! # Safety
//!
//! Each function here requires that the dispatcher's state is `Recording`. By the invariant, the
//! recorder is then initialised and free. None of them changes the state before it calls another.

use super::{Dispatcher, slow};
use crate::record::parents::Parent;
use crate::record::positions::{OpenCall, Row, Variant, Way};
use crate::record::recorder::{Mode, Recorder, Refusal};
use crate::record::site::Site;
use crate::record::stack::CallId;
use hpc_timer_data::aggregate::{Amounts, CallWork};

pub(super) unsafe extern "C" fn enter<M: Mode>(thread: &Dispatcher, site: &'static Site) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    unsafe {
        let recorder: &mut Recorder = thread.recorder();
        match recorder.find_fast(&thread.cursor, site, Way::Plain, None) {
            None => enter_unlinked::<M>(thread, site),
            Some(callee) if callee.is_recursive() => reenter::<M>(thread, site, callee),
            Some(callee) => (recorder.enter_fast::<M>(&thread.cursor, callee, None, true))
                .unwrap_or_else(|| slow::enter(thread, site)),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn reenter<M: Mode>(
    thread: &Dispatcher,
    site: &'static Site,
    callee: Row,
) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    let call = unsafe { thread.recorder() }.reenter_fast::<M>(&thread.cursor, callee);
    call.unwrap_or_else(|| slow::enter(thread, site))
}

/// A plain call has no link if another site's has its place.
#[cold]
#[inline(never)]
unsafe extern "C" fn enter_unlinked<M: Mode>(thread: &Dispatcher, site: &'static Site) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    match unsafe { try_tagged::<M>(thread, site, Variant::NONE, None) } {
        CallId::NONE => slow::enter(thread, site),
        call => call,
    }
}

/// Opens a call that has options. Gives `CallId::NONE` if the fast path refuses it.
#[inline(always)]
unsafe fn try_with<M: Mode>(
    thread: &Dispatcher,
    site: &'static Site,
    way: Way,
    parent: Option<&Parent>,
    amounts: Option<&Amounts>,
) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    let recorder: &mut Recorder = unsafe { thread.recorder() };
    let mut work = CallWork::default();
    let callee = recorder.find_fast(&thread.cursor, site, way, parent);
    let callee =
        callee.filter(|it| !it.is_recursive() && amounts.is_none_or(|it| work.declare(*it)));
    let call = callee.and_then(|it| {
        recorder.enter_fast::<M>(&thread.cursor, it, amounts.and(Some(&work)), false)
    });
    call.unwrap_or(CallId::NONE)
}

pub(super) unsafe extern "C" fn try_working<M: Mode>(
    thread: &Dispatcher,
    site: &'static Site,
    amounts: &Amounts,
) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    unsafe { try_with::<M>(thread, site, Way::Plain, None, Some(amounts)) }
}

#[inline(never)]
pub(super) unsafe extern "C" fn try_tagged<M: Mode>(
    thread: &Dispatcher,
    site: &'static Site,
    tag: Variant,
    amounts: Option<&Amounts>,
) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    unsafe { try_with::<M>(thread, site, Way::Varied(tag), None, amounts) }
}

pub(super) unsafe extern "C" fn try_under<M: Mode>(
    thread: &Dispatcher,
    site: &'static Site,
    parent: &Parent,
    amounts: Option<&Amounts>,
) -> CallId {
    let way = Way::Varied(Variant::of_parent(parent.path()));
    // SAFETY: the caller promises that the state is `Recording`.
    unsafe { try_with::<M>(thread, site, way, Some(parent), amounts) }
}

pub(super) unsafe extern "C" fn exit<M: Mode>(thread: &Dispatcher, call: CallId) {
    // SAFETY: the caller promises that the state is `Recording`.
    unsafe {
        if OpenCall::is_id_of_recursive(call) {
            exit_reentry::<M>(thread, call);
        } else if (!M::BUDGETED
            || thread.recorder().exit_untimed::<M>(&thread.cursor, call).is_none())
            && let Err(now) = thread.recorder().exit_plain::<M>(&thread.cursor, call)
        {
            exit_any::<M>(thread, call, now);
        }
    }
}

#[inline(never)]
unsafe extern "C" fn exit_reentry<M: Mode>(thread: &Dispatcher, call: CallId) {
    // SAFETY: the caller promises that the state is `Recording`.
    if unsafe { thread.recorder() }.exit_reentry::<M>(&thread.cursor, call).is_none() {
        slow::exit(thread, call);
    }
}

#[inline(never)]
unsafe extern "C" fn exit_any<M: Mode>(thread: &Dispatcher, call: CallId, now: Refusal) {
    // SAFETY: the caller promises that the state is `Recording`.
    if let Err(now) = unsafe { thread.recorder() }.exit_fast::<M>(&thread.cursor, call, now) {
        slow::exit_at(thread, call, now);
    }
}
