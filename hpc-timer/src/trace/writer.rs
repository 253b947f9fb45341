//! Writes one process's trace. Past the limit, or after an error, it only counts what is lost.

use super::buffers::Buffers;
use super::output::Output;
use crate::clock::{Calibration, Clock};
use crate::os;
use crate::record::sync::Lock;
use crate::record::{Buffer, Events, Recording, Sink};
use crate::snapshot::symbols_of;
use hpc_timer_data::aggregate::CounterSlot;
use hpc_timer_data::aggregate::NodeState;
use hpc_timer_data::aggregate::TickRate;
use hpc_timer_data::aggregate::{Costs, Symbols};
use hpc_timer_data::profile::data::{Note, Run};
use hpc_timer_data::trace::format::{self, Communicator, Definitions, Status, ThreadDefinitions};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// Pauses wait in memory for the next flush, or until there are this many.
const MOST_WAITING_PAUSES: usize = 4096;

/// One instant: on the recording's clock, on the monotonic one, and in the job's time.
#[derive(Clone, Copy)]
pub(crate) struct Anchor {
    pub(crate) tick: u64,
    pub(crate) instant: Instant,
    pub(crate) job_ns: u64,
    /// Against rank 0, rather than taken from the wall clock.
    pub(crate) is_measured: bool,
}

/// What a trace begins with.
#[derive(Clone)]
pub(crate) struct Header {
    pub(crate) run: Run,
    pub(crate) costs: Costs,
    pub(crate) counters: Vec<CounterSlot>,
    pub(crate) anchor: Anchor,
}

pub(crate) struct Writer {
    pub(crate) path: PathBuf,
    buffers: Buffers,
    /// How long threads have waited for buffers and for flushes, since the last reset.
    pub(crate) waited_ns: AtomicU64,
    /// Set if a write never came back. It may hold the lock for ever.
    is_stuck: AtomicBool,
    /// Held while a write is waited for. Each write has a thread, and a thousand at once would take the
    /// memory of their stacks from the program.
    turn: Lock<()>,
    state: Lock<State>,
}

struct State {
    output: Output,
    clock: Clock,
    calibration: Calibration,
    status: Status,
    /// The second is known only if it was measured.
    anchors: (Anchor, Option<Anchor>),
    /// For the next block of definitions.
    waiting: Definitions,
    /// How many regions and paths are in the file.
    defined: [usize; 2],
    threads: BTreeMap<u64, Thread>,
}

struct Thread {
    name: String,
    buffer: Arc<Buffer>,
    events: Arc<Events>,
    /// The values of `Events::published` at the start of the buffer, and up to which it is taken.
    flushed: u64,
    taken: u64,
    /// Of each node in the file, and the resets that they are as of.
    facts: Vec<NodeState>,
    resets: u64,
}

impl Writer {
    /// The error is a warning to print.
    pub(crate) fn create(
        folder: &Path,
        [buffer_bytes, limit]: [u64; 2],
        clock: Clock,
        Header { run, costs, counters, anchor }: Header,
    ) -> Result<Self, String> {
        let (path, output) = Output::create(folder, &run, limit)
            .map_err(|error| format!("cannot trace into {}: {error}", folder.display()))?;
        let state = State {
            output,
            clock,
            calibration: Calibration::new(clock),
            status: Status { start: clock.now(), ..Status::default() },
            anchors: (anchor, None),
            waiting: Definitions {
                run: Some(run),
                costs: Some(costs),
                counters,
                ..Definitions::default()
            },
            defined: [0; 2],
            threads: BTreeMap::new(),
        };
        // A buffer that does not fit is lost whole, so several must.
        let buffers = Buffers::new(buffer_bytes.min(limit / 8) as usize, os::memory_left_bytes());
        let (waited_ns, is_stuck, turn) = Default::default();
        Ok(Self { path, buffers, waited_ns, is_stuck, turn, state: Lock::new(state) })
    }

    fn waiting<T>(&self, recording: &Recording, action: impl FnOnce() -> T) -> T {
        let (start, result): (Instant, T) = (Instant::now(), action());
        if recording.control.timeline().is_some_and(|it| it.paused_at.is_none()) {
            self.waited_ns.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        }
        result
    }

