//! The first screen: the run, where its time goes, and what to try next.

use super::escape::text;
use super::rows::Shown;
use crate::roofline::model::Placed;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::view::figures::{Figures, UNKNOWN};
use hpc_timer_data::view::style::{Style, grouped};
use hpc_timer_data::{Profile, Stats};
use serde_json::{Value, json};

/// A path's name in the summary has at most this many characters, unless its last region is longer.
const ROOM_FOR_PATHS: usize = 56;

pub fn summary(
    profile: &Profile,
    figures: &Figures<'_>,
    shown: &Shown,
    placed: &[Placed<'_>],
) -> Value {
    let recorded: &IndexedProfile = profile.indexed();
    let (data, [usage, settings]) = (&recorded.data, figures.facts());
    let top = |(path, nanoseconds, [name, share, remark]): (Option<usize>, f64, [String; 3])| {
        let region =
            path.and_then(|at| shown.regions.iter().find(|it| it.0 == data.paths[at].region));
        let advice = region.map(|(region, stats)| {
            advice(recorded, *region, stats, placed.iter().find(|it| it.region == *region))
        });
        let time: String = Style::default().time(nanoseconds as u128);
        json!({
            "path": path,
            "name": name,
            "nanoseconds": nanoseconds,
            "time": if share == UNKNOWN { UNKNOWN } else { &time },
            "share": share,
            "remark": remark,
            "advice": advice,
        })
    };
    let hidden: usize = data.paths.len() - shown.paths.len();
    let cut = (hidden > 0).then(|| {
        format!("the {} shortest call paths are not on this page.", grouped(hidden as u64))
    });
    let never_ran = (!data.never_ran.is_empty()).then(|| {
        format!(
            "never ran: {}.",
            crate::output::listed(data.never_ran.iter().map(|it| it.tagged(&it.name)))
        )
    });
    let machine = [&data.run.cpu, &data.run.host].into_iter().flatten().map(|it| text(it));
    let warning: Option<String> = figures.warning();
    let notes = profile.notes().into_iter().filter(|it| Some(it) != warning.as_ref());
    json!({
        "program": text(&data.run.title()),
        "arguments": text(&data.run.arguments.join(" ")),
        "usage": usage[1..],
        "settings": settings.into_iter().chain(machine).collect::<Value>(),
        "top": figures.summary(ROOM_FOR_PATHS).into_iter().map(top).collect::<Value>(),
        "warning": warning.as_deref().map(text),
        "notes": notes.chain(cut).chain(never_ran).map(|it| text(&it)).collect::<Value>(),
    })
}

/// What to try next for a region with much time of its own. The summary's remark has given the figures.
fn advice(
    profile: &IndexedProfile,
    region: usize,
    stats: &Stats,
    placed: Option<&Placed<'_>>,
) -> String {
    let data = &profile.data;
    let over_ranks = data.regions[region].over_ranks.filter(|it| it.ranks > 1 && it.mean_ns() > 0);
    let is_uneven: bool = over_ranks.is_some_and(|it| it.max_ns as f64 > 1.2 * it.mean_ns() as f64);
    let of_self = |name: &str| {
        let count = stats.counter(name).filter(|_| !stats.is_open())?;
        Some(count.exclusive() as f64 / stats.exclusive().as_nanos().max(1) as f64)
    };
    let overhead: f64 = stats.overhead().as_secs_f64() / stats.inclusive().as_secs_f64();
    let has_children: bool =
        profile.index().paths_of[region].iter().any(|&it| !profile.index().children[it].is_empty());
    let all_ranks: u64 = data.run.several_ranks().map_or(0, |ranks| ranks.wall.ranks);
    let is_on_some_ranks: bool =
        data.regions[region].over_ranks.is_some_and(|it| it.ranks < all_ranks);
    if data.regions[region].is_mpi() {
        "Often a wait for another rank: the heat map or a trace shows which.".to_owned()
    } else if stats.is_unknown() {
        "Prune the probes, or raise the budget.".to_owned()
    } else if overhead > 0.25 {
        "To cut the timer's share, filter it out or set a budget.".to_owned()
    } else if is_on_some_ranks {
        "See whether the other ranks wait for it.".to_owned()
    } else if is_uneven {
        "Even out the ranks' work.".to_owned()
    } else if stats.efficiency().is_some_and(|it| it < 0.8) {
        "Even out its workers' tasks, or make them larger.".to_owned()
    } else if of_self("system-time") > Some(0.5) {
        "Mostly system time: reuse buffers, and look for system calls.".to_owned()
    } else if stats.waiting().is_none() && of_self("cpu-time").is_some_and(|share| share < 0.5) {
        "See whether it sleeps, blocks, or shares its core.".to_owned()
    } else if let Some(placed) = placed {
        let next: &str = match placed.bound {
            _ if placed.reached < 0.1 => "check its order of access",
            Some(_) if placed.reached > 0.4 => "move fewer bytes",
            None if placed.reached > 0.6 => "there is little left to gain",
            Some(_) => "try more regular accesses",
            None => "try blocking and wider vectors",
        };
        format!(
            "At {:.1}% of its roof ({}): {next}.",
            100.0 * placed.reached,
            text(placed.bound_name())
        )
    } else if data.sampling.is_some() {
        "Its panel has its functions and lines.".to_owned()
    } else if has_children && stats.waiting().is_none() {
        "This time is in none of its children: add regions to split it.".to_owned()
    } else if stats.flop_rate() > Some(0.0) {
        "Give --machine to see how good its rate is.".to_owned()
    } else if let Some(caller) = main_caller(profile, region) {
        format!("Longest under {caller}: start there.")
    } else {
        "To see inside it, set HPC_TIMER_SAMPLE=on.".to_owned()
    }
}

/// Names the region's main caller. `None` unless it has several callers.
fn main_caller(profile: &IndexedProfile, region: usize) -> Option<String> {
    let (paths, own) = (&profile.data.paths, &profile.index().paths_of[region]);
    let longest: &usize =
        own.iter().max_by_key(|&&at| paths[at].exclusive_ns).filter(|_| own.len() > 1)?;
    Some(text(&profile.label(paths[paths[*longest].parent?].region)))
}
