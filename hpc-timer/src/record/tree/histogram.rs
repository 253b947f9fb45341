//! A histogram of durations in ticks, which takes memory only for the ranges that occur.
//!
//! Each doubling of the duration has 16 buckets, so the middle of a bucket is within 3.1% of every
//! duration in it.

use super::arena::{Arena, ArenaRef};
use crate::record::sync::{AtomicU32, Relaxed};

const BUCKETS_PER_PAGE: usize = 32;
const PAGES: usize = 26;
/// To find a duration's bucket, add one to it, so that 0 has a bucket too, and convert it to `f64`.
/// The exponent and the first four bits of the fraction are then the bucket's number.
const FRACTION_SHIFT: u32 = 48;
const FIRST_BUCKET: u64 = 1f64.to_bits() >> FRACTION_SHIFT;
/// This is ten days at 5 GHz. Longer durations share its bucket.
const LONGEST: u64 = (1 << (2 * PAGES)) - 2;

#[derive(Default)]
struct Page([AtomicU32; BUCKETS_PER_PAGE]);

#[derive(Default)]
#[repr(C)]
pub(super) struct Histogram {
    pages: [ArenaRef<Page>; PAGES],
    /// Counts in units of `u32::MAX`, for the rare bucket that needs more than 32 bits.
    carry: ArenaRef<Histogram>,
}

impl Histogram {
    /// Counts a duration without allocating. Gives false, and changes nothing, if its page does not
    /// exist yet or its bucket is full.
    #[inline(always)]
    pub(super) fn try_count(&self, ticks: u64) -> bool {
        let (page, slot) = place(ticks);
        let Some(page) = self.pages.get(page).and_then(ArenaRef::get) else { return false };
        let Some(count) = page.0[slot].load(Relaxed).checked_add(1) else { return false };
        page.0[slot].store(count, Relaxed);
        true
    }

    #[inline]
    pub(super) fn count(&self, ticks: u64, arena: &mut Arena<'static>) {
        while !self.try_count(ticks.min(LONGEST)) {
            self.make_room(ticks.min(LONGEST), arena);
        }
    }

    #[cold]
    fn make_room(&self, ticks: u64, arena: &mut Arena<'static>) {
        let (page, slot) = place(ticks);
        let count: &AtomicU32 = &self.pages[page].get_or_create(arena).0[slot];
        if count.load(Relaxed) == u32::MAX {
            self.carry.get_or_create(arena).count(ticks, arena);
            count.store(0, Relaxed);
        }
    }

    pub(super) fn clear(&self) {
        let counts = self.pages.iter().filter_map(ArenaRef::get).flat_map(|page| &page.0);
        counts.for_each(|count| count.store(0, Relaxed));
        self.carry.get().into_iter().for_each(Histogram::clear);
    }

    /// Gives `(ticks, calls)` for each bucket that is not empty. A bucket that has carried comes
    /// twice.
    pub(super) fn read(&self) -> Vec<(f64, u64)> {
        let mut buckets: Vec<(f64, u64)> = self.carry.get().map(Self::read).unwrap_or_default();
        buckets.iter_mut().for_each(|(_, calls)| *calls = calls.saturating_mul(u32::MAX.into()));
        for (number, page) in self.pages.iter().enumerate() {
            let Some(page) = page.get() else { continue };
            for (slot, count) in page.0.iter().enumerate() {
                match count.load(Relaxed) {
                    0 => {}
                    calls => buckets.push((middle(number * BUCKETS_PER_PAGE + slot), calls.into())),
                }
            }
        }
        buckets
    }
}

#[inline(always)]
fn place(ticks: u64) -> (usize, usize) {
    // The ticks go through `i64`, because that converts to `f64` in one instruction.
    let bits: u64 = ((ticks as i64).wrapping_add(1) as f64).to_bits();
    let bucket = (bits >> FRACTION_SHIFT).wrapping_sub(FIRST_BUCKET) as usize;
    (bucket / BUCKETS_PER_PAGE, bucket % BUCKETS_PER_PAGE)
}

/// Gives the value that stands for a bucket: the one whose largest relative error is least.
fn middle(bucket: usize) -> f64 {
    let bits: u64 = FIRST_BUCKET + bucket as u64;
    let edge = |bits: u64| f64::from_bits(bits << FRACTION_SHIFT).ceil() - 1.0;
    let (low, high) = (edge(bits), edge(bits + 1) - 1.0);
    if low == high { low } else { 2.0 * low * high / (low + high) }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn every_duration_reads_back_within_the_bucket_error() {
        let mut arena = Arena::leaked();
        let mut random = fastrand::Rng::with_seed(1);
        let large = (0..2000).map(|_| random.u64(..) >> random.u32(12..50));
        for ticks in (0..300).chain(large) {
            let histogram = Histogram::default();
            histogram.count(ticks, &mut arena);
            let [(read, 1)] = histogram.read()[..] else { panic!("one call, one bucket") };
            assert!((read - ticks as f64).abs() <= 0.0305 * ticks as f64, "{ticks} read as {read}");
        }
    }

    #[test]
    fn a_bucket_counts_past_32_bits() {
        let mut arena = Arena::leaked();
        let histogram = Histogram::default();
        histogram.count(20, &mut arena);
        let (page, slot) = place(20);
        histogram.pages[page].get().unwrap().0[slot].store(u32::MAX - 1, Relaxed);
        for _ in 0..5 {
            histogram.count(20, &mut arena);
        }
        assert_eq!(histogram.read(), [(20.0, u64::from(u32::MAX)), (20.0, 4)]);
        histogram.clear();
        assert_eq!(histogram.read(), []);
    }

    #[test]
    fn a_duration_past_the_last_bucket_shares_it() {
        let mut arena = Arena::leaked();
        let histogram = Histogram::default();
        histogram.count(u64::MAX, &mut arena);
        assert_eq!(histogram.read(), [(middle(PAGES * BUCKETS_PER_PAGE - 1), 1)]);
    }
}
