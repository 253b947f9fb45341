//! `hpc-timer scaling`.

mod fit;
pub mod series;

use crate::output::{self, listed};
use crate::percent::percentage;
use anyhow::{Result, bail};
use clap::ValueEnum;
use fit::{FEWEST_POINTS, Form, Model, POOR_FIT, best_model, serial_fraction};
use hpc_timer_data::view::style::{Paint, Style, three_digits};
use hpc_timer_data::view::table::{Column, Table};
use series::{Series, Study};
use std::path::PathBuf;

/// Shows how each region's time depends on threads, ranks or a problem size
///
/// For threads and ranks it gives speed-up, efficiency and Amdahl's serial fraction. For a size it
/// finds the best model c0 + c1 * n^a * log2(n)^b. Runs with the same value are averaged.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer scaling runs/ --param threads
  hpc-timer scaling runs/ --param ranks --weak
  hpc-timer scaling runs/ --param size      # after hpc_timer::metadata(\"size\", n)")]
pub struct Arguments {
    /// Profiles, or folders of them
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// `threads`, `ranks`, or a key of the runs' metadata
    #[arg(long, value_name = "NAME")]
    param: String,
    /// What the parameter counts [default: workers if its name says so, such as `threads`; else size]
    #[arg(long = "as", value_name = "KIND")]
    kind: Option<Kind>,
    /// The problem grows with the workers, so the time should stay the same
    #[arg(long, conflicts_with = "kind")]
    weak: bool,
    /// Take a region's mean call, not its total
    #[arg(long)]
    per_call: bool,
    /// Leave out the regions under this share of the run at every value; 0 shows all
    #[arg(long, default_value = "0.1%", value_parser = percentage, value_name = "PERCENT")]
    threshold: f64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Workers,
    Size,
}

const WORKERS: [&str; 8] = ["thread", "rank", "worker", "core", "cpu", "proc", "task", "gpu"];

pub fn run(arguments: &Arguments) -> Result<()> {
    let name: &str = &arguments.param;
    let counts_workers: bool =
        arguments.weak || WORKERS.iter().any(|it| name.to_lowercase().contains(it));
    let kind: Kind =
        arguments.kind.unwrap_or(if counts_workers { Kind::Workers } else { Kind::Size });
    let study = Study::read(&arguments.inputs, name, arguments.per_call)?;
    let needed: usize = if kind == Kind::Size { FEWEST_POINTS } else { 2 };
    if study.values.len() < needed {
        let found: String = listed(study.values.iter());
        bail!(
            "too few points: it takes runs at {needed} or more values of `{name}`, and these have {found}"
        );
    }

    let is_visible = |series: &&Series| {
        let is_large = |point: &series::Point| {
            study.series[0]
                .at(point.value)
                .is_some_and(|it| 100.0 * point.nanoseconds >= arguments.threshold * it)
        };
        arguments.per_call || series.points.iter().any(is_large)
    };
    let shown: Vec<&Series> = study.series.iter().filter(is_visible).collect();
    let sheet = Sheet { shown, values: &study.values, name, style: output::style() };
    let mut notes: Vec<String> = Vec::new();
    let times: Table = sheet.by_value("time", None, |series, value| {
        Some(sheet.style.time(series.at(value)?.round() as u128))
    });
    let tables: Vec<Table> = match kind {
        Kind::Workers => {
            [times].into_iter().chain(sheet.speed_ups(arguments.weak, &mut notes)).collect()
        }
        Kind::Size => vec![times, sheet.models(&mut notes)],
    };
    if study.has_workers && !arguments.per_call {
        notes.push("the time of a region on workers is that of the mean thread.".to_owned());
    }
    if let hidden @ 1.. = study.series.len() - sheet.shown.len() {
        notes.push(format!(
            "{hidden} more regions are under {}% of every run.",
            arguments.threshold
        ));
    }
    if !study.also_varying.is_empty() && !arguments.weak {
        notes.push(format!("these runs also differ in {}.", listed(study.also_varying.iter())));
    }
    output::print_page(&tables, &notes)
}

/// What the tables are made from.
struct Sheet<'a> {
    shown: Vec<&'a Series>,
    values: &'a [f64],
    name: &'a str,
    style: Style,
}

/// A title, and what gives each row's cell.
type LastColumn<'a> = (&'static str, &'a dyn Fn(&Series) -> Option<String>);

