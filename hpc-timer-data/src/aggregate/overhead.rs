//! What probes cost, and which call paths' times include that cost.

use super::node::{Nesting, NodePosition};
use super::reading::NodeReading;
use super::symbols::PathId;
use super::totals::Totals;
use super::units::TickRate;
use crate::profile::data::{Overhead, Probe};
use std::collections::BTreeMap;

/// What timing one call costs, in ticks.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// The cost of the entry and the exit together.
    pub whole: f64,
    /// The part of `whole` that falls between the region's own two timestamps. The rest falls in
    /// the caller's self time.
    pub inside: f64,
}

/// What each kind of probe costs, in ticks, as calibrated on the machine of the run.
#[derive(Clone, Default)]
pub struct Costs {
    /// A probe with no options.
    pub plain: Cost,
    /// A probe that declares flops or bytes. One with a tag costs about the same.
    pub working: Cost,
    /// A probe that takes the slow path, such as a `parallel` one.
    pub general: Cost,
    /// Whether a tag takes the slow path too, and so does a call inside another of its name. That is so in
    /// the traces of the first release.
    pub has_slow_tags: bool,
    /// A directly recursive call, which reads no clock.
    pub recursive: f64,
    /// A call that a budget counts without timing it.
    pub counted: f64,
    /// The smallest step that the clock takes.
    pub resolution: f64,
    /// For each slot, what an empty call counts. The list is empty if the run has no counters.
    pub count_biases: Vec<f64>,
}

impl Costs {
    /// Whether every cost is plausible. Those read from a damaged trace may not be.
    #[cfg(feature = "trace-reader")]
    pub(crate) fn are_sane(&self) -> bool {
        let whole = [self.plain, self.working, self.general]
            .into_iter()
            .flat_map(|it| [it.whole, it.inside]);
        whole.chain([self.recursive, self.counted]).all(|ticks| (0.0..1e12).contains(&ticks))
    }

    pub(super) fn probe(&self, rate: TickRate) -> Probe {
        let picoseconds = |ticks: f64| (ticks * rate.per_tick() * 1e3) as u64;
        Probe {
            inside_ps: picoseconds(self.plain.inside),
            outside_ps: picoseconds(self.plain.whole - self.plain.inside),
            resolution_ps: picoseconds(self.resolution),
            tick_ps: Some(picoseconds(1.0)),
        }
    }

    /// The cost of one of the node's calls that is only counted.
    fn of_counting(&self, node: &NodePosition, reading: &NodeReading) -> f64 {
        // Only a call with no options and no recursion is counted inline. Any other is dispatched, and then
        // costs about as much as a directly recursive call that is timed.
        let is_dispatched: bool = node.is_tagged
            || node.nesting == Nesting::Recursive
            || reading.width > 0
            || (node.parent.is_some() && !node.is_adopted)
            || !reading.finished_work.is_nothing();
        if is_dispatched { self.recursive.max(self.counted) } else { self.counted }
    }

    /// The cost of all the node's calls together.
    fn of(&self, node: &NodePosition, reading: &NodeReading) -> Cost {
        let usual: Cost = match () {
            () if node.is_directly_recursive() => Cost { whole: self.recursive, inside: 0.0 },
            () if reading.width > 0 => self.general,
            () if self.has_slow_tags && (node.is_tagged || node.nesting != Nesting::Outermost) => {
                self.general
            }
            () if reading.finished_work.is_nothing() && !node.is_tagged => self.plain,
            () => self.working,
        };
        let each: Cost = if reading.untimed > 0 { self.general } else { usual };
        let (timed, untimed) = ((reading.calls - reading.untimed) as f64, reading.untimed as f64);
        Cost {
            whole: timed * each.whole + untimed * self.of_counting(node, reading),
            inside: timed * each.inside,
        }
    }
}

/// Adds one thread's overhead to its totals.
pub(super) fn charge(
    totals: &mut Totals,
    nodes: &[(NodePosition, NodeReading)],
    costs: &Costs,
    rate: TickRate,
) {
    let nanoseconds = |ticks: f64| (ticks * rate.per_tick()) as u128;
    let mut enclosing: BTreeMap<PathId, PathId> = BTreeMap::new();
    for (node, reading) in nodes {
        let cost: Cost = costs.of(node, reading);
        totals.overhead_ns += nanoseconds(cost.whole);
        totals.counting_ns +=
            nanoseconds(reading.untimed as f64 * costs.of_counting(node, reading));
        totals.path(node.path).figures.overhead.probes_ns += nanoseconds(cost.whole);
        for (path, ticks) in [(node.path, cost.inside), (node.enclosing, cost.whole - cost.inside)]
        {
            if !path.is_root() {
                let overhead: &mut Overhead = &mut totals.path(path).figures.overhead;
                overhead.exclusive_ns += nanoseconds(ticks);
                overhead.inclusive_ns += nanoseconds(ticks);
            }
        }
        if !node.folded && !node.enclosing.is_root() && node.enclosing < node.path {
            enclosing.insert(node.path, node.enclosing);
        }
    }
    for (path, enclosing) in enclosing.into_iter().rev() {
        totals.path(enclosing).figures.overhead.inclusive_ns +=
            totals.path(path).figures.overhead.inclusive_ns;
    }
}
