//! The tables of counters, which follow the tree, flat and threads views.

mod processor;

pub(super) use processor::Processor;

use super::cells::{self, Figure};
use super::kind::Kind;
use super::outline::{Entry, fill, outline};
use super::page::Page;
use super::style::{Paint, three_digits};
use super::table::{Column, Table};
use crate::profile::Stats;
use crate::profile::data::{Counter, Run, ThreadShare};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A path shows this many of its threads, the slowest first.
const MOST_THREADS: usize = 8;

/// A column that is derived from two counters: its title, a factor, the numerator and the
/// denominator.
pub type Ratio = (&'static str, f64, &'static str, &'static str);

const RATIOS: [Ratio; 13] = [
    ("IPC", 1.0, "instructions", "cycles"),
    ("cache miss %", 1e2, "cache-misses", "cache-references"),
    ("cache MPKI", 1e3, "cache-misses", "instructions"),
    ("L1d miss %", 1e2, "L1-dcache-load-misses", "L1-dcache-loads"),
    ("L1d MPKI", 1e3, "L1-dcache-load-misses", "instructions"),
    ("L1i MPKI", 1e3, "L1-icache-load-misses", "instructions"),
    ("LLC miss %", 1e2, "LLC-load-misses", "LLC-loads"),
    ("LLC MPKI", 1e3, "LLC-load-misses", "instructions"),
    ("branch miss %", 1e2, "branch-misses", "branches"),
    ("branch MPKI", 1e3, "branch-misses", "instructions"),
    ("dTLB miss %", 1e2, "dTLB-load-misses", "dTLB-loads"),
    ("dTLB MPKI", 1e3, "dTLB-load-misses", "instructions"),
    ("iTLB MPKI", 1e3, "iTLB-load-misses", "instructions"),
];

/// The ratios that have a meaning on the run's processor, each under a title that is true there.
pub fn ratios(run: &Run) -> impl Iterator<Item = Ratio> + use<> {
    let processor = Processor::of(run);
    RATIOS.into_iter().filter_map(move |(title, factor, top, bottom)| {
        let title: &str = if bottom == "dTLB-loads" { processor.dtlb_miss_title()? } else { title };
        Some((title, factor, top, bottom))
    })
}

/// What one row shows: inclusive or exclusive counts, and what they are set against.
struct Subject<'a> {
    counters: &'a BTreeMap<String, Counter>,
    exclusive: bool,
    calls: u64,
    nanoseconds: u128,
    /// The declared flops, if the counts cover exactly the code that did them.
    flops: Option<f64>,
    is_open: bool,
    is_time_unknown: bool,
    is_estimate: bool,
}

/// `None` where the view, or the profile, has no counters to show.
pub(super) fn table(page: &Page<'_>, kind: Kind) -> Option<Table> {
    if page.profile.index().counters.is_empty() {
        return None;
    }
    match kind {
        Kind::Tree => Some(by_path(page)),
        Kind::Flat => Some(by_region(page)),
        Kind::Threads => by_thread(page),
        _ => None,
    }
}

pub(super) fn titles(page: &Page<'_>) -> Vec<String> {
    let derived =
        ratios(&page.profile.data.run).map(|it| it.0).chain(["flop/cycle", "CPU %", "counted %"]);
    let names = page.profile.index().counters.iter().map(|name| page.style.escape(name));
    let is_counted = |_: &&str| !page.profile.index().counters.is_empty();
    derived.filter(is_counted).map(str::to_owned).chain(names).collect()
}

/// The counter cells of one row, each with its value, in the order of [`titles`].
pub(super) fn figures(page: &Page<'_>, stats: &Stats, exclusive: bool) -> Vec<Figure> {
    let (subject, names) = (Subject::of(stats, exclusive), &page.profile.index().counters);
    let cells: Vec<String> = if names.is_empty() { Vec::new() } else { subject.cells(page) };
    let derived =
        cells[..cells.len() - names.len()].iter().map(|it| it.trim_start_matches('~').parse().ok());
    let counts = names.iter().map(|name| Some(subject.value(stats.counters.get(name)?) as f64));
    derived.chain(counts).zip(cells.iter().cloned()).collect()
}

fn blank(page: &Page<'_>, title: &'static str) -> Table {
    let columns: Vec<Column> = titles(page).into_iter().map(Column::named).collect();
    Table::new(title, &[&columns]).in_bands()
}

fn by_path(page: &Page<'_>) -> Table {
    let mut table: Table = blank(page, "counters, total");
    fill(&mut table, page, |at| {
        let stats: Stats = page.profile.path_stats(at);
        let name: String = page.name(page.profile.data.paths[at].region, &stats);
        (name, Subject::of(&stats, false).cells(page))
    });
    table
}

fn by_region(page: &Page<'_>) -> Table {
    let mut table: Table = blank(page, "counters, self");
    let (shown, folded) = Page::fold(page.flat_stats(), |(_, stats)| page.is_small(stats));
    for (region, stats) in &shown {
        table.row(
            "",
            page.name(*region, stats),
            Subject::of(stats, true).cells(page),
            Paint::Plain,
        );
    }
    if !folded.is_empty() {
        table.row("", cells::more(folded.len()), Vec::new(), Paint::Dim);
    }
    table
}

