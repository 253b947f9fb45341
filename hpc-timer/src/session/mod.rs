//! The one run of this process: its settings, its start at the first probe, and its controls.

mod controls;
#[cfg(feature = "coverage")]
pub(crate) mod coverage;
mod ending;
mod facts;
mod filter;
mod gauge;
#[cfg(feature = "mpi")]
pub(crate) mod job;
pub(crate) mod local;
mod output;
mod stopwatch;
pub(crate) mod tracing;

pub(crate) use controls::{configure, metadata, pause, reset, resume, snapshot};
pub(crate) use ending::finish;

use crate::clock::Clock;
use crate::config::{self, Assignments, Settings};
use crate::os;
use crate::record::sync::Lock;
use crate::record::{Budget, Policy, Selection, Sink};
use crate::snapshot::{Registry, Taken};
use filter::Filter;
use gauge::Gauge;
use hpc_timer_counters::Plan;
use hpc_timer_data::aggregate::Costs;
use hpc_timer_data::aggregate::Limits;
use hpc_timer_data::profile::data::{Data, Note, Run};
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};
use std::time::SystemTime;
use stopwatch::{Stopwatch, Times};

/// Set by the first probe.
static REGISTRY: OnceLock<Registry> = OnceLock::new();
/// Held through a snapshot, which keeps resets and pauses out of it. Only the first probe takes it.
static SESSION: LazyLock<Lock<Session>> = LazyLock::new(|| Lock::new(Session::new()));

struct Session {
    run: Run,
    stopwatch: Stopwatch,
    from_environment: Assignments,
    /// As a pattern. A relative path in a variable starts here.
    start_folder: PathBuf,
    from_code: Settings,
    /// Waiting for the first probe or `finish`, before which nothing is printed.
    warnings: Vec<String>,
    notes: Vec<String>,
    filter: Option<&'static Filter>,
    counters: Option<&'static Plan>,
    gauge: Gauge,
    #[cfg(feature = "mpi")]
    job: job::Job,
}

/// `None` in a forked child.
fn with_session<T>(action: impl FnOnce(&mut Session, Option<u64>) -> T) -> Option<T> {
    if os::is_forked_child() {
        return None;
    }
    local::unobserved(|thread| Some(action(&mut *SESSION.lock()?, thread)))
}

impl Session {
    fn new() -> Self {
        let (from_environment, warnings) = config::from_environment();
        Self {
            run: facts::gather(),
            stopwatch: Stopwatch::since_process_start(),
            from_environment,
            start_folder: config::folder_as_pattern(&os::start_folder()),
            from_code: Settings::default(),
            warnings,
            notes: Vec::new(),
            filter: None,
            counters: None,
            gauge: Gauge::default(),
            #[cfg(feature = "mpi")]
            job: job::Job::default(),
        }
    }

    fn settings(&self) -> Settings {
        self.under_environment(self.from_code.clone())
    }

    /// Where a variable is set, it wins over the code.
    fn under_environment(&self, from_code: Settings) -> Settings {
        // Only variables whose values are accepted were kept, so there is no error.
        from_code.with(&self.from_environment, &self.start_folder).unwrap_or_default()
    }

    fn start(&mut self) -> Registry {
        let settings: Settings = self.settings();
        let (clock, reason) = Clock::choose(settings.clock.unwrap_or_default());
        self.run.clock = clock.describe();
        self.notes
            .extend(reason.map(|reason| format!("{reason}, so the slower OS clock was used")));
        if let Some(Err(error)) = self.own_file().as_deref().map(output::prepare) {
            self.warnings.push(format!("{error}; the profile will be lost unless that is mended"));
        }
        if settings.interval.is_some() && settings.out.is_none() && settings.trace.is_none() {
            self.warnings.push("HPC_TIMER_INTERVAL does nothing without HPC_TIMER_OUT".to_owned());
        }
        let (policy, costs) = self.choose_policy(&settings, clock);
        output::warn(&self.take_warnings());
        ending::install(&settings, &self.run);

        let registry = Registry::new(clock, Limits::default(), policy, costs);
        tracing::writer().inspect(|writer| writer.write_definitions(registry.recording));
        if self.stopwatch.is_paused() {
            registry.recording.control.pause();
        }
        registry
    }

