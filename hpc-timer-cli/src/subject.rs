//! Chooses what a report is about, among the profiles and traces that it was given.

use crate::input::files::{self, File};
use crate::input::{LoadedProfile, companions, each_run};
use crate::output::{self, listed};
use crate::trace::{Job, TimeRange};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What a report is about. It is the sum of the inputs, except that a folder of ranks gives only
/// one job. Files that earlier jobs left there would otherwise pass for part of it.
pub struct Subject {
    pub run: LoadedProfile,
    /// A note on the files of other jobs, without a full stop.
    pub left_out: Option<String>,
    /// Notes on the events that its traces have lost. The profile already has these among its
    /// notes.
    pub losses: Vec<String>,
}

impl Subject {
    pub fn read(inputs: &[PathBuf], output: Option<&Path>) -> Result<Self> {
        Self::within(&files::find(inputs, output)?, TimeRange::default())
    }

    /// Reads the files as profiles, or rebuilds a profile from the given `range` of their traces.
    pub fn within(files: &[File], range: TimeRange) -> Result<Self> {
        if Job::is_meant(files, range) {
            let job = Job::open(files, range)?;
            return Ok(Self { run: job.rebuild()?, losses: job.losses(), left_out: job.left_out });
        }
        let mut sum = LoadedProfile::default();
        let mut by_folder: BTreeMap<PathBuf, LoadedProfile> = BTreeMap::new();
        let mut left_out: Vec<File> = Vec::new();
        let companions: Vec<File> = companions::of(files);
        each_run(&[files, &companions].concat(), |mut run| {
            let found = run.files.first().filter(|_| run.files.iter().all(|it| !it.is_named));
            let Some(folder) = found.and_then(|file| file.path.parent()) else {
                return sum.add(run);
            };
            let kept: &mut LoadedProfile = by_folder.entry(folder.to_owned()).or_default();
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
        if !companions.is_empty() {
            let names: String = listed(companions.iter().map(|file| file.path.display()));
            sum.profile.add_note(&format!("this includes what the same run saved in {names}"));
        }
        let left_out: Option<String> = (!left_out.is_empty()).then(|| {
            let names: String = listed(left_out.iter().map(|file| file.path.display()));
            format!("from another job, and left out: {names}. To sum jobs, name their files")
        });
        Ok(Self { run: sum, left_out, losses: Vec::new() })
    }

    /// Returns the profile, with a note added on whatever was left out.
    pub fn noted(mut self) -> LoadedProfile {
        self.left_out.iter().for_each(|note| self.run.profile.add_note(note));
        self.run
    }

    /// Returns the profile, and prints the warnings, for an output format that has no place for
    /// notes.
    pub fn warned(self) -> LoadedProfile {
        self.left_out.iter().chain(&self.losses).for_each(|note| output::warn(note));
        self.run.warn_of_missing_ranks();
        self.run.facts().note_on_builds().into_iter().for_each(output::warn);
        self.run
    }
}

/// Ranks the jobs in a folder. The latest complete job wins, or failing that the one with the most
/// ranks there.
fn claim(run: &LoadedProfile) -> impl Ord + use<> {
    let ranks: u64 = run.facts().ranks().map_or(0, |ranks| ranks.count());
    (run.is_parallel(), if run.is_whole() { u64::MAX } else { ranks }, run.facts().start_unix_s)
}
