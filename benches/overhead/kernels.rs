//! The kernels with timing on, against their build with it off.

use crate::{median, seconds};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const ROUNDS: usize = 15;
const KERNELS: [&str; 8] =
    ["matmul", "stream", "transpose", "trisolve", "lu", "jacobi", "cg", "multigrid"];

/// Features unify within one call of cargo, so each build needs its own.
fn build(timing: bool) -> PathBuf {
    let target: PathBuf =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(if timing { "on" } else { "off" });
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--quiet", "--release", "--example", "kernels", "--target-dir"])
        .arg(&target);
    cargo.args((!timing).then_some("--no-default-features"));
    // Moving a tight loop across a 64-byte line changes its speed by more than the probes do.
    cargo.env("RUSTFLAGS", "-C llvm-args=-align-loops=64");
    assert!(cargo.status().expect("cargo starts").success(), "the kernels do not build");
    target.join("release/examples/kernels")
}

/// The whole process, with start-up and the report.
fn time(program: &Path, kernel: &str) -> f64 {
    let mut command = Command::new(program);
    command.arg(kernel).stdout(Stdio::null()).stderr(Stdio::null());
    seconds(|| assert!(command.status().expect("the kernel starts").success(), "{kernel} failed"))
}

pub fn run() {
    let (off, on) = (build(false), build(true));
    println!(
        "The kernels, on against off: median of {ROUNDS} rounds. Off against off shows the noise"
    );
    let mut sums: [[f64; 3]; ROUNDS] = [[0.0; 3]; ROUNDS];
    let row = |name: &str, rounds: &[[f64; 3]]| {
        let [on, again] = [1, 2].map(|at| median(rounds.iter().map(|times| times[at] / times[0])));
        let off: f64 = median(rounds.iter().map(|times| times[0]));
        println!("  {name:<10} {off:>6.3} s off   on {on:.3}x   off again {again:.3}x");
    };
    for kernel in KERNELS {
        let mut rounds: [[f64; 3]; ROUNDS] = [[0.0; 3]; ROUNDS];
        for (round, (times, sums)) in rounds.iter_mut().zip(&mut sums).enumerate() {
            for at in (round..round + 3).map(|turn| turn % 3) {
                times[at] = time([&off, &on, &off][at], kernel);
                sums[at] += times[at];
            }
        }
        row(kernel, &rounds);
    }
    row("all", &sums);
}
