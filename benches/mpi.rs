//! What intercepting costs: `cargo bench --features mpi --bench mpi`. One process calls itself, so
//! that the calls are as short as MPI's can be. Then, how a trace of many messages exports.

#![allow(unsafe_code)]

#[path = "overhead/command.rs"]
mod command;

use mpi::ffi;
use mpi::traits::*;
use std::process::Command;
use std::time::Instant;

const CALLS: u32 = 2000;
const ROUNDS: usize = 301;

/// Each step makes so many calls.
fn compare(name: &str, calls: u32, bare: impl Fn(), intercepted: impl Fn()) {
    let time = |step: &dyn Fn()| {
        let start = Instant::now();
        (0..CALLS).for_each(|_| step());
        start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS * calls)
    };
    let mut rounds: Vec<(f64, f64)> =
        (0..ROUNDS).map(|_| (time(&bare), time(&intercepted))).collect();
    rounds.sort_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)));
    let (bare, intercepted) = rounds[ROUNDS / 2];
    println!(
        "  {name:<28} {bare:>4.0} ns bare, {:>3.0} ns more, {:.2}x",
        intercepted - bare,
        intercepted / bare
    );
}

/// Runs the body with the names bound to `PMPI_` functions, and then to `MPI_` ones.
macro_rules! compare {
    ($name:literal, $calls:literal, [$($alias:ident = $bare:ident | $timed:ident),+], $body:block) => {
        compare($name, $calls, compare!(@with $($alias $bare)+, $body), compare!(@with $($alias $timed)+, $body))
    };
    (@with $($alias:ident $function:ident)+, $body:block) => {
        // SAFETY: each buffer holds the one value that is named.
        || unsafe {
            $(let $alias = ffi::$function;)+
            $body;
        }
    };
}

fn send_messages(count: usize) {
    let universe = mpi::initialize().expect("MPI starts");
    let world = universe.world();
    let (own, mut room) = (world.this_process(), 0_u8);
    for _ in 0..count {
        mpi::point_to_point::send_receive_into(&1_u8, &own, &mut room, &own);
    }
}

fn exports() {
    for messages in [1_000_000, 10_000_000] {
        let folder = command::scratch();
        let mut child = Command::new(std::env::current_exe().expect("the benchmark has a path"));
        child.arg(messages.to_string()).env("HPC_TIMER_TRACE", folder.path().join("trace"));
        assert!(child.status().expect("the child starts").success());
        println!("{messages} messages");
        command::read_trace(folder.path(), messages, "messages");
    }
}

fn main() -> Result<(), hpc_timer::Error> {
    hpc_timer::Config::new().report("off").apply()?;
    match std::env::args().nth(1).and_then(|it| it.parse().ok()) {
        Some(count) => send_messages(count),
        None => {
            // First, since a child of a process that has started MPI would join its job.
            exports();
            calls();
        }
    }
    Ok(())
}

fn calls() {
    let _universe = mpi::initialize();
    // SAFETY: these are constants.
    let (comm, double, sum, no_status, no_request) = unsafe {
        (
            ffi::RSMPI_COMM_WORLD,
            ffi::RSMPI_DOUBLE,
            ffi::RSMPI_SUM,
            ffi::RSMPI_STATUS_IGNORE,
            ffi::RSMPI_REQUEST_NULL,
        )
    };
    let (value, mut result): (f64, f64) = (1.0, 0.0);
    let (out, into) = ((&raw const value).cast(), (&raw mut result).cast());

    println!(
        "An MPI call, on {}",
        mpi::environment::library_version().unwrap_or_default().lines().next().unwrap_or("")
    );
    compare!("Barrier", 1, [barrier = PMPI_Barrier | MPI_Barrier], { barrier(comm) });
    compare!("Allreduce", 1, [reduce = PMPI_Allreduce | MPI_Allreduce], {
        reduce(out, into, 1, double, sum, comm)
    });
    compare!("Sendrecv", 1, [both = PMPI_Sendrecv | MPI_Sendrecv], {
        both(out, 1, double, 0, 0, into, 1, double, 0, 0, comm, no_status)
    });
    compare!(
        "Irecv, Send and Wait, each",
        3,
        [post = PMPI_Irecv | MPI_Irecv, send = PMPI_Send | MPI_Send, wait = PMPI_Wait | MPI_Wait],
        {
            let mut request: ffi::MPI_Request = no_request;
            post(into, 1, double, 0, 0, comm, &raw mut request);
            send(out, 1, double, 0, 0, comm);
            wait(&raw mut request, no_status)
        }
    );
    let calls: Option<u64> = hpc_timer::snapshot().region("MPI_Send").map(|it| it.calls());
    assert_eq!(calls, Some(u64::from(CALLS) * ROUNDS as u64), "the calls were intercepted");
}
