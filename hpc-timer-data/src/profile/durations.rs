//! The distribution of a set of calls' durations.

#[cfg(feature = "serde")]
use serde::{Deserialize, Serialize};

/// The longest time that is accepted. It is far above 500,000 threads running for a year, and far
/// enough below `u128::MAX` that sums cannot overflow.
#[cfg(feature = "serde")]
pub(super) const MAX_NANOSECONDS: u128 = 1 << 90;

/// The distribution of the durations of one or more finished calls.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Durations {
    /// How many calls there are. It is never 0.
    pub count: u64,
    /// The sum of their durations.
    pub sum_ns: u128,
    /// The shortest duration.
    pub min_ns: u64,
    /// The index of the thread that made the shortest call.
    pub min_thread: usize,
    /// The longest duration.
    pub max_ns: u64,
    /// The index of the thread that made the longest call.
    pub max_thread: usize,
    /// The sum of squared deviations from the mean.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "crate::json::non_negative"))]
    pub deviations_ns2: f64,
    /// Pairs of a duration in nanoseconds and the calls that took about that long, in rising order.
    pub histogram: Vec<(u64, u64)>,
}

impl Durations {
    pub(crate) fn add(&mut self, other: &Self) {
        // This is Chan's formula for combining variances. A plain sum of squares would lose small
        // deviations to rounding.
        let (ours, theirs) = (self.count as f64, other.count as f64);
        let gap = self.sum_ns as f64 / ours - other.sum_ns as f64 / theirs;
        let between = gap * gap * ours * theirs / (ours + theirs);
        self.deviations_ns2 = (self.deviations_ns2 + other.deviations_ns2 + between).min(f64::MAX);
        self.count = self.count.saturating_add(other.count);
        self.sum_ns = self.sum_ns.saturating_add(other.sum_ns);
        if other.min_ns < self.min_ns {
            (self.min_ns, self.min_thread) = (other.min_ns, other.min_thread);
        }
        if other.max_ns > self.max_ns {
            (self.max_ns, self.max_thread) = (other.max_ns, other.max_thread);
        }
        // The buckets are updated in place, because a sum of many runs has far more of them than
        // the next run brings.
        for (bucket, calls) in other.histogram.iter().map(|&(ns, calls)| (on_grid(ns), calls)) {
            match self.histogram.binary_search_by_key(&bucket, |ours| ours.0) {
                Ok(found) => {
                    self.histogram[found].1 = self.histogram[found].1.saturating_add(calls)
                }
                Err(gap) => self.histogram.insert(gap, (bucket, calls)),
            }
        }
    }

    pub(crate) fn mean_ns(&self) -> u128 {
        self.sum_ns / u128::from(self.count)
    }

    pub(crate) fn std_dev_ns(&self) -> f64 {
        (self.deviations_ns2 / self.count as f64).sqrt()
    }

    pub(crate) fn quantile_ns(&self, quantile: f64) -> Option<u64> {
        if quantile == 0.0 {
            Some(self.min_ns)
        } else if quantile == 1.0 {
            Some(self.max_ns)
        } else if (0.0..1.0).contains(&quantile) {
            Some(self.bucket_at(quantile)?.max(self.min_ns).min(self.max_ns))
        } else {
            None
        }
    }

    #[cfg(feature = "serde")]
    fn bucket_at(&self, quantile: f64) -> Option<u64> {
        // hdrhistogram would overflow if the calls added up to more than a `u64` holds.
        self.histogram.iter().try_fold(0u64, |sum, &(_, calls)| sum.checked_add(calls))?;
        let mut histogram = hdrhistogram::Histogram::<u64>::new(2).ok()?;
        for &(nanoseconds, calls) in self.histogram.iter().rev() {
            histogram.record_n(nanoseconds, calls).ok()?;
        }
        Some(on_grid(histogram.value_at_quantile(quantile)))
    }

    /// Without `serde` no profile holds a duration.
    #[cfg(not(feature = "serde"))]
    fn bucket_at(&self, _quantile: f64) -> Option<u64> {
        None
    }
}

/// Sorts `(nanoseconds, calls)` into the buckets that profiles share.
pub(crate) fn histogram(entries: impl Iterator<Item = (u64, u64)>) -> Vec<(u64, u64)> {
    let mut buckets: Vec<(u64, u64)> = entries.map(|(ns, calls)| (on_grid(ns), calls)).collect();
    buckets.sort_unstable();
    buckets.dedup_by(|next, kept| {
        let same = next.0 == kept.0;
        if same {
            kept.1 = kept.1.saturating_add(next.1);
        }
        same
    });
    buckets
}

/// Rounds a duration to the middle of its bucket. There are 128 buckets to each doubling, as in a
/// two-digit `hdrhistogram`. All profiles share this grid whatever their clock's rate, so that
/// merging many does not make a histogram grow.
pub(crate) fn on_grid(nanoseconds: u64) -> u64 {
    match (nanoseconds | 1).ilog2().saturating_sub(7) {
        0 => nanoseconds,
        dropped => (nanoseconds >> dropped << dropped) | 1 << (dropped - 1),
    }
}
