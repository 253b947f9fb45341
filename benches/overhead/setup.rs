//! What the first probe of a process takes, since it sets the timer up.

use crate::command::scratch;
use crate::{figure_from, percentile, seconds};

const PROCESSES: usize = 41;

pub fn first_probe() {
    println!("{}", seconds(|| hpc_timer::region!("first", {})));
}

pub fn run() {
    let folder = scratch();
    println!("The first probe: the median of {PROCESSES} processes, and the least");
    for (name, settings) in [
        ("default", &[][..]),
        ("with a budget", &[("BUDGET", "2%")]),
        ("with the os counters", &[("COUNTERS", "os")]),
        ("with a perf event", &[("COUNTERS", "task-clock")]),
        ("traced", &[("TRACE", folder.path().to_str().expect("it is text"))]),
    ] {
        let times: Vec<f64> =
            (0..PROCESSES).map(|_| figure_from(&["first probe"], settings)).collect();
        let [median, least] = [50, 0].map(|it| percentile(times.iter().copied(), it) * 1e3);
        println!("  {name:<22} {median:>6.2} ms  {least:>6.2} ms");
    }
}
