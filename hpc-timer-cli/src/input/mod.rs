//! From files to runs: the ranks of one job are put together, and repeats are kept apart.

pub mod companions;
pub mod files;

use crate::output::{self, listed};
use anyhow::{Context, Result};
use files::File;
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::profile::ranks::Relation;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// At most this many incomplete runs are held in memory while their other ranks are looked for.
const MOST_OPEN_RUNS: usize = 64;

/// A profile, and the files that it is the sum of.
#[derive(Default)]
pub struct LoadedProfile {
    pub profile: Profile,
    pub files: Vec<File>,
}

impl LoadedProfile {
    pub fn facts(&self) -> &Run {
        &self.profile.indexed().data.run
    }

    pub fn name(&self) -> String {
        listed(self.files.iter().map(|file| file.path.display()))
    }

    pub fn add(&mut self, other: LoadedProfile) -> Result<()> {
        self.profile.merge(&other.profile).with_context(|| other.name())?;
        self.files.extend(other.files);
        Ok(())
    }

    /// The ranges of ranks that are absent. `None` if the job's size is unknown.
    fn missing_ranks(&self) -> Option<Vec<[u32; 2]>> {
        Some(self.facts().ranks()?.missing(self.facts().job_size?))
    }

    pub fn is_whole(&self) -> bool {
        self.facts().ranks().is_none() || self.missing_ranks().is_some_and(|it| it.is_empty())
    }

    pub fn is_parallel(&self) -> bool {
        self.facts().job_size > Some(1) || self.facts().several_ranks().is_some()
    }

    /// A note on the ranks that are absent, without a full stop.
    pub fn note_of_missing_ranks(&self) -> Option<String> {
        let ranks: String =
            hpc_timer_data::view::stretches(&self.missing_ranks().filter(|it| !it.is_empty())?);
        Some(format!("ranks are missing from the run in {}: {ranks}", self.name()))
    }

    pub fn warn_of_missing_ranks(&self) {
        self.note_of_missing_ranks().iter().for_each(|note| output::warn(note));
    }
}

/// Loads the files, merges the ranks of each job, and calls `visit` once for each run.
pub fn each_run(files: &[File], mut visit: impl FnMut(LoadedProfile) -> Result<()>) -> Result<()> {
    let mut open: Vec<LoadedProfile> = Vec::new();
    let mut has_given_up: bool = false;
    // For each folder, how many profiles were found there, and which are sums of runs.
    let mut found: BTreeMap<Option<PathBuf>, (usize, Vec<PathBuf>)> = BTreeMap::new();
    files::load_each(files, |file, profile| {
        let mut run = LoadedProfile { profile, files: vec![file.clone()] };
        if !file.is_named {
            let (count, sums) = found.entry(file.path.parent().map(Path::to_owned)).or_default();
            *count += 1;
            sums.extend((run.facts().runs() > 1).then(|| file.path.clone()));
        }
        let is_same = |it: &LoadedProfile| it.facts().relation_to(run.facts()) == Relation::SameRun;
        if let Some(at) = open.iter().rposition(is_same) {
            let rank: LoadedProfile = std::mem::replace(&mut run, open.remove(at));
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
