//! What the kernel accounts to the calling thread anyway. It needs no PMU and no privilege.

pub(super) use crate::os::{thread_cpu_time as cpu_time, thread_usage as usage};

/// In the order in which `usage` gives them.
pub(super) const NAMES: [&str; 5] =
    ["user-time", "system-time", "page-faults", "major-faults", "context-switches"];
/// The first of them are times.
pub(super) const TIMES: usize = 2;
