//! Read a thread's counters: perf events, the kernel's accounts of it, and its allocations.
//!
//! To count inside regions, depend on `hpc-timer` and set `HPC_TIMER_COUNTERS`. This crate is what
//! its recorder and its command are built on. Used directly, it measures a piece of code like this:
//!
//! ```
//! use hpc_timer_counters::{Counters, Plan};
//! # if !cfg!(target_os = "linux") { return; }
//!
//! // One plan serves the whole process, and each thread opens its own counters from it.
//! let plan: &'static Plan = Box::leak(Box::new(Plan::new(&["cpu-time".to_owned()])));
//! assert_eq!(plan.problems(), [""; 0]);
//! let counters = Counters::open(plan);
//!
//! let [mut before, mut after] = [(); 2].map(|()| vec![0; plan.slots()]);
//! assert!(counters.read(&mut before));
//! std::hint::black_box(vec![1_u8; 1 << 20]);
//! assert!(counters.read(&mut after));
//!
//! let slot = plan.counters[0].slot;
//! println!("{} ns on the processor", after[slot] - before[slot]);
//! ```
//!
//! A reading is an array of running totals, and a *slot* is an index into it.
//!
//! # Limits
//!
//! - Every counter except those of allocations needs Linux.
//! - Hardware events count user mode only, and on one kind of core only.
//! - Hardware events have been tested only on an emulated PMU.
//! - Reading without a system call, by `rdpmc`, works only on x86-64.

#![deny(missing_docs)]

pub mod allocations;
mod core_kinds;
mod encoding;
mod events;
#[cfg_attr(
    not(all(
        target_os = "linux",
        any(
            target_arch = "aarch64",
            target_arch = "loongarch64",
            target_arch = "powerpc64",
            target_arch = "riscv64",
            target_arch = "s390x",
            target_arch = "x86",
            target_arch = "x86_64"
        )
    )),
    path = "no_perf.rs"
)]
mod perf;
mod plan;
mod processor;
mod reading;
mod usage;

pub use events::{GROUPS, portable_names};
#[cfg(target_os = "linux")]
#[doc(hidden)]
pub use perf::open_sampling_event;
pub use plan::Plan;
pub use processor::processor_model;
pub use reading::Counters;
#[cfg(target_os = "linux")]
pub use usage::nanoseconds_on;
