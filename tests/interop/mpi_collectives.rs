//! Every collective and its non-blocking twin, on three ranks. `support.py` has their bytes.

use hpc_timer::region;
use mpi::ffi::{self, MPI_Aint, MPI_Comm};
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::*;
use std::ffi::c_void;

/// Makes the blocking call, and then the non-blocking one with its wait.
macro_rules! both {
    ($blocking:ident, $twin:ident($($argument:expr),*)) => {{
        let mut request = ffi::RSMPI_REQUEST_NULL;
        assert_eq!(ffi::$blocking($($argument),*), 0);
        assert_eq!(ffi::$twin($($argument,)* &raw mut request), 0);
        assert_eq!(ffi::MPI_Wait(&raw mut request, ffi::RSMPI_STATUS_IGNORE), 0);
    }};
}

/// Where each rank's block starts: in values, or in bytes for `Alltoallw`.
static PLACES: [i32; 3] = [0, 4, 8];
static ONES: [i32; 3] = [1; 3];
static RISING: [i32; 3] = [1, 2, 3];

/// A buffer to send from and one to receive into, each larger than any call here needs.
fn buffers() -> (*const c_void, *mut c_void) {
    let [out, into] = [(); 2].map(|()| vec![0_i32; 16].leak());
    (out.as_ptr().cast(), into.as_mut_ptr().cast())
}

/// `own` is this rank's count in the calls whose counts vary.
#[rustfmt::skip]
fn with_a_root(comm: MPI_Comm, root: i32, own: i32) {
    let ((out, into), counts, places) = (buffers(), RISING.as_ptr(), PLACES.as_ptr());
    // SAFETY: the buffers have room for every block, and the arrays have a place for every rank.
    unsafe {
        let int = ffi::RSMPI_INT32_T;
        both!(MPI_Bcast, MPI_Ibcast(into, 1, int, root, comm));
        both!(MPI_Reduce, MPI_Ireduce(out, into, 1, int, ffi::RSMPI_SUM, root, comm));
        both!(MPI_Gather, MPI_Igather(out, 1, int, into, 1, int, root, comm));
        both!(MPI_Gatherv, MPI_Igatherv(out, own, int, into, counts, places, int, root, comm));
        both!(MPI_Scatter, MPI_Iscatter(out, 1, int, into, 1, int, root, comm));
        both!(MPI_Scatterv, MPI_Iscatterv(out, counts, places, int, into, own, int, root, comm));
    }
}

#[rustfmt::skip]
fn without_a_root(comm: MPI_Comm, rank: usize) {
    let ((out, into), counts, places) = (buffers(), RISING.as_ptr(), PLACES.as_ptr());
    let (own, ones) = ([RISING[rank]; 3], ONES.as_ptr());
    // SAFETY: the buffers have room for every block, and the arrays have a place for every rank.
    unsafe {
        let (int, sum) = (ffi::RSMPI_INT32_T, ffi::RSMPI_SUM);
        let types = [ffi::RSMPI_INT8_T, ffi::RSMPI_INT16_T, int];
        let own_types = [types[rank]; 3];
        both!(MPI_Barrier, MPI_Ibarrier(comm));
        both!(MPI_Allreduce, MPI_Iallreduce(out, into, 1, int, sum, comm));
        both!(MPI_Scan, MPI_Iscan(out, into, 1, int, sum, comm));
        both!(MPI_Exscan, MPI_Iexscan(out, into, 1, int, sum, comm));
        both!(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block(out, into, 1, int, sum, comm));
        both!(MPI_Reduce_scatter, MPI_Ireduce_scatter(out, into, counts, int, sum, comm));
        both!(MPI_Allgather, MPI_Iallgather(out, 1, int, into, 1, int, comm));
        both!(MPI_Allgatherv, MPI_Iallgatherv(out, own[0], int, into, counts, places, int, comm));
        both!(MPI_Alltoall, MPI_Ialltoall(out, 1, int, into, 1, int, comm));
        both!(MPI_Alltoallv, MPI_Ialltoallv(out, own.as_ptr(), places, int, into, counts, places, int, comm));
        both!(MPI_Alltoallw, MPI_Ialltoallw(out, ones, places, own_types.as_ptr(), into, ones, places, types.as_ptr(), comm));
    }
}

#[rustfmt::skip]
fn with_neighbours(comm: MPI_Comm) {
    let ((out, into), ones, places) = (buffers(), ONES.as_ptr(), PLACES.as_ptr());
    let offsets: [MPI_Aint; 2] = [0, 4];
    // SAFETY: no rank has more than two neighbours, and the buffers and arrays have room for two.
    unsafe {
        let (int, types) = (ffi::RSMPI_INT32_T, [ffi::RSMPI_INT32_T; 2]);
        let (offsets, types) = (offsets.as_ptr(), types.as_ptr());
        both!(MPI_Neighbor_allgather, MPI_Ineighbor_allgather(out, 1, int, into, 1, int, comm));
        both!(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv(out, 1, int, into, ones, places, int, comm));
        both!(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall(out, 1, int, into, 1, int, comm));
        both!(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv(out, ones, places, int, into, ones, places, int, comm));
        both!(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw(out, ones, offsets, types, into, ones, offsets, types, comm));
    }
}

#[rustfmt::skip]
pub fn call_each(world: &SimpleCommunicator) {
    let (comm, rank) = (world.as_raw(), world.rank());
    region!("world", {
        with_a_root(comm, 1, rank + 1);
        without_a_root(comm, rank as usize);
    });

    let group = world.split_by_color(Color::with_value(rank / 2)).unwrap();
    let is_open_mpi = mpi::environment::library_version().unwrap().contains("Open MPI");
    // The bindings lack `MPI_ROOT`.
    let mpi_root = if is_open_mpi { -4 } else { -3 };
    let (leaves, ones) = ([1, 2], ONES.as_ptr());
    let [sources, destinations] = if rank == 0 { [0, 2] } else { [1, 0] };
    // SAFETY: each array is at least as long as the count that goes with it.
    unsafe {
        let (info, mut new) = (ffi::RSMPI_INFO_NULL, ffi::RSMPI_COMM_NULL);
        ffi::MPI_Intercomm_create(group.as_raw(), 0, comm, if rank < 2 { 2 } else { 0 }, 0, &raw mut new);
        region!("inter", { with_a_root(new, [mpi_root, ffi::RSMPI_PROC_NULL, 0][rank as usize], 1) });

        ffi::MPI_Cart_create(comm, 1, &3, &0, 0, &raw mut new);
        region!("grid", { with_neighbours(new) });
        ffi::MPI_Graph_create(comm, 3, [1, 3, 4].as_ptr(), [1, 0, 2, 1].as_ptr(), 0, &raw mut new);
        region!("graph", { with_neighbours(new) });
        ffi::MPI_Dist_graph_create_adjacent(comm, sources, &0, ones, destinations, leaves.as_ptr(), ones, info, 0, &raw mut new);
        region!("star", { with_neighbours(new) });
        ffi::MPI_Dist_graph_create(comm, 1, &rank, &destinations, leaves.as_ptr(), ones, info, 0, &raw mut new);
    }
}
