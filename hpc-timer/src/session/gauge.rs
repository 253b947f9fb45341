//! Measures what probes cost on this machine, on recordings of their own.

use super::local::Local;
use crate::clock::Clock;
use crate::record::{
    Budget, Buffer, CallId, EventBuffer, FIRST_WINDOW, Options, Policy, Recorder, Recording, Sink,
    Site,
};
use hpc_timer_data::aggregate::Limits;
use hpc_timer_data::aggregate::{Cost, Costs};
use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

const MOST_MEASUREMENTS: usize = 5;
const ROUNDS: usize = 7;
const CALLS: u32 = 64;

static OUTER: Site = Site::named("outer", file!(), line!());
static INNER: Site = Site::named("inner", file!(), line!());

/// A few dozen nanoseconds of arithmetic. Around nothing at all, probes would only wait for each
/// other, which is not what they do in a program.
#[inline(never)]
fn body() {
    static VALUES: [[f64; 8]; 32] = [[1.5; 8]; 32];
    let mut sums: [f64; 8] = [0.0; 8];
    for values in black_box(&VALUES[..]) {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * value);
    }
    black_box(sums);
}

/// Takes the events of a trace that nobody will read.
pub(super) struct Nowhere;

impl Sink for Nowhere {
    fn lend(&self, _recording: &Recording) -> Option<EventBuffer> {
        EventBuffer::new(64 << 10)
    }

    fn open(&self, _buffer: &Arc<Buffer>, _events: &Arc<EventBuffer>, _thread_name: &str) {}

    fn flush(&self, _recording: &Recording, _thread: u64, _is_last: bool) -> bool {
        true
    }
}

/// A busy moment can double one measurement, so snapshots take a few more, well apart.
#[derive(Default)]
pub(super) struct Gauge {
    measurements: Vec<Costs>,
    last: Option<Instant>,
}

impl Gauge {
    /// The middle one of the measurements so far, and of two the lower. Counters are measured only
    /// once, before any region: opening them again would be charged to one.
    pub(super) fn costs(&mut self, clock: Clock, policy: Policy) -> Costs {
        let most: usize = if policy.counters.is_some() { 1 } else { MOST_MEASUREMENTS };
        let is_due: bool = self.last.is_none_or(|last| last.elapsed() > Duration::from_millis(250));
        if is_due && self.measurements.len() < most {
            self.measurements.push(measure(clock, policy));
            self.measurements.sort_by(|a, b| a.plain.whole.total_cmp(&b.plain.whole));
            self.last = Some(Instant::now());
        }
        self.measurements[(self.measurements.len() - 1) / 2].clone()
    }
}

fn measure(clock: Clock, Policy { counters, trace, .. }: Policy) -> Costs {
    let recorder = |budget: Option<Budget>| {
        let trace: Option<&dyn Sink> = trace.filter(|_| budget.is_none()).map(|_| &Nowhere as _);
        let policy = Policy { budget, counters, trace, selection: None };
        Recorder::new(Box::leak(Box::new(Recording::new(clock, Limits::default(), policy))), 0)
    };
    let enter = |local: &Local| local.enter(&INNER);
    let with_tag = Options { tag: Some("1"), ..Options::default() };
    let (plain, working, general, count_biases, recursive) =
        Local::apart(recorder(None), |local| {
            local.enter(&OUTER);
            let plain: Cost = cost(clock, local, enter);
            let working: Cost =
                cost(clock, local, |local| local.enter_working(&INNER, &[Some(1.0); 2]));
            let general: Cost = cost(clock, local, |local| local.enter_with(&INNER, &with_tag));
            (
                plain,
                working,
                general,
                count_biases(local),
                cost(clock, local, |local| local.enter(&OUTER)),
            )
        });
    // Timing never fits this budget, and its samples are too rare to matter.
    let hopeless =
        Budget { share: 1e-9, call_cost: 1e3, sample_cost: 1e3, sample_bias: 0.0, sparsest: 256.0 };
    let counted: Cost = Local::apart(recorder(Some(hopeless)), |local| {
        (0..FIRST_WINDOW + 100).for_each(|_| local.exit(enter(local)));
        cost(clock, local, enter)
    });
    Costs {
        plain,
        working,
        general,
        recursive: recursive.whole,
        counted: counted.whole,
        resolution: resolution(clock),
        count_biases,
    }
}

/// The medians, over some rounds, of how much a probe slows `body` and how much of that it sees.
fn cost(clock: Clock, local: &Local, enter: impl Fn(&Local) -> CallId) -> Cost {
    let around = |body: fn()| -> Cost {
        let probed = || {
            let call = enter(local);
            body();
            local.exit(call);
        };
        (0..10).for_each(|_| probed());
        let rounds: [(f64, f64); ROUNDS] = std::array::from_fn(|_| {
            let (bare, before): (f64, u64) = (per_call(clock, body), local.ticks_of(&INNER));
            let whole: f64 = per_call(clock, probed) - bare;
            (whole, local.ticks_of(&INNER).wrapping_sub(before) as f64 / f64::from(CALLS) - bare)
        });
        Cost { whole: median(rounds.map(|it| it.0)), inside: median(rounds.map(|it| it.1)) }
    };
    // A difference of two times is noisy. The cost of an empty region is not, and keeps it sane.
    let (empty, filled): (Cost, Cost) = (around(black_box(|| {})), around(body));
    let near = |found: f64, sure: f64| found.min(1.25 * sure).max(0.75 * sure).max(0.0);
    let whole: f64 = near(filled.whole, empty.whole);
    Cost { whole, inside: near(filled.inside, empty.inside).min(whole) }
}

/// What a call that does nothing counts, by slot: the median of some rounds' means.
fn count_biases(local: &Local) -> Vec<f64> {
    let rounds: [Vec<f64>; ROUNDS] = std::array::from_fn(|_| {
        let before: Vec<u64> = local.counts_of(&INNER);
        (0..CALLS).for_each(|_| local.exit(local.enter(&INNER)));
        let rises = local.counts_of(&INNER).into_iter().zip(before);
        rises.map(|(after, before)| after.wrapping_sub(before) as f64 / f64::from(CALLS)).collect()
    });
    (0..rounds[0].len()).map(|slot| median(rounds.each_ref().map(|round| round[slot]))).collect()
}

fn per_call(clock: Clock, call: impl Fn()) -> f64 {
    let start: u64 = clock.now();
    (0..CALLS).for_each(|_| call());
    clock.now().saturating_sub(start) as f64 / f64::from(CALLS)
}

fn median(mut values: [f64; ROUNDS]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[ROUNDS / 2]
}

/// The clock's step: the least difference between two intervals that differ by more than a tick.
fn resolution(clock: Clock) -> f64 {
    let mut intervals: [u64; 64] = std::array::from_fn(|length| {
        let start: u64 = clock.now();
        (0..4 * length).for_each(|step| _ = black_box(step));
        clock.now().saturating_sub(start)
    });
    intervals.sort_unstable();
    let steps = intervals.windows(2).map(|pair| pair[1] - pair[0]);
    steps.filter(|&step| step > 1).min().unwrap_or(1) as f64
}
