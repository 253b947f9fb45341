//! The words that one read of a group gives: the number of events, the time enabled, the time
//! running, and then a value for each event.

/// The places of the time enabled and of the time running.
pub(crate) const SCHEDULE: [usize; 2] = [1, 2];
/// The place of the first event's value.
pub(crate) const FIRST_VALUE: usize = 3;
