//! The counters of hpc-timer, for its recorder and its command. Depend on `hpc-timer` to use them.
//!
//! A [`Plan`] says what the process counts, and each thread opens its own
//! [`Counters`] by it.
//!
//! The limits are these. Hardware events count user mode only, and on one kind of core only. They
//! have run only on an emulated PMU. `rdpmc` is used on x86-64 alone.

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
pub use plan::Plan;
pub use processor::processor_model;
pub use reading::Counters;
#[cfg(target_os = "linux")]
pub use usage::nanoseconds_on;
