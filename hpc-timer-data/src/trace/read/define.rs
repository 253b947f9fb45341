//! Loads a trace's definitions, and checks them so that no event has to doubt them.

use super::LATEST_TICK;
use super::file::{Thread, Trace};
use super::scan::{Block, read_at};
use crate::Error;
use crate::aggregate::{Costs, NodePosition, NodeState, PathEntry, PathId, RegionId, Symbols};
use crate::profile::data::{MAX_PATH_LENGTH, Region};
use crate::trace::definitions::{self, Communicator, Definitions};
use std::collections::BTreeMap;
use std::fs::File;

/// More than the counters of one run can have.
const MOST_SLOTS: usize = 256;
/// More definitions than this are not believed to be lost, which bounds the memory of their stand-ins.
const MOST_STAND_INS: usize = 600_000;

pub(super) struct Definer<'a> {
    trace: &'a mut Trace,
    /// The numbered lists of the blocks past this offset are passed over.
    trusted_until: u64,
    threads: BTreeMap<u64, Thread>,
    stand_ins: usize,
    /// The places of the paths whose definitions are lost.
    lost_paths: Vec<usize>,
}

impl<'a> Definer<'a> {
    /// It forgets whatever the trace has defined so far.
    pub(super) fn new(trace: &'a mut Trace, trusted_until: u64) -> Self {
        (trace.symbols, trace.counters, trace.pauses, trace.communicators) = Default::default();
        Self {
            trace,
            trusted_until,
            threads: BTreeMap::new(),
            stand_ins: 0,
            lost_paths: Vec::new(),
        }
    }

    /// Gives the threads that the blocks name.
    pub(super) fn load(
        mut self,
        file: &File,
        blocks: &[Block],
    ) -> Result<BTreeMap<u64, Thread>, Error> {
        for &Block { offset, length, .. } in blocks {
            let json: Vec<u8> =
                read_at(file, offset, length).map_err(|it| self.trace.unreadable(it))?;
            let mut more: Definitions =
                crate::json::parse(&json).map_err(|it| self.trace.damaged(offset, it))?;
            if offset > self.trusted_until {
                more = Definitions { run: more.run, pauses: more.pauses, ..Definitions::default() };
            }
            self.define(more).map_err(|cause| self.trace.damaged(offset, cause))?;
        }
        let Trace { symbols, run, losses, .. } = &mut *self.trace;
        for place in self.lost_paths {
            symbols.paths[place].region = RegionId(symbols.regions.len() as u32);
            symbols.regions.push(stand_in(format!("(lost path {place})")));
        }
        if run.processes == 0 && self.threads.is_empty() {
            return Err(self.trace.damaged(0, "it ends before it says what run it is of"));
        } else if run.processes == 0 {
            (run.program, run.processes, losses.lacks_definitions) =
                ("(lost name)".to_owned(), 1, true);
        }
        Ok(self.threads)
    }

