//! `hpc-timer score`. The sizes here are those of `docs/trace-format.md`.

use crate::output;
use crate::subject::Subject;
use anyhow::Result;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::{Calls, Data, Grouping, Path, Region};
use hpc_timer_data::view::style::{Paint, grouped, size};
use hpc_timer_data::view::table::{Column, Table};
use std::path::PathBuf;

/// Predicts the size of a trace from a profile, and gives the filter that makes it fit
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer score run.json
  hpc-timer score run.json --fit 200MB")]
pub struct Arguments {
    /// Profiles, or folders of them
    #[arg(required = true, value_name = "PROFILE")]
    inputs: Vec<PathBuf>,
    /// The size that the trace of all ranks should stay under
    #[arg(long, visible_alias = "size", default_value = "10GB", value_parser = bytes, value_name = "SIZE")]
    fit: u64,
}

fn bytes(text: &str) -> Result<u64, &'static str> {
    hpc_timer_data::units::size(text).ok_or("it takes a size, such as 200MB or 2GB")
}

/// The prediction is good to about this much, so a filter aims that far under the size.
const MARGIN: f64 = 1.2;
const MOST_ROWS: usize = 15;

/// What a number takes in the trace, if it shares its first unit with so many other bits.
fn number_bytes(value: f64, other_bits: u32) -> f64 {
    2.0 * ((value.max(1.0).log2().floor() + 1.0 + f64::from(other_bits)) / 15.0).ceil()
}

/// The bytes of the events that one MPI call adds to those of its region. The end of a request is
/// counted with the call that began it.
fn mpi_bytes(call: &str) -> f64 {
    let call: String = call.to_lowercase();
    let count = |words: &[&str]| words.iter().filter(|it| call.contains(**it)).count();
    let is_non_blocking: bool = call.starts_with("mpi_i");
    let without_events =
        ["wait", "test", "probe", "comm", "cart", "graph", "request", "buffer", "_init"];
    match count(&["send", "recv"]) {
        0 if call.ends_with("_probe") || call.ends_with("_mprobe") => 20.0,
        _ if count(&without_events) > 0 => 0.0,
        0 if is_non_blocking => 37.0,
        0 => 19.0,
        _ if is_non_blocking => 27.0,
        messages => 20.0 * messages as f64,
    }
}

struct Predictor<'a> {
    profile: &'a IndexedProfile,
    ticks_per_ns: f64,
}

impl Predictor<'_> {
    fn data(&self) -> &Data {
        &self.profile.data
    }

    /// The bytes of the time between two events in the path itself, or at the top level.
    fn gap_bytes(&self, path: Option<usize>, other_bits: u32) -> f64 {
        let (index, paths) = (self.profile.index(), &self.data().paths);
        let children: &[usize] = path.map_or(&index.roots, |at| &index.children[at]);
        let inner =
            |part: fn(&Path) -> f64| children.iter().map(|&it| part(&paths[it])).sum::<f64>();
        let (calls, own_ns) = match path.map(|at| &paths[at]) {
            Some(path) => (
                path.calls() as f64,
                (path.parallel.filter(|it| it.capacity_ns > 0))
                    .map_or(path.exclusive_ns, |it| it.capacity_ns - it.busy_ns)
                    as f64,
            ),
            None => (
                1.0,
                self.data().run.wall_ns as f64 - inner(|it| it.inclusive_ns(Grouping::Path) as f64),
            ),
        };
        let gaps: f64 = calls + inner(|it| it.calls() as f64);
        let bytes: f64 = number_bytes(own_ns / gaps * self.ticks_per_ns, other_bits);
        // A long mean may come from all the gaps, or from one of them.
        if gaps > calls { bytes.midpoint(2.0) } else { bytes }
    }

    /// Of all the path's calls.
    fn path_bytes(&self, at: usize) -> f64 {
        let path: &Path = &self.data().paths[at];
        let is_leaf: bool =
            self.profile.index().children[at].is_empty() && path.recursive_calls == 0;
        let exit: f64 = match path.outermost.durations.as_ref().filter(|_| is_leaf) {
            Some(durations) => {
                let each = |&(ns, calls): &(u64, u64)| {
                    number_bytes(ns as f64 * self.ticks_per_ns, 2) * calls as f64
                };
                let calls: f64 = durations.histogram.iter().map(|bucket| bucket.1 as f64).sum();
                durations.histogram.iter().map(each).sum::<f64>() / calls.max(1.0)
            }
            None => self.gap_bytes(Some(at), 2),
        };
        let node: f64 = if self.data().paths.len() < 8192 { 2.0 } else { 3.0 };
        let region = &self.data().regions[path.region];
        let of_mpi: f64 = if region.is_mpi() { mpi_bytes(&region.name) } else { 0.0 };
        let work: f64 = if has_varying_work(&path.outermost) { 8.0 } else { 0.0 };
        path.calls() as f64
            * (node
                + self.gap_bytes(path.parent, 0)
                + exit
                + work
                + of_mpi
                + self.count_bytes(path))
    }

    /// Both of a call's events carry every value that its thread reads.
    fn count_bytes(&self, path: &Path) -> f64 {
        let names: &[String] = &self.data().run.counters;
        let large = |it: &hpc_timer_data::profile::data::Counter| {
            number_bytes(it.exclusive as f64 / path.calls().max(1) as f64, 0) - 2.0
        };
        match hpc_timer_counters::Plan::slots_for(names) {
            0 => 0.0,
            slots => 4.0 * (1 + slots) as f64 + path.counters.values().map(large).sum::<f64>(),
        }
    }

    /// The bytes of the status and the definitions. Each definition is in the file twice.
    fn fixed_bytes(&self) -> f64 {
        let Data { run, threads, regions, paths, .. } = self.data();
        let key = |region: &Region| region.skip_key.as_ref().map_or(0, |key| 14 + key.len());
        let names: usize =
            regions.iter().map(|it| 65 + it.name.len() + it.file.len() + key(it)).sum();
        let nodes = |path: &Path| {
            let threads: f64 = path.threads.iter().map(|share| share.thread_count() as f64).sum();
            let has_state: bool = path.on_workers || path.parallel.is_some();
            threads
                * (30.0 * (1 + path.folded_callers.len()) as f64
                    + if has_state { 35.0 } else { 0.0 })
        };
        let of_threads: f64 = threads.iter().map(|it| 210.0 * it.count as f64).sum::<f64>()
            + paths.iter().map(nodes).sum::<f64>();
        let of_process = (1800 + names + 25 * paths.len()) as f64;
        2.0 * (of_process * run.processes as f64 + of_threads * run.runs() as f64)
    }
}

