//! The table of changes, and the order of its rows.

use super::compare::Change;
use super::gate::Verdict;
use super::metric::{Figures, Metric};
use crate::call_paths::CallPaths;
use hpc_timer_data::view::style::{Paint, Style, grouped};
use hpc_timer_data::view::table::{Column, Table};

const COLUMNS: &[Column] = &[
    Column::figure("old", 0),
    Column::figure("new", 0),
    Column::figure("change", 0),
    Column::figure("%", 0),
    Column::figure("noise", 0),
    Column::figure("in self", 1),
    Column::figure("in waiting", 1),
    Column::figure("calls", 2),
    Column::text(""),
];

/// Puts the largest change first. The changes must be in the order of their paths' numbers.
///
/// A change on workers is a sum over them, and would outrank the kernel that it belongs to. So it counts
/// for one worker's part, and never comes before its launcher.
pub fn sort(changes: &mut [Change], metric: &Metric, paths: &CallPaths) {
    let size = |change: &Change| match metric {
        Metric::Median => change.rise().abs() * change.larger(|it| it.calls),
        _ => change.rise().abs(),
    };
    let largest_on_main: Option<f64> =
        changes.iter().filter(|it| !it.is_on_workers).map(size).reduce(f64::max);
    // The heading of the paths that have no launcher keeps this first value.
    let mut ranks: Vec<f64> = vec![largest_on_main.unwrap_or(f64::INFINITY); paths.all.len()];
    for (change, path) in changes.iter().filter_map(|it| Some((it, it.path?))) {
        ranks[path] = match paths.all[path].parent.filter(|_| change.is_on_workers) {
            Some(parent) => {
                (size(change) / change.larger(|it| it.width).max(1.0)).min(ranks[parent])
            }
            None => size(change),
        };
    }
    let rank = |change: &Change| change.path.map_or(f64::INFINITY, |path| ranks[path]);
    changes.sort_by(|a, b| rank(b).total_cmp(&rank(a)).then(a.is_on_workers.cmp(&b.is_on_workers)));
}

/// A row of less than `least_weight` is folded, unless it did not pass.
pub fn table(
    rows: &[(Change, Verdict)],
    least_weight: f64,
    metric: &Metric,
    paths: &CallPaths,
    style: Style,
) -> Table {
    let mut table = Table::new("call path", &[COLUMNS]);
    let (shown, folded): (Vec<_>, Vec<_>) = rows.iter().partition(|(change, verdict)| {
        *verdict != Verdict::Passed || change.larger(|it| it.weight) >= least_weight
    });
    for (change, verdict) in shown {
        let is_thread_time: bool = *metric == Metric::Total && change.is_thread_time();
        let name: String = name(change, paths) + if is_thread_time { " (thread time)" } else { "" };
        let (word, paint): (&str, Paint) = word(change, metric, *verdict);
        let paint: Paint = if *verdict == Verdict::Passed { paint } else { Paint::Yellow };
        table.row("", style.escape(&name), cells(change, metric, word, style), paint);
    }
    if !folded.is_empty() {
        let count = |test: fn(&Change) -> bool| folded.iter().filter(|it| test(&it.0)).count();
        let (added, removed) = (count(|it| it.old.is_none()), count(|it| it.new.is_none()));
        let text: String = format!("{} more: {added} added, {removed} removed", folded.len());
        table.row("", text, Vec::new(), Paint::Dim);
    }
    table
}

pub fn name(change: &Change, paths: &CallPaths) -> String {
    const MOST_LEVELS: usize = 4;
    let Some(path) = change.path else { return "(all regions)".to_owned() };
    let mut labels: Vec<&str> = paths.chain(path).iter().map(|it| it.label.as_str()).collect();
    if labels.len() > MOST_LEVELS {
        labels.splice(1..labels.len() - (MOST_LEVELS - 2), ["..."]);
    }
    labels.join(" > ")
}

fn word(change: &Change, metric: &Metric, verdict: Verdict) -> (&'static str, Paint) {
    let [up, down]: [&str; 2] = match metric {
        Metric::Total | Metric::Median => ["slower", "faster"],
        Metric::Counter(_) => ["more", "less"],
    };
    match change {
        Change { old: None, .. } => ("added", Paint::Plain),
        Change { new: None, .. } => ("removed", Paint::Plain),
        _ if verdict == Verdict::Regressed => ("regression", Paint::Plain),
        _ if change.is_lacking() => ("incomplete", Paint::Plain),
        _ if change.differs_in_width() => ("", Paint::Plain),
        _ if change.noise.is_none() || change.rise() == 0.0 => ("", Paint::Plain),
        _ if change.is_noise() => ("noise", Paint::Dim),
        _ => (if change.rise() > 0.0 { up } else { down }, Paint::Plain),
    }
}

/// Writes a change with its sign. No change gives an empty text.
pub fn signed(rise: f64, text: impl Fn(f64) -> String) -> String {
    match rise.round() {
        0.0 => String::new(),
        rise => format!("{}{}", if rise < 0.0 { "-" } else { "+" }, text(rise.abs())),
    }
}

fn cells(change: &Change, metric: &Metric, word: &str, style: Style) -> Vec<String> {
    let text = |value: f64| metric.text(value, style);
    let value = |it: Option<Figures>| it.map_or(style.dash(), |it| text(it.value));
    let noise: Option<f64> = change.noise.and_then(|it| change.percent(it));
    vec![
        value(change.old),
        value(change.new),
        signed(change.rise(), text),
        change.percent(change.rise()).map_or_else(String::new, |it| format!("{it:+.1}")),
        noise.map_or_else(String::new, |it| format!("{}{it:.1}", style.pick("±", "+-"))),
        signed(change.rise_in(|it| it.own), text),
        signed(change.rise_in(|it| it.waiting), text),
        signed(change.rise_in(|it| it.calls), |calls| grouped(calls as u64)),
        word.to_owned(),
    ]
}
