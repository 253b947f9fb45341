//! A planted imbalance, and its cure. Row `i` of a triangle has `i` entries, so equal shares of
//! the rows are unequal shares of the work: on two threads, a quarter and three quarters.

use hpc_timer::{Config, region, timed};
use rayon::prelude::*;

const BODIES: usize = 4000;
const THREADS: usize = 2;

/// The potential of each body in the field of all those before it.
fn potentials(positions: &[f64], out: &mut [f64], rows_per_task: usize) {
    out.par_chunks_mut(rows_per_task).with_max_len(1).enumerate().for_each(|(task, out)| {
        let guard = region!("rows");
        for (i, out) in (task * rows_per_task..).zip(out) {
            *out = positions[..i].iter().map(|other| 1.0 / (positions[i] - other)).sum();
            guard.add_flops(3 * i);
        }
    });
}

#[timed(parallel)]
fn equal_shares(positions: &[f64], out: &mut [f64]) {
    potentials(positions, out, BODIES / THREADS);
}

#[timed(parallel)]
fn small_tasks(positions: &[f64], out: &mut [f64]) {
    potentials(positions, out, 50);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    Config::new().report("tree,threads").apply()?;
    let pool = rayon::ThreadPoolBuilder::new().thread_name(|index| format!("worker {index}"));
    pool.num_threads(THREADS).build_global()?;

    let positions: Vec<f64> = (0..BODIES).map(|i| i as f64).collect();
    let (mut first, mut second) = (vec![0.0; BODIES], vec![0.0; BODIES]);
    for _ in 0..50 {
        equal_shares(&positions, &mut first);
        small_tasks(&positions, &mut second);
    }
    assert_eq!(first, second);
    Ok(())
}
