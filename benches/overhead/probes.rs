//! The cost of a region, as a multiple of its clock's floor.

use crate::floors::floor;
use crate::{median, seconds, shapes};
use std::sync::Barrier;

const REGIONS: usize = 64 * 1024;
const ROUNDS: usize = 101;

type Shape<'a> = &'a (dyn Fn(usize) + Sync);

/// The median nanoseconds of the shape, and its median ratio to the floor measured just before.
fn measure(floor: Shape, shape: Shape, in_step: &Barrier) -> (f64, f64) {
    let time = |run: Shape| -> f64 {
        in_step.wait();
        seconds(|| run(REGIONS)) * 1e9 / REGIONS as f64
    };
    let rounds: Vec<(f64, f64)> = (0..ROUNDS).map(|_| (time(floor), time(shape))).collect();
    (
        median(rounds.iter().map(|(_, shape)| *shape)),
        median(rounds.iter().map(|(floor, shape)| shape / floor)),
    )
}

/// On threads of their own, all at once. Gives the worst.
fn measure_on(threads: usize, floor: Shape, shape: Shape) -> (f64, f64) {
    let in_step = Barrier::new(threads);
    std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..threads).map(|_| scope.spawn(|| measure(floor, shape, &in_step))).collect();
        let results = workers.into_iter().map(|worker| worker.join().expect("the worker ran"));
        results.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a worker")
    })
}

fn row(name: &str, (nanoseconds, ratio): (f64, f64)) {
    println!("  {name:<34} {nanoseconds:>6.1} ns  {ratio:>5.2}x");
}

pub fn untimed(how: &str) {
    let _guard = hpc_timer::region!("caller");
    if how == "paused" {
        hpc_timer::pause();
    }
    let shapes: [(&str, Shape); 4] = [
        ("leaf", &shapes::leaf),
        ("8 deep", &shapes::nest),
        ("64 siblings", &shapes::siblings),
        ("with flops and bytes", &shapes::with_work),
    ];
    for (name, shape) in &shapes[..if how == "counted" { 4 } else { 1 }] {
        row(&format!("{how}, {name}"), measure(&floor::<false>, shape, &Barrier::new(1)));
    }
}

pub fn run(clock: &str) {
    let floor: Shape = if clock == "fenced" { &floor::<true> } else { &floor::<false> };
    let alone = |shape: Shape| measure(floor, shape, &Barrier::new(1));
    println!("A region on the {clock} clock, against two reads of it");
    row("two reads", alone(floor));
    row("leaf", alone(&shapes::leaf));
    row("8 deep", alone(&shapes::nest));
    row("64 siblings", alone(&shapes::siblings));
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
    row("recursion, 8 deep", alone(&shapes::recursive));

    let recorded = hpc_timer::snapshot().path(&["launch", "leaf"]).map(|leaf| leaf.calls());
    assert_eq!(recorded, Some((2 * ROUNDS * REGIONS) as u64), "the regions were recorded");
}
