//! What `/proc` and `/sys` tell of the machine, and of this process's use of it.

/// The names of the clocks that the kernel finds steady.
pub(crate) fn clock_sources() -> Option<String> {
    std::fs::read_to_string("/sys/devices/system/clocksource/clocksource0/available_clocksource")
        .ok()
}

/// The most memory that this process has had resident. `ru_maxrss` would be wrong, since it starts from
/// the size of the process that launched this one.
pub(crate) fn peak_memory_bytes() -> Option<u64> {
    bytes_in("/proc/self/status", "VmHWM")
}

/// How long the main thread has been ready to run without having a processor.
pub(crate) fn time_queued() -> Option<std::time::Duration> {
    let figures: String = std::fs::read_to_string("/proc/self/schedstat").ok()?;
    Some(std::time::Duration::from_nanos(figures.split(' ').nth(1)?.parse().ok()?))
}

pub(crate) fn host() -> Option<String> {
    Some(std::fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().to_owned())
}

/// The value in the file's first line of the form `name: value`.
fn field(file: &str, name: &str) -> Option<String> {
    use std::io::BufRead;
    let lines = std::io::BufReader::new(std::fs::File::open(file).ok()?).lines();
    lines.map_while(Result::ok).find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim() == name).then(|| value.trim().to_owned())
    })
}

/// How many more bytes the process may map under `ulimit -v` and `ulimit -d`, or the machine has free.
pub(crate) fn memory_left_bytes() -> Option<u64> {
    let limits: String = std::fs::read_to_string("/proc/self/limits").ok()?;
    let left_under = |limit: &str, used: &str| -> Option<u64> {
        let line: &str = limits.lines().find_map(|line| line.strip_prefix(limit))?;
        let most: u64 = line.split_whitespace().next()?.parse().ok()?;
        Some(most.saturating_sub(bytes_in("/proc/self/status", used)?))
    };
    let free: Option<u64> = bytes_in("/proc/meminfo", "MemAvailable");
    let limited =
        [left_under("Max address space", "VmSize"), left_under("Max data size", "VmData")];
    limited.into_iter().chain([free]).flatten().min()
}

fn bytes_in(file: &str, name: &str) -> Option<u64> {
    Some(field(file, name)?.strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}
