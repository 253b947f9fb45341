//! A planted delay before each kind of MPI call, and a program for the replay to predict.

use hpc_timer::region;
use mpi::collective::SystemOperation;
use mpi::ffi;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use std::hint::black_box;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Too large for any library to send before its receive is posted.
const LARGE: usize = 1 << 20;

/// Rank 1 comes late to each call. Each rank prints when it came, by the wall clock. For two ranks.
pub fn planted(world: &SimpleCommunicator) {
    let (is_late, other) = (world.rank() == 1, world.process_at_rank(1 - world.rank()));
    let (first, second) = (world.process_at_rank(0), world.process_at_rank(1));
    let mut lines = String::new();
    let mut case = |name: &str, call: &mut dyn FnMut()| {
        world.barrier();
        region!(name = name, {
            if is_late {
                region!("delay", { std::thread::sleep(Duration::from_millis(100)) });
            }
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
            call();
            lines += &format!("{name},{},{now}\n", world.rank());
        });
    };
    let (mut large, sum) = (vec![1_u8; LARGE], SystemOperation::sum());
    case("receive", &mut || if is_late { other.send(&1_u8) } else { _ = other.receive::<u8>() });
    case("probe", &mut || match is_late {
        true => other.send(&1_u8),
        false => _ = other.receive_vec::<u8>(),
    });
    case("wait", &mut || match is_late {
        true => other.send(&1_u8),
        false => _ = other.immediate_receive::<u8>().get(),
    });
    case("persistent", &mut || persistent(world));
    case("large send", &mut || match is_late {
        true => _ = other.receive_into(&mut large[..]),
        false => other.send(&large[..]),
    });
    case("synchronous send", &mut || match is_late {
        true => _ = other.receive::<u8>(),
        false => mpi::request::scope(|scope| {
            other.immediate_synchronous_send(scope, &1_u8).wait_without_status()
        }),
    });
    case("barrier", &mut || world.barrier());
    case("duplicate", &mut || _ = world.duplicate());
    case("allreduce", &mut || world.all_reduce_into(&1, &mut 0, sum));
    case("non-blocking allreduce", &mut || {
        let mut total = 0;
        mpi::request::scope(|scope| {
            world.immediate_all_reduce_into(scope, &1, &mut total, sum).wait_without_status()
        })
    });
    case("broadcast", &mut || second.broadcast_into(&mut 1));
    case("reduce", &mut || match is_late {
        true => first.reduce_into(&1, sum),
        false => first.reduce_into_root(&1, &mut 0, sum),
    });
    let reversed =
        world.split_by_color_with_key(mpi::topology::Color::with_value(0), -world.rank());
    case("scan", &mut || reversed.as_ref().unwrap().scan_into(&1, &mut 0, sum));
    std::fs::write(format!("arrivals.{}", world.rank()), lines).unwrap();
}

/// Each rank starts a send of one integer and a receive with room for four, twice.
pub fn persistent(world: &SimpleCommunicator) {
    let (comm, other) = (world.as_raw(), 1 - world.rank());
    let (value, mut room) = (7_i32, [0_i32; 4]);
    // SAFETY: the buffers have the sizes that are given, and outlive the requests.
    unsafe {
        let (int, mut requests) = (ffi::RSMPI_INT32_T, [ffi::RSMPI_REQUEST_NULL; 2]);
        let both = requests.as_mut_ptr();
        ffi::MPI_Recv_init(room.as_mut_ptr().cast(), 4, int, other, 3, comm, both);
        ffi::MPI_Send_init((&raw const value).cast(), 1, int, other, 3, comm, both.add(1));
        ffi::MPI_Startall(2, both);
        ffi::MPI_Waitall(2, both, ffi::RSMPI_STATUSES_IGNORE);
        ffi::MPI_Start(both);
        ffi::MPI_Start(both.add(1));
        ffi::MPI_Waitall(2, both, ffi::RSMPI_STATUSES_IGNORE);
        ffi::MPI_Request_free(both);
        ffi::MPI_Request_free(both.add(1));
    }
    assert_eq!(room, [7, 0, 0, 0]);
}

fn compute(steps: u32) {
    region!("compute", { black_box((0..steps).fold(1.0_f64, |it, _| (it + 2.0).sqrt())) });
}

/// Messages of many sizes there and back, from which the replay can fit a network. For two ranks.
pub fn ping_pong(world: &SimpleCommunicator, rounds: usize) {
    let (other, mut buffer) = (world.process_at_rank(1 - world.rank()), vec![1_u8; LARGE / 4]);
    for size in (0..rounds).map(|round| 8 << (round % 16)) {
        for sender in 0..2 {
            if world.rank() == sender {
                compute(500);
                other.send(&buffer[..size]);
            } else {
                other.receive_into(&mut buffer[..size]);
            }
        }
    }
}
