//! `hpc-timer diff`.

pub mod compare;
mod noise;

use crate::call_paths::CallPaths;
use crate::output::{self, listed};
use crate::percent::percentage;
use anyhow::{Result, bail};
use compare::{Change, Figures, Side};
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::view::style::{Paint, Style, counted, grouped};
use hpc_timer_data::view::table::{Column, Table};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

/// Compares two runs by call path, largest change first
///
/// Given a folder of repeats on each side, it compares their means, and tells noise from change.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer diff before.json after.json
  hpc-timer diff main/ branch/ --fail-above 5%

Exit status: 0 for no regression, 1 for one under --fail-above, 2 for an error.")]
pub struct Arguments {
    /// A profile, or a folder of repeats
    old: PathBuf,
    /// The same, to compare with it
    new: PathBuf,
    /// Exit with 1 if a call path is slower by more than this, beyond the noise
    #[arg(long, value_parser = percentage, value_name = "PERCENT")]
    fail_above: Option<f64>,
    /// Never fail on a call path under this share of the time
    #[arg(long, default_value = "1%", value_parser = percentage, value_name = "PERCENT")]
    ignore_below: f64,
    /// Fold the rows under this share of the time; 0 shows all
    #[arg(long, default_value = "0.1%", value_parser = percentage, value_name = "PERCENT")]
    threshold: f64,
}

const COLUMNS: &[Column] = &[
    Column::figure("old", 0),
    Column::figure("new", 0),
    Column::figure("change", 0),
    Column::figure("%", 0),
    Column::figure("noise", 0),
    Column::figure("in self", 1),
    Column::figure("calls", 1),
    Column::text(""),
];

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut paths = CallPaths::default();
    let (old, new) =
        (Side::read(&arguments.old, &mut paths)?, Side::read(&arguments.new, &mut paths)?);
    if let Some(gap) =
        new.gaps.first().or(old.gaps.first()).filter(|_| arguments.fail_above.is_some())
    {
        bail!("--fail-above cannot judge an incomplete run: {gap}");
    }
    let whole = Change::of(None, &old, &new);
    let numbers = (0..paths.all.len()).filter(|&number| !paths.all[number].is_heading);
    let mut changes: Vec<Change> = numbers.map(|it| Change::of(Some(it), &old, &new)).collect();
    changes.sort_by(|a, b| b.rise_ns().abs().total_cmp(&a.rise_ns().abs()));
    // A program whose regions are all on other threads has no outermost ones of its own.
    let base_ns: f64 = match whole.larger_ns() {
        0.0 => changes.iter().map(Change::larger_ns).fold(0.0, f64::max),
        time => time,
    };
    changes.insert(0, whole);

    let is_above = |change: &Change, percent: f64| 100.0 * change.larger_ns() >= percent * base_ns;
    let is_over = |change: &Change| {
        arguments.fail_above.is_some_and(|limit| change.percent(change.rise_ns()) > Some(limit))
            && is_above(change, arguments.ignore_below)
    };
    let is_suspect = |change: &Change| is_over(change) && !change.differs_in_width();
    let regressed = |change: &Change| is_suspect(change) && !change.is_noise();
    let style: Style = output::style();
    let mut table = Table::new("call path", &[COLUMNS]);
    let (shown, folded): (Vec<&Change>, Vec<&Change>) =
        changes.iter().partition(|it| regressed(it) || is_above(it, arguments.threshold));
    for change in shown {
        let (verdict, paint) = verdict(change, regressed(change));
        let kind: &str = if change.is_thread_time() { " (thread time)" } else { "" };
        table.row(
            "",
            style.escape(&(name(change, &paths) + kind)),
            cells(change, verdict, style),
            paint,
        );
    }
    if !folded.is_empty() {
        let count = |test: fn(&&&Change) -> bool| folded.iter().filter(test).count();
        let (added, removed) = (count(|it| it.old.is_none()), count(|it| it.new.is_none()));
        let text: String = format!("{} more: {added} added, {removed} removed", folded.len());
        table.row("", text, Vec::new(), Paint::Dim);
    }

    let names = |test: &dyn Fn(&Change) -> bool| -> Option<String> {
        let found: Vec<&Change> = changes.iter().filter(|it| test(it)).collect();
        (!found.is_empty()).then(|| listed(found.iter().map(|it| name(it, &paths))))
    };
    let failures: Option<String> = names(&regressed);
    let mut notes: Vec<String> = notes(&old, &new);
    notes.extend(names(&Change::differs_in_width).map(|names| {
        format!("not judged, as their time is summed over different numbers of threads: {names}.")
    }));
    if let Some(limit) = arguments.fail_above {
        let doubts: Option<String> = names(&|it| is_suspect(it) && it.is_noise());
        if failures.is_none() && doubts.is_none() {
            let other: &str = if changes.iter().any(is_over) { "other " } else { "" };
            notes.push(format!("no {other}call path is slower by more than {limit}%."));
        }
        notes.extend(doubts.map(|names| {
            format!(
                "inconclusive, as slower by more than {limit}% but within the noise: {names}. \
                 Give more repeats."
            )
        }));
        notes
            .extend(failures.iter().map(|names| format!("slower by more than {limit}%: {names}.")));
    }
    output::print_page(&[table], &notes)?;
    Ok(ExitCode::from(u8::from(failures.is_some())))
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

