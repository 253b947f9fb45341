//! Records calls into one call tree for each thread. It deals in clock ticks, and makes no profile
//! and no text.
//!
//! A probe calls its thread's [`Dispatcher`], which counts the call inline if a budget allows
//! that, and otherwise chooses between the fast path and the slow path of the thread's [`Recorder`].
//! The recorder keeps track of the open calls, and writes their times into the nodes of its
//! [`Buffer`], which any thread may read. The recorders of a process have one [`SharedState`].
//!
//! Each module in this table uses only those below it.
//!
//! | module | job |
//! |---|---|
//! | `dispatch` | sends each call down the fast path or the slow path |
//! | `recorder` | opens and closes calls, by driving the parts below |
//! | `reading` | copies a buffer into plain data while its thread runs |
//! | `shared` | holds what the threads share |
//! | `trace` | encodes events into a buffer |
//! | `path_log` | tells which path was open at each sample |
//! | `budget` | chooses which calls to time, and estimates the others |
//! | `counters` | reads the hardware and software counters |
//! | `parents` | attaches calls to parents on other threads |
//! | `positions` | links calls to their nodes, counts them inline, and holds the open ones that have no frames |
//! | `stack` | holds the open calls that have frames |
//! | `tree` | makes, finds and stores the nodes |
//! | `time` | applies resets and pauses, and keeps the epoch |
//! | `names` | numbers the regions and the paths, and applies the filter |
//! | `site`, `sync`, `mix` | describe one probe in the source, wrap atomics and locks, and scramble numbers |

mod budget;
mod counters;
mod dispatch;
mod mix;
mod names;
mod parents;
mod path_log;
mod positions;
mod reading;
mod recorder;
mod shared;
mod site;
mod stack;
pub(crate) mod sync;
mod time;
mod trace;
mod tree;

pub(crate) use budget::Budget;
pub(crate) use dispatch::Dispatcher;
pub(crate) use names::{Listing, Selection};
pub use parents::Parent;
pub(crate) use path_log::PathLog;
pub(crate) use positions::Variant;
pub(crate) use recorder::{Options, Recorder};
pub(crate) use shared::{Policy, SharedState, Sink};
pub use site::Site;
pub(crate) use site::{SiteName, Written};
pub(crate) use stack::CallId;
pub(crate) use time::TimeBase;
pub(crate) use trace::EventBuffer;
pub(crate) use tree::Buffer;
