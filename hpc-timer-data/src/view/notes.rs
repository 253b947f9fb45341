//! What ends a report: whatever makes a number doubtful, and the regions that never ran.

use super::naming::{MOST_NAMED, named};
use super::overhead::Remedy;
use super::style::{Style, counted, hanging};
use crate::profile::IndexedProfile;
use crate::profile::add::both;
use crate::profile::data::{Grouping, Note, Parallel, Path, Region, Section};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Every note as a sentence, with the warning that would open a report.
pub(super) fn sentences(profile: &IndexedProfile, style: Style) -> Vec<String> {
    let [first, last] = [Remedy::over_budget, Remedy::unbudgeted]
        .map(|remedy| remedy(&profile.data, None, style).map(|it| it.sentence()));
    first.into_iter().chain(notes(profile, style)).chain(last).collect()
}

fn notes(profile: &IndexedProfile, style: Style) -> Vec<String> {
    (profile.data.notes.iter().map(|note| recorded(profile, note)))
        .chain(super::ranks::notes(&profile.data.run, style))
        .chain(profile.data.run.note_on_builds().map(|note| format!("{note}.")))
        .chain(partial_work(profile))
        .chain(open(profile))
        .chain(unattached(profile))
        .chain(efficiency(profile, style))
        .chain(super::advice::notes(profile, style))
        .chain(super::counter_notes::notes(profile))
        .collect()
}

/// `file` holds the profile, if it is known to be saved.
pub(super) fn paragraphs(
    profile: &IndexedProfile,
    file: Option<&str>,
    style: Style,
) -> Vec<String> {
    let paragraph = |note: String| hanging("note: ", style.escape(&note).split(' '), " ", style);
    let remedy =
        Remedy::unbudgeted(&profile.data, file, style).map(|it| it.paragraph("note: ", style));
    notes(profile, style).into_iter().map(paragraph).chain(remedy).flatten().collect()
}

pub(super) fn never_ran(profile: &IndexedProfile, style: Style) -> Vec<String> {
    let describe = |region: &Region| {
        let name: String = profile.index().names.label(region);
        style.escape(&format!("{name} ({}:{})", region.file, region.line))
    };
    let regions: Vec<String> = profile.data.never_ran.iter().map(describe).collect();
    hanging("never ran: ", regions.iter().map(String::as_str), ", ", style)
}

fn recorded(profile: &IndexedProfile, note: &Note) -> String {
    let subject: String = note.region.map_or_else(String::new, |it| profile.label(it) + " ");
    let count: String =
        note.count.map_or_else(String::new, |it| format!(" ({})", counted(it, "time")));
    format!("{subject}{}{count}.", note.text)
}

fn partial_work(profile: &IndexedProfile) -> Option<String> {
    let is_partial = |path: &Path| {
        let mut work = path.outermost_in(Grouping::Path).flat_map(|calls| calls.work()).flatten();
        work.any(|work| work.partial && work.declared)
    };
    let names: String = list(profile, is_partial)?;
    Some(format!(
        "only some of the merged runs declared work for {names}, so the rates are lower bounds."
    ))
}

fn open(profile: &IndexedProfile) -> Option<String> {
    let open_calls = |path: &Path| -> Vec<bool> {
        let open = path.outermost_in(Grouping::Path).filter(|calls| calls.open > 0);
        open.map(|calls| calls.work().iter().flatten().any(|work| work.declared)).collect()
    };
    let names: String = list(profile, |path| !open_calls(path).is_empty())?;
    let work: &str = match profile.data.paths.iter().flat_map(open_calls).any(|declared| declared) {
        true => " Work that it declared counts in full, so its rate may read high.",
        false => "",
    };
    let counters: &str = match profile.data.run.counters.is_empty() {
        true => "",
        false => " Its counters are incomplete: they end at its thread's last probe.",
    };
    Some(format!("still open: {names}. An open call counts with its time so far.{work}{counters}"))
}

fn unattached(profile: &IndexedProfile) -> Option<String> {
    let names = list(profile, |path| path.parent.is_none() && path.section == Section::Unattached)?;
    Some(format!(
        "{names} began on other threads with no parent. To attach them, mark the region that \
         launches the work `parallel`, or give them `parent = ctx`, with `ctx` from \
         `hpc_timer::context()`."
    ))
}

/// A note for each of the parallel regions that lose the most time to waiting.
fn efficiency(profile: &IndexedProfile, style: Style) -> Vec<String> {
    let sum = |paths: &[usize]| -> Option<Parallel> {
        let each = paths.iter().map(|&path| profile.data.paths[path].parallel);
        each.fold(None, |sum, next| both(sum, next, Parallel::plus))
    };
    let mut regions: Vec<(usize, Parallel)> = (profile.index().paths_of.iter().enumerate())
        .filter_map(|(region, paths)| Some((region, sum(paths)?)))
        .filter(|(_, parallel)| parallel.capacity_ns > 0)
        .collect();
    regions.sort_by_key(|(_, parallel)| Reverse(parallel.lost_ns));
    let describe = |(region, parallel): &(usize, Parallel)| {
        format!(
            "{} kept its {} busy {:.0}% of the time; {} went to waiting.",
            profile.label(*region),
            counted(parallel.width, "thread"),
            100.0 * parallel.busy_ns as f64 / parallel.capacity_ns as f64,
            style.time(parallel.lost_ns),
        )
    };
    let rest = (regions.len() > MOST_NAMED)
        .then(|| "the threads view has the efficiency of the other parallel regions.".to_owned());
    regions.iter().take(MOST_NAMED).map(describe).chain(rest).collect()
}

/// The regions of the chosen paths, by name; `None` if there are none.
fn list(profile: &IndexedProfile, chosen: impl Fn(&Path) -> bool) -> Option<String> {
    let paths = profile.data.paths.iter().filter(|path| chosen(path));
    let regions: BTreeSet<usize> = paths.map(|path| path.region).collect();
    named(profile, &Vec::from_iter(regions))
}
