//! The run's settings, facts and notes, behind one lock.

use super::calibration::Calibration;
#[cfg(feature = "coverage")]
use super::coverage;
use super::files::Files;
use super::filter::Filter;
#[cfg(feature = "mpi")]
use super::rank::{self, RankState};
use super::stopwatch::{Stopwatch, Times};
use super::{facts, local, output, setup, switch, tracing};
use crate::os::{self, PerProcess};
use crate::record::sync::Lock;
use crate::settings::{self, Assignments, Destination, Settings};
use crate::snapshot::{Registry, Taken};
use hpc_timer_counters::Plan;
use hpc_timer_data::aggregate::Costs;
use hpc_timer_data::profile::data::{Data, Note, Run};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

/// Set by the first probe.
pub(super) static REGISTRY: PerProcess<Registry> = PerProcess::new();
/// A snapshot holds this lock throughout, so that no reset or pause can fall inside it. Of the probes,
/// only the very first takes it.
static SESSION: PerProcess<Lock<Session>> = PerProcess::new();

pub(super) struct Session {
    pub(super) run: Run,
    pub(super) stopwatch: Stopwatch,
    from_environment: Assignments,
    /// The folder in which the program started, with any `%` escaped. A relative path in a variable
    /// starts here, even if the program changes its folder.
    start_folder: PathBuf,
    pub(super) from_code: Settings,
    files: Files,
    /// These wait for the first probe or for `finish`, since nothing is printed before then.
    pub(super) warnings: Vec<String>,
    pub(super) notes: Vec<String>,
    pub(super) filter: Option<&'static Filter>,
    pub(super) counters: Option<&'static Plan>,
    pub(super) calibration: Calibration,
    #[cfg(feature = "mpi")]
    pub(super) rank: RankState,
}

/// Runs `action` under the session's lock, with the calling thread's number if it has one. Gives `None`
/// in a child whose fork went unnoticed, where the lock may be held by a thread that no longer exists.
pub(super) fn with_session<T>(action: impl FnOnce(&mut Session, Option<u64>) -> T) -> Option<T> {
    if os::is_forked_child() && os::forks::generation() == 0 {
        return None;
    }
    let make = |parents: Option<&Lock<Session>>| {
        setup::reset();
        Lock::new(setup::charged(|| Session::new(parents.and_then(Lock::inherit).as_deref())))
    };
    local::unobserved(|thread| Some(action(&mut *SESSION.get_or_init(make).lock()?, thread)))
}

impl Session {
    /// A forked worker takes its settings, its metadata and any pause from its `parent`.
    fn new(parent: Option<&Self>) -> Self {
        let (from_environment, warnings) = settings::from_environment();
        let mut session = Self {
            run: facts::gather(),
            stopwatch: Stopwatch::new(),
            from_environment,
            start_folder: settings::folder_as_pattern(&os::start_folder()),
            from_code: parent.map(|it| it.from_code.clone()).unwrap_or_default(),
            files: Files::default(),
            warnings,
            notes: Vec::new(),
            filter: None,
            counters: None,
            calibration: Calibration::default(),
            #[cfg(feature = "mpi")]
            rank: RankState::default(),
        };
        if let Some(parent) = parent {
            session.run.metadata.clone_from(&parent.run.metadata);
            if parent.stopwatch.is_paused() {
                session.stopwatch.pause();
            }
        }
        switch::decide(&session.settings(), &session.run);
        if os::is_forked_child() {
            session.run.start_unix_s = facts::unix_seconds(SystemTime::now());
        }
        // This is the one warning that breaks the silence, since the user meant to switch recording on.
        if !switch::is_wanted() && session.prints() {
            output::warn(&Vec::from_iter(
                session.warnings.extract_if(.., |it| settings::is_about_the_switch(it)),
            ));
        }
        session
    }

    pub(super) fn settings(&self) -> Settings {
        self.under_environment(self.from_code.clone())
    }

    /// Where a variable is set, it wins over the code.
    pub(super) fn under_environment(&self, from_code: Settings) -> Settings {
        // Only variables whose values are accepted were kept, so there is no error.
        from_code.with(&self.from_environment, &self.start_folder).unwrap_or_default()
    }

    pub(super) fn own_file(&mut self) -> Option<PathBuf> {
        let pattern: PathBuf = self.settings().out?;
        self.learn_lineage();
        Some(self.files.claim(settings::own_file(&pattern, &self.run), &pattern, &self.run))
    }

    /// Finding it out reads files, and only what is saved needs it.
    pub(super) fn learn_lineage(&mut self) {
        if self.run.lineage.is_empty() {
            self.run.lineage = facts::lineage();
        }
    }

    /// Where the report goes, with any placeholders filled in.
    pub(super) fn report_destination(&mut self) -> Destination {
        match self.settings().report_to.unwrap_or_default() {
            Destination::File(pattern) if self.prints() => {
                let file: PathBuf = settings::expand_placeholders(&pattern, &self.run);
                Destination::File(self.files.claim(file, &pattern, &self.run))
            }
            other => other,
        }
    }

