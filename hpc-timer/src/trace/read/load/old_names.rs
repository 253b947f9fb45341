//! Gives the functions in an older trace the keys that they have today.
//!
//! Older files have segments such as `{{closure}}` in their keys. Without those, two functions may
//! have the same key. Events refer to regions and nodes by number, so nothing is removed here: the
//! nodes of both functions are pointed at one region and one path.

use crate::profile::data::Region;
use crate::profile::names::without_closures;
use crate::record::{Nesting, PathEntry, PathId, RegionId, Shape};
use crate::snapshot::Legend;
use crate::trace::read::Thread;
use std::collections::{BTreeMap, BTreeSet};

/// The definitions must have been checked.
pub(super) fn update(legend: &mut Legend, threads: &mut [Thread]) {
    if !legend.regions.iter().any(|it| it.function && without_closures(&it.name) != it.name) {
        return;
    }
    let old: Vec<Region> = legend.regions.clone();
    for region in legend.regions.iter_mut().filter(|it| it.function) {
        region.name = without_closures(&region.name).into_owned();
    }
    threads.iter_mut().for_each(|thread| mark_nested_calls(thread, legend, &old));
    join_regions(legend);
    join_paths(legend, threads);
}

/// Where one function called another that now has its name, the inner calls are no longer the
/// outermost of that name. If they stayed so, a flat profile would count their time twice.
fn mark_nested_calls(thread: &mut Thread, legend: &Legend, old: &[Region]) {
    let on_this_thread: BTreeSet<PathId> = thread.nodes.iter().map(|(it, _)| it.path).collect();
    let region_of = |path: PathId| Some(legend.path(path)?.region.0 as usize);
    for (shape, _) in &mut thread.nodes {
        let Some(own) = region_of(shape.path) else { continue };
        let region: &Region = &legend.regions[own];
        let namesakes: Vec<&Region> =
            std::iter::successors(Some(shape.enclosing), |&it| Some(legend.path(it)?.parent))
                .take_while(|path| on_this_thread.contains(path))
                .filter_map(region_of)
                .filter(|&it| {
                    legend.regions[it].name == region.name && old[it].name != old[own].name
                })
                .map(|it| &legend.regions[it])
                .collect();
        let is_in_own_region: bool = namesakes.iter().any(|it| it.tag == region.tag);
        shape.nesting = match shape.nesting {
            Nesting::Outermost | Nesting::InOtherTag if is_in_own_region => Nesting::InOtherPath,
            Nesting::Outermost if !namesakes.is_empty() => Nesting::InOtherTag,
            unchanged => unchanged,
        };
    }
}

/// Points each path at the first region with its name and tag.
fn join_regions(legend: &mut Legend) {
    let mut known: BTreeMap<(&str, Option<&str>), RegionId> = BTreeMap::new();
    let firsts: Vec<RegionId> = ((0..).map(RegionId).zip(&legend.regions))
        .map(|(id, region)| *known.entry(region.identity()).or_insert(id))
        .collect();
    let of_paths = legend.paths.iter_mut().map(|entry| &mut entry.region);
    for id in of_paths.chain(&mut legend.overflows) {
        *id = firsts.get(id.0 as usize).copied().unwrap_or(*id);
    }
}

/// Points each node at the first path with its parent and region.
fn join_paths(legend: &mut Legend, threads: &mut [Thread]) {
    let mut of_nodes: Vec<&mut PathId> = (threads.iter_mut().flat_map(|it| &mut it.nodes))
        .flat_map(|(Shape { path, enclosing, parent, .. }, _)| {
            [path, enclosing].into_iter().chain(parent)
        })
        .collect();
    let used: BTreeSet<PathId> =
        (of_nodes.iter().map(|id| **id)).chain(legend.paths.iter().map(|it| it.parent)).collect();
    let mut known: BTreeMap<(PathId, RegionId), PathId> = BTreeMap::new();
    let mut firsts: BTreeMap<PathId, PathId> = BTreeMap::new();
    // A parent has a lower number than its children, so it is settled before them.
    for id in used {
        let first: PathId = id.place().map_or(id, |place| {
            let entry: &mut PathEntry = &mut legend.paths[place];
            entry.parent = firsts[&entry.parent];
            *known.entry((entry.parent, entry.region)).or_insert(id)
        });
        firsts.insert(id, first);
    }
    of_nodes.iter_mut().for_each(|id| **id = firsts[*id]);
}
