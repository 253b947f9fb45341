//! The one bridge from live buffers to plain data.
//!
//! Each thread's buffer is read while the thread runs, and `hpc_timer_data::aggregate` makes a profile
//! of the readings. A thread that ends leaves only its totals.

#[cfg(all(test, loom))]
mod loom_tests;
mod symbols;
#[cfg(all(test, not(loom)))]
mod tests;

#[cfg(feature = "coverage")]
pub(crate) use symbols::region;
pub(crate) use symbols::symbols_of;

use crate::clock::{Clock, RateEstimator};
use crate::record::sync::Lock;
use crate::record::{Buffer, Policy, Recorder, SharedState, TimeBase};
use crate::sampling::{Collected, Sampler};
use hpc_timer_data::aggregate::{
    Conversion, Costs, CounterSlot, Limits, ThreadSum, ThreadTotals, TickRate,
};
use hpc_timer_data::profile::data::Data;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Threads that end after this many are folded together, so that memory follows the live ones.
const ENDED_THREADS_KEPT: usize = 256;
/// How long a snapshot waits, in all, for threads that stopped in the middle of a change to a node.
const READ_TIMEOUT: Duration = Duration::from_secs(2);

/// Every thread that has recorded.
pub(crate) struct Registry {
    pub(crate) shared: &'static SharedState,
    rate: RateEstimator,
    /// What probes cost. The calibration may replace this as the run goes on.
    pub(crate) costs: Lock<Costs>,
    threads: Lock<Threads>,
    pub(crate) sampler: Option<&'static Sampler>,
}

#[derive(Default)]
struct Threads {
    started: u64,
    live: BTreeMap<u64, Live>,
    live_names: BTreeSet<String>,
    /// This is shared, so that a snapshot need not copy it under the lock.
    ended: Arc<Ended>,
}

#[derive(Clone)]
struct Live {
    name: String,
    buffer: Arc<Buffer>,
    /// If the thread is sampled, whether its context switches are seen too.
    is_watched: Option<bool>,
}

#[derive(Clone, Default)]
struct Ended {
    /// How many resets came before these figures.
    resets: u64,
    sum: ThreadSum,
}

/// When a snapshot was taken, in recorded ticks, and how it converted them.
#[derive(Clone, Copy)]
pub(crate) struct Taken {
    pub(crate) instant: u64,
    pub(crate) rate: TickRate,
}

impl Registry {
    /// The shared state is never freed, because guards and contexts may outlive any owner.
    pub(crate) fn new(clock: Clock, limits: Limits, policy: Policy, costs: Costs) -> Self {
        let shared: &'static SharedState =
            Box::leak(Box::new(SharedState::new(clock, limits, policy)));
        Self {
            shared,
            rate: RateEstimator::new(clock),
            costs: Lock::new(costs),
            threads: Lock::default(),
            sampler: policy.sample_hz.map(Sampler::start),
        }
    }

    /// Says how long the run has lasted before its first probe, so that histories count from its start.
    pub(crate) fn began_before(&self, elapsed: Duration) {
        let ticks: u128 = (elapsed.as_nanos() << 32) / u128::from(self.rate.rate().0.max(1));
        self.shared.control.began_before(ticks as u64);
    }

    pub(crate) fn reset(&self) {
        self.shared.control.reset();
        self.sampler.inspect(|sampler| sampler.reset());
    }

    pub(crate) fn pause(&self) {
        self.shared.control.pause();
        self.sampler.inspect(|sampler| sampler.set_paused(true));
    }

    /// Gives the start and the end of the pause, if there was one.
    pub(crate) fn resume(&self) -> Option<[u64; 2]> {
        self.sampler.inspect(|sampler| sampler.set_paused(false));
        self.shared.control.resume()
    }

