//! Writes the trace during the run. Its format is in `hpc_timer_data::trace`.

mod buffers;
mod contents;
pub(crate) mod mpi_span;
mod output;
mod writer;

pub(crate) use contents::{Anchor, Header};
pub(crate) use writer::Writer;
