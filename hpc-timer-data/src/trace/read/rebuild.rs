//! A profile from a trace. It gives each node the reading that a snapshot would have, and leaves the
//! rest to the snapshot's own code.

use super::event::{Event, Span, What};
use super::file::{Thread, Trace};
use super::{WHOLE, Window};
use crate::aggregate::TickRate;
use crate::aggregate::{
    CallWork, Counted, Finished, HistoryReading, Incident, Limits, Nesting, NodePosition,
    NodeReading, NodeState, ThreadReading,
};
use crate::aggregate::{Conversion, ThreadSum};
use crate::profile::data::{self, Note, Run};
use crate::profile::durations::on_grid;
use crate::profile::validate;
use crate::trace::status::Status;
use crate::{Error, Profile};
use std::collections::BTreeMap;

/// One node's calls so far.
#[derive(Clone, Default)]
struct Sums {
    calls: u64,
    open: u64,
    ticks: u64,
    /// Of the calls that lie wholly inside the window.
    whole: Finished,
    buckets: BTreeMap<u64, u64>,
    history: HistoryReading,
    open_since: Option<u64>,
    work: CallWork,
    counts: Vec<u64>,
}

/// A thread's events, as they add up.
struct Replay {
    nodes: Vec<Sums>,
    /// Of each open span: its node, when it began less the flushes before, and whether it was cut.
    open: Vec<(Option<usize>, u64, bool)>,
    flushed_ticks: u64,
    /// The tick from which histories count.
    origin: u64,
}

impl Trace {
    /// Of the whole run, it is the profile that the run itself gave. A window takes no notice of
    /// resets. `progress` is told of each block that is read.
    pub fn profile(&self, window: &Window, progress: &dyn Fn(u64)) -> Result<Profile, Error> {
        let (is_whole_run, rate) = (*window == WHOLE, TickRate(self.status.rate));
        let method = Conversion { rate, costs: &self.costs, counters: &self.counters };
        let mut sum = ThreadSum::default();
        let mut last_tick: u64 = self.status.start;
        for thread in &self.threads {
            let nodes: Vec<Sums> = self.replay(thread, window, &mut last_tick, progress)?;
            // A reset that the thread had not seen makes its nodes' states stale.
            let are_current: bool = is_whole_run && thread.resets == self.status.resets;
            let reading = |(sums, node): (Sums, &Option<(NodePosition, NodeState)>)| {
                let (position, state) = node.as_ref()?;
                Some((*position, sums.into_reading(position, state, are_current, !is_whole_run)))
            };
            let nodes = nodes.into_iter().zip(&thread.nodes).rev().filter_map(reading);
            let nodes: Vec<(NodePosition, NodeReading)> =
                nodes.filter(|(_, reading)| reading.calls > 0).collect();
            sum.add(
                ThreadReading { nodes, torn: false, elapsed: 0 },
                thread.number,
                &thread.name,
                &method,
            );
        }
        let mut data: data::Data = sum.into_data(&self.symbols, Limits::default(), &method);
        data.threads.iter_mut().for_each(|thread| thread.rank = self.run.rank);
        // The run's own figure also has its set-up, and its waits for the trace.
        let of_run: Option<u128> = self.run.overhead_ns.filter(|_| is_whole_run && self.is_whole());
        let (overhead_ns, probe) = (of_run.or(data.run.overhead_ns), data.run.probe);
        let [setup_ns, crowding_ns, queued_ns] =
            [self.run.setup_ns, self.run.crowding_ns, self.run.queued_ns].map(|it| of_run.and(it));
        data.run = Run { overhead_ns, setup_ns, crowding_ns, queued_ns, probe, ..self.run.clone() };
        if !is_whole_run || !self.is_whole() {
            let first: u64 = if is_whole_run { self.status.reset_at } else { *window.start() };
            let last: u64 =
                if self.is_whole() { self.status.end.min(*window.end()) } else { last_tick };
            let wall_ns: u128 = rate.nanoseconds(last.saturating_sub(first.max(self.status.start)));
            data.run = Run { wall_ns, user_ns: None, system_ns: None, mpi: None, ..data.run };
        }
        data.allow_for_oversubscription();
        let of_window = (!is_whole_run).then(|| {
            "a call that reaches past the window counts with its time inside it, and its work is \
             estimated: that of the whole calls for so long, and at most their mean"
                .to_owned()
        });
        data.notes
            .splice(..0, self.notes().into_iter().chain(of_window).map(|it| Note::plain(&it)));
        validate::check(&data).map_err(|cause| self.damaged(0, cause))?;
        Ok(Profile::new(data))
    }

