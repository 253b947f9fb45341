//! Measures what probes cost on this machine, using recorders that are no part of the run.

use crate::clock::Clock;
use crate::record::{
    Budget, Buffer, CallId, Dispatcher, EventBuffer, Options, Policy, Recorder, SharedState, Sink,
    Site, SiteName,
};
use hpc_timer_data::aggregate::{Cost, Costs, Limits};
use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

const MOST_MEASUREMENTS: usize = 5;
const ROUNDS: usize = 7;
const CALLS: u32 = 64;
/// The first measurement holds up the first probe, so its rounds are shorter.
const FIRST_CALLS: u32 = 12;

// These sites only meet dispatchers that have their recorders, so they have no thread to start.
static OUTER: Site = Site::new(SiteName::Given("outer"), file!(), line!(), |_| {});
static INNER: Site = Site::new(SiteName::Given("inner"), file!(), line!(), |_| {});
static COUNTED: Site = Site::new(SiteName::Given("counted"), file!(), line!(), |_| {});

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
    fn lend(&self, _shared: &SharedState) -> Option<EventBuffer> {
        EventBuffer::new(64 << 10)
    }

    fn open(&self, _buffer: &Arc<Buffer>, _events: &Arc<EventBuffer>, _thread_name: &str) {}

    fn flush(&self, _shared: &SharedState, _thread: u64, _is_last: bool) -> bool {
        true
    }
}

/// The measurements so far. A busy moment can double one of them, so snapshots add a few more, well
/// apart in time.
#[derive(Default)]
pub(super) struct Calibration {
    measurements: Vec<Costs>,
    last: Option<Instant>,
}

impl Calibration {
    /// Measures again if that is due, and gives the median measurement, or of two the lower. With
    /// counters it measures only once, before any region, since opening them again would be charged
    /// to a region.
    pub(super) fn costs(&mut self, clock: Clock, policy: Policy) -> Costs {
        let most: usize = if policy.counters.is_some() { 1 } else { MOST_MEASUREMENTS };
        let is_due: bool = self.last.is_none_or(|last| last.elapsed() > Duration::from_millis(250));
        if is_due && self.measurements.len() < most {
            let calls: u32 = if self.measurements.is_empty() { FIRST_CALLS } else { CALLS };
            self.measurements.push(measure(clock, policy, calls));
            self.measurements.sort_by(|a, b| a.plain.whole.total_cmp(&b.plain.whole));
            self.last = Some(Instant::now());
        }
        self.measurements[(self.measurements.len() - 1) / 2].clone()
    }
}

/// Each round of a timed probe has so many `calls`. A counted call is measured only if the policy has a
/// budget, of any size.
fn measure(clock: Clock, policy: Policy, calls: u32) -> Costs {
    let Policy { budget, counters, trace, sample_hz, .. } = policy;
    let recorder = |budget: Option<Budget>| {
        let trace: Option<&dyn Sink> = trace.filter(|_| budget.is_none()).map(|_| &Nowhere as _);
        // A call that is only counted reads no counters.
        let counters = counters.filter(|_| budget.is_none());
        let policy = Policy { budget, counters, trace, sample_hz, ..Policy::default() };
        Recorder::new(Box::leak(Box::new(SharedState::new(clock, Limits::default(), policy))), 0)
    };
    let enter = |thread: &Dispatcher| thread.enter(&INNER);
    let with_work = Options { work: [Some(1.0); 2], ..Options::default() };
    let enter_working = |thread: &Dispatcher| {
        (thread.try_with(&INNER, None, None, &with_work.work))
            .unwrap_or_else(|| thread.enter_slowly(&INNER, &with_work))
    };
    let enter_slowly = |thread: &Dispatcher| thread.enter_slowly(&INNER, &Options::default());
    let (plain, working, slow, count_biases, recursive) = apart(recorder(None), |thread| {
        thread.enter(&OUTER);
        let plain: Cost = cost(clock, calls, thread, enter);
        let working: Cost = cost(clock, calls, thread, enter_working);
        let slow: Cost = cost(clock, calls, thread, enter_slowly);
        (
            plain,
            working,
            slow,
            counters.map_or_else(Vec::new, |_| count_biases(thread)),
            cost(clock, calls, thread, |thread| thread.enter(&OUTER)),
        )
    });
    let counted = |_| {
        apart(recorder(Some(Budget::hopeless())), |thread| {
            thread.enter(&OUTER);
            let call = || thread.exit(thread.enter(&COUNTED));
            // A node's representatives get sparser as its calls grow in number.
            (0..4000).for_each(|_| call());
            // Counting is too quick to show beside any work, or in a short round.
            median(std::array::from_fn(|_| per_call(clock, 8 * CALLS, call)))
        })
    };
    Costs {
        plain,
        working,
        general: slow,
        has_slow_tags: false,
        recursive: recursive.whole,
        counted: budget.map_or(0.0, counted),
        resolution: resolution(clock),
        count_biases,
    }
}

