//! Cheap region timers for HPC codes.
//!
//! Put [`#[timed]`](timed) on functions and [`region!`] around loops. Build with
//! `--features hpc-timer/enabled`, and a report of where the time goes is printed when the program
//! ends. Without the feature the probes are gone.
//!
//! ```
//! use hpc_timer::{region, timed};
//!
//! #[timed(flops = 2 * x.len(), bytes = 16 * x.len())]
//! fn dot(x: &[f64], y: &[f64]) -> f64 {
//!     x.iter().zip(y).map(|(a, b)| a * b).sum()
//! }
//!
//! let x = region!("set up", { vec![1.0; 1000] });
//! assert_eq!(dot(&x, &x), 1000.0);
//!
//! // A program can read its own figures, too.
//! # if !hpc_timer::ENABLED { return; }
//! let dot = hpc_timer::snapshot().region("dot").expect("timing is on");
//! assert_eq!(dot.flops(), Some(2000.0));
//! ```
//!
//! | feature | default | adds |
//! |---|---|---|
//! | `enabled` | off | recording. Libraries never name it; the final binary does |
//! | `standby` | off | recording that stays silent until `HPC_TIMER=on`, for a library or a wheel that is shipped |
//! | `macros` | on | `#[timed]` |
//! | `serde` | off | [`Profile::load`] and the rest of [`Profile`], without recording |
//! | `coverage` | off | a list of the regions that never ran |
//! | `mpi` | off | one report for all ranks, and MPI calls as regions |
//! | `no_std` | off | nothing: with timing off, it leaves out all that needs the standard library |
//!
//! What is printed and saved is set by `HPC_TIMER_*` variables, or by [`Config`].

#![cfg_attr(not(std), no_std)]
#![deny(missing_docs)]

// Data flows one way: probe → record → snapshot → data → view. The last two are `hpc-timer-data`.
#[cfg(std)]
mod allocator;
mod backend;
#[cfg(recording)]
mod clock;
#[cfg(std)]
mod config;
#[cfg(all(fuzzing, recording))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(all(recording, feature = "mpi"))]
mod mpi;
#[cfg(recording)]
mod os;
mod probe;
#[cfg(recording)]
mod record;
#[cfg(recording)]
mod sampling;
#[cfg(recording)]
mod session;
#[cfg(std)]
mod settings;
#[cfg(recording)]
mod snapshot;
#[cfg(recording)]
mod trace;

#[cfg(std)]
pub use allocator::CountingAllocator;
#[cfg(std)]
pub use config::Config;
#[cfg(std)]
pub use hpc_timer_data::{Count, Error, Order, Profile, Row, Slice, Stats, View};
pub use probe::{Context, Guard, NamedRegion, context};

/// Times every call of a function, or of every function in an `impl`, a trait or an inline `mod`.
///
/// | option | meaning |
/// |---|---|
/// | `name = "…"` | the region's name, in place of the function's path: any constant `&str` |
/// | `flops = n`, `bytes = n` | the work of the whole call: any primitive number |
/// | `tag = x` | an integer or a string; the region is then `name[x]` |
/// | `parallel` | what other threads time meanwhile belongs under this region |
/// | `parent = ctx` | puts the region under a [`Context`], from any thread |
/// | `skip` | leaves out a member of a timed `impl`, trait or `mod` |
/// | `crate = path` | where this crate is, if it was renamed or re-exported |
///
/// Values are evaluated on entry, and only when timing is on. A timed `impl`, trait or `mod` takes
/// `skip` and `crate` alone, and passes over its `const` functions.
///
/// An `async fn` has one call for each future that is polled. Its time is that of the polls, on whichever
/// threads they run, and leaves out the waiting between them.
///
/// It may stand above or below other attributes. The region keeps the function's own name even if
/// one of them, such as `#[multiversion]`, moves the body into an inner function or a closure.
///
/// ```
/// use hpc_timer::timed;
///
/// struct Grid(Vec<f64>);
///
/// #[timed]
/// impl Grid {
///     #[timed(tag = level, flops = self.len())]
///     fn damp(&mut self, level: u32) {
///         self.0.iter_mut().for_each(|value| *value *= 0.5);
///     }
///
///     #[timed(skip)]
///     fn len(&self) -> usize {
///         self.0.len()
///     }
/// }
/// # Grid(vec![1.0]).damp(0);
/// ```
#[cfg(feature = "macros")]
pub use hpc_timer_macros::timed;

