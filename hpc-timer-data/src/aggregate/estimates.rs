//! Estimates the time and the counts of the calls that an overhead budget left untimed.
//!
//! The first guess for a node is its untimed calls times the mean of its timed ones. That guess is
//! then fitted to what is certain. For example, if `step` took 10 ms and its timed children took 4
//! ms, the guesses for its untimed children are scaled down to at most 6 ms together.

use super::node::{Nesting, NodePosition};
use super::reading::NodeReading;
use super::symbols::PathId;
use std::collections::{BTreeMap, BTreeSet};

/// Which of one thread's nodes lie inside which. Nodes go by their index in the thread's reading.
pub(super) struct Enclosure {
    /// For each path, the nodes whose calls were made directly inside it.
    children: BTreeMap<PathId, Vec<usize>>,
    /// For each path, the nodes that hold its own calls.
    own: BTreeMap<PathId, Vec<usize>>,
    /// The paths that were entered again through another region, as in `a > b > a`. Their own calls
    /// do not bound their children's.
    reentered: BTreeSet<PathId>,
    /// For each node, whether any of its calls was untimed.
    has_untimed: Vec<bool>,
}

/// For each node, the ticks or counts that were measured, and those guessed for its untimed calls.
pub(super) struct NodeAmounts {
    pub(super) known: Vec<f64>,
    pub(super) guessed: Vec<f64>,
}

/// How the guesses for one path's children compare with the time that the path has for them.
struct Fit {
    /// The path's amount, less what is known of its children.
    room: f64,
    /// The sum of the children's guesses, before they were capped.
    wanted: f64,
}

fn sum(values: &[f64], members: &[usize]) -> f64 {
    members.iter().map(|&at| values[at]).sum()
}

impl Enclosure {
    /// Sorts out the nodes. `None` if every call was timed, so that there is nothing to estimate.
    pub(super) fn of(nodes: &[(NodePosition, NodeReading)]) -> Option<Self> {
        let has_untimed: Vec<bool> = nodes.iter().map(|(_, reading)| reading.untimed > 0).collect();
        if !has_untimed.contains(&true) {
            return None;
        }
        let (children, own, reentered) = Default::default();
        let mut enclosure = Self { children, own, reentered, has_untimed };
        for (at, (node, _)) in nodes.iter().enumerate() {
            if node.nesting != Nesting::Recursive {
                enclosure.children.entry(node.enclosing).or_default().push(at);
                enclosure.own.entry(node.path).or_default().push(at);
            } else if !node.is_directly_recursive() {
                enclosure.reentered.insert(node.path);
            }
        }
        Some(enclosure)
    }

    /// Changes the guesses so that no node has less than its children, or more than its caller.
    /// `whole` is the most that the outermost nodes can have together.
    pub(super) fn fit(&self, amounts: &mut NodeAmounts, whole: f64) {
        self.raise_parents(amounts);
        self.cap_children(amounts, whole);
    }

    /// A call lasts at least as long as the timed calls inside it, even if it was untimed itself.
    /// So this moves that much of its guess to what is known.
    fn raise_parents(&self, NodeAmounts { known, guessed }: &mut NodeAmounts) {
        for (path, inner) in self.children.iter().rev() {
            let members: &[usize] = self.own.get(path).map_or(&[], Vec::as_slice);
            let shortfall: f64 = sum(known, inner) - sum(known, members);
            if let Some(&at) = members.iter().find(|&&at| self.has_untimed[at] && shortfall > 0.0) {
                known[at] += shortfall;
                guessed[at] = (guessed[at] - shortfall).max(0.0);
            }
        }
    }

    /// Scales down the guesses that do not fit in their caller, from the outermost path inwards.
    /// Returns a `Fit` for each entry of `children`.
    fn cap_children(
        &self,
        NodeAmounts { known, guessed }: &mut NodeAmounts,
        whole: f64,
    ) -> Vec<Fit> {
        let cap = |(path, inner): (&PathId, &Vec<usize>)| -> Fit {
            let around = |members: &[usize]| sum(known, members) + sum(guessed, members);
            let room: f64 =
                (self.bounding(path).map_or(whole, around) - sum(known, inner)).max(0.0);
            let wanted: f64 = sum(guessed, inner);
            if wanted > room {
                inner.iter().for_each(|&at| guessed[at] *= room / wanted);
            }
            Fit { room, wanted }
        };
        self.children.iter().map(cap).collect()
    }

    /// The nodes whose sum bounds the children of `path`, if there is such a bound.
    fn bounding(&self, path: &PathId) -> Option<&[usize]> {
        self.own.get(path).filter(|_| !self.reentered.contains(path)).map(Vec::as_slice)
    }

    /// Adds the estimates to the readings' ticks, and sets their errors.
    pub(super) fn estimate_times(&self, nodes: &mut [(NodePosition, NodeReading)], elapsed: u64) {
        let guess = |it: &NodeReading| it.untimed as f64 * it.estimate.mean + it.estimate.extra;
        let (known, guessed) = nodes.iter().map(|(_, it)| (it.ticks as f64, guess(it))).unzip();
        let mut ticks = NodeAmounts { known, guessed };
        self.raise_parents(&mut ticks);
        let uncapped: Vec<f64> = ticks.guessed.clone();
        let fits: Vec<Fit> = self.cap_children(&mut ticks, elapsed as f64);

        let mut errors: Vec<f64> = vec![0.0; nodes.len()];
        for ((path, inner), Fit { room, wanted }) in self.children.iter().zip(fits) {
            let parent_error: f64 = self.bounding(path).map_or(0.0, |it| sum(&errors, it));
            // The time since a child's last timed call counts only while the caller is open. When
            // the caller ended, the recorder added that time to `unexplained`.
            let is_open =
                self.own.get(path).is_none_or(|it| it.iter().any(|&at| nodes[at].1.open > 0));
            for &at in inner {
                let reading: &mut NodeReading = &mut nodes[at].1;
                let by_chance: f64 = 2.0 * reading.untimed as f64 * reading.estimate.mean_error;
                // A slow call that was not timed can only be hiding in the caller's self time.
                let unexplained: f64 = reading.estimate.unexplained
                    + if is_open { reading.since_last_timed } else { 0.0 };
                let hidden: f64 = unexplained.min((room - wanted).max(0.0) + parent_error);
                // One very slow timed call can suggest a huge error, but the true time still lies
                // between zero and the room that the caller has.
                let by_estimating: f64 =
                    by_chance.max(uncapped[at] - ticks.guessed[at]).min(room + parent_error);
                errors[at] = by_estimating + hidden;
                if reading.untimed > 0 && *path != PathId::OVER_LIMIT {
                    (reading.error_ticks, reading.hidden_ticks) =
                        (Some(by_estimating as u64), hidden as u64);
                }
            }
        }
        for (at, (_, reading)) in nodes.iter_mut().enumerate().filter(|(_, it)| it.1.untimed > 0) {
            reading.ticks = reading.ticks.max((ticks.known[at] + ticks.guessed[at]) as u64);
        }
    }
}
