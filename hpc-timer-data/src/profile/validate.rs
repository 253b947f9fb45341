//! Refuses data that contradicts itself, so that nothing after loading has to doubt it.

use super::data::OverRanks;
use super::data::{Calls, Data, Grouping, MAX_PATH_LENGTH, Path};
use super::durations::{Durations, MAX_NANOSECONDS};

pub(crate) fn check(data: &Data) -> Result<(), String> {
    check_run(data)?;
    let mut lengths: Vec<usize> = Vec::with_capacity(data.paths.len());
    for (at, path) in data.paths.iter().enumerate() {
        let length: Option<usize> = path.parent.map_or(Some(1), |it| Some(lengths.get(it)? + 1));
        let fault: Option<&str> = match length {
            None => Some("its parent does not come before it"),
            Some(length) if length > MAX_PATH_LENGTH => Some("it is nested too deeply"),
            Some(length) => {
                lengths.push(length);
                path_fault(path, data)
            }
        };
        if let Some(fault) = fault {
            return Err(format!("path {at}: {fault}"));
        }
    }
    let modules: usize = data.sampling.as_ref().map_or(0, |it| it.modules.len());
    let mut places = data.all_samples().flat_map(|it| &it.hits).filter_map(|hit| hit.0);
    if places.any(|(module, _)| module >= modules) {
        return Err("a sample's module is out of range".to_owned());
    }
    match data.notes.iter().position(|note| note.region >= Some(data.regions.len())) {
        Some(at) => Err(format!("note {at}: its region is out of range")),
        None => Ok(()),
    }
}

fn check_run(data: &Data) -> Result<(), &'static str> {
    let (run, ranks) = (&data.run, data.run.merged_ranks.as_ref());
    let present: &[[u32; 2]] = ranks.map_or(&[], |ranks| &ranks.present);
    let of_mpi = ranks.and_then(|it| it.mpi).into_iter().flat_map(|it| [it.span_ns, it.outside_ns]);
    let mut spreads = (data.paths.iter().filter_map(|path| path.over_ranks))
        .chain(data.regions.iter().filter_map(|region| region.over_ranks))
        .chain(ranks.map(|ranks| ranks.wall))
        .chain(of_mpi);
    let is_absurd = |it: OverRanks| {
        it.ranks == 0 || it.min_ns > it.max_ns || it.max_ns.max(it.slowest_ns) > it.sum_ns
    };
    let fault = first_of([
        (run.wall_ns > MAX_NANOSECONDS, "the run is absurdly long"),
        (
            run.rank.zip(run.job_size).is_some_and(|(rank, size)| rank >= size),
            "its rank is not in its job",
        ),
        (
            !run.steps
                .iter()
                .flat_map(|&(resets, start, end)| [(resets, start), (resets, end)])
                .is_sorted(),
            "its steps are out of order",
        ),
        (!present.as_flattened().is_sorted(), "its ranks are out of order"),
        (spreads.any(is_absurd), "a spread over ranks contradicts itself"),
    ]);
    fault.map_or(Ok(()), Err)
}

fn path_fault(path: &Path, data: &Data) -> Option<&'static str> {
    let shares = || path.threads.iter();
    let times = (shares().map(|share| share.inclusive_ns))
        .chain(path.folded_callers.iter().map(|caller| caller.inclusive_ns))
        .chain([path.exclusive_ns, path.inclusive_ns(Grouping::Path)]);
    first_of([
        (path.region >= data.regions.len(), "its region is out of range"),
        (shares().any(|it| it.thread >= data.threads.len()), "a thread is out of range"),
        (!shares().is_sorted_by(|a, b| a.thread < b.thread), "its threads are out of order"),
        (shares().any(|it| it.thread_count() == 0), "a group has no threads"),
        (
            path.folded_callers.iter().any(|caller| caller.path >= data.paths.len()),
            "a caller is out of range",
        ),
        (times.max() > Some(MAX_NANOSECONDS), "a time is absurdly long"),
        (path.calls() == u64::MAX, "it has absurdly many calls"),
        (
            path.parallel.is_some_and(|it| it.busy_ns > it.capacity_ns),
            "its threads were busy for longer than they had",
        ),
    ])
    .or_else(|| path.outermost_in(Grouping::Path).find_map(|calls| calls_fault(calls, data)))
}

fn calls_fault(calls: &Calls, data: &Data) -> Option<&'static str> {
    let finished: u64 = calls.durations.as_ref().map_or(0, |durations| durations.count);
    if calls.open.max(calls.carried).max(calls.untimed).max(finished) > calls.count {
        return Some("it has more open, untimed or finished calls than calls");
    }
    if let Some(fault) = calls.history.as_ref().and_then(|it| it.fault(calls.count)) {
        return Some(fault);
    }
    let durations: &Durations = calls.durations.as_ref()?;
    first_of([
        (durations.count == 0 || durations.histogram.is_empty(), "it has durations of no call"),
        (durations.min_ns > durations.max_ns, "its shortest call is longer than its longest"),
        (
            durations.min_thread.max(durations.max_thread) >= data.threads.len(),
            "a thread is out of range",
        ),
    ])
}

fn first_of<const N: usize>(faults: [(bool, &'static str); N]) -> Option<&'static str> {
    faults.into_iter().find_map(|(found, fault)| found.then_some(fault))
}
