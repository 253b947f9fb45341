//! Gives one thread's untimed calls their time, within what the timed calls around them allow.

use crate::record::{Nesting, Node, PathId, Reading};
use std::collections::{BTreeMap, BTreeSet};

/// Adds the estimates to the readings' ticks, and sets their errors.
pub(super) fn apply(nodes: &mut [(&Node, Reading)], elapsed: u64) {
    if nodes.iter().all(|(_, reading)| reading.untimed == 0) {
        return;
    }
    let mut errors: Vec<f64> = vec![0.0; nodes.len()];
    let mut children: BTreeMap<PathId, Vec<usize>> = BTreeMap::new();
    let mut own: BTreeMap<PathId, Vec<usize>> = BTreeMap::new();
    for (at, (node, _)) in
        nodes.iter().enumerate().filter(|(_, it)| it.0.nesting != Nesting::Recursive)
    {
        children.entry(node.enclosing()).or_default().push(at);
        own.entry(node.path).or_default().push(at);
    }
    let recursive = nodes
        .iter()
        .filter(|(node, _)| node.nesting == Nesting::Recursive && !node.is_directly_recursive());
    let reentered: BTreeSet<PathId> = recursive.map(|(node, _)| node.path).collect();
    let mut guesses: Vec<f64> = (nodes.iter().map(|(_, reading)| reading))
        .map(|it| it.untimed as f64 * it.estimate.mean + it.estimate.extra)
        .collect();
    // What is certain: the timed calls, and whatever was timed inside the untimed ones.
    let mut known: Vec<f64> = nodes.iter().map(|(_, reading)| reading.ticks as f64).collect();
    let sum =
        |values: &[f64], members: &[usize]| -> f64 { members.iter().map(|&at| values[at]).sum() };
    for (path, inner) in children.iter().rev() {
        let members: &[usize] = own.get(path).map_or(&[], Vec::as_slice);
        let shortfall: f64 = sum(&known, inner) - sum(&known, members);
        if let Some(&at) = members.iter().find(|&&at| nodes[at].1.untimed > 0 && shortfall > 0.0) {
            known[at] += shortfall;
            guesses[at] = (guesses[at] - shortfall).max(0.0);
        }
    }

    for (path, inner) in &children {
        // Under mutual recursion, a path's own calls do not bound its children's.
        let bounded = own.get(path).filter(|_| !reentered.contains(path));
        let room: f64 = bounded.map_or((elapsed as f64 - sum(&known, inner)).max(0.0), |members| {
            (sum(&known, members) + sum(&guesses, members) - sum(&known, inner)).max(0.0)
        });
        let parent_error: f64 = bounded.map_or(0.0, |members| sum(&errors, members));
        // A caller that has ended has closed its children's last stretches itself.
        let is_open =
            own.get(path).is_none_or(|members| members.iter().any(|&at| nodes[at].1.open > 0));
        let wanted: f64 = sum(&guesses, inner);
        let scale: f64 = if wanted > room { room / wanted } else { 1.0 };
        for &at in inner {
            let reading: &mut Reading = &mut nodes[at].1;
            let by_chance: f64 = 2.0 * reading.untimed as f64 * reading.estimate.mean_error;
            // A slow call that no sample saw can only be hiding in the caller's own time.
            let unexplained: f64 = reading.estimate.unexplained
                + if is_open { reading.since_last_sample } else { 0.0 };
            let hidden: f64 = unexplained.min((room - wanted).max(0.0) + parent_error);
            // Whatever one wild sample suggests, the truth lies between nothing and the room.
            let by_sampling: f64 =
                by_chance.max(guesses[at] * (1.0 - scale)).min(room + parent_error);
            errors[at] = by_sampling + hidden;
            if reading.untimed > 0 && *path != PathId::OVER_LIMIT {
                (reading.error_ticks, reading.hidden_ticks) =
                    (Some(by_sampling as u64), hidden as u64);
            }
            guesses[at] *= scale;
        }
    }
    for (at, (_, reading)) in nodes.iter_mut().enumerate().filter(|(_, it)| it.1.untimed > 0) {
        reading.ticks = reading.ticks.max((known[at] + guesses[at]) as u64);
    }
}
