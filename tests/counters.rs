//! Real counters. Where the tests run as root, each also runs as an ordinary user.

#![cfg(all(feature = "timing", target_os = "linux"))]
#![allow(unsafe_code)]

mod support;

use hpc_timer::{CountingAllocator, Profile, region, snapshot};
use std::alloc::System;
use std::hint::black_box;
use std::io::Read;
use std::time::Duration;
use support::privileges::{forbid_perf_events, give_up_root};
use support::{has_note, isolated_with, scenario, succeed};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::new(System);

const PAGES: u128 = 2000;

macro_rules! counting {
    ($counters:expr, $body:expr) => {
        for user in ["as it is", "ordinary"] {
            isolated_with(&[("HPC_TIMER_COUNTERS", $counters), ("TEST_USER", user)], || {
                if std::env::var("TEST_USER").unwrap() == "ordinary" {
                    give_up_root();
                }
                $body
            });
        }
    };
}

fn touch_fresh_pages() {
    // SAFETY: a new private mapping, written within its bounds.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (bytes, access) = (PAGES as usize * page, libc::PROT_READ | libc::PROT_WRITE);
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let memory = libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0);
        assert_ne!(memory, libc::MAP_FAILED);
        libc::madvise(memory, bytes, libc::MADV_NOHUGEPAGE);
        (0..bytes).step_by(page).for_each(|at| memory.cast::<u8>().add(at).write_volatile(1));
        libc::munmap(memory, bytes);
    }
}

fn count(profile: &Profile, region: &str, counter: &str) -> u128 {
    let found = profile.region(region).unwrap().counter(counter);
    found.unwrap_or_else(|| panic!("{region} has no {counter}: {:?}", profile.notes())).inclusive()
}

/// Whether this user may open perf events here. If not, the profile must say why.
fn has_perf_events(profile: &Profile, counter: &str) -> bool {
    let counted = profile.flat_rows().iter().any(|row| row.stats().counter(counter).is_some());
    assert!(counted || has_note(profile, &["cannot count", counter, "perf_event"]));
    counted
}

fn faults_are_where_the_pages_are_touched(counter: &str) {
    // The first round also faults the code in.
    for _ in 0..2 {
        hpc_timer::reset();
        region!("both", {
            region!("touch", { touch_fresh_pages() });
            region!("sibling", { black_box(0) });
        });
    }
    let profile = snapshot();
    if counter == "page-faults" || has_perf_events(&profile, counter) {
        assert!((PAGES..PAGES + 20).contains(&count(&profile, "touch", counter)));
        assert_eq!(count(&profile, "sibling", counter), 0);
        let both = profile.region("both").unwrap().counter(counter).unwrap();
        assert!(both.inclusive() >= PAGES && both.exclusive() < 20 && !both.is_estimate());
    }
}

#[test]
fn fresh_pages_fault_in_their_own_region() {
    counting!("os", faults_are_where_the_pages_are_touched("page-faults"));
}

#[test]
fn a_group_of_perf_events_counts_them_too() {
    counting!("task-clock,allocs,Minor-Faults,user-time", {
        faults_are_where_the_pages_are_touched("minor-faults");
    });
}

#[test]
fn the_os_group_never_asks_for_a_perf_event() {
    counting!("os,memory", {
        forbid_perf_events(libc::SECCOMP_RET_KILL_PROCESS);
        faults_are_where_the_pages_are_touched("page-faults");
    });
}

#[test]
fn a_forbidden_event_is_named_and_the_others_go_on() {
    counting!("PAPI_TOT_CYC,page-faults", {
        forbid_perf_events(libc::SECCOMP_RET_ERRNO | libc::EPERM as u32);
        faults_are_where_the_pages_are_touched("page-faults");
        let profile = snapshot();
        assert_eq!(profile.region("touch").unwrap().counter("cycles"), None);
        assert!(has_note(&profile, &["cannot count cycles: forbidden", "perf_event_paranoid"]));
    });
}

#[test]
fn a_sleep_is_wall_time_and_a_switch_but_no_cpu_time() {
    counting!("os", {
        region!("sleep", { std::thread::sleep(Duration::from_millis(200)) });
        region!("faults", { (0..40).for_each(|_| touch_fresh_pages()) });
        let profile = snapshot();
        assert!(profile.region("sleep").unwrap().inclusive() >= Duration::from_millis(200));
        assert!(count(&profile, "sleep", "cpu-time") < 20_000_000);
        assert!(count(&profile, "sleep", "cs") >= 1);
        assert!(has_note(&profile, &["mostly waiting:", "sleep"]));
        let [all, user, system] =
            ["cpu-time", "user-time", "system-time"].map(|it| count(&profile, "faults", it));
        assert!(system > 0 && (user + system).abs_diff(all) < all / 10, "{user} {system} {all}");
    });
}

