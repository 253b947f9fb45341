//! The facts of the run, above the tables.

use super::overhead;
use super::style::{Paint, Style, counted, flow, size};
use crate::profile::IndexedProfile;
use crate::profile::data::Run;

pub(super) fn header(
    profile: &IndexedProfile,
    style: Style,
    without_overhead: bool,
) -> Vec<String> {
    let [usage, setting] = facts(profile, style, without_overhead);
    let lines = |facts: &[String], paint: Paint| {
        let lines = flow(facts.iter().map(String::as_str), style.pick(" · ", " | "), style.width);
        lines.into_iter().map(move |line| style.paint(paint, &line))
    };
    lines(&usage, Paint::Bold).chain(lines(&setting, Paint::Plain)).collect()
}

/// The header's two lines as lists of phrases: the program with its use of the machine, and its
/// settings.
pub(super) fn facts(
    profile: &IndexedProfile,
    style: Style,
    without_overhead: bool,
) -> [Vec<String>; 2] {
    let run: &Run = &profile.data.run;
    let time = |nanoseconds: Option<u128>, kind: &str| -> String {
        nanoseconds
            .map_or(format!("{kind} time unknown"), |it| format!("{} {kind}", style.time(it)))
    };
    let threads: u64 = profile.data.threads.iter().map(|it| it.count).fold(0, u64::saturating_add);
    let memory = |bytes: u64| {
        format!(
            "{} peak memory{}",
            size(bytes.into()),
            if run.several_ranks().is_some() { " a rank" } else { "" }
        )
    };
    let usage: Vec<String> = [
        Some(style.escape(&run.title())),
        processes(run),
        Some(time(Some(run.several_ranks().map_or(run.wall_ns, |it| it.wall.slowest_ns)), "wall")),
        Some(time(run.user_ns, "user")),
        Some(time(run.system_ns, "system")),
        Some(run.peak_memory_bytes.map_or("peak memory unknown".to_owned(), memory)),
    ]
    .into_iter()
    .flatten()
    .collect();
    let setting: Vec<String> = [counted(threads, "thread"), format!("clock: {}", run.clock)]
        .into_iter()
        .chain(overhead::whole(&profile.data, without_overhead))
        .chain(run.budget.iter().map(|budget| format!("budget {budget}")))
        .chain(profile.data.sampling.iter().map(|it| format!("sampled at {} Hz", it.rate_hz)))
        .chain(run.filter.iter().map(|filter| format!("filter {filter}")))
        .chain(run.compiled_out().map(|lists| format!("probes compiled out: {lists}")))
        .chain((run.build_profile == "debug").then(|| "debug build".to_owned()))
        .chain(run.note_on_builds().map(|_| "debug and release builds".to_owned()))
        .chain(run.metadata.iter().map(|(key, value)| format!("{key} = {value}")))
        .chain(overhead::setup(run, style))
        .map(|fact| style.escape(&fact))
        .collect();
    [usage, setting]
}

fn processes(run: &Run) -> Option<String> {
    let of_job = |part: u64| run.job_size.filter(|&size| u64::from(size) > part);
    let ranks: Option<String> = match (run.several_ranks(), run.rank) {
        (Some(ranks), _) => Some(match of_job(ranks.count()) {
            Some(size) => format!("sum of {} of {size} ranks", ranks.count()),
            None => format!("sum of {}", counted(ranks.count(), "rank")),
        }),
        (None, Some(rank)) => Some(match of_job(1) {
            Some(size) => format!("rank {rank} of {size}"),
            None => format!("rank {rank}"),
        }),
        (None, None) => None,
    };
    match (ranks, run.runs()) {
        (ranks, 1) => ranks,
        (Some(ranks), runs) => Some(format!("{ranks}, over {runs} runs")),
        (None, runs) => Some(format!("sum of {runs} processes")),
    }
}
