//! Chooses which probes stay: those that explain the most time for their cost.

use super::pilot::{PathWeight, Pilot};
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::{Data, Grouping, Path, Region};
use std::collections::BTreeMap;

/// A region is *short* if its work is less than this many times the cost of its probes.
const SHORT: f64 = 2.0;
/// A short region is charged this many times its cost. It is likely to sit in an inner loop, which a
/// larger input makes a larger share of the run, and which its probe keeps from being vectorised.
const SHORT_SURCHARGE: f64 = 5.0;
/// Even a region that takes no time shows that it ran. That is worth as much as this share of the run.
const WORTH_OF_A_ROW: f64 = 0.01;
/// Probes that must stay are charged at most this share of the budget, so that others can stay too.
const MOST_FOR_FIXED: f64 = 0.5;

/// Tells whether a region's probe must stay, whatever it costs.
pub type IsFixed<'a> = &'a dyn Fn(&Region) -> bool;

/// The probes that one entry of the list would drop together.
#[derive(Default)]
pub struct Candidate {
    /// The indexes of their regions, of which there is at least one.
    pub regions: Vec<usize>,
    pub calls: u64,
    /// What their probes would add to the run.
    pub probes_ns: f64,
    /// Whether regions on other threads have their place in the tree through them.
    pub links_threads: bool,
    is_fixed: bool,
    work_ns: f64,
}

impl Candidate {
    fn charge_ns(&self) -> f64 {
        let is_short: bool = self.work_ns < SHORT * self.probes_ns;
        self.probes_ns * if is_short { SHORT_SURCHARGE } else { 1.0 }
    }
}

pub struct Choice {
    pub kept: Vec<Candidate>,
    /// The dearest comes first.
    pub dropped: Vec<Candidate>,
    /// The least that the program takes without probes.
    work_ns: f64,
}

impl Choice {
    /// `budget` is a share of the program's time without probes, such as 0.02.
    pub fn new(profile: &IndexedProfile, budget: f64, is_fixed: IsFixed<'_>) -> Self {
        let pilot = Pilot::new(profile);
        let price = |it: &Candidate| it.charge_ns() / (it.work_ns / pilot.work_ns + WORTH_OF_A_ROW);
        let mut candidates: Vec<Candidate> = candidates(profile, &pilot, is_fixed);
        candidates.sort_by(|a, b| {
            b.links_threads.cmp(&a.links_threads).then(price(a).total_cmp(&price(b)))
        });
        let mut left_ns: f64 = budget * pilot.work_ns;
        left_ns -= fixed_ns(&candidates).min(MOST_FOR_FIXED * left_ns);
        let (kept, mut dropped): (Vec<Candidate>, Vec<Candidate>) =
            candidates.into_iter().partition(|candidate| {
                let fits: bool = candidate.charge_ns() <= left_ns;
                left_ns -= if fits && !candidate.is_fixed { candidate.charge_ns() } else { 0.0 };
                fits || candidate.is_fixed
            });
        dropped.sort_by(|a, b| b.probes_ns.total_cmp(&a.probes_ns));
        Self { kept, dropped, work_ns: pilot.work_ns }
    }

    /// The most by which the probes that stay should slow the program, as a share of its time.
    pub fn overhead(&self) -> f64 {
        self.kept.iter().map(|it| it.probes_ns).fold(0.0, |sum, it| sum + it) / self.work_ns
    }

    /// The part of [`Self::overhead`] that comes from the probes that had to stay.
    pub fn fixed_overhead(&self) -> f64 {
        fixed_ns(&self.kept) / self.work_ns
    }
}

fn fixed_ns(candidates: &[Candidate]) -> f64 {
    candidates.iter().filter(|it| it.is_fixed).map(|it| it.probes_ns).sum()
}

/// MPI calls are no candidates, since they have no probe in the user's code.
fn candidates(profile: &IndexedProfile, pilot: &Pilot, is_fixed: IsFixed<'_>) -> Vec<Candidate> {
    let (data, index): (&Data, _) = (&profile.data, profile.index());
    let mut by_entry: BTreeMap<(bool, &str), Candidate> = BTreeMap::new();
    for (at, region) in data.regions.iter().enumerate().filter(|(_, it)| !it.is_mpi()) {
        let Region { function, skip_key, name, .. } = region;
        let candidate: &mut Candidate =
            by_entry.entry((*function, skip_key.as_ref().unwrap_or(name))).or_default();
        candidate.regions.push(at);
        candidate.is_fixed |= is_fixed(region);
        for &number in &index.paths_of[at] {
            let (path, weight): (&Path, PathWeight) = (&data.paths[number], pilot.paths[number]);
            let children: &[usize] = &index.children[number];
            candidate.calls = candidate.calls.saturating_add(path.calls());
            candidate.probes_ns += weight.probes_ns;
            // The work of a call inside another of its name is already in the outer call's.
            if path.outermost_in(Grouping::Name).any(|calls| calls.count > 0) {
                candidate.work_ns += weight.work_ns;
            }
            candidate.links_threads |= children
                .iter()
                .any(|&child| path.on_workers || data.paths[child].is_on_other_threads());
        }
    }
    by_entry.into_values().collect()
}
