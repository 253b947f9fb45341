//! How each call path's time varies over threads. Its size does not depend on their number.

use super::outline::fill;
use super::page::Page;
use super::style::{cut, grouped};
use super::table::{Column, Table};
use crate::profile::Stats;
use crate::profile::data::{Path, Spread, ThreadShare};

const COLUMNS: &[Column] = &[
    Column::figure("threads", 0),
    Column::figure("min", 0),
    Column::figure("mean", 0),
    Column::figure("max", 0),
    Column::figure("max/mean", 3),
    Column::figure("efficiency", 1),
    Column::figure("lost", 2),
    Column::text("slowest"),
];
const LONGEST_THREAD_NAME: usize = 28;

pub(super) fn table(page: &Page<'_>) -> Table {
    let mut table = Table::new("time per thread", &[COLUMNS]);
    fill(&mut table, page, |at| {
        let (path, stats) = (&page.profile.data.paths[at], page.profile.path_stats(at));
        let name = page.label(path.region) + if stats.is_open() { " (open)" } else { "" };
        (name, cells(page, path, &stats))
    });
    table
}

fn cells(page: &Page<'_>, path: &Path, stats: &Stats) -> Vec<String> {
    let (style, threads) = (page.style, &page.profile.data.threads);
    let spread = |share: &ThreadShare| share.to_spread(|| threads[share.thread].label());
    let Some(spread) = path.threads.iter().map(spread).reduce(Spread::plus) else {
        return Vec::new();
    };
    if stats.outermost.untimed == stats.outermost.count && !stats.is_unknown() {
        return vec![grouped(spread.threads)];
    }
    let mean_ns: u128 = stats.outermost.inclusive_ns / u128::from(spread.threads);
    let if_compared = |text: String| {
        if spread.threads > 1 && mean_ns > 0 && !stats.is_unknown() { text } else { String::new() }
    };
    let slowest: String = match cut(&style.escape(&spread.slowest), LONGEST_THREAD_NAME)[..] {
        [start, _, ..] => [start, style.pick("…", "...")].concat(),
        ref whole => whole.concat(),
    };
    let time = |nanoseconds: u128| page.sum(stats, nanoseconds, stats.is_estimate());
    vec![
        grouped(spread.threads),
        time(spread.min_ns),
        time(mean_ns),
        time(spread.max_ns),
        if_compared(format!("{:.2}", spread.max_ns as f64 / mean_ns as f64)),
        stats.efficiency().map_or_else(String::new, |share| format!("{:.0}%", 100.0 * share)),
        stats
            .parallel
            .filter(|it| it.capacity_ns > 0)
            .map_or_else(String::new, |parallel| style.time(parallel.lost_ns)),
        if_compared(slowest),
    ]
}
