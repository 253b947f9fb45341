//! Small MPI programs for `test_mpi.py`, `test_traces.py` and `test_waits.py`. The first argument names one.

#![allow(unsafe_code)]

mod mpi_collectives;
mod mpi_waits;

use hpc_timer::{mark, region};
use mpi::collective::{SystemOperation, UnsafeUserOperation};
use mpi::datatype::{Partition, PartitionMut};
use mpi::environment::Universe;
use mpi::ffi;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::time::Duration;

/// The next rank, and the one before.
fn neighbours(world: &SimpleCommunicator) -> [i32; 2] {
    [1, world.size() - 1].map(|step| (world.rank() + step) % world.size())
}

fn point_to_point(world: &SimpleCommunicator) {
    let ([next, before], own) = (neighbours(world), [world.rank(); 3]);
    let (to, from) = (world.process_at_rank(next), world.process_at_rank(before));
    let mut room = [-1; 10];
    let status = mpi::point_to_point::send_receive_into(&own, &to, &mut room, &from);
    assert_eq!((status.source_rank(), &room[..4]), (before, &[before, before, before, -1][..]));
    mpi::request::scope(|scope| {
        let sends = [5, 6].map(|tag| to.immediate_synchronous_send_with_tag(scope, &own, tag));
        assert_eq!(world.any_process().probe().tag(), 5);
        assert_eq!(from.receive_into(&mut room).count(i32::equivalent_datatype()), 3);
        assert_eq!(world.any_process().receive_vec::<i32>().0, [before; 3]);
        sends.into_iter().for_each(|send| send.wait_without_status());
    });
}

/// With the arguments that MPI ignores left null.
fn collectives(world: &SimpleCommunicator) {
    let (rank, size) = (world.rank(), world.size() as usize);
    let (mut all, mut sum, mut two) = (vec![0_i32; size], 0.0, [rank; 2]);
    world.all_gather_into(&rank, &mut all[..]);
    world.all_to_all_into(&all.clone()[..], &mut all[..]);
    world.process_at_rank(0).broadcast_into(&mut two);
    mpi::request::scope(|scope| {
        world.immediate_all_reduce_into(scope, &1.0_f64, &mut sum, SystemOperation::sum()).wait()
    });
    assert_eq!((all, two, sum), (vec![rank; size], [0; 2], size as f64));

    let is_open_mpi = mpi::environment::library_version().unwrap().contains("Open MPI");
    let in_place = std::ptr::without_provenance(if is_open_mpi { 1 } else { usize::MAX });
    let mut gathered = vec![7_i32; size];
    // SAFETY: the buffers have the sizes that are given.
    unsafe {
        let (int, none, comm) =
            (ffi::RSMPI_INT32_T, ffi::RSMPI_DATATYPE_NULL, ffi::RSMPI_COMM_WORLD);
        match rank {
            0 => ffi::MPI_Gather(in_place, 99, none, gathered.as_mut_ptr().cast(), 1, int, 0, comm),
            _ => ffi::MPI_Gather(gathered.as_ptr().cast(), 1, int, null_mut(), 99, none, 0, comm),
        };
        assert_eq!(
            ffi::MPI_Send(gathered.as_ptr().cast(), 1, int, ffi::RSMPI_PROC_NULL, 0, comm),
            0
        );
        // An error comes back as it is, and we must not raise one of our own.
        let own = world.duplicate();
        ffi::MPI_Comm_set_errhandler(own.as_raw(), ffi::RSMPI_ERRORS_RETURN);
        assert_ne!(ffi::MPI_Send(null(), 1, none, 0, 0, own.as_raw()), 0);
    }
}

