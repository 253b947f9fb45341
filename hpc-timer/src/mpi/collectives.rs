//! Collectives, each with its non-blocking twin. A call's bytes are this rank's own share: what it
//! contributes or, of a broadcast or a scatter, what it gets.

use super::call::{Call, bytes};
use super::messages;
use mpi_sys::{MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request};
use std::ffi::{c_int, c_void};

/// `MPI_IN_PLACE` is -1 in MPICH and those made from it, whose handles are integers, and 1 in Open MPI.
/// An empty slice of bytes is at 1 too.
fn is_in_place(buffer: *const c_void) -> bool {
    buffer.addr() == if size_of::<MPI_Comm>() == size_of::<c_int>() { usize::MAX } else { 1 }
}

/// # Safety
///
/// MPI has accepted the communicator. The same holds for the functions below, and for their arrays.
unsafe fn ask(
    question: unsafe extern "C" fn(MPI_Comm, *mut c_int) -> c_int,
    comm: MPI_Comm,
) -> c_int {
    let mut answer: c_int = 0;
    // SAFETY: the caller promises it.
    unsafe { question(comm, &raw mut answer) };
    answer
}

/// On the other ranks, the arguments that stand in for the buffer's are not valid.
unsafe fn is_roots_in_place(buffer: *const c_void, root: c_int, comm: MPI_Comm) -> bool {
    // SAFETY: the caller promises it.
    is_in_place(buffer) && unsafe { ask(mpi_sys::PMPI_Comm_rank, comm) } == root
}

/// How many ranks this one exchanges with.
unsafe fn peers(comm: MPI_Comm) -> c_int {
    // SAFETY: the caller promises it.
    unsafe {
        let is_inter: bool = ask(mpi_sys::PMPI_Comm_test_inter, comm) != 0;
        ask(if is_inter { mpi_sys::PMPI_Comm_remote_size } else { mpi_sys::PMPI_Comm_size }, comm)
    }
}

unsafe fn own_count(counts: *const c_int, comm: MPI_Comm) -> c_int {
    // SAFETY: the caller promises a count for each rank.
    unsafe { *counts.add(ask(mpi_sys::PMPI_Comm_rank, comm) as usize) }
}

unsafe fn all_counts(counts: *const c_int, comm: MPI_Comm) -> i64 {
    // SAFETY: the caller promises a count for each peer.
    unsafe { (0..peers(comm) as usize).map(|peer| i64::from(*counts.add(peer))).sum() }
}

#[inline(always)]
fn took_part(
    call: &Call,
    comm: MPI_Comm,
    root: Option<c_int>,
    share: impl FnOnce() -> Option<u64>,
) {
    // The root's side of an inter-communicator gives a negative root, and has no share.
    let share: Option<u64> = if root.is_some_and(|root| root < 0) { Some(0) } else { share() };
    share.inspect(|&share| call.add_bytes(share));
    messages::collective(call, comm, root, share.unwrap_or(0));
}

macro_rules! collectives {
    ($($name:ident = $real:ident, $twin:ident = $real_twin:ident
        ($($argument:ident: $type:ty,)* ; $($root:ident,)? [$comm:ident]) $share:expr;)+) => {
        intercept! {$(
            $name = $real($($argument: $type,)* $($root: c_int,)? $comm: MPI_Comm)
            after |call| took_part(call, $comm, None$(.or(Some($root)))?, || $share.into());

            $twin = $real_twin($($argument: $type,)* $($root: c_int,)? $comm: MPI_Comm, request: *mut MPI_Request)
            after |call| took_part(call, $comm, None$(.or(Some($root)))?, || $share.into());
        )+}
    };
}

type Out = *const c_void;
type In = *mut c_void;
type Counts = *const c_int;
type Type = MPI_Datatype;

