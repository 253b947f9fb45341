//! Calls that are counted inline end up exactly where timed calls would.

use super::*;
use crate::record::Parent;

fn counting_rig() -> Rig {
    let budget = Budget { sparsest: 64.0, ..Budget::hopeless() };
    Rig::with(
        Limits::default(),
        Policy { budget: Some(budget), ..Policy::default() },
        Costs::default(),
    )
}

/// All that a budget must leave exact, by call path, with the notes that count something.
fn exact_figures(rig: &Rig) -> Vec<String> {
    let data = rig.registry.snapshot(None).unwrap().0;
    let paths = data.paths.iter().map(|path| {
        let calls =
            [Some(&path.outermost), path.in_other_tag.as_deref(), path.in_other_path.as_deref()];
        let calls = calls.map(|it| it.map(|it| (it.count, it.flops)));
        let (name, folded) = (&data.regions[path.region].name, path.folded_callers.iter());
        let folded: Vec<_> = folded.map(|it| (it.path, it.calls)).collect();
        format!("{name} in {:?}: {calls:?} {} {folded:?}", path.parent, path.recursive_calls)
    });
    let abandoned = data.notes.iter().filter(|note| note.text.contains("out of order"));
    paths.chain(abandoned.map(|note| format!("{:?} {:?}", note.region, note.count))).collect()
}

/// Three threads make mostly plain calls of four regions, which recurse in every way. Gives the exact
/// figures at several moments, and how many calls were counted inline.
fn run_random_program(rig: &Rig, seed: u64) -> (Vec<Vec<String>>, u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut threads = ["main", "a", "b"].map(|name| (rig.thread(name), Vec::<CallId>::new()));
    let (sites, control) = (["a", "b", "c", "d"].map(site), &rig.registry.shared.control);
    let (mut context, mut figures, mut stale): (Option<Parent>, _, _) = (None, Vec::new(), None);
    let (deepest, kinds) = (2 + seed as usize % 4, 2 + seed as usize % 3);
    for step in 0..12_000 {
        let number = random.usize(..3);
        let (thread, guards) = &mut threads[number];
        let mut options = plain();
        match random.u16(..1500) {
            0..10 => options.work = [Some(1.0), None],
            10..15 => options.tag = Some("x"),
            15..20 => options.parallel = true,
            20..25 => options.parent = context,
            25..30 => context = Some(thread.context()),
            30..35 => {
                guards.last().into_iter().for_each(|&it| thread.declare(it, [Some(2.0), None]))
            }
            // The guards inside this one are dropped late, or never.
            35..38 if guards.len() > 1 && (seed < 6 || step > 9_000) => {
                stale = guards.pop().map(|call| (number, call));
                exit(thread, guards.pop().unwrap());
            }
            38..80 => {
                stale
                    .take_if(|(owner, _)| *owner == number)
                    .inspect(|(_, call)| exit(thread, *call));
            }
            80 if seed.is_multiple_of(2) => control.pause(),
            81..100 => _ = control.resume(),
            choice @ (100 | 101) => {
                // Another thread cannot see which inline calls are open, so each thread shows them.
                threads.iter().for_each(|(thread, _)| {
                    thread.settled(|| thread.declare(CallId::NONE, [None; 2]))
                });
                figures.push(exact_figures(rig));
                if choice == 100 && random.u8(..8) == 0 {
                    control.reset();
                }
                continue;
            }
            _ => {}
        }
        if guards.len() < deepest && random.bool() {
            guards.push(enter(thread, sites[random.usize(..kinds)], options));
        } else {
            guards.pop().into_iter().for_each(|call| exit(thread, call));
        }
        rig.advance(10);
    }
    for (thread, guards) in &mut threads {
        guards.drain(..).rev().for_each(|call| exit(thread, call));
    }
    figures.push(exact_figures(rig));
    (figures, threads.iter().map(|(thread, _)| thread.inline_calls).sum())
}

#[test]
fn random_programs_have_the_same_calls_and_work_as_when_every_call_is_timed() {
    let mut inline_calls = 0;
    for seed in 0..12 {
        let (counted, inline) = run_random_program(&counting_rig(), seed);
        let (timed, _) = run_random_program(&Rig::new(), seed);
        for (moment, (counted, timed)) in counted.iter().zip(&timed).enumerate() {
            let differing = counted.iter().zip(timed).find(|(a, b)| a != b);
            assert_eq!(
                (differing, counted.len()),
                (None, timed.len()),
                "seed {seed}, moment {moment}"
            );
        }
        inline_calls += inline;
    }
    assert!(inline_calls > 1_500, "{inline_calls}");
}

