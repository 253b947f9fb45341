//! The entry points of the slow path. They check the dispatcher's state, and so are safe in any.

use super::Dispatcher;
use crate::os::KeptErrno;
use crate::record::parents::Parent;
use crate::record::positions::Variant;
use crate::record::recorder::Options;
use crate::record::site::Site;
use crate::record::stack::CallId;
use hpc_timer_data::aggregate::Amounts;
use std::num::NonZeroU64;

#[cold]
#[inline(never)]
pub(super) extern "C" fn enter(thread: &Dispatcher, site: &'static Site) -> CallId {
    enter_with(thread, site, &Options::default())
}

pub(super) extern "C" fn refuse_working(_: &Dispatcher, _: &'static Site, _: &Amounts) -> CallId {
    CallId::NONE
}

pub(super) extern "C" fn refuse_tagged(
    _: &Dispatcher,
    _: &'static Site,
    _: Variant,
    _: Option<&Amounts>,
) -> CallId {
    CallId::NONE
}

pub(super) extern "C" fn refuse_under(
    _: &Dispatcher,
    _: &'static Site,
    _: &Parent,
    _: Option<&Amounts>,
) -> CallId {
    CallId::NONE
}

#[inline(never)]
pub(super) fn enter_with(
    thread: &Dispatcher,
    site: &'static Site,
    options: &Options<'_>,
) -> CallId {
    #[cfg(test)]
    thread.slow_calls[0].update(|count| count + 1);
    let _errno = KeptErrno::new();
    if thread.is_unstarted() {
        site.start_thread();
    }
    let call: Option<Option<CallId>> = thread.with_recorder(
        #[inline(always)]
        |recorder| recorder.enter_slow(site, options),
    );
    call.flatten().unwrap_or(CallId::NONE)
}

pub(super) extern "C" fn exit(thread: &Dispatcher, call: CallId) {
    exit_at(thread, call, None);
}

/// `now` is the time, if the fast path had already read the clock when it refused the call.
#[inline(never)]
pub(super) extern "C" fn exit_at(thread: &Dispatcher, call: CallId, now: Option<NonZeroU64>) {
    #[cfg(test)]
    thread.slow_calls[1].update(|count| count + 1);
    let _errno = KeptErrno::new();
    let due = thread.with_recorder(
        #[inline(always)]
        |recorder| {
            recorder.exit_slow(call, now);
            (recorder.shared().policy.after_slow_exit, recorder.is_outside_all_calls())
        },
    );
    if let Some((Some(hook), is_outside)) = due {
        hook(is_outside);
    }
}
