//! Merging the ranks of a parallel job.
//!
//! A merge keeps only which ranks it has seen and the extremes of each time, so its size does not
//! grow with their number.

use super::add::both;
use super::data::{Data, Grouping, MpiTimes, OverRanks, Ranks, Run};

/// Without a job id, profiles count as ranks of one run if they ran at the same time. The nodes'
/// clocks may differ by this many seconds.
const CLOCK_SKEW_S: u64 = 2;

/// How two profiles are related, which decides how their ranks' times are combined.
#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    /// They hold different ranks of the same run.
    SameRun,
    /// They are separate runs.
    Repeat,
}

impl OverRanks {
    fn of(rank: u32, time_ns: u128) -> Self {
        let [sum_ns, min_ns, max_ns, slowest_ns] = [time_ns; 4];
        Self { ranks: 1, sum_ns, min_ns, min_rank: rank, max_ns, max_rank: rank, slowest_ns }
    }

    /// A tie goes to the lower rank, so that the order of merging does not show.
    fn plus(self, other: Self, relation: Relation) -> Self {
        let (min_ns, min_rank) = (self.min_ns, self.min_rank).min((other.min_ns, other.min_rank));
        let slower = std::cmp::max_by_key(self, other, |it| (it.max_ns, !it.max_rank));
        Self {
            ranks: self.ranks.saturating_add(other.ranks),
            sum_ns: self.sum_ns.saturating_add(other.sum_ns),
            min_ns,
            min_rank,
            slowest_ns: match relation {
                Relation::SameRun => self.slowest_ns.max(other.slowest_ns),
                Relation::Repeat => self.slowest_ns.saturating_add(other.slowest_ns),
            },
            ..slower
        }
    }

    /// The mean time of the ranks.
    pub fn mean_ns(&self) -> u128 {
        self.sum_ns / u128::from(self.ranks)
    }
}

impl Ranks {
    /// How many different ranks are present.
    pub fn count(&self) -> u64 {
        self.present.iter().map(|[first, last]| u64::from(last - first) + 1).sum()
    }

    /// The ranks that are absent from a job of this size, as ranges of first and last.
    pub fn missing(&self, size: u32) -> Vec<[u32; 2]> {
        let starts = [0].into_iter().chain(self.present.iter().map(|it| it[1].saturating_add(1)));
        let ends = self.present.iter().map(|it| it[0].min(size)).chain([size]);
        starts
            .zip(ends)
            .filter(|(start, end)| start < end)
            .map(|(start, end)| [start, end - 1])
            .collect()
    }

    fn overlaps(&self, other: &Self) -> bool {
        other.present.iter().any(|&[first, last]| {
            let next: usize = self.present.partition_point(|ours| ours[1] < first);
            self.present.get(next).is_some_and(|ours| ours[0] <= last)
        })
    }

    fn plus(mut self, other: Self, relation: Relation) -> Self {
        self.present.extend(other.present);
        self.present.sort_unstable();
        self.present.dedup_by(|next, kept| {
            let touches: bool = next[0] <= kept[1].saturating_add(1);
            kept[1] = if touches { kept[1].max(next[1]) } else { kept[1] };
            touches
        });
        let mpi = self.mpi.zip(other.mpi).map(|(ours, theirs)| MpiTimes {
            span_ns: ours.span_ns.plus(theirs.span_ns, relation),
            outside_ns: ours.outside_ns.plus(theirs.outside_ns, relation),
        });
        let runs: u64 = match relation {
            Relation::SameRun => self.runs.max(other.runs),
            Relation::Repeat => self.runs.saturating_add(other.runs),
        };
        Self { runs, wall: self.wall.plus(other.wall, relation), mpi, ..self }
    }
}

impl Run {
    /// The ranks in this profile: those that were merged, or else the process's own. `None` outside
    /// a parallel job.
    pub fn ranks(&self) -> Option<Ranks> {
        self.merged_ranks.clone().or_else(|| {
            let rank: u32 = self.rank?;
            let mpi = self.mpi.map(|it| MpiTimes {
                span_ns: OverRanks::of(rank, it.span_ns),
                outside_ns: OverRanks::of(rank, it.outside_ns),
            });
            let wall = OverRanks::of(rank, self.wall_ns);
            Some(Ranks { present: vec![[rank; 2]], runs: 1, wall, mpi })
        })
    }

