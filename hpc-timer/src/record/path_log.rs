//! Tells which call path was open at each of a thread's samples.
//!
//! The kernel writes the samples, and knows nothing of paths. So after each probe the thread looks whether
//! its ring has grown. If so, it leaves a *mark*: the records up to there belong to the path that was open
//! until now. Records past the last mark belong to the path that is open still. That is exact however short
//! the calls are, and needs no clock.
//!
//! No loom model covers this file, so it uses the standard atomics.

use crate::os::samples::{Record, Source};
use hpc_timer_data::aggregate::PathId;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

pub(crate) struct PathLog {
    pub(crate) source: Source,
    /// The path that stands for being outside every call.
    pub(super) root: PathId,
    open: AtomicU32,
    /// The ring's head at the latest mark.
    marked_head: AtomicU64,
    /// How many marks the thread has left, and how many have been read.
    written: AtomicU64,
    read: AtomicU64,
    /// Each has a path in its high half, and the low half of a head. There is room for a mark after every
    /// record of a full ring.
    marks: Box<[AtomicU64]>,
}

impl PathLog {
    pub(crate) fn new(source: Source, root: PathId) -> Self {
        let marks: usize = source.capacity() as usize / Record::LEAST_BYTES + 2;
        Self {
            root,
            open: AtomicU32::new(root.0),
            marked_head: AtomicU64::new(source.tail()),
            written: AtomicU64::new(0),
            read: AtomicU64::new(0),
            marks: (0..marks).map(|_| AtomicU64::new(0)).collect(),
            source,
        }
    }

    /// Only the sampled thread may call this.
    #[inline(always)]
    pub(super) fn move_to(&self, path: PathId) {
        let head: u64 = self.source.head();
        if head != self.marked_head.load(Relaxed) {
            self.mark(head);
        }
        self.open.store(path.0, Release);
    }

    #[cold]
    fn mark(&self, head: u64) {
        let written: u64 = self.written.load(Relaxed);
        if written - self.read.load(Acquire) < self.marks.len() as u64 {
            let mark: u64 = u64::from(self.open.load(Relaxed)) << 32 | u64::from(head as u32);
            self.place_of(written).store(mark, Relaxed);
            self.written.store(written + 1, Release);
        }
        self.marked_head.store(head, Relaxed);
    }

    /// Gives each new record with its path. Only one thread at a time may call this.
    pub(crate) fn drain(&self, mut take: impl FnMut(PathId, Record)) {
        // The order matters. If the thread leaves this path after these records came, it marks them first.
        let head: u64 = self.source.head();
        let open = PathId(self.open.load(Acquire));
        for number in self.read.load(Relaxed)..self.written.load(Acquire) {
            let (mark, tail) = (self.place_of(number).load(Relaxed), self.source.tail());
            self.read.store(number + 1, Release);
            // A mark lies behind the tail if its records were read while their path was still open.
            let ahead: i32 = (mark as u32).wrapping_sub(tail as u32) as i32;
            self.source
                .read(tail + ahead.max(0) as u64, |it| take(PathId((mark >> 32) as u32), it));
        }
        self.source.read(head, |record| take(open, record));
    }

    fn place_of(&self, mark: u64) -> &AtomicU64 {
        &self.marks[(mark % self.marks.len() as u64) as usize]
    }
}
