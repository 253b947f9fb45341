//! Recorded time: the clock's time without the pauses, and the epoch that tells threads of a change.

mod control;
mod thread_clock;

pub(crate) use control::{Control, TimeBase};
pub(crate) use thread_clock::ThreadClock;
