//! The table of open parent calls, which calls on any thread can be attached to.
//!
//! Each such call has a slot, and a [`ParentId`] names the slot and its generation. Closing the
//! call advances the generation. Slots are used again but never freed, so an id can be checked
//! however old it is.

use super::launches::Span;
use crate::record::sync::{AcqRel, Acquire, AtomicBool, AtomicU64, Lock, Relaxed, Release, Word};
use crate::record::tree::{Buffer, Node};
use hpc_timer_data::aggregate::{Nesting, PathId};
use std::num::NonZeroU64;
use std::sync::OnceLock;

const SLOT_BITS: u32 = 16;
const GENERATION_BITS: u32 = 30;
const ID_BITS: u32 = SLOT_BITS + GENERATION_BITS;
const BLOCKS: usize = if cfg!(loom) { 1 } else { (1 << SLOT_BITS) / SLOTS_PER_BLOCK };
const SLOTS_PER_BLOCK: usize = if cfg!(loom) { 2 } else { 64 };

/// A call that others can be attached to. `context()` gives it, and `parent =` takes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parent {
    pub(super) path: PathId,
    /// This is `None` if only the path is known, as when two threads are in the same `parallel`
    /// region.
    pub(super) id: Option<ParentId>,
    pub(super) thread: u64,
}

impl Parent {
    #[inline(always)]
    pub(in crate::record) fn path(&self) -> PathId {
        self.path
    }

    /// Whether the slow path has already attached `node` to this parent. There is then nothing to do
    /// when a further call begins.
    #[inline(always)]
    pub(in crate::record) fn was_checked_for(&self, node: &Node) -> bool {
        node.checked_parent.get() == self.fingerprint()
    }

    /// Whether the parent that `node` was last attached to has ended. It is quicker than
    /// `ParentSlots::is_open`, since the node knows where the slot is.
    #[inline(always)]
    pub(super) fn has_ended_for(node: &Node) -> bool {
        let generation: u64 = (!node.checked_parent.get() & ((1 << ID_BITS) - 1)) >> SLOT_BITS;
        node.parent_state.get().is_some_and(|state| state.load(Acquire) >> 32 != generation)
    }

    /// The id of the parent that `node` was last attached to.
    #[inline(always)]
    pub(super) fn id_for(node: &Node) -> Option<ParentId> {
        ParentId::from_bits(!node.checked_parent.get() & ((1 << ID_BITS) - 1))
    }

    /// Packs this parent's id and thread into one word, which is never 0.
    #[inline(always)]
    pub(super) fn fingerprint(&self) -> u64 {
        !(ParentId::bits(self.id) | self.thread << (ID_BITS + 1))
    }
}

/// Names one parent call, by its slot in the low bits and the slot's generation above them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ParentId(NonZeroU64);

impl ParentId {
    /// Gives the parent of the node's latest call. Recursive calls do not count towards a parent's
    /// efficiency, so for them it gives `None`.
    #[inline]
    pub(in crate::record) fn of_latest_call(node: &Node, buffer: &Buffer) -> Option<Self> {
        if node.folded || node.nesting == Nesting::Recursive {
            return None;
        }
        let is_adopted: bool = node.key.scope.is_adopted();
        let word: &Word = if is_adopted { &buffer.adopter } else { &node.details.get()?.parent_id };
        Self::from_bits(word.acquire())
    }

    pub(super) fn from_bits(bits: u64) -> Option<Self> {
        NonZeroU64::new(bits).map(Self)
    }

    #[inline(always)]
    pub(super) fn bits(id: Option<Self>) -> u64 {
        id.map_or(0, |id| id.0.get())
    }

    pub(super) fn slot(self) -> u16 {
        self.0.get() as u16
    }

    fn generation(self) -> u64 {
        self.0.get() >> SLOT_BITS
    }
}

