//! The blocks of a collective's buffers: how many there are, and which of them hold data.
//!
//! Each function here has the same condition for safety: MPI has accepted the communicator in the
//! call that is being measured, and that call has read the arrays and datatypes that are given.

use super::call::bytes;
use mpi_sys::{MPI_Comm, MPI_Datatype};
use std::ffi::{c_int, c_void};

/// `MPI_IN_PLACE` is -1 in MPICH and those made from it, whose handles are integers, and 1 in Open MPI.
/// An empty slice of bytes is at 1 too.
pub(super) fn is_in_place(buffer: *const c_void) -> bool {
    buffer.addr() == if size_of::<MPI_Comm>() == size_of::<c_int>() { usize::MAX } else { 1 }
}

unsafe fn ask(
    question: unsafe extern "C" fn(MPI_Comm, *mut c_int) -> c_int,
    comm: MPI_Comm,
) -> c_int {
    let mut answer: c_int = 0;
    // SAFETY: the caller promises a valid communicator.
    unsafe { question(comm, &raw mut answer) };
    answer
}

pub(super) unsafe fn own_rank(comm: MPI_Comm) -> c_int {
    // SAFETY: the caller promises a valid communicator.
    unsafe { ask(mpi_sys::PMPI_Comm_rank, comm) }
}

/// The size of this rank's own group, also where the communicator has a remote one.
pub(super) unsafe fn group_size(comm: MPI_Comm) -> c_int {
    // SAFETY: the caller promises a valid communicator.
    unsafe { ask(mpi_sys::PMPI_Comm_size, comm) }
}

/// On an inter-communicator the root passes `MPI_ROOT`, and the rest of its group `MPI_PROC_NULL`.
/// Both are negative, and the other group passes the root's rank.
pub(super) unsafe fn is_root(root: c_int, comm: MPI_Comm) -> bool {
    // SAFETY: the caller promises a valid communicator.
    unsafe {
        match root {
            ..0 => root != mpi_sys::RSMPI_PROC_NULL,
            _ => own_rank(comm) == root && ask(mpi_sys::PMPI_Comm_test_inter, comm) == 0,
        }
    }
}

/// On the other ranks, the arguments that stand in for the buffer's are not valid.
pub(super) unsafe fn is_roots_in_place(buffer: *const c_void, root: c_int, comm: MPI_Comm) -> bool {
    // SAFETY: the caller promises a valid communicator.
    is_in_place(buffer) && unsafe { own_rank(comm) } == root
}

/// How many ranks this one exchanges with.
pub(super) unsafe fn peers(comm: MPI_Comm) -> c_int {
    // SAFETY: the caller promises a valid communicator.
    unsafe {
        let is_inter: bool = ask(mpi_sys::PMPI_Comm_test_inter, comm) != 0;
        ask(if is_inter { mpi_sys::PMPI_Comm_remote_size } else { mpi_sys::PMPI_Comm_size }, comm)
    }
}

pub(super) unsafe fn own_count(counts: *const c_int, comm: MPI_Comm) -> c_int {
    // SAFETY: the caller promises a count for each rank.
    unsafe { *counts.add(own_rank(comm) as usize) }
}

/// The sum of the first `blocks` counts.
pub(super) unsafe fn total(counts: *const c_int, blocks: c_int) -> i64 {
    // SAFETY: the caller promises that many counts.
    unsafe { (0..blocks as usize).map(|block| i64::from(*counts.add(block))).sum() }
}

/// The bytes of one block of an `Alltoallw`, where each block has a datatype of its own.
pub(super) unsafe fn typed_bytes(
    counts: *const c_int,
    types: *const MPI_Datatype,
    block: usize,
) -> u64 {
    // SAFETY: the caller promises a count and a datatype for this block.
    unsafe { bytes(*counts.add(block), *types.add(block)) }
}

/// The bytes of all blocks of an `Alltoallw`.
pub(super) unsafe fn all_typed_bytes(
    counts: *const c_int,
    types: *const MPI_Datatype,
    comm: MPI_Comm,
) -> u64 {
    // SAFETY: the caller promises a count and a datatype for each peer.
    unsafe { (0..peers(comm) as usize).map(|peer| typed_bytes(counts, types, peer)).sum() }
}

/// The places of the blocks that a neighbourhood collective receives.
pub(super) unsafe fn sources(comm: MPI_Comm) -> impl Iterator<Item = usize> {
    // SAFETY: the caller promises a valid communicator.
    let [sources, _] = unsafe { neighbours(comm) };
    sources
}

/// The places of the blocks that a neighbourhood collective sends.
pub(super) unsafe fn destinations(comm: MPI_Comm) -> impl Iterator<Item = usize> {
    // SAFETY: the caller promises a valid communicator.
    let [_, destinations] = unsafe { neighbours(comm) };
    destinations
}

/// The places of the blocks that a neighbourhood collective receives, and of those that it sends.
///
/// At the edge of a Cartesian grid a neighbour is `MPI_PROC_NULL`. Its block has a place in both
/// buffers but no data moves, so that block is left out.
unsafe fn neighbours(comm: MPI_Comm) -> [impl Iterator<Item = usize>; 2] {
    let [mut sources, mut destinations, mut is_weighted]: [c_int; 3] = [0; 3];
    // SAFETY: the caller promises a valid communicator, and each question is the one for its kind
    // of topology.
    let is_grid: bool = unsafe {
        let topology: c_int = ask(mpi_sys::PMPI_Topo_test, comm);
        if topology == mpi_sys::RSMPI_CART {
            sources = 2 * ask(mpi_sys::PMPI_Cartdim_get, comm);
            destinations = sources;
        } else if topology == mpi_sys::RSMPI_GRAPH {
            mpi_sys::PMPI_Graph_neighbors_count(comm, own_rank(comm), &raw mut sources);
            destinations = sources;
        } else if topology == mpi_sys::RSMPI_DIST_GRAPH {
            mpi_sys::PMPI_Dist_graph_neighbors_count(
                comm,
                &raw mut sources,
                &raw mut destinations,
                &raw mut is_weighted,
            );
        }
        topology == mpi_sys::RSMPI_CART
    };
    // A grid has two blocks for each axis: the lower neighbour's, and then the upper one's.
    let is_on_grid = move |block: usize| {
        let [mut lower, mut upper]: [c_int; 2] = [0; 2];
        let axis = (block / 2) as c_int;
        // SAFETY: this runs only for a Cartesian communicator, and with one of its axes.
        unsafe { mpi_sys::PMPI_Cart_shift(comm, axis, 1, &raw mut lower, &raw mut upper) };
        [lower, upper][block % 2] >= 0
    };
    [sources, destinations]
        .map(|blocks| (0..blocks as usize).filter(move |&block| !is_grid || is_on_grid(block)))
}
