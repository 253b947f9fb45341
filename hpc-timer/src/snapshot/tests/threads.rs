//! One tree across threads.

use super::*;

fn parallel() -> Options<'static> {
    Options { parallel: true, ..plain() }
}

fn flops(amount: f64) -> Options<'static> {
    Options { work: [Some(amount), None], ..plain() }
}

/// Starts a call on each thread at once, and ends each after its own time.
fn side_by_side(
    rig: &Rig,
    site: &'static Site,
    options: Options,
    mut jobs: Vec<(&mut Thread, i64)>,
) {
    jobs.sort_by_key(|(_, ticks)| *ticks);
    let calls: Vec<_> = jobs.iter_mut().map(|(thread, _)| enter(thread, site, options)).collect();
    let mut elapsed = 0;
    for ((thread, ticks), call) in jobs.into_iter().zip(calls) {
        rig.advance(ticks - std::mem::replace(&mut elapsed, ticks));
        exit(thread, call);
    }
}

#[test]
fn an_imbalance_that_swaps_threads_shows_in_the_efficiency() {
    let rig = Rig::new();
    let [mut main, mut a, mut b] = ["main", "a", "b"].map(|name| rig.thread(name));
    let [solve, step, rows] = ["solve", "step", "rows"].map(site);
    let outer = enter(&mut main, solve, plain());
    for times in [[45, 5], [5, 45]] {
        let call = enter(&mut main, step, parallel());
        side_by_side(&rig, rows, flops(900.0), vec![(&mut a, times[0]), (&mut b, times[1])]);
        exit(&mut main, call);
    }
    exit(&mut main, outer);

    let profile = rig.profile();
    let step = profile.path(&["solve", "step"]).unwrap();
    let rows = profile.path(&["solve", "step", "rows"]).unwrap();
    assert_eq!((step.inclusive(), step.exclusive()), (ns(90), ns(90)));
    assert_eq!((rows.inclusive(), rows.threads(), rows.efficiency()), (ns(100), 2, None));
    assert_eq!(step.efficiency(), Some(100.0 / 180.0));
    assert_eq!(
        (step.flop_rate().unwrap().round(), rows.flop_rate().unwrap().round()),
        (40e9, 36e9)
    );
    assert_eq!(profile.region("solve").unwrap().flops(), Some(3600.0));
    assert_eq!(
        profile.notes(),
        ["step kept its 2 threads busy 56% of the time; 40 ns went to waiting."]
    );
}

#[test]
fn fresh_threads_for_each_call_do_not_widen_it_and_are_folded_when_many() {
    let rig = Rig::new();
    let (mut main, step, rows) = (rig.thread("main"), site("step"), site("rows"));
    for round in 0..500 {
        let call = enter(&mut main, step, parallel());
        let mut workers = [0, 1, 2, 3].map(|at| rig.thread(&format!("worker {round}.{at}")));
        let slow = if round == 400 { 30 } else { 10 };
        side_by_side(&rig, rows, plain(), workers.iter_mut().zip([10, 10, slow, 5]).collect());
        workers.into_iter().for_each(|worker| rig.end(worker));
        exit(&mut main, call);
    }
    let profile = rig.profile();
    let rows = profile.path(&["step", "rows"]).unwrap();
    assert_eq!((rows.calls(), rows.threads()), (2000, 2000));
    assert_eq!(profile.region("step").unwrap().efficiency(), Some(17_520.0 / (4.0 * 5_020.0)));
    assert_eq!(profile.indexed().data.threads.len(), 1 + 256 + 1);
    let view = profile.threads().threshold(0.0).to_string();
    let row: Vec<_> =
        view.lines().find(|it| it.contains("rows")).unwrap().split_whitespace().collect();
    assert_eq!(row[2..], ["2,000", "5", "ns", "8", "ns", "30", "ns", "3.75", "worker", "400.2"]);
}

