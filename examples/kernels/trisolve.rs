//! Forward substitution, L x = b, on a row-major matrix: along its rows, and across them.

use crate::support::{Checked, check, dominant_matrix, inner_product, noise};
use hpc_timer::{region, timed};

const ROUNDS: usize = 8;

#[timed(name = "trisolve")]
pub fn run(n: usize) -> Checked {
    let set_up = region!("set up");
    let (lower, solution): (Vec<f64>, Vec<f64>) = (dominant_matrix(n), noise(n, 2));
    let b: Vec<f64> = (0..n).map(|i| inner_product(&lower[i * n..][..=i], &solution)).collect();
    drop(set_up);

    let mut worst: f64 = 0.0;
    for method in [by_rows, by_columns].repeat(ROUNDS) {
        let mut x: Vec<f64> = b.clone();
        method(n, &lower, &mut x);
        worst = worst.max(region!("check", { check("x", &x, &solution, 1e-12)? }));
    }
    Ok(worst)
}

#[timed(flops = n * n, bytes = 4 * n * (n + 1) + 16 * n)]
fn by_rows(n: usize, lower: &[f64], x: &mut [f64]) {
    for (i, row) in lower.chunks(n).enumerate() {
        x[i] = (x[i] - inner_product(&row[..i], x)) / row[i];
    }
}

#[timed(flops = n * n, bytes = 4 * n * (n + 1) + 16 * n)]
fn by_columns(n: usize, lower: &[f64], x: &mut [f64]) {
    for j in 0..n {
        x[j] /= lower[j * n + j];
        for i in j + 1..n {
            x[i] -= lower[i * n + j] * x[j];
        }
    }
}
