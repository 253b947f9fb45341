//! The call tree as plain structures.

use std::ffi::{CString, c_char, c_int};
use std::time::Duration;

/// The header's `hpc_timer_row`. A figure that is unknown is NaN.
#[repr(C)]
pub struct Row {
    name: *const c_char,
    depth: c_int,
    is_estimate: c_int,
    calls: u64,
    total_s: f64,
    self_s: f64,
    mean_s: f64,
    min_s: f64,
    max_s: f64,
    flops: f64,
    bytes: f64,
}

pub fn each(mut visit: impl FnMut(&Row)) {
    let seconds = |time: Option<Duration>| time.map_or(f64::NAN, |it| it.as_secs_f64());
    for row in hpc_timer::snapshot().tree_rows() {
        let name: CString = CString::new(row.name().replace('\0', "\u{fffd}")).unwrap_or_default();
        let stats = row.stats();
        visit(&Row {
            name: name.as_ptr(),
            depth: row.depth() as c_int,
            is_estimate: stats.is_estimate().into(),
            calls: stats.calls(),
            total_s: stats.inclusive().as_secs_f64(),
            self_s: stats.exclusive().as_secs_f64(),
            mean_s: seconds(stats.mean()),
            min_s: seconds(stats.min()),
            max_s: seconds(stats.max()),
            flops: stats.flops().unwrap_or(f64::NAN),
            bytes: stats.bytes().unwrap_or(f64::NAN),
        });
    }
}
