//! The median call, more finely than the histogram's buckets give it.
//!
//! Buckets are up to 6% wide. Their middles alone would turn a change of 0.1% into one of 0 or of 6%.

use hpc_timer_data::Stats;
use hpc_timer_data::profile::durations::Durations;

/// How far a bucket reaches to either side of its middle: on average, and at most.
const USUAL_REACH: f64 = 0.023;
const WIDEST_REACH: f64 = 0.035;

#[derive(Clone, Copy)]
pub struct Median {
    pub nanoseconds: f64,
    /// How far off the buckets may have left it.
    pub rounding_ns: f64,
}

impl Median {
    /// `None` if no call has finished.
    pub fn of(stats: &Stats) -> Option<Self> {
        let durations: &Durations = stats.durations()?;
        let [shortest, longest]: [f64; 2] =
            [durations.min_ns, durations.max_ns].map(|it| it as f64);
        if durations.count <= 2 {
            return Some(Self { nanoseconds: shortest.midpoint(longest), rounding_ns: 0.0 });
        }
        let (mut low, mut high): (f64, f64) = (shortest, longest);
        while high - low > 1e-6 * high.max(1.0) {
            let middle: f64 = low.midpoint(high);
            *(if share_below(durations, middle) < 0.5 { &mut low } else { &mut high }) = middle;
        }
        // Calls that spread over many buckets lie evenly enough in each. Where they crowd into one, they
        // are alike, and the history has their exact means.
        let [from, to]: [f64; 2] = [1.0 - USUAL_REACH, 1.0 + USUAL_REACH].map(|it| it * high);
        let crowding: f64 = share_below(durations, to) - share_below(durations, from);
        if let Some(nanoseconds) = median_slice_near(stats, high).filter(|_| crowding > 0.5) {
            return Some(Self { nanoseconds, rounding_ns: 0.0 });
        }
        let rounding_ns: f64 = (WIDEST_REACH * high * crowding).min(longest - shortest);
        Some(Self { nanoseconds: high, rounding_ns })
    }
}

/// The share of the calls that are shorter than `limit_ns`, if each bucket's are spread evenly over it.
fn share_below(durations: &Durations, limit_ns: f64) -> f64 {
    let (mut below, mut all): (f64, f64) = (0.0, 0.0);
    for &(middle, calls) in &durations.histogram {
        let place: f64 = (limit_ns / (middle as f64).max(1.0) - 1.0) / USUAL_REACH;
        below += calls as f64 * (place.clamp(-1.0, 1.0) + 1.0) / 2.0;
        all += calls as f64;
    }
    below / all.max(1.0)
}

/// The median of those slices' mean calls that lie in the bucket around a duration. `None` unless most do,
/// as the means of the rest hold interruptions.
fn median_slice_near(stats: &Stats, nanoseconds: f64) -> Option<f64> {
    let slices = if stats.is_estimate() { Vec::new() } else { stats.history() };
    let means = slices.iter().map(|it| it.time().as_nanos() as f64 / it.calls() as f64);
    let mut near: Vec<f64> =
        means.filter(|it| (it / nanoseconds - 1.0).abs() <= WIDEST_REACH).collect();
    near.sort_by(f64::total_cmp);
    (2 * near.len() > slices.len()).then(|| near[near.len() / 2])
}
