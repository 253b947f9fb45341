//! Sets two sides' runs against each other, by call path.

use super::noise::{margin, mean};
use crate::call_paths::CallPaths;
use crate::input::{self, LoadedProfile, files};
use crate::scaling::series::concurrency;
use crate::subject::Subject;
use crate::trace::{Job, TimeRange};
use anyhow::Result;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::{Run, Section};
use std::path::Path;

/// A call path's figures in one run. If the run has several ranks, they are the slowest rank's.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub total_ns: f64,
    pub own_ns: f64,
    pub calls: f64,
    /// How far off the time may be, if a budget made it an estimate.
    error_ns: f64,
    /// How many threads share the time.
    width: f64,
}

/// One side of a comparison: a run, or several repeats of it.
#[derive(Default)]
pub struct Side {
    /// For each run, the figures of each call path, indexed by its number.
    runs: Vec<Vec<Option<Figures>>>,
    /// For each run, its outermost regions together.
    wholes: Vec<Figures>,
    /// The facts of the first run.
    pub facts: Run,
    pub has_open_regions: bool,
    /// Why its times are too low, as sentences without their full stops.
    pub gaps: Vec<String>,
}

pub struct Change {
    /// The number of the call path, or `None` for the outermost regions together.
    pub path: Option<usize>,
    /// The means over the repeats; `None` where the path never ran.
    pub old: Option<Figures>,
    pub new: Option<Figures>,
    /// The change that noise alone could explain. `None` if there is no way to judge that.
    pub noise_ns: Option<f64>,
}

impl Side {
    pub fn read(input: &Path, paths: &mut CallPaths) -> Result<Self> {
        Self::of_files(&files::find(&[input.to_owned()], None)?, paths)
    }

    pub fn of_files(files: &[files::File], paths: &mut CallPaths) -> Result<Self> {
        let mut side = Self::default();
        if Job::is_meant(files, TimeRange::default()) {
            let subject = Subject::within(files, TimeRange::default())?;
            side.gaps.clone_from(&subject.losses);
            side.add_run(&subject.warned(), paths);
            return Ok(side);
        }
        input::each_run(files, |run| {
            run.warn_of_missing_ranks();
            side.add_run(&run, paths);
            Ok(())
        })?;
        Ok(side)
    }

    fn add_run(&mut self, run: &LoadedProfile, paths: &mut CallPaths) {
        let profile: &IndexedProfile = run.profile.indexed();
        self.gaps.extend(run.note_of_missing_ranks());
        if profile.data.paths.is_empty() {
            self.gaps.push(format!("no region was recorded in {}", run.name()));
        }
        self.add(profile, paths);
    }

    pub fn add(&mut self, profile: &IndexedProfile, paths: &mut CallPaths) {
        if self.runs.is_empty() {
            self.facts = profile.data.run.clone();
        }
        let numbers: Vec<usize> = paths.add(profile);
        let mut run: Vec<Option<Figures>> = vec![None; paths.all.len()];
        let mut whole = Figures::default();
        let (runs, facts) = (profile.data.run.runs() as f64, &profile.data.run);
        let widths: Vec<f64> = concurrency(&profile.data);
        for (at, path) in profile.data.paths.iter().enumerate() {
            let stats = profile.path_stats(at);
            let total_ns: f64 = stats.slowest_rank_ns() / runs;
            let share: f64 = total_ns / stats.inclusive().as_nanos().max(1) as f64;
            let figures = Figures {
                total_ns,
                own_ns: stats.exclusive().as_nanos() as f64 * share,
                calls: stats.calls() as f64 / runs,
                error_ns: stats.error_bound().unwrap_or_default().as_nanos() as f64 * share,
                width: widths[at],
            };
            run[numbers[at]] = Some(figures);
            self.has_open_regions |= stats.is_open();
            if path.parent.is_none() && path.section == Section::Main {
                // Different ranks may be the slowest in different regions, so this takes their mean.
                whole.total_ns +=
                    stats.inclusive().as_nanos() as f64 / facts.processes.max(1) as f64;
                whole.error_ns += figures.error_ns;
            }
        }
        self.runs.push(run);
        self.wholes.push(whole);
    }

    pub fn repeats(&self) -> usize {
        self.runs.len()
    }

    /// The path's figures in each repeat, with zeros where it did not run. The list is empty if it
    /// ran in none.
    fn of_each_repeat(&self, path: Option<usize>) -> Vec<Figures> {
        let Some(path) = path else { return self.wholes.clone() };
        let found = || self.runs.iter().map(|run| run.get(path).copied().flatten());
        match found().any(|it| it.is_some()) {
            true => found().map(Option::unwrap_or_default).collect(),
            false => Vec::new(),
        }
    }
}

impl Change {
    pub fn of(path: Option<usize>, old: &Side, new: &Side) -> Self {
        let repeats: [Vec<Figures>; 2] = [old.of_each_repeat(path), new.of_each_repeat(path)];
        let [old, new] = repeats.each_ref().map(|repeats| {
            let of =
                |part: fn(&Figures) -> f64| mean(&repeats.iter().map(part).collect::<Vec<f64>>());
            (!repeats.is_empty()).then(|| Figures {
                total_ns: of(|it| it.total_ns),
                own_ns: of(|it| it.own_ns),
                calls: of(|it| it.calls),
                error_ns: of(|it| it.error_ns),
                width: repeats.iter().map(|it| it.width).fold(0.0, f64::max),
            })
        });
        let totals = repeats.map(|it| it.iter().map(|it| it.total_ns).collect::<Vec<f64>>());
        let noise_ns: Option<f64> = old.zip(new).and_then(|(old, new)| {
            let estimated: Option<f64> =
                Some(old.error_ns.hypot(new.error_ns)).filter(|it| *it > 0.0);
            [margin(&totals[0], &totals[1]), estimated].into_iter().flatten().reduce(f64::max)
        });
        Self { path, old, new, noise_ns }
    }

    /// The new value of one figure, minus the old value.
    pub fn rise(&self, part: fn(Figures) -> f64) -> f64 {
        self.new.map_or(0.0, part) - self.old.map_or(0.0, part)
    }

    pub fn rise_ns(&self) -> f64 {
        self.rise(|it| it.total_ns)
    }

    /// A time as a percentage of the path's old time. `None` for a path that was added or removed.
    pub fn percent(&self, nanoseconds: f64) -> Option<f64> {
        Some(100.0 * nanoseconds / self.new.and(self.old)?.total_ns).filter(|it| it.is_finite())
    }

    pub fn larger_ns(&self) -> f64 {
        [self.old, self.new].into_iter().flatten().map(|it| it.total_ns).fold(0.0, f64::max)
    }

    /// Whether its time is a sum over several threads.
    pub fn is_thread_time(&self) -> bool {
        [self.old, self.new].into_iter().flatten().any(|it| it.width > 1.0)
    }

    /// Whether the two sides ran the path on different numbers of threads. More workers may take
    /// more time between them, and still finish sooner.
    pub fn differs_in_width(&self) -> bool {
        self.old.zip(self.new).is_some_and(|(old, new)| old.width.round() != new.width.round())
    }

    pub fn is_noise(&self) -> bool {
        self.noise_ns.is_some_and(|noise_ns| self.rise_ns().abs() <= noise_ns)
    }
}
