//! Turns what the recorder holds into a profile. Only a recorder or a trace reader needs this
//! module.
//!
//! The recorder keeps its figures in *nodes*, in clock ticks. A node holds the calls that one
//! thread makes through one site from one call path. Making a profile takes three steps:
//!
//! First, each thread's nodes are copied into a [`ThreadReading`]. A snapshot copies them from the
//! running thread, and a trace reader replays events into the same type, so both give the same
//! figures.
//!
//! Second, [`ThreadTotals::new`] adds that thread's nodes up by call path and converts them to
//! nanoseconds. It also estimates the time of the calls that an overhead budget left untimed.
//!
//! Third, a [`ThreadSum`] adds the threads together, and [`ThreadSum::into_data`] works out what
//! needs all of them, such as parallel efficiency and the notes.

mod assemble;
mod conversion;
mod counts;
mod cycles;
mod efficiency;
mod estimates;
mod history;
mod node;
mod notes;
mod overhead;
mod reading;
mod sum;
mod symbols;
mod thread;
mod totals;
mod units;
mod work;

pub use conversion::Conversion;
pub use history::{HistoryReading, SliceReading, Tally};
pub use node::{CallKind, Incident, Launches, Limits, Nesting, NodePosition, NodeState};
pub use overhead::{Cost, Costs};
pub use reading::{Counted, Estimate, Finished, GapStart, NodeReading, ThreadReading};
pub use sum::{ThreadSum, ThreadTotals};
pub use symbols::{PathEntry, PathId, RegionId, Symbols};
pub use units::{CounterSlot, TickRate};
pub use work::{Amounts, CallWork, Origin, WorkDeclarations};
