//! Collectives, each with its non-blocking twin. A call's bytes are this rank's own share: what it
//! contributes or, of a broadcast or a scatter, what it gets.
//!
//! A trace also has the bytes that the call reads from this rank's send buffer, and those that it
//! writes to the receive buffer. A call in place counts as if it had two buffers.

use super::blocks::{
    all_typed_bytes, destinations, group_size, is_in_place, is_root, is_roots_in_place, own_count,
    own_rank, peers, sources, total, typed_bytes,
};
use super::call::{Call, bytes};
use super::messages::{self, Collective};
use hpc_timer_data::trace::mpi::{MpiCall, MpiKind};
use mpi_sys::{MPI_Aint, MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request};
use std::ffi::{c_int, c_void};

#[inline(always)]
fn took_part(
    call: &Call,
    collective: Collective,
    share: impl FnOnce() -> Option<u64>,
    sizes: impl FnOnce(u64) -> [u64; 2],
) {
    // The root's side of an inter-communicator gives a negative root, and has no share.
    let has_no_share: bool = collective.root.is_some_and(|root| root < 0);
    let share: Option<u64> = if has_no_share { Some(0) } else { share() };
    share.inspect(|&share| call.add_bytes(share));
    let share: u64 = share.unwrap_or(0);
    messages::collective(call, collective, share, || sizes(share));
}

/// Each entry has the two calls, their kind with their operation's number in the trace, their
/// arguments, this rank's share, and a function from that share to the bytes sent and received.
macro_rules! collectives {
    ($($name:ident = $real:ident, $twin:ident = $real_twin:ident, $kind:ident $operation:literal
        ($($argument:ident: $type:ty,)* ; $($root:ident,)? [$comm:ident]) $share:expr, $sizes:expr;)+) => {
        intercept! {$(
            $name [MpiCall::blocking(MpiKind::$kind).of_operation($operation)] =
            $real($($argument: $type,)* $($root: c_int,)? $comm: MPI_Comm)
            after |call| {
                let root: Option<c_int> = None$(.or(Some($root)))?;
                let collective = Collective { operation: $operation, comm: $comm, root, request: None };
                took_part(call, collective, || $share.into(), $sizes)
            };

            $twin [MpiCall::immediate(MpiKind::$kind).of_operation($operation)] =
            $real_twin($($argument: $type,)* $($root: c_int,)? $comm: MPI_Comm, request: *mut MPI_Request)
            after |call| {
                let root: Option<c_int> = None$(.or(Some($root)))?;
                let collective = Collective { operation: $operation, comm: $comm, root, request: Some(*request) };
                took_part(call, collective, || $share.into(), $sizes)
            };
        )+}
    };
}

type Out = *const c_void;
type In = *mut c_void;
type Counts = *const c_int;
type Type = MPI_Datatype;
type Types = *const MPI_Datatype;
type Offsets = *const MPI_Aint;