/// Whether this build can record: that is, whether the feature `enabled` or `standby` is on.
///
/// ```
/// if hpc_timer::ENABLED {
///     println!("{}", hpc_timer::snapshot().tree());
/// }
/// ```
pub const ENABLED: bool = cfg!(recording);

/// Everything recorded so far, on all threads, which need not stop.
///
/// ```
/// println!("{}", hpc_timer::snapshot().flat());
/// ```
#[cfg(std)]
#[must_use]
pub fn snapshot() -> Profile {
    backend::snapshot()
}

/// Forgets everything recorded so far, on all threads, to leave out a warm-up.
///
/// Open regions start again at this instant, without the work that they had declared. Metadata
/// stays.
///
/// ```
/// hpc_timer::region!("warm up", {});
/// hpc_timer::reset();
/// assert!(hpc_timer::snapshot().region("warm up").is_none());
/// ```
#[inline]
pub fn reset() {
    backend::reset();
}

/// Stops recording on all threads until [`resume`]. Pauses do not nest.
///
/// Regions entered meanwhile are not recorded. Those already open, and the run's total, leave the
/// paused time out.
///
/// ```
/// hpc_timer::pause();
/// // Read the input…
/// hpc_timer::resume();
/// ```
#[inline]
pub fn pause() {
    backend::pause();
}

/// Ends a [`pause`], if there is one.
///
/// ```
/// hpc_timer::pause();
/// hpc_timer::region!("write output", {});
/// hpc_timer::resume();
/// assert!(hpc_timer::snapshot().region("write output").is_none());
/// ```
#[inline]
pub fn resume() {
    backend::resume();
}

/// Records a fact about the run, for the report's header and the profile file. A later value for
/// the same key replaces the earlier one.
///
/// ```
/// hpc_timer::metadata("unknowns", 1 << 20);
/// ```
#[inline]
pub fn metadata(key: impl AsRef<str>, value: impl core::fmt::Display) {
    backend::metadata(key.as_ref(), &value);
}

/// Adds a sentence, without its full stop, to the notes at the end of the report. It is for what makes a
/// figure doubtful. The same text is added only once, and at most 100 are.
///
/// ```
/// hpc_timer::note("the solver did not converge");
/// ```
#[inline]
pub fn note(text: impl AsRef<str>) {
    backend::note(text.as_ref());
}

/// Prints the report and writes the profile file now, in place of at exit.
///
/// If regions begin afterwards, the next call reports the whole run again, with them. Without such a call,
/// a warning at exit says that they are in no report.
///
/// ```
/// hpc_timer::region!("solve", {});
/// hpc_timer::finish();
/// eprintln!("This comes after the report.");
/// ```
#[inline]
pub fn finish() {
    backend::finish();
}

/// What the macros expand to. None of it is stable.
#[doc(hidden)]
pub mod __private {
    #[cfg(skip_list)]
    pub use crate::probe::skip;
    pub use crate::probe::{
        AsWritten, Literal, NameHint, Request, name, seems_variable, unrecorded_guard,
    };
    #[cfg(recording)]
    pub use crate::{
        probe::{FutureProbe, NamedSites, Witness, enter, enter_with, mark, measured},
        record::Site,
    };
    #[cfg(feature = "macros")]
    pub use hpc_timer_macros::timed_member;
    #[cfg(all(recording, feature = "coverage"))]
    pub use {crate::session::coverage::Declared, inventory};

    // The user's crate may give other meanings to `str` and to `::core`, but not to these paths.
    pub use core::option::Option::{None, Some};
    pub use core::{compile_error, file, line, module_path, stringify, time::Duration};
    pub type Name = &'static str;

    pub mod the_options_are_flops_bytes_tag_parent_parallel_and_skip {}

    pub mod options {
        pub use crate::probe::{amount as bytes, amount as flops, parent, tag};
    }

    #[cfg(feature = "macros")]
    pub mod attribute {
        pub use hpc_timer_macros::timed;
    }
}
