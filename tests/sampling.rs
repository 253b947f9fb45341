//! Sampling inside a program: by a perf event and by a timer, and always as an ordinary user.

#![cfg(all(feature = "timing", target_os = "linux"))]
#![allow(unsafe_code)]

mod support;

use hpc_timer::{Profile, region, snapshot};
use hpc_timer_data::profile::samples::{Detail, Inside};
use std::collections::HashSet;
use std::hint::black_box;
use std::io::Read;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use support::privileges::{forbid_perf_events, give_up_root};
use support::{has_note, isolated_with};

macro_rules! sampling {
    ($body:expr) => {
        sampling!(["perf", "timer"], [], $body)
    };
    ($mechanisms:expr, [$($setting:expr),*], $body:expr) => {
        for mechanism in $mechanisms {
            let settings = [("HPC_TIMER_SAMPLE", "2kHz"), ("TEST_MECHANISM", mechanism), $($setting),*];
            isolated_with(&settings, || {
                give_up_root();
                if std::env::var("TEST_MECHANISM").unwrap() == "timer" {
                    forbid_perf_events(libc::SECCOMP_RET_ERRNO | libc::EPERM as u32);
                }
                $body
            });
        }
    };
}

/// Whether perf events took the samples. A machine that refuses them must say so.
fn is_by_perf(profile: &Profile) -> bool {
    let is_by_timer = has_note(profile, &["sampled by a timer", "Perf events were refused"]);
    assert!(is_by_timer || std::env::var("TEST_MECHANISM").unwrap() == "perf");
    !is_by_timer
}

