//! The samples of the whole run, with their places in modules. Its size does not depend on the run's length.

use super::modules::Modules;
use super::rings::{Batch, Weight};
use hpc_timer_data::aggregate::PathId;
use hpc_timer_data::profile::data::{Address, Hit, Note, Samples};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Past this many pairs of a path and an address, samples at a new one keep only their path.
const MOST_PLACES: usize = 100_000;

#[derive(Default)]
pub(super) struct Tally {
    hits: FxHashMap<(PathId, Address), Weight>,
    absences: FxHashMap<PathId, [u128; 2]>,
    pub(super) lost: u64,
    past_limit: u64,
    pub(super) modules: Modules,
}

impl Tally {
    pub(super) fn add(&mut self, batch: Batch) {
        self.modules.refresh(batch.hits.keys().map(|&(_, address)| address));
        for ((path, address), weight) in batch.hits {
            let mut place: Address = self.modules.place_of(address);
            if self.hits.len() >= MOST_PLACES && !self.hits.contains_key(&(path, place)) {
                self.past_limit += weight.samples;
                place = None;
            }
            self.hits.entry((path, place)).or_default().add(weight);
        }
        for (path, times) in batch.absences {
            let sums: &mut [u128; 2] = self.absences.entry(path).or_default();
            sums.iter_mut().zip(times).for_each(|(sum, time)| *sum += u128::from(time));
        }
        self.lost += batch.lost;
    }

    pub(super) fn reset(&mut self) {
        *self = Self { modules: std::mem::take(&mut self.modules), ..Self::default() };
    }

    pub(super) fn by_path(&self, period_ns: u64) -> BTreeMap<PathId, Samples> {
        let mut paths: BTreeMap<PathId, Samples> = BTreeMap::new();
        for (&path, &[asleep_ns, preempted_ns]) in &self.absences {
            paths.insert(path, Samples { asleep_ns, preempted_ns, ..Samples::default() });
        }
        for (&(path, place), weight) in &self.hits {
            let hit = Hit(place, weight.samples, weight.periods.saturating_mul(period_ns));
            paths.entry(path).or_default().hits.push(hit);
        }
        paths.values_mut().for_each(|samples| samples.hits.sort_by_key(|hit| hit.0));
        paths
    }

    pub(super) fn note_on_limit(&self) -> Option<Note> {
        let text = || {
            format!(
                "a sample shows as unknown code, since it is past the limit of {MOST_PLACES} places"
            )
        };
        (self.past_limit > 0).then(|| Note { count: Some(self.past_limit), ..Note::plain(&text()) })
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn places_stop_at_the_limit_and_no_sample_is_dropped() {
        let (mut tally, start) = (Tally::default(), Tally::add as *const () as u64);
        for path in 0..MOST_PLACES as u32 / 4 + 10 {
            let hits =
                (0..4).map(|at| ((PathId(path), start + at), Weight { samples: 1, periods: 2 }));
            tally.add(Batch { hits: hits.collect(), ..Batch::default() });
        }
        assert_eq!(tally.hits.keys().filter(|(_, place)| place.is_some()).count(), MOST_PLACES);
        assert_eq!(tally.note_on_limit().unwrap().count, Some(40));
        let all = tally.by_path(5).into_values().flat_map(|it| it.hits);
        assert_eq!(all.map(|hit| hit.2).sum::<u64>(), 10 * (MOST_PLACES as u64 + 40));
    }
}
