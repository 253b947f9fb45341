//! Gives the functions in an older profile the keys that they have today.
//!
//! Older files have segments such as `{{closure}}` in their keys. Without those, two functions may
//! have the same key, and then become one region, as they would in a new recording.

use crate::profile::add::both;
use crate::profile::data::OverRanks;
use crate::profile::data::{Calls, Data, Grouping, Note, Path, Region, Section};
use crate::profile::names::without_closures;
use std::collections::{BTreeSet, HashMap};

const ESTIMATED: &str = "this file has several functions under this name, so their joint spread \
                         over ranks is an estimate";

/// Whether any function has an older key.
pub(super) fn are_in(data: &Data) -> bool {
    let is_old = |it: &Region| it.function && without_closures(&it.name) != it.name;
    data.regions.iter().chain(&data.never_ran).any(is_old)
}

/// Renames the functions, and joins those that now share a name. The data must have passed
/// `validate::check`, because its indexes are trusted here.
pub(super) fn update(data: &mut Data) {
    let old: Vec<Region> = data.regions.clone();
    for region in data.regions.iter_mut().chain(&mut data.never_ran).filter(|it| it.function) {
        region.name = without_closures(&region.name).into_owned();
    }
    mark_nested_calls(data, &old);
    let regions: Vec<usize> = join_regions(data);
    join_paths(data, &regions);
    data.tidy_never_ran();
}

/// Where one function called another that now has its name, the inner calls are no longer the
/// outermost of that name. If they stayed so, a flat profile would count their time twice.
fn mark_nested_calls(data: &mut Data, old: &[Region]) {
    let mut first_old_names: HashMap<&str, &str> = HashMap::new();
    let mut shared_names: BTreeSet<&str> = BTreeSet::new();
    for (new, old) in data.regions.iter().zip(old) {
        if *first_old_names.entry(&new.name).or_insert(&old.name) != old.name {
            shared_names.insert(&new.name);
        }
    }
    for at in 0..data.paths.len() {
        let region: &Region = &data.regions[data.paths[at].region];
        if !shared_names.contains(region.name.as_str()) {
            continue;
        }
        let old_name: &str = &old[data.paths[at].region].name;
        let caller_on_same_thread =
            |&at: &usize| data.paths[at].parent.filter(|_| !data.paths[at].on_workers);
        let namesakes: Vec<&Region> = std::iter::successors(Some(at), caller_on_same_thread)
            .map(|caller| data.paths[caller].region)
            .filter(|&it| data.regions[it].name == region.name && old[it].name != old_name)
            .map(|it| &data.regions[it])
            .collect();
        if namesakes.iter().any(|it| it.tag == region.tag) {
            put_in_other_path(&mut data.paths[at]);
        } else if !namesakes.is_empty() {
            put_in_other_tag(&mut data.paths[at]);
        }
    }
}

fn put_in_other_tag(path: &mut Path) {
    let outermost: Calls = std::mem::take(&mut path.outermost);
    path.in_other_tag.get_or_insert_default().add(&outermost);
    let of_threads = path.threads.iter_mut().flat_map(|share| share.counters.values_mut());
    for counter in path.counters.values_mut().chain(of_threads) {
        counter.in_other_tag = counter.inclusive.saturating_sub(counter.in_other_path);
    }
}

fn put_in_other_path(path: &mut Path) {
    let outermost: Calls = std::mem::take(&mut path.outermost);
    for calls in [outermost].iter().chain(path.in_other_tag.take().as_deref()) {
        path.in_other_path.get_or_insert_default().add(calls);
    }
    // A folded caller's time is that of the calls which were their region's outermost.
    path.folded_callers.iter_mut().for_each(|caller| caller.inclusive_ns = 0);
    let of_threads = path.threads.iter_mut().flat_map(|share| share.counters.values_mut());
    for counter in path.counters.values_mut().chain(of_threads) {
        (counter.in_other_tag, counter.in_other_path) = (0, counter.inclusive);
    }
}

/// Keeps one region for each name and tag, and gives the new place of each old one.
fn join_regions(data: &mut Data) -> Vec<usize> {
    let mut has_outermost_calls: Vec<bool> = vec![false; data.regions.len()];
    for path in &data.paths {
        has_outermost_calls[path.region] |=
            path.outermost_in(Grouping::Region).any(|calls| calls.count > 0);
    }
    let mut known: HashMap<(String, Option<String>), usize> = HashMap::new();
    let mut places: Vec<usize> = Vec::new();
    let mut estimated: BTreeSet<usize> = BTreeSet::new();
    for (region, counts) in std::mem::take(&mut data.regions).into_iter().zip(has_outermost_calls) {
        let identity = (region.name.clone(), region.tag.clone());
        let place: usize = *known.entry(identity).or_insert(data.regions.len());
        // A function that only ran inside its namesake adds nothing to that one's time.
        let spread: Option<OverRanks> = region.over_ranks.filter(|_| counts);
        match data.regions.get_mut(place) {
            Some(first) => {
                estimated.extend(first.over_ranks.and(spread).map(|_| place));
                first.over_ranks = both(first.over_ranks, spread, joint_spread);
            }
            None => data.regions.push(Region { over_ranks: spread, ..region }),
        }
        places.push(place);
    }
    for note in std::mem::take(&mut data.notes) {
        data.add_note(Note { region: note.region.map(|it| places[it]), ..note });
    }
    for place in estimated {
        data.add_note(Note { region: Some(place), text: ESTIMATED.to_owned(), count: None });
    }
    places
}

/// Sums the paths that now have the same parent and region. `regions` is from [`join_regions`].
fn join_paths(data: &mut Data, regions: &[usize]) {
    let old: Vec<Path> = std::mem::take(&mut data.paths);
    let mut known: HashMap<(Option<usize>, Section, usize), usize> = HashMap::new();
    let mut places: Vec<usize> = Vec::new();
    for path in &old {
        let fresh: usize = known.len();
        let identity = (path.parent.map(|it| places[it]), path.section, regions[path.region]);
        places.push(*known.entry(identity).or_insert(fresh));
    }
    for (mut path, &place) in old.into_iter().zip(&places) {
        path.renumber(|thread| thread, |caller| places[caller]);
        (path.parent, path.region) = (path.parent.map(|it| places[it]), regions[path.region]);
        match data.paths.get_mut(place) {
            Some(first) => {
                first.add(&path);
                first.over_ranks = both(first.over_ranks, path.over_ranks, joint_spread);
            }
            None => data.paths.push(path),
        }
    }
}

/// The spread of the sum of two times. The file no longer has each rank's time, so this takes the
/// two to have run on the same ranks as far as possible, and the same rank to be slowest in both.
fn joint_spread(a: OverRanks, b: OverRanks) -> OverRanks {
    let wider: OverRanks = std::cmp::max_by_key(a, b, |it| (it.ranks, it.sum_ns));
    OverRanks {
        sum_ns: a.sum_ns.saturating_add(b.sum_ns),
        min_ns: if a.ranks == b.ranks { a.min_ns.saturating_add(b.min_ns) } else { wider.min_ns },
        max_ns: a.max_ns.saturating_add(b.max_ns),
        max_rank: std::cmp::max_by_key(a, b, |it| it.max_ns).max_rank,
        slowest_ns: a.slowest_ns.saturating_add(b.slowest_ns),
        ..wider
    }
}
