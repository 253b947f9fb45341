//! One region's durations, as text bars.

use crate::output;
use anyhow::{Context, Result};
use hpc_timer_data::Stats;
use hpc_timer_data::profile::durations::Durations;
use hpc_timer_data::view::style::{Paint, Style, counted, grouped};
use hpc_timer_data::view::table::{Column, Table};

const MOST_BINS: usize = 20;
/// The recorded buckets are up to this ratio wide. Narrower bins would show gaps that are not there.
const NARROWEST: f64 = 1.08;

pub struct Bin {
    pub from_ns: f64,
    pub to_ns: f64,
    pub calls: u64,
}

/// Sorts the calls into bins of equal ratio, from the shortest call to the longest.
pub fn bins(durations: &Durations) -> Vec<Bin> {
    let (least, most) = (durations.min_ns.max(1) as f64, durations.max_ns.max(1) as f64);
    let count: usize = ((most / least).log(NARROWEST) as usize).clamp(1, MOST_BINS);
    let edge = |at: usize| least * (most / least).powf(at as f64 / count as f64);
    let mut bins: Vec<Bin> =
        (0..count).map(|at| Bin { from_ns: edge(at), to_ns: edge(at + 1), calls: 0 }).collect();
    for &(nanoseconds, calls) in &durations.histogram {
        let at: usize = bins.partition_point(|bin| bin.to_ns <= nanoseconds as f64).min(count - 1);
        bins[at].calls = bins[at].calls.saturating_add(calls);
    }
    bins
}

/// The quantiles to show, each with its name and its duration in nanoseconds.
pub fn quantiles(stats: &Stats) -> impl Iterator<Item = (&'static str, u128)> {
    let shares = [("min", 0.0), ("median", 0.5), ("p90", 0.9), ("p99", 0.99), ("max", 1.0)];
    shares.into_iter().filter_map(|(name, share)| Some((name, stats.quantile(share)?.as_nanos())))
}

pub fn draw(name: &str, stats: &Stats, width: usize) -> Result<String> {
    let style = Style { width, ..output::style() };
    let durations =
        stats.durations().with_context(|| format!("no timed call of `{name}` has finished"))?;
    let bins: Vec<Bin> = bins(durations);
    let fullest = bins.iter().map(|bin| bin.calls).max().unwrap_or(0) as f64;
    let all: f64 = bins.iter().map(|bin| bin.calls as f64).sum();
    let room = width.saturating_sub(50).clamp(10, 60) as f64;

    let columns = [
        Column::figure("to", 0),
        Column::figure("calls", 0),
        Column::figure("%", 0),
        Column::text(""),
    ];
    let mut table = Table::new("from", &[&columns]);
    let time = |nanoseconds: f64| style.time(nanoseconds.round() as u128);
    for bin in &bins {
        // Rounded up, so that one slow call in a million still shows.
        let bar: String =
            style.pick("█", "#").repeat((room * bin.calls as f64 / fullest).ceil() as usize);
        let share: String = format!("{:.1}", 100.0 * bin.calls as f64 / all);
        table.row(
            "",
            time(bin.from_ns),
            vec![time(bin.to_ns), grouped(bin.calls), share, bar],
            Paint::Plain,
        );
    }

    let of_all: String = match stats.calls() == durations.count {
        true => String::new(),
        false => {
            format!(": the outermost that were timed and finished, of {}", grouped(stats.calls()))
        }
    };
    let title: String =
        format!("{}, {}{of_all}", style.escape(name), counted(durations.count, "call"));
    let summary: Vec<String> =
        quantiles(stats).map(|(name, time)| format!("{name} {}", style.time(time))).collect();
    let heading =
        [style.paint(Paint::Bold, &title), summary.join(style.pick(" · ", " | ")), String::new()];
    Ok([&heading[..], &table.lines(style)].concat().join("\n"))
}