    pub(crate) fn start_thread(&self, name: Option<&str>, is_main: bool) -> Option<Recorder> {
        let mut threads = self.threads.lock()?;
        threads.started += u64::from(!is_main);
        let number: u64 = if is_main { 0 } else { threads.started };
        let name: String = match name {
            _ if is_main => "main".to_owned(),
            Some(name) if !threads.live_names.contains(name) => name.to_owned(),
            Some(taken) => format!("{taken} #{number}"),
            None => format!("thread {number}"),
        };
        threads.live_names.insert(name.clone());
        // The recorder is made outside the lock, since opening counters and filling a trace buffer
        // are slow.
        drop(threads);
        let mut recorder = Recorder::new(self.shared, number);
        recorder.open_trace(&name);
        let log = self.sampler.and_then(|sampler| sampler.start_thread(number));
        let is_watched: Option<bool> = log.as_ref().map(|log| !log.source.is_timer());
        recorder.log_paths_in(log);
        let live = Live { name, buffer: recorder.buffer().clone(), is_watched };
        self.threads.lock()?.live.insert(number, live);
        Some(recorder)
    }

    pub(crate) fn end_thread(&self, mut recorder: Recorder) {
        let base: TimeBase = recorder.end();
        let number: u64 = recorder.buffer().thread;
        self.sampler.inspect(|sampler| sampler.end_thread(number));
        let Some(costs) = self.costs.lock().map(|costs| costs.clone()) else { return };
        let readings = recorder.buffer().read(self.shared, base, None, Instant::now());
        let mut totals = ThreadTotals::new(readings, number, &self.conversion(&costs));

        // The thread moves from the live ones to the ended ones under one lock, so that a snapshot
        // finds it exactly once.
        let Some(mut threads) = self.threads.lock() else { return };
        let Some(Live { name, is_watched, .. }) = threads.live.remove(&number) else { return };
        is_watched.inspect(|&it| totals.mark_sampled(it));
        threads.live_names.remove(&name);
        if base.resets > threads.ended.resets {
            threads.ended = Arc::new(Ended { resets: base.resets, ..Ended::default() });
        }
        if base.resets == threads.ended.resets && !totals.is_empty() {
            Arc::make_mut(&mut threads.ended).sum.add_totals(totals, &name, ENDED_THREADS_KEPT);
        }
    }

    fn conversion<'a>(&self, costs: &'a Costs) -> Conversion<'a> {
        let counters: &[CounterSlot] =
            self.shared.policy.counters.map_or(&[], |plan| &plan.counters);
        Conversion { rate: self.rate.rate(), costs, counters }
    }

    /// Gives everything that was recorded so far. Of the facts about the run, it fills in only the
    /// overhead. The caller keeps resets and pauses away meanwhile, and passes its own thread's
    /// number if it has one.
    pub(crate) fn snapshot(&self, own_thread: Option<u64>) -> Option<(Data, Taken)> {
        let base: TimeBase = self.shared.control.time_base()?;
        let now: u64 = base.now(self.shared.clock);
        let collected: Option<Collected> = self.sampler.and_then(Sampler::collect);
        let (mut live, ended) =
            self.threads.lock().map(|it| (it.live.clone(), it.ended.clone()))?;
        let is_current: bool = ended.resets == base.resets;
        let mut sum: ThreadSum =
            if is_current { Arc::unwrap_or_clone(ended).sum } else { ThreadSum::default() };
        let costs: Costs = self.costs.lock()?.clone();
        let (conversion, deadline) = (self.conversion(&costs), Instant::now() + READ_TIMEOUT);
        // The main thread is read last, because a parent must be read after its children.
        let main = live.remove_entry(&0);
        for (number, Live { name, buffer, is_watched }) in live.into_iter().chain(main) {
            let instant: Option<u64> = (own_thread == Some(number)).then_some(now);
            let reading = buffer.read(self.shared, base, instant, deadline);
            let mut totals = ThreadTotals::new(reading, number, &conversion);
            is_watched.inspect(|&it| totals.mark_sampled(it));
            sum.add_totals(totals, &name, usize::MAX);
        }
        for (&path, samples) in collected.iter().flat_map(|it| &it.paths) {
            sum.add_samples(path, samples);
        }
        let symbols = symbols_of(self.shared, [0; 2])?;
        let mut data: Data = sum.into_data(&symbols, self.shared.limits, &conversion);
        if let Some(Collected { sampling, notes, .. }) = collected {
            data.sampling = Some(sampling);
            data.notes.extend(notes);
        }
        Some((data, Taken { instant: now, rate: conversion.rate }))
    }
}
