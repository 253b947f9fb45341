//! Gathers the samples of all recording threads, by call path and by place in the code.
//!
//! It works in two steps, each under a lock of its own. `rings` empties the threads' rings, which is quick,
//! and is all that a starting or ending thread may wait for. `tally` then has `modules` find the file and
//! the place in it for each address, which may read files. A thread of ours does both every few
//! milliseconds, while the libraries that were sampled are still loaded.

mod elf;
mod modules;
mod rings;
mod tally;

use crate::os::{self, samples::Source};
use crate::record::PathLog;
use crate::record::sync::Lock;
use hpc_timer_data::aggregate::PathId;
use hpc_timer_data::profile::data::{Note, Samples, Sampling};
use rings::Rings;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tally::Tally;

/// The time between two rounds stays within these limits, and is set so that the fullest ring fills to this
/// share. A thread that sleeps very often fills its ring far sooner than samples alone would.
const SHORTEST_ROUND: Duration = Duration::from_millis(1);
const LONGEST_ROUND: Duration = Duration::from_millis(25);
const AIMED_FILL: f64 = 0.1;

pub(crate) struct Sampler {
    rate_hz: u32,
    /// Whoever needs both locks takes this one first.
    tally: Lock<Tally>,
    rings: Lock<Rings>,
}

/// All that has been sampled so far.
pub(crate) struct Collected {
    pub(crate) paths: BTreeMap<PathId, Samples>,
    pub(crate) sampling: Sampling,
    pub(crate) notes: Vec<Note>,
}

impl Sampler {
    /// Starts the thread that empties the rings. If the system has none to give, they overflow, and that is
    /// counted.
    pub(crate) fn start(rate_hz: u32) -> &'static Self {
        let sampler: &Self =
            Box::leak(Box::new(Self { rate_hz, tally: Lock::default(), rings: Lock::default() }));
        os::spawn("samp", move || {
            let mut round: Duration = SHORTEST_ROUND;
            while let Some(fill) = sampler.gather() {
                round = round
                    .mul_f64((AIMED_FILL / fill).min(2.0))
                    .clamp(SHORTEST_ROUND, LONGEST_ROUND);
                std::thread::sleep(round);
            }
        });
        sampler
    }

    /// Begins to sample the calling thread, which has this number. If that cannot be done, a note says why.
    pub(crate) fn start_thread(&self, number: u64) -> Option<Arc<PathLog>> {
        let (source, note) = match Source::perf(self.period_ns()) {
            Ok(source) => (Some(source), None),
            Err(why) => match Source::timer(self.period_ns()) {
                Ok(timer) => {
                    let note: String = format!(
                        "a thread was sampled by a timer, which is slower and cannot tell sleep from the \
                         kernel. Perf events were refused: {why}"
                    );
                    (Some(timer), Some(note))
                }
                Err(other) => (
                    None,
                    Some(format!(
                        "a thread was not sampled. Perf events were refused: {why}; and {other}"
                    )),
                ),
            },
        };
        let log = source.map(|source| Arc::new(PathLog::new(source, PathId::root_of(number))));
        self.rings.lock()?.add_thread(number, log.clone(), note);
        log
    }

    pub(crate) fn end_thread(&self, number: u64) {
        self.rings.lock().into_iter().for_each(|mut rings| rings.remove_thread(number));
    }

    pub(crate) fn set_paused(&self, is_paused: bool) {
        self.rings.lock().into_iter().for_each(|mut rings| rings.set_paused(is_paused));
    }

    pub(crate) fn reset(&self) {
        if let Some((mut tally, mut rings)) = self.tally.lock().zip(self.rings.lock()) {
            rings.drain();
            rings.take_batch();
            tally.reset();
        }
    }

    pub(crate) fn collect(&self) -> Option<Collected> {
        self.gather()?;
        let tally = self.tally.lock()?;
        let mut paths: BTreeMap<PathId, Samples> = tally.by_path(self.period_ns());
        let mut notes: Vec<Note> = self.rings.lock()?.notes();
        if tally.lost > 0 {
            let text: &str = "a sample or a context switch was lost, for want of room in its ring";
            notes.push(Note { count: Some(tally.lost), ..Note::plain(text) });
        }
        notes.extend(tally.note_on_limit());
        let outside =
            [PathId::MAIN, PathId::UNATTACHED].map(|it| paths.remove(&it).unwrap_or_default());
        let sampling = Sampling {
            rate_hz: self.rate_hz,
            lost: tally.lost,
            is_resolved: false,
            modules: tally.modules.found.clone(),
            outside,
        };
        Some(Collected { paths, sampling, notes })
    }

    /// Does one round, and gives how full the fullest ring was. Gives `None` in a forked child.
    fn gather(&self) -> Option<f64> {
        let mut tally = self.tally.lock()?;
        let (fill, batch) = self.rings.lock().map(|mut it| (it.drain(), it.take_batch()))?;
        tally.add(batch);
        Some(fill)
    }

    fn period_ns(&self) -> u64 {
        1_000_000_000 / u64::from(self.rate_hz)
    }
}