#[derive(Default)]
#[repr(align(64))]
struct Slot {
    /// The high half is the generation. The low half counts the other threads that have joined the
    /// call.
    state: AtomicU64,
    path: Word,
    thread: Word,
    adopting: AtomicBool,
    span: Span,
}

/// Who takes the outermost regions of other threads.
#[derive(Clone, Copy)]
pub(crate) enum Adopter {
    Nobody,
    One(Parent),
    /// Threads are in `parallel` calls of different paths, and nothing tells which one is meant.
    Ambiguous,
}

impl Adopter {
    #[inline(always)]
    pub(crate) fn parent(self) -> Option<Parent> {
        match self {
            Self::One(parent) => Some(parent),
            Self::Nobody | Self::Ambiguous => None,
        }
    }
}

pub(crate) struct ParentSlots {
    /// Each thread that is inside a `parallel` call adds `1 << ID_BITS` plus the id of its
    /// innermost one. So the high bits count those threads, and if there is only one, the low bits
    /// are its id. This needs no lock.
    adopters: Padded,
    blocks: Box<[OnceLock<Box<[Slot; SLOTS_PER_BLOCK]>>]>,
    pool: Lock<Pool>,
}

#[derive(Default)]
#[repr(align(64))]
struct Padded(AtomicU64);

#[derive(Default)]
struct Pool {
    created: usize,
    free: Vec<u16>,
}

impl ParentSlots {
    pub(crate) fn new() -> Self {
        let blocks = (0..BLOCKS).map(|_| OnceLock::new()).collect();
        Self { adopters: Padded::default(), blocks, pool: Lock::default() }
    }

    #[inline]
    fn slot(&self, number: u16) -> Option<&Slot> {
        let number = usize::from(number);
        Some(&self.blocks.get(number / SLOTS_PER_BLOCK)?.get()?[number % SLOTS_PER_BLOCK])
    }

    /// Gives a slot for the calling thread to keep, or `None` if all are taken.
    #[cold]
    pub(super) fn take_slot(&self) -> Option<u16> {
        let mut pool = self.pool.lock()?;
        pool.free.pop().or_else(|| {
            let number: u16 = pool.created.try_into().ok()?;
            let block = self.blocks.get(pool.created / SLOTS_PER_BLOCK)?;
            block.get_or_init(|| Box::new(std::array::from_fn(|_| Slot::default())));
            pool.created += 1;
            self.slot(number)?.state.store(1 << 32, Relaxed);
            Some(number)
        })
    }

    pub(super) fn return_slots(&self, slots: &mut Vec<u16>) {
        if let Some(mut pool) = self.pool.lock() {
            pool.free.append(slots);
        }
    }

    pub(super) fn open(&self, number: u16, path: PathId, thread: u64) -> Option<ParentId> {
        let slot: &Slot = self.slot(number)?;
        slot.path.release(path.0.into());
        slot.thread.release(thread);
        ParentId::from_bits(slot.state.load(Relaxed) >> 32 << SLOT_BITS | u64::from(number))
    }

    /// Ends a parent call, and gives how many other threads joined it.
    pub(super) fn close(&self, id: ParentId) -> u64 {
        let next: u64 = id.generation() % ((1 << GENERATION_BITS) - 1) + 1;
        let state = self.slot(id.slot()).map_or(0, |slot| slot.state.swap(next << 32, AcqRel));
        u64::from(state as u32)
    }

    /// Gives the word whose high half is the generation of this id's slot.
    pub(super) fn state_of(&self, id: ParentId) -> Option<&AtomicU64> {
        Some(&self.slot(id.slot())?.state)
    }

    #[inline(always)]
    pub(super) fn span_of(&self, id: ParentId) -> Option<&Span> {
        Some(&self.slot(id.slot())?.span)
    }

    #[inline]
    pub(crate) fn is_open(&self, id: ParentId) -> bool {
        self.slot(id.slot()).is_some_and(|it| it.state.load(Acquire) >> 32 == id.generation())
    }

