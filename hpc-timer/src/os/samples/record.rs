//! What a ring tells of its thread.

/// The times are those of [`now_ns`](super::now_ns).
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) enum Record {
    /// The thread was at this address. A timer that cannot keep the rate makes one sample of several periods.
    Sample {
        address: u64,
        periods: u64,
    },
    /// The thread left its processor, to sleep unless it was preempted.
    Left {
        at_ns: u64,
        is_preempted: bool,
    },
    Returned {
        at_ns: u64,
    },
    /// This many records had no room.
    Lost(u64),
}

impl Record {
    /// No record takes less of a ring.
    pub(crate) const LEAST_BYTES: usize = 16;
}
