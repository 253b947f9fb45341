//! Puts the ranks' parts of each collective together. All ranks of a communicator begin their
//! collectives on it in the same order.

use super::steps::{NO_STEP, Step};
use hpc_timer_data::trace::mpi::operation::*;
use hpc_timer_data::trace::read::Communicator;
use std::collections::HashMap;

/// One rank's part in a collective.
#[derive(Clone, Copy)]
pub struct Part {
    /// The rank's number in the communicator.
    place: u32,
    /// The calls that began and completed it, which are the same if it is blocking. `end` is `NO_STEP`
    /// if none completed it.
    pub start: Step,
    pub end: Step,
    pub has_data: bool,
}

/// Who cannot finish a collective before whom.
#[derive(Clone, Copy, PartialEq)]
pub enum Dependence {
    AllOnAll,
    /// The root is given as a place among the parts.
    AllOnRoot(usize),
    RootOnAll(usize),
    /// Each rank needs those before it in the communicator.
    OnEarlier,
}

/// The sizes of the ranks that have any data.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub least: u64,
    pub most: u64,
    sum: f64,
    count: u32,
}

impl Sizes {
    fn add(&mut self, bytes: u64) {
        if bytes > 0 {
            self.least = if self.count == 0 { bytes } else { self.least.min(bytes) };
            (self.most, self.sum, self.count) =
                (self.most.max(bytes), self.sum + bytes as f64, self.count + 1);
        }
    }

    pub fn mean(&self) -> f64 {
        self.sum / f64::from(self.count.max(1))
    }
}

pub struct Collective {
    /// One of `hpc_timer_data::trace::mpi::operation`. The making of a communicator is a barrier.
    pub operation: u8,
    pub dependence: Dependence,
    /// A place in `Execution::groups`.
    pub group: u32,
    /// Whether it is on `MPI_COMM_WORLD`.
    pub is_of_world: bool,
    /// In the order of the communicator.
    pub parts: Vec<Part>,
    /// The bytes that the ranks send, and those that they receive.
    pub sizes: [Sizes; 2],
}

impl Collective {
    /// Whether a library may skip it, since it is no barrier and moves no data.
    pub fn is_empty(&self) -> bool {
        self.operation != BARRIER && self.sizes.iter().all(|it| it.most == 0)
    }

    /// Whether no rank can finish it before all have begun it. Where each pair of ranks has a count
    /// of its own, a rank need not wait for those that send it nothing.
    pub fn synchronises(&self) -> bool {
        self.dependence == Dependence::AllOnAll
            && !self.is_empty()
            && ![ALLTOALLV, ALLTOALLW].contains(&self.operation)
    }
}

/// Ranks, in rising order.
pub type Group = Vec<u32>;

/// What a trace says of one rank's part.
pub struct Arrival {
    pub communicator: u32,
    pub sequence: u64,
    pub operation: u8,
    pub root: Option<u32>,
    pub calls: [Step; 2],
    pub sizes: [u64; 2],
}

struct Known {
    members: Vec<[u32; 2]>,
    size: u64,
    is_world: bool,
    /// `None` until one of its collectives has all its parts.
    group: Option<u32>,
}

impl Known {
    fn place_of(&self, rank: u32) -> Option<u32> {
        let mut before: u32 = 0;
        for &[first, last] in &self.members {
            if (first..=last).contains(&rank) {
                return before.checked_add(rank - first);
            }
            before = before.checked_add(last - first)?.checked_add(1)?;
        }
        None
    }
}

/// A collective that still lacks some parts.
struct Open {
    operation: u8,
    root: Option<u32>,
    parts: Vec<Part>,
    sizes: [Sizes; 2],
    is_consistent: bool,
}

#[derive(Default)]
pub struct Gatherer {
    numbers: HashMap<Communicator, u32>,
    communicators: Vec<Known>,
    open: HashMap<(u32, u64), Open>,
    groups: HashMap<Group, u32>,
    whole: Vec<Collective>,
    inconsistent: u64,
}

