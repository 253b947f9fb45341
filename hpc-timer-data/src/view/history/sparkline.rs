//! Draws the length of a call over time, in a few characters.

use super::change::median;
use crate::view::style::Style;

/// The highest bar stands for at least this many times the lowest, so that mere noise looks flat.
const LEAST_RANGE: f64 = 2.0;

/// What the height of a bar stands for, where it covers several slices.
#[derive(Clone, Copy)]
pub(super) enum Height {
    /// The mean call, which shows every hiccup.
    Mean,
    /// The median of the slices' mean calls, which shows the shape beneath the hiccups.
    Median,
}

/// At most `columns` bars, each for as many of the slices, after one for `first_ns` if that is given.
pub(super) fn sparkline(
    first_ns: Option<f64>,
    slices: &[(u64, u64, u64)],
    columns: usize,
    height: Height,
    style: Style,
) -> String {
    let columns: usize = (columns - usize::from(first_ns.is_some())).min(slices.len());
    let bar = |column: usize| -> f64 {
        let [start, end] = [column, column + 1].map(|it| it * slices.len() / columns);
        let parts = slices[start..end].iter().map(|&(_, calls, ns)| (calls as f64, ns as f64));
        match height {
            Height::Mean => {
                parts.clone().map(|it| it.1).sum::<f64>() / parts.map(|it| it.0).sum::<f64>()
            }
            Height::Median => median(parts.map(|(calls, ns)| ns / calls)),
        }
    };
    let bars: Vec<f64> = first_ns.into_iter().chain((0..columns).map(bar)).collect();
    let low: f64 = bars.iter().copied().fold(f64::INFINITY, f64::min);
    let high: f64 = bars.iter().copied().fold(LEAST_RANGE * low, f64::max);
    let levels: Vec<char> = style.pick("▁▂▃▄▅▆▇█", "_.-:=+*#").chars().collect();
    let top: usize = levels.len() - 1;
    let level = |bar: &f64| ((bar - low) / (high - low) * top as f64).round() as usize;
    bars.iter().map(|bar| levels[level(bar).min(top)]).collect()
}
