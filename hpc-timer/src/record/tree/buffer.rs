//! The part of a thread's recorder that other threads read.

use super::arena::{ArenaRef, Memory};
use super::node::Node;
use crate::record::site::Site;
use crate::record::sync::Word;
use std::sync::Arc;

/// A thread's nodes, and the memory that they lie in.
pub(crate) struct Buffer {
    /// The thread's number, which is 0 for the main thread.
    pub(crate) thread: u64,
    /// The head of the list of all the nodes.
    pub(super) newest: ArenaRef<Node>,
    /// How many resets the thread has applied to its nodes.
    pub(crate) resets: Word,
    /// The `ParentId` of the call that adopted the thread's latest outermost call.
    pub(in crate::record) adopter: Word,
    /// The time at which the thread began to record.
    pub(in crate::record) since: Word,
    pub(super) memory: Arc<Memory>,
}

impl Buffer {
    pub(super) fn new(thread: u64) -> Self {
        let (newest, resets, adopter, since, memory) = Default::default();
        Self { thread, newest, resets, adopter, since, memory }
    }

    /// Gives the newest node first, so children come before their parents. The references borrow the
    /// buffer, which keeps their memory alive.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Node> {
        std::iter::successors(self.newest.get(), |node| node.older)
    }

    pub(in crate::record) fn nodes_of(&self, site: &Site) -> impl Iterator<Item = &Node> {
        self.nodes().filter(move |node| std::ptr::eq(node.site, site))
    }

    /// Applies a reset that came at `instant`, and is the run's `resets`th. The open calls still count
    /// afterwards, and `open_untimed` gives the node of each that is not timed.
    pub(in crate::record) fn restart<'a>(
        &self,
        instant: u64,
        resets: u64,
        open_untimed: impl Iterator<Item = &'a Node>,
    ) {
        self.nodes().for_each(|node| node.restart(instant));
        open_untimed.for_each(|node| node.untimed.add_one());
        self.resets.release(resets);
    }
}
