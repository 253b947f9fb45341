//! Messages and collectives in the trace. Without one, each function here does nothing.
//!
//! A `request` of `None` means that the call is a blocking one.

use super::call::Call;
use super::communicators::known;
use super::pending::{self, Handle, Pending, Posted};
use crate::session::threads;
use hpc_timer_data::trace::events::code;
use mpi_sys::{MPI_Comm, MPI_Message, MPI_Request, MPI_Status};
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// MPI matches in the order of posting, whichever receive ends first. An operation's place in that
/// order also identifies its request in the trace, since MPI reuses handles.
static POSTED: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub(super) fn post(comm: MPI_Comm) -> Option<Posted> {
    Some(Posted { communicator: known(comm)?, order: POSTED.fetch_add(1, Relaxed) })
}

/// It is sent as of the start of its call, which is the thread's latest event.
#[inline(always)]
pub(super) fn sent(
    call: &Call,
    comm: MPI_Comm,
    [to, tag]: [c_int; 2],
    bytes: u64,
    request: Option<MPI_Request>,
) {
    let Some(posted) = post(comm) else { return };
    let is_recorded: bool = record(code::SEND, call, &posted, [to, tag], bytes, request.is_some());
    if let Some(request) = request.filter(|_| is_recorded && call.is_timed()) {
        pending::keep(Handle::of_request(request), Pending::Send { order: posted.order });
    }
}

/// A matched probe takes the message's place in the order, and a later call receives it.
#[inline(always)]
pub(super) fn matched(comm: MPI_Comm, message: MPI_Message) {
    // SAFETY: it is a constant.
    let is_real = |_: &Posted| message != unsafe { mpi_sys::RSMPI_MESSAGE_NO_PROC };
    if let Some(posted) = post(comm).filter(is_real) {
        pending::keep(Handle::of_message(message), Pending::Receive(posted));
    }
}

/// Begins a non-blocking receive.
#[inline(always)]
pub(super) fn requested(call: &Call, posted: Option<Posted>, request: MPI_Request) {
    let Some(posted) = posted else { return };
    if call.is_timed() {
        threads::event(|it| it.trace_other(code::RECEIVE_REQUEST, false, &[posted.order]));
    }
    pending::keep(Handle::of_request(request), Pending::Receive(posted));
}

pub(super) fn received(
    call: &Call,
    posted: &Posted,
    status: &MPI_Status,
    bytes: u64,
    has_request: bool,
) {
    record(code::RECEIVE, call, posted, [status.MPI_SOURCE, status.MPI_TAG], bytes, has_request);
}

/// Gives false for a peer that has no world rank, such as `MPI_PROC_NULL` or a spawned process.
fn record(
    code: u64,
    call: &Call,
    Posted { communicator, order }: &Posted,
    [peer, tag]: [c_int; 2],
    bytes: u64,
    has_request: bool,
) -> bool {
    let Some((peer, tag)) = communicator.world_rank(peer).zip(u64::try_from(tag).ok()) else {
        return false;
    };
    let fields: [u64; 7] =
        [peer, tag, communicator.number, bytes, *order, call.is_timed().into(), has_request.into()];
    threads::event(|recorder| recorder.trace_other(code, code == code::RECEIVE, &fields));
    true
}

/// What the trace records of one rank's part in a collective.
pub(super) struct Collective {
    /// Its number in `docs/trace-format.md`.
    pub(super) operation: u64,
    pub(super) comm: MPI_Comm,
    pub(super) root: Option<c_int>,
    pub(super) request: Option<MPI_Request>,
}

/// `sizes` gives the bytes sent and the bytes received. It asks MPI, so it runs only for a trace.
#[inline(always)]
pub(super) fn collective(
    call: &Call,
    Collective { operation, comm, root, request }: Collective,
    share: u64,
    sizes: impl FnOnce() -> [u64; 2],
) {
    let Some(communicator) = known(comm).filter(|_| call.is_timed()) else { return };
    let root: u64 = root.and_then(|root| communicator.world_rank(root)).map_or(0, |it| it + 1);
    let [sent, received] = sizes();
    let mut fields: [u64; 6] = [communicator.number, root, share, sent, received, 0];
    if let Some(request) = request {
        let order: u64 = POSTED.fetch_add(1, Relaxed);
        fields[5] = order + 1;
        let fields: [u64; 5] = [operation, communicator.number, root, sent, received];
        pending::keep(Handle::of_request(request), Pending::Collective { order, fields });
    }
    // A blocking collective is recorded at its end, and a non-blocking one at its start.
    threads::event(|it| it.trace_other(code::COLLECTIVE, request.is_none(), &fields));
}

/// Records the end of a request that delivers no message: a send, or anything that was cancelled.
pub(super) fn request_ended(call: &Call, order: u64, is_cancelled: bool) {
    if call.is_timed() {
        threads::event(|it| it.trace_other(code::REQUEST_END, true, &[order, is_cancelled.into()]));
    }
}

pub(super) fn collective_ended(call: &Call, order: u64, fields: [u64; 5]) {
    if call.is_timed() {
        let mut all: [u64; 6] = [order; 6];
        all[1..].copy_from_slice(&fields);
        threads::event(|it| it.trace_other(code::COLLECTIVE_END, true, &all));
    }
}
