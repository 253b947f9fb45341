//! A ring of records in the layout of perf_event_open(2), with one writer and one reader.
//!
//! The head and the tail count all the bytes that were ever written and read. A record is whole words, of
//! which the first gives its kind and its length.

use super::record::Record;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const WORD: u64 = 8;
const LOST: u32 = 2;
const THROTTLED: u32 = 5;
const SAMPLE: u32 = 9;
const SWITCH: u32 = 14;
/// This kind is our own. The kernel's are small numbers.
const TIMER_SAMPLE: u32 = 0x4000;
const SWITCHED_OUT: u16 = 1 << 13;
const PREEMPTED: u16 = 1 << 14;

#[derive(Clone, Copy)]
pub(super) struct Ring<'a> {
    pub(super) head: &'a AtomicU64,
    pub(super) tail: &'a AtomicU64,
    /// Their number is a power of two.
    pub(super) words: &'a [AtomicU64],
}

impl Ring<'_> {
    pub(super) fn bytes(self) -> u64 {
        self.words.len() as u64 * WORD
    }

    /// Gives the unread records up to `end`, which was once the head, and frees their room.
    pub(super) fn read(self, end: u64, mut take: impl FnMut(Record)) {
        let mut at: u64 = self.tail.load(Relaxed);
        while at < end {
            let field = |index: u64| self.word(at + index * WORD).load(Relaxed);
            let [k0, k1, k2, k3, m0, m1, l0, l1] = field(0).to_ne_bytes();
            let marks: u16 = u16::from_ne_bytes([m0, m1]);
            match u32::from_ne_bytes([k0, k1, k2, k3]) {
                SAMPLE => take(Record::Sample { address: field(1), periods: 1 }),
                TIMER_SAMPLE => take(Record::Sample { address: field(1), periods: field(2) }),
                SWITCH if marks & SWITCHED_OUT == 0 => take(Record::Returned { at_ns: field(1) }),
                SWITCH => {
                    take(Record::Left { at_ns: field(1), is_preempted: marks & PREEMPTED != 0 })
                }
                LOST => take(Record::Lost(field(2))),
                // The kernel skips samples until its next tick, and does not say how many.
                THROTTLED => take(Record::Lost(1)),
                _ => {}
            }
            at += u64::from(u16::from_ne_bytes([l0, l1])).max(WORD);
        }
        self.tail.store(at, Release);
    }

    /// Gives false if the ring is full. This is async-signal-safe.
    pub(super) fn write_sample(self, address: u64, periods: u64) -> bool {
        const BYTES: u16 = 24;
        let (head, tail) = (self.head.load(Relaxed), self.tail.load(Acquire));
        let has_room: bool = head.wrapping_sub(tail) <= self.bytes() - u64::from(BYTES);
        if has_room {
            let ([k0, k1, k2, k3], [l0, l1]) = (TIMER_SAMPLE.to_ne_bytes(), BYTES.to_ne_bytes());
            let first: u64 = u64::from_ne_bytes([k0, k1, k2, k3, 0, 0, l0, l1]);
            for (index, word) in (0..).zip([first, address, periods]) {
                self.word(head + index * WORD).store(word, Relaxed);
            }
            self.head.store(head + u64::from(BYTES), Release);
        }
        has_room
    }

    fn word(&self, at: u64) -> &AtomicU64 {
        &self.words[(at / WORD) as usize & (self.words.len() - 1)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_come_back_in_order_around_the_end_and_a_full_ring_refuses_more() {
        let (head, tail, words) =
            (AtomicU64::new(0), AtomicU64::new(0), <[AtomicU64; 16]>::default());
        let ring = Ring { head: &head, tail: &tail, words: &words };
        for round in 0..7 {
            let written = (0..9).filter(|it| ring.write_sample(100 * round + it, it + 1)).count();
            assert_eq!(written, 5);
            let mut read = Vec::new();
            ring.read(head.load(Relaxed), |record| read.push(record));
            let expected =
                (0..5).map(|it| Record::Sample { address: 100 * round + it, periods: it + 1 });
            assert_eq!(read, Vec::from_iter(expected));
        }
    }
}