fn verdict(change: &Change, regressed: bool) -> (&'static str, Paint) {
    match change {
        Change { old: None, .. } => ("added", Paint::Plain),
        Change { new: None, .. } => ("removed", Paint::Plain),
        _ if regressed => ("regression", Paint::Yellow),
        _ if change.differs_in_width() => ("", Paint::Plain),
        _ if change.noise_ns.is_none() || change.rise_ns() == 0.0 => ("", Paint::Plain),
        _ if change.is_noise() => ("noise", Paint::Dim),
        _ => (if change.rise_ns() > 0.0 { "slower" } else { "faster" }, Paint::Plain),
    }
}

/// Writes a change with its sign. No change gives an empty text.
pub fn signed(rise: f64, text: impl Fn(f64) -> String) -> String {
    match rise.round() {
        0.0 => String::new(),
        rise => format!("{}{}", if rise < 0.0 { "-" } else { "+" }, text(rise.abs())),
    }
}

fn cells(change: &Change, verdict: &str, style: Style) -> Vec<String> {
    let total =
        |it: Option<Figures>| it.map_or(style.dash(), |it| style.time(it.total_ns.round() as u128));
    let time = |nanoseconds: f64| style.time(nanoseconds as u128);
    let noise: Option<f64> = change.noise_ns.and_then(|it| change.percent(it));
    vec![
        total(change.old),
        total(change.new),
        signed(change.rise_ns(), time),
        change.percent(change.rise_ns()).map_or_else(String::new, |it| format!("{it:+.1}")),
        noise.map_or_else(String::new, |it| format!("{}{it:.1}", style.pick("±", "+-"))),
        signed(change.rise(|it| it.own_ns), time),
        signed(change.rise(|it| it.calls), |calls| grouped(calls as u64)),
        verdict.to_owned(),
    ]
}

pub fn notes(old: &Side, new: &Side) -> Vec<String> {
    let repeats: String = match [old.repeats(), new.repeats()] {
        [1, 1] => "with one run on each side, noise cannot be told from change. Give a folder of repeats on each.".to_owned(),
        [old, new] => format!(
            "the comparison is of the means of {} and {}. Chance alone exceeds the noise about once in 100 rows.",
            counted(old as u64, "old run"),
            counted(new as u64, "new run")
        ),
    };
    let has_ranks: bool = [old, new].iter().any(|side| side.facts.several_ranks().is_some());
    let differences: Vec<String> = differences(&old.facts, &new.facts);
    [
        Some(repeats),
        has_ranks.then(|| {
            "a call path's time is its slowest rank's, and that of all regions the ranks' mean."
                .to_owned()
        }),
        (old.has_open_regions || new.has_open_regions)
            .then(|| "some regions were still open, so a run may have been cut short.".to_owned()),
        (old.facts.skip_checksums() != new.facts.skip_checksums()).then(|| {
            let [old, new] = [old, new].map(|it| it.facts.compiled_out().unwrap_or("none".into()));
            format!(
                "different probes were compiled out: {old}, then {new}. A call path that was added \
                 or removed may only have gained or lost a probe, and the other times include \
                 different overheads."
            )
        }),
        (!differences.is_empty())
            .then(|| format!("the runs differ in {}.", differences.join("; "))),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Lists the differences between the runs' circumstances, which could also explain a change.
fn differences(old: &Run, new: &Run) -> Vec<String> {
    let keys: BTreeSet<&String> = old.metadata.keys().chain(new.metadata.keys()).collect();
    let settings = |it: &Run| -> Vec<(String, Option<String>)> {
        let fixed = [
            ("program", Some(it.program.clone())),
            ("processor", it.cpu.clone()),
            ("build", Some(it.build_profile.clone())),
            ("clock", Some(it.clock.clone())),
            ("ranks", it.job_size.map(|size| size.to_string())),
            ("filter", it.filter.clone()),
            ("budget", it.budget.clone()),
            ("counters", Some(it.counters.join(",")).filter(|it| !it.is_empty())),
        ];
        let own = keys.iter().map(|&key| (key.clone(), it.metadata.get(key).cloned()));
        fixed.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(own).collect()
    };
    let text = |value: Option<String>| value.unwrap_or_else(|| "none".to_owned());
    let unequal = settings(old).into_iter().zip(settings(new)).filter(|(old, new)| old != new);
    unequal
        .map(|((name, old), (_, new))| format!("{name}: {}, then {}", text(old), text(new)))
        .collect()
}
