//! The `hpc-timer` command: all that happens after a run. Each subcommand is a module, with its
//! `Arguments` and a `run`.

mod auto;
mod call_paths;
mod counters;
mod diff;
mod execution;
mod export;
mod histogram;
mod html;
mod input;
mod instrument;
#[cfg(unix)]
mod interrupt;
mod machine;
mod merge;
mod output;
mod percent;
mod project;
mod prune;
mod replay;
mod report;
mod resolve;
mod roofline;
mod scaling;
mod score;
mod subject;
mod svg;
mod symbols;
mod table;
mod trace;
mod waits;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use std::process::ExitCode;

/// Reads, merges, compares, models and exports the profiles and traces that hpc-timer saves.
#[derive(Parser)]
#[command(
    name = "hpc-timer",
    version,
    max_term_width = 100,
    after_help = "\
A program saves its profile when HPC_TIMER_OUT names a file. Wherever a command takes profiles, it
takes files or folders.

Examples:
  hpc-timer auto -- run --release
  HPC_TIMER_OUT=run.json cargo run --release --features hpc-timer/enabled
  hpc-timer report run.json
  hpc-timer diff before/ after/ --fail-above 5%

Exit status: 0 for success, 1 for a regression under --fail-above, 2 for an error. `auto` passes on
that of the program."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Report(report::Arguments),
    Html(html::Arguments),
    Table(table::Arguments),
    Waits(waits::Arguments),
    Replay(Box<replay::Arguments>),
    Merge(merge::Arguments),
    Resolve(resolve::Arguments),
    Diff(diff::Arguments),
    Scaling(scaling::Arguments),
    Machine(machine::Arguments),
    Roofline(roofline::Arguments),
    Counters(counters::Arguments),
    Prune(prune::Arguments),
    Score(score::Arguments),
    Export(export::Arguments),
    Auto(auto::Arguments),
    Instrument(instrument::Arguments),
    /// Prints a shell's completion script
    #[command(after_help = "Example:\n  source <(hpc-timer completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script: Vec<u8> = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "hpc-timer", &mut script);
    output::print(&String::from_utf8(script)?)
}

fn run(command: Command) -> Result<ExitCode> {
    #[cfg(unix)]
    anyhow::Context::context(interrupt::remove_drafts_on_signals(), "cannot watch for signals")?;
    match command {
        Command::Auto(arguments) => return auto::run(&arguments),
        Command::Diff(arguments) => return diff::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Html(arguments) => html::run(&arguments),
        Command::Table(arguments) => table::run(&arguments),
        Command::Waits(arguments) => waits::run(&arguments),
        Command::Replay(arguments) => replay::run(&arguments),
        Command::Merge(arguments) => merge::run(&arguments),
        Command::Resolve(arguments) => resolve::run(&arguments),
        Command::Scaling(arguments) => scaling::run(&arguments),
        Command::Machine(arguments) => machine::run(&arguments),
        Command::Roofline(arguments) => roofline::run(&arguments),
        Command::Counters(arguments) => counters::run(&arguments),
        Command::Prune(arguments) => prune::run(&arguments),
        Command::Score(arguments) => score::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Instrument(arguments) => instrument::run(&arguments),
        Command::Completions { shell } => completions(shell),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let outcome: Result<ExitCode> = match auto::launcher::is_called() {
        true => auto::launcher::run(),
        false => run(Arguments::parse().command),
    };
    outcome.unwrap_or_else(|error| {
        output::warn(&format!("{error:#}"));
        ExitCode::from(2)
    })
}
