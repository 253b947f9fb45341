//! The entry points that try the fast path first.
//!
//! # Safety
//!
//! Each function here requires that the dispatcher's state is `Recording`. By the invariant, the
//! recorder is then initialised and free.

use super::{Dispatcher, slow};
use crate::record::parents::Parent;
use crate::record::recorder::{Mode, Recorder, Target};
use crate::record::site::Site;
use crate::record::stack::CallId;
use crate::record::tree::TagKey;
use hpc_timer_data::aggregate::{Amounts, CallWork};
use std::num::NonZeroU64;

/// Opens a call by the fast path. Under a budget, the cursor must be in step before and after.
#[inline(always)]
unsafe fn try_enter<M: Mode>(
    thread: &Dispatcher,
    site: &'static Site,
    target: Target<'_>,
    work: Option<&CallWork>,
) -> Option<CallId> {
    // SAFETY: the caller promises that the state is `Recording`.
    let recorder: &mut Recorder = unsafe { thread.recorder() };
    if M::BUDGETED && !thread.cursor.is_at_base() {
        return None;
    }
    let call: CallId = recorder.enter_fast::<M>(site, target, work)?;
    if M::BUDGETED {
        recorder.show_position_to(&thread.cursor);
    }
    Some(call)
}

/// Closes a call as `try_enter` opens one.
#[inline(always)]
unsafe fn try_exit<M: Mode, const WORKING: bool>(
    thread: &Dispatcher,
    call: CallId,
) -> Result<(), Option<NonZeroU64>> {
    // SAFETY: the caller promises that the state is `Recording`.
    let recorder: &mut Recorder = unsafe { thread.recorder() };
    if M::BUDGETED && !thread.cursor.is_at_base() {
        return Err(None);
    }
    recorder.exit_fast::<M, WORKING>(call)?;
    if M::BUDGETED {
        recorder.show_position_to(&thread.cursor);
    }
    Ok(())
}

pub(super) unsafe extern "C" fn enter<M: Mode>(thread: &Dispatcher, site: &'static Site) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    let call: Option<CallId> = unsafe { try_enter::<M>(thread, site, Target::Plain, None) };
    call.unwrap_or_else(|| slow::enter(thread, site))
}

pub(super) unsafe extern "C" fn enter_under<M: Mode>(
    thread: &Dispatcher,
    site: &'static Site,
    parent: &Parent,
) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    let call = unsafe { try_enter::<M>(thread, site, Target::Under(parent), None) };
    call.unwrap_or_else(|| slow::enter_under(thread, site, parent))
}

pub(super) unsafe extern "C" fn enter_working<M: Mode>(
    thread: &Dispatcher,
    site: &'static Site,
    amounts: &Amounts,
) -> CallId {
    let mut work = CallWork::default();
    if work.declare(*amounts)
        // SAFETY: the caller promises that the state is `Recording`.
        && let Some(call) = unsafe { try_enter::<M>(thread, site, Target::Plain, Some(&work)) }
    {
        return call;
    }
    slow::enter_working(thread, site, amounts)
}

pub(super) unsafe extern "C" fn try_tagged<M: Mode>(
    thread: &Dispatcher,
    site: &'static Site,
    tag: TagKey,
    amounts: Option<&Amounts>,
) -> CallId {
    let mut work = CallWork::default();
    if amounts.is_some_and(|amounts| !work.declare(*amounts)) {
        return CallId::NONE;
    }
    let work: Option<&CallWork> = amounts.and(Some(&work));
    // SAFETY: the caller promises that the state is `Recording`.
    unsafe { try_enter::<M>(thread, site, Target::Tagged(tag), work) }.unwrap_or(CallId::NONE)
}

pub(super) unsafe extern "C" fn exit<M: Mode>(thread: &Dispatcher, call: CallId) {
    // SAFETY: the caller promises that the state is `Recording`, and `try_exit` leaves it so.
    unsafe {
        if let Err(now) = try_exit::<M, false>(thread, call) {
            exit_after_refusal::<M>(thread, call, now);
        }
    }
}

/// This is a function of its own because `exit` would have to save registers to make the choice.
#[inline(never)]
unsafe extern "C" fn exit_after_refusal<M: Mode>(
    thread: &Dispatcher,
    call: CallId,
    now: Option<NonZeroU64>,
) {
    // SAFETY: the caller promises that the state is `Recording`.
    if unsafe { thread.recorder() }.exit_needs_only_work() {
        // SAFETY: the state has not changed.
        unsafe { exit_working::<M>(thread, call) };
    } else if M::COUNTING || M::TRACED {
        slow::exit_at::<true>(thread, call, now);
    } else {
        slow::exit_at::<false>(thread, call, now);
    }
}

#[inline(never)]
unsafe extern "C" fn exit_working<M: Mode>(thread: &Dispatcher, call: CallId) {
    // SAFETY: the caller promises that the state is `Recording`.
    if let Err(now) = unsafe { try_exit::<M, true>(thread, call) } {
        slow::exit_at::<true>(thread, call, now);
    }
}
