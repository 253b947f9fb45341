//! A recorder's side of the counters.
//!
//! A thread keeps one running total for each slot, which stands still during a pause. A node takes
//! the totals off its sums when a call begins and adds them when it ends, so open calls need no
//! stack. Counters are read outside the call's two timestamps.

use super::arena::Arena;
use super::buffer::Reader;
use super::node::Node;
use super::sync::{Acquire, Release, Word, fence};
use super::{Recorder, Timeline};
use hpc_timer_counters::{Counters, Plan};
use hpc_timer_data::aggregate::Counted;
use hpc_timer_data::aggregate::Incident;

pub(super) struct Counting {
    counters: Counters,
    /// What the counters said at the last read, and the most that they have said.
    latest: Box<[u64]>,
    highest: Box<[u64]>,
    pub(super) totals: &'static [Word],
    /// Set while this thread itself changes the timeline, having read its counters just before.
    is_settled: bool,
}

/// The counts of one node, which its thread writes while others read.
pub(super) struct Counts {
    /// Odd while the rest changes.
    sequence: Word,
    open: Word,
    sums: &'static [Word],
    /// The thread's.
    totals: &'static [Word],
    /// Under a budget, the calls that stand for the untimed ones, and whether the open call is one.
    samples: Word,
    sample_sums: &'static [Word],
    is_sample: Word,
}

impl Counting {
    pub(super) fn new(plan: &'static Plan, arena: &mut Arena) -> Self {
        let zeros = || vec![0; plan.slots()].into_boxed_slice();
        let mut counting = Self {
            counters: Counters::open(plan),
            latest: zeros(),
            highest: zeros(),
            totals: arena.keep_zeros(plan.slots()),
            is_settled: false,
        };
        counting.read_or_give_up(false);
        counting
    }

    /// Reads the counters, and adds what they have counted since the last read if it is `recorded`.
    /// False if some could not be read.
    #[inline(always)]
    pub(super) fn read(&mut self, recorded: bool) -> bool {
        let all_read: bool = self.counters.read(&mut self.latest);
        for ((total, highest), &latest) in
            self.totals.iter().zip(&mut self.highest).zip(&self.latest)
        {
            // The kernel's and the processor's idea of a group's time can differ a little.
            let rise: u64 = latest.saturating_sub(*highest);
            *highest += rise;
            total.add(if recorded { rise } else { 0 });
        }
        all_read
    }

    #[inline(never)]
    pub(super) fn read_or_give_up(&mut self, recorded: bool) {
        if !self.read(recorded) {
            self.counters.give_up_failing();
        }
    }

    /// The node's counts, which are made at its first call.
    pub(super) fn counts_of(
        &self,
        node: &Node,
        budgeted: bool,
        arena: &mut Arena,
    ) -> &'static Counts {
        node.counts().unwrap_or_else(|| {
            let slots: usize = self.totals.len();
            let counts = Counts {
                sequence: Word::default(),
                open: Word::default(),
                sums: arena.keep_zeros(slots),
                totals: self.totals,
                samples: Word::default(),
                sample_sums: arena.keep_zeros(if budgeted { slots } else { 0 }),
                is_sample: Word::default(),
            };
            let counts: &'static Counts = arena.keep(counts);
            node.rare(arena).counts.set(Some(counts));
            counts
        })
    }
}

impl Counts {
    #[inline(always)]
    pub(super) fn begin(&self, is_sample: bool) {
        self.is_sample.set(is_sample.into());
        self.step(1);
    }

    #[inline(always)]
    pub(super) fn end(&self) {
        self.step(1_u64.wrapping_neg());
    }

    /// `opened` is 1 or -1.
    #[inline(always)]
    fn step(&self, opened: u64) {
        let subtract_totals = |sums: &[Word]| {
            for (sum, total) in sums.iter().zip(self.totals) {
                sum.add(total.get().wrapping_mul(opened).wrapping_neg());
            }
        };
        self.update(|| {
            self.open.add(opened);
            subtract_totals(self.sums);
            if self.is_sample.get() != 0 {
                self.samples.add(u64::from(opened == 1));
                subtract_totals(self.sample_sums);
            }
        });
    }

    #[inline(always)]
    fn update(&self, change: impl FnOnce()) {
        let sequence: u64 = self.sequence.get();
        self.sequence.set(sequence + 1);
        fence(Release);
        change();
        self.sequence.release(sequence + 2);
    }

    /// Forgets what has finished, and restarts what is open at the last read.
    pub(super) fn restart(&self) {
        self.update(|| {
            for (sum, total) in self.sums.iter().zip(self.totals) {
                sum.set(total.get().wrapping_mul(self.open.get()).wrapping_neg());
            }
            [&self.samples, &self.is_sample]
                .into_iter()
                .chain(self.sample_sums)
                .for_each(|it| it.set(0));
        });
    }

