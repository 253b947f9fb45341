//! Flops and bytes, and how they roll up from a call to its caller.

/// Where a call's flops or bytes came from. A later variant takes precedence over an earlier one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// Neither the call nor its children declared any.
    #[default]
    Nothing,
    /// The amount is the sum of the children's.
    Children,
    /// The call declared the amount itself.
    Declared,
}

impl Origin {
    /// The inverse of `origin as u8`.
    #[inline]
    pub fn from_number(number: u8) -> Self {
        match number {
            0 => Self::Nothing,
            1 => Self::Children,
            _ => Self::Declared,
        }
    }
}

/// The flops and then the bytes that a probe declares. Either may be absent.
pub type Amounts = [Option<f64>; 2];

/// The work of one call, or of several added together. In both arrays, index 0 is flops and index 1
/// is bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct CallWork {
    /// How many flops and bytes there are.
    pub amounts: [f64; 2],
    /// Where each amount came from.
    pub origins: [Origin; 2],
}

impl CallWork {
    /// Whether there are neither flops nor bytes.
    #[inline]
    pub fn is_nothing(&self) -> bool {
        self.origins == [Origin::Nothing; 2]
    }

    /// Whether no amount is negative or NaN, as one from a damaged trace may be.
    #[cfg(feature = "trace-reader")]
    pub(crate) fn is_sane(&self) -> bool {
        self.amounts.iter().all(|amount| *amount >= 0.0)
    }

    /// Adds what a probe declares. A declaration covers the whole call, so it replaces anything
    /// that came from children, but several declarations add up.
    ///
    /// Returns false if an amount was dropped for being negative or not finite.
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

    /// Adds the work of a child that has ended, except for the kinds that this call declares
    /// itself.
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

/// Records whether the calls that launched workers declared work of their own, which would cover
/// the workers'.
///
/// Flops and bytes have two bits each: "some call did not declare it", and "some call did". The
/// bits of several calls are combined with `|`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct WorkDeclarations(pub u64);

impl WorkDeclarations {
    /// The bits for one call with this work.
    #[inline]
    pub fn of(work: &CallWork) -> Self {
        let bit =
            |kind: usize| 1 << (2 * kind + usize::from(work.origins[kind] == Origin::Declared));
        Self(bit(0) | bit(1))
    }

    /// Whether any call did (`declared`) or did not declare this kind of work: 0 for flops, 1 for
    /// bytes.
    pub(crate) fn any(self, kind: usize, declared: bool) -> bool {
        self.0 & 1 << (2 * kind + usize::from(declared)) != 0
    }
}
