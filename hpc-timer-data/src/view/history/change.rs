//! Whether the calls after the first drifted, or changed suddenly.
//!
//! Timing noise has heavy tails, so nothing here rests on a standard deviation. Whether there is a
//! change is judged by the *order* of the slices' mean calls alone: chance must be most unlikely to have
//! sorted them so well. How large it is, is judged by medians.

use crate::profile::Stats;
use crate::profile::data::Run;
use crate::profile::history::{History, MOST_SLICES};
use std::f64::consts::PI;

/// The logarithm of the highest chance, about 1 in 8,000, at which an order counts as more than luck.
const LUCK: f64 = -9.0;
/// A change is worth a word from this factor on.
const LEAST_RATIO: f64 = 1.3;
/// The factor that it takes where other processes could have been the cause.
const LEAST_RATIO_UNDER_LOAD: f64 = 1.6;
/// The means on either side must bear the medians out, by at least this factor.
const LEAST_RATIO_OF_MEANS: f64 = 1.15;
/// A call must change by this much, since a probe's own cost varies with the state of the caches. Under
/// a budget it varies most, as the early calls are all timed and the late ones seldom.
const LEAST_STEP_NS: f64 = 100.0;
const LEAST_ESTIMATED_STEP_NS: f64 = 1000.0;
/// All calls together must lose this much, which is more than it takes caches to warm up.
const LEAST_LOSS_NS: f64 = 1_000_000.0;
/// Each side of a sudden change has one in so many of the points, and so many points, at least.
const SHORTEST_SIDE: (usize, usize) = (8, 4);
/// A drift is also looked for in about so many groups of points, which evens out steps that alternate.
const GROUPS: usize = 12;

#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    /// The typical call afterwards, or in the last quarter, over that before, or in the first.
    pub(super) ratio: f64,
    /// When the change came, unless it was gradual.
    pub(super) sudden_at_ns: Option<f64>,
    /// Whether the run waited for a processor long enough to explain it.
    pub(super) may_be_load: bool,
}

/// A slice, or an equal part of one.
#[derive(Clone, Copy)]
struct Point {
    start_ns: f64,
    calls: f64,
    mean_ns: f64,
}

impl Change {
    pub(super) fn of(stats: &Stats, run: &Run) -> Option<Self> {
        let history: &History = stats.outermost.history.as_ref().filter(|_| !stats.is_unknown())?;
        let points: Vec<Point> = points(history);
        let split: Option<usize> = best_split(&points).filter(|&at| is_split_real(&points, at));
        let (before, after, sudden_at_ns) = match split {
            Some(at) if is_sudden(&points, at) => {
                (&points[..at], &points[at..], Some(points[at].start_ns))
            }
            _ if split.is_some() || is_order_real(&points) || is_order_real(&groups(&points)) => {
                let late: usize = points.len() - quarter(points.iter().rev());
                (&points[..quarter(points.iter())], &points[late..], None)
            }
            _ => return None,
        };
        let ratio: f64 = level(after) / level(before);
        let (fast, slow) = if ratio > 1.0 { (before, after) } else { (after, before) };
        let (low_ns, high_ns): (f64, f64) = (level(fast), level(slow));
        let loss_ns: f64 = points.iter().map(|it| it.calls * (it.mean_ns - low_ns).max(0.0)).sum();
        // Only the main thread's waiting is known, and only for the whole run, so it is given room.
        let share_queued: f64 = run.queued_ns.unwrap_or(0) as f64 / run.wall_ns.max(1) as f64;
        let may_be_load: bool = loss_ns <= 2.0 * share_queued * time_ns(&points);
        let least_step_ns: f64 =
            if stats.is_estimate() { LEAST_ESTIMATED_STEP_NS } else { LEAST_STEP_NS };
        let is_large: bool = high_ns >= (LEAST_RATIO * low_ns).max(low_ns + least_step_ns)
            && mean_ns(slow) >= LEAST_RATIO_OF_MEANS * mean_ns(fast)
            && loss_ns >= LEAST_LOSS_NS;
        let beats_load = || {
            let shares: [f64; 2] = [fast, slow].map(|side| calls(side) / calls(&points));
            high_ns >= LEAST_RATIO_UNDER_LOAD * low_ns && do_single_calls_differ(stats, shares)
        };
        // A drift's figure is the trend, which other views show, unless hiccups have distorted that.
        let agrees = |trend: &f64| sudden_at_ns.is_none() && (trend / ratio).ln().abs() < 0.1;
        let ratio: f64 = stats.trend().filter(agrees).unwrap_or(ratio);
        (is_large && (!may_be_load || beats_load())).then_some(Self {
            ratio,
            sudden_at_ns,
            may_be_load,
        })
    }
}

