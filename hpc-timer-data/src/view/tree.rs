//! The call tree.

use super::cells::{self, ERROR_AND_OVERHEAD, RATES};
use super::outline::{Entry, outline};
use super::page::Page;
use super::style::{Paint, grouped};
use super::table::{Column, Table};
use crate::profile::Stats;
use crate::profile::data::{Grouping, Path, Section};

const COLUMNS: &[Column] = &[
    Column::figure("calls", 0),
    Column::figure("total", 0),
    Column::figure("self", 0),
    Column::figure("% run", 0),
    Column::figure("mean", 3),
    Column::figure("p99", 4),
];

/// The name of the row for the time that no region covers.
pub(super) const UNTIMED: &str = "(untimed)";

pub(super) fn table(page: &Page<'_>) -> Table {
    let profile = page.profile;
    let is_short: bool = page.kept.is_some();
    let on_workers: Vec<bool> = on_workers(&profile.data.paths);
    let sums = |stats: &Stats, paths: &[usize], calls: String| -> Vec<String> {
        let wall_ns: f64 = profile.data.run.wall_ns as f64;
        let share: String = match paths.iter().any(|&path| on_workers[path]) {
            true => page.style.dash(),
            false => {
                cells::if_known(stats, cells::percent(stats.outermost.inclusive_ns as f64, wall_ns))
            }
        };
        let own: String = if is_short { page.working_time(stats) } else { page.self_time(stats) };
        vec![calls, page.total(stats), own, share]
    };

    let mut table = Table::new("call tree", &[COLUMNS, RATES, ERROR_AND_OVERHEAD]);
    // This row ends the main thread's part of the tree.
    let mut untimed_ns: Option<u128> = is_short.then(|| profile.untimed_ns());
    let mut add_untimed = |table: &mut Table| {
        if let Some(time) = untimed_ns.take().filter(|_| profile.data.run.wall_ns > 0) {
            let share: String = cells::percent(time as f64, profile.data.run.wall_ns as f64);
            let cells = vec![String::new(), page.style.time(time), String::new(), share];
            table.row("", UNTIMED.to_owned(), cells, Paint::Dim);
        }
    };
    for (indent, entry) in outline(page) {
        match entry {
            Entry::Heading(text) => {
                add_untimed(&mut table);
                table.text(text);
            }
            Entry::Path(path) => {
                let stats: Stats = profile.path_stats(path);
                let mut cells: Vec<String> = sums(&stats, &[path], cells::calls(&stats));
                cells.extend(
                    [stats.mean(), stats.quantile(0.99)].map(|it| page.duration(&stats, it)),
                );
                cells.extend(page.rates(&stats));
                cells.extend(page.error_and_overhead(&stats));
                let name: String = page.name(profile.data.paths[path].region, &stats);
                table.row(&indent, name, cells, Paint::Plain);
            }
            Entry::More(paths) => {
                let stats: Stats = Stats::sum(profile, &paths, Grouping::Path);
                let cells: Vec<String> = sums(&stats, &paths, grouped(stats.calls()));
                table.row(&indent, cells::more(paths.len()), cells, Paint::Dim);
            }
        }
    }
    add_untimed(&mut table);
    table
}

/// For each path, whether its time is workers' time, and so no share of the wall time.
pub(super) fn on_workers(paths: &[Path]) -> Vec<bool> {
    let mut found: Vec<bool> = Vec::with_capacity(paths.len());
    for path in paths {
        let inherited: bool = path.parent.is_some_and(|parent| found[parent]);
        found.push(inherited || path.on_workers || path.section != Section::Main);
    }
    found
}
