//! One thread's calls, reduced to so many blocks: a run of short calls becomes one block.

use serde_json::Value;
use std::collections::HashMap;

/// The mixes of a whole page name at most so many regions between them.
pub const MOST_IN_MIXES: usize = 300_000;

#[derive(Clone, Debug, PartialEq)]
struct Block {
    start: u64,
    end: u64,
    /// For a block of several calls, the region that most of the time is likely to be in. `lead_ns`
    /// is its lead in the vote.
    region: usize,
    lead_ns: u64,
    calls: u64,
    /// All its regions in rising order, if it has more than one.
    mix: Vec<usize>,
}

/// One thread's blocks, by depth.
pub struct Lanes {
    levels: Vec<Vec<Block>>,
    count: usize,
    most: usize,
    /// Neighbours that together are shorter than this are one block.
    pub grain_ns: u64,
}

/// The sets of regions that blocks have, so that a search finds the calls inside a block too. A set has its
/// main region first. The sets' numbers go on from those of the regions.
#[derive(Default)]
pub struct Mixes {
    first_number: usize,
    numbers: HashMap<Vec<usize>, usize>,
    named: usize,
    /// Whether some block is known by its main region alone.
    pub is_full: bool,
}

impl Lanes {
    pub fn new(most: usize) -> Self {
        Self { levels: Vec::new(), count: 0, most, grain_ns: 0 }
    }

    pub fn add(&mut self, depth: usize, [start, end]: [u64; 2], region: usize) {
        if self.levels.len() <= depth {
            self.levels.resize(depth + 1, Vec::new());
        }
        let block = Block { start, end, region, lead_ns: end - start, calls: 1, mix: Vec::new() };
        self.count += usize::from(push(&mut self.levels[depth], block, self.grain_ns));
        while self.count > self.most {
            self.grain_ns = (self.grain_ns.saturating_mul(3) / 2).max(2);
            for level in &mut self.levels {
                std::mem::take(level)
                    .into_iter()
                    .for_each(|block| _ = push(level, block, self.grain_ns));
            }
            self.count = self.levels.iter().map(Vec::len).sum();
        }
    }

    /// Each level as a flat list of fours: the gap before a block, its length, its region or mix, and its
    /// calls.
    pub fn json(&self, mixes: &mut Mixes) -> Value {
        let flat = |level: &Vec<Block>| -> Value {
            let ends = [0].into_iter().chain(level.iter().map(|block| block.end));
            let four = |(it, before): (&Block, u64)| {
                [it.start - before, it.end - it.start, mixes.number(it) as u64, it.calls]
            };
            level.iter().zip(ends).flat_map(four).collect()
        };
        self.levels.iter().map(flat).collect()
    }
}

/// Adds a block to a level. Returns false if it was joined to the previous block instead.
fn push(level: &mut Vec<Block>, block: Block, grain_ns: u64) -> bool {
    let Some(last) = level.last_mut().filter(|last| block.end - last.start < grain_ns) else {
        level.push(block);
        return true;
    };
    if last.region != block.region || !block.mix.is_empty() {
        for region in [last.region, block.region].into_iter().chain(block.mix) {
            if let Err(place) = last.mix.binary_search(&region) {
                last.mix.insert(place, region);
            }
        }
    }
    // Boyer and Moore's majority vote, weighted by time.
    (last.region, last.lead_ns) = match last.region == block.region {
        true => (last.region, last.lead_ns + block.lead_ns),
        false => (
            if last.lead_ns >= block.lead_ns { last.region } else { block.region },
            last.lead_ns.abs_diff(block.lead_ns),
        ),
    };
    (last.end, last.calls) = (block.end, last.calls + block.calls);
    false
}

impl Mixes {
    pub fn new(regions: usize) -> Self {
        Self { first_number: regions, ..Self::default() }
    }

    fn number(&mut self, block: &Block) -> usize {
        if block.mix.is_empty() {
            return block.region;
        }
        let others = block.mix.iter().copied().filter(|&it| it != block.region);
        let mix: Vec<usize> = [block.region].into_iter().chain(others).collect();
        let next: usize = self.first_number + self.numbers.len();
        if !self.numbers.contains_key(&mix) {
            if self.named + mix.len() > MOST_IN_MIXES {
                self.is_full = true;
                return block.region;
            }
            self.named += mix.len();
        }
        *self.numbers.entry(mix).or_insert(next)
    }

    pub fn json(&self) -> Value {
        let mut all: Vec<(&Vec<usize>, &usize)> = self.numbers.iter().collect();
        all.sort_by_key(|it| it.1);
        all.into_iter().map(|it| it.0.as_slice()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_calls_join_and_a_long_one_stays_as_it_is() {
        let mut lanes = Lanes::new(100);
        for at in 0..50_000 {
            lanes.add(0, [10 * at, 10 * at + 2], if at == 7 { 0 } else { 1 });
            lanes.add(0, [10 * at + 2, 10 * at + 9], 2);
        }
        lanes.add(0, [500_000, 600_000], 3);
        let (last, joined) = lanes.levels[0].split_last().unwrap();
        assert!((50..100).contains(&joined.len()) && joined.iter().all(|it| it.region == 2));
        assert_eq!(joined.iter().map(|it| it.calls).sum::<u64>(), 100_000);
        assert_eq!((last.start, last.end, last.region, last.calls), (500_000, 600_000, 3, 1));

        // The one call of region 0 can still be found.
        let mut mixes = Mixes::new(4);
        let numbers = lanes.json(&mut mixes);
        assert_eq!((&numbers[0][2], &numbers[0][6]), (&4.into(), &5.into()));
        assert_eq!(mixes.json(), serde_json::json!([[2, 0, 1], [2, 1]]));
    }
}