    /// The histories of a window count from the first probe, if a reset has hidden the run's start.
    fn origin(&self, window: &Window) -> u64 {
        let Status { start, resets, reset_at, origin, .. } = self.status;
        match (resets, origin) {
            (1.., _) if *window == WHOLE => reset_at,
            (1.., _) | (_, 0) => start,
            _ => origin,
        }
    }

    fn replay(
        &self,
        thread: &Thread,
        window: &Window,
        last_tick: &mut u64,
        progress: &dyn Fn(u64),
    ) -> Result<Vec<Sums>, Error> {
        let mut replay = Replay {
            nodes: vec![Sums::default(); thread.nodes.len()],
            open: Vec::new(),
            flushed_ticks: 0,
            origin: self.origin(window),
        };
        let (mut cursor, mut reported) = (self.events(thread, window), 0);
        while let Some(Event { tick, what }) = cursor.next_event()? {
            match what {
                What::Enter { span, is_cut } => {
                    let node: Option<usize> = node_of(span);
                    let is_reentered = |at: usize| {
                        replay.nodes[at].open > 0
                            && thread.nodes[at]
                                .as_ref()
                                .is_some_and(|it| it.0.nesting != Nesting::Recursive)
                    };
                    if node.is_some_and(is_reentered)
                        || replay.open.last().is_some_and(|it| it.0.is_none())
                    {
                        return Err(cursor.decoder.damaged("a call begins where none can"));
                    }
                    replay.enter(node, tick, is_cut, cursor.counts());
                }
                What::Exit { is_cut, .. } => {
                    let work: Option<&CallWork> = (!is_cut).then_some(&cursor.decoder.exit_work);
                    replay.exit(tick, work, cursor.is_closing(), cursor.counts())
                }
                What::Measured { node, nanoseconds } => {
                    let sums: &mut Sums = &mut replay.nodes[node];
                    (sums.calls, sums.ticks) =
                        (sums.calls + 1, sums.ticks.wrapping_add(nanoseconds));
                    let start: u64 = HistoryReading::since_origin(tick, replay.origin);
                    sums.add_whole(start, nanoseconds, &cursor.decoder.exit_work);
                }
                What::Reset if *window == WHOLE => replay.reset(tick, cursor.counts()),
                _ => {}
            }
            *last_tick = tick.max(*last_tick);
            if reported != cursor.blocks_read() {
                progress(
                    cursor.blocks_read() - std::mem::replace(&mut reported, cursor.blocks_read()),
                );
            }
        }
        Ok(replay.nodes)
    }
}

fn node_of(span: Span) -> Option<usize> {
    match span {
        Span::Call { node, .. } => Some(node),
        Span::Flush => None,
    }
}

impl Replay {
    fn enter(&mut self, node: Option<usize>, tick: u64, is_cut: bool, counts: &[u64]) {
        self.open.push((node, tick - self.flushed_ticks, is_cut));
        if let Some(sums) = node.map(|node| &mut self.nodes[node]) {
            (sums.calls, sums.open) = (sums.calls + 1, sums.open + 1);
            sums.counts.resize(counts.len(), 0);
            sums.counts.iter_mut().zip(counts).for_each(|(sum, it)| *sum = sum.wrapping_sub(*it));
        }
    }

