//! Each thread's events on the job's axis, with one numbering of regions for all ranks.

use super::Job;
use crate::output;
use anyhow::Result;
use hpc_timer_data::profile::data::Region;
use hpc_timer_data::profile::names::Names;
use hpc_timer_data::trace::mpi::MpiCall;
use hpc_timer_data::trace::read::{Cursor, Span, Thread, Trace, What};
use indicatif::ProgressBar;
use std::collections::HashMap;

/// The number of the region that stands for a flush.
pub const FLUSH: usize = 0;

/// The events of all a job's threads, as one [`Track`] for each.
pub struct JobEvents<'a> {
    pub job: &'a Job,
    /// The regions of all ranks, each with its short name.
    pub regions: Vec<(Region, String)>,
    /// What each of `regions` does, if it is an MPI call.
    pub mpi_calls: Vec<Option<MpiCall>>,
    /// For each trace, the index in `regions` of each of its own regions.
    numbers: Vec<Vec<usize>>,
    progress: ProgressBar,
}

/// One thread's events. Their regions are numbered as in the timeline.
pub struct Track<'a> {
    /// The places of its trace in the job, and of its thread in that trace.
    pub place: [usize; 2],
    pub trace: &'a Trace,
    pub thread: &'a Thread,
    timeline: &'a JobEvents<'a>,
    pub cursor: Cursor<'a>,
    /// The latest event's time in recorded ticks, which leave out pauses.
    pub tick: u64,
    blocks_reported: u64,
}

impl<'a> JobEvents<'a> {
    pub fn new(job: &'a Job, task: &'static str) -> Self {
        let name: String = "(trace flush)".to_owned();
        let flush = Region {
            name,
            tag: None,
            function: false,
            file: String::new(),
            line: 0,
            skip_key: None,
            over_ranks: None,
        };
        let mut regions: Vec<&Region> = vec![&flush];
        let mut mpi_calls: Vec<Option<MpiCall>> = vec![None];
        let mut known: HashMap<(&str, Option<&str>), usize> = HashMap::new();
        let mut numbers: Vec<Vec<usize>> = Vec::new();
        for trace in &job.traces {
            let number = |region: &'a Region| {
                *known.entry(region.identity()).or_insert_with(|| {
                    regions.push(region);
                    mpi_calls.push(trace.mpi_call(region));
                    regions.len() - 1
                })
            };
            numbers.push(trace.regions().iter().map(number).collect());
        }
        let names = Names::new(regions.iter().copied());
        let regions =
            regions.into_iter().map(|region| (region.clone(), names.label(region))).collect();
        Self { job, regions, mpi_calls, numbers, progress: output::progress(task, job.blocks()) }
    }

    /// Every thread's track, by rank and then by thread.
    pub fn tracks(&'a self) -> impl Iterator<Item = Track<'a>> {
        self.job.traces.iter().enumerate().flat_map(move |(at, trace)| {
            let window = self.job.window(at);
            trace.threads.iter().enumerate().map(move |(place, thread)| {
                let cursor: Cursor<'a> = trace.events(thread, &window);
                Track {
                    place: [at, place],
                    trace,
                    thread,
                    timeline: self,
                    cursor,
                    tick: 0,
                    blocks_reported: 0,
                }
            })
        })
    }

    /// The place in `regions` of one of a trace's own regions.
    pub fn region_number(&self, trace: usize, region: usize) -> usize {
        self.numbers[trace][region]
    }

    /// Resets the progress bar for a second pass over the events.
    pub fn start_again(&self) {
        self.progress.reset();
    }

    /// Takes the progress bar off the terminal, so that the results can be printed there.
    pub fn finish(&self) {
        self.progress.finish_and_clear();
    }

    pub fn process_name(&self, trace: usize) -> String {
        self.job.name_of(trace).unwrap_or_else(|| self.job.traces[trace].run.title())
    }
}

pub fn region_of(span: Span) -> usize {
    match span {
        Span::Call { region, .. } => region,
        Span::Flush => FLUSH,
    }
}

impl Track<'_> {
    /// The next event, with its time on the job's axis. The times never decrease.
    pub fn next_event(&mut self) -> Result<Option<(u64, What)>> {
        let Some(mut event) = self.cursor.next_event()? else { return Ok(None) };
        if let What::Enter { span: Span::Call { region, .. }, .. }
        | What::Exit { span: Span::Call { region, .. }, .. }
        | What::Mark { region, .. } = &mut event.what
        {
            *region = self.timeline.numbers[self.place[0]][*region];
        }
        if self.blocks_reported != self.cursor.blocks_read() {
            self.timeline.progress.inc(self.cursor.blocks_read() - self.blocks_reported);
            self.blocks_reported = self.cursor.blocks_read();
        }
        self.tick = event.tick;
        let nanosecond: u64 =
            self.timeline.job.on_axis(self.place[0], self.trace.job_ns(event.tick));
        Ok(Some((nanosecond, event.what)))
    }

    /// The totals of the trace's counters at the latest event.
    pub fn counts(&self) -> impl Iterator<Item = u64> {
        self.trace.counters().map(|(_, slot)| self.cursor.counts()[slot])
    }
}
