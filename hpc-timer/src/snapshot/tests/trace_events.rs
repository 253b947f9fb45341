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

#[test]
fn work_that_changes_at_each_call_takes_the_fast_path_and_is_all_in_the_trace() {
    let traced = Traced::new(false, u64::MAX);
    let (mut main, rows) = (traced.rig.thread("main"), site("rows"));
    for call in 0..1000 {
        // The bytes are by turns whole, the same as before, and fractional.
        let work = [Some(f64::from(call)), Some(f64::from(call / 3) / 2.0)];
        // Every tenth call is too long for a short exit, which fails after the work is written.
        let ticks = if call % 10 == 0 { 100_000 } else { 10 };
        traced.rig.call(&mut main, rows, Options { work, ..plain() }, ticks);
    }
    let [_, fast_exits] = main.fast_calls();
    assert!(fast_exits > 700, "{fast_exits}");

    let live = Profile::from(traced.finish().0).region("rows").unwrap();
    let read = rebuilt(&traced.open(), &WHOLE).region("rows").unwrap();
    assert_eq!((read.flops(), read.bytes()), (Some(499_500.0), live.bytes()));
}

/// Makes a node for each of these tags.
fn call_tags(traced: &Traced, thread: &mut Thread, tags: std::ops::Range<u32>) {
    let step = site("step");
    for tag in tags.map(|tag| tag.to_string()) {
        traced.rig.call(thread, step, Options { tag: Some(&tag), ..plain() }, 10);
    }
}

#[test]
fn among_many_nodes_a_changed_state_waits_for_enough_events_or_for_the_end() {
    for calls_afterwards in [2000, 100_000] {
        let traced = Traced::new(false, u64::MAX);
        let (rig, mut main, early, hot) =
            (&traced.rig, traced.rig.thread("main"), site("early"), site("hot"));
        rig.call(&mut main, early, plain(), 10);
        call_tags(&traced, &mut main, 0..600);
        (0..2000).for_each(|_| rig.call(&mut main, hot, plain(), 10));
        rig.call(&mut main, early, Options { work: [Some(-1.0), None], ..plain() }, 10);
        (0..calls_afterwards).for_each(|_| rig.call(&mut main, hot, plain(), 10));

        let is_noted =
            || rebuilt(&traced.open(), &WHOLE).notes().iter().any(|it| it.starts_with("early "));
        assert_eq!(is_noted(), calls_afterwards == 100_000);
        traced.finish();
        assert!(is_noted());
    }
}

#[test]
fn new_nodes_are_defined_in_batches_long_before_the_buffer_is_full() {
    let traced = Traced::with_buffers(1_000_000, false, u64::MAX);
    let mut main = traced.rig.thread("main");
    (0..5).for_each(|batch| {
        let outer = enter(&mut main, site(["a", "b", "c", "d", "e"][batch]), plain());
        call_tags(&traced, &mut main, 0..900);
        exit(&mut main, outer);
    });
    assert_eq!(rebuilt(&traced.open(), &WHOLE).tree_rows().len(), 4096);
    traced.finish();
    assert_eq!(rebuilt(&traced.open(), &WHOLE).tree_rows().len(), 4505);
}

#[test]
fn a_node_whose_number_needs_two_units_takes_the_fast_path() {
    let traced = Traced::with_buffers(1_000_000, false, u64::MAX);
    let (mut main, hot) = (traced.rig.thread("main"), site("hot"));
    for depth in 0..3 {
        call_tags(&traced, &mut main, 0..2800);
        enter(&mut main, site("deeper"), Options { tag: Some(&depth.to_string()), ..plain() });
    }
    let [before, _] = main.fast_calls();
    (0..100).for_each(|_| traced.rig.call(&mut main, hot, plain(), 10));
    assert!(main.fast_calls()[0] > before + 90);
    traced.finish();
    let read = rebuilt(&traced.open(), &WHOLE);
    assert!(read.tree_rows().len() > 8192);
    assert_eq!(read.region("hot").map(|it| (it.calls(), it.inclusive())), Some((100, ns(1000))));
}
