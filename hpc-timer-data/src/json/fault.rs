//! The error of reading or writing JSON.

use std::{fmt, io};

#[derive(Debug)]
pub(crate) struct Fault(pub(super) io::Error);

impl Fault {
    pub(super) fn invalid(cause: impl fmt::Display) -> Self {
        Self(io::Error::new(io::ErrorKind::InvalidData, cause.to_string()))
    }

    pub(super) fn truncated() -> Self {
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
