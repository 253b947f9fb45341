//! Finds the node of a call in constant time, in whatever order calls come.
//!
//! Invariant: there is an empty slot after slot `mask`, and after every node. So a search runs
//! straight on, and never wraps.

#![allow(unsafe_code)]

use super::key::Key;
use super::node::Node;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// 2⁶⁴ over the golden ratio. It spreads evenly spaced keys, such as neighbouring sites, evenly.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// An open-addressed table, so sparse that the first slot is nearly always right.
pub(super) struct Lookup {
    slots: Vec<Option<&'static Node>>,
    mask: usize,
    len: usize,
}

impl Lookup {
    pub(super) fn new() -> Self {
        Self::with_slots(1024)
    }

    fn with_slots(count: usize) -> Self {
        Self { slots: vec![None; count + 1], mask: count - 1, len: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(super) fn find(&self, key: Key) -> Option<&'static Node> {
        let first: *const Option<&'static Node> =
            self.slots.as_ptr().wrapping_add(first_slot(key) & self.mask);
        // SAFETY: by the invariant, the search meets an empty slot before the end.
        (0..).map_while(|step| unsafe { *first.add(step) }).find(|node| key.matches(&node.key))
    }

    pub(super) fn insert(&mut self, node: &'static Node) {
        if self.len * 4 > self.mask {
            let old: Self = std::mem::replace(self, Self::with_slots(2 * (self.mask + 1)));
            old.slots.iter().flatten().for_each(|node| self.insert(node));
        }
        let mut at: usize = first_slot(node.key) & self.mask;
        while self.slots[at].is_some() {
            at += 1;
        }
        if at + 1 == self.slots.len() {
            self.slots.reserve_exact(1);
            self.slots.push(None);
        }
        self.slots[at] = Some(node);
        self.len += 1;
    }
}

#[inline(always)]
fn first_slot(key: Key) -> usize {
    (key.digest().wrapping_mul(SPREAD) >> 40) as usize
}

/// A map for keys that no adversary chooses.
pub(super) type QuickMap<K, V> = HashMap<K, V, BuildHasherDefault<QuickHasher>>;

#[derive(Clone, Default)]
pub(super) struct QuickHasher(u64);

impl Hasher for QuickHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            self.write_u64(chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        }
    }

    #[inline]
    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        let product: u128 = u128::from(self.0 ^ word) * u128::from(SPREAD);
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::clock::Clock;
    use crate::record::{Options, Policy, Recorder, Recording, Site};
    use hpc_timer_data::aggregate::Limits;
    use std::collections::BTreeSet;
    use std::hash::BuildHasher;
    use std::sync::atomic::AtomicU64;

    fn recorder() -> Recorder {
        static TICKS: AtomicU64 = AtomicU64::new(1);
        let recording = Recording::new(Clock::Mock(&TICKS), Limits::default(), Policy::default());
        Recorder::new(Box::leak(Box::new(recording)), 0)
    }

    fn site() -> &'static Site {
        Box::leak(Box::new(Site::named("step", "", 1)))
    }

    fn call(recorder: &mut Recorder, site: &'static Site, tag: Option<&str>) {
        let call = recorder.enter(site, &Options { tag, ..Options::default() }).unwrap();
        recorder.exit(call, None);
    }

    #[test]
    fn nodes_that_crowd_at_the_end_leave_an_empty_slot_after_them() {
        let mut recorder = recorder();
        let (scope, mask) = (recorder.stack.top().scope, recorder.lookup.mask);
        let is_last = |site: &&Site| first_slot(Key::new(site, scope, None)) & mask == mask;
        let sites = std::iter::repeat_with(site).take(100_000).filter(is_last);
        sites.take(3).for_each(|site| call(&mut recorder, site, None));
        let taken: Vec<bool> = recorder.lookup.slots[mask..].iter().map(Option::is_some).collect();
        assert_eq!(taken, [true, true, true, false]);
    }

    #[test]
    fn the_table_stays_sparse_and_its_nodes_near_their_first_slots() {
        let (mut recorder, site) = (recorder(), site());
        (0..2000).for_each(|tag| call(&mut recorder, site, Some(&tag.to_string())));
        let Lookup { slots, mask, len } = &recorder.lookup;
        let steps =
            |(at, slot): (usize, &Option<&Node>)| Some(at - (first_slot((*slot)?.key) & mask));
        assert_eq!((*len, *mask), (2000, 8191));
        assert!(slots.iter().enumerate().filter_map(steps).sum::<usize>() < *len);
    }

    #[test]
    fn like_keys_of_every_kind_hash_apart() {
        let hasher = BuildHasherDefault::<QuickHasher>::default();
        let hashes = (1..=1000_u32).flat_map(|number| {
            let (text, address) = (format!("level {number}"), (number as usize) << 12);
            [hasher.hash_one(number), hasher.hash_one(address), hasher.hash_one(text)]
        });
        assert_eq!(hashes.collect::<BTreeSet<u64>>().len(), 3000);
    }
}
