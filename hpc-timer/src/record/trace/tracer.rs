//! Encodes one thread's events, as `docs/trace-format.md` describes.

use super::event_buffer::{Appender, EventBuffer};
use crate::record::stack::CallId;
use crate::record::sync::Word;
use hpc_timer_data::aggregate::CallWork;
use hpc_timer_data::trace::definitions::WorkOrigin;
use hpc_timer_data::trace::events::{code, float_field, head, other_head};
use std::sync::Arc;

/// A sync event lists this many of the open calls, outermost first.
const MOST_SYNCED_CALLS: usize = 32;
/// A thread flushes whenever it has made this many new nodes. Their definitions would otherwise pile up,
/// and hold up some later region for a long time.
const NODES_BETWEEN_FLUSHES: u32 = 4096;

pub(crate) struct Tracer {
    appender: Appender,
    /// The tick of the latest event. Times never go back in a trace.
    time: u64,
    /// The work that was last written for each node in this segment, and which nodes have any.
    work: Vec<CallWork>,
    working_nodes: Vec<u32>,
    /// The counters' totals as they were last written, by slot.
    counts: Vec<u64>,
    /// How many sync events there have been.
    syncs: u64,
    /// The open calls that the last sync event listed, each with the number of the first sync event
    /// that listed it.
    synced_calls: Vec<(CallId, u64)>,
    /// The number of the node whose first call brings a flush.
    flushing_node: u32,
}

/// An event that is stored, but not yet published.
pub(crate) struct Draft {
    units: u32,
    now: u64,
}

impl Tracer {
    pub(crate) fn new(buffer: EventBuffer) -> Self {
        let (work, working_nodes, counts, synced_calls) = Default::default();
        let appender = Appender::new(buffer);
        let flushing_node: u32 = NODES_BETWEEN_FLUSHES;
        Self {
            appender,
            time: 0,
            work,
            working_nodes,
            counts,
            syncs: 0,
            synced_calls,
            flushing_node,
        }
    }

    pub(crate) fn events(&self) -> &Arc<EventBuffer> {
        self.appender.buffer()
    }

    #[inline(always)]
    pub(crate) fn is_segment_full(&self) -> bool {
        self.appender.is_segment_full()
    }

    /// Whether the call of this node should bring a flush, since so many nodes are new.
    pub(crate) fn is_flush_due_at(&mut self, node: u32) -> bool {
        let is_due: bool = node >= self.flushing_node;
        if is_due {
            self.flushing_node = node.saturating_add(NODES_BETWEEN_FLUSHES);
        }
        is_due
    }

    /// Gives false if the buffer has no room for another segment, and so must be flushed.
    pub(crate) fn try_begin_segment(&mut self) -> bool {
        let has_room: bool = self.appender.has_room_for_a_segment();
        if has_room {
            self.appender.begin_segment();
        }
        has_room
    }

    /// Starts again at the front of the buffer, once the sink has taken all its events.
    pub(crate) fn empty_buffer(&mut self) {
        self.appender.start_again();
    }

    /// Stores an entry for the fast path, which then calls `commit`. If it fails, nothing has changed.
    #[inline(always)]
    pub(crate) fn draft_enter(&mut self, node: u32, now: u64) -> Option<Draft> {
        let (first, ticks) = (u64::from(node) << 2 | head::ENTER, now.wrapping_sub(self.time));
        match first < 0x8000 {
            true => self.draft([first, ticks], false, now),
            false => self.draft([first & 0x7fff, first >> 15, ticks], true, now),
        }
    }

    /// Does as `draft_enter` for an exit. Work that differs from that of the node's last call is
    /// written even if the draft then fails. The slow path would write it too, and now need not.
    #[inline(always)]
    pub(crate) fn draft_exit(
        &mut self,
        node: u32,
        work: Option<&CallWork>,
        now: u64,
    ) -> Option<Draft> {
        let kind: u64 = match work.filter(|work| !work.is_nothing()) {
            Some(work) => {
                let earlier: &mut CallWork = self.work.get_mut(node as usize)?;
                if earlier != work {
                    // A node's first work in a segment must join a list, which may have to grow.
                    if earlier.is_nothing() || self.appender.is_segment_full() {
                        return None;
                    }
                    let earlier: CallWork = std::mem::replace(earlier, *work);
                    self.write_work(work, &earlier);
                }
                head::EXIT_WITH_WORK
            }
            None => head::EXIT,
        };
        self.draft([now.wrapping_sub(self.time) << 2 | kind], false, now)
    }

    #[inline(always)]
    fn draft<const N: usize>(
        &mut self,
        parts: [u64; N],
        is_first_split: bool,
        now: u64,
    ) -> Option<Draft> {
        self.appender.store_short(parts, is_first_split).map(|()| Draft { units: N as u32, now })
    }

    #[inline(always)]
    pub(crate) fn commit(&mut self, draft: Draft) {
        self.time = draft.now;
        self.appender.publish(1, draft.units);
    }

    /// Moves the time on, and gives the ticks since the latest event.
    fn advance(&mut self, now: u64) -> u64 {
        let ticks: u64 = now.saturating_sub(self.time);
        self.time += ticks;
        ticks
    }

