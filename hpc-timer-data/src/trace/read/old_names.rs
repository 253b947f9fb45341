//! Gives the functions in an older trace the keys that they have today.
//!
//! Older files have segments such as `{{closure}}` in their keys. Without those, two functions may
//! have the same key. Events refer to regions and nodes by number, so nothing is removed here: the
//! nodes of both functions are pointed at one region and one path.

use super::file::Thread;
use crate::aggregate::Symbols;
use crate::aggregate::{Nesting, NodePosition, PathEntry, PathId, RegionId};
use crate::profile::data::Region;
use crate::profile::names::without_closures;
use std::collections::{BTreeMap, BTreeSet};

/// The definitions must have been checked.
pub(super) fn update(symbols: &mut Symbols, threads: &mut [Thread]) {
    if !symbols.regions.iter().any(|it| it.function && without_closures(&it.name) != it.name) {
        return;
    }
    let old: Vec<Region> = symbols.regions.clone();
    for region in symbols.regions.iter_mut().filter(|it| it.function) {
        region.name = without_closures(&region.name).into_owned();
    }
    threads.iter_mut().for_each(|thread| mark_nested_calls(thread, symbols, &old));
    join_regions(symbols);
    join_paths(symbols, threads);
}

/// Where one function called another that now has its name, the inner calls are no longer the
/// outermost of that name. If they stayed so, a flat profile would count their time twice.
fn mark_nested_calls(thread: &mut Thread, symbols: &Symbols, old: &[Region]) {
    let on_this_thread: BTreeSet<PathId> =
        thread.nodes.iter().flatten().map(|(it, _)| it.path).collect();
    let region_of = |path: PathId| Some(symbols.path(path)?.region.0 as usize);
    for (position, _) in thread.nodes.iter_mut().flatten() {
        let Some(own) = region_of(position.path) else { continue };
        let region: &Region = &symbols.regions[own];
        let namesakes: Vec<&Region> =
            std::iter::successors(Some(position.enclosing), |&it| Some(symbols.path(it)?.parent))
                .take_while(|path| on_this_thread.contains(path))
                .filter_map(region_of)
                .filter(|&it| {
                    symbols.regions[it].name == region.name && old[it].name != old[own].name
                })
                .map(|it| &symbols.regions[it])
                .collect();
        let is_in_own_region: bool = namesakes.iter().any(|it| it.tag == region.tag);
        position.nesting = match position.nesting {
            Nesting::Outermost | Nesting::InOtherTag if is_in_own_region => Nesting::InOtherPath,
            Nesting::Outermost if !namesakes.is_empty() => Nesting::InOtherTag,
            unchanged => unchanged,
        };
    }
}

/// Points each path at the first region with its name and tag.
fn join_regions(symbols: &mut Symbols) {
    let mut known: BTreeMap<(&str, Option<&str>), RegionId> = BTreeMap::new();
    let firsts: Vec<RegionId> = ((0..).map(RegionId).zip(&symbols.regions))
        .map(|(id, region)| *known.entry(region.identity()).or_insert(id))
        .collect();
    let of_paths = symbols.paths.iter_mut().map(|entry| &mut entry.region);
    for id in of_paths.chain(&mut symbols.overflows) {
        *id = firsts.get(id.0 as usize).copied().unwrap_or(*id);
    }
}

/// Points each node at the first path with its parent and region.
fn join_paths(symbols: &mut Symbols, threads: &mut [Thread]) {
    let mut of_nodes: Vec<&mut PathId> =
        (threads.iter_mut().flat_map(|it| it.nodes.iter_mut().flatten()))
            .flat_map(|(NodePosition { path, enclosing, parent, .. }, _)| {
                [path, enclosing].into_iter().chain(parent)
            })
            .collect();
    let used: BTreeSet<PathId> =
        (of_nodes.iter().map(|id| **id)).chain(symbols.paths.iter().map(|it| it.parent)).collect();
    let mut known: BTreeMap<(PathId, RegionId), PathId> = BTreeMap::new();
    let mut firsts: BTreeMap<PathId, PathId> = BTreeMap::new();
    // A parent has a lower number than its children, so it is settled before them.
    for id in used {
        let first: PathId = id.place().map_or(id, |place| {
            let entry: &mut PathEntry = &mut symbols.paths[place];
            entry.parent = firsts[&entry.parent];
            *known.entry((entry.parent, entry.region)).or_insert(id)
        });
        firsts.insert(id, first);
    }
    of_nodes.iter_mut().for_each(|id| **id = firsts[*id]);
}
