//! `Profile::since`: a step has what happened in it, and the steps add up to the run.

use super::*;
use hpc_timer_data::profile::data::{Data, Grouping};
use hpc_timer_data::profile::file;

/// A snapshot with the facts that a session would add.
fn snapshot(rig: &Rig) -> Profile {
    let mut data: Data = rig.profile().indexed().data.clone();
    data.run.resets = rig.registry.shared.control.time_base().unwrap().resets;
    (data.run.process, data.run.processes) = (Some(format!("{:p}", rig.ticks)), 1);
    Profile::from(data)
}

fn assert_loads(profile: &Profile) {
    let mut text = Vec::new();
    file::write(&profile.indexed().data, &mut text).unwrap();
    file::parse(&text).unwrap();
}

#[test]
fn a_step_has_only_its_own_calls() {
    let (rig, [solve, setup, dot]) = (Rig::counting(), ["solve", "setup", "dot"].map(site));
    let (mut main, work) = (rig.thread("main"), Options { work: [Some(5.0), None], ..plain() });
    enter(&mut main, solve, plain());
    rig.call(&mut main, setup, plain(), 900);
    [10, 5000].into_iter().for_each(|time| rig.call(&mut main, dot, work, time));
    let before = snapshot(&rig);
    [100, 200, 600].into_iter().for_each(|time| rig.call(&mut main, dot, work, time));
    rig.advance(50);

    let step = snapshot(&rig).since(&before);
    let [solve, dot] = ["solve", "dot"].map(|name| step.region(name).unwrap());
    assert_eq!((step.region("setup"), step.indexed().data.run.wall_ns), (None, 950));
    assert_eq!((solve.calls(), solve.inclusive(), solve.exclusive()), (1, ns(950), ns(50)));
    assert_eq!((dot.calls(), dot.inclusive(), dot.flops()), (3, ns(900), Some(15.0)));
    assert_eq!((dot.mean(), dot.std_dev(), dot.first()), (Some(ns(300)), Some(ns(216)), None));
    for (found, exact) in [(dot.min(), 100.0), (dot.quantile(0.5), 200.0), (dot.max(), 600.0)] {
        assert!((found.unwrap().as_nanos() as f64 / exact - 1.0).abs() <= 0.04, "{found:?}");
    }
    assert_eq!(dot.counter("cycles").unwrap().inclusive(), 1800);
    assert_eq!(dot.history().iter().map(|it| it.time()).sum::<Duration>(), ns(900));
}

#[test]
fn the_steps_of_random_programs_add_up_to_one_process_in_any_order() {
    for seed in 0..12 {
        let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(seed));
        let mut threads = ["main", "a", "b"].map(|name| (rig.thread(name), Vec::<CallId>::new()));
        let (sites, mut snapshots) = (["a", "b", "c"].map(site), Vec::new());
        for number in 1..=300 {
            // The main thread comes last, so that the first tree changes its section.
            let (thread, guards) = &mut threads[if number < 40 { 1 } else { random.usize(..3) }];
            let (site, work) = (sites[random.usize(..3)], [random.bool().then_some(1.0), None]);
            let tag = [None, None, Some("1")][random.usize(..3)];
            match random.bool() && guards.len() < 3 {
                true => guards.push(enter(thread, site, Options { work, tag, ..plain() })),
                false => guards.pop().into_iter().for_each(|call| exit(thread, call)),
            }
            rig.advance(random.i64(1..200_000));
            if number % 30 == 0 {
                snapshots.push(snapshot(&rig));
            }
        }
        let mut steps: Vec<Profile> = snapshots.windows(2).map(|it| it[1].since(&it[0])).collect();
        let whole = snapshots[9].since(&snapshots[1]);
        assert_loads(&steps.remove(0));
        random.shuffle(&mut steps);
        let mut sum = Profile::default();
        for step in &steps {
            sum.merge(step).unwrap();
            assert_loads(step);
            assert_loads(&sum);
        }
        let figures = |profile: &Profile| {
            let row = |it: hpc_timer_data::Row| {
                let (stats, finished) =
                    (it.stats(), it.stats().durations().map(|it| (it.count, it.sum_ns)));
                let in_history: u64 = stats.history().iter().map(|it| it.calls()).sum();
                (it.key(), stats.calls(), stats.is_open(), stats.inclusive(), finished, in_history)
            };
            let mut rows: Vec<_> = profile.flat_rows().into_iter().map(row).collect();
            rows.sort();
            let Data { run, paths, .. } = &profile.indexed().data;
            let open: u64 =
                paths.iter().flat_map(|it| it.outermost_in(Grouping::Path)).map(|it| it.open).sum();
            (rows, open, run.processes, run.wall_ns, run.steps.clone())
        };
        assert_eq!(figures(&sum), figures(&whole), "seed {seed}");
    }
}

