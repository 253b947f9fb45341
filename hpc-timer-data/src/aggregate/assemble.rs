//! Makes a profile's data from the totals of all threads.

use super::efficiency::{self, Evidence};
use super::node::Limits;
use super::notes::notes;
use super::symbols::{PathId, RegionId, Symbols};
use super::thread::plain_work;
use super::totals::{Children, PathTotals, Totals};
use super::work::{CallWork, Origin};
use crate::profile::data::{Calls, Data, Grouping, Parallel, Path, Section, Source, Thread};
use std::collections::{BTreeMap, BTreeSet};

/// Builds the profile's lists, and replaces the recorder's ids by indexes into them.
///
/// `threads` pairs each thread with the number that `totals` uses for it, in rising order.
pub(super) fn assemble(
    mut totals: Totals,
    threads: impl Iterator<Item = (usize, Thread)>,
    symbols: &Symbols,
    limits: Limits,
) -> Data {
    join_threads(&mut totals, symbols);
    let (numbers, threads): (Vec<usize>, Vec<Thread>) = threads.unzip();
    let ids: Vec<usize> = totals.paths.keys().map(|path| path.number()).collect();
    let place = |list: &[usize], number: usize| list.partition_point(|&it| it < number);

    let mut data = Data { threads, ..Data::default() };
    let mut regions: BTreeMap<RegionId, usize> = BTreeMap::new();
    for entry in totals.paths.keys().filter_map(|&path| symbols.path(path)) {
        regions.entry(entry.region).or_insert_with(|| {
            data.regions.push(symbols.regions[entry.region.0 as usize].clone());
            data.regions.len() - 1
        });
    }
    for note in notes(&totals, symbols, &regions, limits) {
        data.add_note(note);
    }
    // A call may have gone on under another path, so no path of its region knows the lengths of whole calls.
    let resumed = totals.paths.iter().filter(|(_, path)| path.figures.is_resumed);
    let resumed: BTreeSet<RegionId> =
        resumed.filter_map(|(&id, _)| Some(symbols.path(id)?.region)).collect();
    let sources: BTreeMap<PathId, &Source> =
        symbols.sources.iter().map(|it| (it.0, &it.1)).collect();
    let mut evidence: Vec<Evidence> = Vec::with_capacity(totals.paths.len());
    for (id, PathTotals { figures: mut path, hidden_ns, children, evidence: mut seen, .. }) in
        totals.paths
    {
        let Some(entry) = symbols.path(id) else { continue };
        if resumed.contains(&entry.region) {
            path.mark_resumed();
        }
        seen.joined = children.joined;
        evidence.push(seen);
        path.renumber(|thread| place(&numbers, thread), |path| place(&ids, path));
        path.folded_callers.sort_unstable_by_key(|caller| caller.path);
        path.region = regions[&entry.region];
        path.source = sources.get(&id).map(|&it| Box::new(it.clone()));
        path.parent = (!entry.parent.is_root()).then(|| place(&ids, entry.parent.number()));
        path.section = match (path.parent, entry.parent) {
            (Some(parent), _) => data.paths[parent].section,
            (None, PathId::UNATTACHED) => Section::Unattached,
            (None, PathId::OVER_LIMIT) => Section::OverLimit,
            (None, _) => Section::Main,
        };
        // A slow untimed call on a worker can only have hidden in the time that the workers seemed
        // idle, so that time bounds the error.
        let parallel = path
            .parent
            .and_then(|parent| data.paths[parent].parallel)
            .filter(|_| path.is_on_other_threads());
        let hidden_ns: u128 =
            parallel.map_or(hidden_ns, |it| hidden_ns.min(it.capacity_ns - it.busy_ns));
        if let Some(error_ns) = path.calls_mut().find_map(|calls| calls.error_ns.as_mut()) {
            *error_ns += hidden_ns;
        }
        data.paths.push(path);
    }
    promote_lone_thread(&mut data.paths);
    efficiency::settle(&mut data, &evidence);
    data
}

/// Works out the figures that need all threads: each path's parallel efficiency, and the work that
/// it gets from children on other threads.
///
/// A child has a higher id than its parent, so falling ids visit the leaves first. An ancestor that
/// has no calls of its own is added on the way, and is then visited too.
fn join_threads(totals: &mut Totals, symbols: &Symbols) {
    let mut next: Option<PathId> = totals.paths.keys().next_back().copied();
    while let Some(id) = next {
        let path: &mut PathTotals = totals.path(id);
        path.figures.parallel = parallel(path);
        let mut work: CallWork = adopt_work(&mut path.figures, &path.children);
        work.add(&path.children.readopted_work);
        if let Some(entry) = symbols.path(id).filter(|entry| !entry.parent.is_root()) {
            totals.path(entry.parent).children.attached_work.add(&work);
        }
        next = totals.paths.range(..id).next_back().map(|(&id, _)| id);
    }
}

/// How busy the path kept its threads, at a first look that `efficiency::settle` corrects. `None` unless
/// other threads joined one of its calls.
fn parallel(path: &PathTotals) -> Option<Parallel> {
    let children = &path.children;
    let width: u64 = children.width.max(children.joined + u64::from(children.beside_open_parent));
    let capacity_ns: u128 = u128::from(width) * path.figures.inclusive_ns(Grouping::Path);
    let busy_ns: u128 = children.busy_ns.min(capacity_ns);
    (children.on_other_threads && children.joined > 0).then(|| Parallel {
        width,
        busy_ns,
        capacity_ns,
        lost_ns: (capacity_ns - busy_ns) / u128::from(width),
    })
}

/// Adds the work of attached children to `path`, and returns what was added.
///
/// A declaration covers the whole call, workers included. So if the launching calls declared flops,
/// the children's flops are left out, and likewise for bytes.
fn adopt_work(path: &mut Path, children: &Children) -> CallWork {
    let mut work: CallWork = children.attached_work;
    for kind in 0..2 {
        let declares = |calls: &Calls| calls.work()[kind].is_some_and(|work| work.declared);
        let none_did: bool =
            children.declarations.any(kind, false) && !children.declarations.any(kind, true);
        if !none_did && path.outermost_in(Grouping::Path).any(declares) {
            (work.amounts[kind], work.origins[kind]) = (0.0, Origin::Nothing);
        }
        work.origins[kind] = work.origins[kind].min(Origin::Children);
    }
    if let Some(calls) = path.calls_mut().find(|calls| !calls.is_empty()) {
        calls.add_work(plain_work(&work));
    }
    work
}

/// Moves the unattached tree into the main section if one spawned thread made all the calls.
/// Programs do this to get a larger stack, and their report should not say "no parent".
fn promote_lone_thread(paths: &mut [Path]) {
    let roots =
        || paths.iter().filter(|it| it.parent.is_none() && it.section != Section::OverLimit);
    let shares = || roots().flat_map(|path| &path.threads);
    let threads: BTreeSet<usize> = shares().map(|share| share.thread).collect();
    let lone: bool = threads.len() == 1 && shares().all(|share| share.thread_count() == 1);
    if lone && roots().all(|path| path.section == Section::Unattached) {
        let unattached = paths.iter_mut().filter(|path| path.section == Section::Unattached);
        unattached.for_each(|path| path.section = Section::Main);
    }
}
