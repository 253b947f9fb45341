//! Gives one thread's untimed calls their time, within what the timed calls around them allow.

use super::node::{Nesting, NodePosition};
use super::reading::NodeReading;
use super::symbols::PathId;
use std::collections::{BTreeMap, BTreeSet};

/// How one thread's nodes enclose each other, by their places among its readings.
pub(super) struct Enclosure {
    children: BTreeMap<PathId, Vec<usize>>,
    own: BTreeMap<PathId, Vec<usize>>,
    /// Under mutual recursion, a path's own calls do not bound its children's.
    reentered: BTreeSet<PathId>,
    has_untimed: Vec<bool>,
}

/// Ticks or counts, for each node.
pub(super) struct NodeAmounts {
    pub(super) known: Vec<f64>,
    pub(super) guessed: Vec<f64>,
}

/// What a path had left for its children's guesses, and what those came to.
struct Fit {
    room: f64,
    wanted: f64,
}

fn sum(values: &[f64], members: &[usize]) -> f64 {
    members.iter().map(|&at| values[at]).sum()
}

impl Enclosure {
    /// `None` if every call was timed.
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
    /// `whole` bounds the outermost ones.
    pub(super) fn fit(&self, amounts: &mut NodeAmounts, whole: f64) {
        self.raise_parents(amounts);
        self.cap_children(amounts, whole);
    }

    /// Whatever was timed inside an untimed call is certain.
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

    /// Gives a fit for each entry of `children`.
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
            // A caller that has ended has closed its children's last stretches itself.
            let is_open =
                self.own.get(path).is_none_or(|it| it.iter().any(|&at| nodes[at].1.open > 0));
            for &at in inner {
                let reading: &mut NodeReading = &mut nodes[at].1;
                let by_chance: f64 = 2.0 * reading.untimed as f64 * reading.estimate.mean_error;
                // A slow call that no sample saw can only be hiding in the caller's own time.
                let unexplained: f64 = reading.estimate.unexplained
                    + if is_open { reading.since_last_timed } else { 0.0 };
                let hidden: f64 = unexplained.min((room - wanted).max(0.0) + parent_error);
                // Whatever one wild sample suggests, the truth lies between nothing and the room.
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
