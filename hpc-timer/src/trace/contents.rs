//! What goes into a trace file, and in which order. Past the limit, or after an error, it only counts
//! what is lost.

use super::mpi_span;
use super::output::Output;
use crate::clock::{Clock, RateEstimator};
use crate::record::{Buffer, EventBuffer, SharedState};
use crate::snapshot::symbols_of;
use hpc_timer_data::aggregate::{Costs, CounterSlot, NodeState, Symbols, TickRate};
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::trace::block::{Head, kind};
use hpc_timer_data::trace::definitions::{self, Definitions};
use hpc_timer_data::trace::status::Status;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

/// All the events that follow a block of definitions depend on it, so each is written a second time:
/// this many bytes further on, or at the end of the run.
const BYTES_BEFORE_COPIES: u64 = 256 << 10;
/// A thread with more nodes than this has their states checked only once in this many events for each
/// node, and whenever the file is completed. So a flush's cost follows its events, not the nodes.
const EVENTS_FOR_A_CHECK: u64 = 256;

/// One instant: on the recording's clock, on the monotonic one, and in the job's time.
#[derive(Clone, Copy)]
pub(crate) struct Anchor {
    pub(crate) tick: u64,
    pub(crate) instant: Instant,
    pub(crate) job_ns: u64,
    /// The most by which `job_ns` may be off rank 0's. `None` if it is taken from the wall clock.
    pub(crate) error_ns: Option<u64>,
}

impl Anchor {
    fn is_measured(&self) -> bool {
        self.error_ns.is_some()
    }

    /// The job's time at an instant, on the line through this anchor and a later one.
    fn job_ns_at(&self, later: &Self, instant: Instant) -> u64 {
        let since = |instant: Instant| match instant.checked_duration_since(self.instant) {
            Some(after) => after.as_nanos() as f64,
            None => -((self.instant - instant).as_nanos() as f64),
        };
        // Over less than a millisecond, the anchors' errors would outweigh any drift.
        let slope: f64 = match since(later.instant) {
            apart @ 1e6.. => later.job_ns.saturating_sub(self.job_ns) as f64 / apart,
            _ => 1.0,
        };
        self.job_ns.saturating_add_signed((since(instant) * slope) as i64)
    }
}

/// What a trace begins with.
#[derive(Clone)]
pub(crate) struct Header {
    pub(crate) run: Run,
    pub(crate) costs: Costs,
    pub(crate) counters: Vec<CounterSlot>,
    pub(crate) anchor: Anchor,
}

pub(super) struct Contents {
    output: Output,
    clock: Clock,
    rate_estimator: RateEstimator,
    status: Status,
    pub(super) first_anchor: Anchor,
    /// Known only if it was measured against rank 0.
    last_anchor: Option<Anchor>,
    /// For the next block of definitions.
    pub(super) waiting: Definitions,
    /// How many regions, paths and communicators are in the file, and in how many blocks.
    defined: [usize; 3],
    blocks_of_definitions: u64,
    /// The blocks of definitions that are in the file only once, and its length after the first of them.
    uncopied: Vec<(Head, Vec<u8>)>,
    uncopied_since: u64,
    threads: BTreeMap<u64, Thread>,
}

struct Thread {
    name: String,
    buffer: Arc<Buffer>,
    events: Arc<EventBuffer>,
    /// How many blocks of its events there have been.
    blocks: u64,
    /// The state of each of its nodes in the file, and how many resets those are as of.
    states: Vec<NodeState>,
    resets: u64,
    /// How many events it has had since the states of all its nodes were checked.
    unchecked_events: u64,
}

impl Contents {
    pub(super) fn new(
        output: Output,
        clock: Clock,
        Header { run, costs, counters, anchor }: Header,
    ) -> Self {
        let (run, costs) = (Some(run), Some(costs.into()));
        let counters: Vec<definitions::Counter> = counters.into_iter().map(From::from).collect();
        Self {
            output,
            clock,
            rate_estimator: RateEstimator::new(clock),
            status: Status { start: clock.now(), ..Status::default() },
            first_anchor: anchor,
            last_anchor: None,
            waiting: Definitions { run, costs, counters, ..Definitions::default() },
            defined: [0; 3],
            blocks_of_definitions: 0,
            uncopied: Vec::new(),
            uncopied_since: 0,
            threads: BTreeMap::new(),
        }
    }

