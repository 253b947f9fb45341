//! The waits, their causes and the critical path, added up by call path and process.

use super::critical_path;
use super::delays::{Cause, Delays};
use super::states::{Pattern, States};
use crate::execution::{Execution, IDLE};
use crate::trace::Job;
use hpc_timer_data::trace::mpi::MpiKind;
use hpc_timer_data::view::style::{Style, counted};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Time that may hide waiting gets a note from this share of all ranks' time.
const LEAST_HIDDEN: f64 = 0.01;
/// The headline names a single rank only for a cause that has this share of the waiting.
const LEAST_CAUSE: f64 = 0.05;
/// MPI calls that cause this share of the waiting get a note on how they can.
const NOTABLE_IN_MPI: f64 = 0.2;
/// The critical path's headline names a gain from this share of the run.
const LEAST_GAIN: f64 = 0.01;

/// The waits of one pattern, in one call path of one process.
#[derive(Clone, Copy)]
pub struct Waiting {
    pub pattern: Pattern,
    pub path: u32,
    pub process: usize,
    pub count: u64,
    pub nanoseconds: u64,
}

/// One call path's own time on the critical path.
pub struct Critical {
    pub path: u32,
    pub nanoseconds: u64,
    /// The process that has most of it.
    pub process: usize,
    /// The time that the mean thread spent in the call path, apart from waiting.
    pub mean: f64,
}

impl Critical {
    /// What the run would gain if all threads shared the call path's work evenly.
    pub fn imbalance(&self) -> f64 {
        (self.nanoseconds as f64 - self.mean).max(0.0)
    }
}

/// Each list has its largest item first.
pub struct Analysis<'a> {
    job: &'a Job,
    pub run: &'a Execution,
    pub waiting: Vec<Waiting>,
    pub causes: Vec<Cause>,
    pub critical: Vec<Critical>,
    pub within_clock_error_ns: u64,
    /// Each call path's own time on all threads, apart from waiting.
    busy: Vec<u64>,
}

impl<'a> Analysis<'a> {
    pub fn new(job: &'a Job, run: &'a Execution, states: &States, delays: &mut Delays<'_>) -> Self {
        let (waiting, busy): (Vec<Waiting>, Vec<u64>) = (waiting(run, states), busy(run, states));
        let (causes, critical) = (delays.causes(), critical(run, states, &busy));
        Self {
            job,
            run,
            waiting,
            causes,
            critical,
            within_clock_error_ns: states.within_clock_error_ns,
            busy,
        }
    }

    /// The waiting of all ranks in the chosen patterns.
    pub fn total(&self, is_chosen: impl Fn(Pattern) -> bool) -> u64 {
        self.waiting.iter().filter(|it| is_chosen(it.pattern)).map(|it| it.nanoseconds).sum()
    }

    /// The run's length on all ranks together.
    pub fn capacity(&self) -> f64 {
        (self.run.length as f64 * self.run.processes.len() as f64).max(1.0)
    }

    /// Why no figure can be trusted, if the trace lacks a part of the run.
    pub fn incompleteness(&self) -> Option<String> {
        let defects: Vec<String> = self.run.reliability.defects();
        (!defects.is_empty()).then(|| {
            format!(
                "the trace is incomplete, so waits are missing and the causes may be wrong: {}",
                defects.join("; and ")
            )
        })
    }

    /// The answer in one sentence, which is not escaped.
    pub fn headline(&self, style: Style) -> String {
        let (run, time) = (self.run, |nanoseconds: f64| style.time(nanoseconds.round() as u128));
        let most_gain = self.critical.iter().max_by(|a, b| a.imbalance().total_cmp(&b.imbalance()));
        let most_gain = most_gain.filter(|it| it.imbalance() > LEAST_GAIN * run.length as f64);
        match (self.incompleteness(), self.main_cause(style), most_gain) {
            (Some(sentence), ..) | (_, Some(sentence), _) => sentence,
            _ if run.has_mpi() && run.processes.len() > 1 => {
                "no rank was seen to wait for another".to_owned()
            }
            (_, None, Some(critical)) => format!(
                "sharing {} evenly among the threads could gain {}, {:.0}% of the run",
                run.paths.regions(critical.path).join(style.pick(" › ", " > ")),
                time(critical.imbalance()),
                100.0 * critical.imbalance() / run.length as f64
            ),
            _ if threads(run) > 1 => "no region on the critical path is out of balance".to_owned(),
            _ => "one thread worked at a time, so nothing waited".to_owned(),
        }
    }

