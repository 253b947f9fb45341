//! JSON for serde, as far as our files need it.
//!
//! serde_json would not do. Its `impl PartialEq<Value> for i32` reaches every crate that has a probe,
//! where `assert_eq!(total, values.iter().sum())` then no longer compiles.

mod read;
#[cfg(all(test, not(loom)))]
mod tests;
mod write;

pub(crate) use read::parse;
pub(crate) use write::write;

use std::{fmt, io};

#[derive(Debug)]
pub(crate) struct Fault(io::Error);

impl Fault {
    fn invalid(cause: impl fmt::Display) -> Self {
        Self(io::Error::new(io::ErrorKind::InvalidData, cause.to_string()))
    }

    fn truncated() -> Self {
        Self(io::Error::new(io::ErrorKind::UnexpectedEof, "the text ends too soon"))
    }

    pub(crate) fn is_truncation(&self) -> bool {
        self.0.kind() == io::ErrorKind::UnexpectedEof
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for Fault {}

impl serde::de::Error for Fault {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::invalid(cause)
    }
}

impl serde::ser::Error for Fault {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::invalid(cause)
    }
}
