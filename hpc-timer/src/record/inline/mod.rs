//! The inline path: it counts a call inside the probe itself, with no frame and no function call.
//!
//! Under a budget, most calls of a finely timed program are only counted. Such a call steps the
//! thread's [`Cursor`] to a child position, adds one to that position's node, and steps back when it
//! ends. The positions of the open inline calls form the *trail*.
//!
//! Whenever the recorder is needed, it first gives every call on the trail a frame. So no other part
//! of it has to know of inline calls. Those calls then end by the slow path.

mod cursor;
mod linker;

pub(super) use cursor::Cursor;
pub(super) use linker::Linker;
