//! The four loops of the STREAM benchmark, which measure memory bandwidth.

use crate::support::{Checked, check};
use hpc_timer::{region, timed};

const ROUNDS: i32 = 20;
const SCALAR: f64 = 3.0;

#[timed(name = "stream")]
pub fn run(n: usize) -> Checked {
    let [mut a, mut b, mut c] = region!("set up", { [1.0, 2.0, 3.0].map(|value| vec![value; n]) });
    for _ in 0..ROUNDS {
        copy(&mut c, &a);
        scale(&mut b, &c);
        add(&mut c, &a, &b);
        triad(&mut a, &b, &c);
    }
    let _guard = region!("check");
    // A round takes a to s a + s (a + s a).
    b.fill((SCALAR * (2.0 + SCALAR)).powi(ROUNDS));
    check("a", &a, &b, 1e-13)
}

#[timed(flops = 0, bytes = 16 * c.len())]
fn copy(c: &mut [f64], a: &[f64]) {
    c.copy_from_slice(a);
}

#[timed(flops = b.len(), bytes = 16 * b.len())]
fn scale(b: &mut [f64], c: &[f64]) {
    b.iter_mut().zip(c).for_each(|(b, c)| *b = SCALAR * c);
}

#[timed(flops = c.len(), bytes = 24 * c.len())]
fn add(c: &mut [f64], a: &[f64], b: &[f64]) {
    c.iter_mut().zip(a).zip(b).for_each(|((c, a), b)| *c = a + b);
}

#[timed(flops = 2 * a.len(), bytes = 24 * a.len())]
fn triad(a: &mut [f64], b: &[f64], c: &[f64]) {
    a.iter_mut().zip(b).zip(c).for_each(|((a, b), c)| *a = b + SCALAR * c);
}
