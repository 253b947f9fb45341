//! The chart of a region's mean call over the run.

use hpc_timer_data::view::figures::Figures;
use hpc_timer_data::view::style::{Style, counted, three_digits};
use hpc_timer_data::{Slice, Stats};
use serde_json::{Value, json};
use std::time::Duration;

/// Rounding cannot take a bar further than this, whatever a file says.
const MOST_BARS: usize = 64;

/// `None` if the calls after the first fill fewer than two slices. The text of each bar takes ten times
/// the room of its height, so only a chart `with_tips` has it.
pub fn chart(stats: &Stats, figures: &Figures<'_>, with_tips: bool) -> Option<Value> {
    let history: Vec<Slice> = stats.history();
    let slices: &[Slice] = history.get(usize::from(stats.first().is_some())..)?;
    let [oldest, .., newest] = slices else { return None };
    let width: Duration = newest.end() - newest.start();
    if stats.is_unknown() || width.is_zero() {
        return None;
    }
    let mark: &str = if stats.is_estimate() { "~" } else { "" };
    let time = |time: Duration| Style::default().time(time.as_nanos());
    let mean_ns = |slice: &Slice| slice.time().as_nanos() as f64 / slice.calls() as f64;
    let mean = |nanoseconds: f64| format!("{mark}{}", Style::default().time(nanoseconds as u128));
    let highest_ns: f64 = slices.iter().map(mean_ns).fold(1.0, f64::max);

    // A slice in which no call began leaves a gap, so that the bars lie on an axis of time.
    let mut bars: Vec<Option<&Slice>> = Vec::new();
    for slice in slices {
        let place = (slice.end() - oldest.end()).div_duration_f64(width).round() as usize;
        bars.resize(place.min(MOST_BARS).max(bars.len()), None);
        bars.push(Some(slice));
    }
    let height = |slice: &Slice| (100.0 * mean_ns(slice) / highest_ns).round() as u8;
    let tip = |slice: &Slice| {
        let (start, calls) = (time(slice.start()), counted(slice.calls(), "call"));
        format!("from {start}\n{calls}, mean {}", mean(mean_ns(slice)))
    };
    let facts = [
        stats.first().map(|first| format!("first call {}", time(first))),
        Some(format!("highest bar {}", mean(highest_ns))),
        stats.trend().map(|trend| format!("trend {mark}{}×", three_digits(trend))),
    ];
    Some(json!({
        "heights": bars.iter().map(|bar| bar.map(height)).collect::<Value>(),
        "tips": with_tips.then(|| bars.iter().map(|bar| bar.map(tip)).collect::<Value>()),
        "ends": [time(oldest.start()), time(newest.end())],
        "facts": facts.into_iter().flatten().collect::<Value>(),
        "findings": figures.findings(stats),
    }))
}