/// Repeats `round`, and gives the share of its `calls` that were counted inline in the end.
fn inline_share(calls: u64, round: impl Fn(&Rig, &mut Thread)) -> f64 {
    let policy = Policy { budget: Some(Budget::hopeless()), ..Policy::default() };
    let rig = Rig::with(Limits::default(), policy, Costs::default());
    let mut main = rig.thread("main");
    (0..2000).for_each(|_| round(&rig, &mut main));
    let before = main.inline_calls;
    (0..300).for_each(|_| round(&rig, &mut main));
    (main.inline_calls - before) as f64 / (300 * calls) as f64
}

fn nest(thread: &mut Thread, sites: impl Iterator<Item = &'static Site>) {
    let calls: Vec<CallId> = sites.map(|site| enter(thread, site, plain())).collect();
    calls.into_iter().rev().for_each(|call| exit(thread, call));
}

#[test]
fn a_plain_call_that_is_not_recursive_comes_to_be_counted_inline() {
    let sites: Vec<&'static Site> = (0..64).map(|it| site(format!("s{it}").leak())).collect();
    let shares = [
        inline_share(64, |rig, main| sites.iter().for_each(|it| rig.call(main, it, plain(), 1))),
        inline_share(12, |_, main| nest(main, sites[..12].iter().copied())),
        // A recursive call is not counted inline, nor one with a tag, but the calls inside them are.
        inline_share(2, |_, main| nest(main, [sites[0]; 30].into_iter().chain([sites[1]]))),
        inline_share(2, |rig, main| {
            let call = enter(main, sites[0], Options { tag: Some("1"), ..plain() });
            sites[1..3].iter().for_each(|it| rig.call(main, it, plain(), 1));
            exit(main, call);
        }),
    ];
    assert!(shares.iter().all(|&share| share > 0.95), "{shares:?}");
}

#[test]
fn the_count_goes_to_the_link_that_most_calls_come_by() {
    let [walk, leaf] = ["walk", "leaf"].map(site);
    let share = inline_share(101, |rig, main| {
        let outer = enter(main, walk, plain());
        rig.call(main, leaf, plain(), 1);
        let inner = enter(main, walk, plain());
        (0..100).for_each(|_| rig.call(main, leaf, plain(), 1));
        [inner, outer].into_iter().for_each(|call| exit(main, call));
    });
    assert!(share > 0.95, "{share}");
}

#[test]
fn a_caller_is_counted_inline_though_its_children_have_work() {
    let [outer, inner] = ["outer", "inner"].map(site);
    let share = inline_share(1, |rig, main| {
        let call = enter(main, outer, plain());
        rig.call(main, inner, Options { work: [Some(1.0), None], ..plain() }, 1);
        exit(main, call);
    });
    assert!(share > 0.95, "{share}");
}

#[test]
fn recursion_deeper_than_the_trail_is_still_counted() {
    let (rig, step) = (counting_rig(), site("step"));
    let mut main = rig.thread("main");
    (0..3).for_each(|_| nest(&mut main, std::iter::repeat_n(step, 5000)));
    let step = rig.profile().region("step").unwrap();
    assert_eq!((step.calls(), step.is_open()), (15_000, false));
    assert!(main.fast_calls()[0] > 14_000, "{:?}", main.fast_calls());
}

#[test]
fn a_guard_that_outlives_its_thread_finds_nothing_to_close() {
    let (rig, step) = (counting_rig(), site("step"));
    let mut worker = rig.thread("worker");
    let open = std::iter::repeat_with(|| {
        (0..100).for_each(|_| rig.call(&mut worker, step, plain(), 1));
        enter(&mut worker, step, plain())
    });
    let open: Vec<CallId> = open.take(2).collect();
    assert!(open[0].is_inline());
    rig.registry.end_thread(worker.dispatcher.stop().unwrap());
    open.into_iter().rev().for_each(|call| exit(&mut worker, call));
    assert_eq!(enter(&mut worker, step, plain()), CallId::NONE);
    assert_eq!(rig.profile().region("step").unwrap().calls(), 202);
    assert!(has_note(&rig.profile(), &["its thread, ended"]));
}

#[test]
fn probes_that_the_timer_sets_off_itself_are_not_counted() {
    let (rig, step) = (counting_rig(), site("step"));
    let mut main = rig.thread("main");
    (0..1000).for_each(|_| rig.call(&mut main, step, plain(), 1));
    let enter = || main.dispatcher.enter(step);
    assert_eq!([main.dispatcher.idly(enter), main.with(|_| enter())], [CallId::NONE; 2]);
    assert_eq!(rig.profile().region("step").unwrap().calls(), 1000);
}
