//! How a perf event is named to the kernel.

/// The fields of `perf_event_attr` that choose an event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Encoding {
    pub(super) kind: u32,
    pub(super) config: [u64; 3],
    pub(super) user: bool,
    pub(super) kernel: bool,
}

impl Encoding {
    pub(super) const HARDWARE: u32 = 0;
    pub(super) const SOFTWARE: u32 = 1;
    const TRACEPOINT: u32 = 2;
    pub(super) const CACHE: u32 = 3;
    pub(super) const RAW: u32 = 4;

    /// Asks for user mode alone, which needs no privilege, unless the event would then read 0.
    /// `task-clock` and `cpu-clock` ignore that request, and count the time in the kernel too.
    pub(super) fn new(kind: u32, config: u64) -> Self {
        const SWITCHES_AND_MIGRATIONS: [u64; 3] = [3, 4, 11];
        let kernel: bool = kind == Self::TRACEPOINT
            || (kind == Self::SOFTWARE && SWITCHES_AND_MIGRATIONS.contains(&config));
        Self { kind, config: [config, 0, 0], user: true, kernel }
    }

    /// Whether the event needs a hardware counter. The kernel counts the other events itself.
    pub(super) fn needs_pmu(&self) -> bool {
        !matches!(self.kind, Self::SOFTWARE | Self::TRACEPOINT)
    }
}
