//! Flops and bytes, and how they roll up from a call to its caller.

use super::sync::Word;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    #[default]
    Nothing,
    Children,
    Declared,
}

impl Origin {
    #[inline]
    pub(crate) fn from_number(number: u8) -> Self {
        match number {
            0 => Self::Nothing,
            1 => Self::Children,
            _ => Self::Declared,
        }
    }
}

/// Flops, then bytes, as a probe gives them.
pub(crate) type Amounts = [Option<f64>; 2];

/// Flops, then bytes.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(crate) amounts: [f64; 2],
    pub(crate) origins: [Origin; 2],
}

impl Work {
    #[inline]
    pub(crate) fn is_nothing(&self) -> bool {
        self.origins == [Origin::Nothing; 2]
    }

    #[cfg(any(feature = "__tools", all(test, not(loom))))]
    pub(crate) fn is_sane(&self) -> bool {
        self.amounts.iter().all(|amount| *amount >= 0.0)
    }

    /// A declaration covers the whole call, so it replaces what children brought.
    /// False if an amount is negative or not finite, and so was dropped.
    #[inline]
    pub(crate) fn declare(&mut self, amounts: Amounts) -> bool {
        let mut valid = true;
        for (kind, amount) in amounts.into_iter().enumerate() {
            match amount {
                None => {}
                Some(amount @ 0.0..=f64::MAX) => {
                    let declared: bool = self.origins[kind] == Origin::Declared;
                    self.amounts[kind] = amount + if declared { self.amounts[kind] } else { 0.0 };
                    self.origins[kind] = Origin::Declared;
                }
                Some(_) => valid = false,
            }
        }
        valid
    }

    #[inline]
    pub(crate) fn roll_up(&mut self, child: &Work) {
        for kind in 0..2 {
            if self.origins[kind] != Origin::Declared && child.origins[kind] != Origin::Nothing {
                self.amounts[kind] += child.amounts[kind];
                self.origins[kind] = Origin::Children;
            }
        }
    }

    /// What is left once the kinds that `caller` declares are taken out.
    pub(crate) fn outside(mut self, caller: &Work) -> Work {
        for kind in (0..2).filter(|&kind| caller.origins[kind] == Origin::Declared) {
            (self.amounts[kind], self.origins[kind]) = (0.0, Origin::Nothing);
        }
        self
    }

    /// Adds the work of another call.
    #[inline]
    pub(crate) fn add(&mut self, other: &Work) {
        for kind in 0..2 {
            self.amounts[kind] += other.amounts[kind];
            self.origins[kind] = self.origins[kind].max(other.origins[kind]);
        }
    }
}

/// Whether launching calls declared work of their own, which covers their workers'. For flops and
/// for bytes, there is a bit for "some did" and one for "some did not".
#[derive(Clone, Copy, Default)]
pub(crate) struct Coverage(pub(crate) u64);

impl Coverage {
    pub(crate) fn of(work: &Work) -> Self {
        let bit =
            |kind: usize| 1 << (2 * kind + usize::from(work.origins[kind] == Origin::Declared));
        Self(bit(0) | bit(1))
    }

    pub(crate) fn some(self, kind: usize, declared: bool) -> bool {
        self.0 & 1 << (2 * kind + usize::from(declared)) != 0
    }
}

/// `Work` that other threads can read.
#[derive(Default)]
pub(super) struct SharedWork {
    amounts: [Word; 2],
    origins: Word,
}

impl SharedWork {
    #[inline]
    pub(super) fn get(&self) -> Work {
        Work {
            amounts: self.amounts.each_ref().map(|word| f64::from_bits(word.get())),
            origins: (self.origins.get() as u16).to_le_bytes().map(Origin::from_number),
        }
    }

    #[inline]
    pub(super) fn set(&self, work: &Work) {
        for (word, amount) in self.amounts.iter().zip(work.amounts) {
            word.set(amount.to_bits());
        }
        self.origins.set(origin_bits(work));
    }

    /// As `Work::add`. Children and declared together are 3, which reads as declared.
    #[inline]
    pub(super) fn add(&self, work: &Work) {
        for (word, amount) in self.amounts.iter().zip(work.amounts) {
            word.set((f64::from_bits(word.get()) + amount).to_bits());
        }
        self.origins.set(self.origins.get() | origin_bits(work));
    }
}

#[inline]
fn origin_bits(work: &Work) -> u64 {
    u16::from_le_bytes(work.origins.map(|origin| origin as u8)).into()
}
