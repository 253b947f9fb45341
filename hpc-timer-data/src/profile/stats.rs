//! The figures of one region or one call path.

use super::count::Count;
use super::counter_names::usual_name;
use super::data::{Calls, Counter, Parallel};
use super::durations::Durations;
use std::collections::BTreeMap;
use std::time::Duration;

/// The figures of a region or of a call path, summed over threads.
///
/// ```
/// hpc_timer::region!("axpy", flops = 2000, { std::hint::black_box(()) });
///
/// let axpy = hpc_timer::snapshot().region("axpy").expect("it ran");
/// assert_eq!(axpy.calls(), 1);
/// assert_eq!(axpy.flops(), Some(2000.0));
/// println!("p99 {:?}, {:?} flop/s", axpy.quantile(0.99), axpy.flop_rate());
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stats {
    pub(super) calls: u64,
    pub(super) open: bool,
    pub(super) threads: u64,
    pub(crate) counters: BTreeMap<String, Counter>,
    pub(crate) outermost: Calls,
    /// When the first call began, even if it is still open. An older profile does not say.
    pub(crate) first_start_ns: Option<u64>,
    pub(crate) exclusive_ns: u128,
    /// The part of `exclusive_ns` that went to waiting for other threads.
    pub(crate) waiting_ns: Option<u128>,
    pub(crate) waiting_is_estimate: bool,
    pub(crate) overhead_ns: u128,
    /// The part of `exclusive_ns` that is overhead.
    pub(crate) own_overhead_ns: u128,
    pub(crate) probes_ns: u128,
    pub(crate) has_workers: bool,
    /// Whether the program gave the lengths of some calls.
    pub(crate) is_measured: bool,
    /// Whether calls came in parts, so that only their mean length is known.
    pub(crate) is_resumed: bool,
    /// Whether a child's time is an estimate, and so the exclusive time too.
    pub(crate) encloses_estimate: bool,
    /// For flops and for bytes, whether the amount leaves out calls or children that declare none.
    pub(crate) partial_work: [bool; 2],
    /// How many of the bytes are only those of the MPI calls inside.
    pub(crate) message_bytes: f64,
    pub(crate) parallel: Option<Parallel>,
    /// How many ranks made these calls, and the slowest one's share of their time.
    pub(crate) over_ranks: Option<(u64, f64)>,
}

impl Stats {
    /// Every call, recursive and open ones included.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// (0..3).for_each(|_| region!("step", {}));
    /// let step = snapshot().region("step").expect("it ran");
    /// assert_eq!(step.calls(), 3);
    /// ```
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// The calls that no other of these calls encloses on their thread.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", { region!("step", {}) });
    /// let step = snapshot().region("step").expect("it ran");
    /// assert_eq!((step.outermost_calls(), step.calls()), (1, 2));
    /// ```
    pub fn outermost_calls(&self) -> u64 {
        self.outermost.count
    }

    /// The time from entry to exit of the outermost calls; for an open one, the time so far.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", { region!("halo", {}) });
    /// let step = snapshot().region("step").expect("it ran");
    /// println!("{:?} with the halo", step.inclusive());
    /// ```
    pub fn inclusive(&self) -> Duration {
        duration(self.outermost.inclusive_ns)
    }

    /// The time spent as a thread's innermost open region.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", { region!("halo", {}) });
    /// let step = snapshot().region("step").expect("it ran");
    /// assert!(step.exclusive() <= step.inclusive());
    /// ```
    pub fn exclusive(&self) -> Duration {
        duration(self.exclusive_ns)
    }

    /// For a region with children on other threads, the part of [`exclusive`](Self::exclusive) in
    /// which its thread only waited for them.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", parallel, { std::thread::spawn(|| region!("rows", {})).join().unwrap() });
    /// let step = snapshot().region("step").expect("it ran");
    /// let waiting = step.waiting().expect("it has a child on another thread");
    /// println!("{:?} of its own work", step.exclusive() - waiting);
    /// ```
    pub fn waiting(&self) -> Option<Duration> {
        self.waiting_ns.map(duration)
    }

    /// The self time less the waiting.
    #[doc(hidden)]
    pub fn working_ns(&self) -> u128 {
        self.exclusive_ns.saturating_sub(self.waiting_ns.unwrap_or(0))
    }

