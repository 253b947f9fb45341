//! How well the timer knows its own cost, and how well a budget keeps it down.
//!
//! Each timed function has a twin without the attribute, which is what the off build makes of it.
//! The two take turns, so that the machine's moods fall on both.

use crate::{median, seconds};
use hpc_timer::{region, timed};
use std::hint::black_box;

/// Bound by the latency of one chain, which goes on from call to call.
#[inline(always)]
fn chain(steps: usize, mut value: u64) -> u64 {
    for _ in 0..steps {
        value = (value ^ value >> 7).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    value
}

/// Bound by loads and floating-point units, and independent of the call before.
#[inline(always)]
fn dot(steps: usize, _: u64) -> u64 {
    static VALUES: [[f64; 8]; 64] = [[1.5; 8]; 64];
    let mut sums: [f64; 8] = [0.0; 8];
    let values: &[[f64; 8]; 64] = black_box(&VALUES);
    for step in 0..steps {
        sums.iter_mut().zip(values[step % 64]).for_each(|(sum, value)| *sum += value * value);
    }
    sums.iter().sum::<f64>().to_bits()
}

type Function = fn(usize, u64) -> u64;

macro_rules! twins {
    ($body:ident) => {{
        #[inline(never)]
        fn plain(steps: usize, value: u64) -> u64 {
            $body(steps, value)
        }
        #[timed(name = "function")]
        #[inline(never)]
        fn timed(steps: usize, value: u64) -> u64 {
            $body(steps, value)
        }
        (plain as Function, timed as Function)
    }};
}

/// In nanoseconds.
fn per_call(function: Function, steps: usize, calls: usize) -> f64 {
    let run = || _ = black_box((0..calls).fold(1, |value, _| function(black_box(steps), value)));
    seconds(run) * 1e9 / calls as f64
}

fn steps_for(nanoseconds: f64, plain: Function) -> usize {
    let fit = |steps: usize| {
        steps as f64 * nanoseconds / median((0..9).map(|_| per_call(plain, steps, 2000)))
    };
    (0..4).fold(100, |steps, _| fit(steps).round().max(1.0) as usize)
}

pub fn estimate(setting: &str) {
    const CALLS: usize = 2000;
    const ROUNDS: usize = 201;
    println!("The overhead estimate ({setting}), against the slowdown that was measured");
    region!("start", {});
    for (name, (plain, timed)) in [("dot product", twins!(dot)), ("integer chain", twins!(chain))] {
        for nanoseconds in [50.0, 200.0, 1000.0] {
            let steps: usize = steps_for(nanoseconds, plain);
            hpc_timer::reset();
            let slowdown = |_| per_call(timed, steps, CALLS) - per_call(plain, steps, CALLS);
            let measured: f64 = region!("all", { median((0..ROUNDS).map(slowdown)) });
            let all = hpc_timer::snapshot().region("all").expect("it ran");
            let estimate: f64 = all.overhead().as_nanos() as f64 / (CALLS * ROUNDS) as f64;
            println!(
                "  {name:<14} {nanoseconds:>4} ns   estimate {estimate:>5.1} ns   measured {measured:>5.1} ns   {:>5.2}x",
                estimate / measured
            );
        }
    }
}

pub fn budget(how: &str) {
    const CALLS: usize = 100_000;
    const ROUNDS: usize = 1000;
    let (plain, timed) = twins!(chain);
    let steps: usize = steps_for(200.0, plain);
    let round =
        |_| (per_call(plain, steps, CALLS / 4), region!("loop", { per_call(timed, steps, CALLS) }));
    let rounds: Vec<(f64, f64)> = (0..ROUNDS).map(round).collect();
    let slowdown: f64 = median(rounds.iter().map(|(plain, timed)| timed / plain));
    let plain: f64 = rounds.iter().map(|(plain, _)| plain).sum::<f64>() / ROUNDS as f64;

    let function = hpc_timer::snapshot().region("function").expect("it ran");
    assert_eq!(function.calls(), (CALLS * ROUNDS) as u64);
    let net: f64 =
        (function.inclusive() - function.overhead()).as_nanos() as f64 / function.calls() as f64;
    let error: f64 =
        function.error_bound().unwrap_or_default().div_duration_f64(function.inclusive());
    println!(
        "  {how:<17} slows by {:>4.1}%   total less overhead {:.3}x the untimed twin's ({plain:.0} ns), stated error {:.1}%",
        100.0 * (slowdown - 1.0),
        net / plain,
        100.0 * error
    );
}
