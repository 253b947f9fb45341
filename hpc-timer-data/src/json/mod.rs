//! A small JSON reader and writer for serde, with only what our files need.
//!
//! serde_json cannot be used, because it would be linked into every crate that has a probe. Its
//! `impl PartialEq<Value> for i32` breaks type inference there, so that
//! `assert_eq!(total, values.iter().sum())` no longer compiles.

mod fault;
mod read;
#[cfg(all(test, not(loom)))]
mod tests;
mod write;

pub(crate) use fault::Fault;
pub(crate) use read::parse;
pub(crate) use write::write;

use serde::{Deserialize, Deserializer};

/// Reads a field that may not be negative, for `#[serde(deserialize_with)]`.
pub(crate) fn non_negative<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    Some(f64::deserialize(input)?)
        .filter(|number| *number >= 0.0)
        .ok_or_else(|| serde::de::Error::custom("expected a finite number, 0 or more"))
}
