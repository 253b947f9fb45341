//! Turns a job's events into items. It keeps only the open calls of one thread, so its memory does not
//! grow with the trace.

use super::item::{Call, Item, Kind, Message, Slices};
use super::quantity::Quantity;
use crate::trace::timeline::{JobEvents, Track};
use anyhow::Result;
use hpc_timer_data::aggregate::{CallWork, CounterSlot, Origin};
use hpc_timer_data::trace::read::{Span, What};
use hpc_timer_data::view::style::counted;
use std::collections::BTreeSet;

/// Which items to read.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub events: &'a JobEvents<'a>,
    pub kind: Kind,
    /// The group of each region that is wanted. A group's number is below the number of regions.
    pub groups: &'a [Option<usize>],
    /// The names of all the job's counters.
    pub counters: &'a [String],
    /// With these, a call's time is shared out over the slices that it reaches.
    pub slices: Option<Slices>,
}

/// What the items do not show of themselves.
#[derive(Default)]
pub struct Doubts {
    cut_calls: u64,
    later_polls: u64,
    untimed_messages: u64,
    /// The places of the counters that gave an estimate for some call.
    estimated_counters: BTreeSet<usize>,
}

/// An open call.
struct Frame {
    region: usize,
    node: usize,
    start_ns: u64,
    /// Its first tick, less the flushes before it.
    start_tick: u64,
    is_cut: bool,
    children_ticks: u64,
    /// The place on the stack of the nearest call of the same group around it.
    outer: Option<usize>,
    /// The time of the calls of its group inside it: in all, and in each slice.
    covered_ticks: u64,
    covered_slices: Vec<f64>,
    message_bytes: f64,
    /// The messages of an MPI call, each with its region. They wait here for the call's figures.
    messages: Vec<(usize, Message)>,
}

/// The state of one thread, as its events go by.
struct Replay<'a> {
    reader: Reader<'a>,
    track: Track<'a>,
    place: usize,
    /// Where this trace keeps each of the job's counters.
    slots: Vec<Option<&'a CounterSlot>>,
    stack: Vec<Frame>,
    /// For each group, the place on the stack of its innermost open call.
    innermost: &'a mut [Option<usize>],
    /// The counters' totals at the start of each open call, end to end.
    totals: Vec<u64>,
    flushed_ticks: u64,
    counts: Vec<Option<f64>>,
    shares: Vec<(usize, f64)>,
    doubts: &'a mut Doubts,
}

impl Reader<'_> {
    /// Visits the items of one thread after another. A call comes when it ends.
    pub fn read(self, visit: &mut dyn FnMut(&Item<'_>)) -> Result<Doubts> {
        let mut doubts = Doubts::default();
        let mut innermost: Vec<Option<usize>> = vec![None; self.groups.len()];
        self.events.start_again();
        for (place, track) in self.events.tracks().enumerate() {
            let own: &[CounterSlot] = track.trace.counter_slots();
            let slots = self.counters.iter().map(|name| own.iter().find(|it| it.name == *name));
            let replay = Replay {
                reader: self,
                track,
                place,
                slots: slots.collect(),
                stack: Vec::new(),
                innermost: &mut innermost,
                totals: Vec::new(),
                flushed_ticks: 0,
                counts: Vec::new(),
                shares: Vec::new(),
                doubts: &mut doubts,
            };
            replay.run(visit)?;
        }
        Ok(doubts)
    }
}