    /// For what does not touch the file. A write that holds the lock may never come back.
    fn with_state<T: Send + 'static>(
        &'static self,
        action: impl FnOnce(&mut State) -> T + Clone + Send + 'static,
    ) -> Option<T> {
        match self.state.try_lock() {
            Some(mut state) if !self.is_stuck.load(Relaxed) => state.if_open(action),
            _ => self.with_file(action),
        }
    }

    fn with_file<T: Send + 'static>(
        &'static self,
        action: impl FnOnce(&mut State) -> T + Clone + Send + 'static,
    ) -> Option<T> {
        let _turn = self.turn.lock().filter(|_| !self.is_stuck.load(Relaxed))?;
        let outcome = os::within(os::FILE_TIMEOUT, move || {
            self.state.lock().filter(|_| !self.is_stuck.load(Relaxed))?.if_open(action)
        });
        self.is_stuck.fetch_or(outcome.is_none(), Relaxed);
        outcome.flatten()
    }

    /// Writes the header, and whatever else is waiting.
    pub(crate) fn write_definitions(&'static self, recording: &'static Recording) {
        self.with_file(move |state| {
            state.write_definitions(recording, None);
            state.write_status(recording, None);
        });
    }

    pub(crate) fn paused(&'static self, recording: &'static Recording, pause: [u64; 2]) {
        let waiting: Option<usize> = self.with_state(move |state| {
            state.waiting.pauses.push(pause);
            state.waiting.pauses.len()
        });
        if waiting >= Some(MOST_WAITING_PAUSES) {
            self.write_definitions(recording);
        }
    }

    /// They are numbered in the order in which they come.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    pub(crate) fn define(&'static self, communicator: Communicator) {
        self.with_state(move |state| state.waiting.communicators.push(communicator));
    }

    /// For a trace that began before `MPI_Init`: the run with its rank, and the first measurement.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    pub(crate) fn join(&'static self, run: Run, anchor: Option<Anchor>) {
        self.with_state(move |state| {
            state.waiting.run = Some(run);
            state.anchors.0 = anchor.unwrap_or(state.anchors.0);
        });
    }

    /// Takes the measurement at the end of the run. Without one at the start, it stands for both.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    pub(crate) fn align(&'static self, end: Anchor) {
        self.with_state(move |State { anchors: (first, last), .. }| {
            if !first.is_measured {
                let since = end.instant.saturating_duration_since(first.instant).as_nanos() as u64;
                first.job_ns = end.job_ns.saturating_sub(since);
            }
            *last = Some(end);
        });
    }

    /// Writes the trace up to the instant of a snapshot, whose run and rate these are. Only the last
    /// makes it whole, since the run may yet be killed. Gives notes on what was lost.
    pub(crate) fn complete(
        &'static self,
        recording: &'static Recording,
        (run, instant, rate): (Run, u64, TickRate),
        is_last: bool,
    ) -> Vec<Note> {
        let note: Option<Option<Note>> = self.with_file(move |state| {
            for thread in Vec::from_iter(state.threads.keys().copied()) {
                state.take_events(recording, thread);
            }
            state.waiting.run = Some(run);
            state.write_definitions(recording, None);
            state.write_status(recording, is_last.then_some((instant, rate)));
            if is_last {
                state.output.close();
                state.threads.clear();
            }
            let (reason, lost) = (state.output.stopped.as_ref()?, state.status.lost);
            // With the count apart from the text, all ranks' notes add up to one.
            let text =
                format!("the profile is whole, but the trace stopped {reason}, and lost an event");
            Some(Note { region: None, text, count: Some(lost) })
        });
        let stuck = || {
            let path = self.path.display();
            Note::plain(&format!("gave up on writing {path}, which lacks the rest of the run"))
        };
        let lost: Option<Note> = note.flatten().or_else(|| self.is_stuck.load(Relaxed).then(stuck));
        let shrunk = Some(self.buffers.shrunk()).filter(|&count| count > 0).map(|count| Note {
            count: Some(count),
            ..Note::plain("for want of memory, a thread's trace buffer was smaller than HPC_TIMER_TRACE_BUFFER")
        });
        lost.into_iter().chain(shrunk).collect()
    }
}

impl Sink for Writer {
    fn lend(&'static self, recording: &Recording) -> Option<Arc<Events>> {
        let events: Option<Arc<Events>> = self.waiting(recording, || self.buffers.lend());
        if events.is_none() {
            // A trace that silently lacked a thread would mislead, so it stops here for all of them.
            self.with_state(|state| {
                state.output.stopped.get_or_insert("for want of memory for its buffers".to_owned());
                state.status.lost += 1;
            });
        }
        events
    }

    fn open(&'static self, buffer: &Arc<Buffer>, events: &Arc<Events>, name: &str) {
        let (name, buffer, events) = (name.to_owned(), buffer.clone(), events.clone());
        self.with_state(move |state| {
            let thread =
                Thread { name, buffer, events, flushed: 0, taken: 0, facts: Vec::new(), resets: 0 };
            state.threads.insert(thread.buffer.thread, thread);
        });
    }

    fn flush(&'static self, recording: &'static Recording, number: u64, is_last: bool) {
        let write = move |state: &mut State| {
            state.take_events(recording, number);
            state.write_status(recording, None);
            if !is_last {
                state.threads.entry(number).and_modify(|thread| thread.flushed = thread.taken);
            } else if let Some(thread) = state.threads.remove(&number) {
                self.buffers.take_back(thread.events);
            }
        };
        self.waiting(recording, || self.with_file(write));
    }
}