collectives! {
    MPI_Barrier = PMPI_Barrier, MPI_Ibarrier = PMPI_Ibarrier, Collective 0
        (; [comm]) None,
        |_| [0, 0];
    MPI_Bcast = PMPI_Bcast, MPI_Ibcast = PMPI_Ibcast, Collective 1
        (buffer: In, count: c_int, datatype: Type,; root, [comm]) bytes(count, datatype),
        |share| if is_root(root, comm) { [bytes(count, datatype), 0] } else { [0, share] };

    MPI_Reduce = PMPI_Reduce, MPI_Ireduce = PMPI_Ireduce, Collective 12
        (out: Out, into: In, count: c_int, datatype: Type, op: MPI_Op,; root, [comm]) bytes(count, datatype),
        |share| [share, if is_root(root, comm) { bytes(count, datatype) } else { 0 }];
    MPI_Allreduce = PMPI_Allreduce, MPI_Iallreduce = PMPI_Iallreduce, Collective 11
        (out: Out, into: In, count: c_int, datatype: Type, op: MPI_Op,; [comm]) bytes(count, datatype),
        |share| [share, share];
    MPI_Scan = PMPI_Scan, MPI_Iscan = PMPI_Iscan, Collective 14
        (out: Out, into: In, count: c_int, datatype: Type, op: MPI_Op,; [comm]) bytes(count, datatype),
        |share| [share, share];
    MPI_Exscan = PMPI_Exscan, MPI_Iexscan = PMPI_Iexscan, Collective 15
        (out: Out, into: In, count: c_int, datatype: Type, op: MPI_Op,; [comm]) bytes(count, datatype),
        |share| [share, if own_rank(comm) == 0 { 0 } else { share }];
    MPI_Reduce_scatter_block = PMPI_Reduce_scatter_block, MPI_Ireduce_scatter_block = PMPI_Ireduce_scatter_block, Collective 16
        (out: Out, into: In, count: c_int, datatype: Type, op: MPI_Op,; [comm]) bytes(count, datatype),
        |share| [group_size(comm) as u64 * share, share];
    MPI_Reduce_scatter = PMPI_Reduce_scatter, MPI_Ireduce_scatter = PMPI_Ireduce_scatter, Collective 13
        (out: Out, into: In, counts: Counts, datatype: Type, op: MPI_Op,; [comm])
        bytes(own_count(counts, comm), datatype),
        |share| [bytes(total(counts, group_size(comm)), datatype), share];

    MPI_Gather = PMPI_Gather, MPI_Igather = PMPI_Igather, Collective 2
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; root, [comm])
        if is_roots_in_place(out, root, comm) { bytes(count, datatype) } else { bytes(out_count, out_type) },
        |share| [share, if is_root(root, comm) { peers(comm) as u64 * bytes(count, datatype) } else { 0 }];
    MPI_Gatherv = PMPI_Gatherv, MPI_Igatherv = PMPI_Igatherv, Collective 3
        (out: Out, out_count: c_int, out_type: Type, into: In, counts: Counts, places: Counts, datatype: Type,; root, [comm])
        if is_roots_in_place(out, root, comm) { bytes(own_count(counts, comm), datatype) } else { bytes(out_count, out_type) },
        |share| [share, if is_root(root, comm) { bytes(total(counts, peers(comm)), datatype) } else { 0 }];
    MPI_Allgather = PMPI_Allgather, MPI_Iallgather = PMPI_Iallgather, Collective 6
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; [comm])
        if is_in_place(out) { bytes(count, datatype) } else { bytes(out_count, out_type) },
        |share| [share, peers(comm) as u64 * bytes(count, datatype)];
    MPI_Allgatherv = PMPI_Allgatherv, MPI_Iallgatherv = PMPI_Iallgatherv, Collective 7
        (out: Out, out_count: c_int, out_type: Type, into: In, counts: Counts, places: Counts, datatype: Type,; [comm])
        if is_in_place(out) { bytes(own_count(counts, comm), datatype) } else { bytes(out_count, out_type) },
        |share| [share, bytes(total(counts, peers(comm)), datatype)];

    MPI_Scatter = PMPI_Scatter, MPI_Iscatter = PMPI_Iscatter, Collective 4
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; root, [comm])
        if is_roots_in_place(into, root, comm) { bytes(out_count, out_type) } else { bytes(count, datatype) },
        |share| [if is_root(root, comm) { peers(comm) as u64 * bytes(out_count, out_type) } else { 0 }, share];
    MPI_Scatterv = PMPI_Scatterv, MPI_Iscatterv = PMPI_Iscatterv, Collective 5
        (out: Out, out_counts: Counts, places: Counts, out_type: Type, into: In, count: c_int, datatype: Type,; root, [comm])
        if is_roots_in_place(into, root, comm) { bytes(own_count(out_counts, comm), out_type) } else { bytes(count, datatype) },
        |share| [if is_root(root, comm) { bytes(total(out_counts, peers(comm)), out_type) } else { 0 }, share];

    MPI_Alltoall = PMPI_Alltoall, MPI_Ialltoall = PMPI_Ialltoall, Collective 8
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; [comm])
        peers(comm) as u64 * if is_in_place(out) { bytes(count, datatype) } else { bytes(out_count, out_type) },
        |share| [share, peers(comm) as u64 * bytes(count, datatype)];
    MPI_Alltoallv = PMPI_Alltoallv, MPI_Ialltoallv = PMPI_Ialltoallv, Collective 9
        (out: Out, out_counts: Counts, out_places: Counts, out_type: Type, into: In, counts: Counts, places: Counts, datatype: Type,; [comm])
        if is_in_place(out) { bytes(total(counts, peers(comm)), datatype) } else { bytes(total(out_counts, peers(comm)), out_type) },
        |share| [share, bytes(total(counts, peers(comm)), datatype)];
    MPI_Alltoallw = PMPI_Alltoallw, MPI_Ialltoallw = PMPI_Ialltoallw, Collective 10
        (out: Out, out_counts: Counts, out_places: Counts, out_types: Types, into: In, counts: Counts, places: Counts, types: Types,; [comm])
        if is_in_place(out) { all_typed_bytes(counts, types, comm) } else { all_typed_bytes(out_counts, out_types, comm) },
        |share| [share, all_typed_bytes(counts, types, comm)];

    MPI_Neighbor_allgather = PMPI_Neighbor_allgather, MPI_Ineighbor_allgather = PMPI_Ineighbor_allgather, Neighbourhood 6
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; [comm])
        destinations(comm).next().map_or(0, |_| bytes(out_count, out_type)),
        |share| [share, sources(comm).map(|_| bytes(count, datatype)).sum()];
    MPI_Neighbor_allgatherv = PMPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv = PMPI_Ineighbor_allgatherv, Neighbourhood 7
        (out: Out, out_count: c_int, out_type: Type, into: In, counts: Counts, places: Counts, datatype: Type,; [comm])
        destinations(comm).next().map_or(0, |_| bytes(out_count, out_type)),
        |share| [share, sources(comm).map(|block| bytes(*counts.add(block), datatype)).sum()];
    MPI_Neighbor_alltoall = PMPI_Neighbor_alltoall, MPI_Ineighbor_alltoall = PMPI_Ineighbor_alltoall, Neighbourhood 8
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; [comm])
        destinations(comm).map(|_| bytes(out_count, out_type)).sum::<u64>(),
        |share| [share, sources(comm).map(|_| bytes(count, datatype)).sum()];
    MPI_Neighbor_alltoallv = PMPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv = PMPI_Ineighbor_alltoallv, Neighbourhood 9
        (out: Out, out_counts: Counts, out_places: Counts, out_type: Type, into: In, counts: Counts, places: Counts, datatype: Type,; [comm])
        destinations(comm).map(|block| bytes(*out_counts.add(block), out_type)).sum::<u64>(),
        |share| [share, sources(comm).map(|block| bytes(*counts.add(block), datatype)).sum()];
    MPI_Neighbor_alltoallw = PMPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw = PMPI_Ineighbor_alltoallw, Neighbourhood 10
        (out: Out, out_counts: Counts, out_places: Offsets, out_types: Types, into: In, counts: Counts, places: Offsets, types: Types,; [comm])
        destinations(comm).map(|block| typed_bytes(out_counts, out_types, block)).sum::<u64>(),
        |share| [share, sources(comm).map(|block| typed_bytes(counts, types, block)).sum()];
}
