//! What timing costs: `cargo bench --bench overhead [-- probes|memory|snapshots|kernels]`.
//!
//! Settings last for a process, so each measurement runs in a child.

mod floors;
mod kernels;
mod probes;
mod scale;
mod shapes;

use std::process::Command;
use std::time::Instant;

fn seconds(action: impl FnOnce()) -> f64 {
    let start = Instant::now();
    action();
    start.elapsed().as_secs_f64()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn child(arguments: &[&str], clock: &str) {
    let mut command = Command::new(std::env::current_exe().expect("the benchmark has a path"));
    command
        .arg("child")
        .args(arguments)
        .env("HPC_TIMER_CLOCK", clock)
        .env("HPC_TIMER_REPORT", "off");
    assert!(command.status().expect("the child starts").success(), "{arguments:?} failed");
}

fn part(name: &str) {
    match name {
        "probes" => {
            ["fenced", "fast"].into_iter().for_each(|clock| child(&["probes", clock], clock))
        }
        "memory" => child(&["memory"], "fast"),
        "snapshots" => {
            println!("A snapshot");
            for size in [["64", "1000"], ["640", "1000"], ["64", "10000"]] {
                child(&["snapshot", size[0], size[1], "idle"], "fenced");
            }
            child(&["snapshot", "2", "1000", "busy"], "fenced");
        }
        "kernels" => kernels::run(),
        _ => panic!("`{name}` is not one of probes, memory, snapshots and kernels"),
    }
}

fn main() {
    const { assert!(hpc_timer::ENABLED, "the benchmark needs the `timing` feature") };
    let arguments: Vec<String> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    let number = |text: &str| -> usize { text.parse().expect("a number") };
    match arguments.iter().map(String::as_str).collect::<Vec<&str>>()[..] {
        ["child", "probes", clock] => probes::run(clock),
        ["child", "memory"] => scale::memory(),
        ["child", "snapshot", threads, paths, state] => {
            scale::snapshot(number(threads), number(paths), state)
        }
        [] => ["probes", "memory", "snapshots", "kernels"].into_iter().for_each(part),
        ref parts => parts.iter().copied().for_each(part),
    }
}
