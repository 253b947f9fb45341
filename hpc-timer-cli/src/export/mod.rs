//! `hpc-timer export`. In a profile's formats, regions go by their full names, which are the same in
//! every run.

mod callgrind;
mod chrome;
pub mod csv;
mod extrap;
mod folded;
mod hatchet;
mod otf2;
mod paraver;
mod samples;

use crate::input::files::{self, File};
use crate::output;
use crate::subject::Subject;
use crate::symbols::Resolver;
use crate::trace::messages::Arrows;
use crate::trace::timeline::JobEvents;
use crate::trace::{Job, TimeRange};
use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::trace::read::Communicator;
use hpc_timer_data::view::style::Style;
use std::io::{self, Write};
use std::path::PathBuf;

/// Writes profiles, or a trace, in another tool's format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer export run.json --format folded -o - | inferno-flamegraph > flame.svg
  hpc-timer export run.json --format callgrind -o callgrind.out
  hpc-timer export ranks/ --format hatchet -o job.json
  hpc-timer export runs/ --format extrap --param size -o runs.jsonl
  hpc-timer export trace/ --format chrome --from 2s --to 3s -o timeline.json")]
pub struct Arguments {
    /// Profiles or traces, or folders of them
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
    #[command(flatten)]
    range: TimeRange,
    /// For otf2: the library's file, if the system does not find it
    #[arg(long, value_name = "FILE")]
    otf2_library: Option<PathBuf>,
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
    /// Of a trace: trace-event JSON, for Perfetto and speedscope
    Chrome,
    /// Of a trace: OUT.prv, OUT.pcf and OUT.row
    Paraver,
    /// Of a trace: an archive for Vampir and ViTE, in the folder OUT or as NAME.otf2
    Otf2,
}

/// Writes a job's events in one format, given also its matched messages and its notes.
type EventWriter<'a> = &'a dyn Fn(&JobEvents<'_>, &Arrows, &[String]) -> Result<()>;

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { inputs, format, output, param, range, otf2_library } = arguments;
    ensure!(param.is_empty() || *format == Format::Extrap, "--param is for --format extrap alone");
    match format {
        Format::Otf2 => {}
        // The name is only the stem of its files.
        Format::Paraver if output.is_dir() => {
            let mut records = output.clone().into_os_string();
            records.push(".prv");
            let records: PathBuf = records.into();
            ensure!(
                records.parent() == output.parent(),
                "{} is a folder: give a name in it, such as run.prv",
                output.display()
            );
            output::check_writable(&records)?;
        }
        _ => output::check_writable(output)?,
    }
    let files: Vec<File> = files::find(inputs, Some(output))?;
    let sum = || Subject::within(&files, *range).map(Subject::warned);
    let of_the_sum = |write: fn(&IndexedProfile, &mut dyn Write) -> io::Result<()>| {
        let (profile, notes) = match (sum()?.profile, format) {
            (profile, Format::Csv) => (profile, Vec::new()),
            (profile, _) => Resolver::default().resolve(profile),
        };
        notes.iter().for_each(|note| output::warn(note));
        output::write(output, |out| write(profile.indexed(), out))
    };
    let of_the_timeline = |write: EventWriter<'_>| {
        let mut job = Job::open(&files, *range)?;
        let (arrows, of_messages) = job.match_messages()?;
        let notes: Vec<String> = [job.notes(), of_messages].concat();
        write(&JobEvents::new(&job, "exporting"), &arrows, &notes)?;
        notes.iter().for_each(|note| output::warn(note));
        Ok(())
    };
    match format {
        Format::Folded => of_the_sum(folded::write),
        Format::Callgrind => of_the_sum(callgrind::write),
        Format::Csv => of_the_sum(csv::write),
        Format::Hatchet => hatchet::export(sum()?, output),
        Format::Extrap if !range.is_whole() => bail!("--from and --to are not for --format extrap"),
        Format::Extrap => extrap::export(&files, param, output),
        Format::Chrome => of_the_timeline(&|timeline, arrows, notes| {
            chrome::export(timeline, arrows, notes, output)
        }),
        Format::Paraver => {
            of_the_timeline(&|timeline, arrows, _| paraver::export(timeline, arrows, output))
        }
        Format::Otf2 => {
            let library = otf2::Library::load(otf2_library.as_deref())?;
            of_the_timeline(&|timeline, arrows, notes| {
                otf2::export(&library, timeline, arrows, notes, output)
            })
        }
    }
}

fn communicator_name(communicator: &Communicator) -> String {
    let ranks: String = hpc_timer_data::view::stretches(&communicator.members);
    match communicator.ordinal {
        Some(0) => "MPI_COMM_WORLD".to_owned(),
        Some(ordinal) => format!("ranks {ranks} #{ordinal}"),
        None => format!("ranks {ranks}"),
    }
}

/// Escapes text for a format that has no quoting. It escapes what a report does, and also each
/// character that `is_special` at its position. Different texts stay different.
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
