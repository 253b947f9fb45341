//! The buffer protocol under loom, which tries each order of the owner's and a reader's steps.
//!
//! `RUSTFLAGS="--cfg loom" cargo test --release -p hpc-timer --features enabled --lib loom`

use super::Registry;
use crate::clock::Clock;
use crate::record::{CallId, Dispatcher, Options, Site};
use hpc_timer_data::aggregate::Limits;
use hpc_timer_data::{Profile, Stats};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static STEP: Site = Site::named("step", "test.rs", 1);
static PARALLEL: Site = Site::named("parallel", "test.rs", 2);

/// Frees its recorder at the end, as loom runs each test many thousands of times.
struct Thread(Dispatcher);

impl Drop for Thread {
    fn drop(&mut self) {
        self.0.stop();
    }
}

#[derive(Clone)]
struct Process {
    registry: Arc<Registry>,
    ticks: &'static AtomicU64,
}

impl Process {
    /// Makes a call of 10 ns.
    fn step(&self, thread: &Dispatcher) {
        let call: CallId = thread.enter(&STEP);
        self.ticks.fetch_add(10, Relaxed);
        thread.exit(call);
    }

    fn thread(&self) -> Thread {
        Thread(Dispatcher::with(self.registry.start_thread(None, false).unwrap()))
    }

    fn profile(&self) -> Profile {
        Profile::from(self.registry.snapshot(None).unwrap().0)
    }

    fn steps(&self) -> Stats {
        self.profile().region("step").unwrap_or_default()
    }

    fn spawn(&self, job: fn(&Process)) -> loom::thread::JoinHandle<()> {
        let process = self.clone();
        loom::thread::Builder::new().stack_size(1 << 16).spawn(move || job(&process)).unwrap()
    }
}

/// `owner` warms up alone, and then spawns its rival: each step that is raced multiplies the orders.
fn check(preemptions: usize, owner: fn(&Process)) {
    let mut model = loom::model::Builder::new();
    (model.preemption_bound, model.max_branches) = (Some(preemptions), 100_000);
    model.check(move || {
        let ticks = Box::leak(Box::new(AtomicU64::new(1_000)));
        let registry = Arc::new(Registry::new(
            Clock::Mock(ticks),
            Limits::default(),
            Default::default(),
            Default::default(),
        ));
        Process { registry, ticks }.spawn(owner).join().unwrap();
    });
}

fn assert_whole(steps: &Stats) {
    let finished = steps.calls() - u64::from(steps.is_open());
    let durations = steps.durations();
    assert_eq!(
        durations.map_or((0, 0), |it| (it.count, it.sum_ns)),
        (finished, 10 * u128::from(finished))
    );
    assert!(durations.is_none_or(|it| (it.min_ns, it.max_ns) == (10, 10)));
}

#[test]
fn timings_are_never_torn_on_the_fast_path() {
    check(2, |process| {
        let thread: &Dispatcher = &process.thread().0;
        (0..2).for_each(|_| process.step(thread));
        let reader = process.spawn(|process| assert_whole(&process.steps()));
        let slow_calls = thread.slow_calls.clone();
        process.step(thread);
        assert_eq!(thread.slow_calls, slow_calls);
        reader.join().unwrap();
        assert_eq!(process.steps().calls(), 3);
    });
}

#[test]
fn a_history_has_the_calls_of_its_timings_while_a_slice_closes_and_the_log_is_rewritten() {
    check(1, |process| {
        let thread: &Dispatcher = &process.thread().0;
        let step_after = |gap: u64| {
            process.ticks.fetch_add(gap, Relaxed);
            process.step(thread);
        };
        (0..4).for_each(|_| step_after(1 << 16));
        let reader = process.spawn(|process| {
            let steps = process.steps();
            let slices = steps.history().into_iter().map(|it| (it.calls(), it.time().as_nanos()));
            let slices: Vec<(u64, u128)> = slices.collect();
            let [narrow, wide] = [&[(1, 10); 4][..], &[(1, 10), (3, 30), (1, 10)]];
            assert!(slices == narrow || slices == wide || slices == wide[..2], "{slices:?}");
            assert_eq!(slices.iter().map(|it| it.0).sum::<u64>(), steps.durations().unwrap().count);
        });
        step_after(1 << 30);
        reader.join().unwrap();
    });
}

#[test]
fn work_goes_with_its_call_on_the_slow_path() {
    check(2, |process| {
        let thread: &Dispatcher = &process.thread().0;
        let call =
            thread.enter_slowly(&STEP, &Options { work: [Some(2.0), None], ..Options::default() });
        process.ticks.fetch_add(10, Relaxed);
        let reader = process.spawn(|process| {
            let steps = process.steps();
            assert_whole(&steps);
            assert_eq!((steps.calls(), steps.flops()), (1, Some(2.0)));
        });
        thread.exit(call);
        reader.join().unwrap();
    });
}

#[test]
fn a_thread_that_ends_is_counted_once() {
    check(2, |process| {
        let thread: &Dispatcher = &process.thread().0;
        process.step(thread);
        let reader = process.spawn(|process| assert_eq!(process.steps().calls(), 1));
        process.registry.end_thread(thread.stop().unwrap());
        reader.join().unwrap();
        assert_eq!(process.steps().calls(), 1);
    });
}

#[test]
fn nothing_from_before_a_reset_comes_back_while_the_owner_applies_it() {
    check(1, |process| {
        let thread: &Dispatcher = &process.thread().0;
        process.step(thread);
        process.registry.shared.control.reset();
        let reader = process.spawn(|process| assert_eq!(process.steps().calls(), 0));
        thread.with_recorder(|recorder| recorder.declare(CallId::NONE, [None; 2]));
        reader.join().unwrap();
    });
}

#[test]
fn nothing_from_before_a_reset_comes_back_with_a_thread_that_ends() {
    check(2, |process| {
        let thread: &Dispatcher = &process.thread().0;
        process.step(thread);
        let resetter = process.spawn(|process| process.registry.shared.control.reset());
        process.registry.end_thread(thread.stop().unwrap());
        resetter.join().unwrap();
        assert_eq!(process.steps().calls(), 0);
    });
}

#[test]
fn a_worker_is_adopted_by_an_open_parallel_call_or_by_nobody() {
    check(2, |process| {
        let thread: &Dispatcher = &process.thread().0;
        let worker = process.spawn(|process| process.step(&process.thread().0));
        let call =
            thread.enter_slowly(&PARALLEL, &Options { parallel: true, ..Options::default() });
        thread.exit(call);
        worker.join().unwrap();
        let profile = process.profile();
        assert_ne!(
            profile.path(&["step"]).is_some(),
            profile.path(&["parallel", "step"]).is_some()
        );
    });
}
