//! The buffer protocol under loom, which tries each order of the owner's and a reader's steps.
//!
//! `RUSTFLAGS="--cfg loom" cargo test --release -p hpc-timer --features enabled --lib loom`

use super::Registry;
use crate::clock::Clock;
use crate::record::{Limits, Options, Recorder, Site};
use crate::{Profile, Stats};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static STEP: Site = Site::named("step", "test.rs", 1);
static LAUNCH: Site = Site::named("launch", "test.rs", 2);

#[derive(Clone)]
struct Process {
    registry: Arc<Registry>,
    ticks: &'static AtomicU64,
}

impl Process {
    /// A call of 10 ns and 2 flops.
    fn step(&self, thread: &mut Recorder) {
        let options = Options { work: [Some(2.0), None], ..Options::default() };
        let call = thread.enter(&STEP, &options).unwrap();
        self.ticks.fetch_add(10, Relaxed);
        thread.exit(call, None);
    }

    /// A call of 10 ns, by the short ways where they will do.
    fn quick_step(&self, thread: &mut Recorder) {
        let call = thread
            .enter_quickly(&STEP, None, thread.clock)
            .or_else(|| thread.enter(&STEP, &Options::default()));
        self.ticks.fetch_add(10, Relaxed);
        if let Err(now) = thread.exit_quickly(call.unwrap(), thread.clock) {
            thread.exit(call.unwrap(), now);
        }
    }

    fn thread(&self) -> Recorder {
        self.registry.start_thread(None, false).unwrap()
    }

    fn profile(&self) -> Profile {
        Profile::new(self.registry.snapshot(None).unwrap())
    }

    fn steps(&self) -> Stats {
        self.profile().region("step").unwrap_or_default()
    }

    fn spawn(&self, job: fn(&Process)) -> loom::thread::JoinHandle<()> {
        let process = self.clone();
        loom::thread::Builder::new().stack_size(1 << 16).spawn(move || job(&process)).unwrap()
    }
}

/// Runs `owner` and `reader` side by side, and then `after`.
fn check(owner: fn(&Process), reader: fn(&Process), after: fn(&Process)) {
    let mut model = loom::model::Builder::new();
    (model.preemption_bound, model.max_branches) = (Some(2), 100_000);
    model.check(move || {
        let ticks = Box::leak(Box::new(AtomicU64::new(1_000)));
        let registry = Arc::new(Registry::new(Clock::Mock(ticks), Limits::default()));
        let process = Process { registry, ticks };
        [owner, reader].map(|job| process.spawn(job)).into_iter().for_each(|it| it.join().unwrap());
        process.spawn(after).join().unwrap();
    });
}

fn assert_whole(steps: &Stats) {
    let finished = steps.calls() - u64::from(steps.is_open());
    let durations = steps.outermost.durations.as_ref();
    assert_eq!(
        durations.map_or((0, 0), |it| (it.count, it.sum_ns)),
        (finished, 10 * u128::from(finished))
    );
    assert!(durations.is_none_or(|it| (it.min_ns, it.max_ns) == (10, 10)));
}

#[test]
fn a_row_is_never_torn_on_the_short_way() {
    check(
        |process| {
            let mut thread = process.thread();
            (0..3).for_each(|_| process.quick_step(&mut thread));
        },
        |process| assert_whole(&process.steps()),
        |process| assert_eq!(process.steps().calls(), 3),
    );
}

#[test]
fn work_goes_with_its_call_and_a_thread_that_ends_counts_once() {
    check(
        |process| {
            let mut thread = process.thread();
            process.step(&mut thread);
            process.registry.end_thread(thread);
        },
        |process| {
            let (first, second) = (process.steps(), process.steps());
            assert!(first.calls() <= second.calls() && second.calls() <= 1);
            assert_whole(&first);
            assert_eq!(first.flops().unwrap_or(0.0), 2.0 * first.calls() as f64);
        },
        |process| assert_eq!(process.steps().calls(), 1),
    );
}

#[test]
fn nothing_from_before_a_reset_comes_back() {
    check(
        |process| {
            let mut thread = process.thread();
            (0..2).for_each(|_| process.quick_step(&mut thread));
            process.registry.end_thread(thread);
        },
        |process| {
            let finished = (process.ticks.load(Relaxed) - 1_000) / 10;
            process.registry.recording.control.reset();
            // The call that the clock last saw may still be open.
            assert!(process.steps().calls() <= 3 - finished.max(1));
        },
        |process| assert!(!process.steps().is_open()),
    );
}

#[test]
fn a_worker_is_adopted_by_an_open_launch_or_by_nobody() {
    check(
        |process| {
            let mut thread = process.thread();
            let call = thread.enter(&LAUNCH, &Options { parallel: true, ..Options::default() });
            thread.exit(call.unwrap(), None);
        },
        |process| process.step(&mut process.thread()),
        |process| {
            let profile = process.profile();
            let adopted = profile.path(&["launch", "step"]).is_some();
            assert_eq!(profile.path(&["step"]).is_some(), !adopted);
        },
    );
}
