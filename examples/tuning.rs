//! The heat equation of `docs/tuning.md`, at each stage from slow to fast. The argument is the stage,
//! from 0 to 3.

use hpc_timer::{region, timed};
use rayon::prelude::*;

const N: usize = 2100;
const STEPS: usize = 40;

fn stencil(grid: &[f64], at: usize) -> f64 {
    0.25 * (grid[at - N] + grid[at - 1] + grid[at + 1] + grid[at + N])
}

fn sweep_row(grid: &[f64], (row, out): (usize, &mut [f64])) {
    let [above, here, below] = [row - 1, row, row + 1].map(|it| &grid[it * N..][..N]);
    for column in 1..N - 1 {
        out[column] = 0.25 * (above[column] + here[column - 1] + here[column + 1] + below[column]);
    }
}

#[timed(flops = 4 * (N - 2).pow(2), bytes = 16 * (N - 2).pow(2), parallel)]
fn sweep(grid: &[f64], next: &mut [f64], stage: u32) {
    match stage {
        0 => {
            for column in 1..N - 1 {
                (1..N - 1).for_each(|row| next[row * N + column] = stencil(grid, row * N + column));
            }
        }
        1 | 2 => (1..).zip(next[N..N * (N - 1)].chunks_mut(N)).for_each(|it| sweep_row(grid, it)),
        _ => next[N..N * (N - 1)].par_chunks_mut(64 * N).enumerate().for_each(|(block, rows)| {
            let _guard = region!("rows");
            (1 + 64 * block..).zip(rows.chunks_mut(N)).for_each(|it| sweep_row(grid, it));
        }),
    }
}

#[timed]
fn solve(mut grid: Vec<f64>, stage: u32) -> Vec<f64> {
    let mut spare: Option<Vec<f64>> = None;
    for _ in 0..STEPS {
        let mut next: Vec<f64> = spare.take().unwrap_or_else(|| region!("copy", { grid.clone() }));
        sweep(&grid, &mut next, stage);
        spare = Some(std::mem::replace(&mut grid, next)).filter(|_| stage >= 2);
    }
    grid
}

fn main() -> Result<(), &'static str> {
    let stage: Option<u32> = std::env::args().nth(1).and_then(|it| it.parse().ok());
    let stage: u32 = stage.filter(|it| *it <= 3).ok_or("give a stage from 0 to 3")?;
    let grid: Vec<f64> = (0..N * N).map(|at| if at < N { 1.0 } else { 0.0 }).collect();
    println!("heat: {:.9}", solve(grid, stage).iter().sum::<f64>());
    Ok(())
}
