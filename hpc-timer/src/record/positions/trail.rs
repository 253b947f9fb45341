//! The open calls that have no frames. Each is described by the header of its position's row.
//!
//! Invariant: from the cursor's row, `Header::caller` leads through the rows of all those calls to the
//! base, which is marked as such. Only a recursive position can be open twice. Its header then describes
//! the innermost of its calls, and `Trail::hidden` keeps what that call replaced.

#![allow(unsafe_code)]

use super::cursor::Cursor;
use super::row::{Header, Row};
use crate::record::stack::{CallId, PositionId};
use crate::record::tree::Node;
use hpc_timer_data::aggregate::Nesting;

/// The marks in the low bits of `Header::caller`. A call that was counted inline begins with none.
mod mark {
    pub(super) const TIMED: usize = 1;
    pub(super) const UNTIMED: usize = 2;
    /// The call has flops or bytes, which its node holds as its open work.
    pub(super) const HAS_WORK: usize = 4;
    pub(super) const BASE: usize = 8;
    pub(super) const ALL: usize = 31;

    #[inline(always)]
    pub(super) fn of_turn(is_timed: bool) -> usize {
        if is_timed { TIMED } else { UNTIMED }
    }
}

/// The parts of `Header::call`, from its lowest bit up.
mod id {
    pub(super) const ATTACHED: u64 = 4;
    pub(super) const RECURSIVE: u64 = 8;
    /// The position is outside every call, so the calls that begin in it may be adopted.
    pub(super) const ROOT: u64 = 16;
    pub(super) const POSITION: u64 = 1 << 5;
    /// This counts the open calls of a recursive position.
    pub(super) const DEPTH: u64 = 1 << 26;
    /// This advances whenever one of the position's calls gets a frame. That call's guard, which may be
    /// dropped late or out of order, then matches no later call.
    pub(super) const GENERATION: u64 = 1 << 38;
}

pub(super) const MOST_POSITIONS: usize = (id::DEPTH / id::POSITION) as usize;
/// Recursion that is deeper than this gets frames.
const MOST_RECURSIVE_CALLS: usize = 2048;

/// Gives the id for the first call of a position.
pub(super) fn first_id(position: PositionId, node: Option<&Node>, is_root: bool) -> u64 {
    let flag = |is_set: bool, bit: u64| if is_set { bit } else { 0 };
    flag(node.is_some_and(|node| node.parent().is_some()), id::ATTACHED)
        | flag(node.is_some_and(|node| node.nesting == Nesting::Recursive), id::RECURSIVE)
        | flag(is_root, id::ROOT)
        | (u64::from(position.0) * id::POSITION)
        | CallId::NO_ADDRESS
}

impl Row {
    /// Gives the id for the first call in the row that takes this one's place. This row may still be used
    /// a few times, so the id is many generations ahead.
    pub(super) fn id_after_move(self) -> u64 {
        self.header().call.get().wrapping_add(id::GENERATION << 12) | CallId::NO_ADDRESS
    }

    #[inline(always)]
    pub(in crate::record) fn is_recursive(self) -> bool {
        self.header().call.get() & id::RECURSIVE != 0
    }

    pub(super) fn position(self) -> PositionId {
        PositionId((self.header().call.get() % id::DEPTH / id::POSITION) as u32)
    }
}

impl Cursor {
    /// Whether no call is open on the thread.
    #[inline(always)]
    pub(in crate::record) fn is_at_root(&self) -> bool {
        self.row().header().call.get() & id::ROOT != 0
    }

    /// Gives the innermost call, if it is `call`, is timed or not as `is_timed` says, and has no work and
    /// no recursion. A call that was counted inline is neither.
    #[inline(always)]
    pub(in crate::record) fn plain_call(&self, call: CallId, is_timed: bool) -> Option<OpenCall> {
        let open: OpenCall = OpenCall::innermost_of(self.row());
        if open.id != call.bits() || OpenCall::is_id_of_recursive(call) {
            return None;
        }
        (open.caller & mark::ALL == mark::of_turn(is_timed)).then_some(open)
    }

    /// Gives the innermost call, if it is `call`, is recursive, and has no frame.
    #[inline(always)]
    pub(in crate::record) fn recursive_call(&self, call: CallId) -> Option<OpenCall> {
        OpenCall::at(self.row()).filter(|open| open.id == call.bits() && open.is_recursive())
    }

    /// Gives the innermost call, if it is `call` and has no frame.
    #[inline(always)]
    pub(in crate::record) fn any_call(&self, call: CallId) -> Option<OpenCall> {
        OpenCall::at(self.row()).filter(|open| open.id() == call)
    }
}

/// An open call that has no frame.
#[derive(Clone, Copy)]
pub(in crate::record) struct OpenCall {
    pub(super) row: Row,
    id: u64,
    caller: usize,
}

impl OpenCall {
    #[inline(always)]
    pub(in crate::record) fn is_id_of_recursive(call: CallId) -> bool {
        call.bits() & id::RECURSIVE != 0
    }

    #[inline(always)]
    fn innermost_of(row: Row) -> Self {
        Self { row, id: row.header().call.get(), caller: row.header().caller.get() }
    }

    /// Gives `None` if `row`, which is on the trail, is the base or nowhere.
    #[inline(always)]
    fn at(row: Row) -> Option<Self> {
        Some(Self::innermost_of(row)).filter(|open| open.caller > mark::ALL)
    }