    /// The merged ranks, if there is more than one.
    pub fn several_ranks(&self) -> Option<&Ranks> {
        self.merged_ranks.as_ref().filter(|ranks| ranks.count() > 1)
    }

    /// How many runs are summed here.
    pub fn runs(&self) -> u64 {
        self.merged_ranks.as_ref().map_or(self.processes, |ranks| ranks.runs).max(1)
    }

    /// Two profiles are of the same run if they come from one job and have no rank in common.
    pub fn relation_to(&self, other: &Run) -> Relation {
        let began_before_the_end = |a: &Run, b: &Run| {
            b.end_unix_s.is_none_or(|end| a.start_unix_s <= end.saturating_add(CLOCK_SKEW_S))
        };
        let at_once: bool = began_before_the_end(self, other) && began_before_the_end(other, self);
        let is_same_job: bool = (&self.job, self.job_size) == (&other.job, other.job_size)
            && ((self.job.is_some() && !self.job_is_batch) || at_once);
        match self.ranks().zip(other.ranks()) {
            Some((ours, theirs)) if is_same_job && !ours.overlaps(&theirs) => Relation::SameRun,
            _ => Relation::Repeat,
        }
    }
}

/// How one profile's times vary over ranks, indexed by path and by region.
pub(super) struct Spreads {
    ranks: Ranks,
    paths: Vec<Option<OverRanks>>,
    regions: Vec<Option<OverRanks>>,
}

impl Data {
    /// Collects the spreads before a merge, treating a single rank as a spread of one. `None`
    /// outside a parallel job.
    pub(super) fn spreads(&self) -> Option<Spreads> {
        let ranks: Ranks = self.run.ranks()?;
        let Some(rank) = self.run.rank.filter(|_| self.run.merged_ranks.is_none()) else {
            let paths = self.paths.iter().map(|path| path.over_ranks).collect();
            let regions = self.regions.iter().map(|region| region.over_ranks).collect();
            return Some(Spreads { ranks, paths, regions });
        };
        let mut paths: Vec<Option<OverRanks>> = vec![None; self.paths.len()];
        let mut region_ns: Vec<Option<u128>> = vec![None; self.regions.len()];
        for (at, path) in self.paths.iter().enumerate().filter(|(_, path)| path.has_run()) {
            paths[at] = Some(OverRanks::of(rank, path.inclusive_ns(Grouping::Path)));
            let sum: &mut u128 = region_ns[path.region].get_or_insert(0);
            *sum = sum.saturating_add(path.inclusive_ns(Grouping::Region));
        }
        let regions = region_ns.into_iter().map(|sum| Some(OverRanks::of(rank, sum?))).collect();
        Some(Spreads { ranks, paths, regions })
    }

    /// Stores the sum of both profiles' spreads at the end of a merge, or clears them if either had
    /// none. `paths` and `regions` map the other profile's indexes to ours.
    pub(super) fn set_spreads(
        &mut self,
        spreads: Option<(Spreads, Spreads)>,
        [paths, regions]: [&[usize]; 2],
        relation: Relation,
    ) {
        type List = Vec<Option<OverRanks>>;
        let sum = |mut ours: List, theirs: List, places: &[usize], length: usize| -> List {
            ours.resize(length, None);
            for (spread, &place) in theirs.into_iter().zip(places) {
                ours[place] = both(ours[place], spread, |a, b| a.plus(b, relation));
            }
            ours
        };
        let (ranks, paths, regions) = spreads.map_or_else(Default::default, |(ours, theirs)| {
            (
                Some(ours.ranks.plus(theirs.ranks, relation)),
                sum(ours.paths, theirs.paths, paths, self.paths.len()),
                sum(ours.regions, theirs.regions, regions, self.regions.len()),
            )
        });
        (self.run.merged_ranks, self.run.mpi) = (ranks, None);
        let at = |list: &List, place: usize| list.get(place).copied().flatten();
        (0..).zip(&mut self.paths).for_each(|(place, it)| it.over_ranks = at(&paths, place));
        (0..).zip(&mut self.regions).for_each(|(place, it)| it.over_ranks = at(&regions, place));
    }
}
