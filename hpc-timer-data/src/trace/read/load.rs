//! Opens a trace: checks its status, finds its blocks, and loads and checks its definitions.

mod old_names;

use super::{LATEST_TICK, Thread, Trace};
use crate::Error;
use crate::aggregate::{NodePosition, NodeState, PathId};
use crate::profile::data::MAX_PATH_LENGTH;
use crate::trace::format::{
    self, BLOCK_HEAD_BYTES, Definitions, STATUS_BYTES, Status, ThreadDefinitions,
};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

/// More than the counters of one run can have.
pub(super) const MOST_SLOTS: usize = 256;

/// The kind, the thread and the length of the block at `offset`, and its head as it is.
fn read_head(file: &mut File, offset: u64) -> io::Result<([u64; 3], [u8; BLOCK_HEAD_BYTES])> {
    let mut head: [u8; BLOCK_HEAD_BYTES] = [0; BLOCK_HEAD_BYTES];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut head)?;
    Ok((words(&head), head))
}

fn words<const N: usize>(bytes: &[u8]) -> [u64; N] {
    std::array::from_fn(|at| u64::from_le_bytes(bytes.as_chunks().0[at]))
}

impl Trace {
    /// Whether the file begins as a trace does.
    pub fn is_trace(path: &Path) -> bool {
        let mut magic: [u8; 8] = [0; 8];
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && magic == format::MAGIC
    }

    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut trace = Self { path: path.to_owned(), ..Self::default() };
        let mut file: File = trace.file()?;
        let length: u64 = file.metadata().map_err(|error| trace.unreadable(error))?.len();
        trace.status = trace.read_status(&mut file)?;

