//! What the page shows of the selected region or call path.

use super::escape::text;
use super::history;
use super::rows::Shown;
use super::samples::Samples;
use super::spread::Layouts;
use crate::histogram::{self, Bin};
use hpc_timer_data::Stats;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::{OverRanks, Region};
use hpc_timer_data::profile::edges::Edges;
use hpc_timer_data::view::figures::Figures;
use hpc_timer_data::view::style::{Style, grouped};
use serde_json::{Map, Value, json};
use std::cmp::Reverse;
use std::time::Duration;

const MOST_EDGES: usize = 12;
/// Only so many of the longest regions and paths have a tip for each bar of their history.
const MOST_WITH_TIPS: usize = 300;

/// The details of every region that is shown, and then those of its paths if it has several. Each is keyed
/// by its index.
pub fn all(profile: &IndexedProfile, figures: &Figures<'_>, shown: &Shown) -> [Value; 2] {
    let (data, paths_of) = (&profile.data, &profile.index().paths_of);
    let ((callers, callees), layouts) = (data.edges(), Layouts::of(data));
    let mut times: Vec<Duration> = shown.regions.iter().map(|it| it.1.inclusive()).collect();
    let one_of_several =
        shown.paths.iter().filter(|&&at| paths_of[data.paths[at].region].len() > 1);
    let paths: Vec<(usize, Stats)> =
        one_of_several.map(|&at| (at, profile.path_stats(at))).collect();
    times.extend(paths.iter().map(|it| it.1.inclusive()));
    times.sort_by_key(|&it| Reverse(it));
    let without_tips: Option<Duration> = times.get(MOST_WITH_TIPS).copied();

    let samples: Option<Samples<'_>> = Samples::of(profile);
    let charts = |paths: &[usize], over_ranks: Option<OverRanks>, stats: &Stats| {
        json!({
            "durations": durations(stats),
            "history": history::chart(stats, figures, Some(stats.inclusive()) > without_tips),
            "samples": samples.as_ref().map(|it| it.inside(paths)),
            "spreads": layouts.spreads(data, paths, over_ranks, stats),
        })
    };
    let of_region = |(at, stats): &(usize, Stats)| {
        let region: &Region = &data.regions[*at];
        let mut details: Value = charts(&paths_of[*at], region.over_ranks, stats);
        details["key"] = text(&region.tagged(&region.name)).into();
        details["source"] =
            (!region.is_mpi()).then(|| text(&format!("{}:{}", region.file, region.line))).into();
        [details["callers"], details["callees"]] =
            [&callers, &callees].map(|it| edges(&it[*at], shown));
        (at.to_string(), details)
    };
    let of_path = |(at, stats): &(usize, Stats)| {
        (at.to_string(), charts(&[*at], data.paths[*at].over_ranks, stats))
    };
    [Map::from_iter(shown.regions.iter().map(of_region)), Map::from_iter(paths.iter().map(of_path))]
        .map(Value::from)
}

/// The longest, each as its region, its calls and its time; and how many more there are.
fn edges(edges: &Edges, shown: &Shown) -> Value {
    let mut all: Vec<_> =
        edges.iter().filter(|(region, _)| region.is_none_or(|it| shown.has_region[it])).collect();
    all.sort_by_key(|(_, edge)| Reverse(edge.inclusive_ns));
    all.truncate(MOST_EDGES);
    let row = |(region, edge): &(&Option<usize>, &hpc_timer_data::profile::edges::Edge)| {
        json!([region, grouped(edge.calls), edge.time(Style::default())])
    };
    json!([all.iter().map(row).collect::<Value>(), edges.len() - all.len()])
}

/// `None` for a single call, which has no distribution.
fn durations(stats: &Stats) -> Option<Value> {
    let bins: Vec<Bin> = histogram::bins(stats.durations().filter(|it| it.count > 1)?);
    let time = |nanoseconds: f64| Style::default().time(nanoseconds.round() as u128);
    let (least, most) = (bins.first()?.from_ns, bins.last()?.to_ns);
    let quantile = |(name, nanoseconds): (&str, u128)| {
        // Its place on the axis, in percent.
        let place: f64 = 100.0 * (nanoseconds as f64 / least).ln() / (most / least).ln();
        json!([
            name,
            time(nanoseconds as f64),
            if place.is_finite() { place.clamp(0.0, 100.0).round() as u8 } else { 50 }
        ])
    };
    Some(json!({
        "calls": bins.iter().map(|bin| bin.calls).collect::<Value>(),
        "edges": bins.iter().map(|bin| bin.from_ns).chain([most]).map(time).collect::<Value>(),
        "quantiles": histogram::quantiles(stats).map(quantile).collect::<Value>(),
    }))
}
