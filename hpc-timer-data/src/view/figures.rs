//! Every figure of a row, worded as the text views word it, for tools that do their own layout. The
//! HTML report is built from these.

pub use super::cells::{Figure, UNKNOWN};
pub use super::counters::{Ratio, ratios};
pub use super::samples::{SourceLine, annotated_source, function_cells};

use super::overhead::Remedy;
use super::page::Page;
use super::selection::Selection;
use super::style::{Style, amount, size};
use super::summary::Summary;
use super::{cells, counters, header, history, tree};
use crate::profile::{IndexedProfile, Stats};
use std::time::Duration;

/// Gives the cells of any row of one profile.
pub struct Figures<'a> {
    page: Page<'a>,
    on_workers: Vec<bool>,
}

const TITLES: [&str; 18] = [
    "total",
    "self",
    "waiting",
    "% run",
    "% of self",
    "calls",
    "mean",
    "std dev",
    "min",
    "max",
    "p99",
    "flops",
    "bytes",
    "GFLOP/s",
    "GB/s",
    "flop/B",
    "error",
    "overhead",
];

impl<'a> Figures<'a> {
    /// Prepares the cells of `profile`, in Unicode and without colour.
    pub fn new(profile: &'a IndexedProfile) -> Self {
        let page = Page::new(profile, &Selection::default(), Style::default());
        Self { page, on_workers: tree::on_workers(&profile.data.paths) }
    }

    /// The two lines of a report's header, as lists of phrases: the run's use of the machine, and
    /// its settings.
    pub fn facts(&self) -> [Vec<String>; 2] {
        header::facts(self.page.profile, Style::default(), false)
    }

    /// The warning that must come before all else, if counting alone is over the budget. It is also the
    /// first of the profile's notes.
    pub fn warning(&self) -> Option<String> {
        Remedy::over_budget(&self.page.profile.data, None, Style::default()).map(|it| it.sentence())
    }

    /// Where the time goes, as in a report's summary. Each row has the index of a path, which the
    /// untimed part lacks, and its nanoseconds. Then come its name in at most `room` columns, its
    /// percentage of the run, and the remark on it.
    pub fn summary(&self, room: usize) -> Vec<(Option<usize>, f64, [String; 3])> {
        Summary::new(&self.page).figures(&self.page, room)
    }

    /// The region's label, with any remarks in brackets, as in `solve (4 threads, open)`.
    pub fn name(&self, region: usize, stats: &Stats) -> String {
        self.page.name(region, stats)
    }

    /// What is remarkable in how these calls changed over the run, as phrases.
    pub fn findings(&self, stats: &Stats) -> Vec<String> {
        history::findings(&self.page, stats)
    }

    /// Whether the path ran on worker threads. Its time is then a sum over threads, and cannot be
    /// given as a share of the wall time.
    pub fn is_on_workers(&self, path: usize) -> bool {
        self.on_workers[path]
    }

    /// The column titles: first those that every profile has, and then those of this profile's
    /// counters.
    pub fn titles(&self) -> [Vec<String>; 2] {
        [TITLES.map(str::to_owned).to_vec(), counters::titles(&self.page)]
    }

    /// The cells of one row, in the order of [`titles`](Self::titles). The counters' cells come
    /// twice: inclusive, and then exclusive.
    ///
    /// `path` is the index of the row's path, or `None` for a row of the flat profile.
    pub fn of(&self, stats: &Stats, path: Option<usize>) -> Vec<Figure> {
        let (page, total_ns, own_ns) =
            (&self.page, stats.outermost.inclusive_ns as f64, stats.working_ns() as f64);
        let share = |part: f64, whole: f64| {
            (Some(100.0 * part / whole), cells::if_known(stats, cells::percent(part, whole)))
        };
        let duration =
            |it: Option<Duration>| (it.map(|it| it.as_nanos() as f64), page.duration(stats, it));
        let work = |amount: Option<f64>, kind: usize, text: fn(u128) -> String| {
            let mark: &str = if stats.partial_work[kind] { "≥" } else { "" };
            (
                amount,
                amount.map_or_else(String::new, |it| format!("{mark}{}", text(it.round() as u128))),
            )
        };
        let rates = cells::shown_rates(stats).into_iter().chain([cells::intensity(stats)]);
        let error_and_overhead = [stats.outermost.error_ns, Some(stats.overhead_ns)]
            .map(|it| Some(it? as f64 / total_ns));
        let plain: [Figure; 13] = [
            (Some(total_ns), page.total(stats)),
            (Some(own_ns), page.working_time(stats)),
            (stats.waiting_ns.map(|it| it as f64), page.waiting_time(stats)),
            match path {
                Some(path) if self.on_workers[path] => (None, page.style.dash()),
                Some(_) => share(total_ns, page.profile.data.run.wall_ns as f64),
                None => (None, String::new()),
            },
            if path.is_none() { share(own_ns, page.timed_ns) } else { (None, String::new()) },
            (Some(stats.calls() as f64), cells::calls(stats)),
            duration(stats.mean()),
            duration(stats.std_dev()),
            duration(stats.min()),
            duration(stats.max()),
            duration(stats.quantile(0.99)),
            work(stats.flops(), 0, amount),
            work(stats.bytes(), 1, size),
        ];
        (plain.into_iter())
            .chain(rates.zip(page.rates(stats)))
            .chain(error_and_overhead.into_iter().zip(page.error_and_overhead(stats)))
            .chain(
                [false, true]
                    .into_iter()
                    .flat_map(|exclusive| counters::figures(page, stats, exclusive)),
            )
            .map(|(value, text)| (value.filter(|it| it.is_finite() && !text.is_empty()), text))
            .collect()
    }
}
