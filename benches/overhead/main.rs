//! What timing costs: `cargo bench --bench overhead [-- PART…]`, with the parts in `PARTS`.
//!
//! Settings last for a process, so each measurement runs in a child.

mod accuracy;
mod command;
mod counters;
mod efficiency;
mod floors;
mod footprint;
mod kernels;
mod probes;
mod sampling;
mod scale;
mod setup;
mod shapes;
mod trace;

use std::process::Command;
use std::time::Instant;

const PARTS: [&str; 12] = [
    "probes",
    "estimate",
    "budget",
    "counters",
    "trace",
    "sampling",
    "setup",
    "efficiency",
    "memory",
    "snapshots",
    "footprint",
    "kernels",
];

fn seconds(action: impl FnOnce()) -> f64 {
    let start = Instant::now();
    action();
    start.elapsed().as_secs_f64()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    percentile(values, 50)
}

fn percentile(values: impl Iterator<Item = f64>, percent: usize) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}

/// `settings` are `HPC_TIMER_*` variables, without that prefix.
fn child(arguments: &[&str], settings: &[(&str, &str)]) {
    let status = child_command(arguments, settings).status().expect("the child starts");
    assert!(status.success(), "{arguments:?} failed");
}

/// Runs a child that prints one number.
fn figure_from(arguments: &[&str], settings: &[(&str, &str)]) -> f64 {
    let output = child_command(arguments, settings).output().expect("the child starts");
    String::from_utf8_lossy(&output.stdout).trim().parse().expect("it prints a number")
}

fn child_command(arguments: &[&str], settings: &[(&str, &str)]) -> Command {
    let mut command = Command::new(std::env::current_exe().expect("the benchmark has a path"));
    command.arg("child").args(arguments).env("HPC_TIMER_REPORT", "off");
    command.envs(settings.iter().map(|(name, value)| (format!("HPC_TIMER_{name}"), value)));
    command
}

fn part(name: &str) {
    const CLOCKS: [&str; 2] = ["fenced", "fast"];
    match name {
        "probes" => {
            CLOCKS.into_iter().for_each(|clock| child(&["probes", clock], &[("CLOCK", clock)]));
            println!("A region that is not timed, against two reads of the fast clock");
            child(&["untimed", "counted"], &[("BUDGET", "2%")]);
            child(&["untimed", "filtered out"], &[("FILTER", "nothing")]);
            child(&["untimed", "paused"], &[]);
            let mut silent: Command = child_command(&["untimed", "switched off"], &[]);
            assert!(silent.env("HPC_TIMER", "off").status().is_ok_and(|it| it.success()));
        }
        "estimate" => {
            CLOCKS.into_iter().for_each(|clock| child(&["estimate", clock], &[("CLOCK", clock)]))
        }
        "budget" => {
            println!("100,000,000 calls of a function of about 200 ns");
            child(&["budget", "every call timed"], &[]);
            child(&["budget", "budget of 2%"], &[("BUDGET", "2%")]);
        }
        "counters" => {
            for setting in counters::SETTINGS {
                child(&["counters", setting], &[("COUNTERS", setting)]);
            }
            child(&["estimate", "os counters"], &[("COUNTERS", "os")]);
            child(
                &["budget", "budget of 2%, with the os counters"],
                &[("BUDGET", "2%"), ("COUNTERS", "os")],
            );
        }
        "trace" => trace::run(),
        "sampling" => sampling::run(),
        "setup" => setup::run(),
        "efficiency" => child(&["efficiency"], &[]),
        "memory" => child(&["memory"], &[]),
        "snapshots" => {
            println!("A snapshot");
            for [threads, paths] in [["64", "1000"], ["640", "1000"], ["64", "10000"]] {
                child(&["snapshot", threads, paths, "idle"], &[]);
            }
            child(&["snapshot", "2", "1000", "busy"], &[]);
        }
        "footprint" => footprint::run(),
        "kernels" => kernels::run(),
        _ => panic!("`{name}` is not one of {PARTS:?}"),
    }
}

fn main() {
    const { assert!(hpc_timer::ENABLED, "the benchmark needs the `timing` feature") };
    let arguments: Vec<String> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    let number = |text: &str| -> usize { text.parse().expect("a number") };
    match arguments.iter().map(String::as_str).collect::<Vec<&str>>()[..] {
        ["child", "probes", clock] => probes::run(clock),
        ["child", "untimed", how] => probes::untimed(how),
        ["child", "estimate", setting] => accuracy::estimate(setting),
        ["child", "budget", how] => accuracy::budget(how),
        ["child", "counters", setting] => counters::run(setting),
        ["child", "traced"] => trace::serve(),
        ["child", "short threads", how] => trace::short_threads(how),
        ["child", "among paths", side] => trace::after_paths(number(side)),
        ["child", "sampled", mechanism, what] => sampling::child(mechanism, what),
        ["child", "first probe"] => setup::first_probe(),
        ["child", "efficiency"] => efficiency::run(),
        ["child", "memory"] => scale::memory(),
        ["child", "snapshot", threads, paths, state] => {
            scale::snapshot(number(threads), number(paths), state)
        }
        [] => PARTS.into_iter().for_each(part),
        ref parts => parts.iter().copied().for_each(part),
    }
}
