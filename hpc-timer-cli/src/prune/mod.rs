//! `hpc-timer prune`: from a pilot run to the list for `HPC_TIMER_SKIP`.

mod choice;
mod entry;
mod list;
mod pilot;
mod summary;

use crate::output;
use crate::percent::percentage;
use crate::subject::Subject;
use anyhow::{Result, ensure};
use choice::{Choice, IsFixed};
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::Run;
use list::List;
use std::path::{Path, PathBuf};

/// Chooses the probes to compile out, so that the rest fit a budget
///
/// Build with HPC_TIMER_SKIP naming the list, and those probes are gone from the machine code. Their
/// time goes to their callers. If the run was itself built with a list, the new list extends that one.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  hpc-timer prune run.json --budget 2% -o timers.skip
  HPC_TIMER_SKIP=timers.skip cargo run --release --features hpc-timer/enabled")]
pub struct Arguments {
    /// Profiles of a release build, or folders of them
    #[arg(required = true, value_name = "PROFILE")]
    inputs: Vec<PathBuf>,
    /// How much the probes that stay may slow the program
    #[arg(long, default_value = "2%", value_parser = percentage, value_name = "PERCENT")]
    budget: f64,
    /// The list to write
    #[arg(short, long, value_name = "LIST")]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let file: &Path = &arguments.output;
    output::check_writable(file)?;
    let profile: Profile = Subject::read(&arguments.inputs, Some(file))?.warned().profile;
    let pruned: Pruned = prune(&profile, arguments.budget, file, &|_| false)?;
    if output::is_stdout(file) {
        output::warn(&pruned.outcome);
        return Ok(());
    }
    let lines = pruned.table.into_iter().chain([pruned.outcome]);
    let advice: Option<String> = (pruned.entries > 0).then(|| summary::how_to_build(file));
    output::print(&(lines.chain(advice).collect::<Vec<String>>().join("\n") + "\n"))
}

/// What [`prune`] did. The texts are ready to print.
pub struct Pruned {
    /// How many entries the list has now, with those of an earlier list.
    pub entries: usize,
    /// The dearest of the probes that were dropped, and then an empty line. It is empty if none was.
    pub table: Vec<String>,
    /// One line that says how many probes were dropped, and what overhead to expect.
    pub outcome: String,
}

/// Writes to `file` the list that brings the probes of this run within `budget_percent`, and prints
/// any warnings. If the run was built with a list, `file` gets that list's lines too.
pub fn prune(
    profile: &Profile,
    budget_percent: f64,
    file: &Path,
    is_fixed: IsFixed<'_>,
) -> Result<Pruned> {
    let profile = profile.indexed();
    ensure!(
        !profile.data.paths.is_empty() || !profile.data.run.skip_lists.is_empty(),
        "no probe ran in this profile, so there is nothing to choose from"
    );
    let mut list = List::to_extend(&profile.data.run, file)?;
    let choice = Choice::new(profile, budget_percent / 100.0, is_fixed);
    list.add(&entry::lines(profile, &choice)?, &profile.data.run.program, budget_percent);
    output::write(file, |out| out.write_all(list.text().as_bytes()))?;

    warn_of_settings(&profile.data.run);
    summary::lost_links(profile, &choice).iter().for_each(|warning| output::warn(warning));
    if choice.kept.is_empty() && !choice.dropped.is_empty() {
        output::warn(
            "no probe that ran is left, so the program will print no report. Time a function that \
             runs less often, such as `main`",
        );
    }
    Ok(Pruned {
        entries: list.entries(),
        table: summary::table(profile, &choice),
        outcome: summary::outcome(&choice, list.entries()),
    })
}

/// The most that a run's probes cost with every call timed, as percentages of its work.
pub struct Overhead {
    pub fixed_percent: f64,
    pub others_percent: f64,
}

pub fn overhead(profile: &Profile, is_fixed: IsFixed<'_>) -> Overhead {
    let all = Choice::new(profile.indexed(), f64::INFINITY, is_fixed);
    let fixed_percent: f64 = 100.0 * all.fixed_overhead();
    Overhead { fixed_percent, others_percent: 100.0 * all.overhead() - fixed_percent }
}

fn warn_of_settings(run: &Run) {
    if run.build_profile != "release" {
        output::warn(
            "the run is of a debug build, in which probes seem cheap beside the work. For a release \
             build, prune a run of that",
        );
    }
    if let Some(filter) = &run.filter {
        output::warn(&format!(
            "the run had the filter {filter}. The probes that it hid were not counted, and stay in"
        ));
    }
}
