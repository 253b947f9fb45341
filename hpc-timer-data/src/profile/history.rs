//! How a set of calls is spread over the run: the first of them, and the others by slices of time.
//!
//! Slices count from the start of the run, and their widths in one process differ only by doublings.
//! So two histories add up exactly, in any order.

#[cfg(feature = "serde")]
use serde::{Deserialize, Serialize};

/// A history's slices lie within a range of so many. With the first call that makes 64.
pub(crate) const MOST_SLICES: u64 = 63;
/// Widths within this many doublings of each other, 1.4%, come from clocks of one rate.
const SAME_RATE: f64 = 0.02;

/// When the finished calls of a set began, and how long they took. Times count from the start of the
/// run or from the last reset, and leave out pauses.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct History {
    /// The call that began first. It is in no slice. `None` in a step that came after it.
    pub first: Option<FirstCall>,
    /// The width of a slice.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "crate::json::non_negative"))]
    pub width_ns: f64,
    /// For each slice in which calls began, oldest first: how many slices lie before it in the run,
    /// the number of those calls, and the sum of their durations in nanoseconds.
    pub slices: Vec<(u64, u64, u64)>,
}

/// The first call of each process that made one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct FirstCall {
    /// When the earliest of them began.
    pub start_ns: u64,
    /// How many there are: 1, unless runs or ranks were merged.
    pub calls: u64,
    /// The sum of their durations.
    pub sum_ns: u64,
}

/// How often slices must double in width before those with these indexes lie within [`MOST_SLICES`].
pub(crate) fn doublings_to_fit(oldest: u64, newest: u64) -> u32 {
    let fits =
        |&doublings: &u32| (newest >> doublings).saturating_sub(oldest >> doublings) < MOST_SLICES;
    (0..u64::BITS).find(fits).unwrap_or(u64::BITS - 1)
}

/// How many doublings make up the ratio of two widths, if they come from clocks of one rate.
fn doublings_in(ratio: f64) -> Option<f64> {
    Some(ratio.log2().round()).filter(|doublings| (ratio.log2() - doublings).abs() < SAME_RATE)
}

impl History {
    /// Adds other calls of the same processes. Of the two first calls, the later joins the slices.
    pub(crate) fn add(&mut self, other: &Self) {
        let (narrow, wide) = (self.width_ns.min(other.width_ns), self.width_ns.max(other.width_ns));
        // Each process measures the rate a little differently. Taking the longest tick, whichever history
        // has it, keeps the order of adding from showing.
        let width_ns: f64 =
            doublings_in(wide / narrow).map_or(wide, |it| wide.max(narrow * 2_f64.powi(it as i32)));
        let mut slices: Vec<(u64, u64, u64)> =
            self.slices_at(width_ns).chain(other.slices_at(width_ns)).collect();
        self.width_ns = width_ns;
        if let Some((ours, theirs)) = self.first.zip(other.first) {
            let FirstCall { start_ns, calls, sum_ns } = ours.max(theirs);
            slices.push((self.index_of(start_ns), calls, sum_ns));
        }
        self.first = self.first.into_iter().chain(other.first).min();
        self.set_slices(slices, width_ns);
    }

    /// Moves the first call of another process to this history's own, so that a later `add` keeps it
    /// out of the slices. Otherwise each rank's slow start would look like an early slow phase.
    pub(crate) fn take_first_of(&mut self, other: &mut Self) {
        if let Some(ours) = &mut self.first
            && let Some(theirs) = other.first.take()
        {
            ours.start_ns = ours.start_ns.min(theirs.start_ns);
            ours.calls = ours.calls.saturating_add(theirs.calls);
            ours.sum_ns = ours.sum_ns.saturating_add(theirs.sum_ns);
        }
    }

    /// The index of the slice that holds this time.
    pub(super) fn index_of(&self, time_ns: u64) -> u64 {
        (time_ns as f64 / self.width_ns) as u64
    }

    /// How many calls there are, with the first.
    pub(super) fn calls(&self) -> u128 {
        self.counts().map(u128::from).sum()
    }

    fn counts(&self) -> impl Iterator<Item = u64> {
        self.slices.iter().map(|slice| slice.1).chain(self.first.map(|first| first.calls))
    }

    /// The slices, with the indexes that they have on a grid that is at least as wide. Where the clocks'
    /// rates differ, a slice goes whole to where its middle falls.
    pub(super) fn slices_at(&self, width_ns: f64) -> impl Iterator<Item = (u64, u64, u64)> {
        let ratio: f64 = width_ns / self.width_ns;
        let doublings: Option<f64> = doublings_in(ratio);
        self.slices.iter().map(move |&(index, calls, sum_ns)| {
            let index: u64 = match doublings {
                Some(doublings) => index.checked_shr(doublings as u32).unwrap_or(0),
                None => ((index as f64 + 0.5) / ratio) as u64,
            };
            (index, calls, sum_ns)
        })
    }

    /// Takes slices in any order, and widens them until they fit.
    fn set_slices(&mut self, mut slices: Vec<(u64, u64, u64)>, width_ns: f64) {
        slices.sort_by_key(|slice| slice.0);
        let ends = slices.first().zip(slices.last());
        let doublings: u32 =
            ends.map_or(0, |(oldest, newest)| doublings_to_fit(oldest.0, newest.0));
        slices.iter_mut().for_each(|slice| slice.0 >>= doublings);
        slices.dedup_by(|next, kept| {
            let same: bool = next.0 == kept.0;
            if same {
                (kept.1, kept.2) = (kept.1.saturating_add(next.1), kept.2.saturating_add(next.2));
            }
            same
        });
        (self.slices, self.width_ns) = (slices, width_ns * (1_u64 << doublings) as f64);
    }

    /// What is wrong with a history that was read from a file, if anything. It belongs to a set of
    /// `all_calls`.
    #[cfg(feature = "serde")]
    pub(super) fn fault(&self, all_calls: u64) -> Option<&'static str> {
        let ends = self.slices.first().zip(self.slices.last());
        let end_ns: f64 = ends.map_or(1.0, |(_, newest)| newest.0 as f64 + 1.0) * self.width_ns;
        if self.width_ns < 1.0 || end_ns > super::durations::MAX_NANOSECONDS as f64 {
            Some("its history is absurdly fine or absurdly long")
        } else if !self.slices.is_sorted_by(|a, b| a.0 < b.0) {
            Some("its history is out of order")
        } else if ends.is_some_and(|(oldest, newest)| newest.0 - oldest.0 >= MOST_SLICES) {
            Some("its history has too many slices")
        } else if self.counts().any(|calls| calls == 0) {
            Some("its history has a slice of no call")
        } else if self.calls() > all_calls.into() {
            Some("its history has more calls than it has")
        } else {
            None
        }
    }
}
