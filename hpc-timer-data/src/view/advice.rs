//! Notes on regions that are too short to time well, with the setting that mends each.

use super::cells::UNKNOWN;
use super::naming::named;
use super::style::Style;
use crate::profile::data::{Path, Probe, Region, Run};
use crate::profile::{IndexedProfile, Stats};
use std::collections::BTreeSet;

/// A region with fewer calls than this gets no advice, because its probes cost next to nothing.
const FREQUENT: u64 = 100;
/// A region shorter than this ends with much of its work still in flight in the processor, which an
/// unfenced clock misses.
const SHORT_NS: f64 = 500.0;

/// A frequent region, with its mean time per call once overhead is taken out, and the cost of its
/// probe.
struct Timed {
    region: usize,
    net_ns: f64,
    probe_ns: f64,
}

/// Explains the marks of times that a budget left to be estimated.
pub(super) fn on_estimates(profile: &IndexedProfile, style: Style) -> Vec<String> {
    estimates(profile, &profile.flat_stats()).into_iter().chain(unknown(profile, style)).collect()
}

/// Each region is in at most one of these notes, since one setting mends all its faults.
pub(super) fn too_short(profile: &IndexedProfile, style: Style) -> Vec<String> {
    let run: &Run = &profile.data.run;
    let flat: Vec<(usize, Stats)> = profile.flat_stats();
    let mut notes: Vec<String> = Vec::new();
    let Some(Probe { resolution_ps, .. }) = run.probe else { return notes };

    let visible_ns: f64 = profile.threshold_base_ns() / 1000.0;
    let timed = |(region, stats): &(usize, Stats)| {
        let total_ns: f64 = stats.outermost.inclusive_ns as f64;
        let per_call = |nanoseconds: f64| nanoseconds / stats.calls() as f64;
        let matters =
            stats.calls() >= FREQUENT && total_ns.max(stats.probes_ns as f64) >= visible_ns;
        (matters && !stats.is_unknown()).then(|| Timed {
            region: *region,
            net_ns: per_call(total_ns - stats.overhead_ns as f64),
            probe_ns: per_call(stats.probes_ns as f64),
        })
    };
    let mut timed: Vec<Timed> = flat.iter().filter_map(timed).collect();
    let mut chosen = |test: &dyn Fn(&Timed) -> bool| -> Vec<usize> {
        timed.extract_if(.., |it| test(it)).map(|it| it.region).collect()
    };

    let costly: Vec<usize> = chosen(&|it| it.probe_ns > it.net_ns);
    notes.extend(named(profile, &costly).map(|names| {
        let budget: &str = match run.budget {
            None => ", or keep the counts and estimate the times with HPC_TIMER_BUDGET=2%",
            Some(_) => "",
        };
        let filter: String = filter_without(profile, &costly, style);
        format!("mostly timer overhead: {names}. The probe costs more than the work. Leave it out with {filter}{budget}.")
    }));
    let coarse: Vec<usize> = chosen(&|it| it.net_ns * 1e3 < resolution_ps as f64);
    notes.extend(named(profile, &coarse).map(|names| {
        format!(
            "under the clock's resolution of {}: {names}. Only totals and means say anything. \
             Time the loop around it, and set {}.",
            style.time(u128::from(resolution_ps.div_ceil(1000))),
            filter_without(profile, &coarse, style),
        )
    }));
    let unfenced: Vec<usize> = chosen(&|it| run.clock.ends_with("fast") && it.net_ns < SHORT_NS);
    notes.extend(named(profile, &unfenced).map(|names| {
        format!(
            "short for the unfenced clock, which misses floating-point and memory work in flight: \
             {names}. Set HPC_TIMER_CLOCK=fenced, or {}.",
            filter_without(profile, &unfenced, style),
        )
    }));
    notes
}

fn estimates(profile: &IndexedProfile, flat: &[(usize, Stats)]) -> Option<String> {
    let estimated = flat.iter().filter(|(_, stats)| stats.outermost.error_ns.is_some());
    let names: String =
        named(profile, &estimated.map(|(region, _)| *region).collect::<Vec<usize>>())?;
    Some(format!(
        "estimated to keep to the budget: {names}. Calls, flops and bytes are exact, and times marked \
         ~ are estimates. The error allows for chance, and for any unexplained time in which a \
         rare slow call could hide."
    ))
}

fn unknown(profile: &IndexedProfile, style: Style) -> Option<String> {
    let is_unknown = |path: &Path| path.outermost.error_ns > Some(path.outermost.inclusive_ns);
    profile.data.paths.iter().any(is_unknown).then(|| {
        format!(
            "a time shown as {UNKNOWN} is unknown, since its error exceeds its estimate. After {}, the \
             error column has the most that it can be.",
            style.pick("≤", "<=")
        )
    })
}

/// A setting to paste into a shell, such as `HPC_TIMER_FILTER='-dot'`. It is the run's own filter,
/// extended to leave out the regions with these indexes.
pub fn filter_without(profile: &IndexedProfile, regions: &[usize], style: Style) -> String {
    let all_regions: &[Region] = &profile.data.regions;
    let chosen: BTreeSet<usize> = regions.iter().copied().collect();
    let others = all_regions.iter().enumerate().filter(|(at, _)| !chosen.contains(at));
    let names_to_keep: BTreeSet<&str> = others.map(|(_, region)| region.name.as_str()).collect();
    let literal = |text: &str| -> String {
        // A note may break at a space, and the pasted pattern would then match nothing.
        let is_plain =
            |it: char| !",*[]' ".contains(it) && style.escape(&it.to_string()).chars().count() == 1;
        text.chars().map(|it| if is_plain(it) { it } else { '?' }).collect()
    };
    let pattern = |&region: &usize| -> String {
        let Region { name, tag, .. } = &all_regions[region];
        let tag = tag.as_ref().filter(|_| names_to_keep.contains(name.as_str()));
        let tag: String = tag.map_or_else(String::new, |tag| format!("[{}]", literal(tag)));
        format!("-{}{tag}", literal(profile.index().names.for_filter(name)))
    };
    let added: BTreeSet<String> = regions.iter().map(pattern).collect();
    let all: Vec<String> = profile.data.run.filter.iter().cloned().chain(added).collect();
    format!("HPC_TIMER_FILTER='{}'", all.join(","))
}
