//! What the counters say of a run, and what makes them doubtful.

use super::counters::Processor;
use super::naming::named;
use crate::profile::data::Counter;
use crate::profile::{IndexedProfile, Stats};
use std::collections::BTreeMap;

/// A region with less self time gets no note. The kernel tells user from system time only at its
/// timer interrupts, and this spans several of them.
const LEAST_SELF_NS: f64 = 20e6;

pub(super) fn notes(profile: &IndexedProfile) -> Vec<String> {
    if profile.index().counters.is_empty() {
        return Vec::new();
    }
    let least_ns: f64 = LEAST_SELF_NS.max(profile.threshold_base_ns() / 100.0);
    let mut flat: Vec<(usize, Stats)> = profile.flat_stats();
    let lower_bounds: Option<String> = lower_bounds(profile, &flat);
    // Reading the counters takes system time itself, so regions with much overhead are left out.
    flat.retain(|(_, it)| {
        it.exclusive_ns as f64 >= least_ns
            && it.own_overhead_ns < it.exclusive_ns / 4
            && !it.is_open()
    });
    let chosen = |name: &str, test: fn(&Stats, f64) -> bool| -> Option<String> {
        let passes = |stats: &Stats| {
            let counter = stats.counters.get(name).filter(|it| it.calls >= stats.calls());
            counter.is_some_and(|it| test(stats, it.exclusive as f64 / stats.exclusive_ns as f64))
        };
        let regions = flat.iter().filter(|(_, stats)| passes(stats)).map(|(region, _)| *region);
        named(profile, &regions.collect::<Vec<usize>>())
    };
    let in_kernel = chosen("system-time", |_, share| share > 0.5).map(|names| {
        format!(
            "mostly system time: {names}. The kernel took over half of the self time: look for page \
             faults from fresh memory, and for system calls."
        )
    });
    let waiting = chosen("cpu-time", |stats, share| share < 0.5 && !stats.has_workers).map(|names| {
        format!(
            "mostly waiting: {names}. The thread was off the processor for over half of the self \
             time: asleep, blocked on I/O or a lock, or sharing its core."
        )
    });
    let notes = [multiplexed(profile), lower_bounds, meanings(profile), in_kernel, waiting];
    notes.into_iter().flatten().collect()
}

/// Says where a portable name does not tell what the run's processor counted.
fn meanings(profile: &IndexedProfile) -> Option<String> {
    let clauses: Vec<&str> = Processor::of(&profile.data.run).meanings(&profile.index().counters);
    (!clauses.is_empty()).then(|| format!("on this run's processor, {}.", clauses.join("; ")))
}

/// Explains incomplete perf events where the run's own notes do not, as in a trace's profile.
fn lower_bounds(profile: &IndexedProfile, flat: &[(usize, Stats)]) -> Option<String> {
    let is_explained = |name: &str| {
        let mut texts = profile.data.notes.iter().map(|note| &note.text);
        texts.any(|text| text.contains(name) && text.contains("cannot count"))
    };
    let is_incomplete = |name: &str, stats: &Stats| {
        stats.counters.get(name).is_some_and(|it| it.enabled_ns > 0 && it.calls < stats.calls())
    };
    let names: Vec<&str> = (profile.index().counters.iter().map(String::as_str))
        .filter(|name| !is_explained(name) && flat.iter().any(|it| is_incomplete(name, &it.1)))
        .collect();
    (!names.is_empty()).then(|| {
        format!(
            "some counts are lower bounds: {}. Some calls, threads or merged runs were not \
             counted, or the processor has several kinds of core and one kind alone was counted.",
            names.join(", ")
        )
    })
}

fn multiplexed(profile: &IndexedProfile) -> Option<String> {
    let mut sums: BTreeMap<&str, Counter> = BTreeMap::new();
    for (name, counter) in profile.data.paths.iter().flat_map(|path| &path.counters) {
        sums.entry(name).or_default().add(counter);
    }
    let describe = |(name, counter): (&&str, &Counter)| {
        Some(format!("{name} {:.0}%", (100.0 * counter.share_counted()?).floor()))
    };
    let shares: Vec<String> = sums.iter().filter_map(describe).collect();
    (!shares.is_empty()).then(|| {
        format!(
            "events took turns on the PMU, and counts marked ~ are scaled up from the share of the \
             time that each was counted: {}. Ask for fewer to get exact counts.",
            shares.join(", ")
        )
    })
}
