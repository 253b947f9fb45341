//! The fast path is taken where it should be, and changes no figure.

use super::modes::Mode;
use super::*;
use crate::record::Parent;
use hpc_timer_data::profile::data::Data;

#[test]
fn random_programs_on_three_threads_give_the_same_by_the_slow_path_alone() {
    for (number, mode) in (0..).zip(Mode::all().filter(|mode| mode.has_fast_path())) {
        for seed in 12 * number..12 * (number + 1) {
            let [either, slow] = [true, false].map(|allows_fast| run(mode, seed, allows_fast));
            for (step, (either, slow)) in either.iter().zip(&slow).enumerate() {
                assert_eq!(either, slow, "{mode:?}, seed {seed}, snapshot {step}");
            }
            let profile = Profile::from(either.last().unwrap().clone());
            assert_eq!(profile.region("a").unwrap().is_estimate(), mode.budget, "{mode:?}");
        }
    }
}

/// The program has few regions and shallow stacks, so that most calls are on a known path.
fn run(mode: Mode, seed: u64, allows_fast: bool) -> Vec<Data> {
    let (rig, mut random) = (mode.rig(), fastrand::Rng::with_seed(seed));
    let mut threads = ["main", "a", "b"].map(|name| (rig.thread(name), Vec::<CallId>::new()));
    let (sites, mut context, mut snapshots) = (["a", "b", "c"].map(site), None, Vec::new());
    for (thread, _) in &mut threads {
        if !allows_fast {
            thread.dispatcher.forbid_fast_path();
        }
        // Under a budget, this makes the later calls of the first site a mix of timed and untimed ones.
        (0..100).for_each(|_| rig.call(thread, sites[0], plain(), 10));
    }
    // Only a call with a frame shows other threads that it is open while it is only counted.
    let snapshot = |threads: &[(Thread, Vec<CallId>)]| {
        threads.iter().filter(|_| mode.budget).for_each(|(thread, _)| thread.with(|_| ()));
        rig.registry.snapshot(None).unwrap().0
    };
    for _ in 0..600 {
        let (thread, guards) = &mut threads[random.usize(..3)];
        let (site, work) = (sites[random.usize(..3)], [random.bool().then_some(1.0), None]);
        let parent: Option<Parent> = context.filter(|_| random.u8(..3) == 0);
        let options = Options { work, parent, parallel: random.u8(..5) == 0, tag: None };
        match random.u8(..100) {
            0..20 if guards.len() < 2 => guards.push(enter(thread, site, options)),
            0..50 => guards.pop().into_iter().for_each(|call| exit(thread, call)),
            50..55 => context = Some(thread.context()),
            55 => snapshots.push(snapshot(&threads)),
            _ => rig.call(thread, site, options, 10),
        }
    }
    snapshots.push(snapshot(&threads));
    snapshots
}

/// Makes five like calls, and tells whether the last took the fast path in, and the fast path out.
fn is_fast(rig: &Rig, thread: &mut Thread, options: Options) -> [bool; 2] {
    let rows = site("rows");
    (0..4).for_each(|_| rig.call(thread, rows, options, 10));
    let before: [u64; 2] = thread.fast_calls();
    rig.call(thread, rows, options, 10);
    [0, 1].map(|kind| thread.fast_calls()[kind] > before[kind])
}

#[test]
fn a_repeated_call_is_fast_whether_it_is_plain_adopted_or_attached() {
    let rig = Rig::new();
    let [mut main, mut adopted, mut attached] = ["main", "a", "b"].map(|name| rig.thread(name));
    assert_eq!(is_fast(&rig, &mut main, plain()), [true; 2]);
    enter(&mut main, site("step"), Options { parallel: true, ..plain() });
    assert_eq!(is_fast(&rig, &mut adopted, plain()), [true; 2]);
    assert_eq!(
        is_fast(&rig, &mut attached, Options { parent: Some(main.context()), ..plain() }),
        [true; 2]
    );
}

