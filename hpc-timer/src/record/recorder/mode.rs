//! The settings that the fast path is compiled for, so that a feature costs nothing when it is off.

use crate::clock::Clock;

/// Which clock the fast path reads, and what it does beside timing.
pub(crate) trait Mode {
    const FENCED: bool;
    const BUDGETED: bool;
    const COUNTING: bool;
    const TRACED: bool;

    /// Gives the run's clock as a constant, so that reading it needs no branch. Only a test's mock
    /// clock has to be taken from `_actual`.
    #[inline(always)]
    fn clock(_actual: Clock) -> Clock {
        #[cfg(test)]
        if let Clock::Mock(_) = _actual {
            return _actual;
        }
        if Self::FENCED { Clock::Fenced } else { Clock::Fast }
    }
}

pub(crate) struct ModeOf<
    const FENCED: bool,
    const BUDGETED: bool,
    const COUNTING: bool,
    const TRACED: bool,
>;

impl<const FENCED: bool, const BUDGETED: bool, const COUNTING: bool, const TRACED: bool> Mode
    for ModeOf<FENCED, BUDGETED, COUNTING, TRACED>
{
    const FENCED: bool = FENCED;
    const BUDGETED: bool = BUDGETED;
    const COUNTING: bool = COUNTING;
    const TRACED: bool = TRACED;
}
