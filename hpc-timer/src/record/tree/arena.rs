//! Memory for one thread's nodes and histograms. A value never moves once it is in the arena, so
//! other threads can follow references to it.
//!
//! Invariant: a chunk is freed only with its [`Memory`], and an [`Arena`] gives out each place
//! once.

#![allow(unsafe_code)]

use crate::record::sync::{Acquire, AtomicPtr, Release, Word};
use std::alloc::{GlobalAlloc, Layout, System, handle_alloc_error};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

const ALIGN: usize = 64;
const CHUNK: Layout = match Layout::from_size_align(64 << 10, ALIGN) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

/// The chunks of one arena. They come from the system allocator, so that a rare new histogram
/// bucket does not call back into the program's.
#[derive(Default)]
pub(super) struct Memory {
    chunks: Mutex<Vec<Chunk>>,
}

struct Chunk(*mut u8);

// SAFETY: a chunk is plain memory, and only values that are `Sync` are put in it.
unsafe impl Send for Chunk {}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: the chunk was allocated with this layout. Every reference into it borrows the
        // `Memory` that is being dropped, so none is left.
        unsafe { System.dealloc(self.0, CHUNK) };
    }
}

/// Puts values into a [`Memory`], where they last as long as that is borrowed.
pub(crate) struct Arena<'memory> {
    memory: Arc<Memory>,
    borrow: PhantomData<&'memory Memory>,
    chunk: *mut u8,
    used: usize,
}

impl<'memory> Arena<'memory> {
    pub(super) fn new(memory: &'memory Arc<Memory>) -> Self {
        let (memory, chunk) = (Arc::clone(memory), std::ptr::null_mut());
        Self { memory, borrow: PhantomData, chunk, used: CHUNK.size() }
    }

    /// Ends the borrow of the memory, for an owner that holds both the arena and its references.
    ///
    /// # Safety
    ///
    /// No reference that the arena gives out may be used after the memory is dropped.
    pub(super) unsafe fn assume_static(self) -> Arena<'static> {
        Arena { memory: self.memory, borrow: PhantomData, chunk: self.chunk, used: self.used }
    }

    /// An arena whose memory is never freed.
    #[cfg(all(test, not(loom)))]
    pub(super) fn leaked() -> Self {
        Self::new(Box::leak(Box::default()))
    }

    /// Moves `value` into the arena. Its destructor never runs.
    pub(in crate::record) fn keep<T: Sync>(&mut self, value: T) -> &'memory T {
        const { assert!(size_of::<T>() <= CHUNK.size() && align_of::<T>() <= ALIGN) };
        let place: *mut T = self.take(Layout::new::<T>()).cast();
        // SAFETY: `take` gives a place that suits the layout, and gives it only once.
        unsafe {
            place.write(value);
            &*place
        }
    }

    /// Gives `count` words that are 0.
    pub(crate) fn keep_zeros(&mut self, count: usize) -> &'memory [Word] {
        self.keep_slice(count, Word::default)
    }

    /// Gives `count` values from `make`. The slice is empty if they would not fit in one chunk.
    pub(crate) fn keep_slice<T: Sync>(&mut self, count: usize, make: fn() -> T) -> &'memory [T] {
        const { assert!(align_of::<T>() <= ALIGN) };
        let fits = |layout: &Layout| (1..=CHUNK.size()).contains(&layout.size());
        let Some(layout) = Layout::array::<T>(count).ok().filter(fits) else { return &[] };
        let first: *mut T = self.take(layout).cast();
        // SAFETY: `take` gives a place that suits the layout, and gives it only once.
        unsafe {
            (0..count).for_each(|at| first.add(at).write(make()));
            std::slice::from_raw_parts(first, count)
        }
    }

    /// Gives an unused place. The caller has checked that the layout fits in a chunk.
    fn take(&mut self, layout: Layout) -> *mut u8 {
        let mut offset: usize = self.used.next_multiple_of(layout.align());
        if offset + layout.size() > CHUNK.size() {
            self.grow();
            offset = 0;
        }
        self.used = offset + layout.size();
        self.chunk.wrapping_add(offset)
    }

    fn grow(&mut self) {
        // SAFETY: the layout's size is not zero.
        self.chunk = unsafe { System.alloc(CHUNK) };
        if self.chunk.is_null() {
            handle_alloc_error(CHUNK);
        }
        self.memory.chunks.lock().unwrap_or_else(PoisonError::into_inner).push(Chunk(self.chunk));
    }
}

/// An optional reference into the arena, which the owner sets and any thread may follow.
pub(crate) struct ArenaRef<T>(AtomicPtr<T>);

impl<T: Sync + 'static> ArenaRef<T> {
    #[inline(always)]
    pub(in crate::record) fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null or came from `set`, whose release publishes what it refers to.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    #[inline(always)]
    pub(in crate::record) fn set(&self, target: Option<&'static T>) {
        self.0.store(target.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut(), Release);
    }

    pub(super) fn get_or_create(&self, arena: &mut Arena<'static>) -> &'static T
    where
        T: Default,
    {
        let target: &'static T = self.get().unwrap_or_else(|| arena.keep(T::default()));
        self.set(Some(target));
        target
    }
}

impl<T> Default for ArenaRef<T> {
    fn default() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_chunk_is_filled_before_the_next_is_taken() {
        let mut arena = Arena::leaked();
        let chunks = |arena: &Arena| arena.memory.chunks.lock().unwrap().len();
        let kept: Vec<&[u64; 8]> = (0..1024).map(|number| arena.keep([number; 8])).collect();
        assert_eq!(chunks(&arena), 1);
        arena.keep(0_u8);
        assert_eq!(chunks(&arena), 2);
        assert!(kept.into_iter().copied().eq((0..1024).map(|number| [number; 8])));
    }

    #[test]
    fn the_memory_of_a_dropped_arena_is_used_again() {
        let place = |_| std::ptr::from_ref(Arena::new(&Arc::default()).keep(0_u8)).addr();
        let places: std::collections::BTreeSet<usize> = (0..20_000).map(place).collect();
        assert!(places.len() < 20_000);
    }
}
