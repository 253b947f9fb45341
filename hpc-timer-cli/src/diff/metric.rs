//! What `diff` compares, and each call path's figures by that measure.

use super::median::Median;
use crate::output::listed;
use crate::scaling::series::concurrency;
use anyhow::{Result, bail};
use hpc_timer_data::Stats;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::counter_names::usual_name;
use hpc_timer_data::profile::data::{Data, Grouping, Path, Section};
use hpc_timer_data::view::style::Style;

#[derive(Clone, Default, PartialEq)]
pub enum Metric {
    /// The inclusive time.
    #[default]
    Total,
    /// The median call.
    Median,
    /// A counter's inclusive count, with that of the path's workers.
    Counter(String),
}

/// A call path's figures in one run. If the run has several ranks, its times are the slowest rank's, and
/// its median and its counts are those of all ranks together.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    /// What the metric measures, which is in nanoseconds unless it is a count.
    pub value: f64,
    /// The part of `value` that is the path's own work, and the part in which it waited for workers.
    pub own: f64,
    pub waiting: f64,
    /// How far off `value` may be, if a budget made it an estimate.
    pub error: f64,
    /// How far off `value` may be through rounding alone.
    pub rounding: f64,
    /// What the path's share of the run goes by: its count, or else its total time.
    pub weight: f64,
    pub calls: f64,
    pub median_ns: f64,
    /// How many threads share the time.
    pub width: f64,
    /// Whether the path ran, but has no true `value`: no call finished, or some were not counted.
    pub is_lacking: bool,
}

/// The figures of one run.
pub struct Measured {
    /// In the order of the profile's paths.
    pub paths: Vec<Figures>,
    /// The outermost regions together.
    pub whole: Figures,
}

impl Metric {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        match text.trim() {
            "" => Err("it takes total, median, or the name of a counter such as cpu-time"),
            name if name.eq_ignore_ascii_case("total") => Ok(Self::Total),
            name if name.eq_ignore_ascii_case("median") => Ok(Self::Median),
            name => Ok(Self::Counter(name.to_owned())),
        }
    }

    /// Writes a value, or a difference of values without its sign.
    pub fn text(&self, value: f64, style: Style) -> String {
        match self {
            Self::Total | Self::Median => style.time(value.round() as u128),
            Self::Counter(name) => style.count(name, value.round() as u128),
        }
    }

    /// Spells a counter as the profile does. The error says that the run in `files` did not count it.
    pub fn as_in(&self, profile: &IndexedProfile, files: impl Fn() -> String) -> Result<Self> {
        let Self::Counter(name) = self else { return Ok(self.clone()) };
        let (counters, wanted): (&[String], String) =
            (&profile.index().counters, name.replace('_', "-"));
        let is_meant = |it: &&String| {
            it.eq_ignore_ascii_case(usual_name(name))
                || it.eq_ignore_ascii_case(usual_name(&wanted))
        };
        match counters.iter().find(is_meant) {
            Some(found) => Ok(Self::Counter(found.clone())),
            // An empty run is refused for being empty.
            None if profile.data.paths.is_empty() => Ok(self.clone()),
            None => bail!(
                "--metric takes total, median or a counter that every run has, and {} has {} but no \
                 `{name}`. HPC_TIMER_COUNTERS chooses what a run counts",
                files(),
                if counters.is_empty() { "times".to_owned() } else { listed(counters.iter()) },
            ),
        }
    }

    /// A sum of repeats gives the figures of their mean.
    pub fn measure(&self, profile: &IndexedProfile) -> Measured {
        let (data, runs): (&Data, f64) = (&profile.data, profile.data.run.runs() as f64);
        let widths: Vec<f64> = concurrency(data);
        let counts: Vec<f64> = match self {
            Self::Counter(name) => counts_with_workers(data, name),
            _ => Vec::new(),
        };
        let mut whole = Figures::default();
        let mut paths: Vec<Figures> = Vec::with_capacity(data.paths.len());
        for (at, path) in data.paths.iter().enumerate() {
            let stats: Stats = profile.path_stats(at);
            let median: Option<Median> = Median::of(&stats);
            let times = Figures {
                calls: stats.calls() as f64 / runs,
                median_ns: median.map_or(0.0, |it| it.nanoseconds),
                width: widths[at],
                ..times(&stats, runs)
            };
            let neutral = Figures { value: 0.0, own: 0.0, waiting: 0.0, error: 0.0, ..times };
            let figures: Figures = match self {
                Self::Total => times,
                Self::Median => Figures {
                    value: times.median_ns,
                    rounding: median.map_or(0.0, |it| it.rounding_ns),
                    is_lacking: median.is_none(),
                    ..neutral
                },
                Self::Counter(name) => {
                    let (counter, value) = (path.counters.get(name), counts[at] / runs);
                    Figures {
                        value,
                        weight: value,
                        own: counter.map_or(0.0, |it| it.exclusive as f64 / runs),
                        // A budget estimates the counts from the same calls as the time.
                        error: value * times.error / times.value.max(1.0),
                        is_lacking: counter.map_or(0, |it| it.calls) < stats.outermost_calls(),
                        ..neutral
                    }
                }
            };
            let part: f64 = match (self, path.parent, path.section) {
                (Self::Counter(_), None, _) => figures.value,
                // Different ranks may be the slowest in different regions, so this takes their mean.
                (_, None, Section::Main) => {
                    stats.inclusive().as_nanos() as f64 / data.run.processes.max(1) as f64
                }
                _ => 0.0,
            };
            (whole.value, whole.weight) = (whole.value + part, whole.weight + part);
            whole.error += if part > 0.0 { figures.error } else { 0.0 };
            paths.push(figures);
        }
        Measured { paths, whole }
    }
}

fn times(stats: &Stats, runs: f64) -> Figures {
    let value: f64 = stats.slowest_rank_ns() / runs;
    let share: f64 = value / stats.inclusive().as_nanos().max(1) as f64;
    let [exclusive, waiting, error]: [f64; 3] =
        [Some(stats.exclusive()), stats.waiting(), stats.error_bound()]
            .map(|time| time.unwrap_or_default().as_nanos() as f64 * share);
    Figures { value, weight: value, own: exclusive - waiting, waiting, error, ..Figures::default() }
}

/// Each path's inclusive count. A counter sees only its own thread, so where work went to other threads,
/// the path gets the self counts of all the paths at and below it.
fn counts_with_workers(data: &Data, name: &str) -> Vec<f64> {
    let counter = |path: &Path| path.counters.get(name).copied().unwrap_or_default();
    let mut below: Vec<(f64, bool)> = vec![(0.0, false); data.paths.len()];
    let mut counts: Vec<f64> = vec![0.0; data.paths.len()];
    for (at, path) in data.paths.iter().enumerate().rev() {
        let (children, has_workers): (f64, bool) = below[at];
        let inclusive: f64 = counter(path).outermost_in(Grouping::Path).inclusive as f64;
        let subtree: f64 = children + counter(path).exclusive as f64;
        counts[at] = if has_workers { inclusive.max(subtree) } else { inclusive };
        if let Some(parent) = path.parent {
            below[parent].0 += subtree;
            below[parent].1 |= has_workers || path.on_workers;
        }
    }
    counts
}
