//! What sampling costs, and whether it finds a planted split between two functions.

#[path = "../../tests/support/privileges.rs"]
mod privileges;

use crate::floors::floor;
use crate::{command, median, probes, seconds, shapes};
use hpc_timer::region;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;

const MECHANISMS: [&str; 2] = ["perf", "timer"];
const PAIRS: usize = 101;

pub fn run() {
    println!(
        "Sampling, as an ordinary user: the slowdown is the median of {PAIRS} pairs of threads"
    );
    for mechanism in MECHANISMS {
        for rate in ["on", "5kHz"] {
            crate::child(&["sampled", mechanism, "slowdown"], &[("SAMPLE", rate)]);
        }
    }
    crate::child(&["sampled", "perf", "probes"], &[("SAMPLE", "on"), ("CLOCK", "fast")]);
    crate::child(&["untimed", "counted"], &[("SAMPLE", "on"), ("BUDGET", "2%")]);

    println!(
        "The share of one of two functions, in two regions that alternate. Planted: 75% and 25%"
    );
    let (tool, folder) = (command::built(), command::scratch());
    let file: PathBuf = folder.path().join("run.json");
    for mechanism in MECHANISMS {
        for length in ["5", "5000"] {
            let settings = [("SAMPLE", "on"), ("OUT", file.to_str().expect("the path is text"))];
            crate::child(&["sampled", mechanism, length], &settings);
            let [first, second] = shares_of_one(&tool, &file);
            println!(
                "  {mechanism:<5} regions of about {length:>4} µs: {first:.1}% and {second:.1}%"
            );
        }
    }
}

pub fn child(mechanism: &str, what: &str) {
    if mechanism == "timer" {
        privileges::forbid_perf_events(libc::SECCOMP_RET_ERRNO | libc::EPERM as u32);
    }
    match what {
        "slowdown" => slowdown(mechanism),
        "probes" => probes::row(
            "sampled, a leaf",
            probes::measure_alone(1 << 16, &floor::<false>, &shapes::leaf),
        ),
        microseconds => planted(microseconds.parse().expect("a number")),
    }
}

/// A step takes a few nanoseconds, and the same in both functions. The constants keep them from being merged.
/// Each function starts from the last one's result, or the processor would overlap the two and change the split.
#[inline(always)]
fn chain(steps: u64, start: f64, constant: f64) -> f64 {
    black_box((0..black_box(steps)).fold(start, |value, _| (value + constant).sqrt()))
}

#[inline(never)]
fn one(steps: u64, start: f64) -> f64 {
    chain(steps, start, 1.3)
}

#[inline(never)]
fn other(steps: u64, start: f64) -> f64 {
    chain(steps, start, 1.7)
}

fn steps_per_microsecond() -> f64 {
    1.0 / (0..5).map(|_| seconds(|| _ = one(1_000_000, 1.0))).fold(f64::MAX, f64::min)
}

/// Only a thread that has met a probe is sampled, so one process can compare both kinds.
fn slowdown(mechanism: &str) {
    privileges::give_up_root();
    let steps = (40_000.0 * steps_per_microsecond()) as u64;
    let time = |is_sampled: bool| {
        let work = move || {
            let _guard = is_sampled.then(|| region!("work"));
            seconds(|| _ = one(steps, 1.0))
        };
        std::thread::spawn(work).join().expect("the thread ran")
    };
    let mut ratio: f64 = 0.0;
    let wall: f64 = seconds(|| ratio = median((0..PAIRS).map(|_| time(true) / time(false))));
    let rate: u32 =
        hpc_timer::snapshot().indexed().data.sampling.as_ref().expect("it sampled").rate_hz;
    println!(
        "  {mechanism:<5} {rate:>4} Hz: {:.2}% slower, and {:.2}% of a core for emptying the rings",
        100.0 * (ratio - 1.0),
        100.0 * seconds_of_our_threads() / wall
    );
}

fn seconds_of_our_threads() -> f64 {
    let threads = std::fs::read_dir("/proc/self/task").expect("this is Linux").flatten();
    let nanoseconds = threads.filter_map(|thread| {
        let read = |name: &str| std::fs::read_to_string(thread.path().join(name)).ok();
        read("comm").filter(|name| name.starts_with("hpc-timer-"))?;
        read("schedstat")?.split(' ').next()?.parse::<f64>().ok()
    });
    nanoseconds.sum::<f64>() / 1e9
}

fn planted(microseconds: u64) {
    let quarter: f64 = steps_per_microsecond() * microseconds as f64 / 4.0;
    let mut random: u64 = 1;
    for _ in 0..6_000_000 / microseconds {
        // Lengths that vary keep the calls from falling into step with the samples.
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let steps = (quarter * (0.5 + (random >> 56) as f64 / 256.0)) as u64;
        region!("first", { other(steps, one(3 * steps, 1.0)) });
        region!("second", { other(3 * steps, one(steps, 1.0)) });
    }
}

fn shares_of_one(tool: &Path, file: &Path) -> [f64; 2] {
    let output = Command::new(tool).args(["export", "-f", "folded", "-o", "-"]).arg(file).output();
    let stacks: String =
        String::from_utf8_lossy(&output.expect("the command starts").stdout).into_owned();
    ["first", "second"].map(|region| {
        let [one, other] = ["one", "other"].map(|function| {
            let stack: String = format!("{region};overhead::sampling::{function} ");
            let time =
                stacks.lines().find_map(|line| line.strip_prefix(&stack)?.parse::<f64>().ok());
            time.expect("both functions have samples")
        });
        100.0 * one / (one + other)
    })
}
