//! Recording and snapshots together, on a mock clock, so that every figure is exact.

mod budget;
mod conversion;
mod counters;
mod damaged_traces;
mod estimates;
mod filter;
mod limits;
mod notes;
mod oracle;
mod random_programs;
mod readings;
mod registry;
mod short_ways;
mod threads;
mod trace_events;
mod traces;

use super::Registry;
use crate::clock::Clock;
use crate::record::{Budget, CallId, Options, Policy, Profiling, Recorder, Site, Tracing};
use hpc_timer_counters::Plan;
use hpc_timer_data::Profile;
use hpc_timer_data::aggregate::Costs;
use hpc_timer_data::aggregate::Limits;
use hpc_timer_data::view::Kind;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// A process whose threads are recorders that one test drives in turn. A tick is a nanosecond.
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

    fn thread(&self, name: &str) -> Recorder {
        self.registry.start_thread(Some(name), name == "main").unwrap()
    }

    fn advance(&self, ticks: i64) {
        self.ticks.fetch_add(ticks as u64, Relaxed);
        self.advance_pmu([1, 1, 3, 2].map(|rate| rate * ticks.max(0) as u64));
    }

    fn advance_pmu(&self, rises: [u64; 4]) {
        self.pmu.iter().zip(rises).for_each(|(value, rise)| _ = value.fetch_add(rise, Relaxed));
    }

    /// One whole call that takes `ticks`.
    fn call(&self, thread: &mut Recorder, site: &'static Site, options: Options, ticks: i64) {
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
            .filter(|_| self.registry.recording.policy.counters.is_some())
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

/// As a probe does it: the short way where that will do.
fn enter(thread: &mut Recorder, site: &'static Site, options: Options) -> CallId {
    let mut work = hpc_timer_data::aggregate::CallWork::default();
    let is_plain = work.declare(options.work) && options.tag.is_none() && !options.parallel;
    let work = Some(&work).filter(|work| !work.is_nothing());
    if site.is_muted() {
        return CallId::NONE;
    }
    let (parent, clock) = (options.parent.as_ref(), thread.clock);
    let quick = match thread.recording.policy.budget {
        _ if !is_plain => None,
        _ if is_traced(thread) && thread.recording.policy.counters.is_some() => None,
        _ if is_traced(thread) => thread.enter_quickly::<Tracing>(site, parent, work, clock),
        Some(_) => thread.enter_quickly::<Profiling<true, true>>(site, parent, work, clock),
        None => thread.enter_quickly::<Profiling<false, true>>(site, parent, work, clock),
    };
    quick.or_else(|| thread.enter(site, &options)).unwrap_or(CallId::NONE)
}

fn exit(thread: &mut Recorder, call: CallId) {
    let quick = match thread.recording.policy.counters {
        _ if call == CallId::NONE => Ok(()),
        Some(_) if is_traced(thread) => Err(None),
        None if is_traced(thread) => exit_quickly::<Tracing>(thread, call),
        _ => exit_quickly::<Profiling<true, true>>(thread, call),
    };
    if let Err(now) = quick {
        thread.exit(call, now);
    }
}

fn exit_quickly<M: crate::record::Mode>(
    thread: &mut Recorder,
    call: CallId,
) -> Result<(), Option<std::num::NonZeroU64>> {
    match thread.exit_quickly::<M, false>(call, thread.clock) {
        Err(None) => thread.exit_quickly::<M, true>(call, thread.clock),
        outcome => outcome,
    }
}

fn is_traced(thread: &Recorder) -> bool {
    thread.recording.policy.trace.is_some()
}
