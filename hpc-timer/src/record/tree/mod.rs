//! One thread's call tree: its nodes, their memory, and the table that finds them.
//!
//! The nodes refer to each other as `&'static`, although they are freed with their [`Buffer`].
//! [`TreeBuilder::new`] states the contract that makes this sound. Whatever holds or returns such a
//! reference is visible only inside `record`.

mod arena;
mod buffer;
mod builder;
mod byte_log;
mod counts;
mod estimate;
mod histogram;
mod history;
mod key;
mod node;
mod timings;
mod untimed;
mod work;

pub(super) use arena::Arena;
pub(crate) use buffer::Buffer;
pub(super) use builder::TreeBuilder;
pub(super) use counts::Counts;
pub(super) use key::{Key, Scope};
pub(super) use node::{Details, Node};
pub(super) use timings::{Timings, TimingsCopy};
pub(super) use untimed::Countdown;
