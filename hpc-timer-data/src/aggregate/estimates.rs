//! Estimates the time and the counts of the calls that an overhead budget left untimed.
//!
//! The first guess for a node is its untimed calls times the mean of its timed ones. That guess is
//! then fitted to what is certain. For example, if `step` took 10 ms and its timed children took 4
//! ms, the guesses for its untimed children are scaled down to at most 6 ms together.

use super::cycles::Cycles;
use super::node::{Nesting, NodePosition};
use super::reading::{Estimate, NodeReading};
use super::symbols::PathId;
use std::collections::BTreeMap;

/// The error allows this many standard errors, which hold 99 results in 100 where they scatter normally.
const STANDARD_ERRORS: f64 = 2.6;
/// A kind of call that would be timed this many times on average is missed in fewer than 1 run in 100.
const SURE_SIGHTINGS: f64 = 5.0;

/// Which of one thread's nodes lie inside which. Nodes go by their index in the thread's reading.
pub(super) struct Enclosure {
    /// The keys are paths, or the heads of cycles.
    families: BTreeMap<PathId, Family>,
    /// For each node, whether its time is to be estimated.
    is_estimated: Vec<bool>,
    pub(super) cycles: Cycles,
}

/// A path, or a whole cycle, with the calls that it makes.
#[derive(Default)]
struct Family {
    /// The nodes of the calls that enter it. There are none for a root.
    own: Vec<usize>,
    /// The nodes of the calls that leave it. They do not overlap each other.
    children: Vec<usize>,
    /// The nodes of the calls from one path of a cycle to another, apart from recursive ones. They may
    /// overlap each other and the children.
    internal: Vec<usize>,
}

/// For each node, the ticks or counts that were measured, and those guessed for its untimed calls.
pub(super) struct NodeAmounts {
    pub(super) known: Vec<f64>,
    pub(super) guessed: Vec<f64>,
}

impl NodeAmounts {
    /// All that a family has, or `whole` if it is a root.
    fn of(&self, family: &Family, whole: f64) -> f64 {
        if family.own.is_empty() {
            return whole;
        }
        sum(&self.known, &family.own) + sum(&self.guessed, &family.own)
    }
}

fn sum(values: &[f64], members: &[usize]) -> f64 {
    members.iter().map(|&at| values[at]).sum()
}

impl Enclosure {
    /// Sorts out the nodes. `None` if every call was timed, so that there is nothing to estimate.
    pub(super) fn of(nodes: &[(NodePosition, NodeReading)]) -> Option<Self> {
        if nodes.iter().all(|(_, reading)| reading.untimed == 0) {
            return None;
        }
        let cycles = Cycles::of(nodes);
        let mut families: BTreeMap<PathId, Family> = BTreeMap::new();
        let mut is_estimated: Vec<bool> = vec![false; nodes.len()];
        for (at, (node, reading)) in nodes.iter().enumerate() {
            if node.nesting == Nesting::Recursive {
                continue;
            }
            is_estimated[at] = reading.untimed > 0;
            let [outer, inner]: [PathId; 2] = [node.enclosing, node.path].map(|it| cycles.head(it));
            if outer == inner {
                families.entry(inner).or_default().internal.push(at);
            } else {
                families.entry(outer).or_default().children.push(at);
                families.entry(inner).or_default().own.push(at);
            }
        }
        Some(Self { families, is_estimated, cycles })
    }

    /// The indices of the nodes whose time is to be estimated.
    pub(super) fn estimated(&self) -> impl Iterator<Item = usize> {
        (0..self.is_estimated.len()).filter(|&at| self.is_estimated[at])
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
        for Family { own, children, .. } in self.families.values().rev() {
            let shortfall: f64 = sum(known, children) - sum(known, own);
            if let Some(&at) = own.iter().find(|&&at| self.is_estimated[at] && shortfall > 0.0) {
                known[at] += shortfall;
                guessed[at] = (guessed[at] - shortfall).max(0.0);
            }
        }
    }

    /// Scales down the guesses that do not fit in their caller, from the outermost path inwards.
    fn cap_children(&self, amounts: &mut NodeAmounts, whole: f64) {
        for family in self.families.values() {
            let all: f64 = amounts.of(family, whole);
            for members in family.rivals() {
                let room: f64 = (all - sum(&amounts.known, members)).max(0.0);
                let wanted: f64 = sum(&amounts.guessed, members);
                if wanted > room {
                    members.iter().for_each(|&at| amounts.guessed[at] *= room / wanted);
                }
            }
        }
    }

