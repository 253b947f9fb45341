//! The one run of this process. `state` holds it, `start` begins it at the first probe, `controls` and
//! `job` change it, `ending` notices its end, and `conclusion` gives its output. A forked worker has a run
//! of its own.

mod calibration;
mod conclusion;
mod controls;
#[cfg(feature = "coverage")]
pub(crate) mod coverage;
mod ending;
mod facts;
mod files;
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
mod switch;
pub(crate) mod threads;
pub(crate) mod tracing;
mod worker;

pub(crate) use conclusion::finish;
pub(crate) use controls::{configure, metadata, note, pause, reset, resume, snapshot};
#[cfg(feature = "mpi")]
pub(crate) use rank::ClockOffset;
