//! The allocator behind the `allocs` and `alloc-bytes` counters.
//!
//! Invariant: every call goes to the inner allocator unchanged, and its result comes back unchanged.

#![allow(unsafe_code)]

use crate::backend;
use std::alloc::{GlobalAlloc, Layout, System};

/// Wraps a global allocator, so that regions can count `allocs` and `alloc-bytes`. With timing off,
/// it only passes calls on.
///
/// A reallocation counts as one allocation of the new size. Failed allocations, and the timer's
/// own, are not counted.
///
/// ```
/// use hpc_timer::CountingAllocator;
/// use std::alloc::System;
///
/// #[global_allocator]
/// static ALLOCATOR: CountingAllocator<System> = CountingAllocator::new(System);
/// # fn main() {}
/// ```
#[derive(Debug, Default)]
pub struct CountingAllocator<A = System> {
    inner: A,
}

impl<A> CountingAllocator<A> {
    /// Counts what goes through `inner`.
    ///
    /// ```
    /// # use hpc_timer::CountingAllocator;
    /// #[global_allocator]
    /// static ALLOCATOR: CountingAllocator = CountingAllocator::new(std::alloc::System);
    /// # fn main() { assert_eq!(vec![1; 100].len(), 100) }
    /// ```
    pub const fn new(inner: A) -> Self {
        Self { inner }
    }
}

#[inline(always)]
fn counted(block: *mut u8, bytes: usize) -> *mut u8 {
    if !block.is_null() {
        backend::count_allocation(bytes);
    }
    block
}

// SAFETY: by the invariant it behaves as `A` does. Counting neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller has promised what `A` needs.
        counted(unsafe { self.inner.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller has promised what `A` needs.
        counted(unsafe { self.inner.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller has promised what `A` needs, and the block came from it.
        counted(unsafe { self.inner.realloc(block, layout, new_size) }, new_size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller has promised what `A` needs, and the block came from it.
        unsafe { self.inner.dealloc(block, layout) }
    }
}
