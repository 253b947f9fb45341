//! First calls and histories, against a list of every call.

use super::*;
use hpc_timer_data::Stats;
use hpc_timer_data::aggregate::Cost;
use hpc_timer_data::view::Kind;

const MS: i64 = 1_000_000;

fn step_of(rig: &Rig) -> Stats {
    rig.profile().region("step").unwrap()
}

fn totals(stats: &Stats) -> (u64, Duration) {
    let history = stats.history();
    (history.iter().map(|it| it.calls()).sum(), history.iter().map(|it| it.time()).sum())
}

#[test]
fn each_call_is_in_the_slice_in_which_it_began_on_whichever_thread() {
    for seed in 0..30 {
        let (rig, step, mut random) = (Rig::new(), site("step"), fastrand::Rng::with_seed(seed));
        let mut threads = vec![rig.thread("main"), rig.thread("a"), rig.thread("b")];
        let (mut calls, mut now, longest) = (Vec::new(), 0, 4 + seed as u32);
        for number in 0..600 {
            let [gap, ticks] =
                [(); 2].map(|()| random.u64(..1 << longest) >> random.u32(..longest));
            let work = [random.bool().then_some(1.0), None];
            let thread = random.usize(..threads.len());
            rig.advance(gap as i64 + 1);
            rig.call(&mut threads[thread], step, Options { work, ..plain() }, ticks as i64);
            calls.push((ns(now + gap + 1), ns(ticks)));
            now += gap + 1 + ticks;
            if number == 400 {
                rig.end(threads.pop().unwrap());
            }
        }
        let (stats, history) = (step_of(&rig), step_of(&rig).history());
        assert_eq!((history[0].start(), stats.first()), (calls[0].0, Some(calls[0].1)));
        assert_eq!(totals(&stats), (600, stats.inclusive()), "seed {seed}");
        assert!(history.len() <= 64 && (seed < 12 || history.len() > 20), "seed {seed}");
        for slice in &history[1..] {
            let inside =
                calls[1..].iter().filter(|it| (slice.start()..slice.end()).contains(&it.0));
            let expected = (inside.clone().count() as u64, inside.map(|it| it.1).sum());
            assert_eq!((slice.calls(), slice.time()), expected, "seed {seed}");
        }
    }
}

#[test]
fn the_trend_leaves_out_the_first_call_and_needs_eight_more() {
    let (rig, step) = (Rig::new(), site("step"));
    let mut main = rig.thread("main");
    for time in [5000, 1, 1, 2, 2, 2, 2, 3] {
        rig.call(&mut main, step, plain(), time * MS);
        assert_eq!(step_of(&rig).trend(), None);
    }
    rig.call(&mut main, step, plain(), 3 * MS);
    assert_eq!(
        (step_of(&rig).first(), step_of(&rig).trend()),
        (Some(ns(5_000_000_000)), Some(3.0))
    );
}

#[test]
fn the_summary_tells_once_of_a_caller_that_needs_more_iterations() {
    let summary = |kernel_slows: bool| {
        let (rig, [solve, spmv, dot]) = (Rig::new(), ["solve", "spmv", "dot"].map(site));
        let mut main = rig.thread("main");
        for factor in [[1; 60], [3; 60]].concat() {
            let call = enter(&mut main, solve, plain());
            for _ in 0..if kernel_slows { 1 } else { factor } {
                rig.call(&mut main, spmv, plain(), 5 * MS);
                rig.call(&mut main, dot, plain(), if kernel_slows { factor * 2 * MS } else { MS });
            }
            exit(&mut main, call);
        }
        let text = rig.profile().view(&[Kind::Summary]).ascii(true).to_string();
        Vec::from_iter(text.lines().filter(|it| it.contains("slower")).map(str::to_owned))
    };
    let [more_calls, slower_calls] = [false, true].map(summary);
    let is_only = |lines: &[String], parts: [&str; 2]| matches!(lines, [line] if parts.iter().all(|it| line.contains(it)));
    assert!(is_only(&more_calls, ["spmv", "its caller: suddenly 3.0x slower"]), "{more_calls:?}");
    assert!(is_only(&slower_calls, ["dot", "  suddenly 3.0x slower"]), "{slower_calls:?}");
}

#[test]
fn calls_that_share_a_slice_have_no_trend() {
    let (rig, step) = (Rig::new(), site("step"));
    let mut main = rig.thread("main");
    (0..100).for_each(|time| rig.call(&mut main, step, plain(), time));
    assert_eq!((step_of(&rig).history().len(), step_of(&rig).trend()), (2, None));
}

