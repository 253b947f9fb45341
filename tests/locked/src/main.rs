//! A program with every kind of probe, which checks what they recorded.

#![deny(warnings)]

use hpc_timer::{ENABLED, mark, region};
use kernels::{timed_above, timed_below};

// multiversion names processor features that the compiler does not know.
#[allow(unexpected_cfgs)]
mod kernels {
    use hpc_timer::timed;
    use multiversion::multiversion;

    #[timed(flops = x.len())]
    #[multiversion(targets("x86_64+avx2", "aarch64+neon"))]
    pub fn timed_above(x: &[f64]) -> f64 {
        x.iter().sum()
    }

    #[multiversion(targets("x86_64+avx2", "aarch64+neon"))]
    #[timed(flops = x.len())]
    pub fn timed_below(x: &[f64]) -> f64 {
        x.iter().sum()
    }
}

fn main() {
    let start = std::time::Instant::now();
    let sum = region!("sums", {
        std::thread::sleep(std::time::Duration::from_millis(20));
        timed_above(&[1.0; 8]) + timed_below(&[1.0; 8])
    });
    let elapsed = start.elapsed();
    mark!("sum", sum);

    let rows = hpc_timer::snapshot().tree_rows();
    let mut keys: Vec<String> = rows.iter().map(|row| row.key().to_owned()).collect();
    keys.sort();
    if ENABLED {
        assert_eq!(keys, ["locked::kernels::timed_above", "locked::kernels::timed_below", "sums"]);
        let seconds = rows[0].stats().inclusive().as_secs_f64();
        assert!((0.019..elapsed.as_secs_f64() * 1.05).contains(&seconds), "{seconds} s");
    }
    println!("sum {sum}, {} regions", keys.len());
}
