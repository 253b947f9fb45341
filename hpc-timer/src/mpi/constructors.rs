//! The calls that make and free communicators. They are collective, so a rank may wait in them.

use super::call::Call;
use super::communicators::{forget, made};
use super::messages::{self, Collective};
use hpc_timer_data::trace::mpi::{MpiCall, MpiKind, operation};
use mpi_sys::{MPI_Comm, MPI_Group, MPI_Info};
use std::ffi::{c_char, c_int};

const CONSTRUCTOR: MpiCall = MpiCall::blocking(MpiKind::Constructor);
const OTHER: MpiCall = MpiCall::blocking(MpiKind::Other);

/// Defines the new communicator, and records that the ranks of `among` have met to make it.
fn made_among(call: &Call, among: MPI_Comm, new: MPI_Comm) {
    made(new);
    // SAFETY: it is a constant.
    if among != unsafe { mpi_sys::RSMPI_COMM_NULL } {
        let meeting =
            Collective { operation: operation::BARRIER, comm: among, root: None, request: None };
        messages::collective(call, meeting, 0, || [0, 0]);
    }
}

macro_rules! constructors {
    ($($name:ident = $real:ident($($argument:ident: $type:ty),*);)+) => {
        intercept! {$(
            $name [CONSTRUCTOR] = $real(comm: MPI_Comm, $($argument: $type,)* new: *mut MPI_Comm)
            after |call| made_among(call, comm, *new);
        )+}
    };
}

constructors! {
    MPI_Comm_dup = PMPI_Comm_dup();
    MPI_Comm_dup_with_info = PMPI_Comm_dup_with_info(info: MPI_Info);
    MPI_Comm_create = PMPI_Comm_create(group: MPI_Group);
    MPI_Comm_split = PMPI_Comm_split(color: c_int, key: c_int);
    MPI_Comm_split_type = PMPI_Comm_split_type(kind: c_int, key: c_int, info: MPI_Info);
    MPI_Cart_create = PMPI_Cart_create(axes: c_int, lengths: *const c_int, wrap: *const c_int, reorder: c_int);
    MPI_Cart_sub = PMPI_Cart_sub(kept: *const c_int);
    MPI_Graph_create = PMPI_Graph_create(nodes: c_int, ends: *const c_int, edges: *const c_int, reorder: c_int);
    MPI_Dist_graph_create = PMPI_Dist_graph_create(
        count: c_int, sources: *const c_int, degrees: *const c_int, destinations: *const c_int,
        weights: *const c_int, info: MPI_Info, reorder: c_int
    );
    MPI_Dist_graph_create_adjacent = PMPI_Dist_graph_create_adjacent(
        in_degree: c_int, sources: *const c_int, in_weights: *const c_int, out_degree: c_int,
        destinations: *const c_int, out_weights: *const c_int, info: MPI_Info, reorder: c_int
    );
    MPI_Intercomm_merge = PMPI_Intercomm_merge(high: c_int);
}

intercept! {
    // The ranks that take part in these two are those of the new communicator.
    MPI_Comm_create_group [CONSTRUCTOR] =
    PMPI_Comm_create_group(comm: MPI_Comm, group: MPI_Group, tag: c_int, new: *mut MPI_Comm)
    after |call| made_among(call, *new, *new);

    MPI_Intercomm_create [CONSTRUCTOR] = PMPI_Intercomm_create(
        comm: MPI_Comm, leader: c_int, bridge: MPI_Comm, other: c_int, tag: c_int, new: *mut MPI_Comm,
    ) after |call| made_among(call, *new, *new);

    MPI_Comm_spawn [OTHER] = PMPI_Comm_spawn(
        command: *const c_char, arguments: *mut *mut c_char, processes: c_int, info: MPI_Info,
        root: c_int, comm: MPI_Comm, new: *mut MPI_Comm, errors: *mut c_int,
    ) after |_| made(*new);

    MPI_Comm_spawn_multiple [OTHER] = PMPI_Comm_spawn_multiple(
        count: c_int, commands: *mut *mut c_char, arguments: *mut *mut *mut c_char,
        processes: *const c_int, infos: *const MPI_Info, root: c_int, comm: MPI_Comm,
        new: *mut MPI_Comm, errors: *mut c_int,
    ) after |_| made(*new);

    MPI_Comm_accept [OTHER] = PMPI_Comm_accept(port: *const c_char, info: MPI_Info, root: c_int, comm: MPI_Comm, new: *mut MPI_Comm)
    after |_| made(*new);

    MPI_Comm_connect [OTHER] = PMPI_Comm_connect(port: *const c_char, info: MPI_Info, root: c_int, comm: MPI_Comm, new: *mut MPI_Comm)
    after |_| made(*new);

    MPI_Comm_join [OTHER] = PMPI_Comm_join(socket: c_int, new: *mut MPI_Comm) after |_| made(*new);

    MPI_Comm_free [OTHER] = PMPI_Comm_free(comm: *mut MPI_Comm) before { forget(comm.as_ref()); };
    MPI_Comm_disconnect [OTHER] = PMPI_Comm_disconnect(comm: *mut MPI_Comm) before { forget(comm.as_ref()); };
}
