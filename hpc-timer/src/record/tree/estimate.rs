//! The budget's estimate for a node, which one thread writes while others read.

use crate::record::sync::Word;
use hpc_timer_data::aggregate::{Estimate, GapStart};

/// What a node's untimed calls are thought to have taken.
#[derive(Default)]
pub(crate) struct SharedEstimate([Word; 9]);

impl SharedEstimate {
    pub(crate) fn get(&self) -> Estimate {
        let [mean, mean_error, weight, extra, unexplained, period, marks @ ..] =
            self.0.each_ref().map(|it| f64::from_bits(it.get()));
        let [now, caller_ticks, untimed] = marks;
        let mark = GapStart { now, caller_ticks, untimed };
        Estimate { mean, mean_error, weight, extra, unexplained, period, mark }
    }

    pub(crate) fn set(&self, estimate: Estimate) {
        let Estimate { mean, mean_error, weight, extra, unexplained, period, mark } = estimate;
        let GapStart { now, caller_ticks, untimed } = mark;
        let values: [f64; 9] =
            [mean, mean_error, weight, extra, unexplained, period, now, caller_ticks, untimed];
        self.0.iter().zip(values).for_each(|(word, value)| word.set(value.to_bits()));
    }
}
