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
mod event_buffer;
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

pub(crate) use buffer::Buffer;
pub(crate) use catalog::Listing;
pub(crate) use enter::Options;
pub(crate) use event_buffer::EventBuffer;
pub use launch::Parent;
pub(crate) use mode::{Mode, Profiling, Tracing};
pub(crate) use recorder::Recorder;
pub(crate) use sampler::{Budget, FIRST_WINDOW};
pub use site::Site;
pub(crate) use stack::CallId;
pub(crate) use timeline::Timeline;
pub(crate) use tracer::Sink;

use crate::clock::Clock;
use catalog::Catalog;
use hpc_timer_counters::Plan;
use hpc_timer_data::aggregate::Limits;
use launch::Launches;
use sync::Lock;
use timeline::Control;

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

    /// What the numbers of regions and paths stand for, as of now, without the first so many of each.
    pub(crate) fn listing_after(&self, [regions, paths]: [usize; 2]) -> Option<Listing> {
        let all: &Listing = &self.catalog.lock()?.listing;
        Some(Listing {
            regions: all.regions[regions..].to_vec(),
            paths: all.paths[paths..].to_vec(),
        })
    }
}
