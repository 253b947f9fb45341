//! From ticks to nanoseconds, where the two differ, and what each kind of probe is charged.

use super::readings::NANOSECONDS;
use super::*;
use hpc_timer_data::aggregate::Cost;
use hpc_timer_data::aggregate::TickRate;
use hpc_timer_data::profile::data::Probe;

fn costs() -> Costs {
    let cost = |whole: f64, inside: f64| Cost { whole, inside };
    let (plain, working, general) = (cost(50.0, 20.0), cost(60.0, 25.0), cost(90.0, 40.0));
    Costs { plain, working, general, recursive: 7.0, counted: 3.0, ..Costs::default() }
}

#[test]
fn every_time_goes_by_the_rate() {
    let rig = Rig::with(Limits::default(), Policy::default(), Costs { resolution: 2.0, ..costs() });
    let (mut main, step) = (rig.thread("main"), site("step"));
    for ticks in [1, 2, 4, 12] {
        rig.call(&mut main, step, plain(), ticks);
    }
    let profile = rig.profile_of([rig.readings(&main)], TickRate(4 << 32));
    let data = &profile.indexed().data;
    let durations = data.paths[0].outermost.durations.as_ref().unwrap();
    assert_eq!((durations.sum_ns, durations.min_ns, durations.max_ns), (76, 4, 48));
    assert_eq!(durations.deviations_ns2, f64::from(15 * 15 + 11 * 11 + 3 * 3 + 29 * 29));
    assert_eq!(durations.histogram, [(4, 1), (8, 1), (16, 1), (48, 1)]);
    let probe =
        Probe { inside_ps: 80_000, outside_ps: 120_000, resolution_ps: 8000, tick_ps: Some(4000) };
    assert_eq!((data.run.overhead_ns, data.run.probe), (Some(800), Some(probe)));
}

#[test]
fn exclusive_times_add_up_whatever_the_rounding() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50 {
        let rig = Rig::new();
        let mut main = rig.thread("main");
        let regions = ["a", "b", "c", "a", "b", "d"].map(|name| (name, random.i64(10..30)));
        rig.nest(&mut main, &regions);
        let profile = rig.profile_of([rig.readings(&main)], TickRate((1 << 32) / 3));
        let sum: Duration = profile.flat_rows().iter().map(|row| row.stats().exclusive()).sum();
        assert_eq!(sum, profile.region("a").unwrap().inclusive(), "{regions:?}");
    }
}

#[test]
fn each_kind_of_call_is_charged_its_own_cost() {
    let rig = Rig::with(Limits::default(), Policy::default(), costs());
    let mut main = rig.thread("main");
    let working = Options { work: [Some(1.0), None], ..plain() };
    rig.call(&mut main, site("working"), working, 1000);
    rig.call(&mut main, site("tagged"), Options { tag: Some("1"), ..plain() }, 1000);
    let launch = enter(&mut main, site("launching"), Options { parallel: true, ..plain() });
    rig.call(&mut main, site("plain"), plain(), 1000);
    exit(&mut main, launch);
    rig.nest(&mut main, &[("recursive", 1000); 3]);
    rig.call(&mut main, site("sampled"), working, 1000);

    let mut readings = rig.readings(&main);
    (readings.nodes[0].1.calls, readings.nodes[0].1.untimed) = (6, 4);
    let profile = rig.profile_of([readings], NANOSECONDS);
    let names = ["plain", "working", "tagged", "launching", "recursive", "sampled"];
    let data = &profile.indexed().data;
    let probes_ns = |name| {
        let path = data.paths.iter().find(|path| data.regions[path.region].name == name);
        path.unwrap().overhead.probes_ns
    };
    assert_eq!(names.map(probes_ns), [50, 60, 60, 90, 50 + 2 * 7, 2 * 90 + 4 * 7]);
}

#[test]
fn a_recursion_whose_sum_of_ticks_wraps_keeps_its_exclusive_times() {
    let rig = Rig::new();
    let (mut main, sites) = (rig.thread("main"), ["even", "odd"].map(site));
    // The sum of the five inner calls of `even` wraps, and that of the four of `odd` does not.
    (0..11).for_each(|depth| _ = enter(&mut main, sites[depth % 2], plain()));
    let ticks: u64 = 15 << 58;
    rig.advance(ticks as i64);
    let profile = rig.profile_of([rig.readings(&main)], TickRate(1 << 31));
    let exclusive = ["even", "odd"].map(|name| profile.region(name).unwrap().exclusive());
    assert_eq!(exclusive, [ticks / 2, 0].map(ns));
}
