//! Overhead, and estimates under a budget.

use super::*;
use crate::Stats;
use hpc_timer_data::aggregate::Cost;

/// Timing costs 50 ns, so that calls of 5 µs and more are long under a budget of 2%. The mock clock
/// shows none of it inside a region.
pub(super) fn budgeted() -> Rig {
    let cost = Cost { whole: 50.0, inside: 0.0 };
    let costs = Costs { plain: cost, general: cost, counted: 2.0, ..Costs::default() };
    Rig::with(
        Limits::default(),
        Policy { budget: Some(Budget::new(&costs, 0.02)), ..Policy::default() },
        costs,
    )
}

/// Runs calls of these durations inside `loop`, with `idle` ticks after each. Gives their sum too.
fn run(options: Options, idle: i64, durations: impl Iterator<Item = i64>) -> (Profile, Stats, f64) {
    let rig = budgeted();
    let (mut main, step, mut total) = (rig.thread("main"), site("step"), 0);
    let outer = enter(&mut main, site("loop"), plain());
    for ticks in durations {
        rig.call(&mut main, step, options, ticks);
        rig.advance(idle);
        total += ticks;
    }
    exit(&mut main, outer);
    let profile = rig.profile();
    let (outer, step) = (profile.region("loop").unwrap(), profile.region("step").unwrap());
    assert_eq!(
        (outer.is_estimate(), outer.inclusive()),
        (false, outer.exclusive() + step.inclusive())
    );
    (profile, step, total as f64)
}

fn timed_calls(stats: &Stats) -> u64 {
    stats.durations().map_or(0, |it| it.count)
}

/// The true and the stated error, as shares of the true total.
fn errors(stats: &Stats, total: f64) -> (f64, f64) {
    let missed = (stats.inclusive().as_nanos() as f64 - total).abs();
    (missed / total, stats.error_bound().unwrap().as_nanos() as f64 / total)
}

#[test]
fn short_calls_are_counted_exactly_and_timed_within_the_budget() {
    let options = Options { work: [Some(3.0), Some(8.0)], ..plain() };
    let (profile, step, total) = run(options, 10, (0..200_000).map(|_| 200));
    assert_eq!((step.calls(), step.flops(), step.bytes()), (200_000, Some(6e5), Some(1.6e6)));
    assert_eq!(profile.region("loop").unwrap().flops(), Some(6e5));
    assert!(step.is_estimate() && timed_calls(&step) as f64 * 50.0 < 0.01 * total);
    assert!(matches!(errors(&step, total), (..1e-6, ..0.01)), "{:?}", errors(&step, total));
    let tree = profile.tree().ascii(false).to_string();
    assert!(
        tree.contains("~40.0 ms") && tree.contains("±1%") && tree.contains("~2.00 ms"),
        "{tree}"
    );
    assert!(has_note(&profile, &["estimated", "step"]));
}

#[test]
fn long_calls_and_rare_calls_stay_exact() {
    for (ticks, idle) in [(5_500, 0), (20, 5_600), (20, 10_000)] {
        let (_, step, total) = run(plain(), idle, (0..5_000).map(|_| ticks));
        assert_eq!(
            (step.is_estimate(), step.error_bound(), step.inclusive()),
            (false, None, ns(total as u64))
        );
    }
}

#[test]
fn no_period_in_the_calls_biases_the_representative() {
    for period in [2, 3, 16, 100] {
        let (_, step, total) =
            run(plain(), 400, (0..300_000).map(|at| if at % period == 0 { 390 } else { 10 }));
        let (missed, stated) = errors(&step, total);
        assert!(missed < 1.5 * stated && stated < 0.2, "period {period}: {missed} {stated}");
    }
}

#[test]
fn the_error_owns_up_to_a_heavy_tail() {
    for (seed, one_in, slow) in [(1, 50_000, 20_000_000), (2, 5_000, 1_000_000), (3, 300, 30_000)] {
        let mut random = fastrand::Rng::with_seed(seed);
        let durations = (0..200_000).map(|_| if random.u32(..one_in) == 0 { slow } else { 100 });
        let (_, step, total) = run(plain(), 20, durations);
        let (missed, stated) = errors(&step, total);
        assert!(missed <= stated + 0.01, "one in {one_in}: {missed} {stated}");
    }
}

