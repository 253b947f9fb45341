//! `hpc-timer waits`: who waited, and who caused it.
//!
//! `states` finds the waits. `delays` follows each to its causes, by comparing what two threads were
//! `busy` with, and `critical_path` walks back along them. An `analysis` adds all that up.

mod analysis;
mod busy;
mod critical_path;
mod delays;
mod efficiency;
mod json;
mod overlay;
mod states;
mod text;

pub use overlay::{Overlay, ShownCause, ShownStretch, ShownWait};

use crate::execution::Execution;
use crate::trace::Job;
use crate::{output, replay};
use analysis::Analysis;
use anyhow::Result;
use delays::Delays;
use efficiency::Efficiency;
use hpc_timer_data::view::style::Style;
use states::States;
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Finds who waited in a traced run, who caused it, and the critical path
#[derive(clap::Args)]
#[command(after_help = "\
A run records a trace with HPC_TIMER_TRACE=DIR. Its MPI calls are in it if it was built with the
feature hpc-timer/mpi. A run with threads and no MPI has a critical path too.

Examples:
  hpc-timer waits trace
  hpc-timer waits trace --by-rank --top 40
  hpc-timer waits trace --json")]
pub struct Arguments {
    /// The traces of one run, or their folder
    #[arg(required = true, value_name = "TRACE")]
    inputs: Vec<PathBuf>,
    /// Give each rank's waiting a row of its own
    #[arg(long)]
    by_rank: bool,
    /// The most rows in a table [default: 10, of those above 0.5%]
    #[arg(long, value_name = "COUNT")]
    top: Option<NonZeroUsize>,
    /// Print every figure as JSON instead
    #[arg(long, conflicts_with_all = ["by_rank", "top"])]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let job = Job::open_whole(&arguments.inputs, "the search for waits")?;
    let run = Execution::load(&job)?;
    // The replay comes first, so that its memory is free again before the waits need theirs.
    let ideal: Option<Result<f64>> =
        (run.has_mpi() && run.reliability.defects().is_empty()).then(|| replay::ideal_length(&run));
    let efficiency: Option<Efficiency> =
        Efficiency::of(&run, ideal.as_ref().and_then(|it| it.as_ref().ok().copied()));
    let states = States::find(&run);
    let analysis = Analysis::new(&job, &run, &states, &mut Delays::new(&run, &states));
    let mut notes: Vec<String> = analysis.notes(Style::for_locale());
    notes.extend(
        ideal
            .and_then(Result::err)
            .map(|cause| format!("serialisation and transfer are unknown, since {cause}")),
    );
    if arguments.json {
        analysis.incompleteness().iter().for_each(|it| output::warn(it));
        return output::print_json(&json::of(&analysis, efficiency.as_ref(), notes));
    }
    let (by_rank, top) = (arguments.by_rank, arguments.top.map(usize::from));
    text::Text { analysis: &analysis, style: output::style(), by_rank, top }
        .print(efficiency.as_ref(), notes)
}
