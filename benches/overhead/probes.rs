//! The cost of a region, as a multiple of its clock's floor.

use crate::floors::floor;
use crate::{median, percentile, seconds, shapes};
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const REGIONS: usize = 64 * 1024;
const ROUNDS: usize = 501;

type Shape<'a> = &'a (dyn Fn(usize) + Sync);

pub struct Figures {
    nanoseconds: f64,
    /// The median, over rounds, of the ratio to the floor measured just before.
    ratio: f64,
    /// Of the rounds at the fifth percentile, when nothing else was using the core.
    quiet_ratio: f64,
}

fn measure(regions: usize, floor: Shape, shape: Shape, in_step: &Barrier) -> Figures {
    let time = |run: Shape| -> f64 {
        in_step.wait();
        seconds(|| run(regions)) * 1e9 / regions as f64
    };
    let (floors, shapes): (Vec<f64>, Vec<f64>) =
        (0..ROUNDS).map(|_| (time(floor), time(shape))).unzip();
    let quiet = |times: &[f64]| percentile(times.iter().copied(), 5);
    Figures {
        nanoseconds: median(shapes.iter().copied()),
        ratio: median(shapes.iter().zip(&floors).map(|(shape, floor)| shape / floor)),
        quiet_ratio: quiet(&shapes) / quiet(&floors),
    }
}

pub fn measure_alone(regions: usize, floor: Shape, shape: Shape) -> Figures {
    measure(regions, floor, shape, &Barrier::new(1))
}

/// On threads of their own, all at once. Gives the worst.
fn measure_on(threads: usize, floor: Shape, shape: Shape) -> Figures {
    let in_step = Barrier::new(threads);
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads)
            .map(|_| scope.spawn(|| measure(REGIONS, floor, shape, &in_step)))
            .collect();
        let results = workers.into_iter().map(|worker| worker.join().expect("the worker ran"));
        results.max_by(|a, b| a.ratio.total_cmp(&b.ratio)).expect("there is a worker")
    })
}

pub fn row(name: &str, Figures { nanoseconds, ratio, quiet_ratio }: Figures) {
    println!("  {name:<36} {nanoseconds:>6.1} ns  {ratio:>5.2}x   quiet {quiet_ratio:.2}x");
}

pub fn untimed(how: &str) {
    let _guard = hpc_timer::region!("caller");
    if how == "paused" {
        hpc_timer::pause();
    }
    let shapes: [(&str, Shape); 6] = [
        ("leaf", &shapes::leaf),
        ("8 deep", &shapes::nest),
        ("64 siblings", &shapes::siblings),
        ("recursion, 8 deep", &shapes::recursive),
        ("with flops and bytes", &shapes::with_work),
        ("with a tag", &shapes::with_tag),
    ];
    for (name, shape) in &shapes[..if how == "counted" { 6 } else { 1 }] {
        row(&format!("{how}, {name}"), measure_alone(REGIONS, &floor::<false>, shape));
    }
    if how == "counted" {
        row("counted, 16 in random order", in_random_order(&floor::<false>));
    }
}

/// The cost of the regions alone, without that of choosing among them.
fn in_random_order(floor: Shape) -> Figures {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    let states = std::iter::successors(Some(1), next).take(REGIONS);
    let order: Vec<u8> = states.map(|state| (state >> 56) as u8).collect();
    let jumps: Figures = measure_alone(REGIONS, floor, &|regions| shapes::jumps(regions, &order));
    let both: Figures =
        measure_alone(REGIONS, floor, &|regions| shapes::in_random_order(regions, &order));
    Figures {
        nanoseconds: both.nanoseconds - jumps.nanoseconds,
        ratio: both.ratio - jumps.ratio,
        quiet_ratio: both.quiet_ratio - jumps.quiet_ratio,
    }
}

/// The cost of a leaf inside a region of its own thread, while another thread does nothing but `beside`.
fn leaf_beside(floor: Shape, beside: Shape) -> Figures {
    let _guard = hpc_timer::region!("own work");
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                beside(100);
            }
        });
        let figures: Figures = measure_alone(REGIONS, floor, &shapes::leaf);
        is_done.store(true, Relaxed);
        figures
    })
}

pub fn run(clock: &str) {
    let floor: Shape = if clock == "fenced" { &floor::<true> } else { &floor::<false> };
    let alone = |shape: Shape| measure_alone(REGIONS, floor, shape);
    println!("A region on the {clock} clock, against two reads of it");
    row("two reads", alone(floor));
    row("leaf", alone(&shapes::leaf));
    row("8 deep", alone(&shapes::nest));
    row("64 siblings", alone(&shapes::siblings));
    row("16 in random order", in_random_order(floor));
    row("2 threads", measure_on(2, floor, &shapes::leaf));
    let attached = hpc_timer::region!("launch", parallel, { measure_on(2, floor, &shapes::leaf) });
    row("2 threads under a parallel region", attached);
    let given = hpc_timer::region!("launch", {
        let parent = hpc_timer::context();
        measure_on(2, floor, &|regions| shapes::with_parent(regions, parent))
    });
    row("2 threads with parent =", given);
    row("leaf with flops and bytes", alone(&shapes::with_work));
    row("leaf with a tag", alone(&shapes::with_tag));
    row("leaf with a text as its tag", alone(&shapes::with_text_tag));
    row("leaf with a name made at run time", alone(&shapes::with_made_name));
    row("measured call", alone(&shapes::measured));
    row("future, polled once", alone(&shapes::futures));
    row("recursion, 8 deep", alone(&shapes::recursive));
    row("parallel region", alone(&shapes::launches));
    row("parallel region, nested", alone(&shapes::nested_launches));
    row("leaf beside another thread's leaves", leaf_beside(floor, &shapes::leaf));
    row("leaf beside another's launches", leaf_beside(floor, &shapes::launches));

    let recorded = hpc_timer::snapshot().path(&["launch", "leaf"]).map(|leaf| leaf.calls());
    assert_eq!(recorded, Some((2 * ROUNDS * REGIONS) as u64), "the regions were recorded");
}
