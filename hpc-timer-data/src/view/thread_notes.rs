//! Notes on threads that wait, and on threads that no region sees.

use super::style::{Style, counted};
use crate::profile::IndexedProfile;
use crate::profile::add::both;
use crate::profile::data::{Parallel, Run};
use std::cmp::Reverse;

/// Threads that are busy for this share of the time leave too little to gain.
pub(super) const WELL_USED: f64 = 0.9;
/// Waiting is worth a note if it is this share of the run, and for at most so many regions.
const NOTABLE_LOSS: f64 = 0.01;
const MOST_NOTES: usize = 3;
/// The machine was busy if the main thread had to queue for a processor for this share of the run.
const BUSY_MACHINE: f64 = 0.1;
/// Processor time is unexplained if it exceeds the timed threads' by this share, and by this much. The
/// kernel may count it in steps of 10 ms.
const UNEXPLAINED_SHARE: f64 = 0.25;
const UNEXPLAINED_NS: u128 = 20_000_000;

/// A note for each of the parallel regions that lose the most time to waiting, but for the `told` paths.
pub(super) fn waiting(profile: &IndexedProfile, told: &[usize], style: Style) -> Vec<String> {
    let sum = |paths: &[usize]| -> Option<Parallel> {
        let untold = paths.iter().filter(|path| !told.contains(path));
        let each = untold.map(|&path| profile.data.paths[path].parallel);
        each.fold(None, |sum, next| both(sum, next, Parallel::plus))
    };
    let is_notable = |it: &Parallel| {
        (it.busy_ns as f64) < WELL_USED * it.capacity_ns as f64
            && it.lost_ns as f64 >= NOTABLE_LOSS * profile.threshold_base_ns()
    };
    let mut regions: Vec<(usize, Parallel)> = (profile.index().paths_of.iter().enumerate())
        .filter_map(|(region, paths)| Some((region, sum(paths).filter(is_notable)?)))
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
    let has_waiting: bool = !regions.is_empty() || !told.is_empty();
    let doubt: Option<String> = busy_machine(&profile.data.run).filter(|_| has_waiting);
    doubt.into_iter().chain(regions.iter().take(MOST_NOTES).map(describe)).collect()
}

fn busy_machine(run: &Run) -> Option<String> {
    let share: f64 = run.queued_ns? as f64 / run.wall_ns.max(1) as f64;
    (share >= BUSY_MACHINE).then(|| {
        format!(
            "the processors were oversubscribed: the main thread queued for one {:.0}% of the time. Threads \
             that seem to wait may only have queued, so measure again with a processor for each.",
            100.0 * share
        )
    })
}

/// Says so if the process used much more processor time than the timed threads can have.
pub(super) fn untimed_threads(profile: &IndexedProfile, style: Style) -> Option<String> {
    let used_ns: u128 = profile.data.run.processor_ns()?;
    let on_threads = profile.data.paths.iter().filter(|path| !path.is_measured);
    let working_ns: u128 = on_threads.map(|path| path.working_ns()).sum();
    let explained_ns: u128 = working_ns + profile.untimed_ns();
    let rest_ns: u128 = used_ns.saturating_sub(explained_ns);
    (rest_ns >= UNEXPLAINED_NS && rest_ns as f64 >= UNEXPLAINED_SHARE * explained_ns as f64).then(|| {
        format!(
            "other threads ran outside any region: the process used {} of processor time, and the timed \
             threads explain at most {}. To see them, put a region in their tasks, and mark the region \
             that launches them `parallel`.",
            style.time(used_ns),
            style.time(explained_ns),
        )
    })
}
