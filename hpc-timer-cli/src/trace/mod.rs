//! The traces of one job, on one time axis that starts with its first probe.

pub mod messages;
pub mod sorter;
pub mod timeline;

use crate::input::LoadedProfile;
use crate::input::files::{self, File, is_trace};
use crate::output::{self, listed};
use anyhow::{Result, bail, ensure};
use hpc_timer_data::profile::ranks::Relation;
use hpc_timer_data::trace::read::{Trace, WHOLE, Window};
use hpc_timer_data::units;
use hpc_timer_data::view::style::Style;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The part of a trace that `--from` and `--to` select.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct TimeRange {
    /// Of a trace, start this long after its first probe, such as 1.5s or 200ms
    #[arg(long, value_parser = nanoseconds, value_name = "TIME")]
    pub from: Option<u64>,
    /// Of a trace, end this long after its first probe
    #[arg(long, value_parser = nanoseconds, value_name = "TIME")]
    pub to: Option<u64>,
}

impl TimeRange {
    pub fn is_whole(&self) -> bool {
        self.from.is_none() && self.to.is_none()
    }
}

/// Parses the value of `--from` or `--to`. A number without a unit is in seconds.
fn nanoseconds(text: &str) -> Result<u64, &'static str> {
    let time = units::duration(text).or_else(|| units::duration(&format!("{text}s")));
    let value: Option<u128> = time.map(|it| it.as_nanos()).filter(|&it| it < 10_u128.pow(18));
    value.map(|it| it as u64).ok_or("it takes a time, such as 1.5s, 200ms or 10m")
}

/// The open traces of one run, one for each rank, or for each timer of a parent and its children.
pub struct Job {
    /// The traces, in order of rank, and then of their starts.
    pub traces: Vec<Trace>,
    /// For each trace, the time on the job's clock that is 0 on the axis.
    origins: Vec<i128>,
    range: TimeRange,
    /// A note on the traces of earlier runs, without a full stop.
    pub left_out: Option<String>,
}

impl Job {
    /// Whether the inputs are to be read as traces. Beside a profile, a trace is the slower way to
    /// the same figures, unless a window is asked for.
    pub fn is_meant(files: &[File], range: TimeRange) -> bool {
        let has_profiles: bool = files.iter().any(|file| files::is_profile(&file.path));
        !range.is_whole()
            || files.iter().any(|file| is_trace(file) && (file.is_named || !has_profiles))
    }

    /// Opens the traces among `files`. If they come from several runs, it keeps the latest run's.
    pub fn open(files: &[File], range: TimeRange) -> Result<Self> {
        ensure!(range.from < range.to || range.to.is_none(), "--from must come before --to");
        let profile: Option<&File> =
            files.iter().find(|file| file.is_named && files::is_profile(&file.path));
        if let Some(file) = profile.filter(|_| !range.is_whole()) {
            bail!(
                "{} is a profile, and --from and --to need a trace; a run records one with \
                 HPC_TIMER_TRACE=DIR",
                file.path.display()
            );
        }
        let chosen = files.iter().filter(|file| file.is_named || is_trace(file));
        let paths: BTreeSet<&PathBuf> = chosen.map(|file| &file.path).collect();
        let mut all: Vec<Trace> =
            paths.into_iter().map(|path| Trace::open(path)).collect::<Result<_, _>>()?;
        all.sort_by_key(Trace::start_ns);
        let Some(latest) = all.pop() else {
            let names: String = listed(files.iter().map(|it| it.path.display()));
            bail!("there is no trace among {names}; a run records one with HPC_TIMER_TRACE=DIR");
        };
        let has_ranks: bool = latest.run.rank.is_some();
        let (mut traces, others) =
            if has_ranks { with_other_ranks(latest, all) } else { with_kin(latest, all) };
        traces.sort_by_key(|trace| (trace.run.rank, trace.start_ns()));
        let left_out: Option<String> = (!others.is_empty()).then(|| {
            let names: String = listed(others.iter().map(|trace| trace.path.display()));
            format!("from an earlier run, and left out: {names}. To read one, name its files")
        });
        let origin: i128 = traces.iter().map(Trace::start_ns).min().unwrap_or(0);
        let job = Self { origins: vec![origin; traces.len()], traces, range, left_out };
        let length: String = Style::default().time(job.length_ns().into());
        ensure!(
            range.from <= Some(job.length_ns()),
            "--from is past the end of the trace, which lasts {length}"
        );
        Ok(job)
    }

    /// Opens all of a run for a task that no profile can serve, such as "a replay".
    pub fn open_whole(inputs: &[PathBuf], task: &str) -> Result<Self> {
        let files: Vec<File> = files::find(inputs, None)?;
        if let Some(profile) = files.iter().find(|it| it.is_named && files::is_profile(&it.path)) {
            bail!(
                "{} is a profile, and {task} needs a trace; a run records one with HPC_TIMER_TRACE=DIR",
                profile.path.display()
            );
        }
        Self::open(&files, TimeRange::default())
    }

