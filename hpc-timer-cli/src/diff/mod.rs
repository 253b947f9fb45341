//! `hpc-timer diff`.

pub mod compare;
mod gate;
mod median;
pub mod metric;
mod noise;
mod notes;
mod table;

pub use notes::notes;
pub use table::{name, signed};

use crate::call_paths::CallPaths;
use crate::output::{self, listed};
use crate::percent::percentage;
use anyhow::{Result, bail};
use compare::{Change, Side};
use gate::{Doubt, Gate, Verdict};
use hpc_timer_data::view::style::{Style, hanging};
use metric::Metric;
use std::io::IsTerminal;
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
  hpc-timer diff main/ branch/ --metric cpu-time --fail-above 10% --strict

Exit status: 0 for no regression, 1 for one under --fail-above, 2 for an error. Where it cannot tell,
it says so, and exits with 0, or with 1 under --strict.")]
pub struct Arguments {
    /// A profile, or a folder of repeats
    old: PathBuf,
    /// The same, to compare with it
    new: PathBuf,
    /// What to compare: each path's `total` time, its `median` call, or a counter such as `cpu-time`
    #[arg(long, default_value = "total", value_parser = Metric::parse)]
    metric: Metric,
    /// Exit with 1 if a call path is slower by more than this, beyond the noise
    #[arg(long, value_parser = percentage, value_name = "PERCENT")]
    fail_above: Option<f64>,
    /// Exit with 1 also where the runs cannot tell whether a call path is over that limit
    #[arg(long, requires = "fail_above")]
    strict: bool,
    /// Never fail on a call path under this share of the time
    #[arg(long, default_value = "1%", value_parser = percentage, value_name = "PERCENT")]
    ignore_below: f64,
    /// Fold the rows under this share of the time; 0 shows all
    #[arg(long, default_value = "0.1%", value_parser = percentage, value_name = "PERCENT")]
    threshold: f64,
}

/// A median is of interest beside the total only where it rests on so many calls.
const CALLS_FOR_MEDIAN: f64 = 5.0;

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut paths = CallPaths::default();
    let old = Side::read(&arguments.old, &arguments.metric, &mut paths)?;
    let new = Side::read(&arguments.new, &arguments.metric, &mut paths)?;
    if let Some(gap) =
        new.gaps.first().or(old.gaps.first()).filter(|_| arguments.fail_above.is_some())
    {
        bail!("--fail-above cannot judge an incomplete run: {gap}");
    }
    let metric: &Metric = &new.metric;
    let whole = Change::of(None, &old, &new);
    let numbers = (0..paths.all.len()).filter(|&number| !paths.all[number].is_heading);
    let mut changes: Vec<Change> = numbers.map(|it| Change::of(Some(it), &old, &new)).collect();
    table::sort(&mut changes, metric, &paths);
    // A program whose regions are all on other threads has no outermost ones of its own.
    let base: f64 = match whole.larger(|it| it.weight) {
        0.0 => changes.iter().map(|it| it.larger(|it| it.weight)).fold(0.0, f64::max),
        weight => weight,
    };
    // Different regions have no median in common.
    changes.splice(..0, Some(whole).filter(|_| *metric != Metric::Median));

    let least_weight: f64 = base * arguments.ignore_below / 100.0;
    let gate =
        arguments.fail_above.map(|limit_percent| Gate { limit_percent, least_weight, metric });
    let judged = |change: Change| {
        let verdict: Verdict = gate.as_ref().map_or(Verdict::Passed, |gate| gate.judge(&change));
        (change, verdict)
    };
    let rows: Vec<(Change, Verdict)> = changes.into_iter().map(judged).collect();
    let table =
        table::table(&rows, base * arguments.threshold / 100.0, metric, &paths, output::style());
    let comparison = Comparison { rows, paths };

    let mut notes: Vec<String> = notes(&old, &new);
    notes.extend(notes::busy_machine(&old, &new));
    notes.extend(comparison.names(|change, _| change.differs_in_width()).map(|names| {
        format!("not judged, as their time is summed over different numbers of threads: {names}.")
    }));
    notes.extend(gate.iter().flat_map(|gate| comparison.notes_of(gate)));
    output::print_page(&[table], &notes)?;

    let has_regressed: bool = comparison.rows.iter().any(|row| row.1 == Verdict::Regressed);
    let doubted = gate.filter(|_| !has_regressed && comparison.has_doubts());
    if let Some(gate) = &doubted {
        comparison.say_cannot_tell(gate, arguments.strict)?;
    }
    Ok(ExitCode::from(u8::from(has_regressed || (doubted.is_some() && arguments.strict))))
}

