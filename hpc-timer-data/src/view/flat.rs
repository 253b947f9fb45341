//! The flat profile.

use super::cells::{self, ERROR_AND_OVERHEAD, RATES};
use super::page::Page;
use super::style::{Paint, grouped};
use super::table::{Column, Table};

const COLUMNS: &[Column] = &[
    Column::figure("cum %", 0),
    Column::figure("self", 0),
    Column::figure("waiting", 1),
    Column::figure("total", 0),
    Column::figure("calls", 0),
    Column::figure("mean", 3),
    Column::figure("std dev", 5),
    Column::figure("min", 4),
    Column::figure("max", 4),
];

pub(super) fn table(page: &Page<'_>) -> Table {
    let data = &page.profile.data;
    let threaded: bool = data.threads.len() > 1 || data.threads.iter().any(|it| it.count > 1);
    let heading: &str = match data.paths.iter().any(|path| path.is_measured) {
        true => "% summed time",
        false if threaded => "% thread time",
        false => "%",
    };
    let share = Column::figure(heading, 0);
    let mut table = Table::new("flat profile", &[&[share], COLUMNS, RATES, ERROR_AND_OVERHEAD]);

    let mut cumulative_ns: f64 = 0.0;
    let mut shares = |working_ns: u128| -> Vec<String> {
        cumulative_ns += working_ns as f64;
        [working_ns as f64, cumulative_ns].map(|it| cells::percent(it, page.timed_ns)).to_vec()
    };
    let (shown, folded) = Page::fold(page.flat_stats(), |(_, stats)| page.is_small(stats));
    for (region, stats) in &shown {
        let mut cells: Vec<String> = shares(stats.working_ns());
        cells[0] = cells::if_known(stats, std::mem::take(&mut cells[0]));
        cells.extend([
            page.working_time(stats),
            page.waiting_time(stats),
            page.total(stats),
            cells::calls(stats),
        ]);
        let durations = [stats.mean(), stats.std_dev(), stats.min(), stats.max()];
        cells.extend(durations.map(|duration| page.duration(stats, duration)));
        cells.extend(page.rates(stats));
        cells.extend(page.error_and_overhead(stats));
        table.row("", page.name(*region, stats), cells, Paint::Plain);
    }
    if !folded.is_empty() {
        let working_ns: u128 = folded.iter().map(|(_, stats)| stats.working_ns()).sum();
        let calls: u64 = folded.iter().map(|(_, stats)| stats.calls()).fold(0, u64::saturating_add);
        let mut cells: Vec<String> = shares(working_ns);
        // These regions may enclose each other, so their totals do not add up.
        cells.extend([page.style.time(working_ns), String::new(), String::new(), grouped(calls)]);
        table.row("", cells::more(folded.len()), cells, Paint::Dim);
    }
    table
}
