//! Right-looking blocked LU, in place and without pivoting. The steps declare their flops, and
//! `factorize` gets their sum.

use crate::support::{Checked, check, dominant_matrix, inner_product, noise, times_vector};
use hpc_timer::{region, timed};
use std::ops::Range;

const BLOCK: usize = 64;
const ROUNDS: usize = 40;

#[timed(name = "lu")]
pub fn run(n: usize) -> Checked {
    let (original, x): (Vec<f64>, Vec<f64>) =
        region!("set up", { (dominant_matrix(n), noise(n, 2)) });
    let expected: Vec<f64> = region!("check", { times_vector(&original, &x) });
    let mut a: Vec<f64> = Vec::new();
    for _ in 0..ROUNDS {
        region!("set up", { a.clone_from(&original) });
        factorize(n, &mut a);
    }

    let _guard = region!("check");
    let rows = || a.chunks(n).enumerate();
    let ux: Vec<f64> = rows().map(|(i, row)| inner_product(&row[i..], &x[i..])).collect();
    let lux: Vec<f64> = rows().map(|(i, row)| ux[i] + inner_product(&row[..i], &ux)).collect();
    check("L U x", &lux, &expected, 1e-12)
}

#[timed]
fn factorize(n: usize, a: &mut [f64]) {
    for start in (0..n).step_by(BLOCK) {
        let end: usize = (start + BLOCK).min(n);
        let (b, m): (usize, usize) = (end - start, n - end);
        region!("diagonal", flops = b * (b - 1) * (4 * b + 1) / 6, bytes = 16 * b * b, {
            (start..end).for_each(|i| eliminate(n, a, i, start..i, end));
        });
        region!("row", flops = b * (b - 1) * m, bytes = 4 * b * (b - 1) + 16 * b * m, {
            (start..end).for_each(|i| subtract_rows(n, a, i, start..i, end..n));
        });
        region!("column", flops = b * b * m, bytes = 4 * b * (b + 1) + 16 * b * m, {
            (end..n).for_each(|i| eliminate(n, a, i, start..end, end));
        });
        region!("update", flops = 2 * b * m * m, bytes = 16 * m * (b + m), {
            (end..n).for_each(|i| subtract_rows(n, a, i, start..end, end..n));
        });
    }
}

/// Turns row `i`'s entries under the `pivots` into multipliers, updating it up to column `end`.
fn eliminate(n: usize, a: &mut [f64], i: usize, pivots: Range<usize>, end: usize) {
    for k in pivots {
        a[i * n + k] /= a[k * n + k];
        subtract_rows(n, a, i, k..k + 1, k + 1..end);
    }
}

/// Takes each pivot row, times its multiplier, from row `i` in these `columns`.
fn subtract_rows(n: usize, a: &mut [f64], i: usize, pivots: Range<usize>, columns: Range<usize>) {
    let (above, row) = a.split_at_mut(i * n);
    for k in pivots {
        let (multiplier, pivot_row): (f64, &[f64]) = (row[k], &above[k * n..][columns.clone()]);
        row[columns.clone()].iter_mut().zip(pivot_row).for_each(|(a, u)| *a -= multiplier * u);
    }
}