    /// Time inside MPI is again a symptom, so a sizeable cause in the program's own code is named first.
    fn main_cause(&self, style: Style) -> Option<String> {
        let (run, all) = (self.run, self.total(|_| true) as f64);
        let sizeable = || self.causes.iter().take_while(|it| it.total() >= LEAST_CAUSE * all);
        let Some(cause) = sizeable().find(|it| !self.is_in_mpi(it)).or(sizeable().next()) else {
            return self.largest_path(style).map(|it| it.1);
        };
        let outweighed: String = match cause.total() < self.causes[0].total() {
            true => {
                format!("; time inside MPI calls caused {:.0}%", 100.0 * self.caused_in_mpi() / all)
            }
            false => String::new(),
        };
        let ranks: String = format!("rank {}", run.processes[cause.process].rank);
        Some(self.blame(cause.path, &ranks, cause.total(), style) + &outweighed)
    }

    fn blame(&self, path: u32, ranks: &str, nanoseconds: f64, style: Style) -> String {
        format!(
            "{} on {ranks} caused {} of waiting, {:.0}% of all",
            self.run.paths.region(path),
            style.time(nanoseconds.round() as u128),
            100.0 * nanoseconds / self.total(|_| true) as f64
        )
    }

    /// What the call path that caused most on all ranks together has caused, as a time and a sentence.
    fn largest_path(&self, style: Style) -> Option<(f64, String)> {
        let mut by_path: BTreeMap<u32, (f64, u64)> = BTreeMap::new();
        for cause in &self.causes {
            let (sum, ranks) = by_path.entry(cause.path).or_default();
            (*sum, *ranks) = (*sum + cause.total(), *ranks + 1);
        }
        let (&path, &(sum, ranks)) = by_path.iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
        Some((sum, self.blame(path, &counted(ranks, "rank"), sum, style)))
    }

    fn is_in_mpi(&self, cause: &Cause) -> bool {
        self.run.paths.call(cause.path).is_some()
    }

    fn caused_in_mpi(&self) -> f64 {
        self.causes.iter().filter(|it| self.is_in_mpi(it)).map(Cause::total).sum()
    }

    /// What a reader should know, as sentences without their full stops.
    pub fn notes(&self, style: Style) -> Vec<String> {
        let (run, paths) = (self.run, 0..self.run.paths.count() as u32);
        let hidden = |is_meant: &dyn Fn(u32) -> bool| {
            let sum: u64 =
                paths.clone().filter(|&it| is_meant(it)).map(|it| self.busy[it as usize]).sum();
            (sum as f64 > LEAST_HIDDEN * self.capacity()).then(|| style.time(sum.into()))
        };
        let is_among_neighbours =
            |path: u32| run.paths.call(path).is_some_and(|it| it.kind == MpiKind::Neighbourhood);
        let own = [
            self.spread_cause(style),
            (self.caused_in_mpi() > NOTABLE_IN_MPI * self.total(|_| true) as f64).then(|| {
                "an MPI call is a cause for the time that it took once its partners had come: in the transfer, \
                 or while a rank had no processor".to_owned()
            }),
            self.clocks(style),
            hidden(&|it| run.paths.is_poll(it)).map(|it| {
                format!(
                    "{it} went to tests and probes that return at once, and waiting in a loop \
                     of those is not counted"
                )
            }),
            hidden(&is_among_neighbours)
                .map(|it| format!("{it} went to neighbourhood collectives, whose waiting is not counted")),
        ];
        let of_trace = self
            .job
            .left_out
            .iter()
            .cloned()
            .chain(self.job.losses())
            .chain(run.reliability.notes());
        own.into_iter().flatten().chain(of_trace).collect()
    }

