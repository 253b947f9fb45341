//! Real threads and pools. The arithmetic is tested on a mock clock, in the crate itself.

#![cfg(feature = "timing")]

mod support;

use hpc_timer::{region, snapshot, timed};
use rayon::prelude::*;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use support::{has_note, isolated, isolated_with, paths, spin};

#[timed(parallel)]
fn helper(tasks: usize) {
    (0..tasks).into_par_iter().for_each(|_| region!("task", flops = 2, { region!("inner", {}) }));
}

#[test]
fn the_global_pool_works_under_each_caller_of_a_helper() {
    isolated(|| {
        for _ in 0..20 {
            region!("first", { helper(100) });
            region!("second", { helper(300) });
        }
        let profile = snapshot();
        let expected = [("first", 2000), ("second", 6000)].map(|(caller, tasks)| {
            [("", 20), ("/helper", 20), ("/helper/task", tasks), ("/helper/task/inner", tasks)]
                .map(|(path, calls)| format!("{caller}{path} {calls}"))
        });
        assert_eq!(paths(&profile), expected.concat());
        assert_eq!(profile.region("second").unwrap().flops(), Some(12_000.0));
        let helper = profile.region("helper").unwrap();
        assert_eq!(helper.exclusive(), helper.inclusive());
        assert!(!has_note(&profile, &["outlived"]));
    });
}

#[test]
fn nested_loops_with_a_parent_survive_work_stealing() {
    isolated_with(&[("RAYON_NUM_THREADS", "6")], || {
        let top = region!("top");
        let under_top = hpc_timer::context();
        (0..200).into_par_iter().for_each(|_| {
            let _guard = region!("outer", parent = under_top);
            let under_outer = hpc_timer::context();
            (0..20).into_par_iter().for_each(|_| {
                region!("inner", parent = under_outer, flops = 1, { spin(30) });
            });
        });
        drop(top);
        let profile = snapshot();
        assert_eq!(paths(&profile), ["top 1", "top/outer 200", "top/outer/inner 4000"]);
        assert_eq!(profile.region("top").unwrap().flops(), Some(4000.0));
        assert!(profile.region("inner").unwrap().exclusive() >= Duration::from_millis(119));
        assert!(!has_note(&profile, &["outlived"]));
    });
}

