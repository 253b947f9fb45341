//! `hpc-timer machine`.

mod caches;
pub mod file;
mod kernels;
mod measure;

use crate::output;
use anyhow::Result;
use file::{Ceiling, Level, Machine};
use hpc_timer_data::view::style::{Paint, three_digits};
use hpc_timer_data::view::table::{Column, Table};
use kernels::{InstructionSet, Traffic};
use measure::Bench;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

/// Measures this machine's ceilings, for `roofline`
///
/// Peak FLOP/s in f64 and f32, and the bandwidth of each cache level and of memory, with one thread
/// and with all. Run it on an idle compute node.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer machine
  srun --exclusive hpc-timer machine -o node.json")]
pub struct Arguments {
    /// The file to write
    #[arg(short, long, default_value = "machine.json", value_name = "OUT")]
    output: PathBuf,
    /// How many threads are "all" [default: as many as this process may use]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// About how long to measure
    #[arg(long, default_value_t = 12, value_parser = clap::value_parser!(u16).range(1..))]
    seconds: u16,
}

/// Each ceiling is measured this often, seconds apart, since a busy spell can outlast one measurement.
const ROUNDS: usize = 3;

pub fn run(arguments: &Arguments) -> Result<()> {
    output::check_writable(&arguments.output)?;
    if cfg!(debug_assertions) {
        output::warn("this is a debug build, whose ceilings are far too low: build with --release");
    }
    let available: usize = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let threads: usize = arguments.threads.map_or(available, usize::from);
    let machine: Machine = measure(threads, Duration::from_secs(arguments.seconds.into()));
    output::write(&arguments.output, |out| {
        serde_json::to_writer_pretty(&mut *out, &machine)?;
        writeln!(out)
    })?;
    if output::is_stdout(&arguments.output) {
        return Ok(());
    }
    let cpu: &str = machine.cpu.as_deref().unwrap_or("an unknown processor");
    let mut notes: Vec<String> = vec![format!(
        "{cpu}, with {}. Saved in {}.",
        machine.instructions,
        arguments.output.display()
    )];
    if machine.levels.len() == 1 {
        notes.push(
            "this system does not tell its caches' sizes, so only memory was measured.".to_owned(),
        );
    }
    output::print_page(&[table(&machine)], &notes)
}

fn measure(threads: usize, duration: Duration) -> Machine {
    let (set, caches) = (InstructionSet::widest(), caches::caches());
    let kernels: usize = 2 * ROUNDS * (2 + Traffic::ALL.len() * (caches.len() + 1));
    // The two precisions, and then the levels.
    let mut best: Vec<[f64; 2]> = vec![[0.0; 2]; 2 + caches.len() + 1];
    let progress = output::progress("measuring", (2 * ROUNDS * best.len()) as u64);
    for _ in 0..ROUNDS {
        for (at, rates) in best.iter_mut().enumerate() {
            for (rate, threads) in rates.iter_mut().zip([1, threads]) {
                let bench = Bench { set, threads, duration: duration / kernels as u32 };
                *rate = rate.max(match at.checked_sub(2) {
                    None => bench.flops_per_second(at == 1),
                    Some(level) => {
                        bench.bytes_per_second(caches::working_set(&caches, level, threads))
                    }
                });
                progress.inc(1);
            }
        }
    }
    let ceiling = |at: usize| Ceiling { one_thread: best[at][0], all_threads: best[at][1] };
    let level = |at: usize| Level {
        name: caches.get(at).map_or("memory".to_owned(), |it| format!("L{}", it.level)),
        size_bytes: caches.get(at).map(|it| it.bytes as u64),
        bytes: ceiling(2 + at),
    };
    Machine {
        format: file::FORMAT.to_owned(),
        version: file::VERSION,
        cpu: hpc_timer_counters::processor_model(),
        instructions: set.name.to_owned(),
        threads: threads as u64,
        f64_flops: ceiling(0),
        f32_flops: ceiling(1),
        levels: (0..=caches.len()).map(level).collect(),
    }
}

fn table(machine: &Machine) -> Table {
    let all = Column::named(format!("all {}", machine.threads));
    let mut table =
        Table::new("ceiling", &[&[Column::figure("1 thread", 0), all, Column::text("")]]);
    let mut row = |name: String, ceiling: Ceiling, unit: &str| {
        let [one, all] = [ceiling.one_thread, ceiling.all_threads].map(|it| three_digits(it / 1e9));
        table.row("", name, vec![one, all, unit.to_owned()], Paint::Plain);
    };
    row("f64".to_owned(), machine.f64_flops, "GFLOP/s");
    row("f32".to_owned(), machine.f32_flops, "GFLOP/s");
    for level in &machine.levels {
        let size = level.size_bytes.map(|bytes| format!(", {} KiB", bytes >> 10));
        row(level.name.clone() + &size.unwrap_or_default(), level.bytes, "GB/s");
    }
    table
}
