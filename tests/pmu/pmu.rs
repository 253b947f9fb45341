//! Checks hardware counters against loops of known length, on AArch64. `.ci/emulated-pmu` boots an
//! emulated machine with this as its only program.

#![allow(unsafe_code)]

use hpc_timer::{Config, Count, Profile, region};

const ROUNDS: u64 = 1_000_000;
/// More than the PMU has counters. All are the architected event 0x08, instructions retired.
const SPELLINGS: &str = "r8,r08,r008,r0008,r00008,r000008,r0000008,r00000008,r000000008";

/// Runs exactly two instructions for each round.
#[cfg(target_arch = "aarch64")]
fn known_loop(rounds: u64) {
    // SAFETY: it counts a register down, and touches no memory.
    unsafe { std::arch::asm!("2: subs {0}, {0}, 1", "b.ne 2b", inout(reg) rounds => _) };
}

#[cfg(not(target_arch = "aarch64"))]
fn known_loop(_rounds: u64) {
    panic!("the loop is written for AArch64");
}

fn count(profile: &Profile, region: &str, counter: &str) -> Count {
    let found: Option<Count> = profile.region(region).and_then(|it| it.counter(counter));
    found.unwrap_or_else(|| panic!("{region} has no {counter}"))
}

fn assert_near(found: u128, expected: u64, tolerance: f64) {
    let error: f64 = found as f64 / expected as f64 - 1.0;
    println!("counted {found} for {expected}: {:+.3}%", 100.0 * error);
    assert!(error.abs() < tolerance);
}

fn exact() {
    region!("outer", {
        known_loop(ROUNDS);
        region!("inner", flops = 4 * ROUNDS, { known_loop(2 * ROUNDS) });
    });
    let worker = std::thread::spawn(|| region!("worker", { known_loop(ROUNDS) }));
    assert!(worker.join().is_ok());
    let profile: Profile = hpc_timer::snapshot();
    println!("{}", profile.tree());
    let outer: Count = count(&profile, "outer", "PAPI_TOT_INS");
    assert_near(outer.inclusive(), 6 * ROUNDS, 0.01);
    assert_near(outer.exclusive(), 2 * ROUNDS, 0.01);
    assert_near(count(&profile, "inner", "cycles").inclusive(), 4 * ROUNDS, 0.01);
    assert_near(count(&profile, "worker", "instructions").inclusive(), 2 * ROUNDS, 0.01);
    assert!(!outer.is_estimate());
    assert!(profile.notes().iter().any(|it| it.contains("L1-dcache-loads: this processor")));
}

fn multiplexed() {
    region!("long", { known_loop(200 * ROUNDS) });
    let profile: Profile = hpc_timer::snapshot();
    println!("{}", profile.tree());
    for name in SPELLINGS.split(',') {
        assert!(count(&profile, "long", name).is_estimate());
        assert_near(count(&profile, "long", name).inclusive(), 400 * ROUNDS, 0.02);
    }
}

fn forbidden() {
    region!("short", { known_loop(ROUNDS) });
    let notes: Vec<String> = hpc_timer::snapshot().notes();
    println!("{notes:?}");
    assert!(notes.iter().any(|note| note.contains("perf_event_paranoid is 3")));
}

/// Each check has a process of its own, which is not root's.
fn run_all() -> std::io::Result<bool> {
    use std::os::unix::process::CommandExt;
    std::fs::create_dir_all("/proc")?;
    // SAFETY: the arguments are C strings.
    unsafe {
        libc::mount(c"proc".as_ptr(), c"/proc".as_ptr(), c"proc".as_ptr(), 0, std::ptr::null())
    };
    let mut passed: bool = true;
    for (check, paranoid) in [("exact", "2"), ("multiplexed", "2"), ("forbidden", "3")] {
        std::fs::write("/proc/sys/kernel/perf_event_paranoid", paranoid)?;
        passed &= std::process::Command::new("/init").arg(check).uid(65534).status()?.success();
    }
    Ok(passed)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (counters, check): (&str, fn()) = match std::env::args().nth(1).as_deref() {
        Some("exact") => ("ipc,L1-dcache-loads,page-faults", exact),
        Some("multiplexed") => (SPELLINGS, multiplexed),
        Some("forbidden") => ("ipc", forbidden),
        _ if std::process::id() == 1 => {
            println!("PMU checks {}", if run_all()? { "passed" } else { "FAILED" });
            return Ok(());
        }
        _ => return Err("run this through .ci/emulated-pmu".into()),
    };
    Config::new().report("off").counters(counters).apply()?;
    check();
    Ok(())
}