    /// A call path that is late now here and now there can outweigh the largest single cause.
    fn spread_cause(&self, style: Style) -> Option<String> {
        let (sum, sentence) = self.largest_path(style)?;
        (sum > 2.0 * self.causes[0].total())
            .then(|| format!("no single rank is to blame: {sentence}"))
    }

    fn clocks(&self, style: Style) -> Option<String> {
        let (reliability, time) = (&self.run.reliability, |it: u64| style.time(it.into()));
        let error: String = match (reliability.clock_error(), reliability.contradiction_ns) {
            (Some(error), _) => format!("the ranks' clocks agree to within {}", time(error)),
            (None, 0) => {
                "the error of the ranks' clocks was not measured, but no message contradicts them"
                    .to_owned()
            }
            (None, seen) => format!(
                "the error of the ranks' clocks was not measured, and messages show it to be at least {}",
                time(seen)
            ),
        };
        let left_out: String = match self.within_clock_error_ns {
            0 => String::new(),
            sum => format!("; waits within that error are not counted, and come to {}", time(sum)),
        };
        (self.run.has_mpi() && self.run.processes.len() > 1).then(|| error + &left_out)
    }
}

/// How many threads worked side by side.
pub fn threads(run: &Execution) -> u64 {
    run.processes.iter().map(|process| u64::from(process.width)).sum()
}

fn waiting(run: &Execution, states: &States) -> Vec<Waiting> {
    let mut all: Vec<Waiting> = Vec::new();
    for (process, own) in run.processes.iter().enumerate() {
        let mut sums: BTreeMap<(Pattern, u32), Waiting> = BTreeMap::new();
        for wait in states.by_thread[own.threads.clone()].iter().flatten() {
            let (pattern, path): (Pattern, u32) = (wait.pattern, run.steps.path(wait.call));
            let sum = sums.entry((pattern, path)).or_insert(Waiting {
                pattern,
                path,
                process,
                count: 0,
                nanoseconds: 0,
            });
            (sum.count, sum.nanoseconds) = (sum.count + 1, sum.nanoseconds + wait.length(run));
        }
        all.extend(sums.into_values());
    }
    all.sort_by_key(|it| Reverse(it.nanoseconds));
    all
}

fn busy(run: &Execution, states: &States) -> Vec<u64> {
    let mut by_path: Vec<u64> = vec![0; run.paths.count()];
    for (thread, waits) in states.by_thread.iter().enumerate() {
        run.each_own_piece(thread, [0, run.length], |path, nanoseconds| {
            // The idle time of a million short threads would overflow the sum.
            by_path[path as usize] += if path == IDLE { 0 } else { nanoseconds };
        });
        waits
            .iter()
            .for_each(|wait| by_path[run.steps.path(wait.call) as usize] -= wait.length(run));
        run.threads[thread]
            .joins
            .iter()
            .for_each(|join| by_path[join.path as usize] -= join.end - join.begin);
    }
    by_path
}

fn critical(run: &Execution, states: &States, busy: &[u64]) -> Vec<Critical> {
    let mut by_path: Vec<BTreeMap<usize, u64>> = vec![BTreeMap::new(); run.paths.count()];
    critical_path::walk(run, states, |stretch| {
        run.each_own_piece(stretch.thread, stretch.span, |path, nanoseconds| {
            let path: u32 = if path == IDLE { stretch.between_tasks } else { path };
            *by_path[path as usize].entry(run.process_of(stretch.thread)).or_default() +=
                nanoseconds;
        });
    });
    let threads = threads(run) as f64;
    let of_path = |(path, by_process): (u32, BTreeMap<usize, u64>)| {
        let (&process, _) = by_process.iter().max_by_key(|it| it.1).filter(|it| *it.1 > 0)?;
        Some(Critical {
            path,
            nanoseconds: by_process.values().sum(),
            process,
            mean: busy[path as usize] as f64 / threads,
        })
    };
    let mut critical: Vec<Critical> = (0..).zip(by_path).filter_map(of_path).collect();
    critical.sort_by_key(|it| Reverse(it.nanoseconds));
    critical
}
