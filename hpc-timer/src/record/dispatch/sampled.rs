//! The entry points of a sampled run. Each calls the one that the thread would otherwise have, and then
//! logs the path that is now open. So a run that is not sampled pays nothing.
//!
//! # Safety
//!
//! Each function here requires that the dispatcher's state is `Recording`, as those that it calls do.

use super::Dispatcher;
use crate::record::parents::Parent;
use crate::record::positions::Variant;
use crate::record::site::Site;
use crate::record::stack::CallId;
use hpc_timer_data::aggregate::Amounts;

#[inline(always)]
fn then_log<T>(thread: &Dispatcher, result: T) -> T {
    if thread.is_recording() {
        // SAFETY: the state is `Recording`, so by the invariant the recorder is initialised and free.
        unsafe { thread.recorder() }.log_path(&thread.cursor);
    }
    result
}

pub(super) unsafe extern "C" fn enter(thread: &Dispatcher, site: &'static Site) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    then_log(thread, unsafe { (thread.unsampled.get().enter)(thread, site) })
}

pub(super) unsafe extern "C" fn try_working(
    thread: &Dispatcher,
    site: &'static Site,
    amounts: &Amounts,
) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    then_log(thread, unsafe { (thread.unsampled.get().try_working)(thread, site, amounts) })
}

pub(super) unsafe extern "C" fn try_tagged(
    thread: &Dispatcher,
    site: &'static Site,
    tag: Variant,
    amounts: Option<&Amounts>,
) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    then_log(thread, unsafe { (thread.unsampled.get().try_tagged)(thread, site, tag, amounts) })
}

pub(super) unsafe extern "C" fn try_under(
    thread: &Dispatcher,
    site: &'static Site,
    parent: &Parent,
    amounts: Option<&Amounts>,
) -> CallId {
    // SAFETY: the caller promises that the state is `Recording`.
    then_log(thread, unsafe { (thread.unsampled.get().try_under)(thread, site, parent, amounts) })
}

pub(super) unsafe extern "C" fn exit(thread: &Dispatcher, call: CallId) {
    // SAFETY: the caller promises that the state is `Recording`.
    unsafe { (thread.unsampled.get().exit)(thread, call) };
    then_log(thread, ());
}
