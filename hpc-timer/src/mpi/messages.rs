//! Messages in the trace. Without one, each function here does nothing.

use super::call::Call;
use super::communicators::{Known, known};
use crate::record::code;
use crate::record::sync::Lock;
use crate::session::{local, tracing};
use mpi_sys::{MPI_Comm, MPI_Message, MPI_Request, MPI_Status};
use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

/// MPI matches in the order of posting, whichever receive ends first.
static POSTED: AtomicU64 = AtomicU64::new(0);
static PENDING: LazyLock<Lock<HashMap<Handle, Posted>>> = LazyLock::new(Lock::default);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Handle {
    Request(usize),
    Message(usize),
}

impl Handle {
    pub(super) fn of_request(request: MPI_Request) -> Self {
        Self::Request(request.0 as usize)
    }

    pub(super) fn of_message(message: MPI_Message) -> Self {
        Self::Message(message.0 as usize)
    }
}

/// A send or a receive, before its peer is known.
pub(super) struct Posted {
    communicator: Arc<Known>,
    order: u64,
}

#[inline(always)]
pub(super) fn post(comm: MPI_Comm) -> Option<Posted> {
    Some(Posted { communicator: known(comm)?, order: POSTED.fetch_add(1, Relaxed) })
}

#[inline(always)]
pub(super) fn keep(handle: Handle, posted: Option<Posted>) {
    if let Some(posted) = posted {
        local::idly(|| PENDING.lock()?.insert(handle, posted));
    }
}

#[inline(always)]
pub(super) fn take(handle: Handle) -> Option<Posted> {
    tracing::writer()?;
    local::idly(|| PENDING.lock()?.remove(&handle))
}

/// It is sent as of the start of its call, which is the thread's latest event.
#[inline(always)]
pub(super) fn sent(call: &Call, comm: MPI_Comm, to: c_int, tag: c_int, bytes: u64) {
    post(comm).inspect(|posted| record(code::SEND, call, posted, [to, tag], bytes));
}

pub(super) fn received(call: &Call, posted: &Posted, status: &MPI_Status, bytes: u64) {
    record(code::RECEIVE, call, posted, [status.MPI_SOURCE, status.MPI_TAG], bytes);
}

fn record(code: u64, call: &Call, posted: &Posted, [peer, tag]: [c_int; 2], bytes: u64) {
    let Posted { communicator, order } = posted;
    if let Some((peer, tag)) = communicator.world_rank(peer).zip(u64::try_from(tag).ok()) {
        let fields = [peer, tag, communicator.number, bytes, *order, call.is_timed().into()];
        local::probe(|recorder| recorder.trace_other(code, code == code::RECEIVE, &fields));
    }
}

#[inline(always)]
pub(super) fn collective(call: &Call, comm: MPI_Comm, root: Option<c_int>, bytes: u64) {
    if let Some(communicator) = known(comm).filter(|_| call.is_timed()) {
        let root: u64 = root.and_then(|root| communicator.world_rank(root)).map_or(0, |it| it + 1);
        local::probe(|it| {
            it.trace_other(code::COLLECTIVE, true, &[communicator.number, root, bytes])
        });
    }
}
