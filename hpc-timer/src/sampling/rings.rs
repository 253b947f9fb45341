//! Empties the rings of the living threads into a batch.

use crate::os::samples::{self, Record};
use crate::record::PathLog;
use hpc_timer_data::aggregate::PathId;
use hpc_timer_data::profile::data::Note;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A batch grows this large only if nothing takes it, as when a file system hangs.
const MOST_IN_BATCH: usize = 100_000;
/// A ring with less room than this has probably refused a record. The kernel tells only with its next one.
const NEARLY_FULL_BYTES: u64 = 24;

#[derive(Default)]
pub(super) struct Rings {
    threads: BTreeMap<u64, Thread>,
    batch: Batch,
    is_paused: bool,
    /// For each note, the number of threads that it is about.
    notes: BTreeMap<String, u64>,
    has_running_timers: bool,
}

/// What the rings held, with addresses as the process sees them.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) hits: FxHashMap<(PathId, u64), Weight>,
    /// The nanoseconds for which threads were asleep, and preempted.
    pub(super) absences: FxHashMap<PathId, [u64; 2]>,
    pub(super) lost: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    pub(super) samples: u64,
    pub(super) periods: u64,
}

impl Weight {
    pub(super) fn add(&mut self, other: Weight) {
        self.samples += other.samples;
        self.periods += other.periods;
    }
}

struct Thread {
    log: Arc<PathLog>,
    absence: Option<Absence>,
    /// Whether a loss has been counted that the kernel has yet to confirm.
    has_unconfirmed_loss: bool,
}

/// A thread's time off the processors, as far as it has not been credited yet.
#[derive(Clone, Copy)]
struct Absence {
    path: PathId,
    since_ns: u64,
    is_preempted: bool,
}

impl Rings {
    pub(super) fn add_thread(
        &mut self,
        number: u64,
        log: Option<Arc<PathLog>>,
        note: Option<String>,
    ) {
        note.into_iter().for_each(|note| *self.notes.entry(note).or_default() += 1);
        if let Some(log) = log {
            self.has_running_timers |= log.source.is_timer();
            self.threads.insert(number, Thread { log, absence: None, has_unconfirmed_loss: false });
        }
    }

    pub(super) fn remove_thread(&mut self, number: u64) {
        if let Some(mut thread) = self.threads.remove(&number) {
            let mut unwanted = Batch::default();
            thread.drain(
                if self.is_paused { &mut unwanted } else { &mut self.batch },
                samples::now_ns(),
            );
        }
    }

    pub(super) fn set_paused(&mut self, is_paused: bool) {
        self.drain();
        self.is_paused = is_paused;
    }

    /// Gives how full the fullest ring was.
    pub(super) fn drain(&mut self) -> f64 {
        if self.has_running_timers && samples::has_lost_its_signal() {
            self.stop_timers();
        }
        let (mut unwanted, now_ns) = (Batch::default(), samples::now_ns());
        let batch: &mut Batch = if self.is_paused { &mut unwanted } else { &mut self.batch };
        self.threads.values_mut().map(|thread| thread.drain(batch, now_ns)).fold(0.0, f64::max)
    }

    pub(super) fn take_batch(&mut self) -> Batch {
        std::mem::take(&mut self.batch)
    }

    pub(super) fn notes(&self) -> Vec<Note> {
        self.notes
            .iter()
            .map(|(text, &count)| Note { count: Some(count), ..Note::plain(text) })
            .collect()
    }

    /// The program has put in a handler of its own, which must not get our signals.
    fn stop_timers(&mut self) {
        const NOTE: &str = "a thread's sampling stopped when the program took SIGURG, which its timer needs. \
                            Its later time shows as not running";
        for thread in self.threads.values().filter(|thread| thread.log.source.is_timer()) {
            thread.log.source.stop_timer();
            *self.notes.entry(NOTE.to_owned()).or_default() += 1;
        }
        self.has_running_timers = false;
    }
}

impl Thread {
    /// Gives how full the ring was. An absence that goes on is credited up to `now_ns`.
    fn drain(&mut self, batch: &mut Batch, now_ns: u64) -> f64 {
        let source = &self.log.source;
        let (unread, capacity) = (source.head().saturating_sub(source.tail()), source.capacity());
        self.log.drain(|path, record| match record {
            Record::Sample { address, periods } => batch.add_sample(path, address, periods),
            Record::Left { at_ns, is_preempted } => {
                self.absence = Some(Absence { path, since_ns: at_ns, is_preempted });
            }
            Record::Returned { at_ns } => {
                self.absence.take().iter_mut().for_each(|it| batch.add_absence(it, at_ns));
            }
            Record::Lost(count) => {
                let counted: u64 = std::mem::take(&mut self.has_unconfirmed_loss).into();
                batch.lost += count.saturating_sub(counted);
                self.absence = None;
            }
        });
        if unread + NEARLY_FULL_BYTES > capacity && !source.is_timer() {
            batch.lost += u64::from(!std::mem::replace(&mut self.has_unconfirmed_loss, true));
            // The thread's return may be among what was lost.
            self.absence = None;
        }
        self.absence.iter_mut().for_each(|absence| batch.add_absence(absence, now_ns));
        unread as f64 / capacity.max(1) as f64
    }
}

impl Batch {
    fn add_sample(&mut self, path: PathId, address: u64, periods: u64) {
        if self.hits.len() < MOST_IN_BATCH {
            self.hits.entry((path, address)).or_default().add(Weight { samples: 1, periods });
        } else {
            self.lost += 1;
        }
    }

    fn add_absence(&mut self, absence: &mut Absence, until_ns: u64) {
        let times: &mut [u64; 2] = self.absences.entry(absence.path).or_default();
        times[usize::from(absence.is_preempted)] += until_ns.saturating_sub(absence.since_ns);
        absence.since_ns = absence.since_ns.max(until_ns);
    }
}