        let mut threads: BTreeMap<u64, Thread> = BTreeMap::new();
        let (mut offset, mut payload): (u64, Vec<u8>) = (STATUS_BYTES as u64, Vec::new());
        while let Some(room) = (length - offset).checked_sub(BLOCK_HEAD_BYTES as u64) {
            let ([kind, thread, bytes], _) =
                read_head(&mut file, offset).map_err(|it| trace.unreadable(it))?;
            let is_events: bool = kind == format::EVENTS;
            // Only the last write can be unfinished, unless the file has lost its end since.
            let is_vouched_for: bool = offset < trace.status.bytes && trace.status.bytes <= length;
            if (bytes > room && is_vouched_for)
                || (is_events && bytes > format::LONGEST_EVENTS as u64)
            {
                return Err(trace.damaged(offset, "a block is absurdly long"));
            } else if bytes > room {
                break;
            }
            if is_events {
                let unknown = || trace.damaged(offset, "events of an unknown thread");
                threads.get_mut(&thread).ok_or_else(unknown)?.blocks.push(offset);
            } else {
                trace.read_block(&mut file, offset, &mut payload)?;
            }
            if kind == format::DEFINITIONS {
                let definitions =
                    crate::json::parse(&payload).map_err(|it| trace.damaged(offset, it))?;
                trace
                    .define(definitions, &mut threads)
                    .map_err(|cause| trace.damaged(offset, cause))?;
            }
            offset += BLOCK_HEAD_BYTES as u64 + bytes;
        }
        trace.cut_at = (offset < length.max(trace.status.bytes)).then_some(offset);
        if trace.run.processes == 0 {
            return Err(trace.damaged(offset, "it ends before it says what run it is of"));
        }
        trace.run.end_unix_s =
            trace.run.end_unix_s.or(u64::try_from(trace.end_ns() / 1_000_000_000).ok());
        trace.threads = threads.into_values().collect();
        old_names::update(&mut trace.symbols, &mut trace.threads);
        Ok(trace)
    }

    pub(super) fn file(&self) -> Result<File, Error> {
        File::open(&self.path).map_err(|error| self.unreadable(error))
    }

    fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(format!("cannot read {}: {cause}", self.path.display()))
    }

    /// The block must be known to lie within the file.
    pub(super) fn read_block(
        &self,
        file: &mut File,
        offset: u64,
        payload: &mut Vec<u8>,
    ) -> Result<(), Error> {
        payload.clear();
        let ([kind, thread, bytes], head) =
            read_head(file, offset).map_err(|it| self.unreadable(it))?;
        file.take(bytes).read_to_end(payload).map_err(|error| self.unreadable(error))?;
        match head == format::block_head(kind, thread, payload) {
            true => Ok(()),
            false => Err(self.damaged(offset, "a block's checksum is wrong")),
        }
    }

    fn read_status(&self, file: &mut File) -> Result<Status, Error> {
        let mut all: Vec<u8> = Vec::new();
        file.take(STATUS_BYTES as u64)
            .read_to_end(&mut all)
            .map_err(|error| self.unreadable(error))?;
        if all.is_empty() {
            return Err(self.unreadable("the file is empty"));
        } else if !all.starts_with(&format::MAGIC) {
            return Err(self.unreadable("it is not an hpc-timer trace"));
        } else if all.len() < STATUS_BYTES {
            return Err(self.damaged(all.len() as u64, "it ends inside its status"));
        }
        let [_, version, is_whole, lost, start, end, resets, reset_at, rate, rest @ ..] =
            words::<15>(&all);
        let [first_tick, first_ns, last_tick, last_ns, measured, bytes] = rest;
        if version > format::VERSION {
            let ours: u64 = format::VERSION;
            return Err(self.unreadable(format!("its format version {version} is newer than this release reads ({ours}); update hpc-timer")));
        }
        let anchors = [[first_tick, first_ns], [last_tick, last_ns]];
        let status = Status {
            is_whole: is_whole == 1,
            lost,
            start,
            end,
            resets,
            reset_at,
            rate,
            anchors,
            measured,
            bytes,
        };
        // From 4 ps to 16 µs a tick.
        let is_sane: bool =
            start.max(end).max(reset_at) < LATEST_TICK && (1 << 24..1 << 46).contains(&rate);
        (status.to_bytes() == all && is_sane)
            .then_some(status)
            .ok_or_else(|| self.damaged(0, "its status is wrong"))
    }

    fn define(
        &mut self,
        more: Definitions,
        threads: &mut BTreeMap<u64, Thread>,
    ) -> Result<(), &'static str> {
        if let Some(run) = more.run {
            self.run = run;
        }
        if let Some(costs) = more.costs {
            self.costs =
                Some(costs).filter(|it| it.are_sane()).ok_or("a probe's cost is absurd")?;
        }
        let slots =
            more.counters.iter().flat_map(|it| it.schedule.into_iter().flatten().chain([it.slot]));
        ensure(
            slots.max() < Some(MOST_SLOTS)
                && self.counters.len() + more.counters.len() <= MOST_SLOTS,
            "a counter is out of range",
        )?;
        self.counters.extend(more.counters);
        for pause in more.pauses {
            let is_later = |last: &[u64; 2]| last[0] <= pause[0] && last[1] <= pause[1];
            ensure(
                pause[0].max(pause[1]) < LATEST_TICK && self.pauses.last().is_none_or(is_later),
                "a pause is out of order",
            )?;
            self.pauses.push(pause);
        }
        let mut stretches = more.communicators.iter().flat_map(|it| &it.members);
        ensure(
            stretches.all(|[first, last]| first <= last),
            "a communicator's ranks are out of order",
        )?;
        self.communicators.extend(more.communicators);

        let symbols = more.symbols.unwrap_or_default();
        self.symbols.regions.extend(symbols.regions);
        self.symbols.overflows.extend(symbols.overflows);
        for entry in symbols.paths {
            let ancestors = std::iter::successors(self.symbols.path(entry.parent), |it| {
                self.symbols.path(it.parent)
            });
            ensure(
                self.has_path(entry.parent)
                    && (entry.region.0 as usize) < self.symbols.regions.len(),
                "a path is out of range",
            )?;
            ensure(ancestors.count() < MAX_PATH_LENGTH, "a path is nested too deeply")?;
            self.symbols.paths.push(entry);
        }
        more.thread.map_or(Ok(()), |thread| self.define_thread(thread, threads))
    }

    fn define_thread(
        &self,
        more: ThreadDefinitions,
        threads: &mut BTreeMap<u64, Thread>,
    ) -> Result<(), &'static str> {
        let is_sound = |it: &NodePosition| {
            self.symbols.path(it.path).is_some()
                && self.has_path(it.enclosing)
                && self.has_path(it.caller())
        };
        ensure(
            more.number < u64::from(u32::MAX) && more.nodes.iter().all(is_sound),
            "a node is out of range",
        )?;
        let thread: &mut Thread = threads.entry(more.number).or_default();
        (thread.number, thread.name, thread.resets) = (more.number, more.name, more.resets);
        thread.nodes.extend(more.nodes.into_iter().map(|shape| (shape, NodeState::default())));
        for (node, facts) in more.facts {
            let counts = facts.incidents.into_iter().chain([facts.untimed]);
            let is_sane: bool = counts.max() < Some(1 << 48)
                && facts.joined.max(facts.width) < 1 << 24
                && facts.open_work.is_sane();
            let place = (node as usize).checked_sub(1).and_then(|at| thread.nodes.get_mut(at));
            place.filter(|_| is_sane).ok_or("a node's facts are out of range")?.1 = facts;
        }
        Ok(())
    }

    fn has_path(&self, path: PathId) -> bool {
        path.is_root() || self.symbols.path(path).is_some()
    }
}

fn ensure(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(otherwise)
}
