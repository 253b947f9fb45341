//! The figures of one region or one call path.

use super::Recorded;
use super::counter_names::usual_name;
use super::data::{Calls, Counter, Grouping, Parallel, Path, Work};
use super::durations::Durations;
use super::merge::both;
use super::ranks::OverRanks;
use std::collections::BTreeMap;
use std::time::Duration;

/// The figures of a region or of a call path, summed over threads.
///
/// ```
/// hpc_timer::region!("axpy", flops = 2000, { std::hint::black_box(()) });
///
/// if let Some(axpy) = hpc_timer::snapshot().region("axpy") {
///     assert_eq!(axpy.calls(), 1);
///     assert_eq!(axpy.flops(), Some(2000.0));
///     println!("p99 {:?}, {:?} flop/s", axpy.quantile(0.99), axpy.flop_rate());
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stats {
    calls: u64,
    open: bool,
    threads: u64,
    pub(crate) counters: BTreeMap<String, Counter>,
    pub(crate) outermost: Calls,
    pub(crate) exclusive_ns: u128,
    pub(crate) overhead_ns: u128,
    /// The part of `exclusive_ns` that is overhead.
    pub(crate) own_overhead_ns: u128,
    pub(crate) probes_ns: u128,
    pub(crate) has_workers: bool,
    /// Whether a child's time is an estimate, and so the exclusive time too.
    pub(crate) encloses_estimate: bool,
    pub(crate) partial_work: [bool; 2],
    pub(crate) parallel: Option<Parallel>,
    /// How many ranks made these calls, and the slowest one's share of their time.
    pub(crate) over_ranks: Option<(u64, f64)>,
}

impl Stats {
    pub(crate) fn sum(profile: &Recorded, paths: &[usize], grouping: Grouping) -> Self {
        let mut stats = Self::default();
        let mut threads: BTreeMap<usize, u64> = BTreeMap::new();
        for &at in paths {
            let path: &Path = &profile.data.paths[at];
            stats.calls = stats.calls.saturating_add(path.calls());
            stats.open |= path.outermost_in(Grouping::Path).any(|calls| calls.open > 0);
            stats.exclusive_ns = stats.exclusive_ns.saturating_add(path.exclusive_ns);
            stats.overhead_ns +=
                (path.overhead_share() * path.inclusive_ns(grouping) as f64).round() as u128;
            stats.probes_ns = stats.probes_ns.saturating_add(path.overhead.probes_ns);
            stats.own_overhead_ns =
                stats.own_overhead_ns.saturating_add(path.overhead.exclusive_ns);
            stats.has_workers |= profile.index().has_workers[at];
            let mut children =
                profile.index().children[at].iter().map(|&it| &profile.data.paths[it]);
            stats.encloses_estimate |=
                children.any(|it| it.outermost.error_ns.is_some() && !it.on_workers);
            stats.parallel = both(stats.parallel, path.parallel, Parallel::plus);
            // Under another tag on another thread, its work is already in that ancestor's.
            let mut ancestors =
                std::iter::successors(path.parent, |&it| profile.data.paths[it].parent);
            let is_covered = grouping == Grouping::Name
                && path.outermost.count > 0
                && ancestors.any(|it| paths.binary_search(&it).is_ok());
            for calls in path.outermost_in(grouping).filter(|calls| calls.count > 0) {
                let work: [Option<Work>; 2] = stats.outermost.work();
                stats.outermost.add(calls);
                if is_covered {
                    [stats.outermost.flops, stats.outermost.bytes] = work;
                    continue;
                }
                for (kind, work) in calls.work().into_iter().enumerate() {
                    stats.partial_work[kind] |=
                        work.is_none() || profile.index().partial_work[at][kind];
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

    /// Every call, recursive and open ones included.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// The calls that no other of these calls encloses on their thread.
    pub fn outermost_calls(&self) -> u64 {
        self.outermost.count
    }

    /// The time from entry to exit of the outermost calls; for an open one, the time so far.
    pub fn inclusive(&self) -> Duration {
        duration(self.outermost.inclusive_ns)
    }

    /// The time spent as a thread's innermost open region.
    pub fn exclusive(&self) -> Duration {
        duration(self.exclusive_ns)
    }

    /// The shortest finished outermost call.
    pub fn min(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.durations()?.min_ns))
    }

    /// The longest finished outermost call.
    pub fn max(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.durations()?.max_ns))
    }

    /// The mean of the finished outermost calls.
    pub fn mean(&self) -> Option<Duration> {
        let timed: u128 = self.durations()?.mean_ns();
        // The timed calls of a sampled region are no fair share of all: the first are all timed.
        let all = || self.outermost.inclusive_ns / u128::from(self.outermost.count);
        Some(duration(if self.outermost.error_ns.is_some() { all() } else { timed }))
    }

