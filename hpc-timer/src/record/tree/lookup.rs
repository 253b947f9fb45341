//! Finds the node of a call in constant time, in whatever order calls come.
//!
//! Invariant: there is an empty slot after slot `mask`, and after every node. So a search runs
//! straight on, and never wraps.

#![allow(unsafe_code)]

use super::key::Key;
use super::node::Node;

/// This is 2⁶⁴ over the golden ratio. It spreads evenly spaced keys, such as neighbouring sites,
/// evenly.
pub(super) const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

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

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::record::names::Catalog;
    use crate::record::site::Site;
    use crate::record::sync::Lock;
    use crate::record::tree::{Scope, TreeBuilder};
    use hpc_timer_data::aggregate::{Limits, Nesting, PathId};

    /// Makes a node for each site and tag, and puts them all into a table.
    fn table_of(calls: impl Iterator<Item = (&'static Site, Option<String>)>) -> Lookup {
        let catalog = Box::leak(Box::new(Lock::new(Catalog::new(Limits::default()))));
        // SAFETY: the builder is never dropped.
        let tree = Box::leak(Box::new(unsafe { TreeBuilder::new(0, catalog, usize::MAX) }));
        let mut lookup = Lookup::new();
        for (site, tag) in calls {
            let tag = tag.map(|tag| catalog.lock().unwrap().region(site, Some(&tag)));
            let key = Key::new(site, Scope::inside(PathId::MAIN), tag);
            lookup.insert(tree.node(site, key, Nesting::Outermost).unwrap());
        }
        lookup
    }

    fn site() -> &'static Site {
        Box::leak(Box::new(Site::named("step", "", 1)))
    }

    #[test]
    fn nodes_that_crowd_at_the_end_leave_an_empty_slot_after_them() {
        let (scope, mask) = (Scope::inside(PathId::MAIN), Lookup::new().mask);
        let is_last = |site: &&Site| first_slot(Key::new(site, scope, None)) & mask == mask;
        let sites = std::iter::repeat_with(site).take(100_000).filter(is_last);
        let lookup = table_of(sites.take(3).map(|site| (site, None)));
        let taken: Vec<bool> = lookup.slots[mask..].iter().map(Option::is_some).collect();
        assert_eq!(taken, [true, true, true, false]);
    }

    #[test]
    fn the_table_stays_sparse_and_its_nodes_near_their_first_slots() {
        let site = site();
        let Lookup { slots, mask, len } =
            &table_of((0..2000).map(|tag| (site, Some(tag.to_string()))));
        let steps =
            |(at, slot): (usize, &Option<&Node>)| Some(at - (first_slot((*slot)?.key) & mask));
        assert_eq!((*len, *mask), (2000, 8191));
        assert!(slots.iter().enumerate().filter_map(steps).sum::<usize>() < *len);
    }
}