    pub(super) fn if_open<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.output.is_open().then(|| action(self))
    }

    pub(super) fn add_thread(
        &mut self,
        name: String,
        buffer: Arc<Buffer>,
        events: Arc<EventBuffer>,
    ) {
        let (blocks, states, resets, unchecked_events) = Default::default();
        let thread = Thread { name, buffer, events, blocks, states, resets, unchecked_events };
        self.threads.insert(thread.buffer.thread, thread);
    }

    pub(super) fn remove_thread(&mut self, number: u64) -> Option<Arc<EventBuffer>> {
        Some(self.threads.remove(&number)?.events)
    }

    /// Takes the measurement at the end of the run. Without one at the start, it stands for both.
    pub(super) fn align(&mut self, end: Anchor) {
        let first: &mut Anchor = &mut self.first_anchor;
        if !first.is_measured() {
            let since = end.instant.saturating_duration_since(first.instant).as_nanos() as u64;
            first.job_ns = end.job_ns.saturating_sub(since);
        }
        self.last_anchor = Some(end);
    }

    /// Stops the trace at the first event of a thread that cannot be traced.
    pub(super) fn stop(&mut self, reason: &str) {
        self.output.stopped.get_or_insert_with(|| reason.to_owned());
        self.status.lost += 1;
    }

    /// If the trace has stopped: why, and how many events it has lost since.
    pub(super) fn losses(&self) -> Option<(&str, u64)> {
        Some((self.output.stopped.as_deref()?, self.status.lost))
    }

    /// Writes the definitions that are waiting.
    pub(super) fn write_waiting(&mut self, shared: &SharedState) {
        self.write_definitions(shared, None);
        self.write_status(shared, None);
    }

    /// Writes one thread's events. `is_last` says that the thread has ended.
    pub(super) fn flush(&mut self, shared: &SharedState, number: u64, is_last: bool) {
        self.write_events(shared, number, is_last);
        self.write_status(shared, None);
    }

    /// Writes all threads' events. `end` is the tick at which the run ended, with the clock's rate; the
    /// file is then closed.
    pub(super) fn complete(
        &mut self,
        shared: &SharedState,
        run: Run,
        end: Option<(u64, TickRate)>,
    ) {
        self.waiting.run = Some(run);
        for thread in Vec::from_iter(self.threads.keys().copied()) {
            self.write_events(shared, thread, true);
        }
        self.write_definitions(shared, None);
        self.write_status(shared, end);
        if end.is_some() {
            self.output.close();
            self.threads.clear();
        }
    }

    /// With `is_complete`, the file gets the present state of every node of the thread.
    fn write_events(&mut self, shared: &SharedState, number: u64, is_complete: bool) {
        let Some(mut thread) = self.threads.remove(&number) else { return };
        let mut has_events: bool = false;
        thread.events.clone().take(|stretches| {
            // The events were published before this, so all that they refer to gets defined.
            has_events = true;
            let is_first: bool = thread.blocks == 0;
            let events: u64 = stretches.iter().map(|it| u64::from(it.events)).sum();
            thread.unchecked_events += events;
            self.write_definitions(shared, thread.news(shared, is_first, is_complete));
            let blocks = (thread.blocks..).zip(stretches).map(|(sequence, it)| {
                (Head { kind: kind::EVENTS, thread: number, sequence, events: it.events }, it.bytes)
            });
            let is_written: bool = self.output.append(&Vec::from_iter(blocks));
            *(if is_written { &mut self.status.events } else { &mut self.status.lost }) += events;
            thread.blocks += stretches.len() as u64;
        });
        if !has_events {
            self.write_definitions(shared, thread.news(shared, false, is_complete));
        }
        self.threads.insert(number, thread);
    }

    fn write_definitions(&mut self, shared: &SharedState, thread: Option<definitions::Thread>) {
        let earlier @ [regions, paths, communicators] = self.defined;
        let symbols: Symbols = symbols_of(shared, [regions, paths]).unwrap_or_default();
        let waiting: Definitions = std::mem::take(&mut self.waiting);
        self.defined = [
            regions + symbols.regions.len(),
            paths + symbols.paths.len(),
            communicators + waiting.communicators.len(),
        ];
        let has_symbols: bool = self.defined[..2] != earlier[..2];
        if self.defined == earlier
            && thread.is_none()
            && waiting.run.is_none()
            && waiting.pauses.is_empty()
            && waiting.mpi_calls.is_empty()
        {
            return;
        }
        let symbols: Option<definitions::Symbols> = has_symbols.then(|| symbols.into());
        let definitions = Definitions { earlier: Some(earlier), symbols, thread, ..waiting };
        let head = Head {
            kind: kind::DEFINITIONS,
            sequence: self.blocks_of_definitions,
            ..Head::default()
        };
        self.blocks_of_definitions += 1;
        if let Some(json) = definitions.to_json().filter(|json| self.output.append(&[(head, json)]))
        {
            if self.uncopied.is_empty() {
                self.uncopied_since = self.output.length;
            }
            self.uncopied.push((head, json));
        }
    }

    /// `end` is given only if the file now holds the whole run.
    fn write_status(&mut self, shared: &SharedState, end: Option<(u64, TickRate)>) {
        let is_first: bool = self.status.bytes == 0;
        self.update_status(shared, end);
        if end.is_some() || self.output.length >= self.uncopied_since + BYTES_BEFORE_COPIES {
            let definitions: Vec<(Head, Vec<u8>)> = std::mem::take(&mut self.uncopied);
            self.write_copies(&definitions);
        } else if is_first {
            self.write_copies(&[]);
        }
        self.status.bytes = self.output.length;
        if let Err(error) = self.output.write_at(0, [&self.status.to_bytes()[..]].into_iter()) {
            self.output.stopped.get_or_insert(format!("at an error, {error}"));
        }
    }

    /// Appends these definitions again, and the status. A trace is whole without its copies, so it does
    /// not stop if they are past the limit.
    fn write_copies(&mut self, definitions: &[(Head, Vec<u8>)]) {
        let status: Vec<u8> = self.status.to_bytes();
        let blocks: Vec<(Head, &[u8])> =
            (definitions.iter().map(|(head, json)| (*head, &json[..])))
                .chain([(Head { kind: kind::STATUS, ..Head::default() }, &status[..])])
                .collect();
        if self.output.has_room_for(&blocks) {
            self.output.append(&blocks);
        }
        self.uncopied_since = self.output.length;
    }

    fn update_status(&mut self, shared: &SharedState, end: Option<(u64, TickRate)>) {
        let base = shared.control.time_base().unwrap_or_default();
        let first: Anchor = self.first_anchor;
        let last: Anchor = self.last_anchor.unwrap_or_else(|| {
            let (tick, instant) = self.clock.paired_reading();
            let job_ns: u64 = first.job_ns + (instant - first.instant).as_nanos() as u64;
            Anchor { tick, instant, job_ns, error_ns: None }
        });
        let is_whole: bool = end.is_some();
        let (end, rate) = end.unwrap_or_else(|| (base.now(self.clock), self.rate_estimator.rate()));
        self.status = Status {
            is_whole,
            end,
            resets: base.resets,
            reset_at: base.reset_at,
            origin: base.origin,
            rate: rate.0,
            anchors: [first, last].map(|it| [it.tick, it.job_ns]),
            measured: u64::from(first.is_measured()) + u64::from(last.is_measured()),
            mpi_span: mpi_span::instants().map(|it| it.map_or(0, |it| first.job_ns_at(&last, it))),
            clock_error: first.error_ns.max(last.error_ns).map_or(0, |it| it.max(1)),
            bytes: self.output.length,
            ..self.status
        };
    }
}

