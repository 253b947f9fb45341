//! Jacobi sweeps with the 7-point stencil, for −Δu = f on the unit cube with u = 0 on its faces.

use crate::support::{Checked, check, for_rows};
use hpc_timer::{region, timed};
use std::f64::consts::PI;

const SWEEPS: i32 = 100;

#[timed(name = "jacobi")]
pub fn run(n: usize) -> Checked {
    let set_up = region!("set up");
    let (side, angle): (usize, f64) = (n + 2, PI / (n + 1) as f64);
    let wave: Vec<f64> =
        (0..side).map(|i| if i > n { 0.0 } else { (angle * i as f64).sin() }).collect();
    let at =
        |index: usize| wave[index / side / side] * wave[index / side % side] * wave[index % side];
    let solution: Vec<f64> = (0..side.pow(3)).map(at).collect();
    // The solution is an eigenvector of a sweep, which shrinks its error by exactly this factor.
    let shrink: f64 = angle.cos();
    let h2_f: Vec<f64> = solution.iter().map(|u| 6.0 * (1.0 - shrink) * u).collect();
    let (mut u, mut next): (Vec<f64>, Vec<f64>) = (vec![0.0; side.pow(3)], vec![0.0; side.pow(3)]);
    drop(set_up);

    for _ in 0..SWEEPS {
        sweep(n, &u, &h2_f, &mut next);
        std::mem::swap(&mut u, &mut next);
    }
    let _guard = region!("check");
    let expected: Vec<f64> = solution.iter().map(|u| (1.0 - shrink.powi(SWEEPS)) * u).collect();
    check("u", &u, &expected, 1e-10)
}

#[timed(parallel, flops = 7 * n.pow(3), bytes = 24 * n.pow(3))]
fn sweep(n: usize, u: &[f64], h2_f: &[f64], next: &mut [f64]) {
    let (side, plane): (usize, usize) = (n + 2, (n + 2).pow(2));
    for_rows(&mut next[plane..][..n * plane], plane, |first, planes| {
        for (z, next) in (first + 1..).zip(planes.chunks_mut(plane)) {
            for y in 1..=n {
                let at: usize = z * plane + y * side + 1;
                let [west, east, south, north, below, above] =
                    [at - 1, at + 1, at - side, at + side, at - plane, at + plane]
                        .map(|it| &u[it..][..n]);
                let (next, h2_f) = (&mut next[y * side + 1..][..n], &h2_f[at..][..n]);
                for x in 0..n {
                    let neighbours = west[x] + east[x] + south[x] + north[x] + below[x] + above[x];
                    next[x] = (neighbours + h2_f[x]) * (1.0 / 6.0);
                }
            }
        }
    });
}