#[test]
fn thousands_of_nodes_of_one_site_stay_apart() {
    let rig = Rig::new();
    let (mut main, step) = (rig.thread("main"), site("step"));
    for _ in 0..2 {
        for tag in 0..2000 {
            rig.call(&mut main, step, Options { tag: Some(&tag.to_string()), ..plain() }, tag);
        }
        rig.call(&mut main, step, plain(), 2000);
    }
    assert_eq!(main.with(|it| it.buffer().nodes().count()), 2001);
    let paths = rig.registry.snapshot(None).unwrap().0.paths;
    assert!(paths.iter().map(|path| path.exclusive_ns).eq((0..=2000).map(|ticks| 2 * ticks)));
}

#[test]
fn in_every_mode_the_options_decide_the_path_of_a_repeated_call() {
    let work = [Some(1.0), None];
    for mode in Mode::all() {
        for (options, expected) in [
            (plain(), [true, true]),
            (Options { work, ..plain() }, [true, true]),
            (Options { tag: Some("1"), ..plain() }, [true, true]),
            (Options { tag: Some("1"), work, ..plain() }, [true, true]),
            (Options { tag: Some("sixteen letters."), ..plain() }, [false, false]),
            (Options { work, parallel: true, ..plain() }, [false, false]),
        ] {
            let rig = mode.rig();
            let found = is_fast(&rig, &mut rig.thread("main"), options);
            assert_eq!(found, expected.map(|it| it && mode.has_fast_path()), "{mode:?}");
        }
    }
}

#[test]
fn a_launch_costs_nothing_to_threads_that_it_does_not_adopt() {
    let rig = Rig::new();
    let [mut main, mut busy, mut attached] = ["main", "a", "b"].map(|name| rig.thread(name));
    let [launch, rows] = ["launch", "rows"].map(site);
    enter(&mut busy, site("own work"), plain());
    let under = Options { parent: Some(busy.context()), ..plain() };
    let mut round = || {
        let calls = [enter(&mut busy, rows, plain()), enter(&mut attached, rows, under)];
        rig.call(&mut main, launch, Options { parallel: true, ..plain() }, 10);
        exit(&mut busy, calls[0]);
        exit(&mut attached, calls[1]);
        [busy.fast_calls(), attached.fast_calls()]
    };
    let [.., before, after] = [(); 5].map(|()| round());
    assert_eq!(after, before.map(|calls| calls.map(|it| it + 1)));
}

/// Rows crowd each other out and move, some get blocks of their own, and sites come to share places.
#[test]
fn a_thousand_sites_under_many_callers_all_come_to_be_fast_and_stay_apart() {
    let rig = Rig::new();
    let (mut main, mut random) = (rig.thread("main"), fastrand::Rng::with_seed(1));
    let sites: Vec<&'static Site> = (0..1100).map(|it| site(format!("s{it}").leak())).collect();
    let mut pairs: Vec<(usize, usize)> = (40..1100).map(|callee| (0, callee)).collect();
    pairs.extend((0..400).map(|_| (random.usize(1..40), random.usize(40..1100))));
    let mut round = |main: &mut Thread| {
        random.shuffle(&mut pairs);
        for &(caller, callee) in &pairs {
            let call = enter(main, sites[caller], plain());
            rig.call(main, sites[callee], plain(), 1);
            exit(main, call);
        }
        main.fast_calls()[0]
    };
    let [.., before, after] = [(); 6].map(|()| round(&mut main));
    assert_eq!(after - before, 2 * pairs.len() as u64);
    let profile = rig.profile();
    for pair @ (caller, callee) in &pairs {
        let calls = profile.path(&[&format!("s{caller}"), &format!("s{callee}")]).unwrap().calls();
        assert_eq!(calls, 6 * pairs.iter().filter(|it| *it == pair).count() as u64);
    }
}
