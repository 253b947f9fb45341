//! The trace file, which `docs/trace-format.md` describes.

pub mod events;
pub mod format;
#[cfg(feature = "trace-reader")]
pub mod read;
