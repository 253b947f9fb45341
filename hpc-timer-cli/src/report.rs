//! `hpc-timer report`.

use crate::histogram;
use crate::input::files;
use crate::output::{self, listed};
use crate::percent::percentage;
use crate::subject::Subject;
use crate::symbols;
use crate::trace::TimeRange;
use anyhow::{Result, bail};
use clap::ValueEnum;
use hpc_timer_data::view::Kind;
use hpc_timer_data::{Order, Profile, Stats};
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Prints the report of saved runs, as it was printed live
///
/// Several runs are summed. Of a folder of MPI ranks it gives the whole job, and names the ranks that
/// are missing and the files of other jobs. From a trace it rebuilds the profile, of the whole run
/// or of a window.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer report run.json
  hpc-timer report ranks/ --view ranks,flat --depth 3
  hpc-timer report run.json --focus solve --sort calls
  hpc-timer report run.json --view functions,lines
  hpc-timer report run.json --histogram dot
  hpc-timer report run.json --view tree --sort execution --fold-tags
  hpc-timer report trace/ --from 2s --to 2.5s")]
pub struct Arguments {
    /// Profiles or traces, or folders of them
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// The tables to print in full [default: the short report; or tree,flat,ranks if an option
    /// sorts or chooses rows]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    view: Vec<ViewName>,
    /// The order of rows [default: self in the flat view, total in the others]
    #[arg(long, ignore_case = true)]
    sort: Option<SortKey>,
    /// Show only this many levels of call paths
    #[arg(long, value_name = "LEVELS")]
    depth: Option<NonZeroUsize>,
    /// Fold the rows under this share of the time; 0 shows all [default: 0.1%]
    #[arg(long, value_parser = percentage, value_name = "PERCENT")]
    threshold: Option<f64>,
    /// Give all the tags of a name one row
    #[arg(long)]
    fold_tags: bool,
    /// Show only this region, and what ran inside it
    #[arg(long, value_name = "REGION")]
    focus: Option<String>,
    /// Take the timer's estimated overhead out of the times
    #[arg(long)]
    without_overhead: bool,
    /// Draw this region's durations as bars; alone, unless --view is given too
    #[arg(long, value_name = "REGION")]
    histogram: Option<String>,
    /// Fit this many columns
    #[arg(long, default_value_t = 100, value_name = "COLUMNS")]
    width: u16,
    #[command(flatten)]
    range: TimeRange,
}

#[derive(Clone, Copy, ValueEnum)]
enum ViewName {
    Summary,
    Tree,
    Flat,
    Callers,
    Threads,
    Ranks,
    History,
    Functions,
    Lines,
}

#[derive(Clone, Copy, ValueEnum)]
enum SortKey {
    Total,
    #[value(name = "self")]
    Own,
    Calls,
    Mean,
    Name,
    Execution,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let profile: Profile =
        Subject::within(&files::find(&arguments.inputs, None)?, arguments.range)?.noted().profile;
    let mut blocks: Vec<String> = Vec::new();
    if arguments.histogram.is_none() || !arguments.view.is_empty() {
        blocks.push(views(&profile, arguments)?);
    }
    if let Some(name) = &arguments.histogram {
        let net =
            || hpc_timer_data::Profile::from(profile.indexed().data.clone().without_overhead());
        let shown: Profile = if arguments.without_overhead { net() } else { profile.clone() };
        blocks.push(histogram::draw(name, &region(&shown, name)?, arguments.width.into())?);
    }
    output::print(&(blocks.join("\n\n") + "\n"))
}

impl ViewName {
    fn kind(self) -> Kind {
        match self {
            Self::Summary => Kind::Summary,
            Self::Tree => Kind::Tree,
            Self::Flat => Kind::Flat,
            Self::Callers => Kind::Callers,
            Self::Threads => Kind::Threads,
            Self::Ranks => Kind::Ranks,
            Self::History => Kind::History,
            Self::Functions => Kind::Functions,
            Self::Lines => Kind::Lines,
        }
    }
}

/// The views of a list such as `tree,flat`. `None` if it holds anything else.
pub fn kinds_in(list: &str) -> Option<Vec<Kind>> {
    list.split(',').map(|name| Some(ViewName::from_str(name.trim(), true).ok()?.kind())).collect()
}

fn views(profile: &Profile, arguments: &Arguments) -> Result<String> {
    let kinds: Vec<Kind> = arguments.view.iter().map(|name| name.kind()).collect();
    if kinds.contains(&Kind::Ranks) && profile.indexed().data.run.several_ranks().is_none() {
        output::warn("there is no table of ranks: these profiles are not of several ranks");
    }
    // The short report chooses its own rows, so these options ask for the full tables.
    let Arguments { sort, depth, threshold, focus, .. } = arguments;
    let chooses_rows: bool =
        sort.is_some() || depth.is_some() || threshold.is_some() || focus.is_some();
    let usual: &[Kind] =
        if chooses_rows { &[Kind::Tree, Kind::Flat, Kind::Ranks] } else { &Kind::USUAL };
    let kinds: &[Kind] = if kinds.is_empty() { usual } else { &kinds };
    let shows_samples: bool =
        kinds.iter().any(|it| matches!(it, Kind::Short | Kind::Functions | Kind::Lines));
    let shown: Profile =
        if shows_samples { symbols::noted(profile.clone()) } else { profile.clone() };
    let mut view = shown
        .view(kinds)
        .threshold(threshold.unwrap_or(0.1))
        .fold_tags(arguments.fold_tags)
        .depth(arguments.depth.map_or(usize::MAX, NonZeroUsize::get))
        .width(arguments.width.into())
        .without_overhead(arguments.without_overhead)
        .saved_in(
            arguments.inputs.first().filter(|_| arguments.inputs.len() == 1).map(AsRef::as_ref),
        )
        .color(output::style().color);
    if let Some(key) = arguments.sort {
        view = view.sort_by(match key {
            SortKey::Total => Order::Inclusive,
            SortKey::Own => Order::Exclusive,
            SortKey::Calls => Order::Calls,
            SortKey::Mean => Order::Mean,
            SortKey::Name => Order::Name,
            SortKey::Execution => Order::Execution,
        });
    }
    if let Some(name) = &arguments.focus {
        region(profile, name)?;
        view = view.focus(name);
    }
    Ok(view.to_string())
}

fn region(profile: &Profile, name: &str) -> Result<Stats> {
    if let Some(stats) = profile.region(name) {
        return Ok(stats);
    }
    let rows = profile.flat_rows();
    let is_like = |key: String| key.to_lowercase().contains(&name.to_lowercase());
    let alike: Vec<&str> = rows.iter().filter(|it| is_like(it.key())).map(|it| it.name()).collect();
    match alike.is_empty() {
        true => bail!(
            "no region is named `{name}`; there are {}",
            listed(rows.iter().map(|it| it.name()))
        ),
        false => {
            bail!("`{name}` is not the name of one region; it may be {}", listed(alike.iter()))
        }
    }
}
