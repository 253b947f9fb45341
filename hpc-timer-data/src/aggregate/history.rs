//! How one node's calls are spread over the run, in ticks, and its conversion to nanoseconds.

use super::units::TickRate;
use crate::profile::history::{self, FirstCall, History, MOST_SLICES};

/// A number of finished calls, and their time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// How many calls were timed.
    pub timed: u64,
    /// The sum of their durations.
    pub ticks: u64,
    /// How many more were only counted.
    pub untimed: u64,
}

impl Tally {
    /// The calls of both.
    pub fn plus(self, other: Self) -> Self {
        Self {
            timed: self.timed.wrapping_add(other.timed),
            ticks: self.ticks.wrapping_add(other.ticks),
            untimed: self.untimed.wrapping_add(other.untimed),
        }
    }

    /// These calls without a `part` of them.
    pub fn less(self, part: Self) -> Self {
        Self {
            timed: self.timed.saturating_sub(part.timed),
            ticks: self.ticks.saturating_sub(part.ticks),
            untimed: self.untimed.saturating_sub(part.untimed),
        }
    }
}

/// The calls that began in one slice of the run. An untimed call counts for the slice of the last
/// timed one before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SliceReading {
    /// How many slices lie between the origin and this one.
    pub index: u64,
    /// The calls.
    pub tally: Tally,
}

/// When one node's finished calls began. Times are in ticks since the origin, which is the start of
/// the run or the last reset.
#[derive(Clone, Debug, PartialEq)]
pub struct HistoryReading {
    /// The start and the duration of the first call.
    pub first: Option<[u64; 2]>,
    /// A slice is `1 << shift` ticks wide.
    pub shift: u32,
    /// The slices in which the later calls began, oldest first.
    pub slices: Vec<SliceReading>,
}

impl Default for HistoryReading {
    fn default() -> Self {
        Self { first: None, shift: Self::FINEST_SHIFT, slices: Vec::new() }
    }
}

impl HistoryReading {
    /// Closing a slice takes a probe off its fast path. Slices of at least so many ticks, about 20 µs
    /// on x86, keep that rare from the start.
    pub const FINEST_SHIFT: u32 = 16;

    /// The least shift, from `shift` up, at which two times lie within the slices that a history keeps.
    pub fn shift_to_fit(shift: u32, earliest: u64, latest: u64) -> u32 {
        shift + history::doublings_to_fit(earliest >> shift, latest >> shift)
    }

    /// The ticks from `origin` to `tick`, or 0 if the clock has stepped back. The origin may have
    /// wrapped, since a clock can start later than the run.
    pub fn since_origin(tick: u64, origin: u64) -> u64 {
        (tick.wrapping_sub(origin) as i64).max(0) as u64
    }

    /// Adds the node's next call, as the recorder would have.
    pub fn push(&mut self, start: u64, ticks: u64) {
        if self.first.is_none() {
            self.first = Some([start, ticks]);
            return;
        }
        let tally = Tally { timed: 1, ticks, untimed: 0 };
        match self.slices.last_mut() {
            Some(open) if start >> self.shift <= open.index => open.tally = open.tally.plus(tally),
            _ => self.slices.push(SliceReading { index: start >> self.shift, tally }),
        }
        let doublings: u32 = history::doublings_to_fit(self.slices[0].index, start >> self.shift);
        if doublings > 0 {
            self.shift += doublings;
            self.slices.iter_mut().for_each(|slice| slice.index >>= doublings);
            self.slices.dedup_by(|next, kept| {
                (next.index == kept.index)
                    .then(|| kept.tally = kept.tally.plus(next.tally))
                    .is_some()
            });
        }
    }

    /// `untimed_ticks` is the estimate for the calls that a budget only counted. It is shared out
    /// among the slices as if each one's untimed calls were like its timed ones. `rate` converts the
    /// calls' starts, and `of_lengths` their lengths.
    pub(super) fn convert(
        &self,
        untimed_ticks: u64,
        rate: TickRate,
        of_lengths: TickRate,
    ) -> Option<History> {
        let [start, first_ticks] = self.first?;
        let guess =
            |it: &Tally| it.untimed as f64 * it.ticks.max(1) as f64 / it.timed.max(1) as f64;
        let all_guesses: f64 = self.slices.iter().map(|slice| guess(&slice.tally)).sum();
        // Converting the running sum, and not each slice, makes the slices add up to the node's time.
        let (mut timed_ticks, mut guessed): (u64, f64) = (first_ticks, 0.0);
        let mut converted: u64 = of_lengths.nanoseconds(first_ticks) as u64;
        let first =
            FirstCall { start_ns: rate.nanoseconds(start) as u64, calls: 1, sum_ns: converted };
        let slices = self.slices.iter().take(MOST_SLICES as usize).map(|slice| {
            timed_ticks = timed_ticks.saturating_add(slice.tally.ticks);
            guessed += guess(&slice.tally);
            let share: f64 = if all_guesses > 0.0 { guessed / all_guesses } else { 0.0 };
            let ticks: u64 = timed_ticks.saturating_add((share * untimed_ticks as f64) as u64);
            let before: u64 =
                std::mem::replace(&mut converted, of_lengths.nanoseconds(ticks) as u64);
            let calls: u64 = slice.tally.timed.saturating_add(slice.tally.untimed);
            (slice.index, calls, converted.saturating_sub(before))
        });
        let width_ns: f64 = rate.per_tick() * (1_u64 << self.shift) as f64;
        Some(History { first: Some(first), width_ns, slices: slices.collect() })
    }
}
