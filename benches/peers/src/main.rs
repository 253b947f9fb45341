//! hpc-timer beside its peers: `cargo run --release --manifest-path benches/peers/Cargo.toml`.
//!
//! Each timer runs each shape in a process of its own, in rounds that take turns with both floors.

#[path = "../../overhead/floors.rs"]
mod floors;
mod timers;

use floors::floor;
use std::process::Command;
use std::sync::Barrier;
use std::time::Instant;
use timers::{SHAPES, TIMERS, Timer};

const REGIONS: usize = 64 * 1024;
const ROUNDS: usize = 61;
const PROCESSES: usize = 5;
const TABLES: [&str; 4] = [
    "A region, as a multiple of two unfenced clock reads",
    "A region, as a multiple of two fenced clock reads",
    "Processor time of all threads for one region, in ns",
    "Peak memory after 4 million regions a thread, in MB",
];

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn processor_seconds(clock: libc::clockid_t) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it fills in a local.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

fn peak_megabytes() -> f64 {
    let status: String = std::fs::read_to_string("/proc/self/status").expect("this needs Linux");
    let line: &str =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("VmHWM is there");
    line.trim().trim_end_matches(" kB").parse::<f64>().expect("a number") * 1024.0 / 1e6
}

/// One round's seconds, and the processor time that its floors took.
struct Round {
    floors: [f64; 2],
    shape: f64,
    floors_processor: f64,
}

/// A figure for each of `TABLES`.
fn measure(timer: &Timer, shape: usize) -> [f64; 4] {
    let threads: usize = if SHAPES[shape] == "2 threads" { 2 } else { 1 };
    let mut random = fastrand::Rng::with_seed(1);
    let order: Vec<u8> = (0..REGIONS).map(|_| random.u8(..64)).collect();
    let in_step = Barrier::new(threads);
    let seconds = |action: &dyn Fn()| -> f64 {
        in_step.wait();
        let start = Instant::now();
        action();
        start.elapsed().as_secs_f64()
    };
    let round = |_| {
        let before: f64 = processor_seconds(libc::CLOCK_THREAD_CPUTIME_ID);
        let floors: [f64; 2] =
            [seconds(&|| floor::<false>(REGIONS)), seconds(&|| floor::<true>(REGIONS))];
        let floors_processor: f64 = processor_seconds(libc::CLOCK_THREAD_CPUTIME_ID) - before;
        let shape: f64 = seconds(&|| timer.shapes[shape](&order));
        (timer.after_round)();
        Round { floors, shape, floors_processor }
    };

    let before: f64 = processor_seconds(libc::CLOCK_PROCESS_CPUTIME_ID);
    let running = (timer.start)();
    let rounds: Vec<Round> = std::thread::scope(|scope| {
        let work = || (0..ROUNDS).map(round).collect::<Vec<Round>>();
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        work()
            .into_iter()
            .chain(others.into_iter().flat_map(|it| it.join().expect("it ran")))
            .collect()
    });
    drop(running);
    let floors_processor: f64 = rounds.iter().map(|round| round.floors_processor).sum();
    let processor: f64 =
        processor_seconds(libc::CLOCK_PROCESS_CPUTIME_ID) - before - floors_processor;
    let [fast, fenced] = [0, 1].map(|at| median(rounds.iter().map(|it| it.shape / it.floors[at])));
    [fast, fenced, processor * 1e9 / (rounds.len() * REGIONS) as f64, peak_megabytes()]
}

fn measure_in_child(timer: usize, shape: usize) -> Vec<f64> {
    let mut child = Command::new(std::env::current_exe().expect("the benchmark has a path"));
    child
        .args([timer.to_string(), shape.to_string()])
        .env_clear()
        .env("HOTPATH_METRICS_SERVER_OFF", "1");
    let output = child.output().expect("the child starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let stdout = String::from_utf8_lossy(&output.stdout);
    let figures: &str = stdout.lines().last().expect("the child gave its figures");
    figures.split(' ').map(|figure| figure.parse().expect("a number")).collect()
}

fn main() {
    let arguments: Vec<usize> =
        std::env::args().skip(1).map(|it| it.parse().expect("no arguments")).collect();
    if let [timer, shape] = arguments[..] {
        return println!("\n{}", measure(&TIMERS[timer], shape).map(|it| it.to_string()).join(" "));
    }
    // By process, timer, shape and table.
    let timer_row = |timer| (0..SHAPES.len()).map(|shape| measure_in_child(timer, shape)).collect();
    let pass = |_| (0..TIMERS.len()).map(timer_row).collect();
    let results: Vec<Vec<Vec<Vec<f64>>>> = (0..PROCESSES).map(pass).collect();
    for (table, title) in TABLES.into_iter().enumerate() {
        println!("\n{title}\n{:18}{}", "", SHAPES.map(|shape| format!("{shape:>14}")).concat());
        for (timer, Timer { name, .. }) in TIMERS.iter().enumerate() {
            let figure =
                |shape: usize| median(results.iter().map(|pass| pass[timer][shape][table]));
            let digits: usize = if table < 2 { 2 } else { 0 };
            let cells = (0..SHAPES.len()).map(|shape| format!("{:>14.digits$}", figure(shape)));
            println!("{name:18}{}", cells.collect::<String>());
        }
    }
}
