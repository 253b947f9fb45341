//! The replay against SimGrid's, on programs for which their models coincide. SimGrid charges the latency
//! to the network and not to the ranks, and lets transfers share a link where ours queue for it.

mod support;

use std::fmt::Write;
use support::Folder;
use support::traces::Job;

const RANKS: usize = 8;

/// A program, both as our trace and as SimGrid's list of actions for each rank.
struct Program {
    job: Job,
    actions: Vec<String>,
    random: fastrand::Rng,
}

impl Program {
    fn act(&mut self, rank: usize, action: String) {
        writeln!(self.actions[rank], "{rank} {action}").unwrap();
    }

    /// A host does one operation in a nanosecond.
    fn compute(&mut self, rank: usize) {
        let length = self.random.u64(..2_000_000);
        self.job.ranks[rank].work("compute", length);
        self.act(rank, format!("compute {length}"));
    }

    fn message(&mut self, [from, to]: [usize; 2], bytes: u64) {
        self.job.message([from, to], bytes, 1);
        self.act(from, format!("send {to} 0 {bytes} 6"));
        self.act(to, format!("recv {from} 0 {bytes} 6"));
    }

    /// Non-blocking transfers, with work between their start and their end if `overlaps`.
    fn at_once(&mut self, transfers: &[[usize; 2]], bytes: u64, overlaps: bool) {
        let mut requests = vec![Vec::new(); RANKS];
        for &[from, to] in transfers {
            requests[to].push(self.job.ranks[to].start_receive(from, bytes));
            requests[from].push(self.job.ranks[from].start_send(to, bytes));
            self.act(to, format!("irecv {from} 0 {bytes} 6"));
            self.act(from, format!("isend {to} 0 {bytes} 6"));
        }
        (0..RANKS).filter(|_| overlaps).for_each(|rank| self.compute(rank));
        let end = self.job.latest() + 1;
        for (rank, own) in requests.iter().enumerate() {
            self.job.ranks[rank].call("MPI_Waitall", end, own);
            self.act(rank, "waitall".to_owned());
        }
    }
}

fn random_pairs(program: &mut Program) {
    let (from, distance) = (program.random.usize(..RANKS), program.random.usize(1..RANKS));
    let bytes = program.random.u64(70_000..2_000_000);
    program.compute(from);
    program.message([from, (from + distance) % RANKS], bytes);
}

fn eager_token(program: &mut Program) {
    for rank in 0..RANKS {
        program.compute(rank);
        program.message([rank, (rank + 1) % RANKS], 20_000);
    }
}

fn overlapped_shift(program: &mut Program) {
    (0..RANKS).for_each(|rank| program.compute(rank));
    program.at_once(&Vec::from_iter((0..RANKS).map(|it| [it, (it + 1) % RANKS])), 1_000_000, true);
}

fn crowded_gather(program: &mut Program) {
    program.compute(0);
    program.at_once(&Vec::from_iter((1..RANKS).map(|it| [it, 0])), 1_000_000, false);
}

/// Each host has a link of 1 GB/s each way to one switch.
fn platform(latency_us: f64) -> String {
    format!(
        r#"<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
<cluster id="c" prefix="h" suffix="" radical="0-{}" speed="1Gf" bw="1GBps" lat="{}us" sharing_policy="SPLITDUPLEX"/>
</platform>"#,
        RANKS - 1,
        latency_us / 2.0
    )
}

#[test]
#[ignore = "it needs SimGrid; tests/interop/run runs it"]
fn the_replay_agrees_with_simgrid_within_two_percent() {
    let cases = [
        ("random pairs", random_pairs as fn(&mut Program), 500.0),
        ("eager token", eager_token, 500.0),
        ("overlapped shift", overlapped_shift, 2.0),
        ("crowded gather", crowded_gather, 2.0),
    ];
    for (name, step, latency_us) in cases {
        let folder = Folder::new();
        let (job, actions) = (Job::new(&folder.path("t"), RANKS), vec![String::new(); RANKS]);
        let mut program = Program { job, actions, random: fastrand::Rng::with_seed(1) };
        (0..200).for_each(|_| step(&mut program));
        program.job.finish();
        for (rank, actions) in program.actions.iter().enumerate() {
            folder
                .write(&format!("rank{rank}"), format!("{rank} init\n{actions}{rank} finalize\n"));
        }
        for (file, prefix) in [("list", "rank"), ("hosts", "h")] {
            folder.write(file, String::from_iter((0..RANKS).map(|it| format!("{prefix}{it}\n"))));
        }
        folder.write("net.xml", platform(latency_us));
        let options = format!(
            "-np {RANKS} -platform net.xml -hostfile hosts -replay list --cfg=network/model:CM02 \
             --cfg=network/crosstraffic:0 --cfg=network/TCP-gamma:0 --cfg=smpi/async-small-thresh:65536"
        );
        let output = std::process::Command::new("smpirun")
            .args(options.split(' '))
            .current_dir(&folder.0)
            .output();
        let log = String::from_utf8(output.expect("SimGrid is installed").stderr).unwrap();
        let (_, time) = log.rsplit_once("Simulation time ").unwrap_or_else(|| panic!("{log}"));
        let theirs: f64 = time.split_whitespace().next().unwrap().parse().unwrap();

        let json = folder.json(&format!(
            "replay t --latency {latency_us}us --bandwidth 1GB/s --eager-limit 64KiB"
        ));
        let ours = json["predicted_s"].as_f64().unwrap();
        println!(
            "{name}: {ours:.6} s, against SimGrid's {theirs:.6} s ({:+.3}%)",
            100.0 * (ours / theirs - 1.0)
        );
        assert!((ours / theirs - 1.0).abs() < 0.02, "{name}");
    }
}
