//! The trace file, which `docs/trace-format.md` describes field by field.
//!
//! A file is a [`status`] and then [`block`]s, which hold either [`definitions`] or one thread's
//! [`events`]. These types are the format. They are apart from the recorder's, so that the recorder can
//! change without changing what is saved.

pub mod block;
mod convert;
pub mod definitions;
pub mod events;
pub mod mpi;
#[cfg(feature = "trace-reader")]
pub mod read;
pub mod status;
#[cfg(feature = "trace-reader")]
pub mod write;

/// What the name of a trace file ends in.
pub const EXTENSION: &str = "trace";

/// The first so many little-endian words. There must be bytes enough.
#[cfg(feature = "trace-reader")]
fn words<const N: usize>(bytes: &[u8]) -> [u64; N] {
    std::array::from_fn(|at| u64::from_le_bytes(bytes.as_chunks().0[at]))
}