    /// Nodes are numbered from 1, and 0 stands for a flush.
    pub(crate) fn enter(&mut self, node: u32, now: u64) {
        let ticks: u64 = self.advance(now);
        self.appender.append(u64::from(node != 0), |pen| {
            pen.put(u64::from(node) << 2 | head::ENTER);
            pen.put(ticks);
        });
    }

    /// Records a flush, which starts no sooner than the latest event. Gives the ticks that it took.
    pub(crate) fn flushed(&mut self, start: u64, now: u64) -> u64 {
        let start: u64 = start.min(now).max(self.time);
        self.enter(0, start);
        self.end(0, head::EXIT, now);
        self.time - start
    }

    fn end(&mut self, events: u64, kind: u64, now: u64) {
        let ticks: u64 = self.advance(now);
        self.appender.append(events, |pen| pen.put(ticks << 2 | kind));
    }

    /// Writes an exit. Its work is written only if it differs from that of the node's last call in
    /// this segment.
    pub(crate) fn exit(&mut self, node: u32, work: &CallWork, now: u64) {
        if work.is_nothing() {
            return self.end(1, head::EXIT, now);
        }
        if self.work.len() <= node as usize {
            self.work.resize(node as usize + 1, CallWork::default());
        }
        let earlier: CallWork = std::mem::replace(&mut self.work[node as usize], *work);
        if earlier != *work {
            self.working_nodes.extend(earlier.is_nothing().then_some(node));
            self.write_work(work, &earlier);
        }
        self.end(1, head::EXIT_WITH_WORK, now);
    }

    /// Writes work that differs from the node's `earlier` one. Most of a trace's cost is its bytes, so
    /// whole amounts have a short form.
    #[inline(always)]
    fn write_work(&mut self, CallWork { amounts, origins }: &CallWork, earlier: &CallWork) {
        // Amounts are never negative, and the processor converts signed numbers more quickly.
        let whole: [i64; 2] = amounts.map(|amount| amount as i64);
        if *origins == earlier.origins && whole.map(|it| it as f64) == *amounts {
            let has_new_bytes: bool = amounts[1] != earlier.amounts[1];
            return self.appender.append(
                0,
                #[inline(always)]
                |pen| {
                    pen.put(other_head(code::WHOLE_WORK, 1 + usize::from(has_new_bytes)));
                    pen.put(whole[0] as u64);
                    if has_new_bytes {
                        pen.put(whole[1] as u64);
                    }
                },
            );
        }
        let origin = |kind: usize| WorkOrigin::from(origins[kind]) as u64;
        self.appender.append(
            0,
            #[inline(always)]
            |pen| {
                pen.put(other_head(code::WORK, 3));
                pen.put(origin(1) << 2 | origin(0));
                pen.put(float_field(amounts[0]));
                pen.put(float_field(amounts[1]));
            },
        );
    }

    /// Writes how much each of the counters' totals has risen, if any has.
    pub(crate) fn counts(&mut self, totals: &[Word]) {
        self.counts.resize(totals.len(), 0);
        if totals.iter().zip(&self.counts).any(|(total, written)| total.get() != *written) {
            self.appender.append(0, |pen| {
                pen.put(other_head(code::COUNTS, totals.len()));
                for (total, written) in totals.iter().map(Word::get).zip(&mut self.counts) {
                    pen.put(total.wrapping_sub(std::mem::replace(written, total)));
                }
            });
        }
    }

    /// Writes an event whose first field is its time. `events` is what it adds to the count of events.
    pub(crate) fn timed_event(&mut self, events: u64, code: u64, now: u64, fields: &[u64]) {
        const MOST_FIELDS: usize = 9;
        let mut all: [u64; MOST_FIELDS] = [self.advance(now); MOST_FIELDS];
        all[1..].iter_mut().zip(fields).for_each(|(place, field)| *place = *field);
        self.other(events, code, &all[..MOST_FIELDS.min(1 + fields.len())]);
    }

    fn other(&mut self, events: u64, code: u64, fields: &[u64]) {
        self.appender.append(events, |pen| {
            pen.put(other_head(code, fields.len()));
            fields.iter().for_each(|&field| pen.put(field));
        });
    }

    /// Writes the first event of a segment, from which a reader can go on after a damaged block.
    /// `open` has the open calls with their nodes, outermost first.
    pub(crate) fn sync(&mut self, resets: u64, mut open: impl Iterator<Item = (CallId, u32)>) {
        self.syncs += 1;
        for node in self.working_nodes.drain(..) {
            self.work[node as usize] = CallWork::default();
        }
        let earlier: Vec<(CallId, u64)> = std::mem::take(&mut self.synced_calls);
        let mut calls: Vec<u64> = Vec::new();
        for (depth, (call, node)) in open.by_ref().take(MOST_SYNCED_CALLS).enumerate() {
            let since: u64 =
                earlier.get(depth).filter(|it| it.0 == call).map_or(self.syncs, |it| it.1);
            self.synced_calls.push((call, since));
            calls.extend([node.into(), since]);
        }
        let [listed, unlisted, slots] = [self.synced_calls.len(), open.count(), self.counts.len()];
        let state =
            [0, self.time, self.syncs, resets, listed as u64, unlisted as u64, slots as u64];
        self.other(0, code::SYNC, &[&state[..], &calls, &self.counts].concat());
    }
}
