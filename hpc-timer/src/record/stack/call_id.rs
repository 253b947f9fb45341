//! The number by which a guard names its call.

/// Identifies a call among those of its thread.
///
/// A call that began with a frame has the bit `FRAMED`, and later calls have higher numbers. A call that
/// began on the fast path is named by its position, and one that was counted inline by the address of its
/// caller's row. Neither of those has that bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct CallId(u64);

impl CallId {
    /// Stands for a call that is not recorded.
    pub(crate) const NONE: Self = Self(0);
    /// All calls but the inline ones have this bit, so that the inline path never takes one for its own.
    pub(in crate::record) const NO_ADDRESS: u64 = 1 << 63;
    const UNTIMED: u64 = 1;
    const FRAMED: u64 = 2;
    /// The counter that `advance` steps on starts here.
    pub(super) const BEFORE_FIRST: Self = Self(Self::NO_ADDRESS | Self::FRAMED);

    /// Steps this counter on, and gives the number for the next call that has a frame.
    #[inline(always)]
    pub(super) fn advance(&mut self, untimed: bool) -> Self {
        self.0 += 16;
        Self(self.0 | u64::from(untimed))
    }

    #[inline(always)]
    pub(in crate::record) fn frameless(bits: u64) -> Self {
        Self(bits)
    }

    #[inline(always)]
    pub(in crate::record) fn bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub(in crate::record) fn is_framed(self) -> bool {
        self.0 & Self::FRAMED != 0
    }

    #[cfg(all(test, not(loom)))]
    pub(crate) fn is_inline(self) -> bool {
        self != Self::NONE && self.0 & Self::NO_ADDRESS == 0
    }

    /// Whether a call that has a frame is counted but not timed.
    #[inline(always)]
    pub(crate) fn is_untimed(self) -> bool {
        self.0 & Self::UNTIMED != 0
    }
}
