//! The stated error of an estimate holds the truth, over a family of awkward programs.

use super::budget::budgeted;
use super::*;
use fastrand::Rng;

/// Gives the ticks of the call with this number.
type Durations = Box<dyn FnMut(u64) -> i64>;

const CALLS: u64 = 12_000;

fn random_durations(random: &mut Rng) -> Durations {
    let (usual, at, mut own) = (random.i64(50..600), random.u64(..CALLS), random.fork());
    let one_in: u64 = 1 << random.u32(4..13);
    let slow: i64 = usual * one_in as i64 * random.i64(1..40) / 10;
    match random.u8(..7) {
        0 => Box::new(move |_| usual),
        1 => Box::new(move |_| own.i64(usual / 10..2 * usual)),
        2 => Box::new(move |call| if call % one_in == 0 { slow } else { usual }),
        3 => Box::new(move |_| if own.u64(..one_in) == 0 { slow } else { usual }),
        4 => Box::new(move |call| if call == at { 10_000 * usual } else { usual }),
        5 => Box::new(move |call| if (at..at + 40).contains(&call) { 300 * usual } else { usual }),
        // This is a Pareto distribution, whose variance is infinite.
        _ => Box::new(move |_| (usual as f64 / (1.0 - own.f64()).powf(0.8)) as i64),
    }
}

/// Runs one to three siblings in a caller that may itself be called often. Gives each sibling's true
/// time, its estimate and the stated error.
fn run(seed: u64) -> Vec<[f64; 3]> {
    let (rig, mut random) = (budgeted(), Rng::with_seed(seed));
    let (mut main, [whole, caller]) = (rig.thread("main"), ["whole", "caller"].map(site));
    let names: &[&str] = &["a", "b", "c"][..random.usize(1..=3)];
    let mut siblings: Vec<_> =
        names.iter().map(|name| (site(name), random_durations(&mut random), 0)).collect();
    let per_caller: u64 = [1, 10, 1000, CALLS][random.usize(..4)];
    let [inside, between]: [i64; 2] = [(); 2].map(|()| [0, 30, 900][random.usize(..3)]);
    let outermost = enter(&mut main, whole, plain());
    for round in 0..CALLS / per_caller {
        let call = enter(&mut main, caller, plain());
        for number in round * per_caller..(round + 1) * per_caller {
            for (site, durations, truth) in &mut siblings {
                let ticks: i64 = durations(number);
                rig.call(&mut main, site, plain(), ticks);
                *truth += ticks;
            }
            rig.advance(inside);
        }
        exit(&mut main, call);
        rig.advance(between * per_caller as i64);
    }
    exit(&mut main, outermost);
    let profile = rig.profile();
    let figures = |(name, (_, _, truth)): (&&str, (_, Durations, i64))| {
        let stats = profile.region(name).unwrap();
        let error = stats.error_bound().unwrap_or_default();
        [truth as f64, stats.inclusive().as_nanos() as f64, error.as_nanos() as f64]
    };
    names.iter().zip(siblings).map(figures).collect()
}

#[test]
fn the_truth_lies_within_the_error_in_97_of_100_estimates_and_most_errors_are_of_use() {
    let rows: Vec<[f64; 3]> = (0..150).flat_map(run).filter(|[_, _, error]| *error > 0.0).collect();
    let share = |test: fn(&[f64; 3]) -> bool| {
        rows.iter().filter(|it| test(it)).count() as f64 / rows.len() as f64
    };
    let held: f64 = share(|[truth, estimate, error]| (truth - estimate).abs() <= *error);
    let of_use: f64 = share(|[truth, _, error]| error < truth);
    println!("{} estimates: {held} held, {of_use} of use", rows.len());
    assert!(rows.len() > 200 && held >= 0.97 && of_use > 0.5);
}
