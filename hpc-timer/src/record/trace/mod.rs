//! Encodes one thread's trace events into a buffer, from which another thread writes them to a file.

mod event_buffer;
mod tracer;

pub(crate) use event_buffer::EventBuffer;
pub(super) use tracer::Tracer;