    /// What tells a trace from the others of its run, if it has any.
    pub fn name_of(&self, trace: usize) -> Option<String> {
        let run = &self.traces[trace].run;
        let of_process = || format!("{} ({})", run.title(), run.process_id().unwrap_or("?"));
        run.rank
            .map(|rank| format!("rank {rank}"))
            .or_else(|| (self.traces.len() > 1).then(of_process))
    }

    /// Converts a time in one of the traces to nanoseconds on the common axis.
    pub fn on_axis(&self, trace: usize, job_ns: i128) -> u64 {
        (job_ns - self.origins[trace]).clamp(0, i64::MAX.into()) as u64
    }

    /// The reverse of `on_axis`.
    pub fn job_ns(&self, trace: usize, on_axis: u64) -> i128 {
        self.origins[trace] + i128::from(on_axis)
    }

    fn length_ns(&self) -> u64 {
        let ends =
            self.traces.iter().enumerate().map(|(at, trace)| self.on_axis(at, trace.end_ns()));
        ends.max().unwrap_or(0)
    }

    /// The first and the last nanosecond that is asked for.
    pub fn bounds(&self) -> [u64; 2] {
        [self.range.from.unwrap_or(0), self.range.to.unwrap_or(u64::MAX).min(self.length_ns())]
    }

    pub fn is_windowed(&self) -> bool {
        !self.range.is_whole()
    }

    pub fn window(&self, trace: usize) -> Window {
        let [from, to] =
            [self.range.from, self.range.to].map(|it| Some(self.origins[trace] + i128::from(it?)));
        if self.range.is_whole() { WHOLE } else { self.traces[trace].window(from, to) }
    }

    pub fn blocks(&self) -> u64 {
        self.traces.iter().map(Trace::blocks).sum()
    }

    /// What makes the timeline doubtful, as sentences without their full stops.
    pub fn notes(&self) -> Vec<String> {
        let size: u64 = self.traces[0].run.job_size.unwrap_or(1).into();
        let missing = (size > self.traces.len() as u64)
            .then(|| format!("there are traces of only {} of the {size} ranks", self.traces.len()));
        let unaligned = (self.traces.len() > 1
            && self.traces[0].run.rank.is_some()
            && !self.traces.iter().all(Trace::is_aligned))
        .then(|| "ranks are aligned only by their wall clocks".to_owned());
        self.left_out.iter().cloned().chain(missing).chain(unaligned).chain(self.losses()).collect()
    }

    /// The first few notes on events that the traces have lost.
    pub fn losses(&self) -> Vec<String> {
        self.traces.iter().flat_map(Trace::notes).take(8).collect()
    }

    /// The profile of all ranks, within the window.
    pub fn rebuild(&self) -> Result<LoadedProfile> {
        let progress = output::progress("reading", self.blocks());
        let mut sum = LoadedProfile::default();
        for (at, trace) in self.traces.iter().enumerate() {
            let profile = trace.profile(&self.window(at), &|blocks| progress.inc(blocks))?;
            sum.add(LoadedProfile {
                profile,
                files: vec![File { path: trace.path.clone(), is_named: true }],
            })?;
        }
        if !self.range.is_whole() {
            let [from, to] = self.bounds().map(|it| Style::default().time(it.into()));
            sum.profile.add_note(&format!("this is the trace from {from} to {to}"));
        }
        Ok(sum)
    }
}

/// Gives the traces of `latest`'s job, with the latest one of each rank, and then the rest.
fn with_other_ranks(latest: Trace, earlier: Vec<Trace>) -> (Vec<Trace>, Vec<Trace>) {
    let mut ranks: BTreeSet<Option<u32>> = BTreeSet::new();
    let (mut job, others): (Vec<Trace>, Vec<Trace>) =
        earlier.into_iter().rev().partition(|trace| {
            trace.run.relation_to(&latest.run) == Relation::SameRun && ranks.insert(trace.run.rank)
        });
    job.push(latest);
    (job, others)
}

/// Gives the traces that are kin of `latest` or of its kin, or that their parent ran at the same time, and
/// then the rest.
fn with_kin(latest: Trace, mut others: Vec<Trace>) -> (Vec<Trace>, Vec<Trace>) {
    let (mut family, mut searched): (Vec<Trace>, usize) = (vec![latest], 0);
    while let Some(member) = family.get(searched) {
        let overlaps =
            |it: &Trace| it.start_ns() < member.end_ns() && member.start_ns() < it.end_ns();
        let belongs = |it: &mut Trace| {
            it.run.rank.is_none()
                && (it.run.is_kin_of(&member.run)
                    || (it.run.ran_beside(&member.run) && overlaps(it)))
        };
        let found: Vec<Trace> = others.extract_if(.., belongs).collect();
        family.extend(found);
        searched += 1;
    }
    others.reverse();
    (family, others)
}