struct Comparison {
    rows: Vec<(Change, Verdict)>,
    paths: CallPaths,
}

impl Comparison {
    /// Lists the rows that meet a test. `None` if none does.
    fn names(&self, test: impl Fn(&Change, Verdict) -> bool) -> Option<String> {
        let found: Vec<_> = self.rows.iter().filter(|row| test(&row.0, row.1)).collect();
        (!found.is_empty()).then(|| listed(found.iter().map(|row| name(&row.0, &self.paths))))
    }

    fn has_doubts(&self) -> bool {
        self.rows.iter().any(|row| matches!(row.1, Verdict::CannotTell(_)))
    }

    fn notes_of(&self, gate: &Gate<'_>) -> Vec<String> {
        let over: String = gate.over_limit();
        if let Some(names) = self.names(|_, verdict| verdict == Verdict::Regressed) {
            return self.doubts(gate).chain([format!("{over}: {names}.")]).collect();
        }
        // One long call, such as a first step, can drown a loss in all the others.
        let is_slower_in_median = |change: &Change, _| {
            let is_slower = change.old.zip(change.new).is_some_and(|(old, new)| {
                old.calls.min(new.calls) >= CALLS_FOR_MEDIAN
                    && old.weight >= gate.least_weight
                    && 100.0 * (new.median_ns - old.median_ns)
                        > 2.0 * gate.limit_percent * old.median_ns
            });
            *gate.metric == Metric::Total
                && is_slower
                && !gate.is_over(change)
                && !change.differs_in_width()
        };
        let hint: Option<String> = self.names(is_slower_in_median).map(|names| {
            format!(
                "the median call rose by far more than the total: {names}. Try `--metric median`."
            )
        });
        let other: &str =
            if self.rows.iter().any(|row| gate.is_over(&row.0)) { "other " } else { "" };
        let pass = (!self.has_doubts()).then(|| format!("no {other}call path is {over}."));
        hint.into_iter().chain(pass).collect()
    }

    fn doubts(&self, gate: &Gate<'_>) -> impl Iterator<Item = String> {
        Doubt::ALL.into_iter().filter_map(|doubt| {
            let names: String = self.names(|_, verdict| verdict == Verdict::CannotTell(doubt))?;
            Some(gate.explain(doubt, &names))
        })
    }

    /// The verdict is the last thing printed. It goes to standard error too, for a job that keeps the
    /// table in a file.
    fn say_cannot_tell(&self, gate: &Gate<'_>, is_strict: bool) -> Result<()> {
        let style: Style = output::style();
        let paragraph =
            |lead: &str, text: &str| hanging(lead, style.escape(text).split(' '), " ", style);
        let question: String = format!("whether any call path is {}", gate.over_limit());
        let outcome: &str = match is_strict {
            true => "Under --strict, that fails.",
            false => "This is no pass, though only --strict makes it fail.",
        };
        let reasons = self.doubts(gate).flat_map(|text| paragraph("cannot tell: ", &text));
        let verdict: Vec<String> = paragraph("CANNOT TELL ", &format!("{question}. {outcome}"));
        let [reasons, verdict] = [reasons.collect(), verdict].map(|lines| lines.join("\n"));
        output::print(&format!("\n{reasons}\n\n{verdict}\n"))?;
        if !std::io::stdout().is_terminal() {
            output::warn(&format!("cannot tell {question}"));
        }
        Ok(())
    }
}
