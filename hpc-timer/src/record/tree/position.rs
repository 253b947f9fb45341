//! The positions that the inline path moves between.
//!
//! A *position* is a node together with the set of paths that are open on its thread. That is all that
//! decides the node of a plain call inside it, so the inline path needs no lookup and no test for
//! recursion: it follows a link. Without recursion, a node has only one position.
//!
//! Invariants: `slots` points to more than `mask` slots, each of which points to a position. A
//! position whose token is not 0 has a node. No loom model covers this file, so it uses the standard
//! atomics, which a `static` can hold.

#![allow(unsafe_code)]

use super::arena::Arena;
use super::node::Node;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

const FEWEST_SLOTS: usize = 4;
const MOST_SLOTS: usize = 4096;

type Slot = AtomicPtr<Position>;

static UNKNOWN: Position = Position::new(None, 0);
static NO_SLOTS: Slot = AtomicPtr::new((&raw const UNKNOWN).cast_mut());

/// Only its own thread writes to a position, except that any thread may `close` it.
#[repr(C, align(64))]
pub(crate) struct Position {
    /// The token that a site must show to enter this position inline, or 0 if none may.
    token: AtomicU64,
    /// This is `None` for the position outside every call.
    pub(in crate::record) node: Option<&'static Node>,
    /// A child lies in the slot that the low bits of its site's serial name. No child lies in slot 0,
    /// so a mask of 0 hides them all.
    mask: AtomicUsize,
    slots: AtomicPtr<Slot>,
    slot_count: AtomicU32,
    /// How many inline calls at this position have been given a frame after all.
    framings: AtomicU32,
    /// The node's untimed calls when `framings` was last looked at.
    untimed_at_look: AtomicU64,
    /// A hash of the set of open paths.
    pub(in crate::record) open_paths: u64,
}

impl Position {
    pub(in crate::record) const fn new(node: Option<&'static Node>, open_paths: u64) -> Self {
        Self {
            token: AtomicU64::new(0),
            node,
            mask: AtomicUsize::new(0),
            slots: AtomicPtr::new((&raw const NO_SLOTS).cast_mut()),
            slot_count: AtomicU32::new(1),
            framings: AtomicU32::new(0),
            untimed_at_look: AtomicU64::new(0),
            open_paths,
        }
    }

    /// Stands in for a position that has not been worked out. It has no children.
    #[inline(always)]
    pub(in crate::record) fn unknown() -> &'static Self {
        &UNKNOWN
    }

    pub(in crate::record) fn is_known(&self) -> bool {
        !std::ptr::eq(self, &UNKNOWN)
    }

    /// Gives the position and the node of a call through the site that has this token, if they are
    /// linked.
    #[inline(always)]
    pub(in crate::record) fn child(&self, token: u64) -> Option<(&'static Self, &'static Node)> {
        let index: usize = token as usize & self.mask.load(Relaxed);
        // SAFETY: by the invariant, this slot exists and points to a position.
        let child: &Self = unsafe { &*(*self.slots.load(Relaxed).add(index)).load(Relaxed) };
        if child.token.load(Relaxed) != token || token == 0 {
            return None;
        }
        // SAFETY: the child's token is not 0, so by the invariant it has a node.
        Some((child, unsafe { child.node.unwrap_unchecked() }))
    }

    /// Makes `child` the position for calls that show `token`, as soon as this position is opened.
    /// Gives the bytes that this took, or `None` if no table is large enough to part the children.
    pub(in crate::record) fn link(
        &self,
        child: &'static Self,
        token: u64,
        arena: &mut Arena<'static>,
    ) -> Option<usize> {
        child.node?;
        let mut bytes: usize = 0;
        let is_free = |slot: &Slot| !target(slot).is_known() || std::ptr::eq(target(slot), child);
        if self.slots().len() < FEWEST_SLOTS || !is_free(child.slot_in(self.slots())) {
            bytes = self.make_room_for(child, arena)?;
        }
        child.slot_in(self.slots()).store(std::ptr::from_ref(child).cast_mut(), Relaxed);
        child.token.store(token, Relaxed);
        Some(bytes)
    }

    /// Moves the children to the smallest table in which `child` has a slot to itself.
    fn make_room_for(&self, child: &Self, arena: &mut Arena<'static>) -> Option<usize> {
        let children = || self.slots().iter().map(target).filter(|it| it.is_known());
        // Two serials share a slot until the table is large enough to reach a bit in which they differ.
        let shared_bits = children().map(|it| (it.serial() ^ child.serial()).trailing_zeros());
        let count: usize = 2_usize.checked_pow(shared_bits.max().unwrap_or(0) + 1)?;
        let count: usize = Some(count.max(FEWEST_SLOTS)).filter(|&it| it <= MOST_SLOTS)?;
        let larger: &[Slot] = arena.keep_slice(count, || Slot::new(NO_SLOTS.load(Relaxed)));
        if larger.len() <= self.slots().len() {
            return None;
        }
        for child in children() {
            child.slot_in(larger).store(std::ptr::from_ref(child).cast_mut(), Relaxed);
        }
        self.slots.store(larger.as_ptr().cast_mut(), Relaxed);
        self.slot_count.store(larger.len() as u32, Relaxed);
        Some(size_of_val(larger))
    }

    /// Lets the inline path find the children that have been linked.
    pub(in crate::record) fn open(&self) {
        self.mask.store(self.slots().len() - 1, Relaxed);
    }

    pub(in crate::record) fn is_open(&self) -> bool {
        self.mask.load(Relaxed) == self.slots().len() - 1
    }

    /// Hides the children from the inline path, until `open`.
    pub(in crate::record) fn close(&self) {
        self.mask.store(0, Relaxed);
    }

    /// Notes that an inline call at this position had to be given a frame, which costs more than
    /// having one from the start. If that is common, the position's calls get frames for a while.
    pub(in crate::record) fn count_framing(&self, node: &Node) {
        const FRAMINGS_PER_LOOK: u32 = 16;
        const CALLS_WITH_FRAMES: u64 = 1024;
        let framings: u32 = self.framings.load(Relaxed) + 1;
        self.framings.store(framings % FRAMINGS_PER_LOOK, Relaxed);
        if framings < FRAMINGS_PER_LOOK {
            return;
        }
        let calls: u64 = node.untimed.get().wrapping_sub(self.untimed_at_look.load(Relaxed));
        let mut next_look: u64 = node.untimed.get();
        // In a node's first calls, many of those inside it are still timed, but that passes.
        if calls < 3 * u64::from(FRAMINGS_PER_LOOK) && next_look > CALLS_WITH_FRAMES {
            next_look += CALLS_WITH_FRAMES;
            self.token.store(0, Relaxed);
            node.inline_after.set(next_look);
        }
        self.untimed_at_look.store(next_look, Relaxed);
    }

    fn slots(&self) -> &'static [Slot] {
        let count = self.slot_count.load(Relaxed) as usize;
        // SAFETY: `new` and `make_room_for` set the pointer and the count from one slice, and only the
        // position's own thread calls this.
        unsafe { std::slice::from_raw_parts(self.slots.load(Relaxed), count) }
    }

    fn serial(&self) -> u32 {
        self.node.map_or(0, |node| node.site.gate.serial())
    }

    fn slot_in<'a>(&self, slots: &'a [Slot]) -> &'a Slot {
        &slots[self.serial() as usize & (slots.len() - 1)]
    }
}

fn target(slot: &Slot) -> &'static Position {
    // SAFETY: by the invariant, every slot points to a position.
    unsafe { &*slot.load(Relaxed) }
}
