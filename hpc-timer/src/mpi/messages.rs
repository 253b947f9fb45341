//! Messages and collectives in the trace. Without one, each function here does nothing.
//!
//! A `request` of `None` means that the call is a blocking one.

use super::call::{Call, bytes_received};
use super::communicators::{Known, known};
use super::pending::{self, Handle, Pending, Posted};
use crate::session::threads;
use hpc_timer_data::trace::events::code;
use hpc_timer_data::trace::mpi::SendMode;
use mpi_sys::{MPI_Comm, MPI_Message, MPI_Request, MPI_Status};
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// MPI matches in the order of posting, whichever receive ends first. An operation's place in that
/// order also identifies its request in the trace, since MPI reuses handles.
static POSTED: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub(super) fn post(comm: MPI_Comm) -> Option<Posted> {
    known(comm).map(post_on)
}

#[inline(always)]
pub(super) fn post_on(communicator: Arc<Known>) -> Posted {
    Posted { communicator, order: POSTED.fetch_add(1, Relaxed) }
}

/// What the trace records of one end of a message.
#[derive(Clone, Copy)]
pub(super) struct Envelope {
    pub(super) peer: c_int,
    pub(super) tag: c_int,
    pub(super) bytes: u64,
    pub(super) mode: SendMode,
}

impl Envelope {
    fn of(status: &MPI_Status, bytes: u64) -> Self {
        Self { peer: status.MPI_SOURCE, tag: status.MPI_TAG, bytes, mode: SendMode::Standard }
    }
}

/// It is sent as of the start of its call, which is the thread's latest event.
#[inline(always)]
pub(super) fn sent(
    call: &Call,
    posted: Option<Posted>,
    envelope: Envelope,
    request: Option<MPI_Request>,
) {
    let Some(posted) = posted else { return };
    let is_recorded: bool = record(code::SEND, call, &posted, envelope, request.is_some());
    if let Some(request) = request.filter(|_| is_recorded && call.is_timed()) {
        pending::keep(Handle::of_request(request), Pending::Send { order: posted.order });
    }
}

/// A probe has found a message. A matched probe, which gives `message`, takes that message's place in
/// the order, and a later call receives it.
///
/// # Safety
///
/// MPI has filled in the status.
#[inline(always)]
pub(super) unsafe fn probed(
    call: &Call,
    comm: MPI_Comm,
    status: *const MPI_Status,
    message: Option<MPI_Message>,
) {
    let Some(posted) = post(comm) else { return };
    // SAFETY: the caller promises it.
    let envelope: Envelope = unsafe { Envelope::of(&*status, bytes_received(status)) };
    if call.is_timed() {
        record(code::PROBE, call, &posted, envelope, false);
    }
    // SAFETY: it is a constant.
    if let Some(message) = message.filter(|&it| it != unsafe { mpi_sys::RSMPI_MESSAGE_NO_PROC }) {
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
    record(code::RECEIVE, call, posted, Envelope::of(status, bytes), has_request);
}

/// Gives false for a peer that has no world rank, such as `MPI_PROC_NULL` or a spawned process.
fn record(
    code: u64,
    call: &Call,
    Posted { communicator, order }: &Posted,
    Envelope { peer, tag, bytes, mode }: Envelope,
    has_request: bool,
) -> bool {
    let Some((peer, tag)) = communicator.world_rank(peer).zip(u64::try_from(tag).ok()) else {
        return false;
    };
    let [is_timed, has_request] = [call.is_timed(), has_request].map(u64::from);
    let fields: [u64; 8] =
        [peer, tag, communicator.number, bytes, *order, is_timed, has_request, mode as u64];
    // Nearly every message is of the standard mode, which is therefore left out.
    let fields: &[u64] = &fields[..7 + usize::from(mode != SendMode::Standard)];
    threads::event(|recorder| recorder.trace_other(code, code != code::SEND, fields));
    true
}

/// What the trace records of one rank's part in a collective.
pub(super) struct Collective {
    /// Its number in `docs/trace-format.md`.
    pub(super) operation: u8,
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
    let Some(communicator) = known(comm) else { return };
    // A call that is paused or filtered out counts too, so that the later ones find their true partners.
    let sequence: u64 = communicator.collectives.fetch_add(1, Relaxed);
    if !call.is_timed() {
        return;
    }
    let root: u64 = root.and_then(|root| communicator.world_rank(root)).map_or(0, |it| it + 1);
    let [sent, received] = sizes();
    let mut fields: [u64; 7] = [communicator.number, root, share, sent, received, 0, sequence];
    if let Some(request) = request {
        let order: u64 = POSTED.fetch_add(1, Relaxed);
        fields[5] = order + 1;
        let fields: [u64; 5] = [operation.into(), communicator.number, root, sent, received];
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