/// Only the sum is known. Equal amounts would divide it evenly.
fn has_varying_work(calls: &Calls) -> bool {
    calls.work().into_iter().flatten().any(|work| (work.amount / calls.count as f64).fract() != 0.0)
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let run = Subject::read(&arguments.inputs, None)?.warned();
    let (profile, style, runs) =
        (run.profile.indexed(), output::style(), run.facts().runs() as f64);
    let tick_ps: u64 = run.facts().probe.and_then(|it| it.tick_ps).unwrap_or(400).max(1);
    let predictor = Predictor { profile, ticks_per_ns: 1e3 / tick_ps as f64 };
    let of_region = |region: usize| {
        profile.index().paths_of[region].iter().map(|&at| predictor.path_bytes(at)).sum::<f64>()
    };
    let mut regions: Vec<_> = profile
        .flat_stats()
        .into_iter()
        .map(|(at, stats)| (at, stats, of_region(at) / runs))
        .collect();
    regions.sort_by(|a, b| b.2.total_cmp(&a.2));
    let fixed: f64 = predictor.fixed_bytes() / runs;
    let total: f64 = fixed + regions.iter().map(|it| it.2).sum::<f64>();

    let (mut rest, mut left_out) = (total, Vec::new());
    for (region, _, bytes) in &regions {
        if MARGIN * rest > arguments.fit as f64 {
            rest -= bytes;
            left_out.push(*region);
        }
    }
    let columns = ["calls", "mean", "size", "%"].map(|title| Column::figure(title, 0));
    let mut table = Table::new("in the trace", &[&columns, &[Column::text("")]]);
    for (at, (region, stats, bytes)) in regions.iter().enumerate().take(MOST_ROWS) {
        let cells: Vec<String> = vec![
            grouped((stats.calls() as f64 / runs) as u64),
            stats.mean().map_or(style.dash(), |it| style.time(it.as_nanos())),
            size(*bytes as u128),
            format!("{:.1}", 100.0 * bytes / total),
            if at < left_out.len() { "leave out" } else { "" }.to_owned(),
        ];
        table.row("", style.escape(&profile.label(*region)), cells, Paint::Plain);
    }
    if regions.len() > MOST_ROWS {
        table.row("", format!("{} more", regions.len() - MOST_ROWS), Vec::new(), Paint::Dim);
    }

    let fit: String = size(arguments.fit.into());
    let advice: String = match left_out[..] {
        [] => format!("That fits in {fit}."),
        _ if MARGIN * rest > arguments.fit as f64 => {
            format!("No filter is sure to fit it in {fit}.")
        }
        _ => format!(
            "To fit in {fit}, this filter leaves about {}:\n\n{}",
            size(rest as u128),
            hpc_timer_data::view::filter_without(profile, &left_out, style)
        ),
    };
    let predicted: String =
        format!("A trace of this run would take about {}, without marks.", size(total as u128));
    output::print(&format!("{}\n\n{predicted}\n{advice}\n", table.lines(style).join("\n")))
}
