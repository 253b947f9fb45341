//! Atomics and locks: the standard ones, or loom's when it checks the buffer protocol.

#[cfg(loom)]
pub(crate) use loom::sync::{
    Mutex, MutexGuard,
    atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicU64, fence},
};
pub(crate) use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
#[cfg(not(loom))]
pub(crate) use std::sync::{
    Mutex, MutexGuard,
    atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicU64, fence},
};

/// A mutex that neither panics nor deadlocks after a fork.
#[derive(Default)]
pub(crate) struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// Gives `None` in a forked child, where the thread that held the lock may not exist.
    pub(crate) fn lock(&self) -> Option<MutexGuard<'_, T>> {
        let lock = || self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        (!crate::os::is_forked_child()).then(lock)
    }

    /// Gives `None` if it would have to wait, and in a forked child.
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok().filter(|_| !crate::os::is_forked_child())
    }
}

/// A number that one thread writes and any may read, at the price of a plain load or store.
pub(crate) struct Word(AtomicU64);

impl Word {
    #[inline(always)]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    /// Also publishes all earlier writes to a reader that calls `acquire`.
    #[inline(always)]
    pub(crate) fn release(&self, value: u64) {
        self.0.store(value, Release);
    }

    #[inline(always)]
    pub(crate) fn acquire(&self) -> u64 {
        self.0.load(Acquire)
    }
}

impl Default for Word {
    fn default() -> Self {
        Self(AtomicU64::new(0))
    }
}

/// Lets a writer that was interrupted in the middle of a change get on. It sleeps, so that a process that
/// is dying sees its output stall, and lets go of a thread that it holds in a signal handler.
pub(crate) fn give_way() {
    #[cfg(loom)]
    loom::thread::yield_now();
    #[cfg(not(loom))]
    std::thread::sleep(std::time::Duration::from_millis(1));
}
