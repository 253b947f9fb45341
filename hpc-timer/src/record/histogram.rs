//! A histogram of durations in ticks, which takes memory only for the ranges that occur.
//!
//! An octave has 16 buckets, so the middle of a bucket is within 3.1% of all that it holds.

use super::arena::{Arena, Link};
use super::sync::{AtomicU32, Relaxed};

const BUCKETS_PER_PAGE: usize = 32;
const PAGES: usize = 32;
/// A bucket's number is the exponent and the first four bits of the duration as an `f64`.
const FRACTION_SHIFT: u32 = 48;
const BUCKET_OF_ONE: u64 = 1f64.to_bits() >> FRACTION_SHIFT;

#[derive(Default)]
struct Page([AtomicU32; BUCKETS_PER_PAGE]);

#[derive(Default)]
pub(super) struct Histogram {
    pages: [Link<Page>; PAGES],
    /// Counts in units of `u32::MAX`, for the rare bucket that needs more than 32 bits.
    carry: Link<Histogram>,
}

impl Histogram {
    /// False if `make_room` must come first.
    #[inline(always)]
    pub(super) fn try_count(&self, ticks: u64) -> bool {
        let (page, slot) = place(ticks);
        let Some(page) = self.pages[page].get() else { return false };
        let Some(count) = page.0[slot].load(Relaxed).checked_add(1) else { return false };
        page.0[slot].store(count, Relaxed);
        true
    }

    #[cold]
    pub(super) fn make_room(&self, ticks: u64, arena: &mut Arena) {
        let (page, slot) = place(ticks);
        let count: &AtomicU32 = &self.pages[page].get_or_create(arena).0[slot];
        if count.load(Relaxed) == u32::MAX {
            let carry: &Histogram = self.carry.get_or_create(arena);
            carry.make_room(ticks, arena);
            carry.try_count(ticks);
            count.store(0, Relaxed);
        }
    }

    pub(super) fn clear(&self) {
        let counts = self.pages.iter().filter_map(Link::get).flat_map(|page| &page.0);
        counts.for_each(|count| count.store(0, Relaxed));
        self.carry.get().into_iter().for_each(Histogram::clear);
    }

    /// `(ticks, calls)` for each bucket that holds any. A bucket may come twice.
    pub(super) fn read(&self) -> Vec<(f64, u64)> {
        let mut buckets: Vec<(f64, u64)> = self.carry.get().map(Self::read).unwrap_or_default();
        buckets.iter_mut().for_each(|(_, calls)| *calls = calls.saturating_mul(u32::MAX.into()));
        for (number, page) in self.pages.iter().enumerate() {
            for (slot, count) in page.get().into_iter().flat_map(|page| &page.0).enumerate() {
                match count.load(Relaxed) {
                    0 => {}
                    calls => buckets.push((middle(number * BUCKETS_PER_PAGE + slot), calls.into())),
                }
            }
        }
        buckets
    }
}

/// The page and the slot of a duration. 0 shares the bucket of 1.
#[inline(always)]
fn place(ticks: u64) -> (usize, usize) {
    // As an `i64`, because that converts in one instruction.
    let bits: u64 = ((ticks as i64).max(1) as f64).to_bits();
    let bucket = (bits >> FRACTION_SHIFT).wrapping_sub(BUCKET_OF_ONE) as usize;
    (bucket / BUCKETS_PER_PAGE % PAGES, bucket % BUCKETS_PER_PAGE)
}

/// The value whose relative error is least over the whole ticks in a bucket.
fn middle(bucket: usize) -> f64 {
    let edge = |bucket: usize| f64::from_bits((bucket as u64 + BUCKET_OF_ONE) << FRACTION_SHIFT);
    let (low, high) = (edge(bucket).ceil(), edge(bucket + 1).ceil() - 1.0);
    2.0 * low * high / (low + high)
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn count(histogram: &Histogram, ticks: u64, arena: &mut Arena) {
        histogram.make_room(ticks, arena);
        assert!(histogram.try_count(ticks));
    }

    #[test]
    fn every_duration_reads_back_within_the_bucket_error() {
        let mut arena = Arena::new(Default::default());
        let mut random = fastrand::Rng::with_seed(1);
        let large = (0..2000).map(|_| random.u64(..) >> random.u32(1..50));
        for ticks in (1..300).chain(large) {
            let histogram = Histogram::default();
            count(&histogram, ticks, &mut arena);
            let [(read, 1)] = histogram.read()[..] else { panic!("one call, one bucket") };
            assert!((read / ticks as f64 - 1.0).abs() < 0.0304, "{ticks} read as {read}");
        }
    }

    #[test]
    fn a_bucket_counts_past_32_bits() {
        let mut arena = Arena::new(Default::default());
        let histogram = Histogram::default();
        count(&histogram, 20, &mut arena);
        let (page, slot) = place(20);
        histogram.pages[page].get().unwrap().0[slot].store(u32::MAX - 1, Relaxed);
        for _ in 0..5 {
            count(&histogram, 20, &mut arena);
        }
        assert_eq!(histogram.read(), [(20.0, u64::from(u32::MAX)), (20.0, 4)]);
        histogram.clear();
        assert_eq!(histogram.read(), []);
    }
}