#[test]
fn the_innermost_parallel_region_adopts_and_the_parents_thread_counts_if_it_takes_part() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let [outer, inner, rows] = ["outer", "inner", "rows"].map(site);
    let first = enter(&mut main, outer, parallel());
    let second = enter(&mut main, inner, parallel());
    side_by_side(&rig, rows, plain(), vec![(&mut main, 10), (&mut worker, 5)]);
    assert_eq!(rig.profile().region("inner").unwrap().efficiency(), Some(0.75));
    exit(&mut main, second);
    rig.call(&mut worker, rows, plain(), 3);
    exit(&mut main, first);
    rig.call(&mut worker, rows, plain(), 2);

    let profile = rig.profile();
    let paths = [&["outer", "inner", "rows"][..], &["outer", "rows"], &["rows"]];
    assert_eq!(paths.map(|path| profile.path(path).unwrap().inclusive()), [15, 3, 2].map(ns));
    assert_eq!(profile.region("inner").unwrap().efficiency(), Some(0.75));
    assert!(has_note(&profile, &["rows began on other threads", "`parallel`", "`parent = ctx`"]));
}

#[test]
fn two_different_parallel_regions_adopt_nothing_but_two_calls_of_one_do() {
    for (second_name, adopted) in [("other", false), ("first", true)] {
        let rig = Rig::new();
        let [mut main, mut a, mut b, mut worker] = ["main", "a", "b", "w"].map(|it| rig.thread(it));
        enter(&mut main, site("top"), plain());
        let under_top = Options { parent: Some(main.context()), ..parallel() };
        enter(&mut a, site("first"), under_top);
        enter(&mut b, site(second_name), under_top);
        rig.call(&mut worker, site("rows"), plain(), 4);

        let profile = rig.profile();
        assert_eq!(profile.path(&["top", "first", "rows"]).is_some(), adopted);
        assert_eq!(profile.path(&["rows"]).is_some(), !adopted);
        assert_eq!(has_note(&profile, &["first has no efficiency"]), adopted);
        assert_eq!(has_note(&profile, &["rows", "ambiguous", "`parent =`"]), !adopted);
    }
}

#[test]
fn stolen_work_goes_to_its_parent_and_leaves_the_waiting_region() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let [top, outer, wait] = ["top", "outer", "wait"].map(site);
    let call = enter(&mut main, top, plain());
    let under_top = Options { parent: Some(main.context()), ..flops(10.0) };
    let first = enter(&mut worker, outer, under_top);
    let waiting = enter(&mut worker, wait, plain());
    rig.advance(1);
    rig.call(&mut worker, outer, under_top, 20);
    exit(&mut worker, waiting);
    exit(&mut worker, first);
    exit(&mut main, call);

    let profile = rig.profile();
    let names: Vec<_> = profile.tree_rows().iter().map(|row| row.key()).collect();
    assert_eq!(names, ["top", "outer", "wait"]);
    let (outer, wait) = (profile.region("outer").unwrap(), profile.region("wait").unwrap());
    assert_eq!((outer.calls(), outer.inclusive(), outer.exclusive()), (2, ns(21), ns(20)));
    assert_eq!((wait.exclusive(), wait.flops()), (ns(1), None));
    assert_eq!((outer.flops(), profile.region("top").unwrap().flops()), (Some(20.0), Some(20.0)));
}

#[test]
fn a_worker_that_outlives_its_parent_is_noted_and_left_out_of_efficiency() {
    let rig = Rig::new();
    let [mut main, mut a, mut b] = ["main", "a", "b"].map(|name| rig.thread(name));
    let call = enter(&mut main, site("step"), parallel());
    let late = enter(&mut a, site("logger"), plain());
    rig.call(&mut b, site("rows"), plain(), 10);
    exit(&mut main, call);
    rig.advance(1000);
    let open = rig.profile();
    exit(&mut a, late);
    for profile in [open, rig.profile()] {
        assert_eq!(profile.region("step").unwrap().efficiency(), Some(0.5));
        assert!(has_note(&profile, &["logger outlived its parent", "1 time"]));
    }
}

