//! The buffers that a trace lends to threads.

use crate::record::Events;
use crate::record::sync::Lock;
use std::sync::Arc;
use std::sync::atomic::AtomicU16;

/// A new buffer's pages take far longer to touch than a short thread lives, so an ended thread's
/// buffer waits for the next. There are never many more than the most threads at one time.
pub(super) struct Buffers {
    bytes: usize,
    spare: Lock<Vec<Arc<[AtomicU16]>>>,
}

impl Buffers {
    pub(super) fn new(bytes: usize) -> Self {
        Self { bytes, spare: Lock::default() }
    }

    pub(super) fn lend(&self) -> Events {
        let spare = self.spare.lock().and_then(|mut spare| {
            // A thread hands its buffer back shortly before it lets go of it.
            let free: usize = spare.iter_mut().rposition(|it| Arc::get_mut(it).is_some())?;
            Some(spare.swap_remove(free))
        });
        spare.map_or_else(|| Events::new(self.bytes), Events::in_units)
    }

    pub(super) fn take_back(&self, events: Events) {
        if let Some(mut spare) = self.spare.lock() {
            spare.push(events.units);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_is_lent_again_only_once_its_thread_has_let_go() {
        let buffers = Buffers::new(10_000);
        let first = buffers.lend();
        let place = first.units.as_ptr();
        first.published.set(7);
        buffers.take_back(first.clone());
        assert_ne!(buffers.lend().units.as_ptr(), place);
        drop(first);
        let again = buffers.lend();
        assert_eq!((again.units.as_ptr(), again.published.get()), (place, 0));
        assert_ne!(buffers.lend().units.as_ptr(), place);
    }
}
