//! Finds the paths that call each other in a circle, as in `parse_value > parse_array > parse_value`.
//!
//! Calls inside such a *cycle* overlap, so one of its paths does not bound the calls inside it. The cycle
//! as a whole does: its time is that of the calls that enter it from outside.

use super::node::{Nesting, NodePosition};
use super::reading::NodeReading;
use super::symbols::PathId;
use std::collections::{BTreeMap, BTreeSet};

type Edges = BTreeMap<PathId, Vec<PathId>>;

/// The cycles of one thread. Each is named by its *head*, which is its first path.
pub(super) struct Cycles {
    heads: BTreeMap<PathId, PathId>,
    /// The cycles in which some calls that close the circle were not timed, with each member's calls.
    /// Only the sum of the members' self times is known.
    blurred: BTreeMap<PathId, BTreeMap<PathId, u64>>,
}

impl Cycles {
    pub(super) fn of(nodes: &[(NodePosition, NodeReading)]) -> Self {
        let (mut callers, mut callees): (Edges, Edges) = Default::default();
        for (node, _) in nodes {
            callers.entry(node.path).or_default().push(node.enclosing);
            callees.entry(node.enclosing).or_default().push(node.path);
        }
        let mut cycles = Self { heads: BTreeMap::new(), blurred: BTreeMap::new() };
        let is_reentry = |node: &NodePosition| {
            node.nesting == Nesting::Recursive
                && !node.is_directly_recursive()
                && node.enclosing != PathId::OVER_LIMIT
        };
        for (node, reading) in nodes.iter().filter(|(node, _)| is_reentry(node)) {
            if !cycles.heads.contains_key(&node.path) {
                let above: BTreeSet<PathId> = reachable(node.path, &callers, |_| true);
                let members: BTreeSet<PathId> =
                    reachable(node.path, &callees, |it| above.contains(it));
                let head: PathId = members.first().copied().unwrap_or(node.path);
                cycles.heads.extend(members.into_iter().map(|member| (member, head)));
            }
            if reading.untimed > 0 {
                cycles.blurred.entry(cycles.head(node.path)).or_default();
            }
        }
        for (node, reading) in nodes {
            if let Some(members) = cycles.blurred.get_mut(&cycles.head(node.path)) {
                *members.entry(node.path).or_default() += reading.calls;
            }
        }
        cycles
    }

    /// Gives the head of the path's cycle, or the path itself if it is in none.
    pub(super) fn head(&self, path: PathId) -> PathId {
        self.heads.get(&path).copied().unwrap_or(path)
    }

    /// The paths whose self times `share_out` sets.
    pub(super) fn blurred_paths(&self) -> impl Iterator<Item = PathId> {
        self.blurred.values().flat_map(BTreeMap::keys).copied()
    }

    /// Shares each blurred cycle's self time, or self count, among its members by their numbers of calls.
    /// `amount` gives a path's figure as if the untimed calls had taken nothing.
    pub(super) fn share_out(&self, amount: impl Fn(PathId) -> i128) -> Vec<(PathId, i128)> {
        let mut shares: Vec<(PathId, i128)> = Vec::new();
        for members in self.blurred.values() {
            let mut left: i128 = members.keys().map(|&path| amount(path)).sum();
            let mut calls_left: u128 = members.values().map(|&calls| u128::from(calls)).sum();
            for (&path, &calls) in members {
                let share = (left as f64 * (calls as f64 / calls_left.max(1) as f64)) as i128;
                shares.push((path, share));
                (left, calls_left) = (left - share, calls_left - u128::from(calls));
            }
        }
        shares
    }
}

/// Gives `start`, and all the paths that `edges` lead to from it through `allowed` paths.
fn reachable(start: PathId, edges: &Edges, allowed: impl Fn(&PathId) -> bool) -> BTreeSet<PathId> {
    let (mut found, mut pending) = (BTreeSet::from([start]), vec![start]);
    while let Some(path) = pending.pop() {
        let next = edges.get(&path).into_iter().flatten();
        pending.extend(next.filter(|&it| allowed(it) && found.insert(*it)));
    }
    found
}
