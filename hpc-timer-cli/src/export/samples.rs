//! Shares self time out among sampled functions or lines, in whole nanoseconds.

use hpc_timer_data::profile::samples::{Detail, Part, Sampled};

/// Gives each part with its share of `whole_ns`, and what is left for the region itself.
pub fn shares<'a>(
    sampled: Option<&Sampled<'a>>,
    paths: &[usize],
    detail: Detail,
    whole_ns: u128,
) -> (Vec<(Part<'a>, u128)>, u128) {
    let mut left_ns: u128 = whole_ns;
    let parts = sampled.into_iter().flat_map(|it| it.inside(paths, detail).parts);
    let share = |part: Part<'a>| {
        let nanoseconds: u128 = (part.nanoseconds.round() as u128).min(left_ns);
        left_ns -= nanoseconds;
        (nanoseconds > 0).then_some((part, nanoseconds))
    };
    let shares: Vec<(Part<'a>, u128)> =
        parts.filter(|part| !part.is_undivided()).filter_map(share).collect();
    (shares, left_ns)
}
