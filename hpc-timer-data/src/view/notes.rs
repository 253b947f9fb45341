//! What ends a report: whatever makes a number doubtful, and the regions that never ran.

use super::naming::{MOST_NAMED, named};
use super::overhead::Remedy;
use super::style::{Style, counted, grouped, hanging};
use super::thread_notes;
use crate::profile::IndexedProfile;
use crate::profile::data::{Grouping, Note, Path, Region, Section};
use std::collections::BTreeSet;

/// How much the notes say.
#[derive(Clone, Copy, Default)]
pub(super) struct Telling<'a> {
    /// Whether they end the short report, which joins those that are alike.
    pub(super) is_short: bool,
    /// The paths whose waiting the summary has told of.
    pub(super) told: &'a [usize],
}

/// Every note as a sentence, with the warning that would open a report.
pub(super) fn sentences(profile: &IndexedProfile, style: Style) -> Vec<String> {
    let [first, last] = [Remedy::over_budget, Remedy::unbudgeted]
        .map(|remedy| remedy(&profile.data, None, style).map(|it| it.sentence()));
    first.into_iter().chain(notes(profile, Telling::default(), style)).chain(last).collect()
}

fn notes(profile: &IndexedProfile, telling: Telling<'_>, style: Style) -> Vec<String> {
    let recorded: Vec<String> = match telling.is_short {
        true => joined(profile),
        false => profile.data.notes.iter().map(|note| recorded(profile, note)).collect(),
    };
    // Pruning mends all the regions that are too short, so the short report gives no other remedy.
    let is_pruning_advised: bool = telling.is_short
        && [Remedy::over_budget, Remedy::unbudgeted]
            .iter()
            .any(|remedy| remedy(&profile.data, None, style).is_some());
    let too_short = (!is_pruning_advised).then(|| super::advice::too_short(profile, style));
    let mut seen: BTreeSet<String> = BTreeSet::new();
    (recorded.into_iter())
        .chain(super::ranks::notes(&profile.data.run, style))
        .chain(profile.data.run.note_on_builds().map(|note| format!("{note}.")))
        .chain(partial_work(profile))
        .chain(open(profile))
        .chain(unattached(profile))
        .chain(thread_notes::untimed_threads(profile, style))
        .chain(thread_notes::waiting(profile, telling.told, style))
        .chain(super::advice::on_estimates(profile, style))
        .chain(too_short.into_iter().flatten())
        .chain(super::counter_notes::notes(profile))
        .filter(|note| seen.insert(note.clone()))
        .collect()
}

/// `file` holds the profile, if it is known to be saved.
pub(super) fn paragraphs(
    profile: &IndexedProfile,
    file: Option<&str>,
    telling: Telling<'_>,
    style: Style,
) -> Vec<String> {
    let paragraph = |note: String| hanging("note: ", style.escape(&note).split(' '), " ", style);
    let remedy =
        Remedy::unbudgeted(&profile.data, file, style).map(|it| it.paragraph("note: ", style));
    notes(profile, telling, style).into_iter().map(paragraph).chain(remedy).flatten().collect()
}

pub(super) fn never_ran(
    profile: &IndexedProfile,
    telling: Telling<'_>,
    style: Style,
) -> Vec<String> {
    let describe = |region: &Region| {
        let name: String = profile.index().names.label(region);
        style.escape(&format!("{name} ({}:{})", region.file, region.line))
    };
    let all: &[Region] = &profile.data.never_ran;
    let most: usize = if telling.is_short { MOST_NAMED } else { usize::MAX };
    let rest =
        (all.len() > most).then(|| format!("and {} more", grouped((all.len() - most) as u64)));
    let regions: Vec<String> = all.iter().take(most).map(describe).chain(rest).collect();
    hanging("never ran: ", regions.iter().map(String::as_str), ", ", style)
}

fn recorded(profile: &IndexedProfile, note: &Note) -> String {
    let subject: String = note.region.map_or_else(String::new, |it| profile.label(it) + " ");
    let count: String =
        note.count.map_or_else(String::new, |it| format!(" ({})", counted(it, "time")));
    format!("{subject}{}{count}.", note.text)
}

/// The run's own notes, with one for all the regions of which the same is said.
fn joined(profile: &IndexedProfile) -> Vec<String> {
    const OTHERS: &str = "each of some other regions ";
    let text = |note: &'_ Note| note.text.trim_start_matches(OTHERS).to_owned();
    let mut groups: Vec<Vec<&Note>> = Vec::new();
    for note in &profile.data.notes {
        match groups.iter_mut().find(|group| text(group[0]) == text(note)) {
            Some(group) => group.push(note),
            None => groups.push(vec![note]),
        }
    }
    let sentence = |group: Vec<&Note>| {
        let regions: Vec<usize> = group.iter().filter_map(|note| note.region).collect();
        let Some(names) = named(profile, &regions).filter(|_| group.len() > 1) else {
            return recorded(profile, group[0]);
        };
        let others: &str = if regions.len() < group.len() { " and others" } else { "" };
        let count: Option<u64> =
            group.iter().filter_map(|note| note.count).reduce(u64::saturating_add);
        let text: String = format!("each of {names}{others} {}", text(group[0]));
        recorded(profile, &Note { region: None, text, count })
    };
    groups.into_iter().map(sentence).collect()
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

/// The regions of the chosen paths, by name; `None` if there are none.
fn list(profile: &IndexedProfile, chosen: impl Fn(&Path) -> bool) -> Option<String> {
    let paths = profile.data.paths.iter().filter(|path| chosen(path));
    let regions: BTreeSet<usize> = paths.map(|path| path.region).collect();
    named(profile, &Vec::from_iter(regions))
}
