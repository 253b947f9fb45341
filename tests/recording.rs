//! Real probes on the real clock. Times are compared only with an `Instant` around the same work.

#![cfg(feature = "timing")]

mod support;

use hpc_timer::{region, snapshot, timed};
use std::time::{Duration, Instant};
use support::{has_note, isolated, isolated_with, paths, spin};

#[test]
fn every_clock_agrees_with_the_os() {
    for clock in ["fenced", "fast", "os"] {
        isolated_with(&[("HPC_TIMER_CLOCK", clock)], || {
            region!("start", {});
            let start = Instant::now();
            let inside: Duration = (0..20).map(|_| region!("spin", { spin(1000) })).sum();
            let around = start.elapsed();
            let time = snapshot().region("spin").unwrap().inclusive();
            assert!(
                inside.mul_f64(0.99) <= time && time <= around.mul_f64(1.01),
                "{inside:?} {time:?} {around:?}"
            );
            let header = snapshot().tree().to_string();
            assert!(
                header.contains("clock: os")
                    || header.contains(&std::env::var("HPC_TIMER_CLOCK").unwrap())
            );
        });
    }
}

#[timed]
fn fibonacci(n: u32) -> u32 {
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

#[test]
fn a_recursive_helper_takes_no_longer_than_its_caller() {
    isolated(|| {
        region!("caller", { fibonacci(22) });
        let profile = snapshot();
        let (caller, helper) =
            (profile.region("caller").unwrap(), profile.region("fibonacci").unwrap());
        assert_eq!((helper.calls(), helper.outermost_calls()), (57_313, 1));
        assert_eq!(caller.inclusive(), caller.exclusive() + helper.inclusive());
        assert_eq!(helper.inclusive(), helper.exclusive());
        assert!(profile.tree().to_string().contains("1+57,312"));
    });
}

#[timed]
fn ping(depth: u32, branches: u32) {
    (0..branches).filter(|_| depth > 0).for_each(|_| pong(depth - 1, branches));
}

#[timed]
fn pong(depth: u32, branches: u32) {
    (0..branches).filter(|_| depth > 0).for_each(|_| ping(depth - 1, branches));
}

#[test]
fn mutual_recursion_folds_however_wide_or_deep() {
    isolated(|| {
        let thread = std::thread::Builder::new().stack_size(1 << 30);
        let recurse = || {
            ping(15, 2);
            ping(99_999, 1);
        };
        thread.spawn(recurse).unwrap().join().unwrap();
        let profile = snapshot();
        assert_eq!(
            paths(&profile),
            [format!("ping {}", 21_845 + 50_000), format!("ping/pong {}", 43_690 + 50_000)]
        );
        let (ping, pong) = (profile.region("ping").unwrap(), profile.region("pong").unwrap());
        assert_eq!(ping.inclusive(), ping.exclusive() + pong.exclusive());
        assert!(!has_note(&profile, &["limit"]));
    });
}

#[test]
fn siblings_keep_their_parent_after_any_way_out() {
    isolated(|| {
        let main = region!("main");
        let _: Option<()> = (|| region!("early", { None? }))();
        let _ = std::panic::catch_unwind(|| region!("panics", { region!("inner", { panic!() }) }));
        let (first, second) = (region!("first"), region!("second"));
        drop(first);
        second.add_flops(1);
        region!("between", { drop(second) });
        region!("holder", { std::mem::forget(region!("forgotten")) });
        region!("last", {});
        drop(main);

        let profile = snapshot();
        let expected =
            "between early first first/second holder holder/forgotten last panics panics/inner";
        let expected: Vec<_> = expected.split(' ').map(|path| format!("main/{path} 1")).collect();
        assert_eq!(paths(&profile)[1..], expected);
        assert!(has_note(&profile, &["second", "out of order", "1 time"]));
        assert!(has_note(&profile, &["forgotten was still open"]));
        assert_eq!((profile.notes().len(), profile.region("main").unwrap().flops()), (2, None));
    });
}

#[test]
fn a_guard_bound_to_underscore_gets_a_note_and_a_short_region_does_not() {
    isolated(|| {
        for _ in 0..10 {
            let _ = region!("lost");
            let _guard = region!("short");
        }
        let (_a, _b) = (region!("in a"), region!("tuple"));
        let notes = snapshot().notes();
        let empty: Vec<_> = notes.iter().filter(|note| note.contains("always empty")).collect();
        assert!(
            matches!(empty[..], [note] if note.starts_with("lost ") && note.contains("let _ =")),
            "{notes:?}"
        );
    });
}

#[test]
fn an_open_region_is_reported_with_its_time_and_work_so_far() {
    isolated(|| {
        let (_main, _solve) = (region!("main"), region!("solve"));
        let inside = region!("step", flops = 5, { spin(2000) });
        let profile = snapshot();
        let main = profile.region("main").unwrap();
        assert_eq!(
            (main.calls(), main.is_open(), main.mean(), main.flops()),
            (1, true, None, Some(5.0))
        );
        assert!(main.inclusive() >= inside.mul_f64(0.99));
        let exclusive: Duration =
            profile.flat_rows().iter().map(|row| row.stats().exclusive()).sum();
        assert_eq!(exclusive, main.inclusive());
        assert!(profile.tree().to_string().contains("main (open)"));
        assert!(!profile.flat().to_string().contains("NaN"));
    });
}

#[test]
fn a_reset_and_a_pause_leave_their_time_out() {
    isolated(|| {
        hpc_timer::metadata("size", 3);
        hpc_timer::pause();
        region!("before the first probe", {});
        hpc_timer::resume();
        let _main = region!("main");
        region!("warm-up", { spin(5000) });
        let start = Instant::now();
        hpc_timer::reset();
        let step = || region!("step", { spin(1000) });
        let mut inside = step();
        hpc_timer::pause();
        hpc_timer::pause();
        let paused: Duration = (0..20).map(|_| step()).sum();
        hpc_timer::resume();
        inside += step();

        let profile = snapshot();
        let most = start.elapsed().mul_f64(1.01) - paused;
        assert_eq!(paths(&profile), ["main 1", "main/step 2"]);
        assert_eq!(profile.metadata("size"), Some("3"));
        let main = profile.region("main").unwrap().inclusive();
        assert!(inside.mul_f64(0.99) <= main && main <= most, "{inside:?} {main:?} {most:?}");

        let file = tempfile::NamedTempFile::new().unwrap();
        profile.save(&file).unwrap();
        let json: serde_json::Value =
            serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        assert!(Duration::from_nanos(json["run"]["wall_ns"].as_u64().unwrap()) <= most);
    });
}

#[test]
fn a_million_tags_stay_bounded() {
    isolated(|| {
        (0..1_000_000).for_each(|index| region!("cell", tag = index, {}));
        let profile = snapshot();
        assert_eq!(profile.flat_rows().len(), 4097);
        assert_eq!(profile.region("cell").unwrap().calls(), 1_000_000);
        assert_eq!(profile.region("cell[other]").unwrap().calls(), 1_000_000 - 4096);
        assert!(has_note(&profile, &["cell[other]", "4096"]));
    });
}

#[test]
fn a_row_knows_its_source() {
    isolated(|| {
        let line = region!("here", tag = "x", { line!() });
        let row = &snapshot().flat_rows()[0];
        assert_eq!(
            (&*row.key(), row.tag(), row.file(), row.line()),
            ("here[x]", Some("x"), file!(), line)
        );
    });
}