#[test]
fn a_region_of_one_short_phase_keeps_its_shape_after_days() {
    let (rig, step) = (Rig::new(), site("step"));
    let mut main = rig.thread("main");
    rig.advance(10 * 86_400_000 * MS);
    (0..=400).for_each(|number| rig.call(&mut main, step, plain(), MS + number * MS / 200));
    rig.advance(10 * 86_400_000 * MS);
    assert!((step_of(&rig).trend().unwrap() - 2.2).abs() < 0.01);
}

#[test]
fn few_exits_leave_the_fast_path_however_long_the_run() {
    let (rig, step) = (Rig::new(), site("step"));
    let mut main = rig.thread("main");
    (0..1 << 15).for_each(|_| rig.call(&mut main, step, plain(), 1 << 20));
    // The slices double nine times in width, after the first 63 calls have had one each.
    assert!((1 << 15) - main.fast_calls()[1] < 64 + 32 * 10);
    assert_eq!(totals(&step_of(&rig)), (1 << 15, ns(1 << 35)));
}

#[test]
fn a_reset_starts_the_history_afresh_and_a_pause_is_no_part_of_it() {
    let (rig, step) = (Rig::new(), site("step"));
    let (mut main, control) = (rig.thread("main"), &rig.registry.shared.control);
    (0..200).for_each(|_| rig.call(&mut main, step, plain(), 100 * MS));
    control.reset();
    rig.advance(MS);
    rig.call(&mut main, step, plain(), 7 * MS);
    control.pause();
    rig.call(&mut main, step, plain(), 1000 * MS);
    control.resume();
    (0..3).for_each(|_| rig.call(&mut main, step, plain(), MS));
    let found =
        step_of(&rig).history().into_iter().map(|it| (it.end().as_millis(), it.time().as_millis()));
    assert_eq!(found.collect::<Vec<_>>(), [(8, 7), (8, 1), (9, 1), (10, 1)]);
}

#[test]
fn an_open_call_is_in_no_slice_but_gives_its_path_a_start() {
    let rig = Rig::new();
    let mut main = rig.thread("main");
    rig.advance(5);
    enter(&mut main, site("step"), plain());
    rig.advance(MS);
    assert_eq!((step_of(&rig).first(), step_of(&rig).history()), (None, vec![]));
    assert_eq!(rig.profile().indexed().data.paths[0].first_start_ns, Some(5));
}

#[test]
fn under_a_budget_the_slices_add_up_to_the_estimate_and_keep_the_trend() {
    let cost = Cost { whole: 200.0, inside: 0.0 };
    let costs = Costs { plain: cost, general: cost, ..Costs::default() };
    let policy = Policy { budget: Some(Budget::new(&costs, 0.01)), ..Policy::default() };
    let (rig, step) = (Rig::with(Limits::default(), policy, costs), site("step"));
    let mut main = rig.thread("main");
    (0..40_000).for_each(|number| rig.call(&mut main, step, plain(), 2000 + number / 10));
    let stats = step_of(&rig);
    assert!(stats.durations().unwrap().count < 10_000, "most calls are only counted");
    assert_eq!(totals(&stats), (40_000, stats.inclusive()));
    assert!((stats.trend().unwrap() - 2.2).abs() < 0.1, "{:?}", stats.trend());
}

#[test]
fn merged_runs_keep_their_first_calls_out_of_the_trend_and_the_file_keeps_all() {
    let run = |first: i64| {
        let (rig, step) = (Rig::new(), site("step"));
        let mut main = rig.thread("main");
        rig.call(&mut main, step, plain(), first * MS);
        (0..500).for_each(|_| rig.call(&mut main, step, plain(), MS));
        rig.profile()
    };
    let runs = [100, 130, 70, 300].map(run);
    let [sum, reversed] = [[0, 1, 2, 3], [3, 2, 1, 0]].map(|order| {
        let mut sum = Profile::default();
        order.into_iter().for_each(|at| sum.merge(&runs[at]).unwrap());
        sum
    });
    let folder = tempfile::tempdir().unwrap();
    sum.save(folder.path().join("sum.json")).unwrap();
    let stats = Profile::load(folder.path().join("sum.json")).unwrap().region("step").unwrap();
    assert_eq!((stats.first(), stats.trend()), (Some(ns(150_000_000)), Some(1.0)));
    assert_eq!(totals(&stats), (2004, stats.inclusive()));
    assert_eq!(stats.history(), reversed.region("step").unwrap().history());
}
