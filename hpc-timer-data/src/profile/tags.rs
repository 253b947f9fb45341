//! Sorts tags, and folds all the tags of a name into one region.

use super::add::both;
use super::data::{Calls, Counter, Data, FoldedCaller, Note, OverRanks, Path, Region, Section};
use std::collections::{BTreeMap, HashMap};

/// Sorts no tag first, then numbers by their value, and then other text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TagOrder {
    None,
    /// The text tells apart whole numbers that are too long for a float.
    Number(i64, String),
    Text(String, String),
}

impl Region {
    pub(crate) fn tag_order(&self) -> TagOrder {
        let Some(tag) = self.tag.clone() else { return TagOrder::None };
        match tag.parse::<f64>().ok().filter(|it| it.is_finite()) {
            Some(number) => {
                let size = number.abs().to_bits() as i64;
                TagOrder::Number(if number < 0.0 { -size } else { size }, tag)
            }
            None => TagOrder::Text(tag.to_lowercase(), tag),
        }
    }
}

impl Data {
    /// The same profile with one region for each name that has at least `least_tags` tags. A call inside
    /// another of its tags becomes recursive, so its time counts once.
    pub(crate) fn with_tags_folded(&self, least_tags: usize) -> Data {
        let (regions, new_regions) = self.folded_regions(least_tags);
        let mut paths: Vec<Path> = Vec::new();
        let mut known: HashMap<(Option<usize>, Section, usize), usize> = HashMap::new();
        let mut places: Vec<usize> = Vec::with_capacity(self.paths.len());
        for path in &self.paths {
            let (parent, region) = (path.parent.map(|it| places[it]), new_regions[path.region]);
            let is_nested: bool =
                path.in_other_tag.is_some() && regions[region].tag.is_none() && !path.on_workers;
            let mut above =
                std::iter::successors(parent.filter(|_| is_nested), |&it| paths[it].parent);
            let place: usize = above.find(|&it| paths[it].region == region).unwrap_or_else(|| {
                *known.entry((parent, path.section, region)).or_insert_with(|| {
                    paths.push(Path { parent, section: path.section, region, ..Path::default() });
                    paths.len() - 1
                })
            });
            places.push(place);
        }
        for (old, &place) in self.paths.iter().zip(&places) {
            let mut path: Path = old.clone();
            path.renumber(|thread| thread, |path| places[path]);
            if regions[paths[place].region].tag.is_none() && path.in_other_tag.is_some() {
                let mut above = std::iter::successors(old.parent, |&it| self.paths[it].parent);
                match above.any(|it| places[it] == place) {
                    true => {
                        path.make_recursive(old.parent.map(|it| places[it]), paths[place].parent)
                    }
                    false => path.forget_tags(),
                }
            }
            paths[place].over_ranks = both(paths[place].over_ranks, path.over_ranks, in_turn);
            paths[place].add(&path);
        }
        let mut data = Data {
            run: self.run.clone(),
            threads: self.threads.clone(),
            regions,
            paths,
            never_ran: self.never_ran.clone(),
            notes: Vec::new(),
            sampling: self.sampling.clone(),
        };
        for note in &self.notes {
            data.add_note(Note { region: note.region.map(|it| new_regions[it]), ..note.clone() });
        }
        data
    }

    /// How many tags each tagged name has.
    pub(crate) fn tag_counts(&self) -> BTreeMap<&str, usize> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for region in self.regions.iter().filter(|region| region.tag.is_some()) {
            *counts.entry(&region.name).or_default() += 1;
        }
        counts
    }

    /// The new list of regions, and each old region's index in it.
    fn folded_regions(&self, least_tags: usize) -> (Vec<Region>, Vec<usize>) {
        let counts: BTreeMap<&str, usize> = self.tag_counts();
        let mut regions: Vec<Region> = Vec::new();
        let mut known: HashMap<(&str, Option<&str>), usize> = HashMap::new();
        let mut places: Vec<usize> = Vec::with_capacity(self.regions.len());
        for region in &self.regions {
            let is_folded: bool = counts.get(region.name.as_str()) >= Some(&least_tags);
            let tag: Option<&str> = region.tag.as_deref().filter(|_| !is_folded);
            let place: usize = *known.entry((&region.name, tag)).or_insert_with(|| {
                regions.push(Region {
                    tag: tag.map(str::to_owned),
                    over_ranks: None,
                    ..region.clone()
                });
                regions.len() - 1
            });
            regions[place].over_ranks = both(regions[place].over_ranks, region.over_ranks, in_turn);
            places.push(place);
        }
        (regions, places)
    }
}

impl Path {
    /// Turns the calls that were inside another tag into calls inside the same region.
    fn forget_tags(&mut self) {
        if let Some(calls) = self.in_other_tag.take() {
            self.in_other_path.get_or_insert_default().add(&calls);
        }
        for counter in self.counters.values_mut() {
            counter.in_other_path =
                counter.in_other_path.saturating_add(std::mem::take(&mut counter.in_other_tag));
        }
    }

    /// Leaves only what the calls add to an outer call of the same path, whose parent is `outer_parent`.
    fn make_recursive(&mut self, caller: Option<usize>, outer_parent: Option<usize>) {
        let folded: u64 =
            self.folded_callers.iter().map(|it| it.calls).fold(0, u64::saturating_add);
        self.recursive_calls = self.calls();
        (self.outermost, self.in_other_tag, self.in_other_path) = (Calls::default(), None, None);
        self.folded_callers.iter_mut().for_each(|it| it.inclusive_ns = 0);
        if let Some(path) = caller.filter(|&it| Some(it) != outer_parent) {
            let calls: u64 = self.recursive_calls.saturating_sub(folded);
            self.add_folded_caller(&FoldedCaller { path, calls, inclusive_ns: 0 });
        }
        (self.parallel, self.over_ranks, self.overhead.inclusive_ns) = (None, None, 0);
        let only_self =
            |it: &mut Counter| (it.inclusive, it.in_other_tag, it.in_other_path) = (0, 0, 0);
        self.counters.values_mut().for_each(only_self);
        for share in &mut self.threads {
            (share.inclusive_ns, share.spread) = (0, None);
            share.counters.values_mut().for_each(only_self);
        }
    }
}

/// The spread of two times that each rank spent in turn. The ranks' own sums are not kept, so the extremes
/// are those of a job in which one rank was always the slowest, and one the fastest.
fn in_turn(a: OverRanks, b: OverRanks) -> OverRanks {
    OverRanks {
        ranks: a.ranks.max(b.ranks),
        sum_ns: a.sum_ns.saturating_add(b.sum_ns),
        min_ns: a.min_ns.saturating_add(b.min_ns),
        max_ns: a.max_ns.saturating_add(b.max_ns),
        slowest_ns: a.slowest_ns.saturating_add(b.slowest_ns),
        ..std::cmp::max_by_key(a, b, |it| it.sum_ns)
    }
}
