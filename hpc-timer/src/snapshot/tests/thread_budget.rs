//! The budget holds for a thread as a whole, however its calls are arranged.

use super::budget::budgeted;
use super::*;

/// What timing and counting cost, as a share of the run. It charges each timed call of an estimated
/// path as a representative, which is more than the account does.
fn cost(rig: &Rig) -> f64 {
    let data = rig.registry.snapshot(None).unwrap().0;
    let of_path = |path: &hpc_timer_data::profile::data::Path| {
        let (calls, untimed) = (path.outermost.count, path.outermost.untimed);
        (calls - untimed) * if untimed > 0 { 150 } else { 50 } + 2 * untimed
    };
    data.paths.iter().map(of_path).sum::<u64>() as f64 / rig.ticks.load(Relaxed) as f64
}

fn sites(count: usize) -> Vec<&'static Site> {
    (0..count).map(|number| site(format!("r{number}").leak())).collect()
}

#[test]
fn nested_regions_share_one_budget() {
    // Each of the first would fit the budget alone if it were timed, and each of the second if estimated.
    for (ticks, rounds) in [(6000, 10_000), (2500, 25_000)] {
        let (rig, sites) = (budgeted(), sites(12));
        let mut main = rig.thread("main");
        for _ in 0..rounds {
            let calls: Vec<CallId> = sites.iter().map(|it| enter(&mut main, it, plain())).collect();
            rig.advance(ticks);
            calls.into_iter().rev().for_each(|call| exit(&mut main, call));
        }
        assert!(cost(&rig) < 0.02, "{ticks}: {}", cost(&rig));
        let innermost = rig.profile().region("r11").unwrap();
        let truth = ns(ticks as u64 * rounds);
        assert!(innermost.inclusive().abs_diff(truth) < truth / 1000, "{innermost:?}");
    }
}

#[test]
fn many_paths_of_few_calls_share_one_budget() {
    let (rig, sites) = (budgeted(), sites(300));
    let mut main = rig.thread("main");
    for _ in 0..900 {
        sites.iter().for_each(|site| rig.call(&mut main, site, plain(), 800));
    }
    assert!(cost(&rig) < 0.02, "{}", cost(&rig));
}

#[test]
fn long_calls_stay_exact_on_a_thread_that_counting_alone_puts_over_budget() {
    let (rig, [step, tiny]) = (budgeted(), ["step", "tiny"].map(site));
    let mut main = rig.thread("main");
    for _ in 0..20 {
        let call = enter(&mut main, step, plain());
        (0..20_000).for_each(|_| rig.call(&mut main, tiny, plain(), 20));
        exit(&mut main, call);
    }
    assert!(!rig.profile().region("step").unwrap().is_estimate());
    assert!((0.1..0.13).contains(&cost(&rig)), "{}", cost(&rig));
}

#[test]
fn frequent_mutual_recursion_is_counted_and_its_self_time_shared_out() {
    let (rig, [run, even, odd, leaf]) = (budgeted(), ["run", "even", "odd", "leaf"].map(site));
    let mut main = rig.thread("main");
    let outer = enter(&mut main, run, plain());
    for _ in 0..10_000 {
        let enter = |site| (enter(&mut main, site, plain()), rig.advance(100)).0;
        let calls = [even, odd, even, odd, even, odd, even, leaf].map(enter);
        calls.into_iter().rev().for_each(|call| exit(&mut main, call));
    }
    exit(&mut main, outer);

    let profile = rig.profile();
    let [even, odd, leaf] = ["even", "odd", "leaf"].map(|name| profile.region(name).unwrap());
    assert_eq!([&even, &odd, &leaf].map(|it| it.calls()), [40_000, 30_000, 10_000]);
    for (stats, truth) in [(&even, 4_000_000), (&odd, 3_000_000), (&leaf, 1_000_000)] {
        assert!(stats.exclusive().abs_diff(ns(truth)) < ns(10), "{stats:?}");
    }
    assert!(main.fast_calls()[0] > 70_000 && has_note(&profile, &["in a circle", "shared out"]));
}