    /// Adds `threads` to those that have joined the call, and gives the total. Gives 0 if the call
    /// has ended.
    pub(super) fn join(&self, id: ParentId, threads: u64) -> u64 {
        let join = |state: u64| (state >> 32 == id.generation()).then_some(state + threads);
        (self.slot(id.slot()).and_then(|it| it.state.fetch_update(Relaxed, Relaxed, join).ok()))
            .map_or(0, |state| u64::from(state as u32) + threads)
    }

    /// Tells that a thread's innermost `parallel` call has changed.
    pub(super) fn replace_adopter(&self, old: Option<ParentId>, new: Option<ParentId>) {
        let mark = |id: Option<ParentId>, adopting: bool| -> u64 {
            let Some(slot) = id.and_then(|id| self.slot(id.slot())) else { return 0 };
            slot.adopting.store(adopting, Release);
            (1 << ID_BITS) + ParentId::bits(id)
        };
        self.adopters.0.fetch_add(mark(new, true).wrapping_sub(mark(old, false)), AcqRel);
    }

    /// Gives a number that changes whenever the answer of `adopter` would. It is 0 while no
    /// `parallel` call is open.
    #[inline(always)]
    pub(super) fn adopters(&self) -> u64 {
        self.adopters.0.load(Acquire)
    }

    pub(super) fn adopter(&self, adopters: u64) -> Adopter {
        let parent = |slot: &Slot, id: Option<ParentId>| Parent {
            path: PathId(slot.path.acquire() as u32),
            thread: slot.thread.acquire(),
            id,
        };
        if adopters >> ID_BITS <= 1 {
            let id: Option<ParentId> = ParentId::from_bits(adopters & ((1 << ID_BITS) - 1));
            // The id is checked after the read, since a closed slot may already hold another path.
            let open =
                |it: ParentId| Some(parent(self.slot(it.slot())?, id)).filter(|_| self.is_open(it));
            return id.and_then(open).map_or(Adopter::Nobody, Adopter::One);
        }
        // Several calls of one path leave no doubt about the path.
        let mut parents =
            (self.blocks.iter().map_while(OnceLock::get).flat_map(|block| block.iter()))
                .filter(|slot| slot.adopting.load(Acquire))
                .map(|slot| parent(slot, None));
        match parents.next() {
            None => Adopter::Nobody,
            Some(first) if parents.all(|other| other.path == first.path) => Adopter::One(first),
            Some(_) => Adopter::Ambiguous,
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn every_slot_can_be_taken_and_those_that_are_returned_again() {
        let slots = ParentSlots::new();
        assert!(std::iter::from_fn(|| slots.take_slot()).eq(0..=u16::MAX));
        slots.return_slots(&mut vec![7]);
        assert_eq!([slots.take_slot(), slots.take_slot()], [Some(7), None]);
    }

    #[test]
    fn the_last_generation_is_followed_by_the_first() {
        let slots = ParentSlots::new();
        let number: u16 = slots.take_slot().unwrap();
        slots.slot(number).unwrap().state.store(((1 << GENERATION_BITS) - 2) << 32, Relaxed);
        let generations = [(); 3].map(|()| {
            let id: ParentId = slots.open(number, PathId::MAIN, 0).unwrap();
            slots.close(id);
            assert!(!slots.is_open(id));
            id.generation()
        });
        assert_eq!(generations, [(1 << GENERATION_BITS) - 2, (1 << GENERATION_BITS) - 1, 1]);
    }

    #[test]
    fn a_fingerprint_is_never_0_and_differs_with_the_id_and_the_thread() {
        let ids = [0, 1, 1 << (ID_BITS - 1)].map(ParentId::from_bits);
        let parents = |id| [0, 1, 2].map(|thread| Parent { path: PathId::MAIN, id, thread });
        let fingerprints = ids.into_iter().flat_map(parents).map(|it| it.fingerprint());
        assert_eq!(std::collections::BTreeSet::from_iter(fingerprints.chain([0])).len(), 10);
    }
}