    fn define(&mut self, more: Definitions) -> Result<(), &'static str> {
        more.earlier.map_or(Ok(()), |earlier| self.stand_in_for_lost(earlier))?;
        let trace: &mut Trace = self.trace;
        if let Some(run) = more.run {
            trace.run = run;
        }
        if let Some(costs) = more.costs {
            trace.costs = Some(Costs::from(costs))
                .filter(Costs::are_sane)
                .ok_or("a probe's cost is absurd")?;
        }
        let slots =
            more.counters.iter().flat_map(|it| it.schedule.into_iter().flatten().chain([it.slot]));
        ensure(
            slots.max() < Some(MOST_SLOTS)
                && trace.counters.len() + more.counters.len() <= MOST_SLOTS,
            "a counter is out of range",
        )?;
        trace.counters.extend(more.counters.into_iter().map(From::from));
        for pause in more.pauses {
            let is_later = |last: &[u64; 2]| last[0] <= pause[0] && last[1] <= pause[1];
            ensure(
                pause[0].max(pause[1]) < LATEST_TICK && trace.pauses.last().is_none_or(is_later),
                "a pause is out of order",
            )?;
            trace.pauses.push(pause);
        }
        let mut stretches = more.communicators.iter().flat_map(|it| &it.members);
        ensure(
            stretches.all(|[first, last]| first <= last),
            "a communicator's ranks are out of order",
        )?;
        trace.communicators.extend(more.communicators);
        trace.mpi_calls.extend(more.mpi_calls);
        add_symbols(&mut trace.symbols, more.symbols.unwrap_or_default().into())?;
        more.thread.map_or(Ok(()), |thread| self.define_thread(thread))
    }

    /// Fills the lists up to the lengths that the earlier blocks gave them, in case some are lost.
    fn stand_in_for_lost(
        &mut self,
        [regions, paths, communicators]: [usize; 3],
    ) -> Result<(), &'static str> {
        let Trace { symbols, communicators: known, .. } = &*self.trace;
        let lengths: [usize; 3] = [symbols.regions.len(), symbols.paths.len(), known.len()];
        for (known, wanted) in lengths.into_iter().zip([regions, paths, communicators]) {
            self.allow_stand_ins(known, wanted)?;
        }
        let symbols: &mut Symbols = &mut self.trace.symbols;
        symbols
            .regions
            .extend((lengths[0]..regions).map(|it| stand_in(format!("(lost region {it})"))));
        // Each gets a region of its own at the end, when the real ones all have their numbers.
        symbols.paths.resize(paths, PathEntry { parent: PathId::MAIN, region: RegionId(0) });
        self.lost_paths.extend(lengths[1]..paths);
        self.trace.communicators.resize(communicators, Communicator::default());
        Ok(())
    }

    fn allow_stand_ins(&mut self, known: usize, wanted: usize) -> Result<(), &'static str> {
        const OUT_OF_STEP: &str = "a list does not go on from the earlier ones";
        let lost: usize = wanted.checked_sub(known).ok_or(OUT_OF_STEP)?;
        self.stand_ins = self.stand_ins.saturating_add(lost);
        ensure(
            lost == 0 || (self.trace.losses.lacks_definitions && self.stand_ins <= MOST_STAND_INS),
            OUT_OF_STEP,
        )
    }

    fn define_thread(&mut self, more: definitions::Thread) -> Result<(), &'static str> {
        let known: usize = self.threads.get(&more.number).map_or(0, |it| it.nodes.len());
        let earlier: usize = more.earlier_nodes.unwrap_or(known);
        self.allow_stand_ins(known, earlier)?;
        let symbols: &Symbols = &self.trace.symbols;
        let nodes: Vec<NodePosition> = more.nodes.into_iter().map(From::from).collect();
        let is_sound = |it: &NodePosition| {
            symbols.path(it.path).is_some()
                && has_path(symbols, it.enclosing)
                && has_path(symbols, it.caller())
        };
        ensure(
            more.number < u64::from(u32::MAX) && nodes.iter().all(is_sound),
            "a node is out of range",
        )?;
        let thread: &mut Thread = self.threads.entry(more.number).or_default();
        (thread.number, thread.name, thread.resets) = (more.number, more.name, more.resets);
        thread.nodes.resize(earlier, None);
        thread
            .nodes
            .extend(nodes.into_iter().map(|position| Some((position, NodeState::default()))));
        for (node, state) in more.states {
            let state = NodeState::from(state);
            let is_sane: bool = state.incidents.into_iter().chain([state.untimed]).max()
                < Some(1 << 48)
                && state.joined.max(state.width) < 1 << 24
                && state.open_work.is_sane();
            let place = (node as usize).checked_sub(1).and_then(|at| thread.nodes.get_mut(at));
            if let Some((_, known)) =
                place.filter(|_| is_sane).ok_or("a node's state is out of range")?
            {
                *known = state;
            }
        }
        Ok(())
    }
}

fn add_symbols(known: &mut Symbols, more: Symbols) -> Result<(), &'static str> {
    known.regions.extend(more.regions);
    known.overflows.extend(more.overflows);
    known.sources.extend(more.sources);
    for entry in more.paths {
        let has_region: bool = (entry.region.0 as usize) < known.regions.len();
        ensure(has_path(known, entry.parent) && has_region, "a path is out of range")?;
        let ancestors = std::iter::successors(known.path(entry.parent), |it| known.path(it.parent));
        ensure(ancestors.count() < MAX_PATH_LENGTH, "a path is nested too deeply")?;
        known.paths.push(entry);
    }
    Ok(())
}

fn has_path(symbols: &Symbols, path: PathId) -> bool {
    path.is_root() || symbols.path(path).is_some()
}

fn stand_in(name: String) -> Region {
    Region {
        name,
        tag: None,
        function: false,
        file: String::new(),
        line: 0,
        skip_key: None,
        over_ranks: None,
    }
}

fn ensure(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(otherwise)
}