impl Gatherer {
    /// The number of a communicator in the whole job.
    pub fn number(&mut self, communicator: &Communicator) -> u32 {
        if let Some(&number) = self.numbers.get(communicator) {
            return number;
        }
        let members: Vec<[u32; 2]> = communicator.members.clone();
        let size: u64 = members.iter().map(|[first, last]| u64::from(last - first) + 1).sum();
        let is_world: bool = communicator.ordinal == Some(0);
        self.communicators.push(Known { members, size, is_world, group: None });
        *self.numbers.entry(communicator.clone()).or_insert(self.communicators.len() as u32 - 1)
    }

    /// Takes all of one rank's parts.
    pub fn add(&mut self, rank: u32, arrivals: Vec<Arrival>) {
        let mut places: HashMap<u32, Option<u32>> = HashMap::new();
        for Arrival { communicator, sequence, operation, root, calls: [start, end], sizes } in
            arrivals
        {
            let known: &Known = &self.communicators[communicator as usize];
            let place: Option<u32> =
                *places.entry(communicator).or_insert_with(|| known.place_of(rank));
            let Some(place) = place.filter(|_| known.size > 1 && start != NO_STEP) else {
                continue;
            };
            let open: &mut Open =
                self.open.entry((communicator, sequence)).or_insert_with(|| Open {
                    operation,
                    root,
                    parts: Vec::new(),
                    sizes: Default::default(),
                    is_consistent: true,
                });
            open.is_consistent &= open.operation == operation;
            // The root's side of an inter-communicator names no root.
            open.root = open.root.or(root);
            open.parts.push(Part { place, start, end, has_data: sizes != [0, 0] });
            open.sizes.iter_mut().zip(sizes).for_each(|(all, own)| all.add(own));
            if open.parts.len() as u64 == known.size
                && let Some(open) = self.open.remove(&(communicator, sequence))
            {
                self.close(communicator, open);
            }
        }
    }

    fn close(&mut self, communicator: u32, open: Open) {
        let Open { operation, root, mut parts, sizes, is_consistent } = open;
        let known: &mut Known = &mut self.communicators[communicator as usize];
        parts.sort_unstable_by_key(|part| part.place);
        parts.shrink_to_fit();
        let root: Option<usize> = root.and_then(|it| known.place_of(it)).map(|it| it as usize);
        let dependence: Option<Dependence> = match operation {
            BCAST | SCATTER | SCATTERV => root.map(Dependence::AllOnRoot),
            REDUCE | GATHER | GATHERV => root.map(Dependence::RootOnAll),
            SCAN | EXSCAN => Some(Dependence::OnEarlier),
            _ => (usize::from(operation) < NAMES.len()).then_some(Dependence::AllOnAll),
        };
        let has_each_once: bool = (0..).zip(&parts).all(|(place, part)| part.place == place);
        let Some(dependence) = dependence.filter(|_| is_consistent && has_each_once) else {
            return self.inconsistent += 1;
        };
        let group: u32 = *known.group.get_or_insert_with(|| {
            let mut ranks: Group =
                known.members.iter().flat_map(|&[first, last]| first..=last).collect();
            ranks.sort_unstable();
            let next = self.groups.len() as u32;
            *self.groups.entry(ranks).or_insert(next)
        });
        let is_of_world: bool = known.is_world;
        self.whole.push(Collective { operation, dependence, group, is_of_world, parts, sizes });
    }

    /// Gives the whole collectives, their groups, and how many others there are.
    pub fn finish(self) -> (Vec<Collective>, Vec<Group>, u64) {
        let mut groups: Vec<(Group, u32)> = self.groups.into_iter().collect();
        groups.sort_unstable_by_key(|it| it.1);
        let broken: u64 = self.inconsistent + self.open.len() as u64;
        (self.whole, groups.into_iter().map(|it| it.0).collect(), broken)
    }
}
