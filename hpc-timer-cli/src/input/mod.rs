//! From files to runs: the ranks of one job are put together, and repeats are kept apart.

pub mod files;

use crate::output::{self, listed};
use crate::trace::{Job, Span};
use anyhow::{Context, Result};
use files::File;
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::Run as Facts;
use hpc_timer_data::profile::ranks::Relation;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// More runs than this that still lack ranks are not waited for, which bounds the memory.
const MOST_OPEN_RUNS: usize = 64;

/// A profile, and the files that it is the sum of.
#[derive(Default)]
pub struct Run {
    pub profile: Profile,
    pub files: Vec<File>,
}

impl Run {
    pub fn facts(&self) -> &Facts {
        &self.profile.indexed().data.run
    }

    pub fn name(&self) -> String {
        listed(self.files.iter().map(|file| file.path.display()))
    }

    pub fn add(&mut self, other: Run) -> Result<()> {
        self.profile.merge(&other.profile).with_context(|| other.name())?;
        self.files.extend(other.files);
        Ok(())
    }

    /// `None` if its job's size is unknown.
    fn missing_ranks(&self) -> Option<Vec<[u32; 2]>> {
        Some(self.facts().ranks()?.missing(self.facts().job_size?))
    }

    fn is_whole(&self) -> bool {
        self.facts().ranks().is_none() || self.missing_ranks().is_some_and(|it| it.is_empty())
    }

    fn is_parallel(&self) -> bool {
        self.facts().job_size > Some(1) || self.facts().several_ranks().is_some()
    }

    /// A sentence without its full stop.
    pub fn note_of_missing_ranks(&self) -> Option<String> {
        let ranks: String =
            hpc_timer_data::view::stretches(&self.missing_ranks().filter(|it| !it.is_empty())?);
        Some(format!("ranks are missing from the run in {}: {ranks}", self.name()))
    }

    pub fn warn_of_missing_ranks(&self) {
        self.note_of_missing_ranks().iter().for_each(|note| output::warn(note));
    }
}

pub fn each_run(files: &[File], mut visit: impl FnMut(Run) -> Result<()>) -> Result<()> {
    let mut open: Vec<Run> = Vec::new();
    let mut has_given_up: bool = false;
    // For each folder, how many profiles were found there, and which are sums of runs.
    let mut found: BTreeMap<Option<PathBuf>, (usize, Vec<PathBuf>)> = BTreeMap::new();
    files::load_each(files, |file, profile| {
        let mut run = Run { profile, files: vec![file.clone()] };
        if !file.is_named {
            let (count, sums) = found.entry(file.path.parent().map(Path::to_owned)).or_default();
            *count += 1;
            sums.extend((run.facts().runs() > 1).then(|| file.path.clone()));
        }
        let is_same = |it: &Run| it.facts().relation_to(run.facts()) == Relation::SameRun;
        if let Some(at) = open.iter().rposition(is_same) {
            let rank: Run = std::mem::replace(&mut run, open.remove(at));
            run.add(rank)?;
        }
        if run.is_whole() {
            return visit(run);
        }
        open.push(run);
        if open.len() <= MOST_OPEN_RUNS {
            return Ok(());
        }
        if !std::mem::replace(&mut has_given_up, true) {
            output::warn(&format!(
                "more than {MOST_OPEN_RUNS} jobs lack ranks at once, so one job's ranks may count \
                 as several runs. Put each job's files in a folder of its own"
            ));
        }
        visit(open.remove(0))
    })?;
    let sums: Vec<PathBuf> =
        found.into_values().filter(|(count, _)| *count > 1).flat_map(|(_, sums)| sums).collect();
    if !sums.is_empty() {
        output::warn(&format!(
            "a sum of several runs lies beside other profiles, which count twice if they are its \
             parts: {}",
            listed(sums.iter().map(|it| it.display()))
        ));
    }
    open.into_iter().try_for_each(visit)
}

/// What a report is of: the sum of the inputs, but of a folder of ranks only one job. Files that
/// earlier jobs left there would otherwise pass for part of it.
pub struct Subject {
    pub run: Run,
    /// A sentence without its full stop.
    pub left_out: Option<String>,
    /// What its traces have lost, likewise. The profile has these among its notes.
    pub losses: Vec<String>,
}

impl Subject {
    pub fn read(inputs: &[PathBuf], output: Option<&Path>) -> Result<Self> {
        Self::within(&files::find(inputs, output)?, Span::default())
    }

    /// From traces, the profile is rebuilt.
    pub fn within(files: &[File], span: Span) -> Result<Self> {
        if Job::is_meant(files, span) {
            let job = Job::open(files, span)?;
            return Ok(Self { run: job.rebuild()?, losses: job.losses(), left_out: job.left_out });
        }
        let mut sum = Run::default();
        let mut by_folder: BTreeMap<PathBuf, Run> = BTreeMap::new();
        let mut left_out: Vec<File> = Vec::new();
        each_run(files, |mut run| {
            let found = run.files.first().filter(|_| run.files.iter().all(|it| !it.is_named));
            let Some(folder) = found.and_then(|file| file.path.parent()) else {
                return sum.add(run);
            };
            let kept: &mut Run = by_folder.entry(folder.to_owned()).or_default();
            if kept.files.is_empty() || !(kept.is_parallel() || run.is_parallel()) {
                return kept.add(run);
            }
            if claim(&run) > claim(kept) {
                std::mem::swap(kept, &mut run);
            }
            left_out.extend(run.files);
            Ok(())
        })?;
        by_folder.into_values().try_for_each(|run| sum.add(run))?;
        let left_out: Option<String> = (!left_out.is_empty()).then(|| {
            let names: String = listed(left_out.iter().map(|file| file.path.display()));
            format!("from another job, and left out: {names}. To sum jobs, name their files")
        });
        Ok(Self { run: sum, left_out, losses: Vec::new() })
    }

    /// With a note on whatever was left out.
    pub fn noted(mut self) -> Run {
        self.left_out.iter().for_each(|note| self.run.profile.add_note(note));
        self.run
    }

    /// The same for an output that has no notes.
    pub fn warned(self) -> Run {
        self.left_out.iter().chain(&self.losses).for_each(|note| output::warn(note));
        self.run.warn_of_missing_ranks();
        self.run.facts().note_on_builds().into_iter().for_each(output::warn);
        self.run
    }
}

/// A folder's job is its latest whole one, or failing that the one with the most ranks there.
fn claim(run: &Run) -> impl Ord + use<> {
    let ranks: u64 = run.facts().ranks().map_or(0, |ranks| ranks.count());
    (run.is_parallel(), if run.is_whole() { u64::MAX } else { ranks }, run.facts().start_unix_s)
}
