//! Reads a job's traces into an [`Execution`], one rank after another.

use super::collectives::Gatherer;
use super::launches::{Launches, Teamwork};
use super::matching::Matcher;
use super::paths::{FINALIZE, IDLE, INIT, Paths, UNTIMED};
use super::requests::Requests;
use super::steps::{NO_STEP, Step, Steps};
use super::{Execution, Process, Reliability, Stepper, Thread};
use crate::output;
use crate::trace::Job;
use anyhow::{Result, ensure};
use hpc_timer_data::trace::read::{self, Span, Trace, WHOLE, What};
use indicatif::ProgressBar;
use std::collections::HashMap;

struct Loader<'a> {
    job: &'a Job,
    paths: &'a Paths,
    start_ns: i128,
    /// No step begins after this.
    latest: u64,
    steps: Steps,
    threads: Vec<Thread>,
    /// Whether some thread's events end inside an MPI call.
    is_any_inside_mpi: bool,
    progress: ProgressBar,
}

/// What is collected from all threads of one process.
struct Collected {
    span: [u64; 2],
    requests: Requests,
    launches: Launches,
}

impl Execution {
    /// Reads all of the job, whatever its window.
    pub fn load(job: &Job) -> Result<Self> {
        let paths = Paths::new(job);
        let mut reliability = Reliability::of(job)?;
        let start_ns: i128 = job.traces.iter().map(|it| recorded_span(it)[0]).min().unwrap_or(0);
        let span = |at: usize| {
            recorded_span(&job.traces[at])
                .map(|it| u64::try_from(it - start_ns).unwrap_or(u64::MAX))
        };
        let latest: u64 = (0..job.traces.len()).map(|at| span(at)[1]).max().unwrap_or(0);
        let mut loader = Loader {
            job,
            paths: &paths,
            start_ns,
            latest,
            steps: Steps::new(paths.count(), latest)?,
            threads: Vec::new(),
            is_any_inside_mpi: false,
            progress: output::progress("reading", job.blocks()),
        };
        let (mut matcher, mut gatherer) = (Matcher::default(), Gatherer::default());
        let mut hosts: HashMap<Option<&str>, u32> = HashMap::new();
        let mut processes: Vec<Process> = Vec::new();
        for (at, trace) in job.traces.iter().enumerate() {
            let mut collected = Collected {
                span: span(at),
                requests: Requests::new(
                    trace.communicators.iter().map(|it| gatherer.number(it)).collect(),
                ),
                launches: Launches::new(&paths, at, trace),
            };
            let lead: usize = loader.threads.len();
            loader.read_process(at, &mut collected)?;
            let Collected { span, requests, launches } = collected;
            let Teamwork { width, threaded_ns, has_unattached_work } =
                launches.finish(trace, &loader.steps, &mut loader.threads, lead);
            reliability.has_unattached_work |= has_unattached_work;

            let (rank, (ends, arrivals)) = (trace.run.rank.unwrap_or(at as u32), requests.finish());
            matcher.add(rank, ends, &mut reliability);
            gatherer.add(rank, arrivals);
            let new_host = hosts.len() as u32;
            let host: u32 = *hosts.entry(trace.run.host.as_deref()).or_insert(new_host);
            processes.push(Process {
                rank,
                host,
                threads: lead..loader.threads.len(),
                span,
                width,
                threaded_ns,
            });
        }
        let Loader { mut steps, threads, progress, is_any_inside_mpi, .. } = loader;
        progress.finish_and_clear();
        let length: u64 = processes.iter().map(|it| it.span[1]).max().unwrap_or(0);
        for thread in &threads {
            steps.set_begin(thread.steps.end - 1, length);
        }
        let (messages, probes) = matcher.finish(&steps, length, &mut reliability);
        let (collectives, groups, broken) = gatherer.finish();
        reliability.broken_collectives = broken;
        reliability.check_endings(&job.traces, is_any_inside_mpi);
        reliability.check_clocks(&paths, &steps, &messages, &collectives);
        Ok(Self {
            paths,
            steps,
            thread_ends: threads.iter().map(|thread| thread.steps.end).collect(),
            threads,
            processes,
            messages,
            probes,
            collectives,
            groups,
            length,
            start_ns,
            reliability,
        })
    }
}

/// The end of `MPI_Init` and the start of `MPI_Finalize`, or else the ends of the trace.
fn recorded_span(trace: &Trace) -> [i128; 2] {
    let [began, ended] = trace.mpi_span_ns();
    let began: i128 = began.unwrap_or_else(|| trace.start_ns());
    [began, ended.unwrap_or_else(|| trace.end_ns()).max(began)]
}

