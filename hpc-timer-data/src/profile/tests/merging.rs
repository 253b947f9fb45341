//! Repeated runs, merged.

use super::*;
use crate::profile::data::{Counter, FoldedCaller, Note, Overhead, Parallel, Probe, Spread, Work};
use std::collections::BTreeMap;

/// A path in which every sum is another multiple of `times`.
fn multiple(times: u64) -> Path {
    let (count, sum) = (|it: u64| it * times, |it: u128| it * u128::from(times));
    let calls = |first: u64| Calls {
        count: count(first + 9),
        open: count(first + 1),
        carried: count(first + 7),
        untimed: count(first + 2),
        inclusive_ns: count(first + 3).into(),
        error_ns: Some(count(first + 4).into()),
        flops: Some(Work { amount: count(first + 5) as f64, declared: true, partial: false }),
        bytes: Some(Work { amount: count(first + 6) as f64, declared: false, partial: false }),
        durations: None,
        history: None,
    };
    let counter = Counter {
        inclusive: sum(41),
        exclusive: sum(42),
        estimate: false,
        calls: count(43),
        in_other_tag: sum(44),
        in_other_path: sum(45),
        enabled_ns: sum(46),
        running_ns: sum(47),
    };
    let counters = BTreeMap::from([("cycles".to_owned(), counter)]);
    let (busy_ns, capacity_ns, lost_ns) = (sum(51), sum(52), sum(53));
    Path {
        outermost: calls(10),
        in_other_tag: Some(calls(20).into()),
        in_other_path: Some(calls(30).into()),
        recursive_calls: count(2),
        exclusive_ns: sum(3),
        folded_callers: vec![FoldedCaller { path: 0, calls: count(4), inclusive_ns: sum(5) }],
        parallel: Some(Parallel { width: 4, busy_ns, capacity_ns, lost_ns }),
        waiting_ns: Some(sum(1)),
        threads: vec![ThreadShare { counters: counters.clone(), ..share(0, count(6), sum(7)) }],
        counters,
        overhead: Overhead { inclusive_ns: sum(61), exclusive_ns: sum(62), probes_ns: sum(63) },
        ..Path::default()
    }
}

#[test]
fn every_sum_of_a_path_is_added() {
    let sum = merged([2, 5].map(|times| data(&["a"], vec![multiple(times)])));
    assert_eq!(sum.paths, [multiple(7)]);
}

#[test]
fn what_holds_for_any_run_holds_for_the_sum() {
    for flags in [[false, false], [false, true], [true, false], [true, true]] {
        let run = |flag: bool| {
            let mut path = Path { on_workers: flag, ..multiple(1) };
            path.outermost.flops = Some(Work { amount: 1.0, declared: flag, partial: false });
            path.counters.values_mut().for_each(|counter| counter.estimate = flag);
            data(&["a"], vec![path])
        };
        let sum: &Path = &merged(flags.map(run)).paths[0];
        let declared: bool = sum.outermost.flops.unwrap().declared;
        let found = [sum.on_workers, declared, sum.counters["cycles"].estimate];
        assert_eq!(found, [flags.contains(&true); 3], "{flags:?}");
    }
}

#[test]
fn the_durations_are_those_of_all_the_calls() {
    let sum = merged(
        [&[10, 20, 60][..], &[20, 40, 70, 70, 110]]
            .map(|times| data(&["a"], vec![path(None, 0, times)])),
    );
    assert_eq!(sum.paths[0].outermost, calls(&[10, 20, 60, 20, 40, 70, 70, 110]));
}

#[test]
fn paths_callers_and_extremes_follow_their_keys_and_not_their_places() {
    let from = |path: usize, calls: u64| FoldedCaller { path, calls, inclusive_ns: 0 };
    let mut ours = data(&["a", "b"], vec![path(None, 0, &[50]), path(Some(0), 1, &[20])]);
    ours.paths[0].folded_callers = vec![from(1, 1)];
    ours.threads.push(thread("idle", 1));
    let paths = [(None, 0, 7), (None, 1, 90), (Some(1), 2, 4), (Some(1), 0, 5)];
    let paths = paths.map(|(parent, region, time)| path(parent, region, &[time]));
    let mut theirs = data(&["b", "a", "b 1"], paths.into());
    theirs.paths[1].folded_callers = vec![from(2, 10), from(3, 100)];
    theirs.threads = vec![thread("worker", 2)];

    let sum = merged([ours, theirs]);
    assert_eq!(sum.regions, ["a", "b", "b 1"].map(region));
    let figures = |it: &Path| {
        let durations: &Durations = it.outermost.durations.as_ref().unwrap();
        (it.parent, it.region, it.exclusive_ns, durations.min_thread, durations.max_thread)
    };
    assert_eq!(
        Vec::from_iter(sum.paths.iter().map(figures)),
        [(None, 0, 140, 0, 2), (Some(0), 1, 25, 2, 0), (None, 1, 7, 2, 2), (Some(0), 2, 4, 2, 2)]
    );
    assert_eq!(sum.paths[0].folded_callers, [from(1, 101), from(3, 10)]);
    assert_eq!(sum.paths[0].threads, [share(0, 1, 50), share(2, 1, 90)]);
}

