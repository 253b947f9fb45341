//! The ceilings that `machine` finds, against what a library and a plain loop reach.

use crate::cost;
use crate::support::Folder;
use serde_json::Value;
use std::hint::black_box;
use std::time::Instant;

/// The best of some rounds, each with `threads` at once. `prepare` gives a step that says its work.
fn best<Step: FnMut() -> f64 + Send>(threads: usize, prepare: impl Fn() -> Step) -> f64 {
    let mut steps: Vec<Step> = (0..threads).map(|_| prepare()).collect();
    let round = |_| {
        let start = Instant::now();
        let work: f64 = std::thread::scope(|scope| {
            let workers: Vec<_> = steps.iter_mut().map(|step| scope.spawn(step)).collect();
            workers.into_iter().map(|worker| worker.join().expect("it ran")).sum()
        });
        work / start.elapsed().as_secs_f64()
    };
    (0..20).map(round).fold(0.0, f64::max)
}

macro_rules! product {
    ($gemm:ident) => {
        || {
            const N: usize = 1024;
            let (a, mut c, stride) = (vec![0.5; N * N], vec![0.0; N * N], N as isize);
            move || {
                let (a, c) = (a.as_ptr(), c.as_mut_ptr());
                // SAFETY: each operand holds N rows of N.
                unsafe {
                    matrixmultiply::$gemm(
                        N, N, N, 1.0, a, stride, 1, a, stride, 1, 0.0, c, stride, 1,
                    )
                };
                2.0 * (N as f64).powi(3)
            }
        }
    };
}

fn triad() -> impl FnMut() -> f64 {
    const LENGTH: usize = 20_000_000;
    let [mut a, b, c] = [1.0, 2.0, 3.0].map(|value: f64| vec![value; LENGTH]);
    move || {
        a.iter_mut().zip(&b).zip(&c).for_each(|((a, b), c)| *a = b + 3.0 * c);
        black_box(&a);
        24.0 * LENGTH as f64
    }
}

#[allow(unsafe_code)]
pub fn run() {
    let folder = Folder::new();
    println!("`machine` takes {:.1} s", cost(folder.command("machine")).seconds);
    let machine: Value = serde_json::from_str(&folder.read("machine.json")).expect("it is JSON");
    let memory: &Value =
        &machine["levels"].as_array().and_then(|it| it.last()).expect("a level")["bytes"];
    let all = machine["threads"].as_u64().expect("a number") as usize;
    for (threads, key) in [(1, "one_thread"), (all, "all_threads")] {
        for (name, ceiling, rival, reached) in [
            ("f64", &machine["f64_flops"], "matrixmultiply", best(threads, product!(dgemm))),
            ("f32", &machine["f32_flops"], "matrixmultiply", best(threads, product!(sgemm))),
            ("memory", memory, "a plain triad", best(threads, triad)),
        ] {
            let ceiling: f64 = ceiling[key].as_f64().expect("a number");
            println!(
                "  {name:<6} on {threads}: {:>6.1} G/s, {:.2}x {rival}",
                ceiling / 1e9,
                ceiling / reached
            );
        }
    }
}
