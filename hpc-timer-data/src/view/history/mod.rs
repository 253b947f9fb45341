//! How each call path's calls changed as the run went on: the table, and the findings in words.

mod change;
mod first_call;
mod sparkline;
#[cfg(all(test, feature = "serde"))]
mod tests;

use super::cells::{self, if_known};
use super::outline::{Entry, fill, outline};
use super::page::Page;
use super::style::{Paint, Style, three_digits};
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

/// Words a slow first call, a drift or a sudden change, followed by a sparkline. `None` if the calls
/// were steady, or too few to tell.
pub(super) fn finding(page: &Page<'_>, stats: &Stats) -> Option<String> {
    let style: Style = page.style;
    let (first, change) = (SlowFirstCall::of(stats), Change::of(stats, &page.profile.data.run));
    let phrases: Vec<String> = phrases(first, change, stats, style);
    let slices: &[(u64, u64, u64)] = &stats.outermost.history.as_ref()?.slices;
    // Beside a slow first call, any change in the later ones would look flat.
    let first_ns: Option<f64> = first.filter(|_| change.is_none()).map(|it| it.first_ns);
    let line: String = sparkline(first_ns, slices, COLUMNS_IN_FINDING, Height::Median, style);
    (!phrases.is_empty()).then(|| format!("{}  {line}", phrases.join("; ")))
}

/// Each finding by itself, with no sparkline.
pub(super) fn findings(page: &Page<'_>, stats: &Stats) -> Vec<String> {
    phrases(SlowFirstCall::of(stats), Change::of(stats, &page.profile.data.run), stats, page.style)
}

fn phrases(
    first: Option<SlowFirstCall>,
    change: Option<Change>,
    stats: &Stats,
    style: Style,
) -> Vec<String> {
    let times = |ratio: f64| {
        let digits: usize = usize::from(ratio < 9.95);
        format!("{ratio:.digits$}{}", style.pick("×", "x"))
    };
    let first = first.map(|SlowFirstCall { first_ns, usual_ns }| {
        let time: String = style.time(first_ns as u128);
        format!("first call {time}, {} the usual", times(first_ns / usual_ns))
    });
    let change = change.map(|Change { ratio, sudden_at_ns, may_be_load }| {
        let (ratio, way) = if ratio > 1.0 { (ratio, "slower") } else { (1.0 / ratio, "faster") };
        let size: String =
            format!("{}{} {way}", if stats.is_estimate() { "~" } else { "" }, times(ratio));
        let doubt: &str = if may_be_load { ", on a busy machine" } else { "" };
        match sudden_at_ns {
            Some(at_ns) => format!("suddenly {size} at {}{doubt}", style.time(at_ns as u128)),
            None => format!("{size} at the end than at the start{doubt}"),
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
