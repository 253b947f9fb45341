//! The part of the inline path that each probe holds a copy of.
//!
//! Invariant: either the cursor is parked, with `top` and `base` at `PARKED` and `end` at 0, or
//! `base <= top <= end` are addresses of places in the trail that `start` was given. `end` is also 0
//! while the cursor is held.
//!
//! The addresses are numbers and not pointers, so that an exit can restore `top` from its guard and
//! need not wait for a load.

#![allow(unsafe_code)]

use crate::record::stack::CallId;
use crate::record::tree::Position;
use std::cell::Cell;
use std::ptr::{from_ref, with_exposed_provenance};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// No call has this id.
const PARKED: usize = 1;
const STEP: usize = size_of::<Place>();

/// One place on the trail. It always holds a position.
pub(in crate::record) struct Place(AtomicPtr<Position>);

impl Place {
    pub(super) fn unused() -> Self {
        Self(AtomicPtr::new(from_ref(Position::unknown()).cast_mut()))
    }

    #[inline(always)]
    fn get(&self) -> &'static Position {
        // SAFETY: the pointer came from a reference, in `unused` or in `set`.
        unsafe { &*self.0.load(Relaxed) }
    }

    #[inline(always)]
    fn set(&self, position: &'static Position) {
        self.0.store(from_ref(position).cast_mut(), Relaxed);
    }
}

/// Where on its trail a thread is.
#[repr(C)]
pub(in crate::record) struct Cursor {
    /// The place of the innermost open call.
    top: Cell<usize>,
    /// The last place of the trail.
    end: Cell<usize>,
    /// The place of the innermost call that has a frame.
    base: Cell<usize>,
}

impl Cursor {
    pub(in crate::record) const fn parked() -> Self {
        Self { top: Cell::new(PARKED), end: Cell::new(0), base: Cell::new(PARKED) }
    }

    /// Counts a call through the site that has this token, if its position is linked and the budget
    /// does not want it timed.
    #[inline(always)]
    pub(in crate::record) fn try_enter(&self, token: u64) -> Option<CallId> {
        let top: usize = self.top.get();
        if top >= self.end.get() {
            return None;
        }
        // SAFETY: `top` is below `end`, so by the invariant it and the next address are places.
        let [caller, callee] = unsafe { &*with_exposed_provenance::<[Place; 2]>(top) };
        let (position, node) = caller.get().child(token)?;
        let untimed: u64 = node.untimed.get();
        if untimed >= node.untimed_limit.get() {
            return None;
        }
        node.untimed.set(untimed + 1);
        callee.set(position);
        // SAFETY: the sum is the address of a place. Knowing that it is not 0 spares the exit a test.
        let new_top: usize = unsafe { top.unchecked_add(STEP) };
        self.top.set(new_top);
        Some(CallId::inline_at(new_top))
    }

    /// Ends `call`, if it was counted inline, is the innermost call, and has not been given a frame.
    ///
    /// This keeps the invariant because no guard names the place at `base`: `Linker` never starts the
    /// cursor at the place of a guard that is still to be dropped.
    #[inline(always)]
    pub(in crate::record) fn try_exit(&self, call: CallId) -> bool {
        let is_top: bool = call == CallId::inline_at(self.top.get());
        if is_top {
            self.top.set(call.address() - STEP);
        }
        is_top
    }

    /// Whether every open call has a frame.
    #[inline(always)]
    pub(in crate::record) fn is_at_base(&self) -> bool {
        self.top.get() == self.base.get()
    }

    /// Tells the cursor the position of the innermost call that has a frame.
    #[inline(always)]
    pub(in crate::record) fn set_base_position(&self, position: &'static Position) {
        if self.base.get() != PARKED {
            // SAFETY: the cursor is not parked, so by the invariant `base` is a place.
            unsafe { &*with_exposed_provenance::<Place>(self.base.get()) }.set(position);
        }
    }

    /// Starts at the first place of `trail`, or stays parked if there is none.
    pub(super) fn start(&self, trail: &'static [Place], position: &'static Position) {
        if let Some(first) = trail.first() {
            first.set(position);
            let base: usize = trail.as_ptr().expose_provenance();
            self.base.set(base);
            self.top.set(base);
            self.end.set(base + size_of_val(trail) - STEP);
        }
    }

    /// Parks the cursor, and gives the open inline calls, outermost first.
    pub(in crate::record) fn park(
        &self,
    ) -> impl Iterator<Item = (CallId, &'static Position)> + use<> {
        let (base, top): (usize, usize) = (self.base.replace(PARKED), self.top.replace(PARKED));
        self.end.set(0);
        (1..=top.saturating_sub(base) / STEP).map(move |steps| {
            let address: usize = base + steps * STEP;
            // SAFETY: by the invariant, all the addresses from `base` to `top` were places.
            (
                CallId::inline_at(address),
                unsafe { &*with_exposed_provenance::<Place>(address) }.get(),
            )
        })
    }

    /// Runs `action` while no call can begin inline.
    #[inline(always)]
    pub(in crate::record) fn held<T>(&self, action: impl FnOnce() -> T) -> T {
        struct Release<'a>(&'a Cursor, usize);
        impl Drop for Release<'_> {
            fn drop(&mut self) {
                let Self(cursor, end) = *self;
                if cursor.base.get() != PARKED {
                    cursor.end.set(end);
                }
            }
        }
        let _release = Release(self, self.end.replace(0));
        action()
    }
}
