//! Whether a first call stands out from all the others.

use crate::profile::Stats;
use crate::profile::durations::Durations;

/// It takes so many later calls, in each process, to know what is usual.
const LEAST_LATER_CALLS: u64 = 3;
/// A slow first call is at least this many times the usual one.
const LEAST_RATIO: f64 = 3.0;
/// It also exceeds the longest of the others by a factor in this range: the more, the more they scatter.
const LEAD: [f64; 2] = [2.0, 4.0];
/// Among so many calls, chance seldom makes the first the longest, and the least lead is enough.
const MANY_CALLS: u64 = 100;
/// To be worth a word, it must have lost this long, and this share of the path's time.
const LEAST_LOSS_NS: f64 = 100_000.0;
const LEAST_SHARE: f64 = 0.02;
/// Each thread's first call may be slow too. They are told from the rest only with so many calls to a thread.
const CALLS_PER_THREAD: u64 = 10;

#[derive(Clone, Copy)]
pub(super) struct SlowFirstCall {
    pub(super) first_ns: f64,
    /// The median of the other calls.
    pub(super) usual_ns: f64,
}

impl SlowFirstCall {
    pub(super) fn of(stats: &Stats) -> Option<Self> {
        let first = stats.outermost.history.as_ref()?.first?;
        let (durations, threads) = (stats.durations()?, stats.threads() as u64);
        let firsts: u64 = match durations.count / CALLS_PER_THREAD >= threads {
            true => threads.max(first.calls),
            false => first.calls,
        };
        let later: u64 = durations.count.checked_sub(firsts)?;
        let first_ns: f64 = first.sum_ns as f64 / first.calls as f64;
        let longest_ns: f64 = after_longest(durations, firsts)?;
        let usual_ns: f64 = after_longest(durations, firsts + later / 2)?.max(1.0);
        let lead: f64 = match later {
            MANY_CALLS.. => LEAD[0],
            _ => (longest_ns / usual_ns).powi(2).clamp(LEAD[0], LEAD[1]),
        };
        let loss_ns: f64 = first_ns - usual_ns;
        let stands_out: bool = later / LEAST_LATER_CALLS >= first.calls
            && first_ns >= (LEAST_RATIO * usual_ns).max(lead * longest_ns);
        let matters: bool = loss_ns >= LEAST_LOSS_NS
            && loss_ns * first.calls as f64 >= LEAST_SHARE * stats.outermost.inclusive_ns as f64;
        (stands_out && matters).then_some(Self { first_ns, usual_ns })
    }
}

/// The longest call that is left, without the `skipped` longest ones.
fn after_longest(durations: &Durations, skipped: u64) -> Option<f64> {
    let mut seen: u64 = 0;
    let reaches = |&&(_, calls): &&(u64, u64)| {
        seen = seen.saturating_add(calls);
        seen > skipped
    };
    Some(durations.histogram.iter().rev().find(reaches)?.0 as f64)
}