    /// What probes will do, and what that costs.
    fn choose_policy(&mut self, settings: &Settings, clock: Clock) -> (Policy, Costs) {
        self.filter = settings.filter.clone().map(|it| &*Box::leak(Box::new(Filter::new(it))));
        self.run.filter = self.filter.map(Filter::text);
        self.counters = settings.counters.as_ref().map(|it| &*Box::leak(Box::new(Plan::new(it))));
        self.warnings.extend(self.counters.into_iter().flat_map(Plan::problems));
        let counters: Option<&Plan> = self.counters.filter(|plan| !plan.counters.is_empty());
        self.run.counters =
            counters.iter().flat_map(|it| &it.counters).map(|it| it.name.clone()).collect();

        let trace = settings.trace.as_ref().map(|_| &gauge::Nowhere as &dyn Sink);
        let costs: Costs = self.gauge.costs(clock, Policy { counters, trace, ..Policy::default() });
        self.start_trace(settings, clock, &costs, counters);
        let percent: Option<f64> = settings.budget_percent.filter(|_| tracing::writer().is_none());
        if percent != settings.budget_percent {
            self.note("HPC_TIMER_BUDGET was ignored, since a trace times every call".to_owned());
        }
        self.run.budget = percent.map(|percent| format!("{percent}%"));
        let policy = Policy {
            selection: self.filter.map(|filter| filter as &dyn Selection),
            budget: percent.map(|percent| Budget::new(&costs, percent / 100.0)),
            counters,
            trace: tracing::writer().map(|writer| writer as &dyn Sink),
        };
        (policy, costs)
    }

    fn own_file(&self) -> Option<PathBuf> {
        Some(config::own_file(&self.settings().out?, &self.run))
    }

    /// Of a parallel job, only rank 0 does.
    fn prints(&self) -> bool {
        self.run.rank.is_none_or(|rank| rank == 0)
    }

    fn take_warnings(&mut self) -> Vec<String> {
        Some(std::mem::take(&mut self.warnings)).filter(|_| self.prints()).unwrap_or_default()
    }

    /// The instant is `None` before the first probe.
    fn snapshot(&mut self, thread: Option<u64>) -> (Data, Option<Taken>) {
        if let Some(registry) = REGISTRY.get() {
            let measured: Costs =
                self.gauge.costs(registry.recording.clock, registry.recording.policy);
            if let Some(mut costs) = registry.costs.lock() {
                *costs = measured;
            }
        }
        let (data, taken) = REGISTRY.get().and_then(|it| it.snapshot(thread)).unzip();
        let mut data: Data = data.unwrap_or_default();
        // Read last, so that no region is longer than the run.
        let Times { wall, usage } = self.stopwatch.read();
        data.run = Run {
            wall_ns: wall.as_nanos(),
            user_ns: usage.map(|usage| usage.user.as_nanos()),
            system_ns: usage.map(|usage| usage.system.as_nanos()),
            peak_memory_bytes: os::peak_memory_bytes(),
            overhead_ns: data.run.overhead_ns.map(|probes| probes + tracing::waited_ns()),
            probe: data.run.probe,
            end_unix_s: Some(facts::unix_seconds(SystemTime::now())),
            ..self.run.clone()
        };
        data.threads.iter_mut().for_each(|thread| thread.rank = self.run.rank);
        let notes = (self.notes.iter().cloned())
            .chain(self.filter.into_iter().flat_map(|it| it.notes(self.run.job_size > Some(1))))
            .chain(self.counters.into_iter().flat_map(Plan::problems));
        data.notes.splice(..0, notes.map(|text| Note::plain(&text)));
        #[cfg(feature = "mpi")]
        if !self.filter.is_some_and(|it| it.hides_mpi.load(std::sync::atomic::Ordering::Relaxed)) {
            data.run.mpi = self.job.times(&data);
        }
        #[cfg(feature = "mpi")]
        data.notes.extend(job::note_on_bytes(&data));
        #[cfg(feature = "coverage")]
        coverage::list_never_ran(&mut data);
        (data, taken)
    }

    /// A snapshot for the output, up to which the trace is written.
    fn conclude(&mut self, thread: Option<u64>, is_last: bool) -> (Data, Option<Taken>) {
        let (mut data, taken) = self.snapshot(thread);
        taken.inspect(|&taken| tracing::complete(&mut data, taken, is_last));
        (data, taken)
    }

    fn note(&mut self, text: String) {
        if !self.notes.contains(&text) {
            self.notes.push(text);
        }
    }
}

/// What a thread's first probe calls.
fn start() -> Option<&'static Registry> {
    REGISTRY.get().or_else(|| with_session(|session, _| REGISTRY.get_or_init(|| session.start())))
}
