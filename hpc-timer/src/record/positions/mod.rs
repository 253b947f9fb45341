//! Lets a repeated call find its node by following one link, and stay open without a frame.
//!
//! A *position* is a node together with the set of paths that are open on its thread. That is all
//! that decides the node of a plain call inside it, so a call that knows its caller's position needs
//! no lookup and no test for recursion. Without recursion, a node has only one position.
//!
//! Each position has a [`Row`], which holds a link for each site that is called from it. The thread's
//! [`Cursor`] is at the row of its innermost open call, and that row names the caller's. These rows form
//! the [`Trail`], which leads back to the *base*: the innermost call that has a frame.
//!
//! The slow path first gives every call on the trail a frame, so it never meets a call without one.
//! Those calls then end by the slow path too. It also has the [`Linker`] make the positions and links.

mod cursor;
mod linker;
mod row;
mod table;
mod trail;
mod variants;

pub(super) use cursor::Cursor;
pub(super) use linker::{Linker, Way};
pub(super) use row::{Row, Switch};
pub(super) use trail::{OpenCall, Trail};
pub(crate) use variants::Variant;
