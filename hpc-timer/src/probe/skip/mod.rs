//! Compiles out the probes that `HPC_TIMER_SKIP` lists. A build without a list has none of this.
//!
//! Each probe asks a `const fn` whether it is kept. The answer picks the branch that opens the
//! region, and also the type of what the probe holds. A guard that merely did nothing would still
//! have a `Drop`, which keeps rustc from inlining a small function into another crate.

mod key;
mod macros;

use super::entry::Witness;
use super::future::{FutureProbe, Timed};
use super::guard::{Guard, unrecorded_guard};
use super::values::Request;
use crate::record::Site;

/// The user's crate may give another meaning to `bool`.
pub type Answer = bool;

/// The keys of the list's entries, in rising order.
const LISTED: &[u64] = &include!(concat!(env!("OUT_DIR"), "/skip_keys.rs"));

const fn is_listed(key: u64) -> bool {
    let (mut low, mut high): (usize, usize) = (0, LISTED.len());
    while low < high {
        let middle: usize = (low + high) / 2;
        match LISTED[middle] {
            found if found == key => return true,
            found if found < key => low = middle + 1,
            _ => high = middle,
        }
    }
    false
}

/// Whether the list leaves in the probe of this function.
pub const fn keeps_function(module: &str, name: &str, fingerprint: u32) -> bool {
    let functions: u64 = key::of_functions(module, name);
    !is_listed(functions) && !is_listed(key::with_fingerprint(functions, fingerprint))
}

/// Whether the list leaves in the probes that were given this name.
pub const fn keeps_region(name: &str) -> bool {
    !is_listed(key::of_region(name))
}

/// Gives one type to both branches of a probe: a guard if it is kept, and `Nothing` if not.
pub struct Keep<const KEPT: bool>;

/// What a probe that was compiled out holds.
pub struct Nothing;

impl Keep<true> {
    /// For the branch that is never taken.
    pub const NOTHING: Guard = unrecorded_guard();

    /// Passes the guard on.
    #[inline(always)]
    pub fn hold(guard: Guard) -> Guard {
        guard
    }

    /// For the branch that is never taken.
    pub fn nothing_for_future() -> FutureProbe {
        static SITE: Site = Site::left_out();
        FutureProbe::new(&SITE, Request::NONE)
    }

    /// Passes the probe on.
    #[inline(always)]
    pub fn hold_for_future(probe: FutureProbe) -> FutureProbe {
        probe
    }

    /// Puts the probe round the future.
    #[inline(always)]
    pub fn time<F: Future>(probe: FutureProbe, future: F) -> Timed<F> {
        probe.time(future)
    }
}

impl Keep<false> {
    /// All that is left of the probe.
    pub const NOTHING: Nothing = Nothing;

    /// For the branch that is never taken.
    #[inline(always)]
    pub fn hold(_guard: Guard) -> Nothing {
        Nothing
    }

    /// All that is left of a future's probe.
    #[inline(always)]
    pub fn nothing_for_future() -> Nothing {
        Nothing
    }

    /// For the branch that is never taken.
    #[inline(always)]
    pub fn hold_for_future(_probe: FutureProbe) -> Nothing {
        Nothing
    }

    /// Leaves the future as it is.
    #[inline(always)]
    pub fn time<F: Future>(_probe: Nothing, future: F) -> F {
        future
    }
}

/// The [`Witness`] of a guard, which has no site if its probe was compiled out.
pub struct WitnessIfKept(pub Option<&'static Site>);

impl Drop for WitnessIfKept {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(site) = self.0 {
            drop(Witness(site));
        }
    }
}
