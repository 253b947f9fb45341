//! What users put in their code, and what the macros expand to.

mod context;
#[cfg(recording)]
mod entry;
mod expansion;
#[cfg(recording)]
mod future;
mod guard;
mod macros;
mod name_hint;
mod named_region;
#[cfg(recording)]
mod names;
#[cfg(recording)]
mod site;
#[cfg(skip_list)]
pub mod skip;
mod values;

pub use context::{Context, context};
#[cfg(recording)]
pub use entry::{Witness, enter, enter_with, mark, measured};
#[cfg(recording)]
pub use future::FutureProbe;
pub use guard::{Guard, unrecorded_guard};
pub use name_hint::{NameHint, seems_variable};
pub use named_region::NamedRegion;
#[cfg(recording)]
pub use names::NamedSites;
pub use values::*;
