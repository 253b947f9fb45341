//! Random programs, with recursion, tags, work, resets, pauses and misused guards, must give
//! exactly the oracle's figures in every mode.
//!
//! The oracle cannot know an estimate, so the budget has credit enough to time every call.
//! `inline_path` and `fast_path` compare programs whose calls are estimated.

use super::modes::Mode;
use super::oracle::{Call, Figures, Oracle, Region};
use super::*;
use crate::Stats;
use std::collections::BTreeSet;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "a"];

#[test]
fn random_programs_match_the_oracle_in_every_mode() {
    for (number, mode) in (0..).zip(Mode::all()) {
        let seeds = 50 * number..50 * (number + 1);
        let fast_calls: Vec<[u64; 2]> = seeds.map(|seed| run(mode, seed)).collect();
        for kind in 0..2 {
            let total: u64 = fast_calls.iter().map(|calls| calls[kind]).sum();
            let is_expected = if mode.has_fast_path() { total > 500 } else { total == 0 };
            assert!(is_expected, "{mode:?}: {total} calls took the fast path");
        }
    }
}

/// Gives how many entries and exits took the fast path.
fn run(mode: Mode, seed: u64) -> [u64; 2] {
    let mut random = fastrand::Rng::with_seed(seed);
    let (rig, mut oracle) = (mode.rig_with_credit(1e15), Oracle::default());
    let (mut thread, control) = (rig.thread("main"), &rig.registry.shared.control);
    let sites = NAMES.map(site);
    let mut guards: Vec<(CallId, Option<usize>)> = Vec::new();
    let work = |random: &mut fastrand::Rng| {
        [(); 2].map(|()| (random.u8(..6) == 0).then(|| f64::from(random.u8(..20)) / 2.0))
    };

    for step in 0..300 {
        match random.u8(..100) {
            0..30 if guards.len() < 9 => {
                let at = random.usize(..NAMES.len());
                let tag = [Some("1"), Some("2"), None, None, None, None][random.usize(..6)];
                let options = Options { tag, work: work(&mut random), ..plain() };
                let expected = oracle.enter((NAMES[at], tag));
                expected.inspect(|&call| oracle.declare(call, options.work));
                guards.push((enter(&mut thread, sites[at], options), expected));
            }
            choice @ 0..65 if !guards.is_empty() => {
                let at = if choice < 60 { guards.len() - 1 } else { random.usize(..guards.len()) };
                let (call, expected) = guards[at];
                if choice >= 63 {
                    let work = work(&mut random);
                    thread.declare(call, work);
                    expected.inspect(|&call| oracle.declare(call, work));
                } else if guards.remove(at).0 != CallId::NONE && choice != 59 {
                    exit(&mut thread, call);
                    oracle.exit(expected.unwrap());
                }
            }
            65 if step % 2 == 0 => {
                thread.settled(|| control.reset());
                oracle.reset();
            }
            66 => {
                thread.settled(|| control.pause());
                oracle.paused = true;
            }
            67..73 => {
                thread.settled(|| control.resume());
                oracle.paused = false;
            }
            73 => compare(&thread.settled(|| rig.profile()), &oracle, mode, seed),
            // A loop of like calls, which is what the fast path is for.
            74..76 if !oracle.paused => {
                let (at, work) = (random.usize(..NAMES.len()), work(&mut random));
                for _ in 0..8 {
                    let (call, ticks) =
                        (oracle.enter((NAMES[at], None)).unwrap(), random.u64(40..43));
                    rig.call(&mut thread, sites[at], Options { work, ..plain() }, ticks as i64);
                    oracle.declare(call, work);
                    oracle.advance(ticks);
                    oracle.exit(call);
                }
            }
            _ => {
                let ticks = random.u64(..1 << 30) >> random.u32(..30);
                rig.advance(ticks as i64);
                oracle.advance(ticks);
            }
        }
    }
    compare(&thread.settled(|| rig.profile()), &oracle, mode, seed);

    let fast_calls: [u64; 2] = thread.fast_calls();
    rig.end(thread);
    if let Some(&outermost) = oracle.stack.first() {
        oracle.exit(outermost);
        oracle.abandoned += 1;
    }
    compare(&rig.profile(), &oracle, mode, seed);
    fast_calls
}

