//! `hpc-timer export`. Regions go by their full names, which are the same in every run.

mod callgrind;
mod csv;
mod extrap;
mod folded;
mod hatchet;

use crate::input::Subject;
use crate::output;
use anyhow::{Result, ensure};
use clap::ValueEnum;
use hpc_timer::__tools::style::Style;
use hpc_timer::__tools::{self as tools, Recorded};
use std::io::{self, Write};
use std::path::PathBuf;

/// Writes profiles in another tool's format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer export run.json --format folded -o - | inferno-flamegraph > flame.svg
  hpc-timer export run.json --format callgrind -o callgrind.out
  hpc-timer export ranks/ --format hatchet -o job.json
  hpc-timer export runs/ --format extrap --param size -o runs.jsonl")]
pub struct Arguments {
    /// Profiles, or folders of them
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[arg(short, long, ignore_case = true, value_name = "F")]
    format: Format,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// For extrap: `threads`, `ranks` or keys of the metadata [default: the numbers that vary]
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    param: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// Stacks with their self time, for flame graphs and speedscope
    Folded,
    /// A call graph, for KCachegrind, callgrind_annotate and gprof2dot
    Callgrind,
    /// A row for each call path, for spreadsheets and data frames
    Csv,
    /// Caliper's json-split, for Hatchet and Thicket
    Hatchet,
    /// JSON Lines with a measurement for each run, for Extra-P
    Extrap,
}

pub fn run(Arguments { inputs, format, output, param }: &Arguments) -> Result<()> {
    ensure!(param.is_empty() || *format == Format::Extrap, "--param is for --format extrap alone");
    output::check_writable(output)?;
    let of_the_sum = |write: fn(&Recorded, &mut dyn Write) -> io::Result<()>| {
        let run = Subject::read(inputs, Some(output))?.warned();
        output::write(output, |out| write(tools::recorded(&run.profile), out))
    };
    match format {
        Format::Folded => of_the_sum(folded::write),
        Format::Callgrind => of_the_sum(callgrind::write),
        Format::Csv => of_the_sum(csv::write),
        Format::Hatchet => hatchet::export(Subject::read(inputs, Some(output))?.warned(), output),
        Format::Extrap => extrap::export(inputs, param, output),
    }
}

/// Text for a format that has no quoting: as a report shows it, and with an escape for each
/// character that `is_special` there, by its place. Different texts stay different.
fn unquoted(text: &str, is_special: impl Fn(&str, usize, char) -> bool) -> String {
    let shown: String = Style::default().escape(text);
    let is_at_an_end = |at: usize, it: char| at == 0 || at + it.len_utf8() == shown.len();
    let escape = |(at, it): (usize, char)| match is_special(&shown, at, it)
        || (it.is_whitespace() && is_at_an_end(at, it))
    {
        true => it.escape_unicode().to_string(),
        false => it.to_string(),
    };
    if shown.is_empty() { r"\u{}".to_owned() } else { shown.char_indices().map(escape).collect() }
}
