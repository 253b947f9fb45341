//! Flops and bytes, and how they roll up from a call to its caller.

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    #[default]
    Nothing,
    Children,
    Declared,
}

impl Origin {
    #[inline]
    pub fn from_number(number: u8) -> Self {
        match number {
            0 => Self::Nothing,
            1 => Self::Children,
            _ => Self::Declared,
        }
    }
}

/// Flops, then bytes, as a probe gives them.
pub type Amounts = [Option<f64>; 2];

/// Flops, then bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct CallWork {
    pub amounts: [f64; 2],
    pub origins: [Origin; 2],
}

impl CallWork {
    #[inline]
    pub fn is_nothing(&self) -> bool {
        self.origins == [Origin::Nothing; 2]
    }

    pub(crate) fn is_sane(&self) -> bool {
        self.amounts.iter().all(|amount| *amount >= 0.0)
    }

    /// A declaration covers the whole call, so it replaces what children brought.
    /// False if an amount is negative or not finite, and so was dropped.
    #[inline]
    pub fn declare(&mut self, amounts: Amounts) -> bool {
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
    pub fn roll_up(&mut self, child: &CallWork) {
        for kind in 0..2 {
            if self.origins[kind] != Origin::Declared && child.origins[kind] != Origin::Nothing {
                self.amounts[kind] += child.amounts[kind];
                self.origins[kind] = Origin::Children;
            }
        }
    }

    /// What is left once the kinds that `caller` declares are taken out.
    pub(crate) fn outside(mut self, caller: &CallWork) -> CallWork {
        for kind in (0..2).filter(|&kind| caller.origins[kind] == Origin::Declared) {
            (self.amounts[kind], self.origins[kind]) = (0.0, Origin::Nothing);
        }
        self
    }

    /// Adds the work of another call.
    #[inline]
    pub fn add(&mut self, other: &CallWork) {
        for kind in 0..2 {
            self.amounts[kind] += other.amounts[kind];
            self.origins[kind] = self.origins[kind].max(other.origins[kind]);
        }
    }
}

/// Whether launching calls declared work of their own, which covers their workers'. For flops and
/// for bytes, there is a bit for "some did" and one for "some did not".
#[derive(Clone, Copy, Default, PartialEq)]
pub struct WorkDeclarations(pub u64);

impl WorkDeclarations {
    #[inline]
    pub fn of(work: &CallWork) -> Self {
        let bit =
            |kind: usize| 1 << (2 * kind + usize::from(work.origins[kind] == Origin::Declared));
        Self(bit(0) | bit(1))
    }

    pub(crate) fn any(self, kind: usize, declared: bool) -> bool {
        self.0 & 1 << (2 * kind + usize::from(declared)) != 0
    }
}
