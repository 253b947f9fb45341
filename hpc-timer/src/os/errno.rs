//! Keeps the timer's system calls from changing the `errno` that the program is about to read.

#![allow(unsafe_code)]

/// Puts the calling thread's `errno` back when it is dropped.
pub(crate) struct KeptErrno(*mut libc::c_int, libc::c_int);

impl KeptErrno {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        // SAFETY: the call gives the place of this thread's `errno`, which is always valid.
        unsafe { Self(libc::__errno_location(), *libc::__errno_location()) }
    }
}

impl Drop for KeptErrno {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the pointer keeps this value from leaving the thread whose `errno` it is.
        unsafe { *self.0 = self.1 };
    }
}
