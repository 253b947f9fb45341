//! C += A B as a ladder: the same flops in ever better order.

use crate::support::{Checked, check, for_rows, noise, times_vector};
use hpc_timer::{region, timed};

const BLOCK: usize = 64;
/// One cache line more in each row, so that a power-of-two size does not crowd a few cache sets.
const PADDING: usize = 8;

/// Row-major `n` × `n` operands, whose rows are `stride` apart.
struct Operands {
    n: usize,
    stride: usize,
    a: Vec<f64>,
    b: Vec<f64>,
}

/// Computes the rows of C that are given, from the same rows of A.
type Method = fn(&Operands, &[f64], &mut [f64]);

#[timed(name = "matmul")]
pub fn run(n: usize) -> Checked {
    let (packed, padded) =
        region!("set up", { (Operands::new(n, n), Operands::new(n, n + PADDING)) });
    // Freivalds' test: C x must equal A (B x).
    let x: Vec<f64> = noise(n, 3);
    let expected: Vec<f64> =
        region!("check", { times_vector(&packed.a, &times_vector(&packed.b, &x)) });

    // The quick methods are repeated, to give them a visible share of the run.
    let ladder: [(&str, Method, &Operands, u32); 9] = [
        ("ijk", ijk, &packed, 1),
        ("ikj", ikj, &packed, 4),
        ("jik", jik, &packed, 1),
        ("jki", jki, &packed, 1),
        ("kij", kij, &packed, 4),
        ("kji", kji, &packed, 1),
        ("blocked", blocked, &packed, 4),
        ("padded", blocked, &padded, 4),
        ("matrixmultiply", library, &packed, 16),
    ];
    let mut worst: f64 = 0.0;
    for (name, method, operands, rounds) in ladder {
        let mut c: Vec<f64> = vec![0.0; n * operands.stride];
        (0..rounds).for_each(|_| product(name, method, operands, &mut c));
        let _guard = region!("check");
        let rows = c.chunks(operands.stride).flat_map(|row| &row[..n]);
        let once: Vec<f64> = rows.map(|sum| sum / f64::from(rounds)).collect();
        worst = worst.max(check(name, &times_vector(&once, &x), &expected, 1e-10)?);
    }
    Ok(worst)
}

#[timed(parallel, tag = name, flops = 2 * of.n.pow(3), bytes = 32 * of.n.pow(2))]
fn product(name: &str, method: Method, of: &Operands, c: &mut [f64]) {
    for_rows(c, of.stride, |first, c| method(of, &of.a[first * of.stride..][..c.len()], c));
}

impl Operands {
    fn new(n: usize, stride: usize) -> Self {
        let matrix = |seed: u64| -> Vec<f64> {
            let mut matrix: Vec<f64> = vec![0.0; n * stride];
            for (row, values) in matrix.chunks_mut(stride).zip(noise(n * n, seed).chunks(n)) {
                row[..n].copy_from_slice(values);
            }
            matrix
        };
        Self { n, stride, a: matrix(1), b: matrix(2) }
    }
}

/// Defines a method whose three loops nest in the order given.
macro_rules! loop_order {
    ($name:ident: $outer:literal, $middle:literal, $inner:literal) => {
        fn $name(of: &Operands, a: &[f64], c: &mut [f64]) {
            let (stride, b): (usize, &[f64]) = (of.stride, &of.b);
            let ends: [usize; 3] = [c.len() / stride, of.n, of.n];
            let mut at: [usize; 3] = [0; 3];
            for outer in 0..ends[$outer] {
                for middle in 0..ends[$middle] {
                    for inner in 0..ends[$inner] {
                        (at[$outer], at[$middle], at[$inner]) = (outer, middle, inner);
                        let [i, j, k] = at;
                        c[i * stride + j] += a[i * stride + k] * b[k * stride + j];
                    }
                }
            }
        }
    };
}

loop_order!(ijk: 0, 1, 2);
loop_order!(ikj: 0, 2, 1);
loop_order!(jik: 1, 0, 2);
loop_order!(jki: 1, 2, 0);
loop_order!(kij: 2, 0, 1);
loop_order!(kji: 2, 1, 0);

/// Keeps one block of B in the cache while all rows pass it.
fn blocked(of: &Operands, a: &[f64], c: &mut [f64]) {
    let blocks = || (0..of.n).step_by(BLOCK).map(|start| start..(start + BLOCK).min(of.n));
    for ks in blocks() {
        for js in blocks() {
            for (a, c) in a.chunks(of.stride).zip(c.chunks_mut(of.stride)) {
                let c: &mut [f64] = &mut c[js.clone()];
                for k in ks.clone() {
                    let (a, b): (f64, &[f64]) = (a[k], &of.b[k * of.stride..][js.clone()]);
                    c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b);
                }
            }
        }
    }
}

#[allow(unsafe_code)]
fn library(of: &Operands, a: &[f64], c: &mut [f64]) {
    let (n, rows, stride) = (of.n, c.len() / of.stride, of.stride as isize);
    assert!(a.len() == c.len() && of.b.len() == n * of.stride && n <= of.stride);
    let (a, b, c) = (a.as_ptr(), of.b.as_ptr(), c.as_mut_ptr());
    // SAFETY: by the assertion, each operand holds its rows at this stride, and C is not shared.
    unsafe {
        matrixmultiply::dgemm(rows, n, n, 1.0, a, stride, 1, b, stride, 1, 1.0, c, stride, 1)
    };
}
