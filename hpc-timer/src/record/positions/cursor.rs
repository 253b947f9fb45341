//! The inline path, which counts a call inside the probe itself. Each probe holds a copy of this code.
//!
//! Under a budget, most calls of a finely timed program are only counted. Such a call follows a link,
//! and adds one to the count in it. Its guard keeps the address of the caller's row, to go back to.
//!
//! No load here waits for more than one other, and the code is small enough for the compiler to go on
//! inlining short functions. Whole programs slow down markedly if either is lost.

#![allow(unsafe_code)]

use super::row::{Link, Row};
use crate::record::site::Token;
use crate::record::stack::CallId;
use crate::record::tree::Node;
use std::cell::Cell;

/// The row of a thread's innermost open call.
pub(in crate::record) struct Cursor(Cell<Row>);

impl Cursor {
    /// A parked cursor finds no link and no open call, so all calls go past it.
    pub(in crate::record) const fn parked() -> Self {
        Self(Cell::new(Row::nowhere()))
    }

    /// Counts a call through the site that has this token, if its link is on and the budget does not
    /// want it timed.
    #[inline(always)]
    pub(in crate::record) fn try_enter(&self, token: Token) -> Option<CallId> {
        let caller: Row = self.row();
        let link: &Link = caller.link_for_token(token)?;
        link.countdown.try_count().then(|| {
            self.move_to(link.callee.get());
            CallId::frameless(caller.address() as u64)
        })
    }

    /// Ends `call`, if it was counted inline, is the innermost call, and has nothing to do at its end.
    #[inline(always)]
    pub(in crate::record) fn try_exit(&self, call: CallId) -> bool {
        let is_innermost: bool =
            call != CallId::NONE && self.row().header().caller.get() as u64 == call.bits();
        if is_innermost {
            // SAFETY: `call` is not 0, and lacks the bit `NO_ADDRESS` as `caller` does. So it came from
            // `try_enter`, and is the address of a row, which is alive since `caller` names it.
            self.move_to(unsafe { Row::at(call.bits() as usize) });
        }
        is_innermost
    }

    #[inline(always)]
    pub(super) fn row(&self) -> Row {
        self.0.get()
    }

    #[inline(always)]
    pub(super) fn move_to(&self, row: Row) {
        self.0.set(row);
    }

    /// Gives `None` while it is parked, and wherever its row has no node.
    #[inline(always)]
    pub(in crate::record) fn node(&self) -> Option<&'static Node> {
        self.row().node()
    }

    pub(in crate::record) fn park(&self) {
        self.move_to(Row::nowhere());
    }

    /// Runs `action` with the cursor parked.
    #[inline(always)]
    pub(in crate::record) fn held<T>(&self, action: impl FnOnce() -> T) -> T {
        struct Release<'a>(&'a Cursor, Row);
        impl Drop for Release<'_> {
            fn drop(&mut self) {
                self.0.move_to(self.1);
            }
        }
        let _release = Release(self, self.0.replace(Row::nowhere()));
        action()
    }
}
