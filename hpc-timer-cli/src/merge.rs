//! `hpc-timer merge`.

use crate::input::{self, LoadedProfile, files};
use crate::output::{self, listed};
use anyhow::Result;
use hpc_timer_data::view::style::counted;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Adds profiles up into one, by call path
///
/// Repeated runs are summed, and the ranks of one run stay ranks. A file that is given twice, under
/// any name, counts once.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer merge ranks/ -o job.json
  hpc-timer merge monday.json tuesday.json -o week.json")]
pub struct Arguments {
    /// Profiles, or folders of them
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// The profile to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    output::check_writable(&arguments.output)?;
    let mut sum = LoadedProfile::default();
    let mut programs: BTreeSet<String> = BTreeSet::new();
    // A profile that is named lives on in the sum, so it may be replaced.
    let target: Option<PathBuf> = arguments.output.canonicalize().ok();
    let is_added_to: bool =
        target.is_some() && arguments.inputs.iter().any(|it| it.canonicalize().ok() == target);
    let guarded: Option<&Path> = (!is_added_to).then_some(&arguments.output);
    input::each_run(&files::find(&arguments.inputs, guarded)?, |run| {
        run.warn_of_missing_ranks();
        programs.insert(run.facts().program.clone());
        sum.add(run)
    })?;
    if programs.len() > 1 {
        output::warn(&format!("these are runs of different programs: {}", listed(programs.iter())));
    }
    sum.facts().note_on_builds().into_iter().for_each(output::warn);
    output::write(&arguments.output, |out| {
        hpc_timer_data::profile::file::write(&sum.profile.indexed().data, out)
    })?;
    let ranks =
        sum.facts().several_ranks().map(|it| format!(" of {}", counted(it.count(), "rank")));
    output::warn(&format!(
        "merged {}, {}{}, into {}",
        counted(sum.files.len() as u64, "file"),
        counted(sum.facts().runs(), "run"),
        ranks.unwrap_or_default(),
        arguments.output.display()
    ));
    Ok(())
}
