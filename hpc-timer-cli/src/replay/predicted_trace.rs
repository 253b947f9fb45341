//! Writes a predicted run as a trace: the recorded events, at the times that the replay gave them.

use super::machine::Machine;
use super::simulator::Prediction;
use crate::execution::{Execution, IDLE, Process, Step, Stepper, UNTIMED};
use crate::output;
use crate::trace::Job;
use anyhow::{Context, Result, ensure};
use hpc_timer_data::atomic_file::DraftName;
use hpc_timer_data::profile::data::{MpiTimes, Run};
use hpc_timer_data::trace::read::{EXTENSION, Trace, WHOLE, What};
use hpc_timer_data::trace::write::{Times, TraceWriter};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

/// The metadata by which a predicted trace is known.
const MARK: &str = "predicted";

fn is_prediction(path: &Path) -> bool {
    Trace::open(path).is_ok_and(|trace| trace.run.metadata.contains_key(MARK))
}

/// Gives the traces of an earlier prediction in the folder. It refuses a folder with any other trace,
/// since a reader would take the two runs for one, or pass one of them over.
pub fn check_folder(folder: &Path, job: &Job) -> Result<Vec<PathBuf>> {
    let name = folder.display();
    ensure!(
        !output::is_stdout(folder) && !folder.is_file(),
        "{name} is no folder, and a trace has a file for each rank"
    );
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let traces: Vec<PathBuf> =
        entries.filter(|it| it.extension().is_some_and(|it| it == EXTENSION)).collect();
    let is_input: bool = job.traces.iter().any(|it| {
        it.path.canonicalize().is_ok_and(|it| it.parent() == folder.canonicalize().ok().as_deref())
    });
    ensure!(!is_input, "{name} holds the input: choose another folder");
    ensure!(
        traces.iter().all(|it| is_prediction(it)),
        "{name} holds a recorded trace: choose another folder"
    );
    Ok(traces)
}

pub struct Predicted<'a> {
    pub job: &'a Job,
    pub run: &'a Execution,
    pub machine: &'a Machine,
    pub prediction: &'a Prediction,
    /// The machine in a few words, for the trace's metadata.
    pub description: String,
}

