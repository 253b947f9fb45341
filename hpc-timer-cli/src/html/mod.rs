//! `hpc-timer html`. Every figure and its text is worked out here; the page only lays them out.

mod baseline;
mod details;
mod escape;
mod history;
mod rows;
mod spread;
mod summary;
mod timeline;

use crate::input::{LoadedProfile, files};
use crate::machine::file::Machine;
use crate::output;
use crate::roofline::{self, model::Roofs};
use crate::subject::Subject;
use crate::trace::{Job, TimeRange};
use anyhow::{Result, ensure};
use baseline::Baseline;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::trace::read::Trace;
use hpc_timer_data::view::figures::Figures;
use rows::Shown;
use serde_json::{Value, json};
use std::path::PathBuf;

/// Writes a report to look at: one page that opens offline
///
/// It has a summary, a flame graph, the tables, each region's details and a heat map; and, given a
/// trace, a timeline.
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
    roofs: roofline::Choices,
    /// Add the differences from this profile, or folder of repeats
    #[arg(short, long, value_name = "OLD")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    range: TimeRange,
}

/// The most data in a page. The timeline gets whatever the other sections leave of it.
const LARGEST_DATA_BYTES: usize = 19_000_000;

const PAGE: &str = include_str!("page/index.html");
const STYLES: [&str; 3] = [
    include_str!("page/theme.css"),
    include_str!("page/layout.css"),
    include_str!("page/charts.css"),
];
/// The page's scripts. Each comes after those that it imports.
const SCRIPTS: [&str; 9] = [
    include_str!("page/dom.js"),
    include_str!("page/state.js"),
    include_str!("page/summary.js"),
    include_str!("page/flame.js"),
    include_str!("page/table.js"),
    include_str!("page/details.js"),
    include_str!("page/heat.js"),
    include_str!("page/timeline.js"),
    include_str!("page/main.js"),
];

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
    let run: LoadedProfile = Subject::within(of_figures, arguments.range)?.noted();
    let recorded: &IndexedProfile = run.profile.indexed();
    let (figures, shown) = (Figures::new(recorded), Shown::of(recorded));

    let roofs: Option<Roofs<'_>> =
        machine.as_ref().map(|it| arguments.roofs.under(it)).transpose()?;
    let placed = roofs.as_ref().map(|roofs| roofs.place_all(recorded)).unwrap_or_default();
    let baseline: Option<Baseline> =
        arguments.baseline.as_deref().map(|it| Baseline::read(it, &run)).transpose()?;
    let mut data: Value = rows::tables(recorded, &figures, &shown, baseline.as_ref());
    data["summary"] = summary::summary(&run.profile, &figures, &shown, &placed);
    data["details"] = details::all(recorded, &figures, &shown);
    data["heat"] = spread::heat_maps(recorded, &shown);
    data["baseline"] = baseline.map_or(Value::Null, |baseline| baseline.summary());
    let mut plot = String::new();
    if let Some(roofs) = &roofs {
        let facts = &recorded.data.run;
        plot = roofline::plot::draw(&roofline::title(facts, roofs.machine), roofs, &placed);
        let notes =
            roofline::notes(facts, roofs.machine, &placed).into_iter().map(|it| escape::text(&it));
        data["roofline"] = json!({"points": placed.len(), "notes": notes.collect::<Value>()});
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
        let timeline: Value = timeline::reduced(job, recorded, room)?;
        text.pop();
        text += &format!(",\"timeline\":{}}}", script_safe(&timeline));
    }
    output::write(&arguments.output, |out| out.write_all(assemble(&text, &plot).as_bytes()))
}

/// Writes JSON without any `<`, so that nothing in it can close the script element around it.
fn script_safe(data: &Value) -> String {
    data.to_string().replace('<', r"\u003c")
}

fn assemble(data: &str, plot: &str) -> String {
    // The modules become one, which needs no second file.
    let lines = SCRIPTS
        .iter()
        .flat_map(|script| script.lines())
        .filter(|line| !line.starts_with("import "));
    let script: Vec<&str> =
        lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect();
    let fill = |line: &str| match line.trim() {
        "<!-- style -->" => format!("<style>\n{}</style>\n", STYLES.concat()),
        "<!-- roofline -->" => plot.to_owned(),
        "<!-- data -->" => {
            format!("<script type=\"application/json\" id=\"data\">{data}</script>\n")
        }
        "<!-- script -->" => {
            format!("<script type=\"module\">\n{}\n</script>\n", script.join("\n"))
        }
        _ => format!("{line}\n"),
    };
    PAGE.lines().map(fill).collect()
}