fn key((name, tag): Region) -> String {
    tag.map_or(name.to_owned(), |tag| format!("{name}[{tag}]"))
}

fn compare(profile: &Profile, oracle: &Oracle, mode: Mode, seed: u64) {
    let check = |stats: &Stats, chosen: &dyn Fn(&Call) -> bool, what: &str| {
        let what = format!("{mode:?}, seed {seed}, {what}");
        check(stats, oracle.figures(chosen), &what);
        let counted =
            stats.counter("instructions").map_or([0; 2], |it| [it.inclusive(), it.exclusive()]);
        let rate = if mode.counters { 3 } else { 0 };
        assert_eq!(
            counted,
            [stats.inclusive(), stats.exclusive()].map(|it| rate * it.as_nanos()),
            "{what}"
        );
    };
    let region = |call: &Call| *call.path.last().unwrap();
    let counted = || oracle.calls.iter().filter(|call| call.counts);

    let mut path: Vec<String> = Vec::new();
    let mut paths = BTreeSet::new();
    for row in profile.tree_rows() {
        path.truncate(row.depth());
        path.push(row.key());
        let same = |call: &Call| call.path.iter().map(|&it| key(it)).eq(path.iter().cloned());
        check(row.stats(), &same, &format!("path {path:?}"));
        paths.insert(path.clone());
    }
    let expected = counted().map(|call| call.path.iter().map(|&it| key(it)).collect());
    assert_eq!(paths, expected.collect(), "seed {seed}");

    for row in profile.flat_rows() {
        check(row.stats(), &|call| key(region(call)) == row.key(), &format!("flat {}", row.key()));
    }
    for name in counted().map(|call| region(call).0).collect::<BTreeSet<_>>() {
        check(&profile.region(name).unwrap(), &|call| region(call).0 == name, name);
    }

    let data = &profile.indexed().data;
    assert_eq!(data.notes.iter().filter_map(|note| note.count).sum::<u64>(), oracle.abandoned);
    let folded = data.paths.iter().flat_map(|path| &path.folded_callers).map(|it| it.calls);
    let is_folded = |call: &&Call| {
        call.enclosing.last().is_some_and(|&it| oracle.calls[it].path.len() >= call.path.len())
    };
    assert_eq!(folded.sum::<u64>(), counted().filter(is_folded).count() as u64, "seed {seed}");
}

fn check(stats: &Stats, (expected, mut durations): (Figures, Vec<u64>), what: &str) {
    let found = Figures {
        calls: stats.calls(),
        outermost: stats.outermost_calls(),
        inclusive: stats.inclusive().as_nanos() as u64,
        exclusive: stats.exclusive().as_nanos() as u64,
        open: stats.is_open(),
        work: [stats.flops(), stats.bytes()],
    };
    assert_eq!(found, expected, "{what}");

    durations.sort();
    let count = durations.len() as u64;
    assert_eq!(stats.min(), durations.first().map(|&it| ns(it)), "{what}");
    assert_eq!(stats.max(), durations.last().map(|&it| ns(it)), "{what}");
    assert_eq!(stats.mean(), durations.iter().sum::<u64>().checked_div(count).map(ns), "{what}");
    if count == 0 {
        return assert_eq!((stats.std_dev(), stats.quantile(0.5)), (None, None), "{what}");
    }
    let mean = durations.iter().sum::<u64>() as f64 / count as f64;
    let variance =
        durations.iter().map(|&it| (it as f64 - mean).powi(2)).sum::<f64>() / count as f64;
    let std_dev = stats.std_dev().unwrap().as_nanos() as f64;
    assert!(
        (std_dev - variance.sqrt()).abs() <= 0.501,
        "{what}: {std_dev} for variance {variance}"
    );
    for quantile in [0.5, 0.9] {
        let exact = durations[(quantile * count as f64).ceil() as usize - 1] as f64;
        let found = stats.quantile(quantile).unwrap().as_nanos() as f64;
        assert!((found - exact).abs() <= (0.04 * exact).max(1.0), "{what}: {found} for {exact}");
    }
}
