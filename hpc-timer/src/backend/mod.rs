//! The few private items that differ with timing on and off. Public types are defined once.

#[cfg(not(feature = "enabled"))]
mod off;
#[cfg(feature = "enabled")]
mod on;

#[cfg(not(feature = "enabled"))]
pub(crate) use off::*;
#[cfg(feature = "enabled")]
pub(crate) use on::*;
