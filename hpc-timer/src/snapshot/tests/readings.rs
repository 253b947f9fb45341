//! A snapshot in two halves, so that a test can change the readings or the rate in between.

use super::*;
use crate::snapshot::symbols_of;
use hpc_timer_data::aggregate::ThreadReading;
use hpc_timer_data::aggregate::TickRate;
use hpc_timer_data::aggregate::{Conversion, ThreadSum};
use std::time::Instant;

pub(super) const NANOSECONDS: TickRate = TickRate(1 << 32);

impl Rig {
    /// Calls each region inside the one before, with so many ticks of its own.
    pub(super) fn nest(&self, thread: &mut Thread, regions: &[(&'static str, i64)]) {
        let Some((&(name, ticks), inner)) = regions.split_first() else { return };
        let call = enter(thread, site(name), plain());
        self.advance(ticks);
        self.nest(thread, inner);
        exit(thread, call);
    }

    /// The newest node comes first.
    pub(super) fn readings(&self, thread: &Thread) -> ThreadReading {
        let shared = self.registry.shared;
        let base = shared.control.time_base().unwrap();
        thread.with(|it| it.buffer().read(shared, base, None, Instant::now()))
    }

    pub(super) fn profile_of<const N: usize>(
        &self,
        threads: [ThreadReading; N],
        rate: TickRate,
    ) -> Profile {
        let (shared, costs) = (self.registry.shared, self.registry.costs.lock().unwrap());
        let (conversion, mut sum) =
            (Conversion { rate, ..self.registry.conversion(&costs) }, ThreadSum::default());
        (0..).zip(threads).for_each(|(number, it)| sum.add(it, number, "thread", &conversion));
        let symbols = symbols_of(shared, [0; 2]).unwrap();
        Profile::from(sum.into_data(&symbols, shared.limits, &conversion))
    }
}
