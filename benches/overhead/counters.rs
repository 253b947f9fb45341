//! The cost of a region with counters, as a multiple of two bare reads of them.

#![allow(unsafe_code)]

use crate::probes::{measure_alone, row};
use crate::shapes;
use perf_event_open_sys::bindings::{self as perf, perf_event_attr};
use std::hint::black_box;

/// Reads are slow, so a round has fewer regions than a plain probe's.
const REGIONS: usize = 1024;

pub const SETTINGS: [&str; 4] =
    ["task-clock,cpu-clock,minor-faults,alignment-faults", "os", "page-faults", "cpu-time"];

/// The events of the first setting. Gives the leader.
fn open_group() -> i32 {
    let open = |leader: i32, config: u64| -> i32 {
        let mut event =
            perf_event_attr { type_: perf::PERF_TYPE_SOFTWARE, config, ..Default::default() };
        event.size = size_of::<perf_event_attr>() as u32;
        event.read_format = u64::from(
            perf::PERF_FORMAT_GROUP
                | perf::PERF_FORMAT_TOTAL_TIME_ENABLED
                | perf::PERF_FORMAT_TOTAL_TIME_RUNNING,
        );
        event.set_disabled((leader < 0).into());
        event.set_exclude_kernel(1);
        // SAFETY: the attributes state their own size.
        let opened =
            unsafe { perf_event_open_sys::perf_event_open(&raw mut event, 0, -1, leader, 0) };
        assert!(opened >= 0, "perf_event_open: {}", std::io::Error::last_os_error());
        opened
    };
    let leader: i32 = open(-1, 1);
    [0, 5, 7].into_iter().for_each(|config| _ = open(leader, config));
    // SAFETY: the descriptor is a perf event's.
    unsafe { perf_event_open_sys::ioctls::ENABLE(leader, 0) };
    leader
}

pub fn run(setting: &str) {
    let leader: Option<i32> = (setting == SETTINGS[0]).then(open_group);
    let [clock, usage] = ["cpu-time", "page-faults"].map(|name| [name, "os"].contains(&setting));
    let floor = |regions: usize| {
        let mut buffer: [u64; 32] = [0; 32];
        for _ in 0..2 * regions {
            let place: *mut u64 = black_box(&mut buffer).as_mut_ptr();
            // SAFETY: each call writes less than the buffer holds.
            unsafe {
                leader.map(|leader| libc::read(leader, place.cast(), 56));
                clock.then(|| libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, place.cast()));
                usage.then(|| libc::getrusage(libc::RUSAGE_THREAD, place.cast()));
            }
        }
    };
    println!("A region that counts {setting}, against two bare reads");
    let leaf = measure_alone(REGIONS, &floor, &shapes::leaf);
    let leaf_stats = hpc_timer::snapshot().flat_rows().remove(0).stats().clone();
    let first: &str =
        if setting == "os" { "cpu-time" } else { setting.split(',').next().unwrap_or("") };
    assert!(leaf_stats.counter(first).is_some(), "{first} was counted");
    row("leaf", leaf);
    row("8 deep", measure_alone(REGIONS, &floor, &shapes::nest));
    row("leaf with flops and bytes", measure_alone(REGIONS, &floor, &shapes::with_work));
}