impl State {
    fn if_open<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.output.is_open().then(|| action(self))
    }

    fn take_events(&mut self, recording: &Recording, number: u64) {
        let Some(thread) = self.threads.get_mut(&number) else { return };
        // First, so that all that these events refer to is among the definitions.
        let published: u64 = thread.events.published.acquire();
        let [from, to] =
            [thread.taken, published].map(|it| it.wrapping_sub(thread.flushed) as u32 as usize);
        let events: u64 =
            published.wrapping_sub(std::mem::replace(&mut thread.taken, published)) >> 32;
        let (buffer, news) = (thread.events.clone(), thread.news(recording));
        self.write_definitions(recording, news);
        let blocks =
            bytes_of(buffer.units.get(from..to).unwrap_or_default()).chunks(format::LONGEST_EVENTS);
        if !self.output.append(format::EVENTS, number, blocks) {
            self.status.lost += events;
        }
    }

    fn write_definitions(&mut self, recording: &Recording, thread: Option<ThreadDefinitions>) {
        let symbols: Symbols =
            recording.listing().map(|it| symbols_of(&it, self.defined)).unwrap_or_default();
        self.defined =
            [self.defined[0] + symbols.regions.len(), self.defined[1] + symbols.paths.len()];
        let symbols: Option<Symbols> =
            Some(symbols).filter(|it| it.regions.len() + it.paths.len() > 0);
        let definitions = Definitions { symbols, thread, ..std::mem::take(&mut self.waiting) };
        let mut json: Vec<u8> = Vec::new();
        if hpc_timer_data::json::write(&definitions, &mut json).is_ok() && json != b"{}" {
            self.output.append(format::DEFINITIONS, 0, [&json[..]].into_iter());
        }
    }

    /// `whole` is the instant up to which all threads' events are taken, with the clock's rate.
    fn write_status(&mut self, recording: &Recording, whole: Option<(u64, TickRate)>) {
        let timeline = recording.control.timeline().unwrap_or_default();
        let (first, measured) = self.anchors;
        let last: Anchor = measured.unwrap_or_else(|| {
            let (tick, instant) = self.clock.paired_reading();
            let job_ns: u64 = first.job_ns + (instant - first.instant).as_nanos() as u64;
            Anchor { tick, instant, job_ns, is_measured: false }
        });
        let (end, rate) =
            whole.unwrap_or_else(|| (timeline.now(self.clock), self.calibration.rate()));
        self.status = Status {
            is_whole: whole.is_some(),
            end,
            resets: timeline.resets,
            reset_at: timeline.reset_at,
            rate: rate.0,
            anchors: [first, last].map(|it| [it.tick, it.job_ns]),
            measured: u64::from(first.is_measured) + u64::from(last.is_measured),
            bytes: self.output.length,
            ..self.status
        };
        if let Err(error) = self.output.write_at(0, [&self.status.to_bytes()[..]].into_iter()) {
            self.output.stopped.get_or_insert(format!("at an error, {error}"));
        }
    }
}

impl Thread {
    /// What the file does not say of it yet.
    fn news(&mut self, recording: &Recording) -> Option<ThreadDefinitions> {
        let resets: u64 = self.buffer.resets.acquire();
        let (known, mut nodes) = (self.facts.len(), Vec::from_iter(self.buffer.nodes()));
        nodes.reverse();
        self.facts.resize(nodes.len(), NodeState::default());
        let changed = nodes.iter().zip(&mut self.facts).filter_map(|(node, written)| {
            let facts: NodeState = node.facts(&self.buffer, recording);
            (std::mem::replace(written, facts.clone()) != facts).then_some((node.number, facts))
        });
        let news = ThreadDefinitions {
            number: self.buffer.thread,
            name: self.name.clone(),
            facts: changed.collect(),
            nodes: nodes[known..].iter().map(|node| node.shape()).collect(),
            resets,
        };
        let is_first: bool = self.flushed == 0 && self.taken != 0;
        let is_reset: bool = std::mem::replace(&mut self.resets, resets) != resets;
        (is_first || is_reset || news.facts.len() + news.nodes.len() > 0).then_some(news)
    }
}

#[allow(unsafe_code)]
fn bytes_of(published: &[AtomicU16]) -> &[u8] {
    // SAFETY: they are plain numbers, and their owner does not write them again before its flush has
    // had the lock that the caller holds. Only a thread that has given up on a stuck write does,
    // and then the bytes go to the kernel alone, under a checksum that no longer fits.
    unsafe { std::slice::from_raw_parts(published.as_ptr().cast(), size_of_val(published)) }
}
