//! Sends, receives and probes. A non-blocking receive's bytes are those that it has room for.

use super::call::{Call, blank_status, bytes, bytes_received, status_or};
use super::messages::{self, Envelope};
use super::pending;
use hpc_timer_data::trace::mpi::{MpiCall, MpiKind, SendMode};
use mpi_sys::{MPI_Comm, MPI_Datatype, MPI_Message, MPI_Request, MPI_Status};
use std::ffi::{c_int, c_void};

/// # Safety
///
/// MPI has accepted these arguments.
#[inline(always)]
unsafe fn sent(
    call: &Call,
    count: c_int,
    datatype: MPI_Datatype,
    [to, tag]: [c_int; 2],
    comm: MPI_Comm,
    mode: SendMode,
    request: Option<MPI_Request>,
) {
    // `MPI_PROC_NULL` is negative.
    // SAFETY: the caller promises it.
    let size: u64 = if to < 0 { 0 } else { unsafe { bytes(count, datatype) } };
    call.add_bytes(size);
    messages::sent(
        call,
        messages::post(comm),
        Envelope { peer: to, tag, bytes: size, mode },
        request,
    );
}

/// # Safety
///
/// MPI has filled in the status.
#[inline(always)]
unsafe fn received(call: &Call, posted: Option<pending::Posted>, status: *const MPI_Status) {
    // SAFETY: the caller promises it.
    let (size, status) = unsafe { (bytes_received(status), &*status) };
    call.add_bytes(size);
    posted.into_iter().for_each(|posted| messages::received(call, &posted, status, size, false));
}

macro_rules! sends {
    ($($waiting:ident $name:ident = $real:ident, $mode:ident $(with $request:ident)?;)+) => {
        intercept! {$(
            $name [MpiCall::$waiting(MpiKind::Send)] = $real(
                buffer: *const c_void, count: c_int, datatype: MPI_Datatype, to: c_int, tag: c_int,
                comm: MPI_Comm $(, $request: *mut MPI_Request)?
            )
            after |call| sent(call, count, datatype, [to, tag], comm, SendMode::$mode, None$(.or(Some(*$request)))?);
        )+}
    };
}

sends! {
    blocking MPI_Send = PMPI_Send, Standard;
    blocking MPI_Bsend = PMPI_Bsend, Buffered;
    blocking MPI_Rsend = PMPI_Rsend, Standard;
    blocking MPI_Ssend = PMPI_Ssend, Synchronous;
    immediate MPI_Isend = PMPI_Isend, Standard with request;
    immediate MPI_Ibsend = PMPI_Ibsend, Buffered with request;
    immediate MPI_Irsend = PMPI_Irsend, Standard with request;
    immediate MPI_Issend = PMPI_Issend, Synchronous with request;
}

