//! The parsed settings, whether they came from the environment or from a `Config`.

#[cfg(recording)]
mod environment;
mod filter;
mod values;

#[cfg(recording)]
pub(crate) use environment::{
    expand_placeholders, folder_as_pattern, from_environment, has_placeholder, is_about_the_switch,
    is_special, own_file, with_suffix,
};
#[cfg(recording)]
pub(crate) use filter::{Pattern, Patterns};
#[cfg(recording)]
pub(crate) use values::ClockKind;
#[cfg(all(recording, feature = "mpi"))]
pub(crate) use values::Mpi;
pub(crate) use values::{Assignments, Settings};
#[cfg(recording)]
pub(crate) use values::{Destination, Signals};
