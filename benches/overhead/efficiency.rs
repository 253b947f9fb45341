//! A launcher's efficiency and the flat profile's work, against the processor time, over many shapes.

use hpc_timer::{Profile, context, region};
use rayon::prelude::*;
use std::hint::black_box;
use std::time::{Duration, Instant};

const THREADS: usize = 2;
const ROUNDS: usize = 15;
/// A round repeats its shape for so long.
const ROUND: Duration = Duration::from_millis(60);

/// Each shape runs inside a `parallel` region. Its numbers are roughly microseconds of work.
const SHAPES: [(&str, fn()); 17] = [
    ("two equal tasks", || tasks(&[10_000; 2])),
    ("the same, and an empty timed call", || {
        tasks(&[10_000; 2]);
        region!("halo", {});
    }),
    ("tasks of 9 to 1", || tasks(&[18_000, 2000])),
    ("the same, launched by a pool's thread", || rayon::scope(|_| tasks(&[18_000, 2000]))),
    ("the same, inside a timed helper", || region!("helper", { tasks(&[18_000, 2000]) })),
    ("three equal tasks", || tasks(&[7000; 3])),
    ("200 small tasks", || tasks(&[100; 200])),
    ("serial work, then two tasks", || {
        compute(10_000);
        tasks(&[10_000; 2]);
    }),
    ("the same, with the serial work timed", || {
        region!("halo", { compute(10_000) });
        tasks(&[10_000; 2]);
    }),
    ("two fresh threads, of 2 to 1", || {
        std::thread::scope(|scope| _ = [20_000, 10_000].map(|it| scope.spawn(move || task(it))));
    }),
    ("a fresh thread, beside the launcher's task", || beside(|| task(10_000))),
    ("a fresh thread, beside untimed work", || beside(|| compute(10_000))),
    ("nested loops, with `parent =`", || nested(&[500, 3000, 1000, 200, 2000])),
    ("nested `parallel` loops", || {
        [500, 3000, 1000, 200, 2000].par_iter().for_each(|&length| {
            region!("block", parallel, { tasks(&[length; 6]) });
        });
    }),
    ("recursive `join`", || halves(6)),
    ("two tasks of 1 ms", || tasks(&[1000; 2])),
    ("two tasks of 30 us", || tasks(&[30; 2])),
];

fn compute(microseconds: u64) {
    black_box((0..150 * microseconds).fold(black_box(2.0_f64), |value, _| (value + 1.0).sqrt()));
}

fn task(microseconds: u64) {
    region!("task", { compute(microseconds) });
}

fn tasks(lengths: &[u64]) {
    lengths.par_iter().with_max_len(1).for_each(|&length| task(length));
}

fn beside(own_work: fn()) {
    std::thread::scope(|scope| {
        scope.spawn(|| task(20_000));
        own_work();
    });
}

fn nested(lengths: &[u64]) {
    let top = context();
    lengths.par_iter().for_each(|&length| {
        let _guard = region!("block", parent = top);
        let block = context();
        (0..6).into_par_iter().for_each(|_| region!("row", parent = block, { compute(length) }));
    });
}

fn halves(depth: u32) {
    let _guard = region!("halves");
    match depth {
        0 => compute(300),
        _ => _ = rayon::join(|| halves(depth - 1), || halves(depth - 1)),
    }
}

/// Gives the round's profile, and the time of one repeat.
fn round(shape: fn()) -> (Profile, Duration) {
    hpc_timer::reset();
    let (start, mut repeats): (Instant, u32) = (Instant::now(), 0);
    while start.elapsed() < ROUND {
        region!("launcher", parallel, { shape() });
        repeats += 1;
    }
    let each: Duration = start.elapsed() / repeats;
    (hpc_timer::snapshot(), each)
}

pub fn run() {
    rayon::ThreadPoolBuilder::new().num_threads(THREADS).build_global().expect("no pool is there");
    println!("Shapes on {THREADS} threads, each in the fastest of {ROUNDS} rounds");
    println!("  {:<44} efficiency  processors busy  work / processor time", "");
    // The shapes take turns, so that a disturbance does not spoil all the rounds of one.
    let mut fastest: [(Profile, Duration); SHAPES.len()] = SHAPES.map(|(_, shape)| round(shape));
    for _ in 1..ROUNDS {
        for (best, (_, shape)) in fastest.iter_mut().zip(SHAPES) {
            let next: (Profile, Duration) = round(shape);
            *best = std::cmp::min_by_key(next, best.clone(), |it| it.1);
        }
    }
    for ((name, _), (profile, _)) in SHAPES.iter().zip(&fastest) {
        let run = &profile.indexed().data.run;
        let used_ns: u128 = run.user_ns.zip(run.system_ns).map_or(0, |(a, b)| a + b);
        let work_ns: u128 = profile.indexed().data.paths.iter().map(|it| it.working_ns()).sum();
        let efficiency: Option<f64> = profile.region("launcher").and_then(|it| it.efficiency());
        println!(
            "  {name:<44} {:>10} {:>15.0}% {:>22.2}",
            efficiency.map_or("none".to_owned(), |it| format!("{:.0}%", 100.0 * it)),
            100.0 * used_ns as f64 / (THREADS as f64 * run.wall_ns as f64),
            work_ns as f64 / used_ns as f64,
        );
    }
}