/// The two copies have different addresses, and call nothing.
#[inline(never)]
fn work<const SHIFT: u32>(mut steps: u64) {
    let mut state = 1_u64;
    while steps > 0 {
        state ^= state << SHIFT;
        steps -= 1;
    }
    black_box(state);
}

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call fills in `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn repeat_for(milliseconds: u64, mut action: impl FnMut()) {
    let end = processor_time() + Duration::from_millis(milliseconds);
    while processor_time() < end {
        (0..50).for_each(|_| action());
    }
}

fn compute(milliseconds: u64) {
    repeat_for(milliseconds, || work::<3>(5000));
}

fn paths_of(profile: &Profile, name: &str) -> Vec<usize> {
    let data = &profile.indexed().data;
    (0..data.paths.len()).filter(|&at| data.regions[data.paths[at].region].name == name).collect()
}

fn inside<'a>(profile: &'a Profile, name: &str) -> Inside<'a> {
    profile.indexed().sampled().unwrap().inside(&paths_of(profile, name), Detail::Functions)
}

fn share(inside: &Inside, start: &str) -> f64 {
    let parts = inside.parts.iter().filter(|part| part.name.starts_with(start));
    parts.map(|part| part.nanoseconds).sum::<f64>() / inside.nanoseconds
}

fn regions_that_alternate_keep_their_own_samples() {
    repeat_for(600, || {
        region!("first", { work::<5>(3000) });
        region!("second", tag = 1, { work::<7>(3000) });
    });
    let profile = snapshot();
    let hits = |name| {
        let path = &profile.indexed().data.paths[paths_of(&profile, name)[0]];
        path.samples.as_ref().unwrap().hits.clone()
    };
    let (first, second) = (hits("first"), hits("second"));
    let places: HashSet<_> = first.iter().map(|hit| hit.0).collect();
    let in_both: u64 = second.iter().filter(|hit| places.contains(&hit.0)).map(|hit| hit.1).sum();
    let [first, second] = [first, second].map(|hits| hits.iter().map(|hit| hit.1).sum::<u64>());
    // Only the probes' own code runs in both regions.
    assert!(first >= 8 && second >= 8 && 4 * in_both < second, "{first} {second} {in_both}");
}

#[test]
fn a_sample_goes_to_the_path_that_was_open_however_short_its_calls() {
    sampling!(regions_that_alternate_keep_their_own_samples());
}

#[test]
fn calls_that_a_budget_only_counts_keep_their_samples() {
    sampling!(
        ["perf"],
        [("HPC_TIMER_BUDGET", "0.01%")],
        regions_that_alternate_keep_their_own_samples()
    );
}

#[test]
fn sleep_and_the_kernel_are_shown_as_such_and_the_parts_add_up() {
    sampling!({
        region!("sleep", { std::thread::sleep(Duration::from_millis(200)) });
        let (mut zeros, mut buffer) = (std::fs::File::open("/dev/zero").unwrap(), vec![0; 1 << 20]);
        region!("read", { repeat_for(200, || zeros.read_exact(&mut buffer).unwrap()) });
        let profile = snapshot();
        let (sleep, read) = (inside(&profile, "sleep"), inside(&profile, "read"));
        let asleep =
            if is_by_perf(&profile) { "(asleep)" } else { "(in the kernel, or not running)" };
        assert!(
            share(&sleep, asleep) + share(&sleep, "(waiting") > 0.9 && share(&sleep, asleep) > 0.5
        );
        assert!(share(&read, "(in the kernel") > 0.8 * (1.0 - share(&read, "(waiting")));
        for (name, inside) in [("sleep", sleep), ("read", read)] {
            let own = profile.region(name).unwrap().exclusive().as_nanos() as f64;
            assert!((inside.nanoseconds - own).abs() < 10.0, "{name}");
        }
    });
}

#[test]
fn a_pause_a_reset_and_a_step_each_take_their_samples_away() {
    sampling!({
        let _all = region!("all");
        compute(100);
        let earlier = snapshot();
        assert!(inside(&earlier, "all").samples > 0);
        hpc_timer::pause();
        let paused = inside(&snapshot(), "all").samples;
        compute(100);
        assert_eq!(inside(&snapshot(), "all").samples, paused);
        hpc_timer::resume();
        compute(100);
        let later = snapshot();
        let [before, after] = [&earlier, &later].map(|it| inside(it, "all").samples);
        assert!(after > paused);
        assert_eq!(inside(&later.since(&earlier), "all").samples, after - before);
        hpc_timer::pause();
        hpc_timer::reset();
        assert_eq!(inside(&snapshot(), "all").samples, 0);
    });
}

#[test]
fn no_system_call_is_interrupted() {
    sampling!({
        let _calls = region!("calls");
        let short = libc::timespec { tv_sec: 0, tv_nsec: 1000 };
        repeat_for(300, || {
            work::<3>(5000);
            // SAFETY: the calls only read `short`.
            unsafe {
                assert_eq!(libc::ppoll(std::ptr::null_mut(), 0, &short, std::ptr::null()), 0);
                assert_eq!(libc::nanosleep(&short, std::ptr::null_mut()), 0);
            }
        });
        assert!(inside(&snapshot(), "calls").samples > 0);
    });
}

static SIGNALS: AtomicU64 = AtomicU64::new(0);

/// Gives the handler that was there before.
fn count_sigurg() -> usize {
    extern "C" fn count(_: libc::c_int) {
        SIGNALS.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler only adds to an atomic.
    unsafe { libc::signal(libc::SIGURG, count as *const () as usize) }
}

#[test]
fn a_handler_of_the_programs_stays_and_gets_no_signal() {
    sampling!({
        count_sigurg();
        region!("work", { compute(50) });
        let profile = snapshot();
        assert_eq!(SIGNALS.load(Relaxed), 0);
        assert_eq!(count_sigurg(), count_sigurg());
        let is_left_out = has_note(&profile, &["was not sampled", "SIGURG"]);
        assert!(is_left_out || is_by_perf(&profile));
        assert_eq!(share(&inside(&profile, "work"), "(not sampled)"), f64::from(is_left_out));
    });
}

#[test]
fn the_timers_stop_when_the_program_takes_their_signal() {
    sampling!(["timer"], [], {
        let _work = region!("work");
        count_sigurg();
        assert!(has_note(&snapshot(), &["sampling stopped", "SIGURG"]));
        let before = SIGNALS.load(Relaxed);
        compute(100);
        assert_eq!(SIGNALS.load(Relaxed), before);
    });
}

#[test]
fn two_thousand_threads_are_all_sampled_with_no_locked_memory_and_no_descriptor() {
    sampling!({
        let none = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call only reads `none`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_MEMLOCK, &none) }, 0);
        let all_there = Barrier::new(2001);
        std::thread::scope(|scope| {
            let mut workers = Vec::new();
            for number in 0..2000 {
                let all_there = &all_there;
                let worker = move || {
                    let _worker = region!("worker");
                    all_there.wait();
                    all_there.wait();
                    compute(if number == 1999 { 100 } else { 0 });
                };
                let builder = std::thread::Builder::new().stack_size(128 << 10);
                workers.push(builder.spawn_scoped(scope, worker).unwrap());
            }
            all_there.wait();
            let descriptors = std::fs::read_dir("/proc/self/fd").unwrap().count();
            all_there.wait();
            assert!(descriptors < 20, "{descriptors}");
            // A ring goes with its thread's locals, for which only a join waits.
            workers.into_iter().for_each(|worker| worker.join().unwrap());
        });
        let profile = snapshot();
        let worker = inside(&profile, "worker");
        assert!(
            worker.samples > 0 && share(&worker, "(not sampled)") == 0.0,
            "{:?}",
            profile.notes()
        );
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains("perf_event"), "{maps}");
    });
}

#[test]
fn a_child_goes_on_after_a_fork_of_either_kind() {
    sampling!({
        let folder = tempfile::tempdir().unwrap();
        hpc_timer::Config::new().out(folder.path().join("%p.json")).apply().unwrap();
        let probes = || (0..1000).for_each(|_| region!("short", { work::<3>(100) }));
        let _parent = region!("parent");
        probes();
        for is_bare in [false, true] {
            // SAFETY: a child of a bare fork runs only probes that need no memory, and both leave by `_exit`.
            unsafe {
                let child = match is_bare {
                    true => {
                        libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) as libc::pid_t
                    }
                    false => libc::fork(),
                };
                if child == 0 {
                    probes();
                    let is_sampled = || {
                        region!("child", { compute(100) });
                        inside(&snapshot(), "child").samples > 0
                    };
                    libc::_exit(if is_bare || is_sampled() { 7 } else { 1 });
                }
                let mut status = 0;
                libc::waitpid(child, &mut status, 0);
                assert_eq!(status, 7 << 8, "{is_bare}");
            }
        }
        compute(100);
        assert!(inside(&snapshot(), "parent").samples > 0);
        hpc_timer::Config::new().out("off").apply().unwrap();
    });
}

#[test]
fn records_that_find_no_room_are_counted() {
    sampling!(["perf"], [], {
        // With no thread to empty it, the ring overflows.
        let none = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call only reads `none`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NPROC, &none) }, 0);
        region!("work", { compute(1000) });
        let _ = snapshot();
        region!("work", { compute(20) });
        let profile = snapshot();
        let (lost, work) =
            (profile.indexed().data.sampling.as_ref().unwrap().lost, inside(&profile, "work"));
        assert!(lost > 20 && has_note(&profile, &["was lost"]), "{lost} {}", work.samples);
        assert!(share(&work, "(in the kernel, not running, or lost)") > 0.0);
    });
}

#[test]
fn a_run_that_is_not_sampled_says_how_to_sample() {
    isolated_with(&[], || {
        region!("work", { compute(1) });
        let profile = snapshot();
        assert!(profile.indexed().data.sampling.is_none());
        let text = profile.view(&[hpc_timer_data::view::Kind::Lines]).to_string();
        assert!(text.contains("HPC_TIMER_SAMPLE=on"), "{text}");
    });
}
