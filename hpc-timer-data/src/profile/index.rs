//! What is worked out once from a profile's data, to answer queries on it.

use super::data::{Data, Grouping, Path, Region};
use super::names::Names;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Look-up tables over a profile's paths. Paths and regions go by their index in [`Data`].
#[derive(Debug)]
pub struct Index {
    pub(crate) names: Names,
    /// The paths that have no parent, by section and then longest first.
    pub roots: Vec<usize>,
    /// For each path, its children, longest first.
    pub children: Vec<Vec<usize>>,
    /// For each region, the paths that end in it.
    pub paths_of: Vec<Vec<usize>>,
    /// For each path, whether its flops and its bytes leave out some region that declares none.
    pub(crate) partial_work: Vec<[bool; 2]>,
    /// For each path, how many of its bytes are only those of the MPI calls inside it.
    pub(crate) message_bytes: Vec<f64>,
    /// For each path, whether anything under it ran on other threads.
    pub(crate) has_workers: Vec<bool>,
    /// The names of the counters that any path has, in the order in which they were asked for.
    pub counters: Vec<String>,
}

impl Index {
    pub(crate) fn new(data: &Data) -> Self {
        let mut index = Self {
            names: Names::new(data.regions.iter().chain(&data.never_ran)),
            roots: Vec::new(),
            children: vec![Vec::new(); data.paths.len()],
            paths_of: vec![Vec::new(); data.regions.len()],
            partial_work: vec![[false; 2]; data.paths.len()],
            message_bytes: message_bytes(data),
            has_workers: has_workers(&data.paths),
            counters: counters(data),
        };
        let mut order: Vec<usize> = (0..data.paths.len()).collect();
        order.sort_by_cached_key(|&at| {
            let path: &Path = &data.paths[at];
            let time = Reverse(path.inclusive_ns(Grouping::Path));
            let region: &Region = &data.regions[path.region];
            (path.section, time, &region.name, region.tag_order())
        });
        for at in order {
            match data.paths[at].parent {
                Some(parent) => index.children[parent].push(at),
                None => index.roots.push(at),
            }
            index.paths_of[data.paths[at].region].push(at);
        }
        for kind in 0..2 {
            index.mark_partial_work(&data.paths, kind);
        }
        index
    }

    fn mark_partial_work(&mut self, paths: &[Path], kind: usize) {
        for (at, path) in paths.iter().enumerate().rev() {
            let work = || path.outermost_in(Grouping::Path).filter_map(|calls| calls.work()[kind]);
            let declared: bool = work().any(|work| work.declared);
            // Work inside an open recursive call has not reached its callers yet.
            let open = path.outermost_in(Grouping::Path).any(|calls| calls.open > 0);
            let partial: &mut bool = &mut self.partial_work[at][kind];
            *partial = !declared && (*partial || (open && path.recursive_calls > 0));
            *partial |= work().any(|work| work.partial);
            if let Some(parent) = path.parent.filter(|_| *partial || work().next().is_none()) {
                self.partial_work[parent][kind] = true;
            }
        }
    }
}

fn message_bytes(data: &Data) -> Vec<f64> {
    let mut found: Vec<f64> = vec![0.0; data.paths.len()];
    for (at, path) in data.paths.iter().enumerate().rev() {
        let bytes = || path.outermost_in(Grouping::Path).filter_map(|calls| calls.bytes);
        let is_mpi: bool = data.regions[path.region].is_mpi();
        if is_mpi || bytes().any(|it| it.declared) {
            found[at] = 0.0;
        }
        if let Some(parent) = path.parent {
            found[parent] += if is_mpi { bytes().map(|it| it.amount).sum() } else { found[at] };
        }
    }
    found
}

fn has_workers(paths: &[Path]) -> Vec<bool> {
    let mut found: Vec<bool> = vec![false; paths.len()];
    for (at, path) in paths.iter().enumerate().rev() {
        if let Some(parent) = path.parent {
            found[parent] |= found[at] || path.is_on_other_threads();
        }
    }
    found
}

fn counters(data: &Data) -> Vec<String> {
    let mut held: BTreeSet<&String> = data.paths.iter().flat_map(|it| it.counters.keys()).collect();
    let asked: Vec<&String> = data.run.counters.iter().filter(|name| held.remove(name)).collect();
    asked.into_iter().chain(held).cloned().collect()
}