#[test]
fn one_wild_representative_cannot_claim_more_time_than_the_caller_had() {
    let rig = budgeted();
    let (mut main, step) = (rig.thread("main"), site("step"));
    let outer = enter(&mut main, site("loop"), plain());
    (0..5000).for_each(|_| rig.call(&mut main, step, plain(), 10));
    let timed = |rig: &Rig| timed_calls(&rig.profile().region("step").unwrap());
    let before = timed(&rig);
    while timed(&rig) == before {
        let call = enter(&mut main, step, plain());
        rig.advance(if timed(&rig) == before { 10 } else { 1_000_000 });
        exit(&mut main, call);
    }
    (0..5000).for_each(|_| rig.call(&mut main, step, plain(), 10));
    exit(&mut main, outer);
    let [outer, step] = ["loop", "step"].map(|name| rig.profile().region(name).unwrap());
    assert_eq!(step.inclusive(), outer.inclusive());
    assert!(step.error_bound().unwrap() < outer.inclusive() / 5, "{:?}", step.error_bound());
}

#[test]
fn a_path_that_turns_slow_is_timed_again() {
    let durations = |slow| (0..50_000 + slow).map(|at| if at < 50_000 { 100 } else { 1_000_000 });
    let (_, step, total) = run(plain(), 100_000 / 1000, durations(5_000));
    assert!(
        timed_calls(&step) > 5_000 && errors(&step, total).0 < 0.001,
        "{:?}",
        errors(&step, total)
    );

    // Too few for a representative to be sure to meet, but the caller's end shows that time is missing.
    let (_, step, total) = run(plain(), 0, durations(3));
    let (missed, stated) = errors(&step, total);
    assert!(missed <= stated + 0.01, "{missed} {stated}");
}

#[test]
fn a_slow_last_call_shows_in_the_error_whoever_the_caller_is() {
    for caller in ["nobody", "open", "another thread"] {
        let rig = budgeted();
        let ([mut main, mut worker], step) =
            (["main", "worker"].map(|name| rig.thread(name)), site("step"));
        let options = Options { parallel: caller == "another thread", ..plain() };
        let outer = (caller != "nobody").then(|| enter(&mut main, site("outer"), options));
        let thread = if options.parallel { &mut worker } else { &mut main };
        (0..20_000).for_each(|_| rig.call(thread, step, plain(), 10));
        rig.call(thread, step, plain(), 300_000_000);
        if options.parallel {
            exit(&mut main, outer.unwrap());
            // The pool's idle time afterwards is no cause for doubt.
            rig.advance(5_000_000_000);
        }
        let (missed, stated) = errors(&rig.profile().region("step").unwrap(), 300_200_000.0);
        assert!(missed > 0.9 && (stated - missed).abs() < 0.01, "{caller}: {missed} {stated}");
    }
}

#[test]
fn estimated_calls_nest_stay_open_and_are_reset() {
    let rig = budgeted();
    let (mut main, [outer, inner]) = (rig.thread("main"), ["outer", "inner"].map(site));
    for _ in 0..50_000 {
        let call = enter(&mut main, outer, plain());
        rig.advance(30);
        (0..2).for_each(|_| rig.call(&mut main, inner, plain(), 40));
        exit(&mut main, call);
    }
    let profile = rig.profile();
    let stats = [&["outer"][..], &["outer", "inner"]].map(|path| profile.path(path).unwrap());
    assert_eq!(
        stats.each_ref().map(|it| (it.calls(), it.is_estimate())),
        [(50_000, true), (100_000, true)]
    );
    assert!(
        stats[0].exclusive().abs_diff(ns(1_500_000)) < ns(10)
            && stats[1].inclusive().abs_diff(ns(4_000_000)) < ns(10)
    );

    let call = enter(&mut main, outer, plain());
    assert!(main.settled(|| rig.profile()).region("outer").unwrap().is_open());
    rig.registry.shared.control.reset();
    exit(&mut main, call);
    rig.call(&mut main, outer, plain(), 7);
    let outer = rig.profile().region("outer").unwrap();
    assert_eq!((outer.calls(), outer.inclusive(), outer.is_open()), (2, ns(7), false));
}

