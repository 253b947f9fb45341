//! What the kernels share: test data, the check, and the parallel loop.

use hpc_timer::region;
use rayon::prelude::*;

/// The relative error of a correct answer, or what is wrong with it.
pub type Checked = Result<f64, String>;

/// Repeatable values in -0.5..0.5.
pub fn noise(count: usize, seed: u64) -> Vec<f64> {
    let value = |index: u64| {
        let mixed: u64 = (index + (seed << 32) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 11) as f64 / 2f64.powi(53)
            - 0.5
    };
    (0..count as u64).map(value).collect()
}

/// An `n` × `n` matrix whose diagonal dominates, so that it needs no pivoting.
pub fn dominant_matrix(n: usize) -> Vec<f64> {
    let mut matrix: Vec<f64> = noise(n * n, 1);
    matrix.iter_mut().step_by(n + 1).for_each(|diagonal| *diagonal += n as f64);
    matrix
}

pub fn inner_product(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

pub fn times_vector(matrix: &[f64], x: &[f64]) -> Vec<f64> {
    matrix.chunks(x.len()).map(|row| inner_product(row, x)).collect()
}

pub fn check(what: &str, found: &[f64], expected: &[f64], tolerance: f64) -> Checked {
    let squares: f64 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    let error: f64 = (squares / inner_product(expected, expected)).sqrt();
    // Written so that a NaN fails.
    match error <= tolerance && found.len() == expected.len() {
        true => Ok(error),
        false => Err(format!("{what} is off by {error:.1e}")),
    }
}

/// Shares whole rows of `values` among the threads. `work` gets its first row's number, and its rows.
pub fn for_rows(values: &mut [f64], row_length: usize, work: impl Fn(usize, &mut [f64]) + Sync) {
    let threads: usize = rayon::current_num_threads();
    if threads == 1 {
        return work(0, values);
    }
    let rows_each: usize = (values.len() / row_length).div_ceil(threads);
    values.par_chunks_mut(rows_each * row_length).enumerate().for_each(|(share, rows)| {
        let _guard = region!("rows");
        work(share * rows_each, rows);
    });
}
