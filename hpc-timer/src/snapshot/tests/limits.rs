//! Past a limit, and on a clock that misbehaves, counts stay exact and a note says why.

use super::*;

#[test]
fn calls_past_the_depth_limit_are_counted_and_later_ones_timed() {
    let rig = Rig::with_limits(Limits { depth: 40, ..Limits::default() });
    let (mut main, deep, leaf) = (rig.thread("main"), site("deep"), site("leaf"));
    for _ in 0..2 {
        let calls: Vec<_> = (0..100).map(|_| enter(&mut main, deep, plain())).collect();
        rig.call(&mut main, leaf, plain(), 7);
        calls.into_iter().rev().for_each(|call| exit(&mut main, call));
    }
    rig.call(&mut main, leaf, plain(), 5);

    let profile = rig.profile();
    let (deep, leaf) = (profile.region("deep").unwrap(), profile.region("leaf").unwrap());
    assert_eq!((deep.calls(), deep.outermost_calls()), (200, 2));
    assert_eq!((deep.inclusive(), deep.exclusive()), (ns(14), ns(14)));
    assert_eq!((leaf.calls(), leaf.inclusive(), leaf.is_estimate()), (3, ns(5), true));
    assert!(has_note(&profile, &["depth limit of 40", "122 times"]), "{:?}", profile.notes());
}

#[test]
fn calls_past_the_path_limits_are_counted_under_no_false_parent() {
    let default = Limits::default();
    for limits in [Limits { paths: 3, ..default }, Limits { path_length: 2, ..default }] {
        let rig = Rig::with_limits(limits);
        let (mut main, [a, b, c]) = (rig.thread("main"), ["a", "b", "c"].map(site));
        let outer = enter(&mut main, a, plain());
        rig.call(&mut main, c, plain(), 1);
        let middle = enter(&mut main, b, plain());
        for _ in 0..5 {
            let inner = enter(&mut main, c, plain());
            rig.call(&mut main, b, plain(), 10);
            exit(&mut main, inner);
        }
        exit(&mut main, middle);
        rig.call(&mut main, c, plain(), 1);
        exit(&mut main, outer);

        let profile = rig.profile();
        let calls = ["a", "b", "c"].map(|name| profile.region(name).unwrap().calls());
        assert_eq!(calls, [1, 6, 7]);
        assert_eq!(profile.path(&["a", "b"]).unwrap().exclusive(), ns(50));
        assert_eq!(profile.path(&["a", "c"]).unwrap().inclusive(), ns(2));
        assert!(has_note(&profile, &["call paths", "10 times"]), "{:?}", profile.notes());
    }
}

#[test]
fn tags_past_the_limit_share_a_row_and_known_ones_keep_theirs() {
    let rig = Rig::with_limits(Limits { tags: 3, ..Limits::default() });
    let (mut main, mut worker, step) = (rig.thread("main"), rig.thread("worker"), site("step"));
    for tag in 0..10 {
        rig.call(&mut main, step, Options { tag: Some(&tag.to_string()), ..plain() }, 1);
    }
    for tag in (0..10).rev() {
        rig.call(&mut worker, step, Options { tag: Some(&tag.to_string()), ..plain() }, 1);
    }
    let profile = rig.profile();
    let rows = profile.flat_rows();
    let rows: Vec<_> = rows.iter().map(|row| (row.name(), row.stats().calls())).collect();
    assert_eq!(rows, [("step[other]", 14), ("step[0]", 2), ("step[1]", 2), ("step[2]", 2)]);
    assert!(has_note(&profile, &["step[other]", "limit of 3"]));
}

#[test]
fn a_clock_that_steps_back_gives_no_time_and_a_note() {
    let rig = Rig::new();
    let (mut main, step) = (rig.thread("main"), site("step"));
    for ticks in [100, -500, 100] {
        rig.call(&mut main, step, plain(), ticks);
    }
    let profile = rig.profile();
    let step = profile.region("step").unwrap();
    assert_eq!((step.calls(), step.inclusive(), step.min()), (3, ns(200), Some(ns(0))));
    assert!(has_note(&profile, &["stepped back", "1 time"]));
}

