//! How each call path's time varies over ranks, and what that says of the job.

use super::outline::fill;
use super::page::Page;
use super::style::{Style, grouped};
use super::table::{Column, Table};
use crate::profile::data::Run;
use crate::profile::data::{MpiTimes, Ranks};

const COLUMNS: &[Column] = &[
    Column::figure("ranks", 0),
    Column::figure("min", 0),
    Column::figure("on rank", 0),
    Column::figure("mean", 0),
    Column::figure("max", 0),
    Column::figure("on rank", 0),
    Column::figure("max/mean", 1),
];
/// A note lists at most this many ranges of ranks.
const MOST_STRETCHES: usize = 20;

/// The table of ranks. `None` unless there are several.
pub(super) fn table(page: &Page<'_>) -> Option<Table> {
    let ranks: &Ranks = page.profile.data.run.several_ranks()?;
    let mut table = Table::new("time per rank", &[COLUMNS]);
    fill(&mut table, page, |at| {
        let (path, stats) = (&page.profile.data.paths[at], page.profile.path_stats(at));
        let time = |nanoseconds: u128| page.sum(&stats, nanoseconds, stats.is_estimate());
        let cells: Vec<String> = path.over_ranks.map_or_else(Vec::new, |it| {
            let ratio: f64 = it.max_ns as f64 / it.mean_ns() as f64;
            vec![
                format!("{} of {}", grouped(it.ranks), grouped(ranks.wall.ranks)),
                time(it.min_ns),
                it.min_rank.to_string(),
                time(it.mean_ns()),
                time(it.max_ns),
                it.max_rank.to_string(),
                if it.ranks > 1 && ratio.is_finite() && !stats.is_unknown() {
                    format!("{ratio:.2}")
                } else {
                    String::new()
                },
            ]
        });
        let name = page.label(path.region) + if stats.is_open() { " (open)" } else { "" };
        (name, cells)
    });
    table.text(
        "min, mean and max are over the ranks that ran the path, each with its threads summed",
    );
    if ranks.runs > 1 {
        table.text("each run of a rank counts by itself");
    }
    Some(table)
}

pub(super) fn notes(run: &Run, style: Style) -> Vec<String> {
    let Some(ranks) = run.ranks() else { return Vec::new() };
    missing(run, &ranks).into_iter().chain(efficiencies(&ranks, style)).collect()
}

fn missing(run: &Run, ranks: &Ranks) -> Option<String> {
    let size: u32 = run.job_size?;
    let gaps: Vec<[u32; 2]> = ranks.missing(size);
    let lacking: u64 = ranks.runs.saturating_mul(size.into()).saturating_sub(ranks.wall.ranks);
    let named: String = match gaps[..] {
        [] if lacking == 0 => return None,
        [] => {
            return Some(format!("{lacking} of the ranks' profiles are missing from these runs."));
        }
        [[first, last]] if first == last => format!("rank {first} of {size} is missing"),
        _ => format!("ranks {} of {size} are missing", stretches(&gaps)),
    };
    Some(match run.rank {
        None => format!("{named}, and every figure is without that work."),
        Some(rank) => format!(
            "this speaks for rank {rank} alone: {named}. For the whole job, set \
             HPC_TIMER_OUT=DIR/profile.json and run `hpc-timer report DIR`, or build with \
             hpc-timer's `mpi` feature."
        ),
    })
}

/// Writes ranges of ranks, as in `1, 4-7`. A long list is cut short with "and more".
pub fn stretches(all: &[[u32; 2]]) -> String {
    let text = |&[first, last]: &[u32; 2]| match first == last {
        true => first.to_string(),
        false => format!("{first}-{last}"),
    };
    let rest = (all.len() > MOST_STRETCHES).then(|| "and more".to_owned());
    all.iter().take(MOST_STRETCHES).map(text).chain(rest).collect::<Vec<String>>().join(", ")
}

/// A note with the parallel efficiency and its two factors, as the POP Centre of Excellence defines
/// them.
fn efficiencies(ranks: &Ranks, style: Style) -> Option<String> {
    let MpiTimes { span_ns: span, outside_ns: outside } = ranks.mpi?;
    let mean_ns: f64 = outside.mean_ns() as f64 * ranks.runs as f64;
    let balance: f64 = mean_ns / outside.slowest_ns as f64;
    let communication: f64 = outside.slowest_ns as f64 / span.slowest_ns as f64;
    (ranks.count() > 1 && (balance * communication).is_finite()).then(|| {
        format!(
            "parallel efficiency {:.0}% = load balance {:.0}% {} communication efficiency {:.0}%. \
             The slowest is rank {}, with {} outside MPI against a mean of {}.",
            100.0 * balance * communication,
            100.0 * balance,
            style.pick("×", "x"),
            100.0 * communication,
            outside.max_rank,
            style.time(outside.max_ns),
            style.time(outside.mean_ns()),
        )
    })
}
