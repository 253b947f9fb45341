//! Copies a thread's nodes into plain data, while that thread goes on recording.

use super::parents::ParentId;
use super::shared::SharedState;
use super::sync::{Word, give_way};
use super::time::TimeBase;
use super::tree::{Buffer, Details, Node, Timings, TimingsCopy};
use hpc_timer_data::aggregate::{
    CallWork, HistoryReading, Incident, Launches, Nesting, NodePosition, NodeReading, NodeState,
    Tally, ThreadReading, WorkDeclarations,
};
use std::time::Instant;

impl Buffer {
    /// Reads every node that has a call. No reset, pause or resume may come between the taking of
    /// `base` and the return.
    ///
    /// Open calls are measured up to the moment at which their node is read. A thread that reads its
    /// own buffer passes an `instant` instead, so that the reading itself is not measured. After
    /// `deadline`, a node that stays in the middle of a change is taken as it is.
    pub(crate) fn read(
        &self,
        shared: &SharedState,
        base: TimeBase,
        instant: Option<u64>,
        deadline: Instant,
    ) -> ThreadReading {
        let unapplied_reset = (self.resets.acquire() != base.resets).then_some(base.reset_at);
        let mut reader =
            Reader { buffer: self, shared, base, instant, deadline, unapplied_reset, torn: false };
        // Children come first, so a parent is read later, and covers all the time that they showed.
        let nodes = self.nodes().map(|node| (node.position(), reader.read(node)));
        let nodes: Vec<(NodePosition, NodeReading)> =
            nodes.filter(|(_, reading)| reading.calls > 0).collect();
        let now: u64 = instant.unwrap_or_else(|| base.now(shared.clock));
        ThreadReading {
            nodes,
            torn: reader.torn,
            elapsed: now.saturating_sub(self.since.get().max(base.reset_at)),
        }
    }
}

struct Reader<'a> {
    buffer: &'a Buffer,
    shared: &'a SharedState,
    base: TimeBase,
    instant: Option<u64>,
    deadline: Instant,
    /// The time of a reset that the buffer's thread has not seen yet. Its finished calls are then stale.
    unapplied_reset: Option<u64>,
    /// Whether any copy had to be taken in the middle of a change.
    torn: bool,
}