#[test]
fn a_snapshot_and_the_steps_after_it_are_the_later_snapshot() {
    let (rig, [solve, dot]) = (Rig::new(), ["solve", "dot"].map(site));
    let mut main = rig.thread("main");
    let call = enter(&mut main, solve, plain());
    rig.call(&mut main, dot, plain(), 9_000_000);
    let [mut sum, before] = [snapshot(&rig), snapshot(&rig)];
    (1..100).for_each(|number| rig.call(&mut main, dot, plain(), 10_000 * number));
    exit(&mut main, call);
    let step = snapshot(&rig).since(&before);
    sum.merge(&step).unwrap();
    for name in ["solve", "dot"] {
        let figures = |it: Profile| {
            it.region(name)
                .map(|it| (it.calls(), it.is_open(), it.exclusive(), it.first(), it.history()))
        };
        assert_eq!(figures(sum.clone()), figures(snapshot(&rig)), "{name}");
    }
    assert_eq!(sum.indexed().data.run.processes, 1);
    sum.merge(&step).unwrap();
    assert_eq!(sum.indexed().data.run.processes, 2, "the same step twice is a repeat");
}

#[test]
fn threads_that_end_between_the_snapshots_count_only_for_their_step() {
    let (rig, task) = (Rig::new(), site("task"));
    let spawn = |count: usize| {
        for _ in 0..count {
            let mut thread = rig.thread("short");
            rig.call(&mut thread, task, plain(), 10);
            rig.end(thread);
        }
    };
    let mut lasting = rig.thread("lasting");
    rig.call(&mut lasting, task, plain(), 1000);
    spawn(300);
    let before = snapshot(&rig);
    rig.end(lasting);
    spawn(20);
    let step = snapshot(&rig).since(&before);
    let task = step.region("task").unwrap();
    assert_eq!((task.calls(), task.inclusive(), task.threads()), (20, ns(200), 20));
    assert_eq!(step.indexed().data.paths[0].threads[0].inclusive_ns, 200);
    assert_loads(&step);
}

#[test]
fn a_reset_or_an_unrelated_start_gets_a_note() {
    let (rig, dot) = (Rig::new(), site("dot"));
    let mut main = rig.thread("main");
    rig.call(&mut main, dot, plain(), 10);
    let first = snapshot(&rig);
    rig.call(&mut main, dot, plain(), 10);
    let second = snapshot(&rig);
    for step in [first.since(&second), second.since(&snapshot(&Rig::new()))] {
        assert!(step.flat_rows().is_empty() && has_note(&step, &["no earlier snapshot"]));
    }
    assert!(second.since(&second).flat_rows().is_empty());
    assert_eq!(
        (second.since(&Profile::default()), Profile::default().since(&first)),
        (second.clone(), Profile::default())
    );

    rig.registry.shared.control.reset();
    (0..5).for_each(|_| rig.call(&mut main, dot, plain(), 10));
    let step = snapshot(&rig).since(&second);
    assert!(
        step.region("dot").unwrap().calls() == 5 && has_note(&step, &["reset during this step"])
    );
}