    /// The population standard deviation of the finished outermost calls.
    pub fn std_dev(&self) -> Option<Duration> {
        Some(duration(self.durations()?.std_dev_ns().round() as u128))
    }

    /// The duration, within 4%, that this share of the finished outermost calls do not exceed.
    ///
    /// `None` if no call has finished, or if `quantile` is not in `0.0..=1.0`.
    pub fn quantile(&self, quantile: f64) -> Option<Duration> {
        self.durations()?.quantile_ns(quantile).map(Duration::from_nanos)
    }

    /// The flops declared here or, failing that, by the regions inside.
    pub fn flops(&self) -> Option<f64> {
        Some(self.outermost.flops?.amount)
    }

    /// The bytes declared here or, failing that, by the regions inside.
    pub fn bytes(&self) -> Option<f64> {
        Some(self.outermost.bytes?.amount)
    }

    /// Flops per second of inclusive time; across ranks, of the slowest one's.
    pub fn flop_rate(&self) -> Option<f64> {
        self.rate(self.flops()?)
    }

    /// Bytes per second of inclusive time; across ranks, of the slowest one's.
    pub fn byte_rate(&self) -> Option<f64> {
        self.rate(self.bytes()?)
    }

    /// For a region with children on other threads, the share of the time, from 0 to 1, that the
    /// threads which took part were busy in them.
    pub fn efficiency(&self) -> Option<f64> {
        let parallel: Parallel = self.parallel.filter(|parallel| parallel.capacity_ns > 0)?;
        Some(parallel.busy_ns as f64 / parallel.capacity_ns as f64)
    }

    /// How many threads made these calls.
    pub fn threads(&self) -> usize {
        usize::try_from(self.threads).unwrap_or(usize::MAX)
    }

    /// Whether a call had not finished when the profile was taken.
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// Whether some calls were counted but not timed, so that the times are not exact.
    pub fn is_estimate(&self) -> bool {
        self.outermost.untimed > 0
    }

    /// Where a budget made the inclusive time an estimate, how far off it may be.
    pub fn error(&self) -> Option<Duration> {
        self.outermost.error_ns.map(duration)
    }

    /// How much of the inclusive time is estimated to be the timer's own.
    pub fn overhead(&self) -> Duration {
        duration(self.overhead_ns)
    }

    /// A counter, by any of its names. `None` if it was not counted here.
    pub fn counter(&self, name: &str) -> Option<Count> {
        let name: &str = usual_name(name);
        let (_, counter) = self.counters.iter().find(|(it, _)| it.eq_ignore_ascii_case(name))?;
        let is_partial: bool = self.open || counter.calls < self.calls;
        let estimate: bool = counter.estimate || self.encloses_estimate || is_partial;
        Some(Count { inclusive: counter.inclusive, exclusive: counter.exclusive, estimate })
    }

    fn durations(&self) -> Option<&Durations> {
        self.outermost.durations.as_ref()
    }

    fn rate(&self, work: f64) -> Option<f64> {
        let nanoseconds: f64 = self.slowest_rank_ns();
        (nanoseconds > 0.0).then(|| work / (nanoseconds / 1e9))
    }

    pub(crate) fn slowest_rank_ns(&self) -> f64 {
        self.outermost.inclusive_ns as f64 * self.over_ranks.map_or(1.0, |(_, share)| share)
    }
}

/// Exact for one path or one region. Of several, it takes the same rank to be the slowest in all.
fn over_ranks(profile: &Recorded, paths: &[usize], grouping: Grouping) -> Option<(u64, f64)> {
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

/// What one counter counted in a region or on a call path. Times are in nanoseconds.
///
/// ```
/// hpc_timer::Config::new().counters("page-faults").apply()?;
/// let grid = hpc_timer::region!("set up", { vec![1.0; 1 << 20] });
///
/// let stats = hpc_timer::snapshot().region("set up");
/// if let Some(faults) = stats.and_then(|stats| stats.counter("page-faults")) {
///     println!("{} faults for {} values", faults.inclusive(), grid.len());
/// }
/// # Ok::<(), hpc_timer::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count {
    inclusive: u128,
    exclusive: u128,
    estimate: bool,
}

impl Count {
    /// From entry to exit of the outermost calls, on their own threads.
    pub fn inclusive(&self) -> u128 {
        self.inclusive
    }

    /// While this was a thread's innermost open region.
    pub fn exclusive(&self) -> u128 {
        self.exclusive
    }

    /// Whether the counts are not exact: scaled up from part of the time or of the calls, sampled by
    /// the kernel, or incomplete because a call is open or some threads did not count.
    pub fn is_estimate(&self) -> bool {
        self.estimate
    }
}

fn duration(nanoseconds: u128) -> Duration {
    const BILLION: u128 = 1_000_000_000;
    u64::try_from(nanoseconds / BILLION)
        .map_or(Duration::MAX, |seconds| Duration::new(seconds, (nanoseconds % BILLION) as u32))
}
