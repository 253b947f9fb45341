//! Turns one thread's counts, which are by node and slot, into counters by call path and name.

use super::cycles::Cycles;
use super::estimates::{Enclosure, NodeAmounts};
use super::node::{Incident, Nesting, NodePosition};
use super::reading::NodeReading;
use super::symbols::PathId;
use super::totals::Totals;
use super::units::CounterSlot;
use crate::profile::data::Counter;
use std::collections::BTreeMap;

/// One path's counts by slot, before they are scaled.
struct PathCounts {
    /// The inclusive counts of the `Outermost`, `InOtherTag` and `InOtherPath` calls.
    inclusive: [Vec<u64>; 3],
    /// The exclusive counts: those of the path's own calls, minus those of the calls directly
    /// inside them. The sums wrap, and are read as signed numbers.
    balance: Vec<u64>,
    calls: u64,
    is_estimate: bool,
}

/// Adds the thread's counters to `totals`. `biases` holds, for each slot, what an empty call
/// counts.
pub(super) fn add(
    totals: &mut Totals,
    nodes: &mut [(NodePosition, NodeReading)],
    enclosure: Option<&Enclosure>,
    counters: &[CounterSlot],
    biases: &[f64],
) {
    let slots: usize =
        nodes.iter().find_map(|it| Some(it.1.counted.as_ref()?.sums.len())).unwrap_or(0);
    if let Some(enclosure) = enclosure {
        for slot in 0..slots {
            estimate_untimed(nodes, enclosure, slot, biases.get(slot).copied().unwrap_or(0.0));
        }
    }
    let mut paths: BTreeMap<PathId, PathCounts> = by_path(nodes, slots);
    enclosure.inspect(|enclosure| share_out(&mut paths, &enclosure.cycles, slots));
    for (path, counts) in paths.into_iter().filter(|(_, counts)| counts.calls > 0) {
        for wanted in counters {
            match counts.counter(wanted) {
                Some(counter) => {
                    _ = totals.path(path).figures.counters.insert(wanted.name.clone(), counter)
                }
                // The thread may have run on the kind of core that is not counted. `Plan::problems`
                // already warns of that.
                None if wanted.is_on_one_kind_of_core => {}
                None if wanted.schedule.is_some_and(|[enabled, _]| counts.total(enabled) > 0) => {
                    totals.unscheduled.insert(wanted.name.clone());
                }
                None => {}
            }
        }
    }
}

/// Adds an estimate for the untimed calls to one slot of each node: each is taken to have counted
/// as much as the mean timed call, less the probe's own `bias`.
fn estimate_untimed(
    nodes: &mut [(NodePosition, NodeReading)],
    enclosure: &Enclosure,
    slot: usize,
    bias: f64,
) {
    let amounts = |reading: &NodeReading| -> (f64, f64) {
        let Some(counted) = &reading.counted else { return (0.0, 0.0) };
        let (sum, calls): (u64, u64) = match counted.representatives {
            0 => (counted.sums[slot], reading.calls - reading.untimed),
            count => (counted.representative_sums[slot], count),
        };
        let each: f64 = (sum as f64 / calls.max(1) as f64 - bias).max(0.0);
        (counted.sums[slot] as f64, each * reading.untimed as f64)
    };
    let (known, guessed) = nodes.iter().map(|(_, reading)| amounts(reading)).unzip();
    let mut amounts = NodeAmounts { known, guessed };
    enclosure.fit(&mut amounts, f64::INFINITY);
    for at in enclosure.estimated() {
        if let Some(counted) = &mut nodes[at].1.counted {
            counted.sums[slot] = (amounts.known[at] + amounts.guessed[at]).round() as u64;
        }
    }
}

/// Shares out the self counts of the cycles whose calls were not all timed.
fn share_out(paths: &mut BTreeMap<PathId, PathCounts>, cycles: &Cycles, slots: usize) {
    for slot in 0..slots {
        let own = |path: PathId| paths.get(&path).map_or(0, |it| (it.balance[slot] as i64).into());
        for (path, share) in cycles.share_out(own) {
            if let Some(counts) = paths.get_mut(&path) {
                (counts.balance[slot], counts.is_estimate) = (share as u64, true);
            }
        }
    }
}

