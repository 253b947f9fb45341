//! `hpc-timer html`. Every figure and its text is worked out here; the page only lays them out.

mod baseline;
mod details;
mod document;
mod escape;
mod history;
mod removed;
mod roofline;
mod rows;
mod samples;
mod spread;
mod summary;
mod timeline;

use crate::input::{LoadedProfile, files};
use crate::machine::file::Machine;
use crate::output;
use crate::roofline::{Choices, model::Roofs};
use crate::subject::Subject;
use crate::symbols;
use crate::trace::{Job, TimeRange};
use anyhow::{Result, ensure};
use baseline::Baseline;
use document::{assemble, script_safe};
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::trace::read::Trace;
use hpc_timer_data::view::figures::Figures;
use rows::Shown;
use serde_json::Value;
use std::path::PathBuf;

/// Writes a report to look at: one page that opens offline
///
/// It has a summary, a flame graph, the tables, each region's details and a heat map; and, given a
/// trace, a timeline with the waits, tables of its calls and a matrix of its messages.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer html run.json -o report.html
  hpc-timer html run.json --machine machine.json --baseline before.json -o report.html
  hpc-timer html trace/ -o report.html")]
pub struct Arguments {
    /// Profiles or traces, or folders of them
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// The page to write
    #[arg(short, long, default_value = "report.html", value_name = "OUT")]
    output: PathBuf,
    /// Add the roofline, from the file that `hpc-timer machine` wrote
    #[arg(short, long, value_name = "M")]
    machine: Option<PathBuf>,
    #[command(flatten)]
    roofs: Choices,
    /// Add the differences from this profile, or folder of repeats
    #[arg(short, long, value_name = "OLD")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    range: TimeRange,
}

/// The most data in a page. The timeline gets whatever the other sections leave of it.
const LARGEST_DATA_BYTES: usize = 19_000_000;

pub fn run(arguments: &Arguments) -> Result<()> {
    ensure!(
        arguments.baseline.is_none() || arguments.range.is_whole(),
        "--baseline compares whole runs, and cannot go with --from or --to"
    );
    files::check_output(&arguments.output, arguments.machine.iter().chain(&arguments.baseline))?;
    let machine: Option<Machine> = arguments.machine.as_deref().map(Machine::load).transpose()?;
    let (traces, others): (Vec<_>, Vec<_>) =
        files::find(&arguments.inputs, Some(&arguments.output))?
            .into_iter()
            .partition(files::is_trace);
    // A profile is whole even where its trace has stopped at the limit.
    let has_profiles: bool = others.iter().any(|it| it.is_named || files::is_profile(&it.path));
    let of_figures = if traces.is_empty() || (has_profiles && arguments.range.is_whole()) {
        &others
    } else {
        &traces
    };
    let subject = Subject::within(of_figures, arguments.range)?;
    let has_other_jobs: bool = subject.left_out.is_some();
    let mut run: LoadedProfile = subject.noted();
    run.profile = symbols::noted(run.profile);
    let recorded: &IndexedProfile = run.profile.indexed();
    let (figures, shown) = (Figures::new(recorded), Shown::of(recorded));

    let roofs: Option<Roofs<'_>> =
        machine.as_ref().map(|it| arguments.roofs.under(it)).transpose()?;
    let placed = roofs.as_ref().map(|roofs| roofs.place_all(recorded)).unwrap_or_default();
    // Of a folder with several jobs the page shows one, but a comparison takes all, as `diff` does.
    let is_sum: bool = run.facts().runs() > 1 && run.files.len() > 1;
    let repeats =
        if has_other_jobs { Some(&of_figures[..]) } else { is_sum.then_some(&run.files[..]) };
    let baseline: Option<Baseline> =
        arguments.baseline.as_deref().map(|it| Baseline::read(it, &run, repeats)).transpose()?;
    let mut data: Value = rows::tables(recorded, &figures, &shown, baseline.as_ref());
    data["summary"] = summary::summary(&run.profile, &figures, &shown, &placed);
    [data["details"], data["pathDetails"]] = details::all(recorded, &figures, &shown);
    data["heat"] = spread::heat_maps(recorded, &shown);
    if let Some(baseline) = &baseline {
        data["baseline"] = baseline.summary();
        data["removed"] = removed::rows(baseline, &recorded.data, &shown, &figures);
    }
    let mut plot = String::new();
    if let Some(roofs) = &roofs {
        (plot, data["roofline"]) = roofline::draw(run.facts(), roofs, &placed);
    }
    let mut text: String = script_safe(&data);
    if !traces.is_empty() {
        let room: usize = LARGEST_DATA_BYTES.saturating_sub(text.len() + plot.len());
        let job = Job::open(&traces, arguments.range)?;
        let is_of_the_run = |it: &Trace| {
            (&it.run.program, it.run.start_unix_s)
                == (&run.facts().program, run.facts().start_unix_s)
        };
        ensure!(
            job.traces.iter().any(is_of_the_run),
            "the trace {} is not of the run in {}; give the trace alone, or with its own profile",
            job.traces[0].path.display(),
            run.name()
        );
        let timeline: Value = timeline::reduced(job, &recorded.data, &shown, room)?;
        text.pop();
        text += &format!(",\"timeline\":{}}}", script_safe(&timeline));
    }
    output::write(&arguments.output, |out| out.write_all(assemble(&text, &plot).as_bytes()))
}
