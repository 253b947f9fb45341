//! The trace file: writing it during the run and, for the command, reading it back.
//!
//! `record/tracer.rs` encodes the events, and `docs/trace-format.md` describes the whole.

mod buffers;
pub(crate) mod format;
mod output;
#[cfg(any(feature = "__tools", all(test, not(loom))))]
#[cfg_attr(not(feature = "__tools"), allow(dead_code, unused_imports))]
pub mod read;
mod writer;

pub(crate) use writer::{Anchor, Header, Writer};
