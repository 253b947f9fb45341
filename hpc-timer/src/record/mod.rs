//! The hot path: per-thread call trees, and what they share. No profile and no text.
//!
//! A [`Recorder`] belongs to one thread. It keeps a stack of open calls, and writes their times
//! into the [`Node`]s of its [`Buffer`], which any thread may read. A [`Recording`] is what the
//! recorders of a process share.

mod arena;
mod attach;
mod budget;
mod buffer;
mod catalog;
mod counting;
mod enter;
mod exit;
mod filter;
mod histogram;
mod key;
mod launch;
mod lookup;
mod mode;
mod node;
mod recorder;
mod row;
mod sampler;
mod shape;
mod site;
mod stack;
pub(crate) mod sync;
mod tags;
mod timeline;
mod tracer;
mod tracing;
mod work;

pub(crate) use buffer::{Buffer, Readings};
pub(crate) use catalog::{Listing, PathEntry, PathId, RegionId};
pub(crate) use enter::Options;
pub(crate) use key::Nesting;
pub use launch::Parent;
pub(crate) use mode::{Mode, Profiling, Tracing};
pub(crate) use node::{Incident, Reading};
pub(crate) use recorder::Recorder;
pub(crate) use row::Finished;
pub(crate) use sampler::{Budget, FIRST_WINDOW};
pub(crate) use shape::{Facts, Shape};
pub use site::Site;
pub(crate) use stack::CallId;
pub(crate) use timeline::Timeline;
pub(crate) use tracer::{Events, Sink};
pub(crate) use work::{Amounts, Coverage, Origin, Work};
#[allow(unused_imports, reason = "for the reader of traces, and for MPI")]
pub(crate) use {
    counting::Counted,
    tracer::{code, head},
};

use crate::clock::Clock;
use crate::counters::Plan;
use catalog::Catalog;
use launch::Launches;
use sync::Lock;
use timeline::Control;

/// Past a limit the program runs on, calls are still counted, and a note names the limit.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// Open calls on one thread.
    pub(crate) depth: usize,
    /// Call paths in the process, and nodes on one thread.
    pub(crate) paths: usize,
    /// Regions on one call path, after recursion is folded.
    pub(crate) path_length: usize,
    /// Tags of one name.
    pub(crate) tags: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 131_072, paths: 250_000, path_length: 8192, tags: 4096 }
    }
}

/// Which regions are recorded at all.
pub(crate) trait Selection: Sync {
    /// Whether a tag can make a difference to `keeps`.
    fn names_tags(&self) -> bool;

    fn keeps(&self, site: &Site, tag: Option<&str>) -> bool;
}

/// By default, every call of every region is timed, and nothing else is done.
#[derive(Clone, Copy, Default)]
pub(crate) struct Policy {
    pub(crate) selection: Option<&'static dyn Selection>,
    pub(crate) budget: Option<Budget>,
    pub(crate) counters: Option<&'static Plan>,
    /// Never together with a budget.
    pub(crate) trace: Option<&'static dyn Sink>,
}

pub(crate) struct Recording {
    pub(crate) policy: Policy,
    pub(crate) clock: Clock,
    pub(crate) limits: Limits,
    pub(crate) control: Control,
    launches: Launches,
    catalog: Lock<Catalog>,
}

impl Recording {
    pub(crate) fn new(clock: Clock, limits: Limits, policy: Policy) -> Self {
        Self {
            policy,
            clock,
            limits,
            control: Control::new(clock),
            launches: Launches::new(),
            catalog: Lock::new(Catalog::new(limits)),
        }
    }

    /// What the numbers of regions and paths stand for, as of now.
    pub(crate) fn listing(&self) -> Option<Listing> {
        Some(self.catalog.lock()?.listing.clone())
    }
}
