//! Joins the trees of different threads, by attaching calls to parents.
//!
//! A call is *attached* to a parent in one of two ways. It names the parent, with `parent =`. Or it is
//! the outermost call of its thread while a `parallel` call is open on another, which *adopts* it.

mod attachments;
mod launches;
mod open_roots;
mod slots;

pub(super) use attachments::Attachments;
pub(super) use open_roots::OpenRoots;
pub use slots::Parent;
pub(super) use slots::{Adopter, ParentId, ParentSlots};
