//! Flops and bytes that one thread writes while others read.

use crate::record::sync::Word;
use hpc_timer_data::aggregate::{CallWork, Origin};

/// `CallWork` that other threads can read.
#[derive(Default)]
pub(super) struct SharedWork {
    amounts: [Word; 2],
    origins: Word,
}

impl SharedWork {
    #[inline(always)]
    pub(super) fn get(&self) -> CallWork {
        CallWork {
            amounts: self.amounts.each_ref().map(|word| f64::from_bits(word.get())),
            origins: (self.origins.get() as u16).to_le_bytes().map(Origin::from_number),
        }
    }

    #[inline(always)]
    pub(super) fn set(&self, work: &CallWork) {
        for (word, amount) in self.amounts.iter().zip(work.amounts) {
            word.set(amount.to_bits());
        }
        self.origins.set(origin_bits(work));
    }

    /// Does as `CallWork::add`. The origins are joined bit by bit: "from children" and "declared"
    /// together make 3, which reads back as "declared".
    #[inline(always)]
    pub(super) fn add(&self, work: &CallWork) {
        for (word, amount) in self.amounts.iter().zip(work.amounts) {
            word.set((f64::from_bits(word.get()) + amount).to_bits());
        }
        self.origins.set(self.origins.get() | origin_bits(work));
    }
}

#[inline(always)]
fn origin_bits(work: &CallWork) -> u64 {
    u16::from_le_bytes(work.origins.map(|origin| origin as u8)).into()
}