#[test]
fn groups_of_folded_threads_become_one_that_names_the_slowest() {
    let spread = |threads: u64, min_ns: u128, max_ns: u128, slowest: &str| {
        Some(Box::new(Spread { threads, min_ns, max_ns, slowest: slowest.into() }))
    };
    let run = |spread: Option<Box<Spread>>| {
        let mut data = data(&["a"], vec![path(None, 0, &[1])]);
        (data.threads, data.paths[0].threads[0].spread) = (vec![Thread::group(10)], spread);
        data
    };
    let sum = merged([spread(2, 5, 8, "x"), spread(3, 6, 9, "y"), spread(4, 4, 7, "z")].map(run));
    assert_eq!(sum.threads, [Thread::group(30)]);
    assert_eq!(sum.paths[0].threads[0].spread, spread(9, 4, 9, "y"));
}

#[test]
fn notes_are_counted_by_region_and_text_and_a_region_that_ran_anywhere_ran() {
    let note = |region, text: &str, count| Note { region, text: text.into(), count };
    let ours = Data {
        notes: vec![note(Some(0), "late", Some(2)), note(None, "odd", None)],
        never_ran: ["z", "b"].map(region).into(),
        ..data(&["a"], vec![])
    };
    let theirs = Data {
        notes: [(0, "late"), (1, "late"), (1, "odd")]
            .map(|(region, text)| note(Some(region), text, Some(3)))
            .into(),
        never_ran: ["y", "z"].map(region).into(),
        ..data(&["b", "a"], vec![])
    };
    let sum = merged([ours, theirs]);
    let expected = [
        note(Some(0), "late", Some(5)),
        note(None, "odd", None),
        note(Some(1), "late", Some(3)),
        note(Some(0), "odd", Some(3)),
    ];
    assert_eq!(sum.notes, expected);
    assert_eq!(sum.never_ran, ["y", "z"].map(region));
}

/// Its texts are `word`, and its numbers are multiples of `size`.
fn run(word: &str, size: u64) -> Run {
    let (text, time) = (|| word.to_owned(), |it: u64| u128::from(it * size));
    Run {
        program: text(),
        arguments: vec![text()],
        host: Some(text()),
        cpu: Some(text()),
        build_profile: text(),
        clock: text(),
        job: Some(text()),
        job_size: Some(size as u32),
        start_unix_s: size,
        end_unix_s: Some(10 * size),
        processes: size,
        wall_ns: time(2),
        user_ns: Some(time(3)),
        system_ns: Some(time(4)),
        peak_memory_bytes: Some(size),
        metadata: [("key".to_owned(), text())].into(),
        filter: Some(text()),
        budget: Some(text()),
        counters: vec![text()],
        overhead_ns: Some(time(5)),
        queued_ns: Some(time(4)),
        crowding_ns: Some(time(1)),
        setup_ns: Some(time(2)),
        counting_ns: Some(time(3)),
        probe: Some(Probe { inside_ps: 1, outside_ps: 1, resolution_ps: size, tick_ps: None }),
        ..Run::default()
    }
}

#[test]
fn a_run_keeps_only_the_facts_that_all_agree_on() {
    let sum = |runs: [Run; 2]| merged(runs.map(|run| Data { run, ..Data::default() })).run;
    let Run { job_size, start_unix_s, end_unix_s, peak_memory_bytes, probe, .. } = run("a", 3);
    assert_eq!(
        sum([run("a", 3), run("a", 3)]),
        Run { job_size, start_unix_s, end_unix_s, peak_memory_bytes, probe, ..run("a", 6) }
    );
    let various = Run {
        job: None,
        job_size: None,
        start_unix_s: 2,
        counters: vec!["a".into(), "b".into()],
        ..run("(various)", 5)
    };
    assert_eq!(
        sum([run("a", 2), run("b", 3)]),
        Run { end_unix_s, peak_memory_bytes, probe, ..various }
    );
}

#[test]
fn a_path_keeps_its_own_site_whichever_run_comes_first() {
    // Each run meets `set up` at another line, and under another caller.
    let run = |caller: &str, line: u32| {
        let mut run = data(&[caller, "set up"], vec![path(None, 0, &[9]), path(Some(0), 1, &[5])]);
        run.regions[1].line = line;
        run
    };
    let sum = merged([run("a", 10), merged([run("b", 20), run("c", 10)])]);
    let lines = sum.paths.iter().map(|it| it.source.as_ref().map(|it| it.line));
    assert_eq!(Vec::from_iter(lines), [None, None, None, Some(20), None, None]);
}
