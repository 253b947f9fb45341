//! What turns ticks into nanoseconds, and slots into counters.

/// Nanoseconds per tick, with 32 binary places.
#[derive(Clone, Copy)]
pub struct TickRate(pub u64);

impl TickRate {
    /// The rate of a clock whose tick is a nanosecond.
    pub const ONE: u64 = 1 << 32;

    /// Rounds down, so that converted children never exceed their converted parent.
    pub fn nanoseconds(self, ticks: u64) -> u128 {
        (u128::from(ticks) * u128::from(self.0)) >> 32
    }

    pub(crate) fn per_tick(self) -> f64 {
        self.0 as f64 / Self::ONE as f64
    }
}

#[derive(Clone)]
pub struct CounterSlot {
    pub name: String,
    pub slot: usize,
    /// For a perf event, the slots of the nanoseconds that it was enabled and that it was running.
    pub schedule: Option<[usize; 2]>,
    /// The kernel tells user from system time only by sampling, at each of its ticks.
    pub is_sampled: bool,
    /// The processor has several kinds of core, and this event counts on one of them. The time that
    /// it was not running may then have been spent on another kind, so its count is never scaled.
    pub is_on_one_kind_of_core: bool,
}
