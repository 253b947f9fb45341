//! How many of a node's calls were only counted, and how many more may be.
//!
//! The inline path has no time to look for the node, so the two numbers move to the link that it follows.
//! That link lies in the same arena as the node, and no other node's count ever takes its place. A reader
//! who finds the place just before a move therefore gets a count that was right a moment ago.

use super::arena::ArenaRef;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// Once so many untimed calls have not been counted inline, the count moves to the link of the next one.
/// If several links lead to a node, the count thus spends most of its time in the busiest. The tests'
/// programs are short, so for them it moves sooner.
const MISSES_BETWEEN_MOVES: u32 = if cfg!(test) { 4 } else { 512 };

#[derive(Default)]
#[repr(C)]
pub(in crate::record) struct Countdown {
    count: AtomicU64,
    /// Under a budget, calls are only counted until `count` reaches this.
    limit: AtomicU64,
}

impl Countdown {
    #[inline(always)]
    pub(in crate::record) fn is_due(&self) -> bool {
        self.count.load(Relaxed) >= self.limit.load(Relaxed)
    }

    /// Counts a call, unless the limit is reached.
    #[inline(always)]
    pub(in crate::record) fn try_count(&self) -> bool {
        let count: u64 = self.count.load(Relaxed);
        let is_untimed: bool = count < self.limit.load(Relaxed);
        if is_untimed {
            self.count.store(count + 1, Relaxed);
        }
        is_untimed
    }
}

#[derive(Default)]
pub(in crate::record) struct UntimedCalls {
    own: Countdown,
    moved: ArenaRef<Countdown>,
    misses_until_move: AtomicU32,
}

impl UntimedCalls {
    #[inline(always)]
    pub(in crate::record) fn countdown(&self) -> &Countdown {
        self.moved.get().unwrap_or(&self.own)
    }

    /// Counts a call, unless the limit is reached or the count has moved to a link.
    #[inline(always)]
    pub(in crate::record) fn try_count_in_node(&self) -> bool {
        self.own.try_count()
    }

    #[inline(always)]
    pub(in crate::record) fn get(&self) -> u64 {
        self.countdown().count.load(Relaxed)
    }

    #[inline(always)]
    pub(in crate::record) fn add_one(&self) {
        let count: &AtomicU64 = &self.countdown().count;
        count.store(count.load(Relaxed).wrapping_add(1), Relaxed);
    }

    pub(in crate::record) fn set_limit(&self, limit: u64) {
        self.countdown().limit.store(limit, Relaxed);
    }

    pub(super) fn restart(&self) {
        self.countdown().count.store(0, Relaxed);
        self.set_limit(0);
        self.misses_until_move.store(0, Relaxed);
    }

    /// Notes an untimed call that the inline path could have counted. Gives false, and changes nothing, if
    /// it is time for `move_to`.
    #[inline(always)]
    pub(in crate::record) fn try_miss(&self) -> bool {
        let left: Option<u32> = self.misses_until_move.load(Relaxed).checked_sub(1);
        left.inspect(|&left| self.misses_until_move.store(left, Relaxed)).is_some()
    }

    pub(in crate::record) fn postpone_move(&self) {
        self.misses_until_move.store(MISSES_BETWEEN_MOVES, Relaxed);
    }

    pub(in crate::record) fn is_in(&self, place: &Countdown) -> bool {
        std::ptr::eq(self.countdown(), place)
    }

    /// Moves the count to a link, or back into the node. The place that it leaves counts no more.
    pub(in crate::record) fn move_to(&self, link: Option<&'static Countdown>) {
        let (from, to): (&Countdown, &Countdown) = (self.countdown(), link.unwrap_or(&self.own));
        let limit: u64 = from.limit.load(Relaxed);
        from.limit.store(0, Relaxed);
        to.count.store(from.count.load(Relaxed), Relaxed);
        to.limit.store(limit, Relaxed);
        self.moved.set(link);
        if link.is_none() {
            self.misses_until_move.store(0, Relaxed);
        }
    }
}
