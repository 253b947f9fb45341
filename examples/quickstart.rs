use hpc_timer::{region, timed};

#[timed(flops = 2 * x.len(), bytes = 16 * x.len())]
fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

#[timed(flops = 2 * x.len(), bytes = 24 * x.len())]
fn axpy(a: f64, x: &[f64], y: &mut [f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
}

#[timed]
fn orthogonalize(vectors: &mut [Vec<f64>]) {
    for next in 1..vectors.len() {
        let (done, rest) = vectors.split_at_mut(next);
        for basis in done {
            axpy(-dot(basis, &rest[0]) / dot(basis, basis), basis, &mut rest[0]);
        }
    }
}

fn main() {
    let mut vectors: Vec<Vec<f64>> = region!("set up", {
        (1..=40).map(|k| (0..100_000).map(|i| f64::from(i * k).sin()).collect()).collect()
    });
    orthogonalize(&mut vectors);
    println!("overlap: {:.1e}", dot(&vectors[0], &vectors[39]));
}