intercept! {
    MPI_Recv [MpiCall::blocking(MpiKind::Receive)] = PMPI_Recv(
        buffer: *mut c_void, count: c_int, datatype: MPI_Datatype, from: c_int, tag: c_int,
        comm: MPI_Comm, status: *mut MPI_Status,
    )
    before { let mut ours = blank_status(); let status = status_or(status, &raw mut ours); }
    after |call| received(call, messages::post(comm), status);

    MPI_Sendrecv [MpiCall::blocking(MpiKind::SendReceive)] = PMPI_Sendrecv(
        out: *const c_void, out_count: c_int, out_type: MPI_Datatype, to: c_int, out_tag: c_int,
        buffer: *mut c_void, count: c_int, datatype: MPI_Datatype, from: c_int, tag: c_int,
        comm: MPI_Comm, status: *mut MPI_Status,
    )
    before { let mut ours = blank_status(); let status = status_or(status, &raw mut ours); }
    after |call| {
        sent(call, out_count, out_type, [to, out_tag], comm, SendMode::Standard, None);
        received(call, messages::post(comm), status)
    };

    MPI_Sendrecv_replace [MpiCall::blocking(MpiKind::SendReceive)] = PMPI_Sendrecv_replace(
        buffer: *mut c_void, count: c_int, datatype: MPI_Datatype, to: c_int, out_tag: c_int,
        from: c_int, tag: c_int, comm: MPI_Comm, status: *mut MPI_Status,
    )
    before { let mut ours = blank_status(); let status = status_or(status, &raw mut ours); }
    after |call| {
        sent(call, count, datatype, [to, out_tag], comm, SendMode::Standard, None);
        received(call, messages::post(comm), status)
    };

    MPI_Irecv [MpiCall::immediate(MpiKind::Receive)] = PMPI_Irecv(
        buffer: *mut c_void, count: c_int, datatype: MPI_Datatype, from: c_int, tag: c_int,
        comm: MPI_Comm, request: *mut MPI_Request,
    )
    after |call| {
        let is_from_nobody: bool = from == mpi_sys::RSMPI_PROC_NULL;
        call.add_bytes(if is_from_nobody { 0 } else { bytes(count, datatype) });
        messages::requested(call, messages::post(comm).filter(|_| !is_from_nobody), *request)
    };

    // This call waits until every buffered send has left the buffer.
    MPI_Buffer_detach [MpiCall::blocking(MpiKind::Other)] = PMPI_Buffer_detach(buffer: *mut c_void, size: *mut c_int);

    MPI_Probe [MpiCall::blocking(MpiKind::Probe)] = PMPI_Probe(from: c_int, tag: c_int, comm: MPI_Comm, status: *mut MPI_Status)
    before { let mut ours = blank_status(); let status = status_or(status, &raw mut ours); }
    after |call| messages::probed(call, comm, status, None);

    MPI_Iprobe [MpiCall::immediate(MpiKind::Probe)] = PMPI_Iprobe(
        from: c_int, tag: c_int, comm: MPI_Comm, found: *mut c_int, status: *mut MPI_Status,
    )
    before { let mut ours = blank_status(); let status = status_or(status, &raw mut ours); }
    after |call| if *found != 0 { messages::probed(call, comm, status, None) };

    MPI_Mprobe [MpiCall::blocking(MpiKind::Probe)] = PMPI_Mprobe(
        from: c_int, tag: c_int, comm: MPI_Comm, message: *mut MPI_Message, status: *mut MPI_Status,
    )
    before { let mut ours = blank_status(); let status = status_or(status, &raw mut ours); }
    after |call| messages::probed(call, comm, status, Some(*message));

    MPI_Improbe [MpiCall::immediate(MpiKind::Probe)] = PMPI_Improbe(
        from: c_int, tag: c_int, comm: MPI_Comm, found: *mut c_int, message: *mut MPI_Message,
        status: *mut MPI_Status,
    )
    before { let mut ours = blank_status(); let status = status_or(status, &raw mut ours); }
    after |call| if *found != 0 { messages::probed(call, comm, status, Some(*message)) };

    MPI_Mrecv [MpiCall::blocking(MpiKind::Receive)] = PMPI_Mrecv(
        buffer: *mut c_void, count: c_int, datatype: MPI_Datatype, message: *mut MPI_Message,
        status: *mut MPI_Status,
    )
    before {
        let posted = pending::take_matched(message.as_ref());
        let mut ours = blank_status();
        let status = status_or(status, &raw mut ours);
    }
    after |call| received(call, posted, status);

    MPI_Imrecv [MpiCall::immediate(MpiKind::Receive)] = PMPI_Imrecv(
        buffer: *mut c_void, count: c_int, datatype: MPI_Datatype, message: *mut MPI_Message,
        request: *mut MPI_Request,
    )
    before { let posted = pending::take_matched(message.as_ref()); }
    after |call| {
        call.add_bytes(bytes(count, datatype));
        messages::requested(call, posted, *request)
    };
}
