//! The buffer protocol under loom, which tries each order of the owner's and a reader's steps.
//!
//! `RUSTFLAGS="--cfg loom" cargo test --release -p hpc-timer --features enabled --lib loom`

use super::Registry;
use crate::clock::Clock;
use crate::record::{CallId, Options, Recorder, Site};
use hpc_timer_data::aggregate::Limits;
use hpc_timer_data::{Profile, Stats};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

type Plain = crate::record::Profiling<false, false>;

static STEP: Site = Site::named("step", "test.rs", 1);
static LAUNCH: Site = Site::named("launch", "test.rs", 2);

#[derive(Clone)]
struct Process {
    registry: Arc<Registry>,
    ticks: &'static AtomicU64,
}

impl Process {
    /// A call of 10 ns, by the short ways where they will do.
    fn quick_step(&self, thread: &mut Recorder) {
        let call = thread
            .enter_quickly::<Plain>(&STEP, None, None, thread.clock)
            .or_else(|| thread.enter(&STEP, &Options::default()));
        self.ticks.fetch_add(10, Relaxed);
        if let Err(now) = thread.exit_quickly::<Plain, false>(call.unwrap(), thread.clock) {
            thread.exit(call.unwrap(), now);
        }
    }

    fn thread(&self) -> Recorder {
        self.registry.start_thread(None, false).unwrap()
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
fn a_row_is_never_torn_on_the_short_way() {
    check(2, |process| {
        let mut thread = process.thread();
        (0..2).for_each(|_| process.quick_step(&mut thread));
        let reader = process.spawn(|process| assert_whole(&process.steps()));
        let call = thread.enter_quickly::<Plain>(&STEP, None, None, thread.clock).unwrap();
        process.ticks.fetch_add(10, Relaxed);
        thread.exit_quickly::<Plain, false>(call, thread.clock).unwrap();
        reader.join().unwrap();
        assert_eq!(process.steps().calls(), 3);
    });
}

#[test]
fn work_goes_with_its_call_on_the_general_way() {
    check(2, |process| {
        let mut thread = process.thread();
        let call = thread.enter(&STEP, &Options { work: [Some(2.0), None], ..Options::default() });
        process.ticks.fetch_add(10, Relaxed);
        let reader = process.spawn(|process| {
            let steps = process.steps();
            assert_whole(&steps);
            assert_eq!((steps.calls(), steps.flops()), (1, Some(2.0)));
        });
        thread.exit(call.unwrap(), None);
        reader.join().unwrap();
    });
}

#[test]
fn a_thread_that_ends_is_counted_once() {
    check(2, |process| {
        let mut thread = process.thread();
        process.quick_step(&mut thread);
        let reader = process.spawn(|process| assert_eq!(process.steps().calls(), 1));
        process.registry.end_thread(thread);
        reader.join().unwrap();
        assert_eq!(process.steps().calls(), 1);
    });
}

#[test]
fn nothing_from_before_a_reset_comes_back_while_the_owner_applies_it() {
    check(1, |process| {
        let mut thread = process.thread();
        process.quick_step(&mut thread);
        process.registry.recording.control.reset();
        let reader = process.spawn(|process| assert_eq!(process.steps().calls(), 0));
        thread.declare(CallId::NONE, [None; 2]);
        reader.join().unwrap();
    });
}

#[test]
fn nothing_from_before_a_reset_comes_back_with_a_thread_that_ends() {
    check(2, |process| {
        let mut thread = process.thread();
        process.quick_step(&mut thread);
        let resetter = process.spawn(|process| process.registry.recording.control.reset());
        process.registry.end_thread(thread);
        resetter.join().unwrap();
        assert_eq!(process.steps().calls(), 0);
    });
}

#[test]
fn a_worker_is_adopted_by_an_open_launch_or_by_nobody() {
    check(2, |process| {
        let mut thread = process.thread();
        let worker = process.spawn(|process| process.quick_step(&mut process.thread()));
        let call = thread.enter(&LAUNCH, &Options { parallel: true, ..Options::default() });
        thread.exit(call.unwrap(), None);
        worker.join().unwrap();
        let profile = process.profile();
        assert_ne!(profile.path(&["step"]).is_some(), profile.path(&["launch", "step"]).is_some());
    });
}
