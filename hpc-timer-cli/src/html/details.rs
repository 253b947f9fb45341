//! What the page shows of the selected region.

use super::escape::text;
use super::history;
use super::rows::Shown;
use super::spread::Layouts;
use crate::histogram::{self, Bin};
use hpc_timer_data::Stats;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::edges::Edges;
use hpc_timer_data::view::figures::Figures;
use hpc_timer_data::view::style::{Style, grouped};
use serde_json::{Map, Value, json};
use std::cmp::Reverse;
use std::collections::HashSet;

const MOST_EDGES: usize = 12;
/// Only so many of the longest regions have a tip for each bar of their history.
const MOST_WITH_TIPS: usize = 300;

/// The details of every region that is shown, keyed by its index.
pub fn all(profile: &IndexedProfile, figures: &Figures<'_>, shown: &Shown) -> Value {
    let ((callers, callees), layouts) = (profile.data.edges(), Layouts::of(&profile.data));
    let mut longest: Vec<&(usize, Stats)> = shown.regions.iter().collect();
    longest.sort_by_key(|(_, stats)| Reverse(stats.inclusive()));
    let with_tips: HashSet<usize> = longest.iter().take(MOST_WITH_TIPS).map(|it| it.0).collect();
    let one = |(at, stats): &(usize, Stats)| {
        let region = &profile.data.regions[*at];
        let source = (!region.is_mpi()).then(|| text(&format!("{}:{}", region.file, region.line)));
        let details: Value = json!({
            "key": text(&region.tagged(&region.name)),
            "source": source,
            "callers": edges(&callers[*at], shown),
            "callees": edges(&callees[*at], shown),
            "durations": durations(stats),
            "history": history::chart(stats, figures, with_tips.contains(at)),
            "spreads": layouts.spreads(profile, *at, stats),
        });
        (at.to_string(), details)
    };
    shown.regions.iter().map(one).collect::<Map<String, Value>>().into()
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

fn durations(stats: &Stats) -> Option<Value> {
    let bins: Vec<Bin> = histogram::bins(stats.durations()?);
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