#[test]
fn deep_recursion_for_a_long_time_does_not_overflow() {
    const YEAR: i64 = 365 * 86_400 * 1_000_000_000;
    let rig = Rig::new();
    let (mut main, sites) = (rig.thread("main"), ["even", "odd"].map(site));
    let calls: Vec<_> = (0..10_000).map(|at| enter(&mut main, sites[at % 2], plain())).collect();
    rig.advance(YEAR);
    let open = rig.profile();
    calls.into_iter().rev().for_each(|call| exit(&mut main, call));
    for profile in [open, rig.profile()] {
        let exclusive = ["even", "odd"].map(|name| profile.region(name).unwrap().exclusive());
        assert_eq!(exclusive, [ns(0), ns(YEAR as u64)]);
    }
}

#[test]
fn bad_work_is_dropped_with_a_note() {
    let rig = Rig::new();
    let (mut main, step) = (rig.thread("main"), site("step"));
    for flops in [-1.0, f64::NAN, f64::INFINITY, 1e23] {
        rig.call(&mut main, step, Options { work: [Some(flops), None], ..plain() }, 1);
    }
    let profile = rig.profile();
    let step = profile.region("step").unwrap();
    assert_eq!((step.flops(), step.bytes()), (Some(1e23), None));
    assert!(has_note(&profile, &["step", "non-finite", "3 times"]));
}

#[test]
fn the_limit_on_paths_holds_for_all_threads_together() {
    let rig = Rig::with_limits(Limits { paths: 3, ..Limits::default() });
    for name in ["a", "b", "c", "d", "e"] {
        rig.call(&mut rig.thread(name), site(name), plain(), 1);
    }
    let rows = rig.profile().flat_rows();
    let timed = rows.iter().map(|row| (row.stats().calls(), row.stats().is_estimate()));
    assert_eq!(Vec::from_iter(timed), [(1, false), (1, false), (1, false), (1, true), (1, true)]);
}

#[test]
fn a_tag_that_is_itself_called_other_is_noted_once_it_stands_for_more() {
    let rig = Rig::with_limits(Limits { tags: 1, ..Limits::default() });
    let (mut main, step) = (rig.thread("main"), site("step"));
    for (tag, is_noted) in [("other", false), ("more", true)] {
        rig.call(&mut main, step, Options { tag: Some(tag), ..plain() }, 1);
        assert_eq!(has_note(&rig.profile(), &["step[other] stands for all tags"]), is_noted);
    }
}

#[test]
fn the_limit_on_paths_bounds_a_threads_nodes_too() {
    let rig = Rig::with_limits(Limits { paths: 3, ..Limits::default() });
    let mut main = rig.thread("main");
    (0..5).for_each(|_| rig.call(&mut main, site("step"), plain(), 1));
    let step = rig.profile().region("step").unwrap();
    assert_eq!((step.calls(), step.inclusive()), (5, ns(3)));
}

#[test]
fn a_path_that_is_too_long_leaves_room_for_shorter_ones() {
    let rig = Rig::with_limits(Limits { path_length: 1, ..Limits::default() });
    let mut main = rig.thread("main");
    rig.nest(&mut main, &[("outer", 1), ("inner", 1)]);
    rig.call(&mut main, site("later"), plain(), 7);
    assert_eq!(rig.profile().region("later").unwrap().inclusive(), ns(7));
}

#[test]
fn no_two_of_many_names_pass_for_a_recursion() {
    let rig = Rig::new();
    let regions = Vec::from_iter((0..80).map(|number| (&*format!("r{number}").leak(), 1)));
    rig.nest(&mut rig.thread("main"), &regions);
    let profile = rig.profile();
    let times = regions.iter().map(|(name, _)| profile.region(name).unwrap().inclusive());
    assert!(times.eq((1..=80).rev().map(ns)));
}

#[test]
fn a_call_that_began_just_after_a_pause_did_loses_no_later_time() {
    let rig = Rig::new();
    let (mut main, control) = (rig.thread("main"), &rig.registry.shared.control);
    let (call, hidden) = (enter(&mut main, site("step"), plain()), site("hidden"));
    // The pausing thread had read its clock first.
    rig.advance(-3);
    control.pause();
    rig.call(&mut main, hidden, plain(), 100);
    assert!(hidden.gate.is_muted() && hidden.has_run());
    control.resume();
    rig.advance(5);
    exit(&mut main, call);
    assert_eq!(
        (rig.profile().region("step").unwrap().inclusive(), hidden.gate.is_muted()),
        (ns(5), false)
    );
}