#[test]
fn a_declaration_covers_the_workers_too() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let outer = enter(&mut main, site("solve"), plain());
    let inner = enter(&mut main, site("step"), Options { parallel: true, ..flops(100.0) });
    rig.call(&mut worker, site("rows"), Options { work: [Some(7.0), Some(8.0)], ..plain() }, 1);
    exit(&mut main, inner);
    exit(&mut main, outer);
    let solve = rig.profile().region("solve").unwrap();
    assert_eq!((solve.flops(), solve.bytes()), (Some(100.0), Some(8.0)));
}

#[test]
fn a_reset_reaches_idle_and_ended_threads() {
    let rig = Rig::new();
    let [mut idle, mut ended, mut late] = ["idle", "ended", "late"].map(|name| rig.thread(name));
    let step = site("step");
    for thread in [&mut idle, &mut ended, &mut late] {
        rig.call(thread, step, plain(), 10);
    }
    enter(&mut idle, step, plain());
    rig.end(ended);
    rig.advance(100);
    rig.registry.shared.control.reset();
    rig.advance(3);
    rig.end(late);
    let step = rig.profile().region("step").unwrap();
    assert_eq!((step.calls(), step.inclusive(), step.threads(), step.min()), (1, ns(3), 1, None));
}

#[test]
fn two_threads_in_one_parallel_function_keep_their_work() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let (product, options) = (site("product"), Options { parallel: true, ..flops(1000.0) });
    let top = enter(&mut main, site("top"), plain());
    let first = enter(&mut main, product, options);
    rig.call(&mut worker, product, options, 5);
    let late = enter(&mut worker, product, options);
    exit(&mut main, first);
    exit(&mut worker, late);
    exit(&mut main, top);
    let profile = rig.profile();
    assert_eq!(
        ["product", "top"].map(|name| profile.region(name).unwrap().flops()),
        [Some(3000.0); 2]
    );
    assert!(
        matches!(&profile.notes()[..], [note] if note.contains("ambiguous")),
        "{:?}",
        profile.notes()
    );
}

#[test]
fn a_call_that_declares_covers_only_its_own_workers() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let (step, rows, declaring) =
        (site("step"), site("rows"), Options { parallel: true, ..flops(10.0) });
    let mut launch = |main: &mut Thread, options| {
        let call = enter(main, step, options);
        rig.call(&mut worker, rows, flops(500.0), 1);
        exit(main, call);
    };
    launch(&mut main, parallel());
    rig.call(&mut main, step, declaring, 1);
    assert_eq!(rig.profile().region("step").unwrap().flops(), Some(510.0));
    assert!(!has_note(&rig.profile(), &["too low"]));
    launch(&mut main, declaring);
    assert!(has_note(&rig.profile(), &["step declares work in some calls", "too low"]));
}

#[test]
fn tagged_recursion_across_threads_counts_its_work_once() {
    let rig = Rig::new();
    let ([mut main, mut worker], sort) =
        (["main", "worker"].map(|name| rig.thread(name)), site("sort"));
    enter(&mut main, sort, Options { tag: Some("0"), ..flops(1000.0) });
    rig.call(
        &mut worker,
        sort,
        Options { tag: Some("1"), parent: Some(main.context()), ..flops(500.0) },
        1,
    );
    let profile = rig.profile();
    assert_eq!(
        ["sort", "sort[1]"].map(|name| profile.region(name).unwrap().flops()),
        [Some(1000.0), Some(500.0)]
    );
}

#[test]
fn efficiency_survives_a_reset_in_the_middle_of_a_parallel_call() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let (step, rows) =
        (enter(&mut main, site("step"), parallel()), enter(&mut worker, site("rows"), plain()));
    rig.registry.shared.control.reset();
    rig.advance(6);
    exit(&mut worker, rows);
    rig.advance(4);
    exit(&mut main, step);
    assert_eq!(rig.profile().region("step").unwrap().efficiency(), Some(0.6));
}

