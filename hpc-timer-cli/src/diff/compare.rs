//! Sets two sides' runs against each other, by call path.

use super::metric::{Figures, Measured, Metric};
use super::noise::{Margins, margins, mean};
use crate::call_paths::CallPaths;
use crate::input::{self, LoadedProfile, files};
use crate::subject::Subject;
use crate::trace::{Job, TimeRange};
use anyhow::Result;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::{Grouping, Run, Section};
use std::collections::BTreeSet;
use std::path::Path;

/// One side of a comparison: a run, or several repeats of it.
#[derive(Default)]
pub struct Side {
    /// Once a run has been added, a counter is spelt as it is there.
    pub metric: Metric,
    /// For each run, the figures of each call path, indexed by its number.
    runs: Vec<Vec<Option<Figures>>>,
    /// For each run, its outermost regions together.
    wholes: Vec<Figures>,
    /// The numbers of the paths that ran on other threads than the main one, or below such a path.
    on_workers: BTreeSet<usize>,
    /// The facts of the first run.
    pub facts: Run,
    /// The largest share of a run in which its main thread waited for a processor.
    pub share_queued: f64,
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
    pub noise: Option<f64>,
    /// By how much the true rise may exceed the measured one. `None` without repeats.
    pub may_hide: Option<f64>,
    pub is_on_workers: bool,
}

impl Side {
    pub fn read(input: &Path, metric: &Metric, paths: &mut CallPaths) -> Result<Self> {
        Self::of_files(&files::find(&[input.to_owned()], None)?, metric, paths)
    }

    pub fn of_files(files: &[files::File], metric: &Metric, paths: &mut CallPaths) -> Result<Self> {
        let mut side = Self { metric: metric.clone(), ..Self::default() };
        if Job::is_meant(files, TimeRange::default()) {
            let subject = Subject::within(files, TimeRange::default())?;
            side.gaps.clone_from(&subject.losses);
            side.add_run(&subject.warned(), paths)?;
            return Ok(side);
        }
        input::each_run(files, |run| {
            run.warn_of_missing_ranks();
            side.add_run(&run, paths)
        })?;
        Ok(side)
    }

    fn add_run(&mut self, run: &LoadedProfile, paths: &mut CallPaths) -> Result<()> {
        let profile: &IndexedProfile = run.profile.indexed();
        self.gaps.extend(run.note_of_missing_ranks());
        if profile.data.paths.is_empty() {
            self.gaps.push(format!("no region was recorded in {}", run.name()));
        }
        self.metric = self.metric.as_in(profile, || run.name())?;
        self.add(profile, paths);
        Ok(())
    }

    pub fn add(&mut self, profile: &IndexedProfile, paths: &mut CallPaths) {
        let facts: &Run = &profile.data.run;
        if self.runs.is_empty() {
            self.facts = facts.clone();
        }
        let share_queued: f64 = facts.queued_ns.unwrap_or(0) as f64 / facts.wall_ns.max(1) as f64;
        self.share_queued = self.share_queued.max(share_queued);
        let numbers: Vec<usize> = paths.add(profile);
        let Measured { paths: figures, whole } = self.metric.measure(profile);
        let mut run: Vec<Option<Figures>> = vec![None; paths.all.len()];
        for ((path, &number), figures) in profile.data.paths.iter().zip(&numbers).zip(figures) {
            run[number] = Some(figures);
            self.has_open_regions |= path.outermost_in(Grouping::Path).any(|calls| calls.open > 0);
            let inherits: bool =
                path.parent.is_some_and(|it| self.on_workers.contains(&numbers[it]));
            if inherits || path.on_workers || path.section == Section::Unattached {
                self.on_workers.insert(number);
            }
        }
        self.runs.push(run);
        self.wholes.push(whole);
    }

    pub fn repeats(&self) -> usize {
        self.runs.len()
    }

    /// The path's figures in each repeat. Where it did not run, a sum is 0 and a median is left out. The
    /// list is empty if it ran in none.
    fn of_each_repeat(&self, path: Option<usize>) -> Vec<Figures> {
        let Some(path) = path else { return self.wholes.clone() };
        let found = || self.runs.iter().map(|run| run.get(path).copied().flatten());
        match self.metric != Metric::Median && found().any(|it| it.is_some()) {
            true => found().map(Option::unwrap_or_default).collect(),
            false => found().flatten().collect(),
        }
    }
}

