//! What the first probe of the process does: it fixes the settings, and sets up recording.

use super::filter::Filter;
use super::state::{REGISTRY, Session, with_session};
use super::{calibration, ending, output, setup, switch, tracing, worker};
use crate::clock::Clock;
use crate::os;
use crate::record::{Budget, Policy, Selection, Sink};
use crate::settings::Destination;
use crate::settings::{self, Settings};
use crate::snapshot::Registry;
use crate::trace::{Anchor, Header, Writer};
use hpc_timer_counters::Plan;
use hpc_timer_data::aggregate::{Costs, Limits};
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

/// A thread's trace buffer of this size fits a core's own cache, and takes about 170,000 calls.
const BUFFER_BYTES: u64 = 1_000_000;
const LIMIT_BYTES: u64 = 10_000_000_000;
/// However many ranks share the limit, each has room for its definitions and some events.
const LEAST_BYTES: u64 = 32_000;

/// Each thread's first probe calls this, and the first of them all starts the run, unless recording is off.
pub(crate) fn start() -> Option<&'static Registry> {
    let start = |session: &mut Session, _| {
        switch::is_on().then(|| REGISTRY.get_or_init(|_| setup::charged(|| session.start())))
    };
    REGISTRY.get().or_else(|| with_session(start)?)
}

impl Session {
    fn start(&mut self) -> Registry {
        let settings: Settings = self.settings();
        if os::is_forked_child() {
            (self.run.rank, self.run.job_size) = (None, None);
        } else if self.run.libraries.is_empty() && os::signals::has_another_copy() {
            self.run.libraries.push(format!("hpc-timer {}", env!("CARGO_PKG_VERSION")));
        }
        let (clock, reason) = Clock::choose(settings.clock.unwrap_or_default());
        self.run.clock = clock.describe();
        self.notes
            .extend(reason.map(|reason| format!("{reason}, so the slower OS clock was used")));
        if let Some(Err(error)) = self.own_file().as_deref().map(output::prepare) {
            self.warnings.push(format!("{error}; the profile will be lost unless that is mended"));
        }
        if let Destination::File(file) = self.report_destination()
            && self.prints()
            && let Err(error) = output::prepare(&file)
        {
            self.warnings
                .push(format!("{error}; the report will go to stderr unless that is mended"));
        }
        if settings.interval.is_some() && settings.out.is_none() && settings.trace.is_none() {
            self.warnings.push("HPC_TIMER_INTERVAL does nothing without HPC_TIMER_OUT".to_owned());
        }
        let (policy, costs) = self.choose_policy(&settings, clock);
        output::warn(&self.take_warnings());
        ending::install(&settings, &self.run);

        let registry = Registry::new(clock, Limits::default(), policy, costs);
        registry.began_before(self.stopwatch.read().wall);
        tracing::writer().inspect(|writer| writer.write_definitions(registry.shared));
        if self.stopwatch.is_paused() {
            registry.pause();
        }
        registry
    }

    /// Decides what probes will do besides timing, and measures what such a probe costs.
    fn choose_policy(&mut self, settings: &Settings, clock: Clock) -> (Policy, Costs) {
        self.filter = settings.filter.clone().map(|it| &*Box::leak(Box::new(Filter::new(it))));
        self.run.filter = self.filter.map(Filter::text);
        self.counters = settings.counters.as_ref().map(|it| &*Box::leak(Box::new(Plan::new(it))));
        self.warnings.extend(self.counters.into_iter().flat_map(Plan::problems));
        let counters: Option<&Plan> = self.counters.filter(|plan| !plan.counters.is_empty());
        self.run.counters =
            counters.iter().flat_map(|it| &it.counters).map(|it| it.name.clone()).collect();

        let trace = settings.trace.as_ref().map(|_| &calibration::Nowhere as &dyn Sink);
        let budget: Option<Budget> = settings.budget_percent.map(|_| Budget::hopeless());
        let sample_hz: Option<u32> = settings.sample_hz;
        let to_measure = Policy { budget, counters, trace, sample_hz, ..Policy::default() };
        let costs: Costs = self.calibration.costs(clock, to_measure);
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
            sample_hz,
            after_slow_exit: os::is_forked_child().then_some(worker::save_if_due),
        };
        (policy, costs)
    }

    /// If there is nowhere to write, the run goes on with a warning and a note.
    fn start_trace(
        &mut self,
        settings: &Settings,
        clock: Clock,
        costs: &Costs,
        counters: Option<&Plan>,
    ) {
        let Some(pattern) = &settings.trace else { return };
        self.learn_lineage();
        let folder: PathBuf = settings::expand_placeholders(pattern, &self.run);
        let ranks: u64 = self.run.job_size.unwrap_or(1).into();
        let limit: u64 = (settings.trace_limit.unwrap_or(LIMIT_BYTES) / ranks).max(LEAST_BYTES);
        let sizes: [u64; 2] = [settings.trace_buffer.unwrap_or(BUFFER_BYTES), limit];
        let (run, costs) = (self.run.clone(), costs.clone());
        let counters = counters.map_or_else(Vec::new, |plan| plan.counters.clone());
        let anchor: Anchor = self.first_anchor(clock);
        let stuck: String = format!("gave up on tracing into {}", folder.display());
        let create =
            move || Writer::create(&folder, sizes, clock, Header { run, costs, counters, anchor });
        match os::within(os::FILE_TIMEOUT, create).unwrap_or(Err(stuck)) {
            Ok(writer) => _ = tracing::WRITER.get_or_init(|_| writer),
            Err(warning) => {
                self.notes.push(warning.clone());
                self.warnings.push(warning);
            }
        }
    }

    fn first_anchor(&self, clock: Clock) -> Anchor {
        #[cfg(feature = "mpi")]
        if let Some(offset) = self.rank.first_offset {
            return offset.anchor(clock);
        }
        let (tick, instant) = clock.paired_reading();
        let job_ns =
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        Anchor { tick, instant, job_ns, error_ns: None }
    }
}