impl Predicted<'_> {
    /// Writes all files under a hidden name first, so that a failure leaves no part of a run.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let earlier: Vec<PathBuf> = check_folder(folder, self.job)?;
        let name = |process: &Process| format!("predicted.rank{}.{EXTENSION}", process.rank);
        let (draft, progress) =
            (DraftName::new(folder), output::progress("writing", self.job.blocks()));
        let write = || -> Result<()> {
            fs::create_dir_all(draft.path())?;
            for (at, process) in self.run.processes.iter().enumerate() {
                self.write_process(at, File::create(draft.path().join(name(process)))?)?;
                progress.inc(self.job.traces[at].blocks());
            }
            earlier.iter().try_for_each(fs::remove_file)?;
            let mut names = self.run.processes.iter().map(name);
            Ok(names.try_for_each(|it| fs::rename(draft.path().join(&it), folder.join(&it)))?)
        };
        write().with_context(|| format!("cannot write {}", folder.display()))
    }

    /// The predicted time of a recorded one, which lies in this step or outside its process's span.
    fn retimed(&self, step: Step, time: i128, [began, ended]: [u64; 2]) -> i128 {
        let (steps, begins) = (&self.run.steps, &self.prediction.begins);
        let inside: u64 = time.clamp(began.into(), ended.into()) as u64;
        let [begin, end] = [begins[step as usize], begins[step as usize + 1]];
        let share: f64 =
            inside.saturating_sub(steps.begin(step)) as f64 / steps.length(step).max(1) as f64;
        i128::from(begin) + (end.saturating_sub(begin) as f64 * share.min(1.0)) as i128 + time
            - i128::from(inside)
    }

    fn write_process(&self, at: usize, file: File) -> Result<()> {
        let (run, trace, process) = (self.run, &self.job.traces[at], &self.run.processes[at]);
        let lead = &run.threads[process.threads.start].steps;
        // A thread that was not replayed keeps its place beside the lead thread.
        let beside_lead = |time: i128| {
            let inside: u64 = time.clamp(process.span[0].into(), process.span[1].into()) as u64;
            self.retimed(run.steps.at(lead, inside).min(lead.end - 2), time, process.span)
        };
        // Ticks count from the first probe, if that came before the end of `MPI_Init`.
        let lead_in: i128 = (run.start_ns - self.job.job_ns(0, 0)).max(0);
        let tick = |time: i128| (time + lead_in).clamp(0, 1 << 61) as u64;
        let recorded: [u64; 2] =
            [trace.start_ns(), trace.end_ns()].map(|it| tick(beside_lead(it - run.start_ns)));
        let span: [u64; 2] = [lead.start + 1, lead.end - 2]
            .map(|it| tick(self.prediction.begins[it as usize].into()));

        let mut writer = TraceWriter::new(BufWriter::new(file))?;
        for definitions in
            trace.definitions_for_copy(self.facts(at, recorded[1] - recorded[0], span[1] - span[0]))
        {
            writer.define(&definitions)?;
        }
        let mut last_tick: u64 = recorded[1];
        for number in process.threads.clone() {
            let (own, is_lead) = (&run.threads[number], number == process.threads.start);
            let Some(thread) = trace.threads.get(own.place[1]) else { continue };
            let is_replayed: bool = self.prediction.threads.binary_search(&number).is_ok();
            let mut stepper =
                Stepper::new(&run.paths, at, trace, thread, if is_lead { UNTIMED } else { IDLE });
            let (mut cursor, mut step) =
                (trace.events(thread, &WHOLE), own.steps.start + Step::from(is_lead));
            writer.begin_thread(thread.number)?;
            while let Some(event) = cursor.next_event()? {
                let job_ns: i128 = trace.job_ns(event.tick);
                stepper.feed(job_ns, &event.what, |_, _| step += 1);
                ensure!(
                    step + 1 < own.steps.end,
                    "{} has changed since it was read",
                    trace.path.display()
                );
                let time: i128 = match event.what {
                    _ if !is_replayed => beside_lead(job_ns - run.start_ns),
                    what if stepper.is_in_mpi() && completes(&what) => {
                        self.prediction.begins[step as usize + 1].into()
                    }
                    _ => self.retimed(step, job_ns - run.start_ns, process.span),
                };
                last_tick = last_tick.max(tick(time));
                writer.event(tick(time), event.what, cursor.work())?;
            }
        }
        let times = Times {
            epoch: u64::try_from(run.start_ns - lead_in).unwrap_or(0).max(1),
            recorded: [recorded[0], last_tick],
            mpi_span: span.map(|it| run.has_mpi().then_some(it)),
            clock_error: Some(0),
        };
        Ok(writer.finish(times)?.flush()?)
    }

    /// The recorded run's facts, without those that the replay cannot know.
    fn facts(&self, at: usize, wall_ns: u64, span_ns: u64) -> Run {
        let (recorded, process) = (&self.job.traces[at].run, &self.run.processes[at]);
        let (lead, begins) =
            (&self.run.threads[process.threads.start].steps, &self.prediction.begins);
        let calls = (lead.start..lead.end - 1)
            .filter(|&it| self.run.paths.call(self.run.steps.path(it)).is_some());
        let in_mpi: u64 = calls.map(|it| begins[it as usize + 1] - begins[it as usize]).sum();
        let mut metadata = recorded.metadata.clone();
        metadata.insert(MARK.to_owned(), self.description.clone());
        Run {
            host: Some(format!("node {}", self.machine.nodes[at])),
            job: recorded
                .rank
                .map(|_| format!("{}.{MARK}", recorded.job.as_deref().unwrap_or_default())),
            job_is_batch: false,
            wall_ns: wall_ns.into(),
            mpi: recorded.mpi.as_ref().map(|_| MpiTimes {
                span_ns: span_ns.into(),
                outside_ns: span_ns.saturating_sub(in_mpi).into(),
            }),
            metadata,
            resets: 0,
            steps: Vec::new(),
            counters: Vec::new(),
            queued_ns: None,
            user_ns: None,
            system_ns: None,
            overhead_ns: None,
            setup_ns: None,
            crowding_ns: None,
            counting_ns: None,
            ..recorded.clone()
        }
    }
}

/// Whether the event belongs at the end of its call.
fn completes(what: &What) -> bool {
    matches!(
        what,
        What::Receive(_)
            | What::Probe(_)
            | What::RequestEnd { .. }
            | What::CollectiveEnd { .. }
            | What::Collective { request: None, .. }
    )
}
