//! The short ways in and out are taken, and change no figure.

use super::*;
use crate::record::Parent;
use hpc_timer_data::profile::data::Data;

#[test]
fn random_programs_on_three_threads_give_the_same_by_the_general_way_alone() {
    for seed in 0..60 {
        let [either, general] = [true, false].map(|short_ways| run(seed, short_ways));
        for (step, (either, general)) in either.iter().zip(&general).enumerate() {
            assert_eq!(either, general, "seed {seed}, snapshot {step}");
        }
    }
}

/// Few regions and shallow stacks, so that most calls are on a known path.
fn run(seed: u64, short_ways: bool) -> Vec<Data> {
    let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(seed));
    let mut threads = ["main", "a", "b"].map(|name| (rig.thread(name), Vec::<CallId>::new()));
    let (sites, mut context, mut snapshots) = (["a", "b", "c"].map(site), None, Vec::new());
    for _ in 0..600 {
        let (thread, guards) = &mut threads[random.usize(..3)];
        let (site, work) = (sites[random.usize(..3)], [random.bool().then_some(1.0), None]);
        let parent: Option<Parent> = context.filter(|_| random.u8(..3) == 0);
        let options = Options { work, parent, parallel: random.u8(..5) == 0, tag: None };
        let begin = |thread: &mut Recorder| match short_ways {
            true => enter(thread, site, options),
            false => thread.enter(site, &options).unwrap(),
        };
        let end = |thread: &mut Recorder, call: CallId| match short_ways {
            true => exit(thread, call),
            false => thread.exit(call, None),
        };
        match random.u8(..100) {
            0..20 if guards.len() < 2 => guards.push(begin(thread)),
            0..50 => guards.pop().into_iter().for_each(|call| end(thread, call)),
            50..55 => context = Some(thread.context()),
            55 => snapshots.push(rig.registry.snapshot(None).unwrap().0),
            _ => {
                let call = begin(thread);
                rig.advance(10);
                end(thread, call);
            }
        }
    }
    snapshots.push(rig.registry.snapshot(None).unwrap().0);
    snapshots
}

/// Of five like calls, whether the last went the short way in, and the short way out.
fn ways(rig: &Rig, thread: &mut Recorder, parent: Option<Parent>) -> [bool; 2] {
    type Plain = Profiling<false, false>;
    let (rows, options) = (site("rows"), Options { parent, ..plain() });
    (0..4).for_each(|_| rig.call(thread, rows, options, 10));
    let call = thread.enter_quickly::<Plain>(rows, parent.as_ref(), None, thread.clock);
    [
        call.is_some(),
        call.is_some_and(|it| thread.exit_quickly::<Plain, false>(it, thread.clock).is_ok()),
    ]
}

#[test]
fn a_repeated_call_takes_them_whether_it_is_plain_adopted_or_attached() {
    let rig = Rig::new();
    let [mut main, mut adopted, mut attached] = ["main", "a", "b"].map(|name| rig.thread(name));
    assert_eq!(ways(&rig, &mut main, None), [true; 2]);
    enter(&mut main, site("step"), Options { parallel: true, ..plain() });
    assert_eq!(ways(&rig, &mut adopted, None), [true; 2]);
    assert_eq!(ways(&rig, &mut attached, Some(main.context())), [true; 2]);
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
    assert_eq!(main.buffer.nodes().count(), 2001);
    let paths = rig.registry.snapshot(None).unwrap().0.paths;
    assert!(paths.iter().map(|path| path.exclusive_ns).eq((0..=2000).map(|ticks| 2 * ticks)));
}

#[test]
fn only_a_call_with_work_and_nothing_else_is_only_working() {
    let (rig, work) = (Rig::new(), [Some(1.0), None]);
    let mut main = rig.thread("main");
    let kinds = [plain(), Options { work, ..plain() }, Options { work, parallel: true, ..plain() }];
    let found = kinds.map(|options| {
        let call = enter(&mut main, site("step"), options);
        let is_only_working = main.is_only_working();
        exit(&mut main, call);
        is_only_working
    });
    assert_eq!(found, [false, true, false]);
}
