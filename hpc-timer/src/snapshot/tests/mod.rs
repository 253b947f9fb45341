//! Recording and snapshots together, on a mock clock, so that every figure is exact.

mod budget;
mod conversion;
mod counters;
mod damaged_traces;
mod driver;
mod error_bounds;
mod estimates;
mod fast_path;
mod filter;
mod history;
mod inline_path;
mod limits;
mod modes;
mod notes;
mod oracle;
mod random_programs;
mod readings;
mod registry;
mod steps;
mod thread_budget;
mod threads;
mod trace_events;
mod traces;

use super::Registry;
use crate::clock::Clock;
use crate::record::{Budget, CallId, Policy, Site};
use driver::{Options, Thread, enter, exit};
use hpc_timer_counters::Plan;
use hpc_timer_data::Profile;
use hpc_timer_data::aggregate::Costs;
use hpc_timer_data::aggregate::Limits;
use hpc_timer_data::view::Kind;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// A process whose threads one test drives in turn. A tick is a nanosecond.
struct Rig {
    registry: Registry,
    ticks: &'static AtomicU64,
    /// The time enabled, the time running, instructions and cycles.
    pmu: &'static [AtomicU64; 4],
}

impl Rig {
    fn new() -> Self {
        Self::with_limits(Limits::default())
    }

    fn with_limits(limits: Limits) -> Self {
        Self::with(limits, Policy::default(), Costs::default())
    }

    fn with(limits: Limits, policy: Policy, costs: Costs) -> Self {
        let ticks = Box::leak(Box::new(AtomicU64::new(1_000)));
        Self {
            registry: Registry::new(Clock::Mock(ticks), limits, policy, costs),
            ticks,
            pmu: Box::leak(Box::default()),
        }
    }

    /// Each tick is also three instructions and two cycles.
    fn counting() -> Self {
        Self::counting_under(None, Costs::default())
    }

    fn counting_under(budget: Option<Budget>, costs: Costs) -> Self {
        let pmu: &[AtomicU64; 4] = Box::leak(Box::default());
        let plan = Box::leak(Box::new(Plan::mock(&["instructions", "cycles"], pmu)));
        let policy = Policy { budget, counters: Some(plan), ..Policy::default() };
        Self { pmu, ..Self::with(Limits::default(), policy, costs) }
    }

    fn thread(&self, name: &str) -> Thread {
        Thread::new(self.registry.start_thread(Some(name), name == "main").unwrap())
    }

    fn end(&self, thread: Thread) {
        self.registry.end_thread(thread.dispatcher.stop().unwrap());
    }

    fn advance(&self, ticks: i64) {
        self.ticks.fetch_add(ticks as u64, Relaxed);
        self.advance_pmu([1, 1, 3, 2].map(|rate| rate * ticks.max(0) as u64));
    }

    fn advance_pmu(&self, rises: [u64; 4]) {
        self.pmu.iter().zip(rises).for_each(|(value, rise)| _ = value.fetch_add(rise, Relaxed));
    }

    /// One whole call that takes `ticks`.
    fn call(&self, thread: &mut Thread, site: &'static Site, options: Options, ticks: i64) {
        let call = enter(thread, site, options);
        self.advance(ticks);
        exit(thread, call);
    }

    fn profile(&self) -> Profile {
        let mut data = self.registry.snapshot(None).unwrap().0;
        data.run.wall_ns = self.ticks.load(Relaxed).saturating_sub(1_000).into();
        data.run.counters = ["instructions", "cycles"]
            .map(str::to_owned)
            .into_iter()
            .filter(|_| self.registry.shared.policy.counters.is_some())
            .collect();
        Profile::from(data)
    }
}

fn site(name: &'static str) -> &'static Site {
    Box::leak(Box::new(Site::named(name, "test.rs", 1)))
}

fn plain() -> Options<'static> {
    Options::default()
}

fn ns(nanoseconds: u64) -> Duration {
    Duration::from_nanos(nanoseconds)
}

fn has_note(profile: &Profile, parts: &[&str]) -> bool {
    profile.notes().iter().any(|note| parts.iter().all(|part| note.contains(part)))
}
