//! Adds call paths up to the figures of one row.

use super::add::both;
use super::data::OverRanks;
use super::data::{Grouping, Parallel, Path, Work};
use super::indexed::IndexedProfile;
use super::stats::Stats;
use std::collections::BTreeMap;

impl Stats {
    /// Adds up the paths with these indexes. For `Grouping::Name` they must be in rising order.
    pub(crate) fn sum(profile: &IndexedProfile, paths: &[usize], grouping: Grouping) -> Self {
        let mut stats = Self::default();
        let mut threads: BTreeMap<usize, u64> = BTreeMap::new();
        for &at in paths {
            let path: &Path = &profile.data.paths[at];
            stats.calls = stats.calls.saturating_add(path.calls());
            stats.open |= path.outermost_in(Grouping::Path).any(|calls| calls.open > 0);
            stats.is_measured |= path.is_measured;
            stats.is_resumed |= path.is_resumed;
            stats.first_start_ns = both(stats.first_start_ns, path.first_start_ns, u64::min);
            stats.exclusive_ns = stats.exclusive_ns.saturating_add(path.exclusive_ns);
            stats.overhead_ns +=
                (path.overhead_share() * path.inclusive_ns(grouping) as f64).round() as u128;
            stats.probes_ns = stats.probes_ns.saturating_add(path.overhead.probes_ns);
            stats.own_overhead_ns =
                stats.own_overhead_ns.saturating_add(path.overhead.exclusive_ns);
            stats.has_workers |= profile.index().has_workers[at];
            let mut children =
                profile.index().children[at].iter().map(|&it| &profile.data.paths[it]);
            stats.encloses_estimate |= path.shares_self_time
                || children.any(|it| it.outermost.error_ns.is_some() && !it.on_workers);
            stats.parallel = both(stats.parallel, path.parallel, Parallel::plus);
            stats.waiting_ns = both(stats.waiting_ns, path.waiting(), u128::saturating_add);
            stats.waiting_is_estimate |= path.waiting_is_estimate;
            // A path can lie below another of the same name, with a different tag and on another
            // thread. Its time then counts, but its work has already rolled up to that ancestor.
            let mut ancestors =
                std::iter::successors(path.parent, |&it| profile.data.paths[it].parent);
            let is_covered = grouping == Grouping::Name
                && path.outermost.count > 0
                && ancestors.any(|it| paths.binary_search(&it).is_ok());
            if !is_covered && path.outermost_in(grouping).any(|calls| calls.count > 0) {
                stats.message_bytes += profile.index().message_bytes[at];
            }
            for calls in path.outermost_in(grouping).filter(|calls| !calls.is_empty()) {
                let work: [Option<Work>; 2] = stats.outermost.work();
                stats.outermost.add(calls);
                if is_covered {
                    [stats.outermost.flops, stats.outermost.bytes] = work;
                    continue;
                }
                for (kind, work) in calls.work().into_iter().enumerate() {
                    stats.partial_work[kind] |= (work.is_none() && calls.count > 0)
                        || profile.index().partial_work[at][kind];
                }
            }
            for share in &path.threads {
                let count: &mut u64 = threads.entry(share.thread).or_default();
                *count = share.thread_count().max(*count);
            }
            for (name, counter) in &path.counters {
                stats
                    .counters
                    .entry(name.clone())
                    .or_default()
                    .add(&counter.outermost_in(grouping));
            }
        }
        stats.over_ranks = over_ranks(profile, paths, grouping);
        stats.threads = threads.into_values().fold(0, u64::saturating_add);
        stats
    }
}

/// How many ranks ran these paths, and the slowest rank's share of their time.
///
/// The answer is exact for one path or one whole region. For any other set of paths, it assumes
/// that the same rank was the slowest in all of them.
fn over_ranks(profile: &IndexedProfile, paths: &[usize], grouping: Grouping) -> Option<(u64, f64)> {
    let (data, paths_of) = (&profile.data, &profile.index().paths_of);
    let region: usize = data.paths[*paths.first()?].region;
    let is_whole_region: bool = paths.len() == paths_of[region].len()
        && paths.iter().all(|&path| data.paths[path].region == region);
    let spreads: Vec<OverRanks> = match grouping != Grouping::Path && is_whole_region {
        true => Vec::from_iter(data.regions[region].over_ranks),
        false => paths.iter().filter_map(|&path| data.paths[path].over_ranks).collect(),
    };
    let sum = |part: fn(&OverRanks) -> u128| spreads.iter().map(|it| part(it) as f64).sum::<f64>();
    let share: f64 = sum(|it| it.slowest_ns) / sum(|it| it.sum_ns).max(1.0);
    Some((spreads.iter().map(|it| it.ranks).max()?, share))
}
