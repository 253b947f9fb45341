//! Collectives, each with its non-blocking twin. A call's bytes are this rank's own share: what it
//! contributes or, of a broadcast or a scatter, what it gets.

use super::blocks::{
    all_typed_bytes, destinations, is_in_place, is_roots_in_place, own_count, peers, total,
    typed_bytes,
};
use super::call::{Call, bytes};
use super::messages;
use mpi_sys::{MPI_Aint, MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request};
use std::ffi::{c_int, c_void};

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
type Types = *const MPI_Datatype;
type Offsets = *const MPI_Aint;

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
        if is_in_place(out) { bytes(total(counts, peers(comm)), datatype) } else { bytes(total(out_counts, peers(comm)), out_type) };
    MPI_Alltoallw = PMPI_Alltoallw, MPI_Ialltoallw = PMPI_Ialltoallw
        (out: Out, out_counts: Counts, out_places: Counts, out_types: Types, into: In, counts: Counts, places: Counts, types: Types,; [comm])
        if is_in_place(out) { all_typed_bytes(counts, types, comm) } else { all_typed_bytes(out_counts, out_types, comm) };

    MPI_Neighbor_allgather = PMPI_Neighbor_allgather, MPI_Ineighbor_allgather = PMPI_Ineighbor_allgather
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; [comm])
        destinations(comm).next().map_or(0, |_| bytes(out_count, out_type));
    MPI_Neighbor_allgatherv = PMPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv = PMPI_Ineighbor_allgatherv
        (out: Out, out_count: c_int, out_type: Type, into: In, counts: Counts, places: Counts, datatype: Type,; [comm])
        destinations(comm).next().map_or(0, |_| bytes(out_count, out_type));
    MPI_Neighbor_alltoall = PMPI_Neighbor_alltoall, MPI_Ineighbor_alltoall = PMPI_Ineighbor_alltoall
        (out: Out, out_count: c_int, out_type: Type, into: In, count: c_int, datatype: Type,; [comm])
        destinations(comm).map(|_| bytes(out_count, out_type)).sum::<u64>();
    MPI_Neighbor_alltoallv = PMPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv = PMPI_Ineighbor_alltoallv
        (out: Out, out_counts: Counts, out_places: Counts, out_type: Type, into: In, counts: Counts, places: Counts, datatype: Type,; [comm])
        destinations(comm).map(|block| bytes(*out_counts.add(block), out_type)).sum::<u64>();
    MPI_Neighbor_alltoallw = PMPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw = PMPI_Ineighbor_alltoallw
        (out: Out, out_counts: Counts, out_places: Offsets, out_types: Types, into: In, counts: Counts, places: Offsets, types: Types,; [comm])
        destinations(comm).map(|block| typed_bytes(out_counts, out_types, block)).sum::<u64>();
}
