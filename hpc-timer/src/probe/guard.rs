//! The guard that keeps a region open.

use super::values::Amount;
use crate::backend;
use core::marker::PhantomData;

/// Keeps a [`region!`](crate::region) open until it is dropped.
///
/// ```
/// let guard = hpc_timer::region!("iterate");
/// for _ in 0..10 {
///     guard.add_flops(2_000);
/// }
/// ```
///
/// A region ends on the thread where it began, so a guard is not `Send`:
///
/// ```compile_fail,E0277
/// let guard = hpc_timer::region!("moved");
/// std::thread::spawn(move || drop(guard));
/// ```
#[derive(Debug)]
#[must_use = "the region ends when its guard is dropped: write `let _guard = region!(…);`"]
pub struct Guard {
    // With timing off this has no size and no `Drop`. Even an empty `Drop` would keep rustc from
    // inlining a small function into another crate.
    pub(super) call: backend::Call,
    pub(super) not_send: PhantomData<*const ()>,
}

impl Guard {
    /// Adds flops that are known only as the region runs. They may be any primitive number.
    ///
    /// ```
    /// let guard = hpc_timer::region!("iterate");
    /// let mut residual = 1.0;
    /// while residual > 1e-6 {
    ///     residual *= 0.5;
    ///     guard.add_flops(1);
    /// }
    /// ```
    #[inline(always)]
    pub fn add_flops(&self, flops: impl Amount) {
        self.call.declare([Some(flops.to_f64()), None]);
    }

    /// Adds bytes that are known only as the region runs. They may be any primitive number.
    ///
    /// ```
    /// let guard = hpc_timer::region!("pack");
    /// let halo: Vec<f64> = vec![0.0; 512];
    /// guard.add_bytes(size_of_val(&halo[..]));
    /// ```
    #[inline(always)]
    pub fn add_bytes(&self, bytes: impl Amount) {
        self.call.declare([None, Some(bytes.to_f64())]);
    }
}

#[cfg(all(recording, feature = "mpi"))]
impl Guard {
    pub(crate) fn is_recorded(&self) -> bool {
        self.call.0 != crate::record::CallId::NONE
    }
}

/// A guard that stands for no call.
#[inline(always)]
pub const fn unrecorded_guard() -> Guard {
    Guard { call: backend::Call::NONE, not_send: PhantomData }
}