/// `None` if there is no repeat.
fn mean_of(repeats: &[Figures]) -> Option<Figures> {
    let of = |part: fn(&Figures) -> f64| mean(&repeats.iter().map(part).collect::<Vec<f64>>());
    (!repeats.is_empty()).then(|| Figures {
        value: of(|it| it.value),
        own: of(|it| it.own),
        waiting: of(|it| it.waiting),
        error: of(|it| it.error),
        rounding: of(|it| it.rounding),
        weight: of(|it| it.weight),
        calls: of(|it| it.calls),
        median_ns: of(|it| it.median_ns),
        width: repeats.iter().map(|it| it.width).fold(0.0, f64::max),
        is_lacking: repeats.iter().any(|it| it.is_lacking),
    })
}

impl Change {
    pub fn of(path: Option<usize>, old: &Side, new: &Side) -> Self {
        let is_on_workers: bool =
            path.is_some_and(|it| old.on_workers.contains(&it) || new.on_workers.contains(&it));
        let repeats: [Vec<Figures>; 2] = [old.of_each_repeat(path), new.of_each_repeat(path)];
        let [old, new] = repeats.each_ref().map(|repeats| mean_of(repeats));
        let (mut noise, mut may_hide): (Option<f64>, Option<f64>) = (None, None);
        if let Some((old, new)) = old.zip(new) {
            let values = repeats.map(|it| it.iter().map(|it| it.value).collect::<Vec<f64>>());
            let margins: Option<Margins> = margins(&values[0], &values[1]);
            let estimated: f64 = old.error.hypot(new.error);
            let inexact: Option<f64> =
                Some(estimated.max(old.rounding + new.rounding)).filter(|it| *it > 0.0);
            noise = margins.map(|it| it.chance).into_iter().chain(inexact).reduce(f64::max);
            may_hide = margins.map(|it| it.hidden.max(estimated));
        }
        Self { path, old, new, noise, may_hide, is_on_workers }
    }

    /// The new value of one figure, minus the old value.
    pub fn rise_in(&self, part: fn(Figures) -> f64) -> f64 {
        self.new.map_or(0.0, part) - self.old.map_or(0.0, part)
    }

    pub fn rise(&self) -> f64 {
        self.rise_in(|it| it.value)
    }

    /// An amount as a percentage of the path's old value. `None` for a path that was added or removed.
    pub fn percent(&self, amount: f64) -> Option<f64> {
        Some(100.0 * amount / self.new.and(self.old)?.value).filter(|it| it.is_finite())
    }

    /// Whether an amount is more than this percentage of the old value, as any is of a count that was 0.
    /// It is never so for a path that was added or removed.
    pub fn exceeds(&self, amount: f64, percent: f64) -> bool {
        self.new.and(self.old).is_some_and(|old| 100.0 * amount > percent * old.value)
    }

    /// The larger of the two sides' values of one figure.
    pub fn larger(&self, part: fn(Figures) -> f64) -> f64 {
        [self.old, self.new].into_iter().flatten().map(part).fold(0.0, f64::max)
    }

    /// Whether its time is a sum over several threads.
    pub fn is_thread_time(&self) -> bool {
        self.larger(|it| it.width) > 1.0
    }

    /// Whether the two sides ran the path on different numbers of threads. More workers may take
    /// more time between them, and still finish sooner.
    pub fn differs_in_width(&self) -> bool {
        self.old.zip(self.new).is_some_and(|(old, new)| old.width.round() != new.width.round())
    }

    /// Whether the path ran on both sides, and some run has no true value for it.
    pub fn is_lacking(&self) -> bool {
        self.old.zip(self.new).is_some_and(|(old, new)| old.is_lacking || new.is_lacking)
    }

    pub fn is_noise(&self) -> bool {
        self.noise.is_some_and(|noise| self.rise().abs() <= noise)
    }
}