    /// `work` is `None` for a call that is cut here: by a gap in the trace, or because it `stays_open`.
    fn exit(&mut self, tick: u64, work: Option<&CallWork>, stays_open: bool, counts: &[u64]) {
        let Some((node, start, began_before)) = self.open.pop() else { return };
        let ticks: u64 = tick - self.flushed_ticks - start;
        let Some(sums) = node.map(|node| &mut self.nodes[node]) else {
            return self.flushed_ticks += ticks;
        };
        sums.open -= u64::from(!stays_open);
        sums.ticks = sums.ticks.wrapping_add(ticks);
        sums.counts.iter_mut().zip(counts).for_each(|(sum, it)| *sum = sum.wrapping_add(*it));
        // As in the recorder, a flush moves the start of each open call later.
        let start: u64 = HistoryReading::since_origin(tick - ticks, self.origin);
        if work.is_none() || began_before {
            sums.open_since.get_or_insert(start);
        }
        if let Some(work) = work.filter(|_| !began_before) {
            sums.add_whole(start, ticks, work);
        }
    }

    fn reset(&mut self, tick: u64, counts: &[u64]) {
        self.nodes.fill(Sums::default());
        for (node, _, _) in std::mem::take(&mut self.open) {
            self.enter(node, tick, false, counts);
        }
    }
}

impl Sums {
    /// Adds a call that lies wholly inside the window to the distribution, the history and the work.
    fn add_whole(&mut self, start: u64, ticks: u64, work: &CallWork) {
        self.history.push(start, ticks);
        let whole: &mut Finished = &mut self.whole;
        whole.min = if whole.count == 0 { ticks } else { whole.min.min(ticks) };
        (whole.count, whole.max) = (whole.count + 1, whole.max.max(ticks));
        whole.sum = whole.sum.wrapping_add(ticks);
        whole.squares = whole.squares.wrapping_add(u128::from(ticks).pow(2));
        *self.buckets.entry(on_grid(ticks)).or_default() += 1;
        self.work.add(work);
    }

    fn into_reading(
        mut self,
        position: &NodePosition,
        state: &NodeState,
        are_current: bool,
        is_window: bool,
    ) -> NodeReading {
        let is_recursive: bool = position.nesting == Nesting::Recursive;
        if is_window && !is_recursive && self.whole.sum > 0 {
            // A cut call may be far longer than the whole ones without doing more.
            let by_calls: f64 = self.calls as f64 / self.whole.count as f64;
            let factor: f64 = by_calls.min(self.ticks as f64 / self.whole.sum as f64);
            self.work.amounts = self.work.amounts.map(|it| it * factor);
        }
        self.whole.histogram =
            self.buckets.into_iter().map(|(ticks, calls)| (ticks as f64, calls)).collect();
        let mut current: NodeState = if are_current { state.clone() } else { NodeState::default() };
        if current.is_orphan && self.open > 0 {
            current.outlived_ticks =
                current.outlived_ticks.saturating_add(self.ticks.wrapping_sub(self.whole.sum));
            current.incidents[Incident::OutlivedParent as usize] += 1;
        }
        let is_counted: bool = !self.counts.is_empty() && !position.is_directly_recursive();
        NodeReading {
            calls: self.calls + current.untimed,
            open: self.open,
            untimed: current.untimed,
            ticks: self.ticks,
            finished: Some(self.whole).filter(|it| it.count > 0 && !is_recursive),
            history: if is_recursive { HistoryReading::default() } else { self.history },
            open_since: self.open_since.filter(|_| !is_recursive),
            finished_work: self.work,
            open_work: if self.open > 0 { current.open_work } else { CallWork::default() },
            crossed: state.crossed,
            joined: state.joined,
            width: state.width,
            launches: current.launches,
            declarations: state.declarations,
            outlived_ticks: current.outlived_ticks,
            incidents: current.incidents,
            dropped_at_once: state.dropped_at_once,
            counted: is_counted.then(|| Counted {
                sums: self.counts,
                representatives: 0,
                representative_sums: Vec::new(),
            }),
            ..NodeReading::default()
        }
    }
}