#[test]
fn an_open_parallel_call_has_its_workers_work_and_only_their_width() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let step = site("step");
    rig.call(&mut main, step, flops(10.0), 0);
    enter(&mut main, step, parallel());
    rig.call(&mut worker, site("rows"), flops(500.0), 6);
    rig.advance(2);
    let step = rig.profile().region("step").unwrap();
    assert_eq!((step.flops(), step.efficiency(), step.threads()), (Some(510.0), Some(0.75), 1));
}

#[test]
fn calls_that_take_turns_between_two_threads_have_a_width_of_one() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let (step, rows) = (site("step"), site("rows"));
    for (on_worker, work) in [(false, [Some(10.0), None]), (true, [None; 2])] {
        let call = enter(&mut main, step, Options { work, ..parallel() });
        rig.call(if on_worker { &mut worker } else { &mut main }, rows, flops(500.0), 5);
        exit(&mut main, call);
    }
    // Only one call declares, so the workers' work is left out, with a note.
    let step = rig.profile().region("step").unwrap();
    assert_eq!((step.efficiency(), step.flops()), (Some(1.0), Some(10.0)));
}

#[test]
fn a_familiar_call_that_outlives_a_named_parent_is_noted_too() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let (step, rows) = (enter(&mut main, site("step"), plain()), site("rows"));
    let options = Options { parent: Some(main.context()), ..plain() };
    (0..4).for_each(|_| rig.call(&mut worker, rows, options, 10));
    let late = enter(&mut worker, rows, options);
    rig.advance(10);
    exit(&mut main, step);
    exit(&mut worker, late);
    assert_eq!(rig.profile().region("step").unwrap().efficiency(), Some(0.8));
    assert!(has_note(&rig.profile(), &["rows outlived its parent", "1 time"]));
}

#[test]
fn a_parents_thread_that_names_its_own_call_as_a_parent_counts_once() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let step = enter(&mut main, site("step"), plain());
    let options = Options { parent: Some(main.context()), ..plain() };
    side_by_side(&rig, site("rows"), options, vec![(&mut main, 10), (&mut worker, 5)]);
    exit(&mut main, step);
    assert_eq!(rig.profile().region("step").unwrap().efficiency(), Some(0.75));
}

#[test]
fn workers_work_reaches_repeated_parallel_calls_inside_another_tag() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let (sort, rows, tag) = (site("sort"), site("rows"), Some("1"));
    enter(&mut main, sort, Options { tag: Some("0"), ..plain() });
    rig.call(&mut main, sort, Options { tag, ..flops(10.0) }, 1);
    for _ in 0..2 {
        let call = enter(&mut main, sort, Options { tag, ..parallel() });
        rig.call(&mut worker, rows, flops(500.0), 1);
        exit(&mut main, call);
    }
    assert_eq!(rig.profile().region("sort[1]").unwrap().flops(), Some(1010.0));
}

const MS: i64 = 1_000_000;

/// The waiting of a region in whole milliseconds, and its efficiency in percent.
fn waiting_and_efficiency(rig: &Rig, name: &str) -> (Option<u128>, Option<f64>) {
    let stats = rig.profile().region(name).unwrap();
    (stats.waiting().map(|it| it.as_millis()), stats.efficiency().map(|it| (100.0 * it).round()))
}

#[test]
fn a_launcher_that_takes_turns_with_its_workers_is_no_further_thread() {
    // The launcher's own call is empty, long, or of the same region as the workers'.
    for (name, serial, efficiency) in [("halo", 0, 100.0), ("halo", 20, 75.0), ("rows", 20, 75.0)] {
        let rig = Rig::new();
        let [mut main, mut a, mut b] = ["main", "a", "b"].map(|name| rig.thread(name));
        let call = enter(&mut main, site("sweep"), parallel());
        side_by_side(&rig, site("rows"), plain(), vec![(&mut a, 20 * MS), (&mut b, 20 * MS)]);
        rig.call(&mut main, site(name), plain(), serial * MS);
        exit(&mut main, call);
        assert_eq!(waiting_and_efficiency(&rig, "sweep").1, Some(efficiency), "{name} {serial}");
    }
}

