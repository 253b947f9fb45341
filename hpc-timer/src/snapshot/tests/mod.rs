//! Recording and snapshots together, on a mock clock, so that every figure is exact.

mod budget;
mod limits;
mod oracle;
mod random_programs;
mod threads;

use super::{Costs, Registry};
use crate::Profile;
use crate::clock::Clock;
use crate::record::{CallId, Limits, Options, Policy, Recorder, Site};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// A process whose threads are recorders that one test drives in turn. A tick is a nanosecond.
struct Rig {
    registry: Registry,
    ticks: &'static AtomicU64,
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
        Self { registry: Registry::new(Clock::Mock(ticks), limits, policy, costs), ticks }
    }

    fn thread(&self, name: &str) -> Recorder {
        self.registry.start_thread(Some(name), name == "main").unwrap()
    }

    fn advance(&self, ticks: i64) {
        self.ticks.fetch_add(ticks as u64, Relaxed);
    }

    /// One whole call that takes `ticks`.
    fn call(&self, thread: &mut Recorder, site: &'static Site, options: Options, ticks: i64) {
        let call = enter(thread, site, options);
        self.advance(ticks);
        exit(thread, call);
    }

    fn profile(&self) -> Profile {
        let mut data = self.registry.snapshot(None).unwrap();
        data.run.wall_ns = self.ticks.load(Relaxed).saturating_sub(1_000).into();
        Profile::new(data)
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
    let mut work = crate::record::Work::default();
    let is_plain = work.declare(options.work) && options.tag.is_none() && !options.parallel;
    let work = Some(&work).filter(|work| !work.is_nothing());
    if site.is_muted() {
        return CallId::NONE;
    }
    let (parent, clock) = (options.parent.as_ref(), thread.clock);
    let quick = match thread.recording.policy.budget {
        _ if !is_plain => None,
        Some(_) => thread.enter_quickly::<true>(site, parent, work, clock),
        None => thread.enter_quickly::<false>(site, parent, work, clock),
    };
    quick.or_else(|| thread.enter(site, &options)).unwrap_or(CallId::NONE)
}

fn exit(thread: &mut Recorder, call: CallId) {
    if call != CallId::NONE
        && let Err(now) = thread.exit_quickly::<true>(call, thread.clock)
    {
        thread.exit(call, now);
    }
}