#[test]
fn the_clocks_count_the_kernels_work_and_minor_faults_do_not() {
    counting!("task-clock,cpu-clock,minor-faults,os", {
        let mut zeros = std::fs::File::open("/dev/zero").unwrap();
        // A buffer this large is mapped afresh, so the kernel is the first to touch its pages.
        let mut buffer = vec![0_u8; 1 << 26];
        region!("read", { (0..10).for_each(|_| zeros.read_exact(&mut buffer).unwrap()) });
        let profile = snapshot();
        let read = |counter| count(&profile, "read", counter);
        assert!(read("system-time") > read("user-time"));
        if has_perf_events(&profile, "task-clock") {
            for clock in ["task-clock", "cpu-clock"] {
                assert!(read(clock) > read("cpu-time") / 2, "{}", profile.flat());
            }
            assert!(read("minor-faults") < read("page-faults"));
        }
    });
}

#[test]
fn allocations_are_exact_and_ours_are_not_among_them() {
    counting!("memory", {
        region!("outer", {
            for tag in 0..100 {
                region!("inner", tag = tag, { drop(black_box(vec![0_u8; 1000])) });
            }
            hpc_timer::metadata("key", 1);
            drop(snapshot());
            let mut grown: Vec<u8> = black_box(Vec::with_capacity(10));
            grown.reserve_exact(30);
            black_box(grown);
            assert!(black_box(Vec::<u8>::new()).try_reserve(1 << 60).is_err());
        });
        let profile = snapshot();
        assert_eq!(count(&profile, "inner", "allocs"), 100);
        assert_eq!(count(&profile, "inner", "alloc-bytes"), 100_000);
        let own = |name| profile.region("outer").unwrap().counter(name).unwrap().exclusive();
        assert_eq!((own("allocs"), own("alloc-bytes")), (2, 40));
    });
}

#[test]
fn a_pause_and_a_reset_leave_their_counts_out() {
    counting!("allocs", {
        let allocate = |times| (0..times).for_each(|_| drop(black_box(Box::new(0))));
        region!("run", {
            allocate(1000);
            hpc_timer::reset();
            allocate(1);
            hpc_timer::pause();
            allocate(100);
            hpc_timer::resume();
            allocate(10);
        });
        let allocs = snapshot().region("run").unwrap().counter("allocs").unwrap();
        assert_eq!((allocs.inclusive(), allocs.is_estimate()), (11, false));
    });
}

#[test]
fn many_threads_leave_the_program_its_descriptors_and_give_theirs_back() {
    counting!("task-clock,cpu-clock,minor-faults,alignment-faults", {
        let limit = libc::rlimit { rlim_cur: 512, rlim_max: 512 };
        // SAFETY: the call reads `limit`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
        let open = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        region!("first", {});
        let before = open();
        let all_in = std::sync::Barrier::new(257);
        std::thread::scope(|scope| {
            let work = || {
                region!("worker", {});
                (all_in.wait(), all_in.wait())
            };
            let threads: Vec<_> = (0..256).map(|_| scope.spawn(work)).collect();
            all_in.wait();
            let files: Vec<_> = (0..300).map(|_| std::fs::File::open("/dev/null")).collect();
            all_in.wait();
            assert!(files.iter().all(Result::is_ok));
            threads.into_iter().for_each(|thread| _ = thread.join().unwrap());
        });
        assert_eq!(open(), before);

        let profile = snapshot();
        if has_perf_events(&profile, "task-clock") {
            assert!(has_note(&profile, &["on 225 of the threads", "ulimit -n"]));
            assert!(profile.region("worker").unwrap().counter("task-clock").unwrap().is_estimate());
        }
    });
}

#[test]
fn a_forked_child_that_reuses_our_descriptors_keeps_its_data() {
    counting!("task-clock", {
        region!("parent", {});
        // SAFETY: the child makes system calls on its own descriptors, runs probes and exits.
        unsafe {
            if libc::fork() == 0 {
                let mut pipe = [0; 2];
                libc::pipe2(pipe.as_mut_ptr(), libc::O_NONBLOCK);
                libc::write(pipe[1], [7_u8; 64].as_ptr().cast(), 64);
                (3..pipe[0]).for_each(|descriptor| _ = libc::dup2(pipe[0], descriptor));
                region!("parent", {});
                libc::_exit(libc::read(pipe[0], [0_u8; 64].as_mut_ptr().cast(), 64) as i32);
            }
            let mut status = 0;
            libc::wait(&mut status);
            assert_eq!(libc::WEXITSTATUS(status), 64);
        }
    });
}

#[test]
fn what_cannot_be_counted_is_warned_of_at_once_and_the_file_has_the_rest() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut program = scenario("return");
    program.env("HPC_TIMER_COUNTERS", "cylces, allocs, cpu-time").env("HPC_TIMER_OUT", file.path());
    let (_, stderr) = succeed(&mut program);
    let lines: Vec<&str> = stderr.lines().collect();
    assert!(
        lines[0].starts_with("hpc-timer: cannot count cylces") && lines[0].ends_with("`cycles`")
    );
    assert!(lines[1].contains("allocs") && lines[1].contains("CountingAllocator"), "{stderr}");

    let profile = Profile::load(&file).unwrap();
    assert!(count(&profile, "solve", "cpu-time") > count(&profile, "step", "cpu-time"));
    assert_eq!(profile.region("step").unwrap().counter("allocs"), None);
    assert!(
        stderr.contains("counters, total") && stderr.contains("note: cannot count allocs"),
        "{stderr}"
    );
}
