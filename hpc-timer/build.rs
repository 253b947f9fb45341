//! Decides which parts of the crate this target and these features can have.
//!
//! It sets `cfg(std)` where the crate uses the standard library. Without it, only the probes and the
//! controls remain. It sets `cfg(recording)` where probes are compiled in, under `enabled` or `standby`,
//! and `cfg(skip_list)` where `HPC_TIMER_SKIP` names probes to compile out.

#[path = "src/probe/skip/key.rs"]
mod key;
#[path = "build/skip.rs"]
mod skip;
#[path = "build/skip_list.rs"]
mod skip_list;

use std::env;

/// The systems of bare boards and of GPUs.
const WITHOUT_STD: [&str; 3] = ["none", "cuda", "amdhsa"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(std, recording, skip_list)");
    let is_set = |name: &str| env::var_os(name).is_some();
    let system: String = env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();

    // The feature `enabled` brings `standby` with it.
    let records: bool = is_set("CARGO_FEATURE_STANDBY");
    if records {
        println!("cargo::rustc-cfg=recording");
    }
    if records && !is_set("CARGO_CFG_UNIX") && !is_set("CARGO_CFG_WINDOWS") {
        println!(
            "cargo::error=hpc-timer cannot record on {}, since it needs the clock, the threads and \
             the files of Unix or Windows. Build for this target without the feature `enabled` or `standby`.",
            env::var("TARGET").unwrap_or_default()
        );
    } else if records && let Err(error) = skip::pass_on() {
        println!("cargo::error={error}");
    }
    // Recording and profile files need the standard library, whatever else was asked for.
    let is_unwanted: bool =
        is_set("CARGO_FEATURE_NO_STD") || WITHOUT_STD.contains(&system.as_str());
    if is_set("CARGO_FEATURE_SERDE") || !is_unwanted {
        println!("cargo::rustc-cfg=std");
    }
}
