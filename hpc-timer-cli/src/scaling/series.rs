//! Each region's time at each value of a parameter.

use crate::input::{self, LoadedProfile, files};
use anyhow::{Context, Result};
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::{Data, Grouping, Section};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// The mean of the runs at one value.
#[derive(Clone, Copy)]
pub struct Point {
    pub value: f64,
    pub nanoseconds: f64,
    pub flops: Option<f64>,
}

pub struct Series {
    pub label: String,
    /// The points, by rising value of the parameter.
    pub points: Vec<Point>,
}

pub struct Study {
    /// The parameter's values, in rising order.
    pub values: Vec<f64>,
    /// The whole run, then the regions by falling time.
    pub series: Vec<Series>,
    /// The other parameters that are not the same in all runs.
    pub also_varying: Vec<String>,
    pub has_workers: bool,
}

/// A run's threads, its ranks and its metadata, as text.
pub fn parameters(data: &Data) -> BTreeMap<String, String> {
    let ranks: u64 =
        data.run.job_size.map_or(data.run.ranks().map_or(1, |it| it.count()), u64::from);
    let counted = [("threads", threads(data)), ("ranks", ranks)];
    let counted = counted.map(|(name, count)| (name.to_owned(), count.to_string()));
    counted.into_iter().chain(data.run.metadata.clone()).collect()
}

/// How many threads one rank works on. A thread that only launches work is not counted.
fn threads(data: &Data) -> u64 {
    let widest: Option<u64> = data.paths.iter().filter_map(|path| Some(path.parallel?.width)).max();
    let ranks: u64 = data.run.ranks().map_or(1, |ranks| ranks.count().max(1));
    let on_one_path = |path: &hpc_timer_data::profile::data::Path| {
        path.threads.iter().map(|share| share.thread_count()).fold(0, u64::saturating_add) / ranks
    };
    widest.or_else(|| data.paths.iter().map(on_one_path).max()).unwrap_or(1).max(1)
}

pub fn number(run: &LoadedProfile, name: &str) -> Result<f64> {
    let all: BTreeMap<String, String> = parameters(&run.profile.indexed().data);
    let text: &String = all.get(name).with_context(|| {
        let known: String = crate::output::listed(all.keys());
        format!(
            "{}: it has no `{name}`, only {known}; record one with `hpc_timer::metadata`",
            run.name()
        )
    })?;
    let value: Option<f64> =
        text.trim().parse().ok().filter(|it: &f64| it.is_finite() && *it > 0.0);
    value.with_context(|| {
        format!("{}: its `{name}` is \"{text}\", which is no number above 0", run.name())
    })
}

/// For each path, how many threads share its time: 1, unless it ran on workers.
pub fn concurrency(data: &Data) -> Vec<f64> {
    let mut widths: Vec<f64> = Vec::with_capacity(data.paths.len());
    for path in &data.paths {
        let threads: f64 = path.threads.iter().map(|share| share.thread_count() as f64).sum();
        let per_rank: f64 =
            threads / data.run.ranks().map_or(1, |ranks| ranks.count().max(1)) as f64;
        let launched = path.parent.and_then(|it| data.paths[it].parallel).map(|it| it.width as f64);
        let inherited: f64 = path.parent.map_or(1.0, |parent| widths[parent]);
        widths.push(match path.parent {
            Some(_) if path.on_workers => launched.unwrap_or(per_rank).max(inherited),
            None if path.section == Section::Unattached => per_rank.max(1.0),
            _ => inherited,
        });
    }
    widths
}

impl Study {
    pub fn read(inputs: &[PathBuf], parameter: &str, per_call: bool) -> Result<Self> {
        let mut whole: Vec<Point> = Vec::new();
        let mut regions: BTreeMap<String, Series> = BTreeMap::new();
        let mut seen: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        let mut has_workers: bool = false;
        input::each_run(&files::find(inputs, None)?, |run| {
            run.warn_of_missing_ranks();
            let (value, facts) = (number(&run, parameter)?, run.facts());
            let profile: &IndexedProfile = run.profile.indexed();
            let wall_ns: u128 = facts.ranks().map_or(facts.wall_ns, |ranks| ranks.wall.slowest_ns);
            whole.push(Point {
                value,
                nanoseconds: wall_ns as f64 / facts.runs() as f64,
                flops: None,
            });
            let widths: Vec<f64> = concurrency(&profile.data);
            has_workers |= widths.iter().any(|&width| width > 1.0);
            for (region, point) in points(profile, &widths, value, per_call) {
                let key: String =
                    profile.data.regions[region].tagged(&profile.data.regions[region].name);
                let blank = || Series { label: profile.label(region), points: Vec::new() };
                regions.entry(key).or_insert_with(blank).points.push(point);
            }
            for (name, text) in parameters(&profile.data) {
                seen.entry(name).or_default().insert(text);
            }
            Ok(())
        })?;

        let mut series: Vec<Series> = regions.into_values().collect();
        series.sort_by(|a, b| b.longest_ns().total_cmp(&a.longest_ns()));
        series.insert(0, Series { label: "(whole run)".to_owned(), points: whole });
        series.iter_mut().for_each(Series::average_repeats);
        seen.retain(|name, texts| name != parameter && texts.len() > 1);
        let values: Vec<f64> = series[0].points.iter().map(|point| point.value).collect();
        Ok(Self { values, series, also_varying: seen.into_keys().collect(), has_workers })
    }
}

/// A region's time is its slowest rank's, and on workers that of the mean thread.
fn points(
    profile: &IndexedProfile,
    widths: &[f64],
    value: f64,
    per_call: bool,
) -> Vec<(usize, Point)> {
    let (data, runs) = (&profile.data, profile.data.run.runs() as f64);
    let point = |(region, stats): (usize, hpc_timer_data::Stats)| {
        let on_path =
            |&at: &usize| data.paths[at].inclusive_ns(Grouping::Region) as f64 / widths[at];
        let on_threads: f64 = profile.index().paths_of[region].iter().map(on_path).sum();
        let total_ns = stats.inclusive().as_nanos().max(1) as f64;
        let (nanoseconds, divisor) = match per_call {
            true => (total_ns, stats.outermost_calls().max(1) as f64),
            false => (on_threads * stats.slowest_rank_ns() / total_ns, runs),
        };
        let flops: Option<f64> = stats.flops().map(|flops| flops / divisor);
        (region, Point { value, nanoseconds: nanoseconds / divisor, flops })
    };
    profile.flat_stats().into_iter().map(point).filter(|(_, it)| it.nanoseconds > 0.0).collect()
}

impl Series {
    pub fn longest_ns(&self) -> f64 {
        self.points.iter().map(|point| point.nanoseconds).fold(0.0, f64::max)
    }

    pub fn at(&self, value: f64) -> Option<f64> {
        self.points.iter().find(|point| point.value == value).map(|point| point.nanoseconds)
    }

    fn average_repeats(&mut self) {
        self.points.sort_by(|a, b| a.value.total_cmp(&b.value));
        let mean = |repeats: &[Point]| Point {
            value: repeats[0].value,
            nanoseconds: repeats.iter().map(|it| it.nanoseconds).sum::<f64>()
                / repeats.len() as f64,
            flops: repeats
                .iter()
                .map(|it| it.flops)
                .sum::<Option<f64>>()
                .map(|it| it / repeats.len() as f64),
        };
        self.points = self.points.chunk_by(|a, b| a.value == b.value).map(mean).collect();
    }
}