impl Loader<'_> {
    fn read_process(&mut self, at: usize, collected: &mut Collected) -> Result<()> {
        let trace: &Trace = &self.job.traces[at];
        // A program may leave MPI to a thread of its own, which is then no launcher's worker.
        let drives_mpi = |thread: &read::Thread| {
            let nodes = || thread.nodes().flatten();
            nodes().any(|it| {
                self.paths.number(at, it.path).and_then(|it| self.paths.call(it)).is_some()
            }) && nodes().any(|it| it.enclosing.is_root() && it.parent.is_none())
        };
        let lead: usize = trace.threads.iter().position(drives_mpi).unwrap_or(0);

        let first: Step = self.steps.next();
        self.steps.push(0, INIT);
        self.steps.push(collected.span[0], UNTIMED);
        if lead < trace.threads.len() {
            let last_event: u64 = self.read_thread([at, lead], UNTIMED, collected)?;
            // The end of a trace that lacks the start of `MPI_Finalize` is later by the wait in that
            // call. Of a trace that was cut, nothing is known past its last event.
            if !trace.is_whole()
                || (trace.mpi_span_ns()[1].is_none() && !trace.communicators.is_empty())
            {
                collected.span[1] = last_event;
                for step in
                    self.steps.at(&(first..self.steps.next()), last_event) + 1..self.steps.next()
                {
                    self.steps.set_begin(step, last_event);
                }
                collected.launches.end_by(last_event);
            }
        }
        self.steps.push(collected.span[1], FINALIZE);
        self.end_thread([at, lead], first);

        for place in (0..trace.threads.len()).filter(|&it| it != lead) {
            let first: Step = self.steps.next();
            self.steps.push(0, IDLE);
            self.read_thread([at, place], IDLE, collected)?;
            self.end_thread([at, place], first);
        }
        Ok(())
    }

    /// The last step gets its true time when the end of the run is known.
    fn end_thread(&mut self, place: [usize; 2], first: Step) {
        self.steps.push(self.latest, IDLE);
        let steps = first..self.steps.next();
        self.threads.push(Thread { place, steps, joins: Vec::new(), forks: Vec::new() });
    }

    /// Gives the time of the thread's last event that really happened.
    fn read_thread(
        &mut self,
        [at, place]: [usize; 2],
        outside: u32,
        collected: &mut Collected,
    ) -> Result<u64> {
        let Collected { span: [began, ended], requests, launches } = collected;
        let (trace, number): (&Trace, u32) = (&self.job.traces[at], self.threads.len() as u32);
        let thread: &read::Thread = &trace.threads[place];
        let start_ns: i128 = self.start_ns;
        let time =
            |job_ns: i128| (job_ns - start_ns).clamp((*began).into(), (*ended).into()) as u64;
        let mut stepper = Stepper::new(self.paths, at, trace, thread, outside);
        launches.begin_thread(self.paths, at, thread);
        let mut cursor = trace.events(thread, &WHOLE);
        // A flush may split a call into several steps. All its events go with the step of the first.
        let (mut call, mut last_event, mut blocks): (Step, u64, u64) = (NO_STEP, *began, 0);
        while let Some(event) = cursor.next_event()? {
            let job_ns: i128 = trace.job_ns(event.tick);
            if matches!(event.what, What::Exit { is_cut: true, .. }) && stepper.is_in_mpi() {
                self.is_any_inside_mpi = true;
            }
            let steps: &mut Steps = &mut self.steps;
            stepper.feed(job_ns, &event.what, |begin, path| {
                steps.push(time(begin).max(steps.begin(steps.next() - 1)), path)
            });
            launches.feed(number, outside == UNTIMED, time(job_ns), &event.what);
            match event.what {
                What::Exit { is_cut: true, .. } => continue,
                What::Enter { span: Span::Flush, .. } | What::Exit { span: Span::Flush, .. } => {
                    continue;
                }
                What::Enter { .. } | What::Exit { .. } => call = NO_STEP,
                What::Reset | What::Mark { .. } | What::Measured { .. } => {}
                what if stepper.is_in_mpi() => {
                    call = call.min(steps.next() - 1);
                    requests.add(what, self.paths.call(steps.path(call)).map(|it| (call, it)));
                }
                what => requests.add(what, None),
            }
            last_event = time(job_ns);
            if blocks != cursor.blocks_read() {
                self.progress.inc(
                    cursor.blocks_read() - std::mem::replace(&mut blocks, cursor.blocks_read()),
                );
                ensure!(
                    !steps.is_full(),
                    "the trace has more than the limit of 1,000,000,000 calls"
                );
            }
        }
        Ok(last_event)
    }
}
