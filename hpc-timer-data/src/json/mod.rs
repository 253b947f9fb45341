//! JSON for serde, as far as our files need it.
//!
//! serde_json would not do. Its `impl PartialEq<Value> for i32` reaches every crate that has a probe,
//! where `assert_eq!(total, values.iter().sum())` then no longer compiles.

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