fn by_path(nodes: &[(NodePosition, NodeReading)], slots: usize) -> BTreeMap<PathId, PathCounts> {
    let blank = || PathCounts {
        inclusive: std::array::from_fn(|_| vec![0; slots]),
        balance: vec![0; slots],
        calls: 0,
        is_estimate: false,
    };
    let add = |sums: &mut [u64], more: &[u64], sign: i64| {
        for (sum, more) in sums.iter_mut().zip(more) {
            *sum = sum.wrapping_add(more.wrapping_mul(sign as u64));
        }
    };
    let mut paths: BTreeMap<PathId, PathCounts> = BTreeMap::new();
    for (node, reading) in nodes {
        let counts: &mut PathCounts = paths.entry(node.path).or_insert_with(blank);
        if reading.counted.is_some() || node.is_directly_recursive() {
            counts.calls += reading.calls;
        }
        let Some(counted) = &reading.counted else { continue };
        counts.is_estimate |=
            reading.untimed > 0 || reading.incidents[Incident::CountsInterrupted as usize] > 0;
        if node.nesting != Nesting::Recursive {
            add(&mut counts.inclusive[node.nesting as usize], &counted.sums, 1);
        }
        add(&mut counts.balance, &counted.sums, 1);
        add(&mut paths.entry(node.enclosing).or_insert_with(blank).balance, &counted.sums, -1);
    }
    // A thread that has not seen a reset yet has no counts, though its calls are open.
    if nodes.iter().all(|(_, reading)| reading.counted.is_none()) {
        paths.clear();
    }
    paths
}

impl PathCounts {
    fn total(&self, slot: usize) -> u64 {
        self.inclusive.iter().fold(0, |sum, sums| sum.saturating_add(sums[slot]))
    }

    fn own(&self, slot: usize) -> u64 {
        u64::try_from(self.balance[slot] as i64).unwrap_or(0).min(self.total(slot))
    }

    /// Scales one counter up for the time that it was off the PMU. `None` if it was never on it
    /// during these calls.
    fn counter(&self, wanted: &CounterSlot) -> Option<Counter> {
        let slot: usize = wanted.slot;
        let schedule = wanted.schedule.map(|slots| slots.map(|it| self.total(it)));
        let [enabled, running]: [u64; 2] = schedule.unwrap_or([1, 1]);
        if running == 0 {
            return None;
        }
        if wanted.is_on_one_kind_of_core && running < enabled {
            return Some(self.lower_bound(slot, enabled, running));
        }
        let [outermost, in_other_tag, in_other_path] =
            self.inclusive.each_ref().map(|sums| scale(sums[slot], enabled, running));
        let inclusive: u128 = outermost.saturating_add(in_other_tag).saturating_add(in_other_path);
        let exclusive: u128 = match wanted.schedule.map(|slots| slots.map(|it| self.own(it))) {
            // The event was on the PMU only during child calls, so the path's own time is taken to
            // have counted at their rate.
            Some([enabled_here, 0]) if running < enabled => {
                u128::from(self.total(slot)) * u128::from(enabled_here) / u128::from(running)
            }
            Some([enabled, running]) => scale(self.own(slot), enabled, running),
            None => self.own(slot).into(),
        };
        let [enabled_ns, running_ns] = schedule.unwrap_or_default().map(u128::from);
        Some(Counter {
            inclusive,
            exclusive: exclusive.min(inclusive),
            estimate: self.is_estimate || wanted.is_sampled || running < enabled,
            calls: self.calls,
            in_other_tag,
            in_other_path,
            enabled_ns,
            running_ns: running_ns.min(enabled_ns),
        })
    }

    /// The counts as they were read, for an event that may have missed time on another kind of
    /// core. That kind counts at rates of its own, so scaling up would invent a figure.
    fn lower_bound(&self, slot: usize, enabled: u64, running: u64) -> Counter {
        let [_, in_other_tag, in_other_path] = self.inclusive.each_ref().map(|sums| sums[slot]);
        Counter {
            inclusive: self.total(slot).into(),
            exclusive: self.own(slot).into(),
            estimate: self.is_estimate,
            // Readers take a counter that covers fewer than all calls for a lower bound. This is
            // the counted share of the calls, rounded down, and so always fewer than all.
            calls: (u128::from(self.calls) * u128::from(running) / u128::from(enabled)) as u64,
            in_other_tag: in_other_tag.into(),
            in_other_path: in_other_path.into(),
            // Readers take any difference between these two times for multiplexing.
            enabled_ns: running.into(),
            running_ns: running.into(),
        }
    }
}

/// Extrapolates a count from the time running to the time enabled. The product needs 128 bits,
/// because a day's cycles times a day's nanoseconds overflow 64.
fn scale(count: u64, enabled: u64, running: u64) -> u128 {
    match (1..enabled).contains(&running) {
        true => u128::from(count) * u128::from(enabled) / u128::from(running),
        false => count.into(),
    }
}