#[test]
fn efficiency_on_fresh_threads_is_what_instants_say() {
    isolated(|| {
        region!("start", {});
        let (mut busy, start) = (Duration::ZERO, Instant::now());
        let work = |milliseconds: u64| {
            let (_guard, start) = (region!("work"), Instant::now());
            std::thread::sleep(Duration::from_millis(milliseconds));
            start.elapsed()
        };
        for times in [[45, 5], [5, 45], [45, 5], [5, 45]] {
            let _guard = region!("step", parallel);
            std::thread::scope(|scope| {
                let workers = times.map(|time| scope.spawn(move || work(time)));
                busy += workers.map(|worker| worker.join().unwrap()).iter().sum();
            });
        }
        let least = busy.as_secs_f64() / (2.0 * start.elapsed().as_secs_f64());
        let profile = snapshot();
        let (step, work) = (profile.region("step").unwrap(), profile.region("work").unwrap());
        let efficiency = step.efficiency().unwrap();
        assert!(efficiency >= 0.99 * least, "{efficiency} {least}");
        assert!(
            (efficiency - work.inclusive().div_duration_f64(2 * step.inclusive())).abs() < 1e-9
        );
        assert_eq!(work.threads(), 8);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_launcher_that_computes_beside_its_worker_does_not_wait() {
    isolated(|| {
        hpc_timer::Config::new().counters("cpu-time").apply().unwrap();
        region!("step", parallel, {
            std::thread::scope(|scope| {
                let worker = scope
                    .spawn(|| region!("work", { std::thread::sleep(Duration::from_millis(60)) }));
                let start = Instant::now();
                while start.elapsed() < Duration::from_millis(30) {}
                worker.join().unwrap();
            });
        });
        let step = snapshot().region("step").unwrap();
        let processor = Duration::from_nanos(step.counter("cpu-time").unwrap().exclusive() as u64);
        let (waiting, idle) = (step.waiting().unwrap(), step.exclusive().saturating_sub(processor));
        assert!(waiting <= idle + Duration::from_millis(5), "{waiting:?} {idle:?}");
        assert!(waiting >= idle.min(Duration::from_millis(25)) / 2, "{waiting:?} {idle:?}");
    });
}

#[test]
fn ten_thousand_short_threads_are_counted_and_folded() {
    isolated(|| {
        let guard = region!("spawn", parallel);
        for _ in 0..10_000 {
            std::thread::spawn(|| (0..3).for_each(|_| region!("job", {}))).join().unwrap();
        }
        drop(guard);
        let profile = snapshot();
        let job = profile.path(&["spawn", "job"]).unwrap();
        assert_eq!((job.calls(), job.threads()), (30_000, 10_000));
        let file = tempfile::NamedTempFile::new().unwrap();
        profile.save(&file).unwrap();
        assert!(std::fs::metadata(&file).unwrap().len() < 100_000);
    });
}

#[test]
fn a_thread_locals_destructor_may_hold_probes_and_guards() {
    struct Late(std::cell::Cell<Option<hpc_timer::Guard>>);
    impl Drop for Late {
        #[timed(name = "late")]
        fn drop(&mut self) {}
    }
    thread_local!(static LATE: Late = const { Late(std::cell::Cell::new(None)) });
    isolated(|| {
        std::thread::spawn(|| LATE.with(|_| {})).join().unwrap();
        std::thread::spawn(|| LATE.with(|late| late.0.set(Some(region!("held"))))).join().unwrap();
        let profile = snapshot();
        assert_eq!(paths(&profile), ["held 1", "held/late 1", "late 1"]);
        assert!(!profile.region("held").unwrap().is_open());
    });
}

#[test]
fn the_threads_view_stays_short_with_256_threads_and_names_the_slowest() {
    isolated(|| {
        let (all_started, _guard) = (Barrier::new(256), region!("step", parallel));
        let others_done = Barrier::new(256);
        std::thread::scope(|scope| {
            for index in 0..256 {
                let (all_started, others_done) = (&all_started, &others_done);
                let work = move || {
                    // One thread's region encloses all the others'.
                    let slow = (index == 77).then(|| region!("work"));
                    all_started.wait();
                    if slow.is_none() {
                        region!("work", {});
                    }
                    others_done.wait();
                };
                std::thread::Builder::new()
                    .name(format!("worker {index}"))
                    .spawn_scoped(scope, work)
                    .unwrap();
            }
        });
        let view = snapshot().threads().header(false).notes(false).to_string();
        let [_, _, work] = view.lines().collect::<Vec<_>>()[..] else { panic!("{view}") };
        assert!(work.contains(" 256 ") && work.ends_with("worker 77"), "{view}");
    });
}

#[test]
fn snapshots_beside_busy_workers_are_never_torn_and_never_go_back() {
    isolated(|| {
        let done = AtomicBool::new(false);
        let burst = || {
            for _ in 0..2000 {
                region!("outer", flops = 2, bytes = 3, { region!("leaf", {}) });
            }
        };
        let check = || {
            let mut seen = [0, 0];
            for round in 0.. {
                if round >= 300 && seen[0] > 0 {
                    break;
                }
                if round % 100 == 99 {
                    hpc_timer::reset();
                    seen = [0, 0];
                }
                let profile = snapshot();
                for (name, seen) in ["outer", "leaf"].into_iter().zip(&mut seen) {
                    let stats = profile.region(name).unwrap_or_default();
                    assert!(
                        stats.calls() >= std::mem::replace(seen, stats.calls()),
                        "{name} went back"
                    );
                    assert!(stats.exclusive() <= stats.inclusive());
                    assert!(stats.min() <= stats.mean() && stats.mean() <= stats.max());
                }
                // A reset takes away the work of the one call that each thread had open.
                let outer = profile.region("outer").unwrap_or_default();
                let declared = outer.flops().unwrap_or(0.0) / 2.0;
                assert_eq!(declared, outer.bytes().unwrap_or(0.0) / 3.0);
                assert!(
                    (0.0..=if round < 99 { 0.0 } else { 2.0 })
                        .contains(&(outer.calls() as f64 - declared))
                );
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    burst()
                }
            });
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    std::thread::spawn(burst).join().unwrap()
                }
            });
            let checked = scope.spawn(check).join();
            done.store(true, Relaxed);
            checked.unwrap();
        });
    });
}
