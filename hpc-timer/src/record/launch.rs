//! Launches: open calls that regions on other threads can be attached to.
//!
//! A launch lives in a slot, and a ticket names the slot and its generation. Slots are reused but
//! never freed, so a ticket can be checked however old it is.

use super::sync::{AcqRel, Acquire, AtomicBool, AtomicU64, Lock, Relaxed, Release, Word};
use hpc_timer_data::aggregate::PathId;
use std::num::NonZeroU64;
use std::sync::OnceLock;

const SLOT_BITS: u32 = 16;
const GENERATION_BITS: u32 = 30;
const TICKET_BITS: u32 = SLOT_BITS + GENERATION_BITS;
const BLOCKS: usize = if cfg!(loom) { 1 } else { (1 << SLOT_BITS) / SLOTS_PER_BLOCK };
const SLOTS_PER_BLOCK: usize = if cfg!(loom) { 2 } else { 64 };

/// What `context()` gives, and `parent =` takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parent {
    pub(super) path: PathId,
    /// `None` where the path is known but the call is not.
    pub(super) ticket: Option<Ticket>,
    pub(super) thread: u64,
}

impl Parent {
    /// The same for calls under this parent, until the next change is announced. Never 0.
    #[inline(always)]
    pub(super) fn pass(&self, stamp: u64) -> u64 {
        !(Ticket::bits(self.ticket) | stamp << (TICKET_BITS + 1))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Ticket(NonZeroU64);

impl Ticket {
    pub(super) fn from_bits(bits: u64) -> Option<Self> {
        NonZeroU64::new(bits).map(Self)
    }

    #[inline(always)]
    pub(super) fn bits(ticket: Option<Self>) -> u64 {
        ticket.map_or(0, |ticket| ticket.0.get())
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
    /// The generation, and in the low half how many other threads have joined it.
    state: AtomicU64,
    path: Word,
    thread: Word,
    adopting: AtomicBool,
}

/// Who takes the outermost regions of other threads.
#[derive(Clone, Copy, Default)]
pub(super) enum Adopter {
    #[default]
    Nobody,
    One(Parent),
    Ambiguous,
}

impl Adopter {
    #[inline(always)]
    pub(super) fn parent(self) -> Option<Parent> {
        match self {
            Self::One(parent) => Some(parent),
            Self::Nobody | Self::Ambiguous => None,
        }
    }
}

pub(super) struct Launches {
    /// The sum, over threads, of `1 << TICKET_BITS` plus the ticket of the innermost `parallel`
    /// call. With one such thread it is the ticket itself, and no lock is needed to keep it.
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

impl Launches {
    pub(super) fn new() -> Self {
        let blocks = (0..BLOCKS).map(|_| OnceLock::new()).collect();
        Self { adopters: Padded::default(), blocks, pool: Lock::default() }
    }

    #[inline]
    fn slot(&self, number: u16) -> Option<&Slot> {
        let number = usize::from(number);
        Some(&self.blocks.get(number / SLOTS_PER_BLOCK)?.get()?[number % SLOTS_PER_BLOCK])
    }

    /// A slot for the calling thread to keep; `None` when all are taken.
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

    pub(super) fn open(&self, number: u16, path: PathId, thread: u64) -> Option<Ticket> {
        let slot: &Slot = self.slot(number)?;
        slot.path.release(path.0.into());
        slot.thread.release(thread);
        Ticket::from_bits(slot.state.load(Relaxed) >> 32 << SLOT_BITS | u64::from(number))
    }

    /// Gives how many other threads joined.
    pub(super) fn close(&self, ticket: Ticket) -> u64 {
        let next: u64 = ticket.generation() % ((1 << GENERATION_BITS) - 1) + 1;
        let state = self.slot(ticket.slot()).map_or(0, |slot| slot.state.swap(next << 32, AcqRel));
        u64::from(state as u32)
    }

    #[inline]
    pub(super) fn is_open(&self, ticket: Ticket) -> bool {
        self.slot(ticket.slot())
            .is_some_and(|it| it.state.load(Acquire) >> 32 == ticket.generation())
    }

    /// Counts in `threads` more, and gives how many have joined; 0 if the launch has closed.
    pub(super) fn join(&self, ticket: Ticket, threads: u64) -> u64 {
        let join = |state: u64| (state >> 32 == ticket.generation()).then_some(state + threads);
        (self.slot(ticket.slot()).and_then(|it| it.state.fetch_update(Relaxed, Relaxed, join).ok()))
            .map_or(0, |state| u64::from(state as u32) + threads)
    }

    /// Tells that a thread's innermost `parallel` call has changed.
    pub(super) fn replace_adopter(&self, old: Option<Ticket>, new: Option<Ticket>) {
        let mark = |ticket: Option<Ticket>, adopting: bool| -> u64 {
            let Some(slot) = ticket.and_then(|ticket| self.slot(ticket.slot())) else { return 0 };
            slot.adopting.store(adopting, Release);
            (1 << TICKET_BITS) + Ticket::bits(ticket)
        };
        self.adopters.0.fetch_add(mark(new, true).wrapping_sub(mark(old, false)), AcqRel);
    }

    /// 0 while no `parallel` call is open. It changes whenever `adopter` would.
    #[inline(always)]
    pub(super) fn adopters(&self) -> u64 {
        self.adopters.0.load(Acquire)
    }

    pub(super) fn adopter(&self, adopters: u64) -> Adopter {
        let parent = |slot: &Slot, ticket: Option<Ticket>| Parent {
            path: PathId(slot.path.acquire() as u32),
            thread: slot.thread.acquire(),
            ticket,
        };
        if adopters >> TICKET_BITS <= 1 {
            let ticket: Option<Ticket> = Ticket::from_bits(adopters & ((1 << TICKET_BITS) - 1));
            // Checked after the read, since a closed slot may already hold another path.
            let open = |it: Ticket| {
                Some(parent(self.slot(it.slot())?, ticket)).filter(|_| self.is_open(it))
            };
            return ticket.and_then(open).map_or(Adopter::Nobody, Adopter::One);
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
        let launches = Launches::new();
        assert!(std::iter::from_fn(|| launches.take_slot()).eq(0..=u16::MAX));
        launches.return_slots(&mut vec![7]);
        assert_eq!([launches.take_slot(), launches.take_slot()], [Some(7), None]);
    }

    #[test]
    fn the_last_generation_is_followed_by_the_first() {
        let launches = Launches::new();
        let number: u16 = launches.take_slot().unwrap();
        launches.slot(number).unwrap().state.store(((1 << GENERATION_BITS) - 2) << 32, Relaxed);
        let generations = [(); 3].map(|()| {
            let ticket: Ticket = launches.open(number, PathId::MAIN, 0).unwrap();
            launches.close(ticket);
            assert!(!launches.is_open(ticket));
            ticket.generation()
        });
        assert_eq!(generations, [(1 << GENERATION_BITS) - 2, (1 << GENERATION_BITS) - 1, 1]);
    }

    #[test]
    fn a_pass_is_never_0_and_differs_with_the_ticket_and_the_stamp() {
        let tickets = [0, 1, 1 << (TICKET_BITS - 1)].map(Ticket::from_bits);
        let parents = tickets.map(|ticket| Parent { path: PathId::MAIN, ticket, thread: 0 });
        let passes = parents.into_iter().flat_map(|it| [0, 1, 2].map(|stamp| it.pass(stamp)));
        assert_eq!(std::collections::BTreeSet::from_iter(passes.chain([0])).len(), 10);
    }
}
