//! A position's header and links, laid out so that a probe finds a link with one addition.
//!
//! A link lies a fixed distance after the header, which the called site's serial gives. Most of those
//! slots are not needed, so many rows lie interleaved in one block, as in a parser's packed tables. A link
//! holds its site's serial. So it cannot be mistaken for one of another row, which would reach the same
//! slot from another distance.
//!
//! Invariants: a `Row` points to a slot that begins `SPAN` slots of one block, and is a header. A slot
//! is free and all zeros, a header, whose first word is odd, or a link, whose first word is even and
//! which has a callee. Only the block's thread touches it, apart from a link's atomic words. No loom
//! model covers this file, so it uses the standard atomics, which a `static` can hold.

#![allow(unsafe_code)]

use crate::record::site::{Serial, Token};
use crate::record::tree::{Countdown, Node};
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How many slots a row can reach, its header included.
pub(super) const SPAN: usize = Serial::PLACES;

const _: () = assert!(size_of::<Slot>() == Serial::STEP && size_of::<Header>() <= Serial::STEP);
const _: () = assert!(size_of::<Link>() == Serial::STEP);

/// The memory for a header or a link.
#[repr(C, align(32))]
pub(super) struct Slot([AtomicU64; 4]);

impl Slot {
    pub(super) const fn free() -> Self {
        Self([const { AtomicU64::new(0) }; 4])
    }

    pub(super) fn is_free(&self) -> bool {
        self.0[0].load(Relaxed) == 0
    }
}

#[repr(C)]
pub(super) struct Header {
    /// The id of the position's open call, or of its next one. `trail` says what its bits mean.
    pub(super) call: Cell<u64>,
    /// While a call is open, the address of its caller's row, with marks in the low bits.
    pub(super) caller: Cell<usize>,
    /// What `caller` holds between calls: the address of the row whose link counts this position's
    /// calls inline. Such a call then need not write to the header.
    pub(super) inline_caller: Cell<usize>,
    /// This is `None` outside every call, and inside a call that is filtered out.
    node: Option<&'static Node>,
}

#[repr(C)]
pub(super) struct Link {
    pub(super) switch: Switch,
    pub(super) callee: Cell<Row>,
    /// The callee's node keeps its count here, if this link counts its calls inline. Otherwise the limit
    /// is 0, so that no call is.
    pub(super) countdown: Countdown,
}

/// Holds the token of a link's site while the link is on for the inline path. When it is off, the low
/// half is still the site's serial, which is all that the fast path asks for.
pub(in crate::record) struct Switch(AtomicU64);

impl Switch {
    const OFF: u64 = u64::MAX << 32;

    pub(in crate::record) fn turn_on(&self, token: Token) {
        self.0.store(token.bits(), Relaxed);
    }

    /// Any thread may call this.
    pub(in crate::record) fn turn_off(&self) {
        self.0.fetch_or(Self::OFF, Relaxed);
    }
}

#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(in crate::record) struct Row(NonNull<Slot>);

impl Row {
    /// The row of a thread whose position is not known. It has no links, and nothing writes to it.
    pub(super) const fn nowhere() -> Self {
        static NOWHERE: [Slot; SPAN] = [const { Slot::free() }; SPAN];
        // SAFETY: the address of a static is not null.
        Self(unsafe { NonNull::new_unchecked((&raw const NOWHERE).cast_mut().cast()) })
    }

    /// Makes a row whose header is the first of `slots`. Gives `None` unless that one is free, and they
    /// are enough.
    pub(super) fn new(
        slots: &'static [Slot],
        call: u64,
        node: Option<&'static Node>,
    ) -> Option<Self> {
        let first: *const Slot = slots.get(..SPAN).filter(|it| it[0].is_free())?.as_ptr();
        first.expose_provenance();
        let (call, caller, inline_caller) = (Cell::new(call | 1), Cell::new(0), Cell::new(0));
        // SAFETY: the slot is free, large enough, and made of atomics, which may be written while shared.
        unsafe {
            first.cast_mut().cast::<Header>().write(Header { call, caller, inline_caller, node });
        }
        NonNull::new(first.cast_mut()).map(Self)
    }