impl Replay<'_> {
    fn run(mut self, visit: &mut dyn FnMut(&Item<'_>)) -> Result<()> {
        let (kind, mut flush_tick, mut measured) = (self.reader.kind, 0, None);
        while let Some((now, what)) = self.track.next_event()? {
            match what {
                What::Enter { span: Span::Flush, .. } => flush_tick = self.track.tick,
                What::Exit { span: Span::Flush, .. } => {
                    self.flushed_ticks += self.track.tick.saturating_sub(flush_tick);
                }
                What::Enter { span: Span::Call { region, node }, is_cut } => {
                    self.enter(region, node, now, is_cut);
                }
                What::Exit { is_cut, .. } => self.exit(now, is_cut, visit),
                // Its region comes with the mark that follows it.
                What::Measured { nanoseconds, .. } => {
                    measured = Some(figures([nanoseconds; 2], self.track.cursor.work()));
                }
                What::Mark { region, value } => {
                    let call: Option<Call<'_>> = measured.take();
                    let is_wanted: bool =
                        kind == Kind::Marks || (kind == Kind::Calls && call.is_some());
                    if is_wanted && self.reader.groups[region].is_some() {
                        let time_ns: f64 = call.map_or(0.0, |it| it.duration_ns);
                        let value: Option<f64> = value.filter(|_| kind == Kind::Marks);
                        visit(&Item { time_ns, call, value, ..self.item(region, [now; 2]) });
                    }
                }
                What::Send(it) | What::Receive(it)
                    if kind == if what == What::Send(it) { Kind::Sent } else { Kind::Received } =>
                {
                    self.doubts.untimed_messages += u64::from(!it.is_timed);
                    if it.is_timed {
                        self.keep(Message { bytes: it.bytes, partner: it.peer });
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn item<'b>(&self, region: usize, span: [u64; 2]) -> Item<'b> {
        Item { track: self.place, region, span, ..Item::default() }
    }

    fn is_mpi(&self, region: usize) -> bool {
        self.reader.events.regions[region].0.is_mpi()
    }

    /// A message counts for the innermost wanted region of the program's own, or else for its MPI call.
    fn keep(&mut self, message: Message) {
        let open = self.stack.iter().rev().map(|frame| frame.region);
        let mut wanted = open.filter(|&region| self.reader.groups[region].is_some());
        let region: Option<usize> =
            wanted.clone().find(|&it| !self.is_mpi(it)).or_else(|| wanted.next());
        if let Some((region, frame)) = region.zip(self.stack.last_mut()) {
            frame.messages.push((region, message));
        }
    }

    fn enter(&mut self, region: usize, node: usize, start_ns: u64, is_cut: bool) {
        let group: Option<usize> = self.reader.groups[region];
        let outer: Option<usize> =
            group.and_then(|it| self.innermost[it].replace(self.stack.len()));
        self.totals.extend(self.track.cursor.counts());
        self.stack.push(Frame {
            region,
            node,
            start_ns,
            start_tick: self.track.tick.saturating_sub(self.flushed_ticks),
            is_cut,
            children_ticks: 0,
            outer,
            covered_ticks: 0,
            covered_slices: Vec::new(),
            message_bytes: 0.0,
            messages: Vec::new(),
        });
    }

    fn exit(&mut self, end_ns: u64, is_cut: bool, visit: &mut dyn FnMut(&Item<'_>)) {
        let Some(frame) = self.stack.pop() else { return };
        let ticks: u64 = self.track.tick.saturating_sub(self.flushed_ticks + frame.start_tick);
        let work: CallWork = if is_cut { CallWork::default() } else { self.track.cursor.work() };
        let message_bytes: f64 =
            if work.origins[1] == Origin::Children { frame.message_bytes } else { 0.0 };
        let moved: f64 = if self.is_mpi(frame.region) { work.amounts[1] } else { message_bytes };
        if let Some(caller) = self.stack.last_mut() {
            caller.children_ticks += ticks;
            caller.message_bytes += moved;
        }
        let group: Option<usize> = self.reader.groups[frame.region];
        group.inspect(|&it| self.innermost[it] = frame.outer);

        let is_wanted: bool = group.is_some() && self.reader.kind == Kind::Calls;
        if is_wanted || !frame.messages.is_empty() {
            let (span, is_cut) = ([frame.start_ns, end_ns], is_cut || frame.is_cut);
            self.doubts.cut_calls += u64::from(is_cut);
            self.doubts.later_polls += u64::from(self.track.thread.is_resumed(frame.node));
            self.count(frame.node);
            self.share_out(&frame, span, ticks);
            let [duration_ns, self_ns, time_ns] = [0, frame.children_ticks, frame.covered_ticks]
                .map(|less| self.track.trace.length_ns(ticks.saturating_sub(less)));
            let call: Call<'_> = figures([duration_ns, self_ns], work);
            let item = Item {
                time_ns: time_ns as f64 / frame.messages.len().max(1) as f64,
                shares: &self.shares,
                node: Some(frame.node),
                depth: self.stack.len(),
                call: (!is_cut).then_some(Call { message_bytes, counts: &self.counts, ..call }),
                ..self.item(frame.region, span)
            };
            if is_wanted {
                visit(&item);
            }
            for &(region, message) in &frame.messages {
                visit(&Item { region, message: Some(message), ..item });
            }
        }
        self.totals.truncate(self.totals.len() - self.track.cursor.counts().len());
    }

    /// Works out what the counters counted in the call that is ending. As in a profile, an event that took
    /// turns on the PMU is scaled up, and one that never had a turn is unknown.
    fn count(&mut self, node: usize) {
        self.counts.clear();
        if self.slots.is_empty() || !self.track.thread.is_counted(node) {
            return;
        }
        let now: &[u64] = self.track.cursor.counts();
        let before: &[u64] = &self.totals[self.totals.len() - now.len()..];
        let rise = |slot: usize| now[slot].wrapping_sub(before[slot]) as f64;
        for (place, counter) in self.slots.iter().enumerate() {
            self.counts.push(counter.and_then(|counter| {
                let [enabled, running] = counter.schedule.map_or([1.0; 2], |it| it.map(rise));
                let took_turns: bool = running < enabled;
                if running == 0.0 || (took_turns && counter.is_on_one_kind_of_core) {
                    return None;
                } else if took_turns || counter.is_sampled {
                    self.doubts.estimated_counters.insert(place);
                }
                Some((rise(counter.slot) * (enabled / running).max(1.0)).round())
            }));
        }
    }

    /// Finds the slices in which the call's time lies, and takes that time from the call of its group
    /// around it.
    fn share_out(&mut self, frame: &Frame, span: [u64; 2], ticks: u64) {
        self.shares.clear();
        let outer = frame.outer.filter(|_| self.reader.kind == Kind::Calls);
        let mut outer: Option<&mut Frame> = outer.map(|it| &mut self.stack[it]);
        outer.iter_mut().for_each(|outer| outer.covered_ticks += ticks);
        let Some(slices) = self.reader.slices else { return };
        if let Some(outer) = outer {
            // A frame's slices are counted from that of its start.
            let first: usize = slices.of(outer.start_ns);
            outer.covered_slices.resize(slices.of(span[1]) - first + 1, 0.0);
            slices.overlaps(span).for_each(|(at, it)| outer.covered_slices[at - first] += it);
        }
        if slices.of(span[0]) < slices.of(span[1]) {
            let covered = frame.covered_slices.iter().chain(std::iter::repeat(&0.0));
            let own = slices.overlaps(span).zip(covered).map(|((at, all), less)| (at, all - less));
            self.shares.extend(own.filter(|it| it.1 > 0.0));
            let all: f64 = self.shares.iter().map(|it| it.1).sum();
            self.shares.iter_mut().for_each(|it| it.1 /= all);
        }
    }
}

fn figures<'a>([duration_ns, self_ns]: [u64; 2], work: CallWork) -> Call<'a> {
    let [flops, bytes] =
        [0, 1].map(|kind| (work.origins[kind] != Origin::Nothing).then_some(work.amounts[kind]));
    Call {
        duration_ns: duration_ns as f64,
        self_ns: self_ns as f64,
        flops,
        bytes,
        ..Call::default()
    }
}

impl Doubts {
    /// A note on each of the job's `counters` that gave an estimate for one of these quantities.
    pub fn estimates(&self, counters: &[String], quantities: &[&Quantity]) -> Vec<String> {
        let is_used = |&&place: &&usize| quantities.iter().any(|it| it.uses_counter(place));
        let note = |&place: &usize| {
            format!(
                "a single call's {} is an estimate, since it was sampled or took turns on the PMU",
                counters[place]
            )
        };
        self.estimated_counters.iter().filter(is_used).map(note).collect()
    }

    /// They are sentences without their full stops.
    pub fn notes(&self) -> impl Iterator<Item = String> + use<> {
        let note = |count: u64, noun: &str, text: &str| {
            (count > 0).then(|| format!("{}: {text}", counted(count, noun)))
        };
        let cut: &str =
            "cut by the edge of the window or of the trace, so that only the time inside is known";
        let notes = [
            note(self.cut_calls, "call", cut),
            note(self.later_polls, "later poll", "each poll of a future counts as a call here"),
            note(self.untimed_messages, "message", "left out, as paused or filtered"),
        ];
        notes.into_iter().flatten()
    }
}
