//! `hpc-timer auto`: instruments a copy of a project, makes a pilot run, prunes, runs again and reports.

mod cargo_line;
mod copy;
pub mod launcher;
mod mirror;
mod own_probes;
mod passes;
mod places;
mod report;
mod runs;
mod stdin;

use crate::output::{self, warn};
use crate::percent::percentage;
use crate::project::paths::{fingerprint, shown};
use crate::project::workspace::Workspace;
use anyhow::{Context, Result, bail, ensure};
use cargo_config2::Config;
use cargo_line::{CargoLine, absolute};
use hpc_timer_data::view::style::counted;
use passes::Passes;
use places::Places;
use runs::{Run, Runs};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

/// Profiles a cargo project with no edit to it
///
/// It times every function in a copy of the workspace under target/, makes a pilot run, compiles out
/// the probes that cost too much, runs again with sampling and reports. So THE PROGRAM RUNS TWICE, with
/// the same input. Only one run's output is shown, and the exit status is that run's. The next `auto` with
/// the same options for cargo reuses the list of probes, and needs no pilot.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer auto -- run --release -- input.txt
  hpc-timer auto --budget 5% -o run.json -- bench -p solver
  hpc-timer auto --exclude src/kernels/gpu.rs -- test --release")]
pub struct Arguments {
    /// How much the probes that stay may slow the program
    #[arg(long, default_value = "2%", value_parser = budget, value_name = "PERCENT")]
    budget: f64,
    /// Where to save the profile [default: under target/hpc-timer]
    #[arg(short, long, value_name = "PROFILE")]
    output: Option<PathBuf>,
    /// Add no probes to this file or folder; may be repeated
    #[arg(long, value_name = "PATH")]
    exclude: Vec<PathBuf>,
    /// Make a new pilot run, even if there is a list to reuse
    #[arg(long)]
    fresh: bool,
    /// Cargo's arguments: run, test or bench, and what follows
    #[arg(last = true, required = true, value_name = "CARGO")]
    cargo: Vec<OsString>,
}

fn budget(text: &str) -> Result<f64, &'static str> {
    let percent: Option<f64> = percentage(text).ok().filter(|it| 0.0 < *it && *it < 100.0);
    percent.ok_or("it takes a percentage above 0 and below 100, such as 2%")
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let line = CargoLine::parse(&arguments.cargo)?;
    if let Some(file) = &arguments.output {
        ensure!(!output::is_stdout(file), "standard output is the program's: give -o a file");
        output::check_writable(file)?;
    }
    let excluded: Vec<PathBuf> =
        arguments.exclude.iter().map(|it| absolute(it)).collect::<Result<_>>()?;
    if let Some(path) = excluded.iter().find(|it| !it.exists()) {
        bail!("cannot exclude {}: there is no such file or folder", shown(path));
    }
    let manifest: PathBuf = line.manifest()?;
    let workspace = Workspace::of(&manifest, line.cargo())?;
    let config: Config = Config::load().context("cannot read cargo's configuration")?;
    let target: &Path = line.target_folder.as_ref().unwrap_or(&workspace.target_directory);
    let places = Places::claim(&workspace, absolute(target)?)?;

    let copy: copy::Summary = copy::update(&workspace, &line, &places, &excluded)?;
    warn(&format!(
        "added {} to a copy of {}, in {}",
        counted(copy.added_probes as u64, "probe"),
        counted(copy.packages as u64, "package"),
        shown(&places.project)
    ));
    let runs = Runs::new(&line, &config, &places)?;
    // The list begins as a copy of the user's own, so it is of no use once that has changed.
    let own_list: Option<Vec<u8>> = runs.setting("SKIP").and_then(|file| std::fs::read(file).ok());
    let purpose: String =
        fingerprint((line.fingerprint(), manifest, arguments.budget.to_bits(), own_list));
    let list: PathBuf = places.project.join(format!("{}-{purpose}.skip", line.subcommand));
    let has_list: bool = list.is_file() && !arguments.fresh;
    let mut passes =
        Passes { runs, list, budget_percent: arguments.budget, own_probes: copy.own_probes };
    let run: Run = if has_list { passes.with_earlier_list() } else { passes.with_pilot() }?;

    match run.profile {
        Some(profile) => {
            let default: PathBuf = places.project.join("profile.json");
            report::give(profile, &places.mirror, arguments.output.as_ref().unwrap_or(&default))?;
        }
        None if run.is_interrupted => {}
        None if run.has_started => warn(
            "there is no report: the program entered no timed function, or ended in a way that saves \
             no profile, such as SIGKILL or a crash",
        ),
        None if run.status.success() => warn("there is no report: cargo ran no program"),
        None => BUILD_FAILED.into_iter().for_each(warn),
    }
    Ok(exit_like(run.status))
}

const BUILD_FAILED: [&str; 3] = [
    "cargo failed on the instrumented copy, so nothing ran. Your files are as they were. If plain cargo \
     succeeds:",
    "- errors in your source come from a probe: give --exclude the file, or its package's folder",
    "- other errors come from the library, which needs Rust 1.88 and its dependencies from the registry",
];

fn exit_like(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        crate::interrupt::die_by(signal);
    }
    let code: i32 = status.code().unwrap_or(1);
    u8::try_from(code).map_or_else(|_| std::process::exit(code), ExitCode::from)
}