    /// The shortest finished outermost call.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// (0..3).for_each(|_| region!("step", {}));
    /// let step = snapshot().region("step").expect("it ran");
    /// assert!(step.min() <= step.max());
    /// ```
    pub fn min(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.durations()?.min_ns))
    }

    /// The longest finished outermost call.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// (0..3).for_each(|_| region!("step", {}));
    /// let step = snapshot().region("step").expect("it ran");
    /// assert!(step.max() <= Some(step.inclusive()));
    /// ```
    pub fn max(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.durations()?.max_ns))
    }

    /// The mean of the finished outermost calls.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// let _still_open = region!("step");
    /// let step = snapshot().region("step").expect("it ran");
    /// assert_eq!(step.mean(), None);
    /// ```
    pub fn mean(&self) -> Option<Duration> {
        if self.is_resumed {
            return self
                .outermost
                .inclusive_ns
                .checked_div(self.outermost.count.into())
                .map(duration);
        }
        let timed: u128 = self.durations()?.mean_ns();
        // Under a budget the timed calls are not typical, because the first calls are all timed. So
        // the mean comes from the estimated total.
        let all = || self.outermost.inclusive_ns / u128::from(self.outermost.count);
        Some(duration(if self.outermost.error_ns.is_some() { all() } else { timed }))
    }

    /// The population standard deviation of the finished outermost calls.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// (0..3).for_each(|_| region!("step", {}));
    /// let step = snapshot().region("step").expect("it ran");
    /// println!("{:?} ± {:?}", step.mean(), step.std_dev());
    /// ```
    pub fn std_dev(&self) -> Option<Duration> {
        Some(duration(self.durations()?.std_dev_ns().round() as u128))
    }

    /// The duration, within 4%, that this share of the finished outermost calls do not exceed.
    ///
    /// `None` if no call has finished, or if `quantile` is not in `0.0..=1.0`.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// (0..3).for_each(|_| region!("step", {}));
    /// let step = snapshot().region("step").expect("it ran");
    /// assert!(step.quantile(0.5) <= step.quantile(0.99));
    /// assert_eq!(step.quantile(99.0), None);
    /// ```
    pub fn quantile(&self, quantile: f64) -> Option<Duration> {
        self.durations()?.quantile_ns(quantile).map(Duration::from_nanos)
    }

    /// The flops declared here or, failing that, by the regions inside.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", { region!("dot", flops = 200, {}) });
    /// let step = snapshot().region("step").expect("it ran");
    /// assert_eq!(step.flops(), Some(200.0));
    /// ```
    pub fn flops(&self) -> Option<f64> {
        Some(self.outermost.flops?.amount)
    }

    /// The bytes declared here or, failing that, by the regions inside.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", bytes = 1600, {});
    /// let step = snapshot().region("step").expect("it ran");
    /// assert_eq!((step.bytes(), step.flops()), (Some(1600.0), None));
    /// ```
    pub fn bytes(&self) -> Option<f64> {
        Some(self.outermost.bytes?.amount)
    }

    /// Flops per second of inclusive time; across ranks, of the slowest one's.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// let sum: f64 = region!("sum", flops = 1000, { (0..1000).map(f64::from).sum() });
    /// let stats = snapshot().region("sum").expect("it ran");
    /// let rate = stats.flop_rate().expect("it declared work, and took some time");
    /// println!("{sum} at {:.2} GFLOP/s", rate / 1e9);
    /// ```
    pub fn flop_rate(&self) -> Option<f64> {
        self.rate(self.flops()?)
    }

    /// Bytes per second of inclusive time; across ranks, of the slowest one's.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// let ones = region!("fill", bytes = 8000, { vec![1.0_f64; 1000] });
    /// let stats = snapshot().region("fill").expect("it ran");
    /// let rate = stats.byte_rate().expect("it declared work, and took some time");
    /// println!("{} values at {:.2} GB/s", ones.len(), rate / 1e9);
    /// ```
    pub fn byte_rate(&self) -> Option<f64> {
        self.rate(self.bytes()?)
    }

    /// For a region with children on other threads, the share of the time, from 0 to 1, that the
    /// threads which took part were busy in them.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", parallel, { std::thread::spawn(|| region!("rows", {})).join().unwrap() });
    /// let step = snapshot().region("step").expect("it ran");
    /// assert!(step.efficiency().is_some_and(|share| share <= 1.0));
    /// ```
    pub fn efficiency(&self) -> Option<f64> {
        let parallel: Parallel = self.parallel.filter(|parallel| parallel.capacity_ns > 0)?;
        Some(parallel.busy_ns as f64 / parallel.capacity_ns as f64)
    }

    /// How many threads made these calls.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", {});
    /// std::thread::spawn(|| region!("step", {})).join().unwrap();
    /// let step = snapshot().region("step").expect("it ran");
    /// assert_eq!(step.threads(), 2);
    /// ```
    pub fn threads(&self) -> usize {
        usize::try_from(self.threads).unwrap_or(usize::MAX)
    }

    /// Whether a call had not finished when the profile was taken.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// let _guard = region!("step");
    /// let step = snapshot().region("step").expect("it ran");
    /// assert!(step.is_open());
    /// ```
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// Whether some calls were counted but not timed, so that the times are not exact.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// hpc_timer::Config::new().budget("2%").apply().unwrap();
    /// (0..100_000).for_each(|_| region!("step", {}));
    /// let step = snapshot().region("step").expect("it ran");
    /// println!("{}{:?}", if step.is_estimate() { "~" } else { "" }, step.inclusive());
    /// ```
    pub fn is_estimate(&self) -> bool {
        self.outermost.untimed > 0
    }

    /// Where a budget made the inclusive time an estimate, how far off it may be.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// (0..3).for_each(|_| region!("step", {}));
    /// let step = snapshot().region("step").expect("it ran");
    /// assert_eq!(step.error_bound(), None, "without a budget, times are exact");
    /// ```
    pub fn error_bound(&self) -> Option<Duration> {
        self.outermost.error_ns.map(duration)
    }

    /// How much of the inclusive time is estimated to be the timer's own.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// (0..3).for_each(|_| region!("step", {}));
    /// let step = snapshot().region("step").expect("it ran");
    /// println!("{:?} without the timer", step.inclusive().saturating_sub(step.overhead()));
    /// ```
    pub fn overhead(&self) -> Duration {
        duration(self.overhead_ns)
    }

    /// A counter, by any of its names. `None` if it was not counted here.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// hpc_timer::Config::new().counters("cpu-time").apply().unwrap();
    /// region!("step", {});
    /// let step = snapshot().region("step").expect("it ran");
    /// println!("{:?}", step.counter("cpu-time"));
    /// assert_eq!(step.counter("cycles"), None);
    /// ```
    pub fn counter(&self, name: &str) -> Option<Count> {
        let name: &str = usual_name(name);
        let (_, counter) = self.counters.iter().find(|(it, _)| it.eq_ignore_ascii_case(name))?;
        let is_partial: bool = self.open || counter.calls < self.calls;
        let estimate: bool = counter.estimate || self.encloses_estimate || is_partial;
        Some(Count { inclusive: counter.inclusive, exclusive: counter.exclusive, estimate })
    }

    /// Whether the flops or the bytes leave out some calls or some children, which declare none.
    pub fn has_partial_work(&self) -> bool {
        (0..2).any(|kind| self.partial_work[kind] && self.outermost.work()[kind].is_some())
    }

    /// Whether the error exceeds the estimate, so that a report shows no time.
    #[doc(hidden)]
    pub fn is_unknown(&self) -> bool {
        self.outermost.error_ns > Some(self.outermost.inclusive_ns)
    }

    /// The distribution of the finished outermost calls' durations.
    pub fn durations(&self) -> Option<&Durations> {
        self.outermost.durations.as_ref()
    }

    fn rate(&self, work: f64) -> Option<f64> {
        let nanoseconds: f64 = self.slowest_rank_ns();
        (nanoseconds > 0.0).then(|| work / (nanoseconds / 1e9))
    }

    /// The time, in nanoseconds, that work is divided by to give a rate. It is the inclusive time,
    /// or in a merge of ranks that of the slowest rank.
    pub fn slowest_rank_ns(&self) -> f64 {
        self.outermost.inclusive_ns as f64 * self.over_ranks.map_or(1.0, |(_, share)| share)
    }
}

pub(super) fn duration(nanoseconds: u128) -> Duration {
    const BILLION: u128 = 1_000_000_000;
    u64::try_from(nanoseconds / BILLION)
        .map_or(Duration::MAX, |seconds| Duration::new(seconds, (nanoseconds % BILLION) as u32))
}