    /// The id that the call's guard holds.
    #[inline(always)]
    pub(in crate::record) fn id(self) -> CallId {
        CallId::frameless(if self.is_inline() {
            self.caller_row().address() as u64
        } else {
            self.id
        })
    }

    #[inline(always)]
    pub(in crate::record) fn node(self) -> &'static Node {
        // SAFETY: the call came by a link, and the linker links only positions that have nodes.
        unsafe { self.row.node().unwrap_unchecked() }
    }

    #[inline(always)]
    pub(super) fn is_inline(self) -> bool {
        self.caller & (mark::TIMED | mark::UNTIMED) == 0
    }

    #[inline(always)]
    pub(in crate::record) fn is_timed(self) -> bool {
        self.caller & mark::TIMED != 0
    }

    #[inline(always)]
    pub(in crate::record) fn is_attached(self) -> bool {
        self.id & id::ATTACHED != 0
    }

    #[inline(always)]
    pub(in crate::record) fn is_recursive(self) -> bool {
        self.id & id::RECURSIVE != 0
    }

    #[inline(always)]
    pub(in crate::record) fn has_work(self) -> bool {
        self.caller & mark::HAS_WORK != 0
    }

    /// Notes that the call's node holds work for it.
    #[inline(always)]
    pub(in crate::record) fn note_work(self) {
        self.row.header().caller.set(self.caller | mark::HAS_WORK);
    }

    /// Gives the call around this one, or `None` if that has a frame. This call must not be recursive,
    /// since its header could then hide its caller's.
    #[inline(always)]
    pub(in crate::record) fn caller(self) -> Option<OpenCall> {
        Self::at(self.caller_row())
    }

    #[inline(always)]
    pub(super) fn caller_row(self) -> Row {
        // SAFETY: this is an open call and not the base, so by the invariant `caller` names a row.
        unsafe { Row::at(self.caller & !mark::ALL) }
    }
}

#[derive(Default)]
pub(in crate::record) struct Trail {
    /// For each open recursive call, what `Header::caller` was before it. Only the slow path makes this
    /// longer, so the entries after the first `recursive_calls` are spare.
    hidden: Vec<usize>,
    recursive_calls: usize,
    /// How many recursive calls may be open. It is at most the length of `hidden`.
    room: usize,
}

impl Trail {
    #[inline(always)]
    pub(in crate::record) fn has_room_for_recursion(&self) -> bool {
        self.recursive_calls < self.room
    }

    /// Opens a call of `callee`. `RECURSIVE` says whether that position is.
    #[inline(always)]
    pub(in crate::record) fn open<const RECURSIVE: bool>(
        &mut self,
        cursor: &Cursor,
        callee: Row,
        is_timed: bool,
        has_work: bool,
    ) -> CallId {
        let header: &Header = callee.header();
        if RECURSIVE {
            if let Some(hidden) = self.hidden.get_mut(self.recursive_calls) {
                *hidden = header.caller.get();
            }
            self.recursive_calls += 1;
            header.call.set(header.call.get() + id::DEPTH);
        }
        let marks: usize = mark::of_turn(is_timed) + if has_work { mark::HAS_WORK } else { 0 };
        header.caller.set(cursor.row().address() + marks);
        cursor.move_to(callee);
        CallId::frameless(header.call.get())
    }

    /// Closes the innermost call. `has_inline_path` may be false if no call is ever counted inline.
    #[inline(always)]
    pub(in crate::record) fn close(
        &mut self,
        cursor: &Cursor,
        call: OpenCall,
        has_inline_path: bool,
    ) {
        let header: &Header = call.row.header();
        if call.is_recursive() {
            self.recursive_calls -= 1;
            header.caller.set(*self.hidden.get(self.recursive_calls).unwrap_or(&mark::BASE));
            header.call.set(call.id - id::DEPTH);
        } else if has_inline_path {
            header.caller.set(header.inline_caller.get());
        }
        cursor.move_to(call.caller_row());
    }

    /// Takes all the calls off the trail, innermost first, and parks the cursor.
    pub(super) fn unwind(&mut self, cursor: &Cursor, calls: &mut Vec<OpenCall>) {
        // The allocator may hold a probe, which must not find the thread's cursor.
        let unwound = Cursor::parked();
        unwound.move_to(cursor.row());
        cursor.park();
        if self.recursive_calls == self.hidden.len() {
            self.hidden.resize((2 * self.hidden.len()).clamp(32, MOST_RECURSIVE_CALLS), 0);
        }
        while let Some(call) = OpenCall::at(unwound.row()) {
            calls.push(call);
            self.close(&unwound, call, true);
        }
        for header in calls.iter().map(|call| call.row.header()) {
            header.call.set(header.call.get().wrapping_add(id::GENERATION) | CallId::NO_ADDRESS);
        }
        if unwound.row() != Row::nowhere() {
            let base: &Header = unwound.row().header();
            base.caller.set(base.inline_caller.get());
        }
    }

    /// Starts the trail at `base`, with room for so many recursive calls at most.
    pub(super) fn start(&mut self, cursor: &Cursor, base: Row, recursive_calls: usize) {
        self.room = recursive_calls.min(self.hidden.len());
        base.header().caller.set(mark::BASE);
        cursor.move_to(base);
    }
}
