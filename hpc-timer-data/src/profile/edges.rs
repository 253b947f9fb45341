//! Who called whom, by region.

use super::data::{Data, Grouping};
use std::collections::BTreeMap;

/// The calls from one region to another.
#[derive(Clone, Copy, Default)]
pub struct Edge {
    /// How many calls there were.
    pub calls: u64,
    /// The time of those that were the callee's outermost. A recursive edge therefore has none.
    pub inclusive_ns: u128,
    /// Whether some of the calls were not timed.
    pub is_estimate: bool,
    /// How far off the time may be.
    pub error_ns: u128,
}

impl Edge {
    pub(crate) fn plus(self, other: Edge) -> Edge {
        Edge {
            calls: self.calls.saturating_add(other.calls),
            inclusive_ns: self.inclusive_ns.saturating_add(other.inclusive_ns),
            is_estimate: self.is_estimate || other.is_estimate,
            error_ns: self.error_ns.saturating_add(other.error_ns),
        }
    }
}

/// One region's edges, keyed by the index of the region at the other end. `None` is the top level.
pub type Edges = BTreeMap<Option<usize>, Edge>;

impl Data {
    /// The callers and then the callees of every region. Both lists are indexed by region.
    pub fn edges(&self) -> (Vec<Edges>, Vec<Edges>) {
        let mut callers: Vec<Edges> = vec![Edges::new(); self.regions.len()];
        let mut callees: Vec<Edges> = callers.clone();
        let mut add = |from: Option<usize>, callee: usize, edge: Edge| {
            let caller: Option<usize> = from.map(|path| self.paths[path].region);
            let incoming: &mut Edge = callers[callee].entry(caller).or_default();
            *incoming = incoming.plus(edge);
            if let Some(caller) = caller {
                callees[caller].insert(Some(callee), *incoming);
            }
        };
        for path in &self.paths {
            let mut direct = Edge {
                calls: path.calls(),
                inclusive_ns: path.inclusive_ns(Grouping::Region),
                is_estimate: path.outermost.untimed > 0,
                error_ns: path
                    .outermost_in(Grouping::Region)
                    .filter_map(|it| it.error_ns)
                    .fold(0, u128::saturating_add),
            };
            for folded in &path.folded_callers {
                direct.calls = direct.calls.saturating_sub(folded.calls);
                direct.inclusive_ns = direct.inclusive_ns.saturating_sub(folded.inclusive_ns);
                let edge = Edge {
                    calls: folded.calls,
                    inclusive_ns: folded.inclusive_ns,
                    error_ns: 0,
                    ..direct
                };
                add(Some(folded.path), path.region, edge);
            }
            if direct.calls > 0 || (path.is_resumed && direct.inclusive_ns > 0) {
                add(path.parent, path.region, direct);
            }
        }
        (callers, callees)
    }
}