impl Reader<'_> {
    fn read(&mut self, node: &Node) -> NodeReading {
        let buffer: &Buffer = self.buffer;
        let parent = || ParentId::of_latest_call(node, buffer);
        let ended_parent: Option<ParentId> =
            parent().filter(|&id| !self.shared.parents.is_open(id));
        let (mut copy, now): (TimingsCopy, u64) = self.copy(&node.timings);
        let details: Option<&Details> = node.details.get();
        let open: u64 = copy.reentries + u64::from(copy.start != 0);
        let mut reading = NodeReading { calls: open, open, ..NodeReading::default() };
        reading.dropped_at_once = node.site.is_dropped_at_once();
        reading.crossed = details.is_some_and(|it| it.crossed.get() != 0);
        let since_origin = |start: u64| HistoryReading::since_origin(start, self.base.origin);
        reading.open_since = (copy.start != 0).then(|| since_origin(copy.start));
        if let Some(reset) = self.unapplied_reset {
            reading.joined = details.map_or(0, |it| it.joined.get());
            reading.ticks = open.wrapping_mul(now.saturating_sub(copy.start.max(reset)));
            return reading;
        }

        reading.untimed = node.untimed.get();
        reading.calls += copy.finished.count + reading.untimed;
        // A timed call that ends meanwhile looks for a moment like an open untimed one.
        if open == 0 || node.nesting == Nesting::Recursive {
            reading.open += node.open_untimed_calls().min(reading.untimed);
        }
        reading.finished_work = copy.finished_work;
        let so_far: u64 = if copy.start == 0 { 0 } else { now.saturating_sub(copy.start) };
        if node.nesting == Nesting::Recursive {
            reading.ticks = copy.finished.sum.wrapping_add(open.wrapping_mul(now));
        } else {
            node.timings.complete(&mut copy);
            reading.ticks = copy.finished.sum.wrapping_add(so_far);
            let (timed, ticks): (u64, u64) = (copy.finished.count, copy.finished.sum);
            if timed > 0 {
                let totals = Tally { timed, ticks, untimed: reading.untimed };
                reading.history = self.retry(|| node.timings.history.try_copy(totals));
            }
            reading.finished = (copy.finished.count > 0).then_some(copy.finished);
            reading.open_work = if reading.open > 0 { copy.open_work } else { CallWork::default() };
        }
        // The owner may have made the details since the first look, for the calls just counted.
        if let Some(details) = node.details.get() {
            (reading.joined, reading.width) = (details.joined.get(), details.width.get());
            reading.launches = Launches::from_words(details.launches.each_ref().map(Word::get));
            reading.outlived_ticks = details.outlived_ticks.get();
            reading.declarations = WorkDeclarations(details.declarations.get());
            reading.estimate = details.estimate.get();
            reading.counted = details.counts.get().map(|counts| self.retry(|| counts.try_copy()));
            reading.since_last_timed = now as f64 - reading.estimate.mark.now;
            reading.incidents = details.incidents.each_ref().map(Word::get);
        }
        // The open call has outlived its parent only if that had ended before the copy was taken, and
        // is still the one that the node names.
        if copy.start != 0 && ended_parent.is_some() && ended_parent == parent() {
            reading.outlived_ticks += so_far;
            reading.incidents[Incident::OutlivedParent as usize] += 1;
        }
        reading
    }

    /// Gives a copy of the timings, and the time just before it was taken.
    fn copy(&mut self, timings: &Timings) -> (TimingsCopy, u64) {
        let (instant, base, clock) = (self.instant, self.base, self.shared.clock);
        self.retry(|| {
            let now: u64 = instant.unwrap_or_else(|| base.now(clock));
            let (copy, consistent) = timings.try_copy();
            ((copy, now), consistent)
        })
    }

    /// Repeats `attempt` until it says that its copy is consistent.
    fn retry<T>(&mut self, attempt: impl Fn() -> (T, bool)) -> T {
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

impl Node {
    /// Gives the place of the node in the tree, which never changes.
    pub(crate) fn position(&self) -> NodePosition {
        let scope = self.key.scope;
        NodePosition {
            path: self.path,
            enclosing: scope.enclosing(),
            parent: scope.parent(),
            is_adopted: scope.is_adopted(),
            nesting: self.nesting,
            folded: self.folded,
            is_tagged: self.key.tag().is_some(),
            kind: self.site.kind,
        }
    }

    /// Gives what a trace needs to know of the node and cannot tell from its events. The figures are
    /// read one by one, so on a running thread they may be a call apart.
    pub(crate) fn state(&self, buffer: &Buffer, shared: &SharedState) -> NodeState {
        let (copy, _) = self.timings.try_copy();
        let open_work: CallWork =
            if copy.start == 0 { CallWork::default() } else { copy.open_work };
        let usual = NodeState {
            untimed: self.untimed.get(),
            open_work: CallWork {
                amounts: open_work.amounts.map(|it| it.min(f64::MAX)),
                ..open_work
            },
            is_orphan: copy.start != 0
                && ParentId::of_latest_call(self, buffer)
                    .is_some_and(|it| !shared.parents.is_open(it)),
            dropped_at_once: self.site.is_dropped_at_once(),
            ..NodeState::default()
        };
        let Some(details) = self.details.get() else { return usual };
        NodeState {
            crossed: details.crossed.get() != 0,
            joined: details.joined.get(),
            width: details.width.get(),
            launches: Launches::from_words(details.launches.each_ref().map(Word::get)),
            declarations: WorkDeclarations(details.declarations.get()),
            outlived_ticks: details.outlived_ticks.get(),
            incidents: details.incidents.each_ref().map(Word::get),
            ..usual
        }
    }
}