#[test]
fn overhead_is_charged_inside_a_region_and_to_its_caller() {
    let cost = Cost { whole: 50.0, inside: 20.0 };
    let costs = Costs { plain: cost, resolution: 10.0, ..Costs::default() };
    let rig = Rig::with(Limits::default(), Policy::default(), costs);
    let (mut main, [outer, tiny, fine]) =
        (rig.thread("main"), ["outer", "tiny, one", "fine"].map(site));
    let call = enter(&mut main, outer, plain());
    for _ in 0..1000 {
        rig.call(&mut main, tiny, plain(), 25);
        rig.call(&mut main, fine, plain(), 920);
        rig.advance(55);
    }
    exit(&mut main, call);

    let profile = rig.profile();
    let overheads =
        ["outer", "tiny, one", "fine"].map(|name| profile.region(name).unwrap().overhead());
    assert_eq!(overheads, [100_020, 20_000, 20_000].map(ns));
    let row = |view: crate::View, name: &str| {
        let text = view.ascii(true).width(200).to_string();
        text.lines()
            .find(|it| it.contains(name))
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert!(row(profile.tree(), "clock").ends_with("timer overhead ~10.0%, a lower bound"));
    assert_eq!(
        row(profile.tree(), "tiny"),
        "`- tiny, one 1,000 25.0 us 25.0 us 2.5 25 ns 25 ns ~80%"
    );
    assert_eq!(row(profile.tree(), "fine"), "|- fine 1,000 920 us 920 us 92.0 920 ns 920 ns");
    let net = || profile.tree().without_overhead(true);
    assert_eq!(row(net(), "tiny"), "`- tiny, one 1,000 5.00 us 5.00 us 0.6 5 ns 5 ns");
    assert!(row(net(), "outer").starts_with("outer 1 900 us 0 ns 100.0"));
    assert!(has_note(
        &profile,
        &["mostly timer overhead: tiny, one.", "HPC_TIMER_FILTER='-tiny??one'", "BUDGET=2%"]
    ));
    // The same filter would mend its being under the clock's resolution, so that is not said too.
    assert!(!has_note(&profile, &["resolution"]));
}

#[test]
fn the_suggested_filter_spares_the_long_tags_of_a_name() {
    let costs = Costs { working: Cost { whole: 50.0, inside: 20.0 }, ..Costs::default() };
    let rig = Rig::with(Limits::default(), Policy::default(), costs);
    let (mut main, smooth) = (rig.thread("main"), site("smooth"));
    for (tag, ticks) in [("0", 5000), ("7", 25)].repeat(200) {
        rig.call(&mut main, smooth, Options { tag: Some(tag), ..plain() }, ticks);
    }
    assert!(has_note(&rig.profile(), &["HPC_TIMER_FILTER='-smooth[7]'"]));
}

#[test]
fn the_suggested_filter_spares_a_method_with_the_name_of_a_function() {
    static FUNCTION: Site = Site::function(|| "app::dot::item", "app", "dot", 0, "test.rs", 1);
    static METHOD: Site = Site::function(|| "app::Grid::dot::item", "app", "dot", 0, "test.rs", 2);
    let costs = Costs { plain: Cost { whole: 50.0, inside: 20.0 }, ..Costs::default() };
    let rig = Rig::with(Limits::default(), Policy::default(), costs);
    let mut main = rig.thread("main");
    for (site, ticks) in [(&METHOD, 5000), (&FUNCTION, 25)].repeat(200) {
        rig.call(&mut main, site, plain(), ticks);
    }
    assert!(has_note(&rig.profile(), &["HPC_TIMER_FILTER='-app::dot'"]));
}

#[test]
fn a_reset_forgets_the_representatives() {
    let rig = budgeted();
    let (mut main, step) = (rig.thread("main"), site("step"));
    (0..5000).for_each(|_| rig.call(&mut main, step, plain(), 20));
    rig.registry.shared.control.reset();
    (0..5000).for_each(|_| rig.call(&mut main, step, plain(), 200));
    let step = rig.profile().region("step").unwrap();
    assert!(step.is_estimate() && step.inclusive().abs_diff(ns(1_000_000)) <= ns(1), "{step:?}");
}

#[test]
fn mutual_recursion_is_timed_while_the_thread_can_afford_it() {
    let rig = budgeted();
    let (mut main, [even, odd]) = (rig.thread("main"), ["even", "odd"].map(site));
    enter(&mut main, even, plain());
    enter(&mut main, odd, plain());
    (0..3000).for_each(|at| rig.call(&mut main, even, plain(), at % 2 * 20_000));
    let even = rig.profile().region("even").unwrap();
    assert_eq!((even.calls(), even.exclusive(), even.is_estimate()), (3001, ns(30_000_000), false));
}
