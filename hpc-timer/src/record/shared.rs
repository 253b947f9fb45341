//! What all the recorders of a process share.

use super::budget::Budget;
use super::names::{Catalog, Listing, Selection};
use super::parents::{OpenRoots, ParentSlots};
use super::sync::Lock;
use super::time::Control;
use super::trace::EventBuffer;
use super::tree::Buffer;
use crate::clock::Clock;
use hpc_timer_counters::Plan;
use hpc_timer_data::aggregate::Limits;
use std::sync::Arc;

/// What probes do. The default is to time every call of every region, and to do nothing else.
#[derive(Clone, Copy, Default)]
pub(crate) struct Policy {
    pub(crate) selection: Option<&'static dyn Selection>,
    pub(crate) budget: Option<Budget>,
    pub(crate) counters: Option<&'static Plan>,
    /// A trace times every call, so it is never set together with a budget.
    pub(crate) trace: Option<&'static dyn Sink>,
    /// How many samples to take in each second of a thread's processor time.
    pub(crate) sample_hz: Option<u32>,
    /// This is called after each exit by the slow path, and is told whether no call is open any more. A
    /// thread's outermost calls then all take that path.
    pub(crate) after_slow_exit: Option<fn(bool)>,
}

/// Receives the events of a trace. A recording thread waits for these methods, so they must not
/// block for ever.
pub(crate) trait Sink: Sync {
    /// Gives a buffer to a thread that starts, or `None` if there is no memory for one.
    fn lend(&'static self, shared: &SharedState) -> Option<EventBuffer>;

    /// Tells the sink which thread appends to `events`.
    fn open(&'static self, buffer: &Arc<Buffer>, events: &Arc<EventBuffer>, thread_name: &str);

    /// Takes all the events that the calling thread has published. Gives false if the sink did not
    /// take them, and never will.
    fn flush(&'static self, shared: &'static SharedState, thread: u64, is_last: bool) -> bool;
}

/// The settings of a run, and the tables that its threads must agree on.
pub(crate) struct SharedState {
    pub(crate) policy: Policy,
    pub(crate) clock: Clock,
    pub(crate) limits: Limits,
    pub(crate) control: Control,
    pub(super) parents: ParentSlots,
    pub(super) open_roots: OpenRoots,
    pub(super) catalog: Lock<Catalog>,
}

impl SharedState {
    pub(crate) fn new(clock: Clock, limits: Limits, policy: Policy) -> Self {
        Self {
            policy,
            clock,
            limits,
            control: Control::new(clock),
            parents: ParentSlots::new(),
            open_roots: OpenRoots::default(),
            catalog: Lock::new(Catalog::new(limits)),
        }
    }

    /// Copies the catalog, apart from the first `regions` regions and the first `paths` paths, which
    /// the caller already has. Gives `None` in a forked child.
    pub(crate) fn listing_after(&self, [regions, paths]: [usize; 2]) -> Option<Listing> {
        let all: &Listing = &self.catalog.lock()?.listing;
        Some(Listing {
            regions: all.regions[regions..].to_vec(),
            paths: all.paths[paths..].to_vec(),
            sites: all.sites[all.sites.partition_point(|it| it.0.place() < Some(paths))..].to_vec(),
        })
    }
}
