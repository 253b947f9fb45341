//! Everything about the process that is needed to interpret a reading.

use super::overhead::Costs;
use super::units::{CounterSlot, TickRate};

/// What turns readings into figures.
#[derive(Clone, Copy)]
pub struct Conversion<'a> {
    pub rate: TickRate,
    pub costs: &'a Costs,
    pub counters: &'a [CounterSlot],
}