    /// Adds the estimates to the readings' ticks, and sets their errors.
    pub(super) fn estimate_times(&self, nodes: &mut [(NodePosition, NodeReading)], elapsed: u64) {
        let guess = |it: &NodeReading| it.untimed as f64 * it.estimate.mean + it.estimate.extra;
        let (known, guessed) = nodes.iter().map(|(_, it)| (it.ticks as f64, guess(it))).unzip();
        let mut ticks = NodeAmounts { known, guessed };
        self.raise_parents(&mut ticks);
        let uncapped: Vec<f64> = ticks.guessed.clone();
        self.cap_children(&mut ticks, elapsed as f64);

        // Scaling a guess down may have been unfair to it, so that counts as an error too.
        let by_chance = |(at, (_, it)): (usize, &(NodePosition, NodeReading))| {
            STANDARD_ERRORS * it.untimed as f64 * it.estimate.mean_error + uncapped[at]
                - ticks.guessed[at]
        };
        let chance: Vec<f64> = nodes.iter().enumerate().map(by_chance).collect();
        let mut errors = Errors { chance, hidden: vec![0.0; nodes.len()] };
        for family in self.families.values() {
            let caller: Caller = self.caller(family, nodes, &ticks, &errors, elapsed as f64);
            family.rivals().for_each(|members| errors.bound(members, &caller, nodes, &ticks));
        }
        for at in self.estimated() {
            let (node, reading): &mut (NodePosition, NodeReading) = &mut nodes[at];
            reading.untimed_ticks =
                ((ticks.known[at] + ticks.guessed[at]) as u64).saturating_sub(reading.ticks);
            reading.ticks += reading.untimed_ticks;
            if node.enclosing != PathId::OVER_LIMIT {
                reading.error_ticks = Some(errors.chance[at] as u64);
                reading.hidden_ticks = errors.hidden[at] as u64;
            }
        }
    }

    fn caller(
        &self,
        family: &Family,
        nodes: &[(NodePosition, NodeReading)],
        ticks: &NodeAmounts,
        errors: &Errors,
        elapsed: f64,
    ) -> Caller {
        let own: &[usize] = &family.own;
        let longest = |&at: &usize| match &nodes[at].1 {
            NodeReading { open: 0, finished: Some(finished), .. } => finished.max as f64,
            _ => f64::INFINITY,
        };
        let is_measured: bool = !own.is_empty() && !own.iter().any(|&at| self.is_estimated[at]);
        let hidden: f64 = sum(&errors.hidden, own);
        Caller {
            most_ticks: ticks.of(family, elapsed) + sum(&errors.chance, own) + hidden,
            measured_ticks: is_measured.then(|| sum(&ticks.known, own)),
            hidden,
            longest_call: own.iter().map(longest).reduce(f64::max).unwrap_or(f64::INFINITY),
        }
    }
}

impl Family {
    /// Gives the groups of nodes that have to share the family's time.
    fn rivals(&self) -> impl Iterator<Item = &[usize]> {
        self.internal.chunks(1).chain([&self.children[..]])
    }
}

/// What a family tells of the calls that it makes.
struct Caller {
    /// The most that it can have taken, given its own error.
    most_ticks: f64,
    /// What it took, if all its calls were timed.
    measured_ticks: Option<f64>,
    /// The part of its own error that is for slow calls which were never timed.
    hidden: f64,
    longest_call: f64,
}

/// The two parts of each node's error.
struct Errors {
    /// How far the timed calls may misrepresent the others.
    chance: Vec<f64>,
    /// How long the slow calls that were never timed may have taken.
    hidden: Vec<f64>,
}

impl Errors {
    /// Narrows the errors of nodes that share their caller's time to what that time allows.
    fn bound(
        &mut self,
        members: &[usize],
        caller: &Caller,
        nodes: &[(NodePosition, NodeReading)],
        NodeAmounts { known, guessed }: &NodeAmounts,
    ) {
        let room: f64 = (caller.most_ticks - sum(known, members)).max(0.0);
        let least = |at: usize, chance: f64| (guessed[at] - chance).max(0.0);
        let needed: f64 = members.iter().map(|&at| least(at, self.chance[at])).sum();
        for &at in members {
            let reading: &NodeReading = &nodes[at].1;
            if reading.untimed == 0 {
                continue;
            }
            // The node can have had no more than its siblings leave at their least, and no less than 0.
            let spare: f64 = (room - needed + least(at, self.chance[at]) - guessed[at]).max(0.0);
            self.chance[at] = self.chance[at].min(spare.max(guessed[at]));
            // Slow calls that were never timed are few, and each is shorter than a call of the caller.
            let Estimate { weight, mark, .. } = reading.estimate;
            let unseen_calls: f64 = SURE_SIGHTINGS * weight + reading.untimed as f64 - mark.untimed;
            let unseen: f64 = caller.hidden + unseen_calls.max(1.0) * caller.longest_call;
            let unexplained: f64 = reading.unexplained(caller.measured_ticks);
            self.hidden[at] = unexplained.min(unseen).min(spare - self.chance[at]).max(0.0);
        }
    }
}
