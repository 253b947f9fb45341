//! Conjugate gradients on the 5-point Laplacian, stored in compressed rows.

use crate::support::{Checked, check, for_rows, inner_product, noise};
use hpc_timer::{region, timed};

const TOLERANCE: f64 = 1e-10;

struct Sparse {
    row_starts: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<f64>,
}

#[timed(name = "cg")]
pub fn run(n: usize) -> Checked {
    let set_up = region!("set up");
    let (matrix, solution): (Sparse, Vec<f64>) = (Sparse::laplacian(n), noise(n * n, 1));
    let b: Vec<f64> = (0..n * n).map(|row| matrix.row_times(row, &solution)).collect();
    drop(set_up);
    let x: Vec<f64> = solve(&matrix, b);
    region!("check", { check("x", &x, &solution, 1e-5) })
}

#[timed]
fn solve(matrix: &Sparse, b: Vec<f64>) -> Vec<f64> {
    let unknowns: usize = b.len();
    let (mut x, mut product) = (vec![0.0; unknowns], vec![0.0; unknowns]);
    let (mut direction, mut residual) = (b.clone(), b);
    let mut squares: f64 = dot(&residual, &residual);
    let goal: f64 = squares * TOLERANCE.powi(2);
    for _ in 0..2 * unknowns {
        matrix.spmv(&direction, &mut product);
        let step: f64 = squares / dot(&direction, &product);
        axpy(step, &direction, &mut x);
        axpy(-step, &product, &mut residual);
        let earlier: f64 = std::mem::replace(&mut squares, dot(&residual, &residual));
        if squares <= goal {
            break;
        }
        xpay(&residual, squares / earlier, &mut direction);
    }
    x
}

impl Sparse {
    fn laplacian(n: usize) -> Self {
        let mut matrix = Self { row_starts: vec![0], columns: Vec::new(), values: Vec::new() };
        for at in 0..n * n {
            let (y, x): (usize, usize) = (at / n, at % n);
            let [south, west] = [(y > 0).then(|| at - n), (x > 0).then(|| at - 1)];
            let [east, north] = [(x + 1 < n).then_some(at + 1), (y + 1 < n).then_some(at + n)];
            for column in [south, west, Some(at), east, north].into_iter().flatten() {
                matrix.columns.push(column);
                matrix.values.push(if column == at { 4.0 } else { -1.0 });
            }
            matrix.row_starts.push(matrix.columns.len());
        }
        matrix
    }

    fn row_times(&self, row: usize, x: &[f64]) -> f64 {
        let entries = self.row_starts[row]..self.row_starts[row + 1];
        let columns = self.columns[entries.clone()].iter();
        columns.zip(&self.values[entries]).map(|(&column, value)| value * x[column]).sum()
    }

    #[timed(parallel, flops = 2 * self.values.len(), bytes = 16 * self.values.len() + 24 * x.len())]
    fn spmv(&self, x: &[f64], y: &mut [f64]) {
        for_rows(y, 1, |first, y| {
            (first..).zip(y).for_each(|(row, y)| *y = self.row_times(row, x))
        });
    }
}

#[timed(flops = 2 * x.len(), bytes = if std::ptr::eq(x, y) { 8 } else { 16 } * x.len())]
fn dot(x: &[f64], y: &[f64]) -> f64 {
    inner_product(x, y)
}

#[timed(flops = 2 * x.len(), bytes = 24 * x.len())]
fn axpy(a: f64, x: &[f64], y: &mut [f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
}

#[timed(flops = 2 * x.len(), bytes = 24 * x.len())]
fn xpay(x: &[f64], a: f64, y: &mut [f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y = x + a * *y);
}
