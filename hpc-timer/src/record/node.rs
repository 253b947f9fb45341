//! A node: the calls that one thread makes through one site from one call path.

use super::Site;
use super::arena::{Arena, Link};
use super::buffer::{Buffer, Reader};
use super::counting::Counts;
use super::key::{Key, Scope};
use super::launch::Ticket;
use super::row::{Row, RowCopy};
use super::sampler::SharedEstimate;
use super::sync::{AtomicI32, Relaxed, Word};
use hpc_timer_data::aggregate::Estimate;
use hpc_timer_data::aggregate::Nesting;
use hpc_timer_data::aggregate::{CallWork, WorkDeclarations};
use hpc_timer_data::aggregate::{Incident, NodeReading};
use hpc_timer_data::aggregate::{PathId, RegionId};

/// Laid out so that a plain call touches only the second and the third cache line.
#[repr(C, align(64))]
pub(crate) struct Node {
    pub(crate) site: &'static Site,
    pub(crate) path: PathId,
    pub(super) region: RegionId,
    pub(crate) nesting: Nesting,
    /// Whether `path` is the caller's own or an ancestor of it.
    pub(crate) folded: bool,
    /// Under a budget: how many more calls to count only or, if negative, to time.
    pub(super) countdown: AtomicI32,
    pub(super) rare: Link<Rare>,
    pub(super) older: Option<&'static Node>,
    /// The `Parent::pass` with which an attached call may take the short way in.
    pub(super) pass: Word,
    /// Calls that were counted but not timed.
    pub(super) untimed: Word,
    pub(super) key: Key,
    /// Of the calls inside these.
    pub(super) inner_scope: Scope,
    /// The outermost open call of this name on this thread.
    pub(super) open_name: &'static Link<Node>,
    pub(super) row: Row,
    /// In a trace: from 1, in the order in which the thread made its nodes.
    pub(crate) number: u32,
}

/// What few nodes need.
#[derive(Default)]
pub(super) struct Rare {
    /// Of the parent that the latest call named.
    pub(super) ticket: Word,
    /// 1 if a parent was on another thread.
    pub(super) crossed: Word,
    /// The most other threads that had joined a parent's call when this one did, itself included.
    pub(super) joined: Word,
    /// The most threads that took part in one of these calls.
    pub(super) width: Word,
    pub(super) coverage: Word,
    pub(super) outlived_ticks: Word,
    pub(super) estimate: SharedEstimate,
    pub(super) counts: Link<Counts>,
    pub(super) incidents: [Word; Incident::ALL.len()],
}

impl Node {
    /// The path of the parent that these calls were attached to.
    #[inline]
    pub(crate) fn parent(&self) -> Option<PathId> {
        self.key.scope.parent()
    }

    /// Such calls read no clock: whatever they take stays on the same path.
    #[inline(always)]
    pub(crate) fn is_directly_recursive(&self) -> bool {
        self.nesting == Nesting::Recursive && self.path == self.key.scope.enclosing()
    }

    /// Of the parent of the latest call, if these calls count for its efficiency.
    pub(super) fn parent_ticket(&self, buffer: &Buffer) -> Option<Ticket> {
        if self.folded || self.nesting == Nesting::Recursive {
            return None;
        }
        let word: &Word =
            if self.key.scope.is_adopted() { &buffer.adopter } else { &self.rare.get()?.ticket };
        Ticket::from_bits(word.acquire())
    }

    fn is_open_untimed(&self) -> bool {
        self.row.start() == 0 && self.open_name.get().is_some_and(|open| std::ptr::eq(open, self))
    }

    #[inline(always)]
    pub(super) fn rare(&self, arena: &mut Arena) -> &'static Rare {
        self.rare.get().unwrap_or_else(|| self.rare.get_or_create(arena))
    }

    #[inline(always)]
    pub(super) fn counts(&self) -> Option<&'static Counts> {
        self.rare.get()?.counts.get()
    }

    #[cold]
    pub(super) fn count(&self, incident: Incident, arena: &mut Arena) {
        self.rare(arena).incidents[incident as usize].add(1);
    }

    pub(super) fn restart(&self, instant: u64) {
        self.row.restart(instant);
        self.untimed.set(u64::from(self.is_open_untimed()));
        self.countdown.store(0, Relaxed);
        if let Some(rare) = self.rare.get() {
            rare.estimate.set(Estimate::default());
            rare.counts.get().into_iter().for_each(Counts::restart);
            if self.row.start() == 0 {
                rare.joined.set(0);
            }
            let sums = [&rare.coverage, &rare.width, &rare.outlived_ticks];
            sums.into_iter().chain(&rare.incidents).for_each(|word| word.set(0));
        }
    }

    pub(super) fn read(&self, reader: &mut Reader<'_>) -> NodeReading {
        let buffer: &Buffer = reader.buffer;
        let ticket = || self.parent_ticket(buffer);
        let ended_parent: Option<Ticket> = ticket().filter(|&it| !reader.launches().is_open(it));
        let (mut copy, now): (RowCopy, u64) = reader.copy(&self.row);
        let open: u64 = copy.reentries + u64::from(copy.start != 0);
        let mut reading = NodeReading { calls: open, open, ..NodeReading::default() };
        reading.dropped_at_once = self.site.is_dropped_at_once();
        reading.crossed = self.rare.get().is_some_and(|rare| rare.crossed.get() != 0);
        if let Some(reset) = reader.unapplied_reset {
            reading.joined = self.rare.get().map_or(0, |rare| rare.joined.get());
            reading.ticks = open.wrapping_mul(now.saturating_sub(copy.start.max(reset)));
            return reading;
        }

        reading.untimed = self.untimed.get();
        reading.calls += copy.finished.count + reading.untimed;
        reading.finished_work = copy.finished_work;
        let so_far: u64 = if copy.start == 0 { 0 } else { now.saturating_sub(copy.start) };
        if self.nesting == Nesting::Recursive {
            reading.ticks = copy.finished.sum.wrapping_add(open.wrapping_mul(now));
        } else {
            self.row.complete(&mut copy);
            reading.ticks = copy.finished.sum.wrapping_add(so_far);
            reading.finished = (copy.finished.count > 0).then_some(copy.finished);
            reading.open |= u64::from(reading.untimed > 0 && self.is_open_untimed());
            reading.open_work = if reading.open > 0 { copy.open_work } else { CallWork::default() };
        }
        if let Some(rare) = self.rare.get() {
            (reading.joined, reading.width) = (rare.joined.get(), rare.width.get());
            reading.outlived_ticks = rare.outlived_ticks.get();
            reading.declarations = WorkDeclarations(rare.coverage.get());
            reading.estimate = rare.estimate.get();
            reading.counted = rare.counts.get().map(|counts| counts.read(reader));
            reading.since_last_timed = reading.estimate.delay_since_mark(now, reading.untimed);
            reading.incidents = rare.incidents.each_ref().map(Word::get);
        }
        if copy.start != 0 && ended_parent.is_some() && ended_parent == ticket() {
            reading.outlived_ticks += so_far;
            reading.incidents[Incident::OutlivedParent as usize] += 1;
        }
        reading
    }
}