    /// Whether this process prints its report and warnings. In a parallel job only rank 0 does, and a forked
    /// worker never does.
    pub(super) fn prints(&self) -> bool {
        self.run.rank.is_none_or(|rank| rank == 0) && !os::is_forked_child()
    }

    pub(super) fn take_warnings(&mut self) -> Vec<String> {
        Some(std::mem::take(&mut self.warnings)).filter(|_| self.prints()).unwrap_or_default()
    }

    /// All that has been recorded, with the facts and notes of the run. The second part tells when it
    /// was taken, and is `None` before the first probe.
    pub(super) fn snapshot(&mut self, thread: Option<u64>) -> (Data, Option<Taken>) {
        if let Some(registry) = REGISTRY.get() {
            let measured: Costs = setup::charged(|| {
                self.calibration.costs(registry.shared.clock, registry.shared.policy)
            });
            if let Some(mut costs) = registry.costs.lock() {
                *costs = measured;
            }
        }
        let (data, taken) = REGISTRY.get().and_then(|it| it.snapshot(thread)).unzip();
        let mut data: Data = data.unwrap_or_default();
        // Read last, so that no region is longer than the run.
        let Times { wall, usage } = self.stopwatch.read();
        // Waiting for a processor is no overhead, and is taken to fall on the set-up as on the rest.
        let queued: Option<f64> = self.stopwatch.share_queued();
        let setup_ns: Option<u128> = (data.run.overhead_ns)
            .map(|_| (setup::spent_ns() as f64 * (1.0 - queued.unwrap_or(0.0))) as u128);
        data.run = Run {
            wall_ns: wall.as_nanos(),
            queued_ns: queued.map(|share| wall.mul_f64(share).as_nanos()),
            user_ns: usage.map(|usage| usage.user.as_nanos()),
            system_ns: usage.map(|usage| usage.system.as_nanos()),
            peak_memory_bytes: os::peak_memory_bytes(),
            overhead_ns: (data.run.overhead_ns.zip(setup_ns))
                .map(|(probes, setup)| probes + setup + tracing::waited_ns()),
            setup_ns,
            processors: processors(&data),
            counting_ns: data.run.counting_ns,
            probe: data.run.probe,
            end_unix_s: Some(facts::unix_seconds(SystemTime::now())),
            ..self.run.clone()
        };
        data.allow_for_crowding();
        data.allow_for_oversubscription();
        data.threads.iter_mut().for_each(|thread| thread.rank = self.run.rank);
        let notes = (self.notes.iter().cloned())
            .chain(self.filter.into_iter().flat_map(|it| it.notes(self.run.job_size > Some(1))))
            .chain(self.counters.into_iter().flat_map(Plan::problems));
        data.notes.splice(..0, notes.map(|text| Note::plain(&text)).chain(note_on_unrecorded()));
        #[cfg(feature = "mpi")]
        if !self.filter.is_some_and(|it| it.hides_mpi.load(Relaxed)) {
            data.run.mpi = self.rank.times(&data);
        }
        #[cfg(feature = "mpi")]
        data.notes.extend(rank::note_on_bytes(&data));
        #[cfg(feature = "coverage")]
        coverage::list_never_ran(&mut data);
        (data, taken)
    }

    /// Takes a snapshot for the output, and writes the trace up to the same instant.
    pub(super) fn conclude(&mut self, thread: Option<u64>, is_last: bool) -> (Data, Option<Taken>) {
        let (mut data, taken) = self.snapshot(thread);
        if let Some((taken, registry)) = taken.zip(REGISTRY.get()) {
            tracing::complete(registry.shared, &mut data, taken, is_last);
        }
        (data, taken)
    }

    pub(super) fn note(&mut self, text: String) {
        if !self.notes.contains(&text) {
            self.notes.push(text);
        }
    }
}

/// Tells of the probes that recorded nothing: this process's own, or those of its forked workers.
fn note_on_unrecorded() -> Option<Note> {
    const WORKERS: &str =
        "A worker needs HPC_TIMER_OUT or HPC_TIMER_TRACE, and a parent that is no MPI rank";
    if !switch::is_wanted() {
        return Some(Note::plain("recording is switched off; HPC_TIMER=on switches it on"));
    } else if !switch::is_on() {
        return Some(Note::plain(&format!("this forked child is not recorded. {WORKERS}")));
    }
    let count: u64 = os::forks::unrecorded_children()?.load(Relaxed);
    let note =
        Note::plain(&format!("a forked worker ran regions that are in no profile. {WORKERS}"));
    (count > 0 && !os::is_forked_child()).then_some(Note { count: Some(count), ..note })
}

/// How many processors the process may use. Finding out reads files, and only parallel regions need it.
fn processors(data: &Data) -> Option<u64> {
    let is_needed: bool = data.paths.iter().any(|path| path.parallel.is_some());
    Some(is_needed.then(std::thread::available_parallelism)?.ok()?.get() as u64)
}