impl Sheet<'_> {
    fn by_value(
        &self,
        title: &'static str,
        last: Option<LastColumn<'_>>,
        cell: impl Fn(&Series, f64) -> Option<String>,
    ) -> Table {
        let heading =
            |value: &f64| Column::named(self.style.escape(&format!("{}={value}", self.name)));
        let columns: Vec<Column> =
            self.values.iter().map(heading).chain(last.map(|it| Column::figure(it.0, 0))).collect();
        let mut table = Table::new(title, &[&columns]).in_bands();
        for series in &self.shown {
            let cells = self
                .values
                .iter()
                .map(|&value| cell(series, value))
                .chain(last.map(|it| it.1(series)));
            let cells: Vec<String> =
                cells.map(|it| it.unwrap_or_else(|| self.style.dash())).collect();
            table.row("", self.style.escape(&series.label), cells, Paint::Plain);
        }
        table
    }

    fn speed_ups(&self, weak: bool, notes: &mut Vec<String>) -> [Table; 2] {
        let base: f64 = self.values[0];
        let speed_up = |series: &Series, value: f64| -> Option<f64> {
            Some(series.at(base)? / series.at(value)? * if weak { value / base } else { 1.0 })
        };
        let serial = |series: &Series| {
            let points: Vec<(f64, f64)> =
                series.points.iter().map(|it| (it.value, it.nanoseconds)).collect();
            serial_fraction(&points).map(|it| format!("{:.1}%", 100.0 * it))
        };
        let last: Option<LastColumn<'_>> = (!weak).then_some(("serial fraction", &serial));
        notes.push(format!("speed-up and efficiency are against {}={base}.", self.name));
        if !weak {
            notes.push("the serial fraction is that of the best-fitting Amdahl's law; over 100%, more workers are slower.".to_owned());
        }
        [
            self.by_value(
                if weak { "scaled speed-up" } else { "speed-up" },
                last,
                |series, value| Some(format!("{:.2}", speed_up(series, value)?)),
            ),
            self.by_value("efficiency", None, |series, value| {
                Some(format!("{:.0}%", 100.0 * speed_up(series, value)? * base / value))
            }),
        ]
    }

    fn models(&self, notes: &mut Vec<String>) -> Table {
        let style: Style = self.style;
        let columns = [
            Column::text("time grows as"),
            Column::figure("c0", 0),
            Column::figure("c1", 0),
            Column::named(style.pick("R²", "R^2").to_owned()),
            Column::figure("error", 0),
            Column::text("flops grow as"),
        ];
        let mut table = Table::new("model", &[&columns]);
        let mut poor: Vec<&str> = Vec::new();
        for series in &self.shown {
            let of = |part: fn(&series::Point) -> Option<f64>, expected: Option<Form>| {
                let points = series.points.iter().map(|it| Some((it.value, part(it)?)));
                best_model(&points.collect::<Option<Vec<(f64, f64)>>>()?, expected)
            };
            let work: Option<Form> =
                of(|it| it.flops, None).filter(|it| it.error < POOR_FIT).map(|it| it.form);
            let model: Option<Model> = of(|it| Some(it.nanoseconds), work);
            poor.extend(model.filter(|it| it.error > POOR_FIT).map(|_| series.label.as_str()));
            let mut cells: Vec<String> =
                model.map_or(vec!["too few points".to_owned()], |it| model_cells(it, style));
            cells.extend(model.and(work).map(|form| form.text(style.ascii)));
            table.row("", style.escape(&series.label), cells, Paint::Plain);
        }
        notes.push(format!(
            "a model is c0 + c1 {} its form, where n is {} and log is to base 2. Its error is the typical residual.",
            style.pick("×", "x"),
            self.name
        ));
        if !poor.is_empty() {
            notes.push(format!(
                "no model fits well: {}. The sizes may cross a cache's, or the runs may be noisy.",
                listed(poor.iter())
            ));
        }
        table
    }
}

fn model_cells(
    Model { form, coefficients: [c0, c1], error, r_squared }: Model,
    style: Style,
) -> Vec<String> {
    let unless_constant = |text: String| if form == Form::CONSTANT { String::new() } else { text };
    let sign: &str = if c1 < 0.0 { "-" } else { "" };
    vec![
        form.text(style.ascii),
        style.time(c0.round() as u128),
        unless_constant(match c1.abs() {
            small @ ..1e3 => format!("{sign}{} ns", three_digits(small)),
            large => format!("{sign}{}", style.time(large.round() as u128)),
        }),
        unless_constant(format!("{r_squared:.4}")),
        format!("{:.1}%", 100.0 * error),
    ]
}
