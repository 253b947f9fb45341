//! What probes cost, and which call paths' times hold that cost.

use super::tally::Tally;
use crate::clock::Rate;
use crate::profile::data::{Overhead, Probe};
use crate::record::{Budget, Nesting, PathId, Reading, Shape};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// In ticks for one call.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Cost {
    pub(crate) whole: f64,
    /// The part that falls between the region's own two timestamps. The rest is its caller's.
    pub(crate) inside: f64,
}

/// In ticks.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Costs {
    /// With no option, with work, and with any other.
    pub(crate) plain: Cost,
    pub(crate) working: Cost,
    pub(crate) general: Cost,
    /// Of a call that reads no clock: directly recursive, or counted under a budget.
    pub(crate) recursive: f64,
    pub(crate) counted: f64,
    pub(crate) resolution: f64,
    /// What a call that does nothing counts, by slot. Empty without counters.
    pub(crate) count_biases: Vec<f64>,
}

impl Costs {
    pub(crate) fn budget(&self, share: f64) -> Budget {
        Budget {
            share,
            call_cost: self.plain.whole,
            // A sample is rare, so the processor has not predicted it.
            sample_cost: 2.0 * self.general.whole,
            sample_bias: self.general.inside,
            // A sample that reads counters costs dozens of plain ones.
            sparsest: if self.count_biases.is_empty() { 256.0 } else { 8192.0 },
        }
    }

    #[cfg(any(feature = "__tools", all(test, not(loom))))]
    pub(crate) fn are_sane(&self) -> bool {
        let whole = [self.plain, self.working, self.general]
            .into_iter()
            .flat_map(|it| [it.whole, it.inside]);
        whole.chain([self.recursive, self.counted]).all(|ticks| (0.0..1e12).contains(&ticks))
    }

    pub(super) fn probe(&self, rate: Rate) -> Probe {
        let picoseconds = |ticks: f64| (ticks * rate.per_tick() * 1e3) as u64;
        Probe {
            inside_ps: picoseconds(self.plain.inside),
            outside_ps: picoseconds(self.plain.whole - self.plain.inside),
            resolution_ps: picoseconds(self.resolution),
            tick_ps: Some(picoseconds(1.0)),
        }
    }

    /// Of all a node's calls.
    fn of(&self, node: &Shape, reading: &Reading) -> Cost {
        let usual: Cost = match () {
            () if node.is_directly_recursive() => Cost { whole: self.recursive, inside: 0.0 },
            () if node.nesting != Nesting::Outermost || node.is_tagged || reading.width > 0 => {
                self.general
            }
            () if reading.finished_work.is_nothing() => self.plain,
            () => self.working,
        };
        let detour: f64 = (usual.whole - self.plain.whole).max(0.0);
        let each: Cost = if reading.untimed > 0 { self.general } else { usual };
        let (timed, untimed) = ((reading.calls - reading.untimed) as f64, reading.untimed as f64);
        Cost {
            whole: timed * each.whole + untimed * (self.counted + detour),
            inside: timed * each.inside,
        }
    }
}

/// Adds one thread's overhead to its tally.
pub(super) fn charge(tally: &mut Tally, nodes: &[(Shape, Reading)], costs: &Costs, rate: Rate) {
    let nanoseconds = |ticks: f64| (ticks * rate.per_tick()) as u128;
    let mut enclosing: BTreeMap<PathId, PathId> = BTreeMap::new();
    for (node, reading) in nodes {
        let cost: Cost = costs.of(node, reading);
        tally.overhead_ns += nanoseconds(cost.whole);
        tally.path(node.path).figures.overhead.probes_ns += nanoseconds(cost.whole);
        for (path, ticks) in [(node.path, cost.inside), (node.enclosing, cost.whole - cost.inside)]
        {
            if !path.is_root() {
                let overhead: &mut Overhead = &mut tally.path(path).figures.overhead;
                overhead.exclusive_ns += nanoseconds(ticks);
                overhead.inclusive_ns += nanoseconds(ticks);
            }
        }
        if !node.folded && !node.enclosing.is_root() && node.enclosing < node.path {
            enclosing.insert(node.path, node.enclosing);
        }
    }
    for (path, enclosing) in enclosing.into_iter().rev() {
        tally.path(enclosing).figures.overhead.inclusive_ns +=
            tally.path(path).figures.overhead.inclusive_ns;
    }
}
