//! The parsed settings, whether they came from the environment or from a `Config`.

#[cfg(feature = "enabled")]
mod environment;
mod filter;
mod values;

#[cfg(feature = "enabled")]
pub(crate) use environment::{expand_placeholders, folder_as_pattern, from_environment, own_file};
#[cfg(feature = "enabled")]
pub(crate) use filter::{Pattern, Patterns};
#[cfg(feature = "enabled")]
pub(crate) use values::ClockKind;
#[cfg(all(feature = "enabled", feature = "mpi"))]
pub(crate) use values::Mpi;
pub(crate) use values::{Assignments, Settings};
#[cfg(feature = "enabled")]
pub(crate) use values::{Destination, Signals};
