//! Out-of-place transposition. One side is always strided, unless blocks keep it in the cache.

use crate::support::{Checked, check};
use hpc_timer::{region, timed};

const ROUNDS: usize = 4;
const BLOCK: usize = 8;

#[timed(name = "transpose")]
pub fn run(n: usize) -> Checked {
    let [from, expected] = region!("set up", {
        let filled = |row_step: usize, column_step: usize| -> Vec<f64> {
            let row = |i: usize| (0..n).map(move |j| (1 + i * row_step + j * column_step) as f64);
            (0..n).flat_map(row).collect()
        };
        [filled(n, 1), filled(1, n)]
    });
    for method in [plain, blocked] {
        let mut to: Vec<f64> = region!("set up", { vec![-1.0; n * n] });
        (0..ROUNDS).for_each(|_| method(n, &from, &mut to));
        region!("check", { check("the transpose", &to, &expected, 0.0)? });
    }
    Ok(0.0)
}

#[timed(name = "transpose plain", bytes = 16 * n * n)]
fn plain(n: usize, from: &[f64], to: &mut [f64]) {
    for i in 0..n {
        for j in 0..n {
            to[j * n + i] = from[i * n + j];
        }
    }
}

#[timed(name = "transpose blocked", bytes = 16 * n * n)]
fn blocked(n: usize, from: &[f64], to: &mut [f64]) {
    let blocks = || (0..n).step_by(BLOCK).map(|start| start..(start + BLOCK).min(n));
    for rows in blocks() {
        for columns in blocks() {
            for j in columns {
                rows.clone().for_each(|i| to[j * n + i] = from[i * n + j]);
            }
        }
    }
}
