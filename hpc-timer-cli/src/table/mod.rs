//! `hpc-timer table`. It reads the trace twice: first to choose the columns (`survey`), and then to fill
//! the cells (`tally`).

pub mod axes;
pub mod bins;
pub mod cell;
pub mod item;
mod plot;
pub mod quantity;
mod question;
pub mod reader;
mod sheet;
pub mod survey;
pub mod tally;
pub mod unit;

use crate::input::files;
use crate::output;
use crate::trace::timeline::JobEvents;
use crate::trace::{Job, TimeRange};
use anyhow::{Result, bail, ensure};
use axes::{Columns, RowKind, Rows};
use clap::ValueEnum;
use hpc_timer_data::view::style::{Style, grouped};
use quantity::Source;
use question::Question;
use reader::Doubts;
use sheet::Sheet;
use std::path::{Path, PathBuf};
use survey::Tables;
use tally::Tally;

/// Asks a trace a question, and answers with a table of two dimensions
///
/// It sorts calls, marks or messages into rows, and into columns by the values or the bins of one
/// quantity. The cells are a statistic of another.
///
/// A call's quantities are duration, self, region, tag, flops, bytes, GFLOP/s, GB/s, flop/B, each
/// counter, and what the report derives from counters, such as IPC. A mark has a value. A message has
/// a size, a partner, and the quantities of its MPI call.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  Are the slow calls those with more page faults, or more work?
    hpc-timer table trace/ --region solve --columns duration --cells mean:page-faults
    hpc-timer table trace/ --region solve --columns duration --cells mean:flops
  Does one thread have a second peak?
    hpc-timer table trace/ --region rows --rows thread --columns duration --cells calls
  Who sends how much to whom?
    hpc-timer table trace/ --rows rank --columns partner --cells sum:size")]
pub struct Arguments {
    /// Traces, or folders of them
    #[arg(required = true, value_name = "TRACE")]
    inputs: Vec<PathBuf>,
    /// Take only this region's calls, the messages inside them, or this mark. It can be repeated
    #[arg(short, long, value_name = "REGION")]
    region: Vec<String>,
    /// What a row is
    #[arg(long, default_value = "thread", ignore_case = true)]
    rows: RowKind,
    /// The quantity that chooses the column
    #[arg(long, default_value = "duration", value_name = "QUANTITY")]
    columns: String,
    /// calls, time or share; or sum, mean, min or max of a quantity, as in mean:flops
    #[arg(long, default_value = "calls", value_name = "STATISTIC")]
    cells: String,
    /// The most columns [default: 10, or up to 1,024 partners or tags]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=MOST_COLUMNS as i64), value_name = "N")]
    bins: Option<u16>,
    /// How many slices --rows time makes
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=10_000), value_name = "N")]
    slices: u16,
    /// Take the messages that are received, and not those that are sent
    #[arg(long)]
    received: bool,
    /// [default: by the extension of OUT, or else text]
    #[arg(short, long, ignore_case = true)]
    format: Option<Format>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Fit the text to this many columns
    #[arg(long, default_value_t = 140, value_name = "COLUMNS")]
    width: u16,
    #[command(flatten)]
    range: TimeRange,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Csv,
    Json,
    Svg,
}

pub const USUAL_COLUMNS: usize = 10;
const MOST_COLUMNS: usize = 1024;
/// A cell takes 64 bytes with its figure, so these take 270 MB.
const MOST_CELLS: usize = 1 << 22;

impl Arguments {
    fn format(&self) -> Format {
        let by_extension =
            || Format::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        self.format
            .or(self.json.then_some(Format::Json))
            .or_else(by_extension)
            .unwrap_or(Format::Text)
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (file, format) =
        (arguments.output.as_deref().unwrap_or(Path::new("-")), arguments.format());
    output::check_writable(file)?;
    let inputs: Vec<files::File> = files::find(&arguments.inputs, arguments.output.as_deref())?;
    if let Some(profile) = inputs.iter().find(|it| it.is_named && files::is_profile(&it.path)) {
        bail!(
            "{} is a profile, and a table needs a trace; a run records one with HPC_TIMER_TRACE=DIR",
            profile.path.display()
        );
    }
    let job = Job::open(&inputs, arguments.range)?;
    let style: Style = match format {
        Format::Text if output::is_stdout(file) => output::style(),
        Format::Text => Style::for_locale(),
        _ => Style::default(),
    };
    let events = JobEvents::new(&job, "reading");
    let tables = Tables::new(&events);
    let question = Question::new(
        &tables,
        &arguments.region,
        [&arguments.columns, &arguments.cells],
        arguments.received,
    )?;
    let Question { kind, across, of, statistic, ref groups, .. } = question;
    let rows = Rows::new(arguments.rows, &events, arguments.slices.into(), style);

    let is_named: bool = matches!(across.source, Source::Partner | Source::Tag);
    let most: usize =
        arguments.bins.map_or(if is_named { MOST_COLUMNS } else { USUAL_COLUMNS }, usize::from);
    let columns: Option<Columns> =
        tables.columns(tables.reader(kind, groups, None), across, most)?;
    let columns: Columns = columns.ok_or_else(|| question.lacks(across))?;
    let cells: usize = rows.classes.names.len() * columns.len();
    let [all, most] = [cells, MOST_CELLS].map(|it| grouped(it as u64));
    ensure!(
        cells <= MOST_CELLS,
        "a table has at most {most} cells, and this one would have {all}; give fewer --bins"
    );

    let (mut tally, mut has_value) = (Tally::new(kind, &rows, &columns, [across, of]), false);
    let doubts: Doubts = tables.reader(kind, groups, rows.slices).read(&mut |item| {
        let values: [Option<f64>; 2] = [across, of].map(|it| tables.value(it, item));
        has_value |= values[1].is_some();
        tally.add(item, values);
    })?;
    if statistic.takes_quantity() && !has_value {
        return Err(question.lacks(of));
    }
    events.finish();

    let answer = tally.answer(statistic);
    let estimated: Vec<String> = doubts.estimates(&tables.counters, &[across, of]);
    let notes = answer.notes().chain(doubts.notes()).chain(estimated).chain(job.notes());
    let title: String = format!(
        "{}: {}, by {} and {}",
        question.subject(),
        answer.what(),
        rows.kind.name(),
        across.name
    );
    let sheet = Sheet { notes: notes.map(|it| it + ".").collect(), answer, title };
    write(&sheet, format, file, Style { width: arguments.width.into(), ..style })
}

fn write(sheet: &Sheet<'_>, format: Format, file: &Path, style: Style) -> Result<()> {
    let text: String = match format {
        Format::Text if output::is_stdout(file) => return output::print(&sheet.text(style)),
        Format::Text => sheet.text(style),
        Format::Json => format!("{}\n", sheet.json()),
        Format::Svg => plot::draw(sheet)?,
        Format::Csv => {
            // CSV has no place for notes.
            sheet.notes.iter().for_each(|note| output::warn(note));
            return output::write(file, |out| sheet.csv(out));
        }
    };
    output::write(file, |out| out.write_all(text.as_bytes()))
}
