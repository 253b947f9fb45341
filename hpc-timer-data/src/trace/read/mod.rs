//! Reads a trace file of any version.
//!
//! [`Trace::open`] checks every block and loads the definitions. [`Trace::events`] then reads one
//! thread's events a block at a time, and [`Trace::profile`] adds them up. Whatever is damaged is left
//! out, and [`Trace::notes`] says what that was.

mod calls;
mod cursor;
mod decoder;
mod define;
mod event;
mod fields;
mod file;
mod losses;
mod old_calls;
mod old_names;
mod open;
mod rebuild;
mod redefine;
mod scan;
#[cfg(test)]
mod tests;
mod version_1;

pub use super::EXTENSION;
pub use super::definitions::Communicator;
pub use cursor::Cursor;
pub use event::{Event, Message, Span, What};
pub use file::{Thread, Trace};

/// A stretch of a trace, in recorded ticks.
pub type Window = std::ops::RangeInclusive<u64>;

/// No clock has run for so long, and the sums of lesser times cannot overflow.
const LATEST_TICK: u64 = 1 << 62;
/// The window that holds any whole trace.
pub const WHOLE: Window = 0..=LATEST_TICK;
