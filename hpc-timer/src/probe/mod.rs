//! What users put in their code, and what the macros expand to.

mod context;
#[cfg(feature = "enabled")]
mod entry;
mod guard;
mod macros;
#[cfg(feature = "enabled")]
mod site;
#[cfg(skip_list)]
pub mod skip;
mod values;

pub use context::{Context, context};
#[cfg(feature = "enabled")]
pub use entry::{Witness, enter, enter_with, mark};
pub use guard::{Guard, unrecorded_guard};
pub use values::*;