impl Thread {
    /// What the file does not say of this thread yet. Before its first events, that is at least its name.
    fn news(
        &mut self,
        shared: &SharedState,
        is_first: bool,
        is_complete: bool,
    ) -> Option<definitions::Thread> {
        let (known, resets): (usize, u64) = (self.states.len(), self.buffer.resets.acquire());
        let is_reset: bool = std::mem::replace(&mut self.resets, resets) != resets;
        let checks_all: bool = is_complete
            || is_reset
            || known as u64 <= EVENTS_FOR_A_CHECK.max(self.unchecked_events / EVENTS_FOR_A_CHECK);
        if checks_all {
            self.unchecked_events = 0;
        }
        let skipped: usize = if checks_all { 0 } else { known };
        let mut nodes =
            Vec::from_iter(self.buffer.nodes().take_while(|it| it.number as usize > skipped));
        nodes.reverse();
        self.states.resize(skipped + nodes.len(), NodeState::default());
        let changed =
            nodes.iter().zip(&mut self.states[skipped..]).filter_map(|(node, written)| {
                let state: NodeState = node.state(&self.buffer, shared);
                (std::mem::replace(written, state.clone()) != state)
                    .then(|| (node.number, state.into()))
            });
        let news = definitions::Thread {
            number: self.buffer.thread,
            name: self.name.clone(),
            earlier_nodes: Some(known),
            states: changed.collect(),
            nodes: nodes[known - skipped..].iter().map(|node| node.position().into()).collect(),
            resets,
        };
        (is_first || is_reset || news.states.len() + news.nodes.len() > 0).then_some(news)
    }
}
