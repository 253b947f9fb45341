//! A reference that one thread publishes and any may follow, with no lock.
//!
//! A `OnceLock` makes others wait while it is filled. A forked child would wait for ever if the thread that
//! was filling it stayed behind in the parent.
//!
//! Invariant: the pointer is null, or came from a `&'static T`.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

#[derive(Debug)]
pub(crate) struct Published<T>(AtomicPtr<T>);

impl<T: Sync + 'static> Published<T> {
    pub(crate) const fn empty() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&'static T> {
        // SAFETY: by the invariant, the pointer is null or that of a shared value which lasts for ever.
        unsafe { self.0.load(SeqCst).as_ref() }
    }

    /// Publishes `new`, if the reference is still `old`.
    pub(crate) fn replace(&self, old: Option<&'static T>, new: &'static T) -> bool {
        let old: *mut T = old.map_or(ptr::null_mut(), |it| ptr::from_ref(it).cast_mut());
        self.0.compare_exchange(old, ptr::from_ref(new).cast_mut(), SeqCst, SeqCst).is_ok()
    }

    /// Threads that race may each make a value. One is kept, and the others leak.
    #[inline]
    pub(crate) fn get_or_leak(&self, make: impl FnOnce() -> T) -> &'static T {
        self.get().unwrap_or_else(|| {
            let made: &'static T = Box::leak(Box::new(make()));
            self.replace(None, made);
            self.get().unwrap_or(made)
        })
    }
}
