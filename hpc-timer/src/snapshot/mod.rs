//! The one bridge from live buffers to plain data.
//!
//! Each buffer is read into a [`Tally`], tallies are added up, and `assemble` makes a profile of
//! the sum. A thread that ends leaves only its tally.

mod assemble;
mod counts;
mod estimates;
#[cfg(all(test, loom))]
mod loom_tests;
mod notes;
mod overhead;
mod tally;
#[cfg(all(test, not(loom)))]
mod tests;
mod thread;

#[cfg(feature = "coverage")]
pub(crate) use assemble::region;

pub(crate) use overhead::{Cost, Costs};

use crate::clock::{Calibration, Clock};
use crate::profile::data::{Data, Run, Thread};
use crate::record::sync::Lock;
use crate::record::{Buffer, Limits, Policy, Recorder, Recording, Timeline};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tally::{FOLDED, Tally};

/// Threads that end after this many are folded together, so that memory follows the live ones.
const ENDED_THREADS_KEPT: usize = 256;
/// How long a snapshot waits, in all, for threads that stopped in the middle of writing a row.
const PATIENCE: Duration = Duration::from_secs(2);

/// Every thread that has recorded.
pub(crate) struct Registry {
    pub(crate) recording: &'static Recording,
    calibration: Calibration,
    /// May be measured again as the run goes on.
    pub(crate) costs: Lock<Costs>,
    threads: Lock<Threads>,
}

#[derive(Default)]
struct Threads {
    started: u64,
    live: BTreeMap<u64, (String, Arc<Buffer>)>,
    live_names: BTreeSet<String>,
    /// Shared, so that a snapshot need not copy it under the lock.
    ended: Arc<Ended>,
}

#[derive(Clone, Default)]
struct Ended {
    /// How many resets came before these figures.
    resets: u64,
    tally: Tally,
    names: BTreeMap<u64, String>,
    folded: u64,
}

impl Registry {
    /// The recording is never freed: guards and contexts may outlive any owner.
    pub(crate) fn new(clock: Clock, limits: Limits, policy: Policy, costs: Costs) -> Self {
        let recording: &'static Recording =
            Box::leak(Box::new(Recording::new(clock, limits, policy)));
        Self {
            recording,
            calibration: Calibration::new(clock),
            costs: Lock::new(costs),
            threads: Lock::default(),
        }
    }

    pub(crate) fn start_thread(&self, name: Option<&str>, is_main: bool) -> Option<Recorder> {
        let mut threads = self.threads.lock()?;
        threads.started += u64::from(!is_main);
        let number: u64 = if is_main { 0 } else { threads.started };
        let name: String = match name {
            _ if is_main => "main".to_owned(),
            Some(name) if !threads.live_names.contains(name) => name.to_owned(),
            Some(shared) => format!("{shared} #{number}"),
            None => format!("thread {number}"),
        };
        threads.live_names.insert(name.clone());
        let recorder = Recorder::new(self.recording, number);
        threads.live.insert(number, (name, recorder.buffer.clone()));
        Some(recorder)
    }

    pub(crate) fn end_thread(&self, mut recorder: Recorder) {
        let timeline: Timeline = recorder.end();
        let Some(costs) = self.costs.lock().map(|costs| costs.clone()) else { return };
        let readings = recorder.buffer.read(self.recording, timeline, None, Instant::now());
        let number: u64 = recorder.buffer.thread;
        let mut tally: Tally = thread::tally(
            readings,
            number,
            self.calibration.rate(),
            &costs,
            self.recording.policy.counters,
        );

        // One lock for both moves, so that a snapshot finds the thread exactly once.
        let Some(mut threads) = self.threads.lock() else { return };
        let Some((name, _)) = threads.live.remove(&number) else { return };
        threads.live_names.remove(&name);
        if timeline.resets > threads.ended.resets {
            threads.ended = Arc::new(Ended { resets: timeline.resets, ..Ended::default() });
        }
        if tally.is_empty() || timeline.resets < threads.ended.resets {
            return;
        }
        let ended: &mut Ended = Arc::make_mut(&mut threads.ended);
        if ended.names.len() < ENDED_THREADS_KEPT {
            ended.names.insert(number, name);
        } else {
            tally.fold_thread(&name);
            ended.folded += 1;
        }
        ended.tally.add(tally);
    }

    /// Everything so far, but of the run only its overhead. The caller keeps resets and pauses away
    /// meanwhile, and passes its own thread's number if it has one.
    pub(crate) fn snapshot(&self, own_thread: Option<u64>) -> Option<Data> {
        let timeline: Timeline = self.recording.control.timeline()?;
        let now: u64 = timeline.now(self.recording.clock);
        let (mut live, ended) =
            self.threads.lock().map(|it| (it.live.clone(), it.ended.clone()))?;
        let mut all: Ended = Ended::default();
        if ended.resets == timeline.resets {
            all = Arc::unwrap_or_clone(ended);
        }
        let costs: Costs = self.costs.lock()?.clone();
        let (rate, deadline) = (self.calibration.rate(), Instant::now() + PATIENCE);
        // The main thread last, as parents are read after their children.
        let main = live.remove_entry(&0);
        for (number, (name, buffer)) in live.into_iter().chain(main) {
            let instant: Option<u64> = (own_thread == Some(number)).then_some(now);
            let readings = buffer.read(self.recording, timeline, instant, deadline);
            let tally: Tally =
                thread::tally(readings, number, rate, &costs, self.recording.policy.counters);
            if !tally.is_empty() {
                all.names.insert(number, name);
                all.tally.add(tally);
            }
        }

        let kept = all.names.into_iter().map(|(number, name)| {
            (number as usize, Thread { name, number: Some(number), rank: None, count: 1 })
        });
        let folded = (all.folded > 0).then(|| (FOLDED, Thread::group(all.folded)));
        let listing = self.recording.listing()?;
        let overhead_ns: Option<u128> = Some(all.tally.overhead_ns);
        let data: Data =
            assemble::assemble(all.tally, kept.chain(folded), &listing, self.recording.limits);
        let run = Run { overhead_ns, probe: Some(costs.probe(rate)), ..Run::default() };
        Some(Data { run, ..data })
    }
}
