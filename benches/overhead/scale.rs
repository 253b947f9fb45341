//! Memory and snapshot time, as calls, paths and threads grow.

use crate::{median, seconds, shapes};
use hpc_timer::region;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A line of `/proc/self/status`.
pub fn megabytes(field: &str) -> f64 {
    let status: String = std::fs::read_to_string("/proc/self/status").expect("this needs Linux");
    let line =
        status.lines().find_map(|line| line.strip_prefix(field)).expect("the field is there");
    line.trim().trim_end_matches(" kB").parse::<f64>().expect("a number") * 1024.0 / 1e6
}

fn print_growth(name: &str, action: impl FnOnce()) {
    let before: f64 = megabytes("RssAnon:");
    action();
    println!("  {name:<46} {:>6.2} MB", megabytes("RssAnon:") - before);
}

/// Visits `paths` call paths, whose calls take `spin` or more.
fn visit(paths: usize, spin: Duration) {
    for outer in 0..paths / 100 {
        let _guard = region!("outer", tag = outer);
        for inner in 0..99 {
            let _guard = region!("inner", tag = inner);
            let start = Instant::now();
            while start.elapsed() < spin {}
        }
    }
}

pub fn memory() {
    println!("Growth of resident memory");
    shapes::leaf(1_000_000);
    print_growth("1,000,000,000 more calls", || shapes::leaf(1_000_000_000));
    print_growth("10,000 short threads", || {
        for _ in 0..10_000 {
            std::thread::spawn(|| shapes::nest(80)).join().expect("the thread ran");
        }
    });
    print_growth("10,000 call paths, calls from 50 ns to 2 us", || {
        for nanoseconds in [0, 100, 300, 1000, 2000].repeat(8) {
            visit(10_000, Duration::from_nanos(nanoseconds));
        }
    });
}

/// `state` is `idle` or `busy`: what the threads do during the snapshots.
pub fn snapshot(threads: usize, paths: usize, state: &str) {
    let (meet, done) = (Barrier::new(threads + 1), AtomicBool::new(false));
    let time: f64 = std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                (0..5).for_each(|_| visit(paths, Duration::ZERO));
                meet.wait();
                while state == "busy" && !done.load(Relaxed) {
                    visit(paths, Duration::ZERO);
                }
                meet.wait();
            });
        }
        meet.wait();
        let time: f64 = median((0..7).map(|_| seconds(|| drop(hpc_timer::snapshot()))));
        done.store(true, Relaxed);
        meet.wait();
        time
    });
    let name = format!("{threads} {state} threads x {paths} paths");
    let each: f64 = time * 1e9 / (threads * paths) as f64;
    println!("  {name:<34} {:>7.1} ms  {each:>6.0} ns a thread and path", time * 1e3);
}
