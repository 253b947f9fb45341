//! Which events a trace has, and when they reach its file.

use super::traces::{Traced, events, rebuilt};
use super::*;
use hpc_timer_data::trace::read::{Trace, WHOLE, What};

fn timed_events(trace: &Trace) -> Vec<(i128, What)> {
    events(trace).iter().map(|it| (trace.job_ns(it.tick), it.what)).collect()
}

#[test]
fn a_directly_recursive_call_has_its_own_times() {
    let traced = Traced::new(false, u64::MAX);
    traced.rig.advance(1);
    let (rig, mut main, fib) = (&traced.rig, traced.rig.thread("main"), site("fib"));
    let outer = enter(&mut main, fib, plain());
    rig.advance(10);
    rig.call(&mut main, fib, plain(), 200);
    rig.advance(3000);
    exit(&mut main, outer);
    traced.finish();
    assert_eq!(
        Vec::from_iter(timed_events(&traced.open()).iter().map(|it| it.0)),
        [1, 11, 211, 3211]
    );
}

#[test]
fn a_mark_has_its_time_and_value_unless_timing_is_paused() {
    let traced = Traced::new(false, u64::MAX);
    let (rig, main, residual) = (&traced.rig, traced.rig.thread("main"), site("residual"));
    for value in [None, Some(0.25)] {
        rig.advance(10);
        main.mark(residual, value);
    }
    rig.advance(10);
    rig.registry.shared.control.pause();
    main.mark(residual, Some(9.0));
    traced.resume();
    traced.finish();

    let mut marks = timed_events(&traced.open());
    marks.retain(|it| matches!(it.1, What::Mark { .. }));
    let mark = |value| What::Mark { region: 0, value };
    assert_eq!(marks, [(10, mark(None)), (20, mark(Some(0.25)))]);
}

#[test]
fn an_ended_thread_is_in_the_file_before_the_run_ends() {
    let traced = Traced::new(false, u64::MAX);
    let mut worker = traced.rig.thread("worker");
    traced.rig.call(&mut worker, site("rows"), plain(), 10);
    traced.rig.end(worker);
    assert_eq!(rebuilt(&traced.open(), &WHOLE).region("rows").unwrap().inclusive(), ns(10));
}

#[test]
fn an_open_call_whose_work_overflows_leaves_the_trace_readable() {
    let traced = Traced::new(false, u64::MAX);
    let (mut main, work) = (traced.rig.thread("main"), [Some(f64::MAX), None]);
    let call = enter(&mut main, site("solve"), Options { work, ..plain() });
    main.declare(call, work);
    traced.rig.advance(10);
    traced.finish();
    assert_eq!(rebuilt(&traced.open(), &WHOLE).region("solve").unwrap().flops(), Some(f64::MAX));
}
