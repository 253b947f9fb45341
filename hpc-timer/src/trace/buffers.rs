//! The buffers that a trace lends to threads, within one bound for all of them.

use crate::record::EventBuffer;
use crate::record::sync::Lock;
use std::sync::Arc;

/// What all buffers together may take, unless four of the size that was asked for are more.
const USUAL_TOTAL_BYTES: usize = 256_000_000;
/// Of the memory that is left when tracing starts, the buffers take no more than one part in so many.
const SHARE_OF_MEMORY: u64 = 8;
/// A thread that starts when the bound is nearly reached gets this much. It only flushes more often.
const SMALL_BYTES: usize = 32_000;

pub(super) struct Buffers {
    /// The size that was asked for.
    bytes: usize,
    /// The last quarter of the bound goes in small buffers, so that it serves thousands of threads more.
    reserve_bytes: usize,
    pool: Lock<Pool>,
}

struct Pool {
    unspent_bytes: usize,
    /// A new buffer's pages take far longer to touch than a short thread lives, so an ended thread's
    /// buffer waits here for the next thread.
    spare: Vec<Arc<EventBuffer>>,
    /// How many buffers were made smaller than was asked for.
    shrunk: u64,
}

impl Buffers {
    pub(super) fn new(bytes: usize, memory_left: Option<u64>) -> Self {
        let share = memory_left.and_then(|left| usize::try_from(left / SHARE_OF_MEMORY).ok());
        let total: usize = USUAL_TOTAL_BYTES.max(bytes.saturating_mul(4));
        let unspent_bytes: usize = total.min(share.unwrap_or(usize::MAX));
        let pool = Lock::new(Pool { unspent_bytes, spare: Vec::new(), shrunk: 0 });
        Self { bytes, reserve_bytes: unspent_bytes / 4, pool }
    }

    /// `None` if the bound is spent, or the system has no memory to give.
    pub(super) fn lend(&self) -> Option<EventBuffer> {
        let mut pool = self.pool.lock()?;
        // A thread hands its buffer back shortly before it lets go of it.
        if let Some(free) = pool.spare.iter_mut().rposition(|it| Arc::get_mut(it).is_some()) {
            return Arc::into_inner(pool.spare.swap_remove(free));
        }
        let has_room: bool = pool.unspent_bytes >= self.bytes + self.reserve_bytes;
        let bytes: usize = if has_room { self.bytes } else { self.bytes.min(SMALL_BYTES) };
        pool.unspent_bytes = pool.unspent_bytes.checked_sub(bytes)?;
        pool.shrunk += u64::from(bytes < self.bytes);
        drop(pool);
        EventBuffer::new(bytes)
    }

    pub(super) fn take_back(&self, events: Arc<EventBuffer>) {
        if let Some(mut pool) = self.pool.lock() {
            pool.spare.push(events);
        }
    }

    /// How many buffers are smaller than was asked for.
    pub(super) fn shrunk(&self) -> u64 {
        self.pool.lock().map_or(0, |pool| pool.shrunk)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_is_lent_again_only_once_its_thread_has_let_go() {
        let buffers = Buffers::new(10_000, None);
        let first = Arc::new(buffers.lend().unwrap());
        let place = first.memory().as_ptr();
        buffers.take_back(first.clone());
        assert_ne!(buffers.lend().unwrap().memory().as_ptr(), place);
        drop(first);
        let again = buffers.lend().unwrap();
        assert_eq!(again.memory().as_ptr(), place);
        assert_ne!(buffers.lend().unwrap().memory().as_ptr(), place);
    }

    #[test]
    fn buffers_turn_small_and_then_run_out_within_their_share_of_the_memory() {
        let buffers = Buffers::new(1_000_000, Some(32_000_000));
        let sizes: Vec<usize> =
            std::iter::from_fn(|| Some(2 * buffers.lend()?.memory().len())).collect();
        assert_eq!(sizes, [&[1_000_000; 3][..], &[32_000; 31]].concat());
        assert_eq!(buffers.shrunk(), 31);
    }
}
