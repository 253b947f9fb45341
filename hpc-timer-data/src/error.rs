//! The error type that `hpc-timer` re-exports.

use std::fmt;

/// Why a profile could not be read or written, or a setting could not be applied.
///
/// The message names the file or the setting, and the cause.
///
/// ```
/// let error = hpc_timer::Profile::load("absent.json").unwrap_err();
/// assert!(error.to_string().contains("absent.json"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
}

impl Error {
    /// An error with this message.
    pub fn new(message: String) -> Self {
        Self { message }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
