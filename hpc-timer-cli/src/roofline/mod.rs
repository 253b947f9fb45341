//! `hpc-timer roofline`.

pub mod model;
pub mod plot;

use crate::input::files;
use crate::machine::file::Machine;
use crate::output::{self, listed};
use crate::subject::Subject;
use anyhow::{Result, ensure};
use clap::ValueEnum;
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::view::style::{Paint, Style, three_digits};
use hpc_timer_data::view::table::{Column, Table};
use model::{Placed, Roofs};
use std::path::PathBuf;

/// Sets each region that declares work against a machine's ceilings
///
/// It gives a region's flops per byte, what bounds it, and the share of the attainable rate that it
/// reaches.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer machine -o machine.json
  hpc-timer roofline run.json --machine machine.json -o plot.svg")]
pub struct Arguments {
    /// Profiles, or folders of them
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// The file that `hpc-timer machine` wrote
    #[arg(short, long, value_name = "M")]
    machine: PathBuf,
    /// Also draw the plot, as SVG
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    roofs: Choices,
    /// Leave out the regions under this share of the time; 0 shows all
    #[arg(long, default_value = "0.1%", value_parser = crate::percent::percentage, value_name = "PERCENT")]
    threshold: f64,
}

/// Which of a machine's ceilings apply.
#[derive(clap::Args)]
pub struct Choices {
    /// For the roofline: the program's floating-point type
    #[arg(long, default_value = "f64")]
    precision: Precision,
    /// For the roofline: where the data is, such as L2 or memory [default: the slowest level that explains the rate]
    #[arg(long)]
    level: Option<String>,
}

impl Choices {
    pub fn under<'a>(&self, machine: &'a Machine) -> Result<Roofs<'a>> {
        Roofs::new(machine, self.precision == Precision::F32, self.level.as_deref())
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Precision {
    F64,
    F32,
}

const COLUMNS: &[Column] = &[
    Column::figure("total", 1),
    Column::figure("threads", 0),
    Column::figure("flop/B", 0),
    Column::figure("GFLOP/s", 0),
    Column::figure("GB/s", 0),
    Column::text("bound"),
    Column::figure("attainable", 0),
    Column::figure("reached", 0),
];

pub fn run(arguments: &Arguments) -> Result<()> {
    if let Some(file) = &arguments.output {
        files::check_output(file, [&arguments.machine].into_iter())?;
    }
    let machine = Machine::load(&arguments.machine)?;
    let roofs: Roofs<'_> = arguments.roofs.under(&machine)?;
    let run = Subject::read(&arguments.inputs, arguments.output.as_deref())?.warned();
    let mut placed: Vec<Placed<'_>> = roofs.place_all(run.profile.indexed());
    ensure!(
        !placed.is_empty(),
        "{}: no region declares work; give some `flops =` and `bytes =`",
        run.name()
    );
    let least_ns: f64 = run.profile.indexed().threshold_base_ns() * arguments.threshold / 100.0;
    let shown: usize = placed.partition_point(|it| it.nanoseconds as f64 >= least_ns).max(1);
    let hidden: usize = placed.drain(shown..).count();
    if let Some(file) = &arguments.output {
        let svg: String =
            plot::draw(&title(run.facts(), &machine), &roofs, &placed, plot::Form::File);
        output::write(file, |out| out.write_all(svg.as_bytes()))?;
        if output::is_stdout(file) {
            return Ok(());
        }
    }
    let mut notes: Vec<String> = notes(run.facts(), &machine, &placed);
    notes.extend(
        (hidden > 0).then(|| {
            format!("{hidden} more regions are under {}% of the time.", arguments.threshold)
        }),
    );
    if arguments.roofs.level.is_none() {
        notes.insert(0, "a region's data is taken to be in the slowest level that could deliver its GB/s. If you know better, give --level.".to_owned());
    }
    output::print_page(&[table(&placed, output::style())], &notes)
}

pub fn title(facts: &Run, machine: &Machine) -> String {
    format!("{} on {}", facts.program, machine.cpu.as_deref().unwrap_or("an unknown processor"))
}

fn table(all: &[Placed<'_>], style: Style) -> Table {
    let mut table = Table::new("roofline", &[COLUMNS]);
    let is_threaded: bool = all.iter().any(|placed| placed.threads >= 1.5);
    for placed in all {
        let mark: &str = if placed.is_estimate { "~" } else { "" };
        let giga = |rate: Option<f64>| {
            rate.map_or_else(String::new, |it| format!("{mark}{}", three_digits(it / 1e9)))
        };
        let (rate, unit) = placed.flops.map_or((placed.bytes, "GB/s"), |it| (Some(it), "GFLOP/s"));
        let cells: Vec<String> = vec![
            style.time(placed.nanoseconds),
            if is_threaded { format!("{:.0}", placed.threads) } else { String::new() },
            placed.intensity().map_or_else(String::new, three_digits),
            giga(placed.flops),
            giga(placed.bytes),
            style.escape(placed.bound_name()),
            format!("{} {unit}", three_digits(rate.unwrap_or(0.0) / placed.reached / 1e9)),
            format!("{mark}{:.1}%", 100.0 * placed.reached),
        ];
        table.row("", style.escape(&placed.label), cells, Paint::Plain);
    }
    table
}

pub fn notes(facts: &Run, machine: &Machine, placed: &[Placed<'_>]) -> Vec<String> {
    let named = |test: fn(&Placed<'_>) -> bool| {
        let labels: Vec<&String> =
            placed.iter().filter(|it| test(it)).map(|it| &it.label).collect();
        (!labels.is_empty()).then(|| listed(labels.iter()))
    };
    let other_cpu =
        facts.cpu.as_ref().zip(machine.cpu.as_ref()).filter(|(ours, theirs)| ours != theirs);
    [
        other_cpu.map(|(ran, measured)| format!("the run was on {ran}, but the ceilings are those of {measured}.")),
        named(|it| it.bytes.is_none()).map(|it| format!("no bytes declared, and so set against the peak alone: {it}.")),
        named(|it| it.reached > 1.05).map(|it| {
            format!("above the roof: {it}. The declared work is too high, or the precision, the level or the machine is another.")
        }),
        facts.several_ranks().map(|_| "rates are those of the mean rank, as if it had its node to itself.".to_owned()),
    ]
    .into_iter()
    .flatten()
    .collect()
}
