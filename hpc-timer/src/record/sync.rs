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
pub(crate) struct Lock<T> {
    mutex: Mutex<T>,
    /// The process that made it.
    process: u32,
}

impl<T: Default> Default for Lock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { mutex: Mutex::new(value), process: std::process::id() }
    }

    /// Gives `None` in a child that was forked since it was made, where the thread that held the lock may not exist.
    pub(crate) fn lock(&self) -> Option<MutexGuard<'_, T>> {
        let lock = || self.mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        (self.process == std::process::id()).then(lock)
    }

    /// Gives `None` if it would have to wait, and in such a child.
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.inherit().filter(|_| self.process == std::process::id())
    }

    /// Lets a forked child read its parent's value. Gives `None` if that was locked at the fork.
    pub(crate) fn inherit(&self) -> Option<MutexGuard<'_, T>> {
        self.mutex.try_lock().ok()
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