    pub(super) fn read(&self, reader: &mut Reader<'_>) -> Counted {
        let so_far = |sums: &[Word], open: u64| -> Vec<u64> {
            let slots = sums.iter().zip(self.totals);
            slots
                .map(|(sum, total)| sum.get().wrapping_add(total.get().wrapping_mul(open)))
                .collect()
        };
        reader.retry(|| {
            let (sequence, open): (u64, u64) = (self.sequence.acquire(), self.open.get());
            let counted = Counted {
                sums: so_far(self.sums, open),
                representatives: self.samples.get(),
                representative_sums: so_far(self.sample_sums, open & self.is_sample.get()),
            };
            fence(Acquire);
            (counted, sequence.is_multiple_of(2) && sequence == self.sequence.get())
        })
    }
}

impl Recorder {
    /// Comes before this thread takes a snapshot or changes the timeline, so that its own open
    /// calls have their counts up to that instant.
    pub(crate) fn settle_counts(&mut self) {
        if self.counting.is_some() {
            self.catch_up();
        }
        if let Some(counting) = &mut self.counting {
            counting.read_or_give_up(self.timeline.paused_at.is_none());
            counting.is_settled = true;
            self.trace_settled_counts();
        }
    }

    /// Comes after it.
    pub(crate) fn unsettle_counts(&mut self) {
        if self.counting.is_some() {
            self.catch_up();
        }
        self.counting.iter_mut().for_each(|counting| counting.is_settled = false);
    }

    /// Nobody read this thread's counters when another changed the timeline, so what they counted
    /// since its last probe cannot be split, and is dropped.
    pub(super) fn interrupt_counts(&mut self, earlier: Timeline) {
        let Some(counting) = &mut self.counting else { return };
        let is_same_course: bool = (earlier.resets, earlier.paused_at, earlier.paused_ticks)
            == (self.timeline.resets, self.timeline.paused_at, self.timeline.paused_ticks);
        if is_same_course {
            return;
        }
        counting.read_or_give_up(false);
        if !counting.is_settled {
            for node in self.stack.frames().iter().filter_map(|frame| frame.node) {
                node.count(Incident::CountsInterrupted, &mut self.arena);
            }
        }
    }

    /// Follows the closing timestamp of the general way out.
    #[inline(never)]
    pub(super) fn end_counts(&mut self, node: &Node) {
        if let Some((counting, counts)) = self.counting.as_mut().zip(node.counts()) {
            counting.read_or_give_up(self.timeline.paused_at.is_none());
            counts.end();
        }
    }

    /// What a site's finished calls have counted, by slot.
    pub(crate) fn counts_of(&self, site: &super::Site) -> Vec<u64> {
        let mut sums: Vec<u64> = vec![0; self.counting.as_ref().map_or(0, |it| it.totals.len())];
        let nodes = self.buffer.nodes().filter(|node| std::ptr::eq(node.site, site));
        for counts in nodes.filter_map(Node::counts) {
            sums.iter_mut()
                .zip(counts.sums)
                .for_each(|(sum, it)| *sum = sum.wrapping_add(it.get()));
        }
        sums
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::clock::Clock;
    use crate::record::{Options, Policy, Recording, Site};
    use hpc_timer_data::aggregate::Limits;
    use std::sync::atomic::AtomicU64;
    use std::time::Instant;

    #[test]
    fn a_reader_gives_up_on_counts_that_stay_in_the_middle_of_a_change_and_says_so() {
        static VALUES: [AtomicU64; 3] = [const { AtomicU64::new(1) }; 3];
        static SITE: Site = Site::named("step", "", 1);
        let plan: &Plan = Box::leak(Box::new(Plan::mock(&["cycles"], &VALUES)));
        let policy = Policy { counters: Some(plan), ..Policy::default() };
        let recording = Recording::new(Clock::Mock(&VALUES[0]), Limits::default(), policy);
        let mut recorder = Recorder::new(Box::leak(Box::new(recording)), 0);
        recorder.enter(&SITE, &Options::default());

        let counts: &Counts = recorder.stack.top().node.and_then(Node::counts).unwrap();
        let Recorder { buffer, recording, timeline, .. } = &recorder;
        let is_torn = || buffer.read(recording, *timeline, None, Instant::now()).torn;
        let before: u64 = counts.sequence.get();
        counts.update(|| assert!(is_torn()));
        assert!(!is_torn() && counts.sequence.get() != before);
    }
}
