//! A handle to a region, for bindings and adapters that learn their names at run time.

use super::guard::Guard;
use crate::backend;
use core::marker::PhantomData;

/// A region whose name was looked up once. Entering it costs as much as a `region!` with a constant name.
///
/// It is for bindings to other languages, and for adapters. Rust code has `region!(name = …)`.
///
/// ```
/// let region = hpc_timer::NamedRegion::new("dgemm", "solver.f90", 12);
/// for _ in 0..3 {
///     let _guard = region.enter();
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NamedRegion(backend::Named);

impl NamedRegion {
    /// Finds or makes the region of this name. The first call for a name gives its place in the source.
    /// A process has 4,096 such names, and further ones share the row `[other]`.
    ///
    /// ```
    /// let region = hpc_timer::NamedRegion::new("assemble", file!(), line!());
    /// ```
    #[inline]
    pub fn new(name: &str, file: &str, line: u32) -> Self {
        #[cfg(recording)]
        {
            static SITES: super::NamedSites = super::NamedSites::empty();
            Self(SITES.site(name, file, line))
        }
        #[cfg(not(recording))]
        {
            let _ = (name, file, line);
            Self(backend::Named)
        }
    }

    /// Begins a call, which lasts until the guard is dropped.
    ///
    /// ```
    /// let _guard = hpc_timer::NamedRegion::new("assemble", file!(), line!()).enter();
    /// ```
    #[inline(always)]
    pub fn enter(self) -> Guard {
        Guard { call: backend::enter(self.0), not_send: PhantomData }
    }

    /// Goes on with a call that was entered before, on any thread. The time until the guard is dropped
    /// is added to the region, and no call is. The region then has a mean, but no minimum, maximum or
    /// history, since the lengths of its whole calls are unknown.
    ///
    /// ```
    /// let request = hpc_timer::NamedRegion::new("request", file!(), line!());
    /// drop(request.enter());
    /// drop(request.resume());
    /// # if hpc_timer::ENABLED {
    /// assert_eq!(hpc_timer::snapshot().region("request").unwrap().calls(), 1);
    /// # }
    /// ```
    #[inline]
    pub fn resume(self) -> Guard {
        Guard { call: backend::resume_call(self.0), not_send: PhantomData }
    }
}
