//! What untimed calls are given, from readings whose representatives are set by hand.

use super::readings::NANOSECONDS;
use super::*;
use hpc_timer_data::aggregate::NodeReading;

/// Adds untimed calls, which the representatives say took `mean` each.
fn add_untimed(reading: &mut NodeReading, calls: u64, mean: f64) {
    (reading.calls, reading.untimed, reading.estimate.mean) = (reading.calls + calls, calls, mean);
}

#[test]
fn an_estimated_region_has_at_least_what_was_timed_inside_it() {
    for (known, mean, expected) in [(110, 10.0, 500), (110, 200.0, 910), (510, 10.0, 550)] {
        let rig = Rig::new();
        let mut main = rig.thread("main");
        rig.nest(&mut main, &[("outer", 1000), ("sampled", 10), ("inner", 500)]);
        let mut readings = rig.readings(&main);
        readings.nodes[1].1.ticks = known;
        add_untimed(&mut readings.nodes[1].1, 4, mean);

        let profile = rig.profile_of([readings], NANOSECONDS);
        assert_eq!(profile.region("sampled").unwrap().inclusive(), ns(expected));
        assert_eq!(
            ["outer", "inner"].map(|it| profile.region(it).unwrap().error_bound()),
            [None; 2]
        );
    }
}

#[test]
fn a_caller_bounds_the_estimate_even_if_it_is_entered_again_from_below() {
    for between in ["outer", "other"] {
        let rig = Rig::new();
        let mut main = rig.thread("main");
        rig.nest(&mut main, &[("outer", 100), (between, 100), ("outer", 100), ("sampled", 10)]);
        rig.advance(1000);
        let mut readings = rig.readings(&main);
        add_untimed(&mut readings.nodes[0].1, 100, 100.0);
        let sampled = rig.profile_of([readings], NANOSECONDS).region("sampled").unwrap();
        assert_eq!(sampled.inclusive(), ns(310), "{between}");
    }
}

#[test]
fn an_error_holds_chance_and_hidden_time_as_far_as_the_caller_and_its_own_error_allow() {
    // `middle` comes to 2,000 ± 100, so the untimed calls of `inner` took at most 1,600. An estimate
    // that was cut down to 1,500 may be off by as much as was cut.
    for (mean, mean_error, error) in [(140.0, 0.0, 200), (140.0, 1e3, 1400), (170.0, 0.0, 200)] {
        let rig = Rig::new();
        let mut main = rig.thread("main");
        rig.nest(&mut main, &[("outer", 10_000), ("middle", 500), ("inner", 500)]);
        let thread = || {
            let mut readings = rig.readings(&main);
            let [(_, inner), (_, middle), _] = &mut readings.nodes[..] else { unreachable!() };
            add_untimed(middle, 10, 100.0);
            (middle.estimate.mean_error, middle.estimate.unexplained) = (2.5, 35.0);
            add_untimed(inner, 10, mean);
            (inner.estimate.mean_error, inner.estimate.unexplained) = (mean_error, 1e6);
            readings
        };
        let profile = rig.profile_of([thread(), thread()], NANOSECONDS);
        let errors = ["middle", "inner"].map(|name| profile.region(name).unwrap().error_bound());
        assert_eq!(errors, [100, error].map(|each| Some(ns(2 * each))));
    }
}

#[test]
fn a_worker_can_hide_no_more_time_than_its_parent_lost() {
    let rig = Rig::new();
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let call = enter(&mut main, site("step"), Options { parallel: true, ..plain() });
    rig.call(&mut worker, site("rows"), plain(), 900);
    rig.advance(100);
    exit(&mut main, call);
    rig.advance(5000);
    let mut readings = rig.readings(&worker);
    add_untimed(&mut readings.nodes[0].1, 1, 0.0);
    readings.nodes[0].1.estimate.unexplained = 1e6;
    let profile = rig.profile_of([rig.readings(&main), readings], NANOSECONDS);
    assert_eq!(profile.region("rows").unwrap().error_bound(), Some(ns(100)));
}

#[test]
fn untimed_calls_count_without_the_probes_own_events_and_within_their_callers_count() {
    for (untimed, expected) in [(4, 300 + 4 * (300 - 50)), (100, 3300)] {
        let costs = Costs { count_biases: vec![0.0, 0.0, 50.0, 0.0], ..Costs::default() };
        let rig = Rig::counting_under(None, costs);
        let mut main = rig.thread("main");
        rig.nest(&mut main, &[("outer", 1000), ("sampled", 100)]);
        let mut readings = rig.readings(&main);
        add_untimed(&mut readings.nodes[0].1, untimed, 0.0);
        let sampled = rig.profile_of([readings], NANOSECONDS).region("sampled").unwrap();
        assert_eq!(sampled.counter("instructions").unwrap().inclusive(), expected);
    }
}