    /// This is a multiple of 32, and is not 0.
    #[inline(always)]
    pub(super) fn address(self) -> usize {
        self.0.addr().get()
    }

    /// # Safety
    ///
    /// `address` is that of a row from `new`.
    #[inline(always)]
    pub(super) unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller promises a row, whose address is not 0 and whose provenance `new` exposed.
        Self(unsafe { NonNull::new_unchecked(std::ptr::with_exposed_provenance_mut(address)) })
    }

    #[inline(always)]
    pub(super) fn header(self) -> &'static Header {
        // SAFETY: by the invariant this is a header. For `nowhere` it is all zeros, which is a valid one.
        unsafe { self.0.cast().as_ref() }
    }

    #[inline(always)]
    pub(in crate::record) fn node(self) -> Option<&'static Node> {
        self.header().node
    }

    /// Gives the link of the site that has this serial.
    #[inline(always)]
    pub(super) fn link(self, serial: Serial) -> Option<&'static Link> {
        let slot: NonNull<Slot> = self.slot(serial);
        // SAFETY: a serial is even and not 0, so by the invariant a slot that begins with one is a link.
        (Self::first_word(slot) as u32 == serial.bits()).then(|| unsafe { slot.cast().as_ref() })
    }

    /// Gives the link that is on for the site that has this token.
    #[inline(always)]
    pub(super) fn link_for_token(self, token: Token) -> Option<&'static Link> {
        let slot: NonNull<Slot> = self.slot(token.serial());
        // SAFETY: a token is even and not 0, so by the invariant a slot that begins with one is a link.
        (Self::first_word(slot) == token.bits()).then(|| unsafe { slot.cast().as_ref() })
    }

    /// Makes a link, which is off. Gives false if its slot is taken.
    pub(super) fn add_link(self, serial: Serial, callee: Row) -> bool {
        let slot: NonNull<Slot> = self.slot(serial);
        let is_free: bool = self != Self::nowhere() && Self::first_word(slot) == 0;
        if is_free {
            let switch = Switch(AtomicU64::new(Switch::OFF | u64::from(serial.bits())));
            let link = Link { switch, callee: Cell::new(callee), countdown: Countdown::default() };
            // SAFETY: the slot is free, so nothing refers to it, and it is as large as a link.
            unsafe { slot.cast().write(link) };
        }
        is_free
    }

    /// Gives this row's links, with their sites' serials.
    pub(super) fn links(self) -> impl Iterator<Item = (Serial, &'static Link)> {
        (1..SPAN).filter_map(move |place| {
            // SAFETY: by the invariant, a row begins `SPAN` slots.
            let word: u64 = Self::first_word(unsafe { self.0.add(place) });
            let serial = Serial::from_bits(word as u32).filter(|it| it.place() == place)?;
            Some((serial, self.link(serial)?))
        })
    }

    /// Makes a link unreachable. Its slot is never used again, since a reader may still be looking at
    /// the count in it.
    pub(super) fn retire(link: &Link) {
        link.switch.0.store(1, Relaxed);
    }

    #[inline(always)]
    fn slot(self, serial: Serial) -> NonNull<Slot> {
        // SAFETY: a serial's offset is that of one of `SPAN` slots, which by the invariant all exist.
        unsafe { self.0.byte_add(serial.offset()) }
    }

    #[inline(always)]
    fn first_word(slot: NonNull<Slot>) -> u64 {
        // SAFETY: the slot exists, and every kind of slot begins with a whole number of 64 bits.
        unsafe { slot.cast::<AtomicU64>().as_ref() }.load(Relaxed)
    }
}
