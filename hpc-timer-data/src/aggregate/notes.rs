//! Puts what went wrong during recording into words.

use super::node::{Incident, Limits};
use super::symbols::{PathId, RegionId, Symbols};
use super::totals::{Children, PathTotals, Totals};
use super::work::Origin;
use crate::profile::data::Note;
use std::collections::BTreeMap;

/// One fault can repeat in thousands of regions. This many get a note each, and the rest share one.
const MOST_REGIONS: usize = 10;
/// A region whose guard is dropped at once has at least one call shorter than this, even on a busy
/// machine.
const EMPTY_NS: u64 = 50_000;

/// A test for a path whose figures may mislead, and the note that follows its region's name.
type Doubt = (fn(&PathTotals) -> bool, &'static str);

const DOUBTS: [Doubt; 4] = [
    (
        is_always_empty,
        "is always empty: its guard is dropped at once, as by `let _ = region!(...)`. Bind it to a \
         name, such as `_guard`, or use the block form",
    ),
    (
        |path| path.children.readopted_work.origins.contains(&Origin::Declared),
        "was adopted by a call of itself on another thread, so its parent is ambiguous. The work \
         of both is added, which is too much if that was recursion: name the parent with `parent =`",
    ),
    (
        has_mixed_work,
        "declares work in some calls and leaves it to its workers in others. The workers' is left \
         out of its figures, which are therefore too low",
    ),
    (
        |path| {
            path.children.on_other_threads
                && path.figures.parallel.is_none()
                && path.figures.calls() > 0
        },
        "has no efficiency, because it is unknown which of its calls its workers ran under: name \
         the parent with `parent =`",
    ),
];

/// Writes the notes for a profile. `regions` gives each region's index in that profile.
pub(super) fn notes(
    totals: &Totals,
    symbols: &Symbols,
    regions: &BTreeMap<RegionId, usize>,
    limits: Limits,
) -> Vec<Note> {
    let region_of = |path: PathId| regions.get(&symbols.path(path)?.region).copied();
    let mut notes: Vec<Note> = Vec::new();
    for incident in Incident::ALL {
        let counts = totals.incidents.iter().filter(|((kind, _), _)| *kind == incident);
        let counts = counts.map(|(&(_, path), &count)| (region_of(path), Some(count)));
        let text: String = describe(incident, limits);
        match incident {
            Incident::ClockSteppedBack | Incident::TooDeep | Incident::TooManyPaths => {
                notes.extend(counts.map(|(_, count)| Note {
                    region: None,
                    text: text.clone(),
                    count,
                }));
            }
            _ => notes.extend(per_region(counts, &text)),
        }
    }

    for (applies, text) in DOUBTS {
        let paths = totals.paths.iter().filter(|(_, path)| applies(path));
        notes.extend(per_region(paths.map(|(&path, _)| (region_of(path), None)), text));
    }
    let overflows = regions.iter().filter(|(region, _)| symbols.overflows.contains(region));
    let text = format!("stands for all tags past the limit of {} for one name", limits.tags);
    notes.extend(per_region(overflows.map(|(_, &place)| (Some(place), None)), &text));
    if !totals.unscheduled.is_empty() {
        let names: Vec<&str> = totals.unscheduled.iter().map(String::as_str).collect();
        notes.push(Note::plain(&format!(
            "never scheduled on the PMU during some regions, which therefore have no count: {}. \
             Other events held the counters; ask for fewer, or time longer regions",
            names.join(", ")
        )));
    }
    if totals.paths.values().any(|path| path.figures.shares_self_time) {
        notes.push(Note::plain(
            "some regions call each other in a circle, too often to time within the budget. Only the sum \
             of their self times is known, and it was shared out by their numbers of calls",
        ));
    }
    if totals.torn {
        let text = "a thread stood still in the middle of a probe, so one of its rows may be off by a call";
        notes.push(Note::plain(text));
    }
    notes
}

fn has_mixed_work(path: &PathTotals) -> bool {
    let Children { declarations, attached_work, .. } = path.children;
    let is_mixed = |kind: usize| declarations.any(kind, true) && declarations.any(kind, false);
    (0..2).any(|kind| is_mixed(kind) && attached_work.origins[kind] != Origin::Nothing)
}

fn is_always_empty(path: &PathTotals) -> bool {
    let durations = path.figures.outermost.durations.as_ref();
    path.dropped_at_once
        && path.children.busy_ns == 0
        && durations.is_some_and(|it| it.min_ns < EMPTY_NS)
}

/// Makes a note of each region and count that was `found`. `text` has no subject, because views put
/// the region's name in front of it.
fn per_region(found: impl Iterator<Item = (Option<usize>, Option<u64>)>, text: &str) -> Vec<Note> {
    let mut named: Vec<Option<usize>> = Vec::new();
    let note = |(region, count): (Option<usize>, Option<u64>)| {
        if named.len() < MOST_REGIONS && !named.contains(&region) {
            named.push(region);
        }
        match named.contains(&region) {
            true => Note { region, text: text.to_owned(), count },
            false => {
                Note { region: None, text: format!("each of some other regions {text}"), count }
            }
        }
    };
    found.map(note).collect()
}

fn describe(incident: Incident, limits: Limits) -> String {
    const COUNTED: &str =
        "were counted but not timed, and their time is in their caller's self time";
    match incident {
        Incident::Abandoned => {
            "was still open when the region around it, or its thread, ended, and \
                                was closed there: its guard was dropped out of order, forgotten, or held \
                                across an `.await`"
                .to_owned()
        }
        Incident::BadWork => {
            "declared negative or non-finite flops or bytes, which were dropped".to_owned()
        }
        Incident::ClockSteppedBack => {
            "the clock stepped back during a call, which was counted as taking no time".to_owned()
        }
        Incident::AmbiguousParent => {
            "began while several threads had a `parallel` region open, so \
                                      its parent is ambiguous: name it with `parent =`"
                .to_owned()
        }
        Incident::OutlivedParent => {
            "outlived its parent, and is left out of the parent's efficiency".to_owned()
        }
        Incident::CountsInterrupted => {
            "was open when another thread reset, paused or resumed, so its \
            counters miss what it did between its two probes around that instant"
                .to_owned()
        }
        Incident::TooDeep => {
            format!("calls past the depth limit of {} open regions {COUNTED}", limits.depth)
        }
        Incident::TooManyPaths => format!(
            "calls past the limit of {} call paths, or of {} regions on one path, {COUNTED}",
            limits.paths, limits.path_length
        ),
    }
}
