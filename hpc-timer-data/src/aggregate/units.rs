//! What a reading's raw numbers mean: the length of a tick, and which counter is in which slot.

/// Nanoseconds per clock tick, as a fixed-point number with 32 fractional bits.
#[derive(Clone, Copy)]
pub struct TickRate(pub u64);

impl TickRate {
    /// The rate of a clock whose tick is a nanosecond.
    pub const ONE: u64 = 1 << 32;

    /// Converts ticks to nanoseconds. It rounds down, so that the children of a call never add up
    /// to more than the call itself.
    pub fn nanoseconds(self, ticks: u64) -> u128 {
        (u128::from(ticks) * u128::from(self.0)) >> 32
    }

    pub(crate) fn per_tick(self) -> f64 {
        self.0 as f64 / Self::ONE as f64
    }
}

/// Where one counter's value is. A thread reads all its counters into one array of numbers, and a
/// *slot* is an index into that array.
#[derive(Clone)]
pub struct CounterSlot {
    /// The counter's usual name, such as `cycles`.
    pub name: String,
    /// The slot of its value.
    pub slot: usize,
    /// For a perf event, the slots of two times in nanoseconds: how long the event was enabled, and
    /// how long it really counted. They differ when events take turns on the PMU.
    pub schedule: Option<[usize; 2]>,
    /// Whether the kernel knows the value only by sampling at its timer interrupts, as it does user
    /// and system time. Such a count is always an estimate.
    pub is_sampled: bool,
    /// The processor has several kinds of core, and this event counts on one of them. The time that
    /// it was not running may then have been spent on another kind, so its count is never scaled.
    pub is_on_one_kind_of_core: bool,
}
