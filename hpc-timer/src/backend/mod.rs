//! The few private items that differ with timing on and off. Public types are defined once.

#[cfg(not(recording))]
mod off;
#[cfg(recording)]
mod on;

#[cfg(not(recording))]
pub(crate) use off::*;
#[cfg(recording)]
pub(crate) use on::*;
