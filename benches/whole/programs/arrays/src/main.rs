//! Deep generics: a stencil, an elimination and some statistics, on `ndarray`'s views and iterators.

use input::Random;
use ndarray::{Array1, Array2, Axis, Zip, s};

const SIDE: usize = 96;

#[expect(clippy::reversed_empty_ranges, reason = "in `s!`, a negative index counts from the end")]
fn smooth(grid: &mut Array2<f64>) {
    let mut next: Array2<f64> = grid.clone();
    Zip::from(next.slice_mut(s![1..-1, 1..-1]))
        .and(grid.slice(s![..-2, 1..-1]))
        .and(grid.slice(s![2.., 1..-1]))
        .and(grid.slice(s![1..-1, ..-2]))
        .and(grid.slice(s![1..-1, 2..]))
        .for_each(|new, up, down, left, right| *new = 0.25 * (up + down + left + right));
    *grid = next;
}

/// Gives the logarithm of the determinant. The diagonal is made heavy, so no row needs swapping.
fn eliminate(grid: &Array2<f64>) -> f64 {
    let mut matrix: Array2<f64> = grid + Array2::<f64>::eye(SIDE) * SIDE as f64;
    for step in 0..SIDE {
        let (above, mut below) = matrix.view_mut().split_at(Axis(0), step + 1);
        for mut row in below.rows_mut() {
            let factor: f64 = row[step] / above[[step, step]];
            row.slice_mut(s![step..]).scaled_add(-factor, &above.slice(s![step, step..]));
        }
    }
    matrix.diag().mapv(f64::ln).sum()
}

fn spread(grid: &Array2<f64>) -> f64 {
    let means: Array1<f64> = grid.mean_axis(Axis(0)).expect("the grid has rows");
    let centred: Array2<f64> = grid - &means;
    centred.columns().into_iter().map(|column| column.dot(&column).sqrt()).sum()
}

fn main() {
    let mut random: Random = Random::default();
    let mut checksum: f64 = 0.0;
    for _ in 0..input::size() {
        let mut grid: Array2<f64> = Array2::from_shape_fn((SIDE, SIDE), |_| random.fraction());
        (0..20).for_each(|_| smooth(&mut grid));
        checksum += eliminate(&grid) + spread(&grid);
    }
    println!("{checksum:e}");
}
