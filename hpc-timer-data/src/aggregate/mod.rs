//! From the recorder's readings to a profile.
//!
//! A snapshot reads each thread's nodes, in ticks. A trace is replayed into the same readings. Each
//! thread's are turned into totals by call path, a [`ThreadSum`] adds the threads up, and
//! [`ThreadSum::into_data`] makes a profile's data of that.

mod assemble;
mod conversion;
mod counts;
mod estimates;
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
pub use node::{Incident, Limits, Nesting, NodePosition, NodeState};
pub use overhead::{Cost, Costs};
pub use reading::{Counted, Estimate, Finished, NodeReading, ThreadReading};
pub use sum::{ThreadSum, ThreadTotals};
pub use symbols::{PathEntry, PathId, RegionId, Symbols};
pub use units::{CounterSlot, TickRate};
pub use work::{Amounts, CallWork, Origin, WorkDeclarations};
