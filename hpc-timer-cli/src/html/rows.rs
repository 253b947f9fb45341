//! The rows of the call tree and of the flat table, and the sets of columns to see them in.

use super::baseline::Baseline;
use super::escape::text;
use crate::scaling::series::concurrency;
use hpc_timer_data::Stats;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::{Grouping, Section};
use hpc_timer_data::view::figures::Figure;
use hpc_timer_data::view::figures::Figures;
use serde_json::{Value, json};
use std::cmp::Reverse;

/// The most call paths on a page. More would make it slow to open and to send.
const MOST_ROWS: usize = 12_000;

/// The named sets of columns. A table is sorted at first by the set's first column.
const METRICS: [(&str, &[&str]); 3] = [
    (
        "Time",
        &[
            "total",
            "self",
            "% run",
            "% of self",
            "calls",
            "waiting",
            "mean",
            "p99",
            "error",
            "overhead",
        ],
    ),
    ("Calls", &["calls", "mean", "std dev", "min", "max", "p99"]),
    ("Work", &["flops", "bytes", "GFLOP/s", "GB/s", "flop/B", "total"]),
];

/// What the page has of a profile: all of it, or its longest rows.
pub struct Shown {
    /// Parents come before their children.
    pub paths: Vec<usize>,
    /// The regions to show, by falling self time less waiting.
    pub regions: Vec<(usize, Stats)>,
    /// For each of the profile's regions, whether the page has it.
    pub has_region: Vec<bool>,
}

impl Shown {
    pub fn of(profile: &IndexedProfile) -> Self {
        let all = &profile.data.paths;
        let mut longest: Vec<u128> =
            all.iter().map(|path| path.inclusive_ns(Grouping::Path)).collect();
        for (at, parent) in (0..all.len()).rev().filter_map(|at| Some((at, all[at].parent?))) {
            longest[parent] = longest[parent].max(longest[at]);
        }
        let mut paths: Vec<usize> = (0..all.len()).collect();
        paths.sort_by_key(|&at| Reverse(longest[at]));
        paths.truncate(MOST_ROWS);
        paths.sort();
        let mut has_region: Vec<bool> = vec![false; profile.data.regions.len()];
        paths.iter().for_each(|&at| has_region[all[at].region] = true);
        let mut regions: Vec<(usize, Stats)> = profile.flat_stats();
        regions.retain(|(region, _)| has_region[*region]);
        regions.sort_by_key(|(_, stats)| Reverse(stats.working_ns()));
        Self { paths, regions, has_region }
    }
}

/// Adds the cells to a row, as a list of values and a list of texts. That makes less JSON than a
/// list of pairs.
pub fn with_figures(mut row: Value, figures: Vec<Figure>) -> Value {
    let short = |value: Option<f64>| {
        value.map(
            |it| if it.fract() == 0.0 && it.abs() < 1e15 { json!(it as i64) } else { json!(it) },
        )
    };
    let (values, texts): (Vec<Option<Value>>, Vec<String>) =
        figures.into_iter().map(|(it, text)| (short(it), text)).unzip();
    (row["values"], row["texts"]) = (values.into(), texts.into());
    row
}

pub fn tables(
    profile: &IndexedProfile,
    figures: &Figures<'_>,
    shown: &Shown,
    baseline: Option<&Baseline>,
) -> Value {
    let (data, widths) = (&profile.data, concurrency(&profile.data));
    let path = |&at: &usize| {
        let (path, stats) = (&data.paths[at], profile.path_stats(at));
        let mut row: Value = json!({
            "id": at,
            "parent": path.parent,
            "region": path.region,
            "name": figures.name(path.region, &stats),
            // On workers, the time of the mean thread, which fits the region that launched them.
            "span": (stats.inclusive().as_nanos() as f64 / widths[at]).round(),
            "workers": figures.is_on_workers(at),
        });
        if let Some(source) = path.source.as_ref().filter(|_| !data.regions[path.region].is_mpi()) {
            row["source"] = json!(text(&format!("{}:{}", source.file, source.line)));
        }
        if path.is_measured {
            row["measured"] = json!(true);
        }
        if path.parent.is_none() && path.section != Section::Main {
            row["apart"] = json!(if path.section == Section::Unattached {
                "no parent"
            } else {
                "past a limit"
            });
        }
        if let Some(baseline) = baseline {
            row["shade"] = json!(baseline.shade(baseline.numbers[at]));
        }
        let changes = baseline.map(|it| it.of_path(it.numbers[at])).unwrap_or_default();
        with_figures(row, [figures.of(&stats, Some(at)), changes].concat())
    };
    let region = |(at, stats): &(usize, Stats)| {
        let (name, label) = (figures.name(*at, stats), text(&profile.label(*at)));
        let row: Value =
            json!({"region": at, "name": name, "label": label, "mpi": data.regions[*at].is_mpi()});
        let key: String = data.regions[*at].tagged(&data.regions[*at].name);
        let changes = baseline.map(|it| it.of_region(&key)).unwrap_or_default();
        with_figures(row, [figures.of(stats, None), changes].concat())
    };

    let [plain, counters] = figures.titles();
    let first_change: usize = plain.len() + 2 * counters.len();
    let columns = |titles: &[&str]| -> Vec<usize> {
        titles.iter().filter_map(|it| plain.iter().position(|title| title == it)).collect()
    };
    let mut metrics: Vec<(&str, Vec<usize>)> =
        METRICS.iter().map(|(name, titles)| (*name, columns(titles))).collect();
    for (name, first) in
        [("Counters, total", plain.len()), ("Counters, self", plain.len() + counters.len())]
    {
        metrics.extend(
            (!counters.is_empty()).then(|| (name, (first..first + counters.len()).collect())),
        );
    }
    let changes: Vec<String> =
        baseline.iter().flat_map(|_| Baseline::TITLES).map(str::to_owned).collect();
    if baseline.is_some() {
        metrics.insert(0, ("Change", (first_change..first_change + changes.len()).collect()));
    }
    json!({
        "titles": ([&plain[..], &counters, &counters, &changes].concat()),
        "metrics": metrics.iter().map(|(name, columns)| json!({"name": name, "columns": columns})).collect::<Value>(),
        "paths": shown.paths.iter().map(path).collect::<Value>(),
        "regions": shown.regions.iter().map(region).collect::<Value>(),
    })
}
