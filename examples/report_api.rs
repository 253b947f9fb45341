//! A program that prints its own views and reads a kernel's rate, with no report at exit.

use hpc_timer::{Config, Profile, region, timed};
use std::hint::black_box;

#[timed(flops = 2 * a.len(), bytes = 24 * a.len())]
fn triad(a: &mut [f64], b: &[f64], c: &[f64]) {
    a.iter_mut().zip(b).zip(c).for_each(|((a, b), c)| *a = b + 3.0 * c);
}

fn main() -> Result<(), hpc_timer::Error> {
    Config::new().report("off").apply()?;
    let [mut a, b, c] = [0.0, 1.0, 2.0].map(|value: f64| vec![value; 2_000_000]);
    hpc_timer::metadata("elements", a.len());

    // The first call pays for page faults, so leave it out.
    triad(&mut a, &b, &c);
    hpc_timer::reset();
    region!("measure", { (0..50).for_each(|_| triad(black_box(&mut a), &b, &c)) });

    let profile: Profile = hpc_timer::snapshot();
    println!("{}\n", profile.flat());
    println!("{}\n", profile.tree().header(false));
    if let Some(triad) = profile.region("triad")
        && let (Some(rate), Some(median)) = (triad.byte_rate(), triad.quantile(0.5))
    {
        println!("triad: {:.1} GB/s over {} calls, median {median:.2?}", rate / 1e9, triad.calls());
    }
    Ok(())
}
