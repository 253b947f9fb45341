//! Why a file could not be read as a profile.

use crate::error::Error;
use crate::json;
use std::path::Path;
use std::{fmt, io};

/// Why a file could not be read as a profile. Where a variant holds text, that is the detail.
#[derive(Debug)]
#[non_exhaustive]
pub enum ReadError {
    /// The system could not open or read the file.
    Io(io::Error),
    /// The file holds nothing but white space.
    Empty,
    /// The file is certainly something other than a profile.
    Foreign(String),
    /// The file is not valid JSON, so its `format` cannot be looked up.
    ForeignOrDamaged(String),
    /// The JSON ends too soon.
    Truncated(String),
    /// The file calls itself a profile, but its contents are malformed or contradict each other.
    Damaged(String),
    /// A later release wrote the file, in a format that this one cannot read.
    NewerVersion {
        /// The version of the file.
        found: u64,
        /// The newest version that this release reads.
        supported: u64,
    },
}

impl ReadError {
    /// The error that [`Profile::load`](crate::Profile::load) gives, whose message names the file.
    pub fn in_file(&self, file: &Path) -> Error {
        Error::new(format!("cannot load {}: {self}", file.display()))
    }

    /// Reports JSON that ends too soon as truncated, and any other fault as `otherwise`.
    pub(super) fn from_json(fault: &json::Fault, otherwise: fn(String) -> Self) -> Self {
        let detail: String = fault.to_string();
        if fault.is_truncation() { Self::Truncated(detail) } else { otherwise(detail) }
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(out),
            Self::Empty => out.write_str("the file is empty"),
            Self::Foreign(detail) => write!(out, "not an hpc-timer profile: {detail}"),
            Self::ForeignOrDamaged(detail) => {
                write!(out, "not an hpc-timer profile, or a damaged one: {detail}")
            }
            Self::Truncated(detail) => write!(out, "the file is truncated: {detail}"),
            Self::Damaged(detail) => write!(out, "the file is damaged: {detail}"),
            Self::NewerVersion { found, supported } => write!(
                out,
                "its format version {found} is newer than this release reads ({supported}); \
                 update hpc-timer"
            ),
        }
    }
}

impl std::error::Error for ReadError {}
