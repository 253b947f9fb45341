//! Recursive V-cycles for Poisson's equation on a square. The steps are tagged by level, 0 being
//! the finest, and the recursion folds into one row.

use crate::support::{Checked, check, noise};
use hpc_timer::{region, timed};

const CYCLES: usize = 30;

/// `n` × `n` points inside a border of zeros. The operator is 4 u less the four neighbours.
struct Level {
    number: usize,
    n: usize,
    u: Vec<f64>,
    f: Vec<f64>,
    residual: Vec<f64>,
}

#[timed(name = "multigrid")]
pub fn run(size: usize) -> Checked {
    let set_up = region!("set up");
    let n: usize = (size + 1).next_power_of_two() - 1;
    let mut levels: Vec<Level> =
        (0..=n.ilog2() as usize).map(|it| Level::new(it, n >> it)).collect();
    let mut solution: Vec<f64> = vec![0.0; (n + 2).pow(2)];
    interior(n).zip(noise(n * n, 1)).for_each(|(at, value)| solution[at] = value);
    interior(n).for_each(|at| levels[0].f[at] = 4.0 * solution[at] - neighbours(&solution, n, at));
    drop(set_up);

    (0..CYCLES).for_each(|_| v_cycle(&mut levels));
    region!("check", { check("u", &levels[0].u, &solution, 1e-8) })
}

#[timed]
fn v_cycle(levels: &mut [Level]) {
    let Some((fine, coarser)) = levels.split_first_mut() else { return };
    // On the coarsest level, a single point, this is the exact solution.
    fine.smooth();
    if !coarser.is_empty() {
        fine.restrict(&mut coarser[0]);
        v_cycle(coarser);
        fine.prolong(&coarser[0]);
        fine.smooth();
    }
}

fn interior(n: usize) -> impl Iterator<Item = usize> {
    (1..=n).flat_map(move |y| y * (n + 2) + 1..y * (n + 2) + n + 1)
}

fn neighbours(grid: &[f64], n: usize, at: usize) -> f64 {
    grid[at - 1] + grid[at + 1] + grid[at - (n + 2)] + grid[at + n + 2]
}

impl Level {
    fn new(number: usize, n: usize) -> Self {
        let [u, f, residual] = [(); 3].map(|()| vec![0.0; (n + 2).pow(2)]);
        Self { number, n, u, f, residual }
    }

    fn points(&self) -> usize {
        self.n * self.n
    }

    /// One red-black Gauss-Seidel sweep.
    #[timed(name = "smooth", tag = self.number, flops = 5 * self.points(), bytes = 24 * self.points())]
    fn smooth(&mut self) {
        let n: usize = self.n;
        for (colour, y) in (0..2).flat_map(|colour| (1..=n).map(move |y| (colour, y))) {
            for at in (y * (n + 2) + 1 + (y + colour) % 2..y * (n + 2) + n + 1).step_by(2) {
                self.u[at] = 0.25 * (neighbours(&self.u, n, at) + self.f[at]);
            }
        }
    }

    /// Makes the fully weighted residual the coarse level's problem.
    fn restrict(&mut self, coarse: &mut Level) {
        let (fine_points, coarse_points): (usize, usize) = (self.points(), coarse.points());
        let (flops, bytes) =
            (6 * fine_points + 10 * coarse_points, 24 * fine_points + 16 * coarse_points);
        let _guard = region!("restrict", tag = self.number, flops = flops, bytes = bytes);
        let (n, side, r) = (self.n, self.n + 2, &mut self.residual);
        interior(n)
            .for_each(|at| r[at] = self.f[at] + neighbours(&self.u, n, at) - 4.0 * self.u[at]);
        for y in 1..=coarse.n {
            for x in 1..=coarse.n {
                let at: usize = 2 * y * side + 2 * x;
                let corners =
                    r[at - side - 1] + r[at - side + 1] + r[at + side - 1] + r[at + side + 1];
                coarse.f[y * (coarse.n + 2) + x] =
                    r[at] + 0.5 * neighbours(r, n, at) + 0.25 * corners;
            }
        }
        coarse.u.fill(0.0);
    }

    /// Adds the coarse correction, interpolated bilinearly.
    fn prolong(&mut self, coarse: &Level) {
        let (flops, bytes) = (5 * self.points(), 16 * self.points() + 8 * coarse.points());
        let _guard = region!("prolong", tag = self.number, flops = flops, bytes = bytes);
        for y in 1..=self.n {
            let [low, high] = [y / 2, y.div_ceil(2)].map(|row| &coarse.u[row * (coarse.n + 2)..]);
            for x in 1..=self.n {
                let (left, right): (usize, usize) = (x / 2, x.div_ceil(2));
                self.u[y * (self.n + 2) + x] +=
                    0.25 * (low[left] + low[right] + high[left] + high[right]);
            }
        }
    }
}
