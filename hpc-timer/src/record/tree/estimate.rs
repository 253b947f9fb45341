//! The budget's estimate for a node, which one thread writes while others read.

use crate::record::sync::Word;
use hpc_timer_data::aggregate::Estimate;

/// What a node's untimed calls are thought to have taken.
#[derive(Default)]
pub(crate) struct SharedEstimate([Word; 7]);

impl SharedEstimate {
    pub(crate) fn get(&self) -> Estimate {
        let [mean, mean_error, extra, unexplained, mark @ ..] =
            self.0.each_ref().map(|it| f64::from_bits(it.get()));
        Estimate { mean, mean_error, extra, unexplained, mark }
    }

    pub(crate) fn set(&self, estimate: Estimate) {
        let Estimate { mean, mean_error, extra, unexplained, mark } = estimate;
        for (word, value) in
            self.0.iter().zip([mean, mean_error, extra, unexplained].into_iter().chain(mark))
        {
            word.set(value.to_bits());
        }
    }
}