/// Runs probes as a thread would, but on a recorder that no snapshot sees.
fn apart<T>(recorder: Recorder, action: impl FnOnce(&Dispatcher) -> T) -> T {
    let thread = Dispatcher::with(recorder);
    let result: T = action(&thread);
    thread.stop();
    result
}

fn inner_ticks(thread: &Dispatcher) -> u64 {
    thread.with_recorder(|recorder| recorder.ticks_of(&INNER)).unwrap_or(0)
}

fn inner_counts(thread: &Dispatcher) -> Vec<u64> {
    thread.with_recorder(|recorder| recorder.counts_of(&INNER)).unwrap_or_default()
}

/// Measures how much a probe slows `body`, and how much of that falls inside the region. Each is
/// the median of several rounds.
fn cost(
    clock: Clock,
    calls: u32,
    thread: &Dispatcher,
    enter: impl Fn(&Dispatcher) -> CallId,
) -> Cost {
    let around = |body: fn()| -> Cost {
        let probed = || {
            let call = enter(thread);
            body();
            thread.exit(call);
        };
        (0..10).for_each(|_| probed());
        let rounds: [(f64, f64); ROUNDS] = std::array::from_fn(|_| {
            let (bare, before): (f64, u64) = (per_call(clock, calls, body), inner_ticks(thread));
            let whole: f64 = per_call(clock, calls, probed) - bare;
            (whole, inner_ticks(thread).wrapping_sub(before) as f64 / f64::from(calls) - bare)
        });
        Cost { whole: median(rounds.map(|it| it.0)), inside: median(rounds.map(|it| it.1)) }
    };
    // The cost around `body` is a difference of two times, and so is noisy. That of an empty region
    // is steady, so the result is kept within a quarter of it.
    let (empty, filled): (Cost, Cost) = (around(black_box(|| {})), around(body));
    let near = |found: f64, sure: f64| found.min(1.25 * sure).max(0.75 * sure).max(0.0);
    let whole: f64 = near(filled.whole, empty.whole);
    Cost { whole, inside: near(filled.inside, empty.inside).min(whole) }
}

/// Measures what an empty region counts in each slot, as the median of several rounds' means.
fn count_biases(thread: &Dispatcher) -> Vec<f64> {
    let rounds: [Vec<f64>; ROUNDS] = std::array::from_fn(|_| {
        let before: Vec<u64> = inner_counts(thread);
        (0..CALLS).for_each(|_| thread.exit(thread.enter(&INNER)));
        let rises = inner_counts(thread).into_iter().zip(before);
        rises.map(|(after, before)| after.wrapping_sub(before) as f64 / f64::from(CALLS)).collect()
    });
    (0..rounds[0].len()).map(|slot| median(rounds.each_ref().map(|round| round[slot]))).collect()
}

fn per_call(clock: Clock, calls: u32, call: impl Fn()) -> f64 {
    let before: u64 = clock.now();
    let start: u64 = clock.now();
    (0..calls).for_each(|_| call());
    // Reading the clock takes time too, which would show in so short a round.
    let ticks: u64 = clock.now().saturating_sub(start).saturating_sub(start.saturating_sub(before));
    ticks as f64 / f64::from(calls)
}

fn median(mut values: [f64; ROUNDS]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[ROUNDS / 2]
}

/// Measures the clock's step: the least difference between two intervals that is more than one
/// tick.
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
