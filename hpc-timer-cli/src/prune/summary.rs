//! What `prune` prints.

use super::choice::{Candidate, Choice};
use super::entry::label;
use crate::output::{self, listed};
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::Path as CallPath;
use hpc_timer_data::view::style::{Paint, Style, counted, grouped};
use hpc_timer_data::view::table::{Column, Table};
use std::collections::BTreeSet;
use std::path::Path;

const MOST_ROWS: usize = 12;

pub fn table(profile: &IndexedProfile, choice: &Choice) -> Vec<String> {
    if choice.dropped.is_empty() {
        return Vec::new();
    }
    let style: Style = output::style();
    let columns = ["calls", "probes' cost"].map(|title| Column::figure(title, 0));
    let mut table = Table::new("dropped", &[&columns]);
    let cells = |these: &[Candidate]| {
        let calls: u64 = these.iter().map(|it| it.calls).fold(0, u64::saturating_add);
        vec![grouped(calls), style.time(these.iter().map(|it| it.probes_ns).sum::<f64>() as u128)]
    };
    let (shown, folded) = choice.dropped.split_at(choice.dropped.len().min(MOST_ROWS));
    for row in shown.chunks(1) {
        table.row("", style.escape(&label(profile, row[0].regions[0])), cells(row), Paint::Plain);
    }
    if !folded.is_empty() {
        table.row("", format!("{} more", folded.len()), cells(folded), Paint::Dim);
    }
    table.lines(style).into_iter().chain([String::new()]).collect()
}

/// `entries` counts the whole list, with what it had before.
pub fn outcome(choice: &Choice, entries: usize) -> String {
    let (dropped, kept): (usize, usize) = (choice.dropped.len(), choice.kept.len());
    let all: String = counted((dropped + kept) as u64, "probe");
    let overhead: String = match 100.0 * choice.overhead() {
        ..0.01 => "under 0.01%".to_owned(),
        percent => format!("up to {percent:.*}%", if percent < 1.0 { 2 } else { 1 }),
    };
    let earlier: String = match entries.saturating_sub(dropped) {
        0 => String::new(),
        earlier => format!(", besides the {earlier} listed before"),
    };
    let dropped: String = if dropped == 0 { "none".to_owned() } else { dropped.to_string() };
    format!("Dropped {dropped} of the {all} that ran{earlier}. Expect an overhead of {overhead}.")
}

pub fn how_to_build(file: &Path) -> String {
    let file: String = output::style().escape(&file.to_string_lossy());
    let is_plain: bool = file.chars().all(|it| it.is_alphanumeric() || "/._-".contains(it));
    let for_shell: String =
        if is_plain { file.clone() } else { format!("'{}'", file.replace('\'', r"'\''")) };
    format!(
        "Build with HPC_TIMER_SKIP={for_shell}, or put this in .cargo/config.toml:\n\n\
         [env]\nHPC_TIMER_SKIP = {{ value = {file:?}, relative = true }}"
    )
}

/// A warning, if a dropped probe gave kept regions on other threads their place in the tree.
pub fn lost_links(profile: &IndexedProfile, choice: &Choice) -> Option<String> {
    let paths: &[CallPath] = &profile.data.paths;
    let kept: BTreeSet<usize> = choice.kept.iter().flat_map(|it| it.regions.clone()).collect();
    // For each path: whether a kept region is at or below it.
    let mut holds_kept: Vec<bool> = paths.iter().map(|it| kept.contains(&it.region)).collect();
    let mut linking: BTreeSet<usize> = BTreeSet::new();
    for (at, path) in paths.iter().enumerate().rev() {
        if let Some(parent) = path.parent.filter(|_| holds_kept[at]) {
            holds_kept[parent] = true;
            linking.extend(
                (path.is_on_other_threads() || paths[parent].on_workers)
                    .then_some(paths[parent].region),
            );
        }
    }
    let lost = choice.dropped.iter().filter(|it| it.regions.iter().any(|at| linking.contains(at)));
    let names: Vec<String> = lost.map(|it| label(profile, it.regions[0])).collect();
    (!names.is_empty()).then(|| {
        format!(
            "too frequent to keep, although regions on other threads may lose their parent without \
             them: {}",
            listed(names.iter())
        )
    })
}
