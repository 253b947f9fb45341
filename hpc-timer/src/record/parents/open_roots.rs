//! Stops threads from counting outermost calls inline under an adopter that has changed.
//!
//! The inline path does not look for an adopter. So a thread that counts its outermost calls inline
//! lists itself here, and the next start or end of a `parallel` call closes its root position. Calls
//! inside other calls are never adopted, so a launch does nothing to them.

use crate::record::sync::Lock;
use crate::record::tree::{Buffer, Position};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The keys are the threads' numbers.
#[derive(Default)]
pub(crate) struct OpenRoots(Lock<FxHashMap<u64, Arc<Buffer>>>);

impl OpenRoots {
    /// Opens a root position of this buffer's thread, if its adopter `is_current`. The lock makes sure
    /// that a launch either comes before that test, or finds the position open.
    pub(super) fn open(
        &self,
        root: &'static Position,
        buffer: &Arc<Buffer>,
        is_current: impl FnOnce() -> bool,
    ) {
        if let Some(mut threads) = self.0.lock().filter(|_| is_current()) {
            buffer.open_root.get().into_iter().for_each(Position::close);
            buffer.open_root.set(Some(root));
            root.open();
            threads.entry(buffer.thread).or_insert_with(|| buffer.clone());
        }
    }

    pub(super) fn close_all(&self) {
        for (_, buffer) in self.0.lock().iter_mut().flat_map(|threads| threads.drain()) {
            buffer.open_root.get().into_iter().for_each(Position::close);
        }
    }

    /// Lets go of the buffer of a thread that ends.
    pub(super) fn remove(&self, thread: u64) {
        self.0.lock().map(|mut threads| threads.remove(&thread));
    }
}
