//! The number by which a guard names its call.

/// Identifies a call among those of its thread.
///
/// A call that has a frame has the bit `FRAMED`, and later calls have higher numbers. A call that was
/// counted inline is named by the address of its place on the trail, which never has that bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct CallId(u64);

impl CallId {
    /// Stands for a call that is not recorded.
    pub(crate) const NONE: Self = Self(0);
    const UNTIMED: u64 = 1;
    const FRAMED: u64 = 2;
    /// The counter that `advance` steps on starts here.
    pub(super) const BEFORE_FIRST: Self = Self(Self::FRAMED);

    /// Steps this counter on, and gives the number for the next call that has a frame.
    #[inline(always)]
    pub(super) fn advance(&mut self, untimed: bool) -> Self {
        self.0 += 4;
        Self(self.0 | u64::from(untimed))
    }

    #[inline(always)]
    pub(in crate::record) fn inline_at(address: usize) -> Self {
        Self(address as u64)
    }

    /// Undoes `inline_at`.
    #[inline(always)]
    pub(in crate::record) fn address(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub(crate) fn is_inline(self) -> bool {
        self.0 & Self::FRAMED == 0
    }

    /// Whether a call that has a frame is counted but not timed.
    #[inline(always)]
    pub(crate) fn is_untimed(self) -> bool {
        self.0 & Self::UNTIMED != 0
    }
}