collectives! {
    MPI_Barrier = PMPI_Barrier, MPI_Ibarrier = PMPI_Ibarrier
        (; [comm]) None;
    MPI_Bcast = PMPI_Bcast, MPI_Ibcast = PMPI_Ibcast
        (buffer: In, count: c_int, datatype: Type,; root, [comm]) bytes(count, datatype);

    MPI_Reduce = PMPI_Reduce, MPI_Ireduce = PMPI_Ireduce
        (out: Out, into: In, count: c_int, datatype: Type, op: MPI_Op,; root, [comm]) bytes(count, datatype);
    MPI_Allreduce = PMPI_Allreduce, MPI_Iallreduce = PMPI_Iallreduce
        (out: Out, into: In, count: c_int, datatype: Type, op: MPI_Op,; [comm]) bytes(count, datatype);
    MPI_Scan = PMPI_Scan, MPI_Iscan = PMPI_Iscan
        (out: Out, into: In, count: c_int, datatype: Type, op: MPI_Op,; [comm]) bytes(count, datatype);
    MPI_Exscan = PMPI_Exscan, MPI_Iexscan = PMPI_Iexscan
        (out: Out, into: In, count: c_int, datatype: Type, op: MPI_Op,; [comm]) bytes(count, datatype);
    MPI_Reduce_scatter_block = PMPI_Reduce_scatter_block, MPI_Ireduce_scatter_block = PMPI_Ireduce_scatter_block
        (out: Out, into: In, count: c_int, datatype: Type, op: MPI_Op,; [comm]) bytes(count, datatype);
    MPI_Reduce_scatter = PMPI_Reduce_scatter, MPI_Ireduce_scatter = PMPI_Ireduce_scatter
        (out: Out, into: In, counts: Counts, datatype: Type, op: MPI_Op,; [comm])
        bytes(own_count(counts, comm), datatype);

    MPI_Gather = PMPI_Gather, MPI_Igather = PMPI_Igather
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; root, [comm])
        if is_roots_in_place(out, root, comm) { bytes(count, datatype) } else { bytes(out_count, out_type) };
    MPI_Gatherv = PMPI_Gatherv, MPI_Igatherv = PMPI_Igatherv
        (out: Out, out_count: c_int, out_type: Type, into: In, counts: Counts, places: Counts, datatype: Type,; root, [comm])
        if is_roots_in_place(out, root, comm) { bytes(own_count(counts, comm), datatype) } else { bytes(out_count, out_type) };
    MPI_Allgather = PMPI_Allgather, MPI_Iallgather = PMPI_Iallgather
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; [comm])
        if is_in_place(out) { bytes(count, datatype) } else { bytes(out_count, out_type) };
    MPI_Allgatherv = PMPI_Allgatherv, MPI_Iallgatherv = PMPI_Iallgatherv
        (out: Out, out_count: c_int, out_type: Type, into: In, counts: Counts, places: Counts, datatype: Type,; [comm])
        if is_in_place(out) { bytes(own_count(counts, comm), datatype) } else { bytes(out_count, out_type) };

    MPI_Scatter = PMPI_Scatter, MPI_Iscatter = PMPI_Iscatter
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; root, [comm])
        if is_roots_in_place(into, root, comm) { bytes(out_count, out_type) } else { bytes(count, datatype) };
    MPI_Scatterv = PMPI_Scatterv, MPI_Iscatterv = PMPI_Iscatterv
        (out: Out, out_counts: Counts, places: Counts, out_type: Type, into: In, count: c_int, datatype: Type,; root, [comm])
        if is_roots_in_place(into, root, comm) { bytes(own_count(out_counts, comm), out_type) } else { bytes(count, datatype) };

    MPI_Alltoall = PMPI_Alltoall, MPI_Ialltoall = PMPI_Ialltoall
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; [comm])
        peers(comm) as u64 * if is_in_place(out) { bytes(count, datatype) } else { bytes(out_count, out_type) };
    MPI_Alltoallv = PMPI_Alltoallv, MPI_Ialltoallv = PMPI_Ialltoallv
        (out: Out, out_counts: Counts, out_places: Counts, out_type: Type, into: In, counts: Counts, places: Counts, datatype: Type,; [comm])
        if is_in_place(out) { bytes(all_counts(counts, comm), datatype) } else { bytes(all_counts(out_counts, comm), out_type) };
}
