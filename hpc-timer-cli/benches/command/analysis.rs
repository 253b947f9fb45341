//! `waits` and `replay` on made-up traces of 1,024 ranks, of two lengths. The longer needs 1.5 GB of disk.

use crate::support::Folder;
use crate::support::traces::Job;
use crate::{Cost, cost};
use fastrand::Rng;

const RANKS: usize = 1024;
const EVENTS: [u64; 2] = [10_000_000, 100_000_000];
const COMMANDS: [&str; 2] = ["waits t", "replay t --latency 1us --bandwidth 10GB/s"];

/// A stencil code: ten sweeps with their halos, and then a reduction.
fn stencil(job: &mut Job, random: &mut Rng) {
    for _ in 0..10 {
        job.ranks.iter_mut().for_each(|rank| _ = rank.work("sweep", random.u64(90_000..110_000)));
        job.exchange(1, 8192, 3000);
    }
    job.meet("MPI_Allreduce", None, 8, 20_000);
}

/// The hardest case. Nearly all events belong to messages, nearly every message makes a rank wait, and
/// two ranks were last in step long ago.
fn random_pairs(job: &mut Job, random: &mut Rng) {
    let mut order: Vec<usize> = (0..RANKS).collect();
    job.ranks.iter_mut().for_each(|rank| _ = rank.work("sweep", random.u64(..100_000)));
    for _ in 0..10 {
        random.shuffle(&mut order);
        order
            .as_chunks()
            .0
            .iter()
            .for_each(|&pair| job.message(pair, 65_536, random.u64(5000..9000)));
    }
}

/// Writing the traces keeps a file open for each rank.
#[allow(unsafe_code)]
fn allow_many_files() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get a valid pointer.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit);
        limit.rlim_cur = limit.rlim_max;
        libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit);
    }
}

pub fn run() {
    allow_many_files();
    println!(
        "Traces of {RANKS} ranks. The ratio is the time for an event, over that in the shorter trace"
    );
    for (name, step) in
        [("stencil", stencil as fn(&mut Job, &mut Rng)), ("random pairs", random_pairs)]
    {
        let mut first_rates: [Option<f64>; 2] = [None; 2];
        for wanted in EVENTS {
            let (folder, mut random) = (Folder::new(), Rng::with_seed(5));
            let mut job = Job::new(&folder.path("t"), RANKS);
            let events = |job: &Job| job.ranks.iter().map(|rank| rank.events).sum::<u64>();
            while events(&job) < wanted {
                step(&mut job, &mut random);
            }
            let events = events(&job) as f64;
            job.finish();
            for (command, first_rate) in COMMANDS.into_iter().zip(&mut first_rates) {
                let Cost { seconds, megabytes } = cost(folder.command(command));
                let ratio: f64 = seconds / events / *first_rate.get_or_insert(seconds / events);
                let command: &str = command.split(' ').next().unwrap_or_default();
                println!(
                    "  {name:12} {events:.1e} events  {command:6} {seconds:5.1} s {megabytes:5.0} MB  ratio {ratio:.2}"
                );
            }
        }
    }
}
