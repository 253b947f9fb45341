//! What a tool needs, besides the events, to give single calls the figures that a profile gives them.

use super::cursor::Cursor;
use super::file::{Thread, Trace};
use crate::aggregate::{CallKind, CallWork, CounterSlot, NodePosition, TickRate};

impl Trace {
    /// Converts a length in recorded ticks as the profile does. It therefore leaves out pauses.
    pub fn length_ns(&self, ticks: u64) -> u64 {
        TickRate(self.status.rate).nanoseconds(ticks).try_into().unwrap_or(u64::MAX)
    }

    /// The counters, with their places in [`Cursor::counts`].
    pub fn counter_slots(&self) -> &[CounterSlot] {
        &self.counters
    }
}

impl Thread {
    /// Whether the counters were read at both ends of a node's calls. They are not where a region calls
    /// itself directly.
    pub fn is_counted(&self, node: usize) -> bool {
        self.position_of(node).is_some_and(|it| !it.is_directly_recursive())
    }

    /// Whether a node's calls are the later parts of other calls, as a future's later polls are.
    pub fn is_resumed(&self, node: usize) -> bool {
        self.position_of(node).is_some_and(|it| it.kind == CallKind::Resumed)
    }

    fn position_of(&self, node: usize) -> Option<&NodePosition> {
        Some(&self.nodes.get(node)?.as_ref()?.0)
    }
}

impl Cursor<'_> {
    /// The work of the call that has just ended or been measured, unless it was cut.
    pub fn work(&self) -> CallWork {
        self.decoder.exit_work
    }
}