#[test]
fn a_launcher_waits_only_while_its_workers_run() {
    let rig = Rig::new();
    let [mut main, mut a, mut b] = ["main", "a", "b"].map(|name| rig.thread(name));
    let [sweep, rows] = ["sweep", "rows"].map(site);
    for times in [[9, 1], [1, 9], [9, 1], [9, 1], [1, 9]] {
        let call = enter(&mut main, sweep, parallel());
        rig.advance(3 * MS);
        side_by_side(&rig, rows, plain(), vec![(&mut a, times[0] * MS), (&mut b, times[1] * MS)]);
        rig.advance(2 * MS);
        exit(&mut main, call);
    }
    // A call that no worker joins has no waiting.
    rig.call(&mut main, sweep, parallel(), 30 * MS);
    assert_eq!(rig.profile().region("sweep").unwrap().exclusive().as_millis(), 100);
    assert_eq!(waiting_and_efficiency(&rig, "sweep").0, Some(45));
    assert_eq!(waiting_and_efficiency(&rig, "rows"), (None, None));
}

#[test]
fn a_launcher_beside_its_worker_counts_and_waits_for_the_rest() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let call = enter(&mut main, site("join"), parallel());
    let right = enter(&mut worker, site("right"), plain());
    rig.call(&mut main, site("left"), plain(), 10 * MS);
    rig.advance(30 * MS);
    exit(&mut worker, right);
    exit(&mut main, call);
    assert_eq!(waiting_and_efficiency(&rig, "join"), (Some(30), Some(63.0)));
}

#[test]
fn of_nested_loops_only_the_outer_has_an_efficiency_and_it_counts_stolen_rows() {
    let rig = Rig::new();
    let [mut main, mut a, mut b] = ["main", "a", "b"].map(|name| rig.thread(name));
    let [top, block, row] = ["top", "block", "row"].map(site);
    let under = |thread: &Thread| Options { parent: Some(thread.context()), ..plain() };
    let call = enter(&mut main, top, plain());
    let (first, second) = (enter(&mut a, block, under(&main)), enter(&mut b, block, under(&main)));
    let (in_first, in_second) = (under(&a), under(&b));
    let own = enter(&mut a, row, in_first);
    rig.call(&mut b, row, in_second, 10 * MS);
    exit(&mut b, second);
    exit(&mut a, own);
    // The second thread steals a row that takes longer than the first thread's own.
    side_by_side(&rig, row, in_first, vec![(&mut a, 6 * MS), (&mut b, 10 * MS)]);
    exit(&mut a, first);
    exit(&mut main, call);
    assert_eq!(waiting_and_efficiency(&rig, "top"), (Some(20), Some(90.0)));
    assert_eq!(waiting_and_efficiency(&rig, "block"), (Some(4), None));
    assert_eq!(rig.profile().notes(), [""; 0]);
}

#[test]
fn threads_that_each_launch_work_for_one_pool_have_no_efficiency() {
    let rig = Rig::new();
    let [mut one, mut two, mut worker] = ["one", "two", "worker"].map(|name| rig.thread(name));
    let calls = [enter(&mut one, site("left"), plain()), enter(&mut two, site("right"), plain())];
    for parent in [one.context(), two.context()].map(Some) {
        rig.call(&mut worker, site("rows"), Options { parent, ..plain() }, 10 * MS);
    }
    exit(&mut one, calls[0]);
    exit(&mut two, calls[1]);
    assert_eq!(["left", "right"].map(|name| waiting_and_efficiency(&rig, name).1), [None; 2]);
}