/// Each rank's messages have 1, 2, 3 and 4 values. Pairing them in the order in which their
/// receives end, or across communicators, would pair unequal sizes.
fn crossing_messages(world: &SimpleCommunicator) {
    let ([next, before], other) = (neighbours(world), world.duplicate());
    let (mut first, mut second, mut third) = ([0_u8; 4], [0_u8; 4], [0_u8; 4]);
    mpi::request::scope(|scope| {
        let early = world.any_process().immediate_receive_into(scope, &mut first);
        let late = world.process_at_rank(before).immediate_receive_into(scope, &mut second[..]);
        let apart = other.any_process().immediate_receive_into(scope, &mut third[..]);
        region!("three", { other.process_at_rank(next).send(&[0_u8; 3]) });
        region!("one", { world.process_at_rank(next).send(&[0_u8; 1]) });
        region!("two", { world.process_at_rank(next).send(&[0_u8; 2]) });
        region!("two", { late.wait_without_status() });
        region!("one", { mpi::request::wait_any(&mut vec![early]) });
        let mut pending = Err(apart);
        while let Err(request) = pending {
            pending = region!("three", { request.test() });
        }
        let send =
            region!("four", { world.process_at_rank(next).immediate_send(scope, &[0_u8; 4]) });
        region!("four", { world.any_process().receive_vec::<u8>() });
        send.wait();
    });
    world.barrier();
}

/// An empty slice of bytes has the address that is Open MPI's `MPI_IN_PLACE`. For two ranks.
fn empty_shares(world: &SimpleCommunicator) {
    let (root, mut all, mut own) = (world.process_at_rank(0), [0_u8; 2], [7_u8; 2]);
    if world.rank() == 0 {
        root.gather_varcount_into_root(&own, &mut PartitionMut::new(&mut all, [2, 0], [0, 2]));
        root.scatter_varcount_into_root(&Partition::new(&all, [2, 0], [0, 2]), &mut own);
    } else {
        root.gather_varcount_into(&Vec::<u8>::new());
        root.scatter_varcount_into(&mut Vec::<u8>::new());
    }
}

/// A reduction whose operation is a region.
fn own_operation(world: &SimpleCommunicator) {
    unsafe extern "C" fn keep(
        _: *mut c_void,
        _: *mut c_void,
        _: *mut i32,
        _: *mut ffi::MPI_Datatype,
    ) {
        region!("operation", {});
    }
    // SAFETY: the operation touches no data.
    let operation = unsafe { UnsafeUserOperation::commutative(keep) };
    world.all_reduce_into(&1.0_f64, &mut 0.0_f64, &operation);
}

/// Requests that end in unusual ways. For two ranks.
fn requests(world: &SimpleCommunicator) {
    static VALUE: i32 = 7;
    let (comm, other, value) = (world.as_raw(), 1 - world.rank(), &raw const VALUE);
    // SAFETY: each buffer holds one integer, and lives until its request has ended.
    unsafe {
        let (int, ignore, mut into) = (ffi::RSMPI_INT32_T, ffi::RSMPI_STATUS_IGNORE, 0_i32);
        let (value, into) = (value.cast(), (&raw mut into).cast());
        // Small sends are complete at once, so the library may give them all the same handle.
        let mut requests = [ffi::RSMPI_REQUEST_NULL; 4];
        for request in &mut requests {
            ffi::MPI_Isend(value, 1, int, other, 0, comm, request);
        }
        for _ in requests {
            ffi::MPI_Recv(into, 1, int, other, 0, comm, ignore);
        }
        ffi::MPI_Request_free(&raw mut requests[3]);
        ffi::MPI_Waitall(4, requests.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE);

        let [request, ..] = &mut requests;
        ffi::MPI_Irecv(into, 1, int, other, 1, comm, request);
        ffi::MPI_Cancel(request);
        ffi::MPI_Wait(request, ignore);

        ffi::MPI_Iallreduce(value, into, 1, int, ffi::RSMPI_SUM, comm, request);
        std::thread::sleep(Duration::from_millis(50));
        mark!("in flight");
        let mut is_done = 0;
        while is_done == 0 {
            ffi::MPI_Test(request, &raw mut is_done, ignore);
        }
    }
}

