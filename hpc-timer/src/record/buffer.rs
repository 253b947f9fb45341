//! The part of a thread's recording that other threads read.

use super::arena::{Link, Memory};
use super::launch::Launches;
use super::node::Node;
use super::row::{Row, RowCopy};
use super::sync::{Word, give_way};
use super::{Recording, Timeline};
use hpc_timer_data::aggregate::NodePosition;
use hpc_timer_data::aggregate::NodeReading;
use hpc_timer_data::aggregate::ThreadReading;
use std::sync::Arc;
use std::time::Instant;

pub(crate) struct Buffer {
    /// 0 for the main thread.
    pub(crate) thread: u64,
    pub(super) newest: Link<Node>,
    /// How many resets the owner has applied.
    pub(crate) resets: Word,
    /// The ticket of whoever adopted the thread's latest outermost call.
    pub(super) adopter: Word,
    /// When the thread began to record.
    pub(super) since: Word,
    pub(super) memory: Arc<Memory>,
}

impl Buffer {
    /// Newest first, so children come before their parents.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Node> {
        std::iter::successors(self.newest.get(), |node| node.older)
    }

    /// Reads while the owner runs. No reset, pause or resume may come between the taking of
    /// `timeline` and the return. A thread that reads its own buffer passes the instant to read at.
    pub(crate) fn read(
        &self,
        recording: &Recording,
        timeline: Timeline,
        instant: Option<u64>,
        deadline: Instant,
    ) -> ThreadReading {
        let unapplied_reset =
            (self.resets.acquire() != timeline.resets).then_some(timeline.reset_at);
        let mut reader = Reader {
            buffer: self,
            recording,
            timeline,
            instant,
            deadline,
            unapplied_reset,
            torn: false,
        };
        // Children first: a parent that is read later covers all the time that they showed.
        let nodes = self.nodes().map(|node| (node.position(), node.read(&mut reader)));
        let nodes: Vec<(NodePosition, NodeReading)> =
            nodes.filter(|(_, reading)| reading.calls > 0).collect();
        let now: u64 = instant.unwrap_or_else(|| timeline.now(recording.clock));
        ThreadReading {
            nodes,
            torn: reader.torn,
            elapsed: now.saturating_sub(self.since.get().max(timeline.reset_at)),
        }
    }
}

pub(super) struct Reader<'a> {
    pub(super) buffer: &'a Buffer,
    recording: &'a Recording,
    timeline: Timeline,
    instant: Option<u64>,
    deadline: Instant,
    /// The instant of a reset that the owner has not seen yet.
    pub(super) unapplied_reset: Option<u64>,
    torn: bool,
}

impl Reader<'_> {
    pub(super) fn launches(&self) -> &Launches {
        &self.recording.launches
    }

    /// A copy of the row, and an instant just before it was taken.
    pub(super) fn copy(&mut self, row: &Row) -> (RowCopy, u64) {
        let (instant, timeline, clock) = (self.instant, self.timeline, self.recording.clock);
        self.retry(|| {
            let now: u64 = instant.unwrap_or_else(|| timeline.now(clock));
            let (copy, consistent) = row.try_copy();
            ((copy, now), consistent)
        })
    }

    /// Repeats `attempt` until it says that its copy is consistent.
    pub(super) fn retry<T>(&mut self, attempt: impl Fn() -> (T, bool)) -> T {
        const TRIES_BETWEEN_WAITS: u32 = if cfg!(loom) { 1 } else { 200 };
        let mut tries: u32 = 0;
        loop {
            let (copy, consistent) = attempt();
            if consistent {
                return copy;
            }
            tries += 1;
            if tries == TRIES_BETWEEN_WAITS {
                tries = 0;
                // The owner may never go on: a debugger or a signal handler can hold it.
                if Instant::now() > self.deadline {
                    self.torn = true;
                    return copy;
                }
                give_way();
            }
        }
    }
}
