//! Where on the timeline each region and each call path has its longest call.

use super::tracks::is_drawn;
use crate::table::item::Item;
use crate::trace::timeline::JobEvents;
use hpc_timer_data::aggregate::{PathId, Symbols};
use hpc_timer_data::profile::data::{Data, Region, Section};
use hpc_timer_data::view::style::Style;
use serde_json::{Map, Value, json};
use std::collections::HashMap;

#[derive(Clone, Copy)]
struct Longest {
    duration_ns: f64,
    /// Its track, depth, start, end and region. It is `None` if the call is not drawn.
    place: Option<[u64; 5]>,
}

/// For each track, the longest call of each of its nodes.
#[derive(Default)]
pub struct LongestCalls(Vec<Vec<Option<Longest>>>);

/// A profile's paths, by their section, their parent, and their region's name and tag.
type PathNumbers<'a> = HashMap<(Section, Option<usize>, (&'a str, Option<&'a str>)), usize>;

fn keep_longer(known: &mut Option<Longest>, other: Longest) {
    if known.is_none_or(|it| it.duration_ns < other.duration_ns) {
        *known = Some(other);
    }
}

impl LongestCalls {
    pub fn add(&mut self, item: &Item<'_>) {
        let Some((call, node)) = item.call.zip(item.node) else { return };
        self.0.resize(self.0.len().max(item.track + 1), Vec::new());
        let nodes: &mut Vec<Option<Longest>> = &mut self.0[item.track];
        nodes.resize(nodes.len().max(node + 1), None);
        let [track, depth, region] = [item.track, item.depth, item.region].map(|it| it as u64);
        let place = is_drawn(item).then_some([track, depth, item.span[0], item.span[1], region]);
        keep_longer(&mut nodes[node], Longest { duration_ns: call.duration_ns, place });
    }

    /// The places and the durations of those calls, keyed by the profile's numbers. `shown` are the paths that the page has.
    pub fn json(&self, events: &JobEvents<'_>, data: &Data, shown: &[usize]) -> Value {
        let key = |at: usize| {
            let path = &data.paths[at];
            ((path.section, path.parent, data.regions[path.region].identity()), at)
        };
        let numbers: PathNumbers<'_> = (0..data.paths.len()).map(key).collect();
        let (mut of_paths, mut of_regions) =
            (vec![None; data.paths.len()], vec![None; data.regions.len()]);
        for (track, nodes) in events.tracks().zip(&self.0) {
            for (node, &longest) in track.thread.nodes().zip(nodes) {
                if let Some((node, longest)) = node.zip(longest)
                    && let Some(path) = in_profile(track.trace.symbols(), node.path, &numbers)
                {
                    keep_longer(&mut of_paths[path], longest);
                    keep_longer(&mut of_regions[data.paths[path].region], longest);
                }
            }
        }
        let entry = |all: &[Option<Longest>], at: usize| {
            let Longest { duration_ns, place } = all[at]?;
            Some((at.to_string(), json!([place?, Style::default().time(duration_ns as u128)])))
        };
        let regions = shown.iter().filter_map(|&at| entry(&of_regions, data.paths[at].region));
        let paths = shown.iter().filter_map(|&at| entry(&of_paths, at));
        json!({"regions": Map::from_iter(regions), "paths": Map::from_iter(paths)})
    }
}

/// The profile's number for one of a trace's call paths.
fn in_profile(symbols: &Symbols, path: PathId, numbers: &PathNumbers<'_>) -> Option<usize> {
    let (mut root, mut regions): (PathId, Vec<&Region>) = (path, Vec::new());
    while let Some(place) = root.place() {
        regions.push(&symbols.regions[symbols.paths[place].region.0 as usize]);
        root = symbols.paths[place].parent;
    }
    let within = |section: Section| {
        regions.iter().rev().try_fold(None, |parent, region| {
            numbers.get(&(section, parent, region.identity())).copied().map(Some)
        })?
    };
    // If one spawned thread made all the calls, the profile has them in its main section.
    within(Section::Unattached)
        .filter(|_| root == PathId::UNATTACHED)
        .or_else(|| within(Section::Main))
}
