//! How each call path's calls changed as the run went on: the table, and the findings in words.

mod change;
mod first_call;
mod sparkline;
#[cfg(all(test, feature = "serde"))]
mod tests;

use super::cells::{self, if_known};
use super::outline::{Entry, fill, outline};
use super::page::Page;
use super::style::{Paint, Style, three_digits, width};
use super::table::{Column, Table};
use crate::profile::{IndexedProfile, Stats};
use change::Change;
use first_call::SlowFirstCall;
use sparkline::{Height, sparkline};
use std::time::Duration;

const COLUMNS: &[Column] = &[
    Column::figure("calls", 0),
    Column::figure("from", 2),
    Column::figure("to", 2),
    Column::figure("first", 0),
    Column::figure("early", 1),
    Column::figure("late", 1),
    Column::figure("trend", 0),
    Column::text("mean call"),
];
const COLUMNS_IN_TABLE: usize = 16;
const COLUMNS_IN_FINDING: usize = 8;

/// What the summary says of a path's history.
pub(super) struct Finding {
    /// The words, followed by a sparkline.
    pub(super) text: String,
    /// Whether the calls after the first changed.
    pub(super) is_change: bool,
}

/// Words a slow first call, a drift or a sudden change, as fully as fits `room`. `None` if the calls
/// were steady, or too few to tell.
pub(super) fn finding(page: &Page<'_>, stats: &Stats, room: usize) -> Option<Finding> {
    let style: Style = page.style;
    let (first, change) = (SlowFirstCall::of(stats), Change::of(stats, &page.profile.data.run));
    let slices: &[(u64, u64, u64)] = &stats.outermost.history.as_ref()?.slices;
    // Beside a slow first call, any change in the later ones would look flat.
    let first_ns: Option<f64> = first.filter(|_| change.is_none()).map(|it| it.first_ns);
    let line: String = sparkline(first_ns, slices, COLUMNS_IN_FINDING, Height::Median, style);
    let [full, brief] =
        [Length::Full, Length::Brief].map(|it| phrases(first, change, stats, it, style));
    // The last phrase is the one that the sparkline shows.
    let drawn: String = brief.last()?.clone();
    let mut texts =
        [full.join("; "), brief.join("; ")].into_iter().map(|it| format!("{it}  {line}"));
    let text: String = texts.find(|it| width(it) <= room).unwrap_or(format!("{drawn}  {line}"));
    Some(Finding { text, is_change: change.is_some() })
}

/// Each finding by itself, with no sparkline.
pub(super) fn findings(page: &Page<'_>, stats: &Stats) -> Vec<String> {
    let (first, change) = (SlowFirstCall::of(stats), Change::of(stats, &page.profile.data.run));
    phrases(first, change, stats, Length::Full, page.style)
}

#[derive(Clone, Copy, PartialEq)]
enum Length {
    Full,
    Brief,
}

fn phrases(
    first: Option<SlowFirstCall>,
    change: Option<Change>,
    stats: &Stats,
    length: Length,
    style: Style,
) -> Vec<String> {
    let times = |ratio: f64| {
        let digits: usize = usize::from(ratio < 9.95);
        format!("{ratio:.digits$}{}", style.pick("×", "x"))
    };
    let if_full = |text: String| if length == Length::Full { text } else { String::new() };
    let first = first.map(|SlowFirstCall { first_ns, usual_ns }| {
        let ratio: String = if_full(format!(", {} the usual", times(first_ns / usual_ns)));
        format!("first call {}{ratio}", style.time(first_ns as u128))
    });
    let change = change.map(|Change { ratio, sudden_at_ns, may_be_load }| {
        let (ratio, way) = if ratio > 1.0 { (ratio, "slower") } else { (1.0 / ratio, "faster") };
        let size: String =
            format!("{}{} {way}", if stats.is_estimate() { "~" } else { "" }, times(ratio));
        let doubt: &str = if may_be_load { ", on a busy machine" } else { "" };
        match sudden_at_ns {
            Some(at_ns) => format!("suddenly {size} at {}{doubt}", style.time(at_ns as u128)),
            None => format!("{size} at the end{}{doubt}", if_full(" than at the start".to_owned())),
        }
    });
    first.into_iter().chain(change).collect()
}

/// The table of all paths, and then that of the findings if there are any.
pub(super) fn tables(page: &Page<'_>) -> Vec<Table> {
    let profile: &IndexedProfile = page.profile;
    let mut table = Table::new("history", &[COLUMNS]);
    fill(&mut table, page, |at| {
        let stats: Stats = profile.path_stats(at);
        (page.name(profile.data.paths[at].region, &stats), cells(page, &stats))
    });
    let lacks_history = |at: usize| {
        let calls = &profile.data.paths[at].outermost;
        calls.durations.is_some() && calls.history.is_none()
    };
    if (0..profile.data.paths.len()).any(lacks_history) {
        table.text("(an earlier release recorded some of these calls, and kept no history)");
    }

    let mut found = Table::new("what changed", &[&[Column::text("")]]);
    for (_, entry) in outline(page) {
        let Entry::Path(at) = entry else { continue };
        for phrase in findings(page, &profile.path_stats(at)) {
            found.row("", with_caller(page, at), vec![phrase], Paint::Plain);
        }
    }
    [table].into_iter().chain(Some(found).filter(|it| !it.is_empty())).collect()
}

fn with_caller(page: &Page<'_>, at: usize) -> String {
    let label = |at: usize| page.label(page.profile.data.paths[at].region);
    let labels: Vec<String> =
        page.profile.data.paths[at].parent.into_iter().chain([at]).map(label).collect();
    labels.join(page.style.pick(" › ", " > "))
}

fn cells(page: &Page<'_>, stats: &Stats) -> Vec<String> {
    let (style, slices) = (page.style, stats.history());
    let exact = |time: Option<Duration>| time.map_or(style.dash(), |it| style.time(it.as_nanos()));
    let [early, late] = match stats.early_and_late_mean_ns() {
        Some(means) => means.map(|it| page.sum(stats, it.round() as u128, stats.is_estimate())),
        None => Default::default(),
    };
    let mark: &str = if stats.is_estimate() { "~" } else { "" };
    let trend = |trend: f64| format!("{mark}{}{}", three_digits(trend), style.pick("×", "x"));
    let later = stats.outermost.history.as_ref().filter(|it| it.slices.len() > 1);
    let line = later.filter(|_| !stats.is_unknown());
    vec![
        cells::calls(stats),
        exact(slices.first().map(|it| it.start())),
        exact(slices.iter().map(|it| it.end()).max()),
        exact(stats.first()),
        early,
        late,
        if_known(stats, stats.trend().map_or_else(String::new, trend)),
        line.map_or_else(String::new, |it| {
            sparkline(None, &it.slices, COLUMNS_IN_TABLE, Height::Mean, style)
        }),
    ]
}
