//! Why the kernel would not open an event, in words that say what to do.

use crate::encoding::Encoding;
use std::io;

/// `has_pmu` tries a hardware event that every PMU has. It is called only if the answer matters.
pub(super) fn explain(event: &Encoding, error: &io::Error, has_pmu: fn() -> bool) -> String {
    match error.raw_os_error().unwrap_or(0) {
        libc::EACCES | libc::EPERM => {
            let level = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
            forbidden(level.ok().and_then(|it| it.trim().parse().ok()), event.kernel)
        }
        libc::ENOSYS => "the kernel, or this container, has no perf_event_open".to_owned(),
        libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP | libc::EINVAL => {
            match event.kind == Encoding::SOFTWARE || has_pmu() {
                true => "this processor, or its kernel, has no such event".to_owned(),
                false => "this machine has no PMU, as is common in a virtual one".to_owned(),
            }
        }
        _ => format!("perf_event_open failed: {error}"),
    }
}

fn forbidden(paranoid: Option<i32>, counts_kernel: bool) -> String {
    let needed: i32 = if counts_kernel { 1 } else { 2 };
    match paranoid {
        Some(level) if level > needed => format!(
            "forbidden while kernel.perf_event_paranoid is {level}; it needs {needed} or less, or \
             CAP_PERFMON"
        ),
        _ => "forbidden, and not by kernel.perf_event_paranoid: a container or a security policy \
              blocks perf_event_open"
            .to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::forbidden;

    #[test]
    fn the_setting_is_blamed_only_where_it_is_too_high() {
        assert!(forbidden(Some(3), false).contains("is 3; it needs 2 or less"));
        assert!(forbidden(Some(2), true).contains("is 2; it needs 1 or less"));
        assert!(forbidden(Some(2), false).contains("a container"));
    }
}