/// A slice with several times the usual number of calls counts several times. Otherwise a fast phase,
/// which fills few slices however many calls it has, would be no evidence.
fn points(history: &History) -> Vec<Point> {
    if history.slices.is_empty() {
        return Vec::new();
    }
    let counts = || history.slices.iter().map(|slice| slice.1 as f64);
    let calls_per_point: f64 = median(counts()).max(counts().sum::<f64>() / MOST_SLICES as f64);
    let parts_of = |&(index, calls, sum_ns): &(u64, u64, u64)| {
        let calls: f64 = calls as f64;
        let parts: f64 =
            Some((calls / calls_per_point).floor()).filter(|&it| it >= 3.0).unwrap_or(1.0);
        let (start_ns, mean_ns) = (index as f64 * history.width_ns, sum_ns as f64 / calls);
        let point = Point { start_ns, calls: calls / parts, mean_ns: mean_ns.max(1.0) };
        std::iter::repeat_n(point, parts as usize)
    };
    history.slices.iter().flat_map(parts_of).collect()
}

fn groups(points: &[Point]) -> Vec<Point> {
    let group = |part: &[Point]| Point { calls: calls(part), mean_ns: mean_ns(part), ..part[0] };
    points.chunks((points.len() / GROUPS).max(1)).map(group).collect()
}

fn calls(points: &[Point]) -> f64 {
    points.iter().map(|it| it.calls).sum()
}

fn time_ns(points: &[Point]) -> f64 {
    points.iter().map(|it| it.calls * it.mean_ns).sum()
}

fn mean_ns(points: &[Point]) -> f64 {
    time_ns(points) / calls(points)
}

/// The typical call of some points, of which there is at least one.
fn level(points: &[Point]) -> f64 {
    median(points.iter().map(|it| it.mean_ns))
}

/// There must be a value.
pub(super) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// How many of these points it takes to reach a quarter of their calls.
fn quarter<'a>(points: impl Iterator<Item = &'a Point> + Clone) -> usize {
    let mut left: f64 = points.clone().map(|it| it.calls).sum::<f64>() / 4.0;
    let is_needed = |point: &&Point| {
        left -= point.calls;
        left + point.calls > 0.0
    };
    points.take_while(is_needed).count()
}

/// The place at which two levels fit the points best. `None` if there are too few.
fn best_split(points: &[Point]) -> Option<usize> {
    let misfit = |side: &[Point]| -> f64 {
        let level: f64 = level(side);
        side.iter().map(|it| (it.mean_ns / level).ln().abs()).sum()
    };
    let shortest: usize = (points.len() / SHORTEST_SIDE.0).max(SHORTEST_SIDE.1);
    let places = shortest..=points.len().checked_sub(shortest)?;
    let misfits = places.map(|at| (misfit(&points[..at]) + misfit(&points[at..]), at));
    Some(misfits.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
}

/// Whether most of the difference between the two sides arises close to the split.
fn is_sudden(points: &[Point], at: usize) -> bool {
    let near: usize = (at.min(points.len() - at) / 3).max(1);
    let rise = |before: &[Point], after: &[Point]| level(after) - level(before);
    rise(&points[at - near..at], &points[at..at + near]) / rise(&points[..at], &points[at..]) > 0.6
}

/// Of pairs of an earlier and a later point, how many go against the majority. A tie counts half.
fn disorder<'a>(pairs: impl Iterator<Item = (&'a Point, &'a Point)>) -> f64 {
    let (mut all, mut rising): (f64, f64) = (0.0, 0.0);
    for (earlier, later) in pairs {
        all += 1.0;
        rising += f64::from(later.mean_ns.total_cmp(&earlier.mean_ns) as i8 + 1) / 2.0;
    }
    rising.min(all - rising)
}

/// This is Mann and Whitney's test. Of all the ways to deal the points to the two sides, no more have
/// so little disorder than there are partitions of the numbers up to it, and exp(π √(2u/3)) bounds those.
fn is_split_real(points: &[Point], at: usize) -> bool {
    let (before, after) = points.split_at(at);
    let pairs = before.iter().flat_map(|earlier| after.iter().map(move |later| (earlier, later)));
    PI * (2.0 * disorder(pairs) / 3.0).sqrt() - ln_choices(points.len(), at) <= LUCK
}

/// This is Kendall's test. Of the n! orders, at most C(n − 1 + u, n − 1) have a disorder of u or less.
fn is_order_real(points: &[Point]) -> bool {
    let Some(others) = points.len().checked_sub(1) else { return false };
    let with_later = |at: usize| points[at + 1..].iter().map(move |later| (&points[at], later));
    let disorder = disorder((0..others).flat_map(with_later)).ceil() as usize;
    let ln_orders: f64 = (1..=points.len()).map(|factor| (factor as f64).ln()).sum();
    ln_choices(others + disorder, others) - ln_orders <= LUCK
}

/// The logarithm of the number of ways to choose `some` of `all`.
fn ln_choices(all: usize, some: usize) -> f64 {
    (0..some).map(|taken| ((all - taken) as f64 / (some - taken) as f64).ln()).sum()
}

/// Whether the calls themselves are of two lengths, given the shares of them on the fast and on the slow
/// side. Other processes interrupt a few short calls for long, which moves the means and not the rest.
fn do_single_calls_differ(stats: &Stats, [fast, slow]: [f64; 2]) -> bool {
    let typical = stats.quantile(fast / 2.0).zip(stats.quantile(1.0 - slow * 0.75));
    typical.is_some_and(|(low, high)| high.as_secs_f64() >= LEAST_RATIO * low.as_secs_f64())
}