/// Only the paths that ran on several threads; `None` if there are none.
fn by_thread(page: &Page<'_>) -> Option<Table> {
    let data = &page.profile.data;
    let mut table: Option<Table> = None;
    for (_, entry) in outline(page) {
        let Entry::Path(at) = entry else { continue };
        let (path, stats) = (&data.paths[at], page.profile.path_stats(at));
        if path.threads.len() < 2 {
            continue;
        }
        let table: &mut Table =
            table.get_or_insert_with(|| blank(page, "counters by thread, total"));
        let caller = path.parent.map(|parent| page.label(data.paths[parent].region) + " > ");
        let name: String = caller.unwrap_or_default() + &page.name(path.region, &stats);
        table.row("", name, Subject::of(&stats, false).cells(page), Paint::Plain);

        let mut shares: Vec<&ThreadShare> = path.threads.iter().collect();
        shares.sort_by_key(|share| Reverse(share.inclusive_ns));
        for share in shares.iter().take(MOST_THREADS) {
            let subject = Subject {
                counters: &share.counters,
                calls: share.calls,
                nanoseconds: share.inclusive_ns,
                flops: None,
                ..Subject::of(&stats, false)
            };
            let name: String = page.style.escape(&data.threads[share.thread].label());
            table.row("  on ", name, subject.cells(page), Paint::Plain);
        }
        if shares.len() > MOST_THREADS {
            table.row("  on ", cells::more(shares.len() - MOST_THREADS), Vec::new(), Paint::Dim);
        }
    }
    table
}

impl<'a> Subject<'a> {
    fn of(stats: &'a Stats, exclusive: bool) -> Self {
        let total_ns: u128 = stats.outermost.inclusive_ns;
        let nanoseconds: u128 = if exclusive { stats.exclusive_ns } else { total_ns };
        let is_whole: bool = nanoseconds == total_ns && !stats.has_workers && !stats.is_open();
        Self {
            counters: &stats.counters,
            exclusive,
            calls: stats.calls(),
            nanoseconds,
            flops: stats.flops().filter(|_| is_whole && !stats.partial_work[0]),
            is_open: stats.is_open(),
            is_time_unknown: stats.is_unknown(),
            is_estimate: exclusive && stats.encloses_estimate,
        }
    }

    fn value(&self, counter: &Counter) -> u128 {
        if self.exclusive { counter.exclusive } else { counter.inclusive }
    }

    fn mark(&self, counters: &[&Counter]) -> &'static str {
        if self.is_estimate || counters.iter().any(|it| it.estimate) { "~" } else { "" }
    }

    /// The named counter, if it covers every call from start to end.
    fn whole(&self, name: &str) -> Option<&Counter> {
        self.counters.get(name).filter(|it| it.calls >= self.calls && !self.is_open)
    }

    fn cells(&self, page: &Page<'_>) -> Vec<String> {
        let ratios = ratios(&page.profile.data.run)
            .map(|(_, factor, top, bottom)| self.ratio(factor, top, bottom));
        let derived = ratios.chain([self.flops_per_cycle(), self.cpu_use(), self.share_counted()]);
        let counts = page.profile.index().counters.iter().map(|name| self.count(page, name));
        derived.map(Option::unwrap_or_default).chain(counts).collect()
    }

    fn ratio(&self, factor: f64, top: &str, bottom: &str) -> Option<String> {
        let (top, bottom) = (self.counters.get(top)?, self.counters.get(bottom)?);
        let ratio: f64 = factor * self.value(top) as f64 / self.value(bottom) as f64;
        (self.cover_the_same_work(top, bottom) && ratio.is_finite())
            .then(|| format!("{}{}", self.mark(&[top, bottom]), three_digits(ratio)))
    }

    /// Two lower bounds that were not scaled up can be divided only if they were counted over the
    /// same time, as the events of one group are.
    fn cover_the_same_work(&self, top: &Counter, bottom: &Counter) -> bool {
        let is_scaled: bool = top.share_counted().or(bottom.share_counted()).is_some();
        top.calls == bottom.calls
            && (top.calls >= self.calls || is_scaled || top.enabled_ns == bottom.enabled_ns)
    }

    fn flops_per_cycle(&self) -> Option<String> {
        let cycles: &Counter = self.whole("cycles").filter(|it| self.value(it) > 0)?;
        let ratio: f64 = self.flops? / self.value(cycles) as f64;
        Some(format!("{}{}", self.mark(&[cycles]), three_digits(ratio)))
    }

    /// The processor time as a percentage of the elapsed time. It is capped at 100, because the
    /// counter is read outside the timestamps and so sees a little more.
    fn cpu_use(&self) -> Option<String> {
        let time: &Counter =
            self.whole("cpu-time").filter(|_| self.nanoseconds > 0 && !self.is_time_unknown)?;
        let percent: f64 = 100.0 * self.value(time) as f64 / self.nanoseconds as f64;
        Some(format!("{}{:.0}", self.mark(&[time]), percent.min(100.0)))
    }

    /// The lowest percentage of the time that any event was on the PMU, if events took turns.
    fn share_counted(&self) -> Option<String> {
        let least = self.counters.values().filter_map(Counter::share_counted).reduce(f64::min)?;
        Some(format!("{:.0}", (100.0 * least).floor()))
    }

    fn count(&self, page: &Page<'_>, name: &str) -> String {
        let Some(counter) = self.counters.get(name) else { return page.style.dash() };
        let mark: &str = match self.whole(name) {
            Some(_) => self.mark(&[counter]),
            None => page.style.pick("≥", ">="),
        };
        let value: u128 = self.value(counter);
        format!("{mark}{}", page.style.count(name, value))
    }
}