/// Rank 0 waits in the named call while rank 1 sleeps. For two ranks.
fn wait_in(call: &str, universe: &mut Universe) {
    let world = universe.world();
    if world.rank() == 1 {
        std::thread::sleep(Duration::from_millis(600));
    }
    match call {
        "MPI_Buffer_detach" if world.rank() == 0 => {
            universe.set_buffer_size(1 << 21);
            world.process_at_rank(1).buffered_send(&vec![0_u8; 1 << 20][..]);
            universe.detach_buffer();
        }
        "MPI_Buffer_detach" => drop(world.process_at_rank(0).receive_vec::<u8>()),
        // SAFETY: each array has a place for both ranks, and each buffer has room for both blocks.
        "MPI_Alltoallw" => unsafe {
            let (out, mut into, types) = ([0_i32; 2], [0_i32; 2], [ffi::RSMPI_INT32_T; 2]);
            let (counts, places) = ([1, 1], [0, 4]);
            let (counts, places, types) = (counts.as_ptr(), places.as_ptr(), types.as_ptr());
            let (out, into) = (out.as_ptr().cast(), into.as_mut_ptr().cast());
            ffi::MPI_Alltoallw(
                out,
                counts,
                places,
                types,
                into,
                counts,
                places,
                types,
                world.as_raw(),
            );
        },
        _ => panic!("there is no way to wait in {call}"),
    }
}

/// Starts this program again, once with each of the two calls. The children print and save nothing.
fn spawn(world: &SimpleCommunicator) {
    let child = || {
        let mut command = std::process::Command::new("/usr/bin/env");
        command.args(["HPC_TIMER_REPORT=off", "HPC_TIMER_OUT=", "HPC_TIMER_TRACE="]);
        command.arg(std::env::current_exe().unwrap()).arg("child");
        command
    };
    let root = world.process_at_rank(0);
    root.spawn(&child(), 1).unwrap().barrier();
    root.spawn_multiple(&[child(), child()], &[1, 1]).unwrap().barrier();
}

/// Gives each rank a profile of another size, so that they take different times to save.
fn grow_by_rank(world: &SimpleCommunicator) {
    (0..200 * world.rank()).for_each(|tag| region!("grown", tag = tag, {}));
}

fn main() {
    let name = std::env::args().nth(1).unwrap();
    if name == "only a worker" {
        // The main thread records nothing here, so the worker is the first thread of the trace.
        return std::thread::spawn(|| region!("work", {})).join().unwrap();
    }
    let mut universe = mpi::initialize().unwrap();
    let world = universe.world();
    let is_chosen = world.rank() == 1;
    if name == "config" {
        hpc_timer::Config::new().clock("os").out("chosen.json").apply().unwrap();
    }
    region!("all", { world.barrier() });
    match name.as_str() {
        "calls" => [point_to_point, collectives].into_iter().for_each(|calls| calls(&world)),
        "trees" | "config" => {
            region!("own", tag = world.rank() % 2, flops = 10, { region!("inner", {}) });
            (world.rank() == 2).then(|| region!("only on rank 2", {}));
        }
        "messages" => {
            for round in 0..3 {
                crossing_messages(&world);
                mark!("round");
                mark!("residual", 0.1_f64.powi(round));
                std::thread::sleep(Duration::from_millis(100));
            }
        }
        "every collective" => mpi_collectives::call_each(&world),
        "wait in" => wait_in(&std::env::args().nth(2).unwrap(), &mut universe),
        "child" => world.parent().unwrap().barrier(),
        "spawn" => spawn(&world),
        "requests" => requests(&world),
        "persistent" => mpi_waits::persistent(&world),
        "planted" => mpi_waits::planted(&world),
        "ping-pong" => mpi_waits::ping_pong(&world, 8000),
        "operation" => own_operation(&world),
        "empty shares" => empty_shares(&world),
        "late" if is_chosen => std::thread::sleep(Duration::from_secs(3)),
        "finish" if is_chosen => hpc_timer::finish(),
        "late" | "finish" | "after" => {}
        "wait" => {
            let _guard = region!("doomed");
            grow_by_rank(&world);
            std::fs::write(format!("ready.{}", world.rank()), std::process::id().to_string())
                .unwrap();
            std::thread::sleep(Duration::from_secs(100));
        }
        "panic" | "abort" | "exit" | "kill" => {
            let _guard = region!("doomed");
            grow_by_rank(&world);
            if is_chosen {
                std::thread::sleep(Duration::from_millis(1500));
                match name.as_str() {
                    "panic" => panic!("planted"),
                    "abort" => world.abort(9),
                    "exit" => std::process::exit(9),
                    // SAFETY: it takes a number.
                    _ => _ = unsafe { libc::raise(libc::SIGKILL) },
                }
            }
            world.barrier();
        }
        _ => panic!("there is no scenario {name}"),
    }
    if name == "after" {
        drop(universe);
        region!("after", {});
    }
    println!("done");
}
