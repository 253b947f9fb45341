//! The one run of this process. `state` holds it, `start` begins it at the first probe, `controls` and
//! `job` change it, and `ending` gives its output.

mod calibration;
mod controls;
#[cfg(feature = "coverage")]
pub(crate) mod coverage;
mod ending;
mod facts;
mod filter;
#[cfg(feature = "mpi")]
pub(crate) mod job;
pub(crate) mod local;
mod output;
#[cfg(feature = "mpi")]
mod rank;
mod setup;
mod start;
mod state;
mod stopwatch;
pub(crate) mod threads;
pub(crate) mod tracing;

pub(crate) use controls::{configure, metadata, pause, reset, resume, snapshot};
pub(crate) use ending::finish;
#[cfg(feature = "mpi")]
pub(crate) use rank::ClockOffset;
