//! Everything about the process that is needed to interpret a reading.

use super::overhead::Costs;
use super::units::{CounterSlot, TickRate};

/// What is needed to turn a thread's reading into figures. It is the same for all threads.
#[derive(Clone, Copy)]
pub struct Conversion<'a> {
    /// The length of a clock tick.
    pub rate: TickRate,
    /// What the probes cost.
    pub costs: &'a Costs,
    /// The counters that the readings hold.
    pub counters: &'a [CounterSlot],
}
