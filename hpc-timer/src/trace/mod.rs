//! Writes the trace during the run. Its format is in `hpc_timer_data::trace`.

mod buffers;
mod output;
mod writer;

pub(crate) use writer::{Anchor, Header, Writer};
