//! The number by which a guard names its call.

/// Identifies a call among those of its thread. Later calls have higher numbers, and the number is
/// odd if the call is counted but not timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct CallId(u64);

impl CallId {
    /// Stands for a call that is not recorded.
    pub(crate) const NONE: Self = Self(0);

    /// Steps this counter on, and gives the number for the next call.
    #[inline(always)]
    pub(super) fn advance(&mut self, untimed: bool) -> Self {
        self.0 += 2;
        Self(self.0 | u64::from(untimed))
    }

    #[inline(always)]
    pub(crate) fn is_untimed(self) -> bool {
        self.0 & 1 == 1
    }

    /// How many calls the thread has begun, up to and including this one.
    pub(crate) fn count(self) -> u64 {
        self.0 / 2
    }
}
