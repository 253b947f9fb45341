//! Persistent sends and receives. Each start of one counts as a non-blocking send or receive.

use super::call::{Call, bytes};
use super::communicators::{Known, known};
use super::messages::{self, Envelope};
use super::pending::{Handle, Posted};
use crate::record::sync::Lock;
use crate::session::local;
use hpc_timer_data::trace::mpi::{MpiCall, MpiKind, SendMode};
use mpi_sys::{MPI_Comm, MPI_Datatype, MPI_Request};
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::{Arc, LazyLock};

/// An entry lasts until its request is freed, or until MPI gives its handle to another. So the table is
/// no larger than MPI's own.
static TABLE: LazyLock<Lock<BTreeMap<Handle, Persistent>>> = LazyLock::new(Lock::default);

/// What each start of a request does. Its communicator and its datatype may have been freed by then.
#[derive(Clone)]
struct Persistent {
    /// `None` unless there is a trace, and a peer.
    communicator: Option<Arc<Known>>,
    /// Of a receive, the bytes are those that it has room for.
    envelope: Envelope,
    is_send: bool,
}

/// `mode` is `None` for a receive.
///
/// # Safety
///
/// MPI has accepted these arguments.
unsafe fn prepared(
    request: MPI_Request,
    (count, datatype): (c_int, MPI_Datatype),
    [peer, tag]: [c_int; 2],
    comm: MPI_Comm,
    mode: Option<SendMode>,
) {
    // SAFETY: it is a constant.
    let has_peer: bool = peer != unsafe { mpi_sys::RSMPI_PROC_NULL };
    // SAFETY: the caller promises it.
    let bytes: u64 = if has_peer { unsafe { bytes(count, datatype) } } else { 0 };
    let persistent = Persistent {
        communicator: known(comm).filter(|_| has_peer),
        envelope: Envelope { peer, tag, bytes, mode: mode.unwrap_or_default() },
        is_send: mode.is_some(),
    };
    local::idly(|| TABLE.lock()?.insert(Handle::of_request(request), persistent));
}

/// A request that is not in the table, such as a persistent collective's, is passed over.
fn started(call: &Call, request: MPI_Request) {
    let found = local::idly(|| TABLE.lock()?.get(&Handle::of_request(request)).cloned());
    let Some(Persistent { communicator, envelope, is_send }) = found else { return };
    call.add_bytes(envelope.bytes);
    let posted: Option<Posted> = communicator.map(messages::post_on);
    match is_send {
        true => messages::sent(call, posted, envelope, Some(request)),
        false => messages::requested(call, posted, request),
    }
}

/// Forgets a request that is being freed, since MPI may give its handle to a new one.
pub(super) fn forget(request: Option<&MPI_Request>) {
    local::idly(|| TABLE.lock()?.remove(&Handle::of_request(*request?)));
}

macro_rules! preparations {
    ($($name:ident = $real:ident($buffer:ty) $mode:expr;)+) => {
        intercept! {$(
            $name [MpiCall::immediate(MpiKind::Other)] = $real(
                buffer: $buffer, count: c_int, datatype: MPI_Datatype, peer: c_int, tag: c_int,
                comm: MPI_Comm, request: *mut MPI_Request,
            )
            after |_| prepared(*request, (count, datatype), [peer, tag], comm, $mode);
        )+}
    };
}

preparations! {
    MPI_Send_init = PMPI_Send_init(*const c_void) Some(SendMode::Standard);
    MPI_Bsend_init = PMPI_Bsend_init(*const c_void) Some(SendMode::Buffered);
    MPI_Rsend_init = PMPI_Rsend_init(*const c_void) Some(SendMode::Standard);
    MPI_Ssend_init = PMPI_Ssend_init(*const c_void) Some(SendMode::Synchronous);
    MPI_Recv_init = PMPI_Recv_init(*mut c_void) None;
}

intercept! {
    MPI_Start [MpiCall::immediate(MpiKind::Start)] = PMPI_Start(request: *mut MPI_Request)
    after |call| started(call, *request);

    MPI_Startall [MpiCall::immediate(MpiKind::Start)] = PMPI_Startall(count: c_int, requests: *mut MPI_Request)
    after |call| (0..count).for_each(|at| started(call, *requests.add(at as usize)));
}
