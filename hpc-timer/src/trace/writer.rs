//! Lets all threads write to one process's trace, so that no write can block the program for ever.

use super::buffers::Buffers;
use super::contents::{Anchor, Contents, Header};
use super::output::Output;
use crate::clock::Clock;
use crate::os;
use crate::record::sync::Lock;
use crate::record::{Buffer, EventBuffer, SharedState, Sink};
use hpc_timer_data::aggregate::TickRate;
use hpc_timer_data::profile::data::{Note, Run};
use hpc_timer_data::trace::definitions::Communicator;
use hpc_timer_data::trace::mpi::MpiCall;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// Pauses wait in memory for the next flush, or until there are this many.
const MOST_WAITING_PAUSES: usize = 4096;

pub(crate) struct Writer {
    pub(crate) path: PathBuf,
    buffers: Buffers,
    /// How long threads have waited for flushes, since the last reset.
    pub(crate) waited_ns: AtomicU64,
    /// Set if a write never came back. It may hold the lock for ever.
    is_stuck: AtomicBool,
    /// Held while a write is waited for. Each write has a thread, and a thousand at once would take the
    /// memory of their stacks from the program.
    turn: Lock<()>,
    state: Lock<Contents>,
}

impl Writer {
    /// Creates the trace file in this folder. The error is a warning to print.
    pub(crate) fn create(
        folder: &Path,
        [buffer_bytes, limit]: [u64; 2],
        clock: Clock,
        header: Header,
    ) -> Result<Self, String> {
        let (path, output) = Output::create(folder, &header.run, limit)
            .map_err(|error| format!("cannot trace into {}: {error}", folder.display()))?;
        let state = Contents::new(output, clock, header);
        // A buffer that would pass the limit is lost whole, so each must be a small part of the limit.
        let buffers = Buffers::new(buffer_bytes.min(limit / 8) as usize, os::memory_left_bytes());
        let (waited_ns, is_stuck, turn) = Default::default();
        Ok(Self { path, buffers, waited_ns, is_stuck, turn, state: Lock::new(state) })
    }

    fn waiting<T>(&self, shared: &SharedState, action: impl FnOnce() -> T) -> T {
        let (start, result): (Instant, T) = (Instant::now(), action());
        if shared.control.time_base().is_some_and(|it| it.paused_at.is_none()) {
            self.waited_ns.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        }
        result
    }

    /// Runs an action that does not touch the file. It does not wait for ever for the lock, since a
    /// stuck write may hold that.
    fn with_state<T: Send + 'static>(
        &'static self,
        action: impl FnOnce(&mut Contents) -> T + Clone + Send + 'static,
    ) -> Option<T> {
        match self.state.try_lock() {
            Some(mut state) if !self.is_stuck.load(Relaxed) => state.if_open(action),
            _ => self.with_file(action),
        }
    }

    fn with_file<T: Send + 'static>(
        &'static self,
        action: impl FnOnce(&mut Contents) -> T + Clone + Send + 'static,
    ) -> Option<T> {
        let _turn = self.turn.lock().filter(|_| !self.is_stuck.load(Relaxed))?;
        let outcome = os::within(os::FILE_TIMEOUT, move || {
            self.state.lock().filter(|_| !self.is_stuck.load(Relaxed))?.if_open(action)
        });
        self.is_stuck.fetch_or(outcome.is_none(), Relaxed);
        outcome.flatten()
    }

    /// Writes the header, and whatever else is waiting.
    pub(crate) fn write_definitions(&'static self, shared: &'static SharedState) {
        self.with_file(move |state| {
            state.write_waiting(shared);
        });
    }

    pub(crate) fn paused(&'static self, shared: &'static SharedState, pause: [u64; 2]) {
        let waiting: Option<usize> = self.with_state(move |state| {
            state.waiting.pauses.push(pause);
            state.waiting.pauses.len()
        });
        if waiting >= Some(MOST_WAITING_PAUSES) {
            self.write_definitions(shared);
        }
    }

    /// Defines a communicator. Events refer to communicators by the order in which they were defined.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    pub(crate) fn define(&'static self, communicator: Communicator) {
        self.with_state(move |state| state.waiting.communicators.push(communicator));
    }

    /// Says what kind of call the MPI function with this name is.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    pub(crate) fn define_call(&'static self, name: &'static str, call: MpiCall) {
        self.with_state(move |state| state.waiting.mpi_calls.push((name.to_owned(), call)));
    }

    /// If the trace began before `MPI_Init`, this gives it the rank and the first measurement of the
    /// clock.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    pub(crate) fn join(&'static self, run: Run, anchor: Option<Anchor>) {
        self.with_state(move |state| {
            state.waiting.run = Some(run);
            state.first_anchor = anchor.unwrap_or(state.first_anchor);
        });
    }

    /// Takes the measurement against rank 0 at the end of the run. If there was none at the start, this
    /// one stands for both.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    pub(crate) fn align(&'static self, end: Anchor) {
        self.with_state(move |state| state.align(end));
    }

    /// Writes the trace up to the instant of a snapshot. Only the last snapshot marks the file as
    /// whole, since the run may yet be killed. Gives notes on what was lost.
    pub(crate) fn complete(
        &'static self,
        shared: &'static SharedState,
        (run, instant, rate): (Run, u64, TickRate),
        is_last: bool,
    ) -> Vec<Note> {
        let note: Option<Option<Note>> = self.with_file(move |state| {
            state.complete(shared, run, is_last.then_some((instant, rate)));
            let (reason, lost) = state.losses()?;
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
    fn lend(&'static self, _shared: &SharedState) -> Option<EventBuffer> {
        let buffer: Option<EventBuffer> = self.buffers.lend();
        if buffer.is_none() {
            // A trace that silently lacked a thread would mislead, so it stops here for all of them.
            self.with_state(|state| state.stop("for want of memory for its buffers"));
        }
        buffer
    }

    fn open(&'static self, buffer: &Arc<Buffer>, events: &Arc<EventBuffer>, name: &str) {
        let (name, buffer, events) = (name.to_owned(), buffer.clone(), events.clone());
        self.with_state(move |state| state.add_thread(name, buffer, events));
    }

    fn flush(&'static self, shared: &'static SharedState, number: u64, is_last: bool) -> bool {
        let write = move |state: &mut Contents| {
            state.flush(shared, number, is_last);
            if is_last && let Some(events) = state.remove_thread(number) {
                self.buffers.take_back(events);
            }
        };
        self.waiting(shared, || self.with_file(write)).is_some()
    }
}
