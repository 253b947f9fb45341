//! Gives communicators an identity that all their ranks agree on without a message: their members,
//! and how many with those members were made before. Only a trace needs it.

use crate::record::sync::Lock;
use crate::session::{local, tracing};
use hpc_timer_data::trace::definitions::Communicator;
use mpi_sys::{MPI_Comm, MPI_Group};
use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, LazyLock};

pub(super) struct Known {
    /// The number by which the trace's events refer to it.
    pub(super) number: u64,
    /// The world rank of each rank that its calls can name; negative outside the world.
    peers: Vec<c_int>,
    /// How many collectives have begun on it. All its ranks begin them in the same order.
    pub(super) collectives: AtomicU64,
}

impl Known {
    pub(super) fn world_rank(&self, rank: c_int) -> Option<u64> {
        u64::try_from(*self.peers.get(usize::try_from(rank).ok()?)?).ok()
    }
}

#[derive(Default)]
struct Table {
    by_handle: HashMap<usize, Arc<Known>>,
    /// How many communicators have been made with each list of members.
    made: HashMap<Vec<[u32; 2]>, u32>,
    defined: u64,
}

static TABLE: LazyLock<Lock<Table>> = LazyLock::new(Lock::default);

/// `None` unless there is a trace. MPI must have accepted the communicator.
#[inline(always)]
pub(super) fn known(comm: MPI_Comm) -> Option<Arc<Known>> {
    tracing::writer()?;
    local::idly(|| {
        let mut table = TABLE.lock()?;
        table.by_handle.get(&(comm.0 as usize)).cloned().or_else(|| table.define(comm, false))
    })
}

impl Table {
    fn define(&mut self, comm: MPI_Comm, is_new: bool) -> Option<Arc<Known>> {
        // SAFETY: the callers' communicators are valid.
        let (own, remote) = unsafe { world_ranks(comm) };
        // Both sides of an inter-communicator must list its members alike.
        let mut groups: Vec<&[c_int]> =
            [&own].into_iter().chain(&remote).map(Vec::as_slice).collect();
        groups.sort();
        let mut members: Vec<[u32; 2]> = Vec::new();
        for rank in groups.concat().into_iter().filter_map(|rank| u32::try_from(rank).ok()) {
            match members.last_mut() {
                Some([_, last]) if *last + 1 == rank => *last = rank,
                _ => members.push([rank; 2]),
            }
        }
        // SAFETY: it is a constant.
        let mut ordinal: Option<u32> = (comm == unsafe { mpi_sys::RSMPI_COMM_WORLD }).then_some(0);
        if is_new {
            let made: &mut u32 = self.made.entry(members.clone()).or_default();
            *made = made.wrapping_add(1);
            ordinal = Some(*made);
        }
        tracing::writer()?.define(Communicator { members, ordinal });
        let (peers, collectives) = (remote.unwrap_or(own), AtomicU64::new(0));
        let known = Arc::new(Known { number: self.defined, peers, collectives });
        self.defined += 1;
        self.by_handle.insert(comm.0 as usize, known.clone());
        Some(known)
    }
}

/// The world ranks of the communicator's own group, and of its remote group if it is an
/// inter-communicator.
///
/// # Safety
///
/// The communicator is valid.
unsafe fn world_ranks(comm: MPI_Comm) -> (Vec<c_int>, Option<Vec<c_int>>) {
    type GroupOf = unsafe extern "C" fn(MPI_Comm, *mut MPI_Group) -> c_int;
    // SAFETY: the caller promises it. Both arrays have the group's size.
    unsafe {
        let translate = |group_of: GroupOf| {
            let ([mut group, mut world], mut size) = ([mpi_sys::RSMPI_GROUP_NULL; 2], 0);
            group_of(comm, &raw mut group);
            mpi_sys::PMPI_Comm_group(mpi_sys::RSMPI_COMM_WORLD, &raw mut world);
            mpi_sys::PMPI_Group_size(group, &raw mut size);
            let (ranks, mut found): (Vec<c_int>, Vec<c_int>) = (0..size).map(|it| (it, -1)).unzip();
            mpi_sys::PMPI_Group_translate_ranks(
                group,
                size,
                ranks.as_ptr(),
                world,
                found.as_mut_ptr(),
            );
            mpi_sys::PMPI_Group_free(&raw mut group);
            mpi_sys::PMPI_Group_free(&raw mut world);
            found
        };
        let mut is_inter: c_int = 0;
        mpi_sys::PMPI_Comm_test_inter(comm, &raw mut is_inter);
        (
            translate(mpi_sys::PMPI_Comm_group),
            (is_inter != 0).then(|| translate(mpi_sys::PMPI_Comm_remote_group)),
        )
    }
}

pub(super) fn made(comm: MPI_Comm) {
    // SAFETY: it is a constant.
    if tracing::writer().is_some() && comm != unsafe { mpi_sys::RSMPI_COMM_NULL } {
        local::idly(|| TABLE.lock()?.define(comm, true));
    }
}

/// Forgets a communicator that is being freed, since MPI may give its handle to a new one.
pub(super) fn forget(comm: Option<&MPI_Comm>) {
    if let Some(comm) = comm.filter(|_| tracing::writer().is_some()) {
        local::idly(|| TABLE.lock()?.by_handle.remove(&(comm.0 as usize)));
    }
}
