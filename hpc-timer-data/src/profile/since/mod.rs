//! The profile of a *step*: what one process did between two snapshots.

mod distribution;
mod figures;
mod run;

use super::Profile;
use super::data::{Data, Grouping, Note, Path, Region, Section, Thread};
pub(super) use run::Joint;
use run::Sequence;
use std::collections::{BTreeSet, HashMap};

impl Profile {
    /// What happened between `earlier` and this profile, which are snapshots of one process. Nothing is
    /// reset, and the steps of one process [`merge`](Self::merge) into one process again.
    ///
    /// ```
    /// use hpc_timer::{region, snapshot};
    ///
    /// let mut before = snapshot();
    /// for step in 0..3 {
    ///     (0..=step).for_each(|_| region!("smooth", {}));
    ///     let now = snapshot();
    ///     let smooth = now.since(&before).region("smooth").expect("it ran in this step");
    ///     assert_eq!(smooth.calls(), step + 1);
    ///     before = now;
    /// }
    /// ```
    ///
    /// A region that did not run in the step has no row. A call that was open at `earlier` counts, with
    /// its time inside the step; if it ends there, the mean and the quantiles have its whole length. The
    /// shortest and the longest call are known to within 4%.
    ///
    /// After a reset, the step is what came since the reset. If `earlier` is no earlier snapshot of the
    /// same process, the step is empty. A [note](Self::notes) tells of both.
    #[must_use]
    pub fn since(&self, earlier: &Profile) -> Profile {
        let Some((later, earlier)) = self.recorded.as_ref().zip(earlier.recorded.as_ref()) else {
            return self.clone();
        };
        let (later, earlier): (&Data, &Data) = (&later.data, &earlier.data);
        let (mut step, note): (Data, Option<&str>) = match Sequence::of(earlier, later) {
            Sequence::InOrder => (later.since(earlier), None),
            Sequence::AcrossReset => (
                later.since(&Data::default()),
                Some("the run was reset during this step, so it covers only the time since then"),
            ),
            Sequence::Unrelated => (
                Data { paths: Vec::new(), ..later.since(later) },
                Some(
                    "this step is empty, since its start is no earlier snapshot of the same process",
                ),
            ),
        };
        step.notes.extend(note.map(Note::plain));
        Profile::new(step)
    }
}

impl Data {
    fn since(&self, earlier: &Data) -> Data {
        let threads: Vec<Option<usize>> = self.places_of_threads(earlier);
        let places: Vec<Option<usize>> = self.places_of_paths(earlier);
        let mut paths: Vec<Path> = self.paths.clone();
        for (before, place) in earlier.paths.iter().zip(&places) {
            place.inspect(|&at| paths[at].subtract(before, &threads, &places));
        }
        let mut step = Data {
            run: self.run.since(&earlier.run),
            threads: self.threads.clone(),
            // With all the regions, a short name means the same in every step.
            regions: self
                .regions
                .iter()
                .cloned()
                .map(|it| Region { over_ranks: None, ..it })
                .collect(),
            paths,
            never_ran: self.never_ran.clone(),
            notes: Vec::new(),
            sampling: self.sampling.as_ref().map(|it| it.since(earlier.sampling.as_ref())),
        };
        step.count_folded_threads(earlier, &threads);
        step.drop_idle();
        // A snapshot reads the wall time after the regions', by a delay that varies. No region may seem
        // longer than the step for that.
        let outermost =
            step.paths.iter().filter(|it| it.parent.is_none() && it.section == Section::Main);
        let longest_ns: Option<u128> =
            outermost.flat_map(|it| &it.threads).map(|it| it.inclusive_ns).max();
        step.run.wall_ns = step.run.wall_ns.max(longest_ns.unwrap_or(0));
        step.notes = step.notes_since(&self.notes, earlier);
        step
    }

    /// Our index for each of an earlier snapshot's threads. One that has ended since may have been folded.
    fn places_of_threads(&self, earlier: &Data) -> Vec<Option<usize>> {
        // A single process may have learnt its rank meanwhile.
        let key = |it: &Thread| (it.rank.filter(|_| self.run.processes > 1), it.number);
        let places: HashMap<_, usize> =
            self.threads.iter().enumerate().map(|(at, it)| (key(it), at)).collect();
        let folded: Option<usize> = self.threads.iter().position(|it| it.number.is_none());
        earlier.threads.iter().map(|it| places.get(&key(it)).copied().or(folded)).collect()
    }

    /// Our index for each of an earlier snapshot's paths.
    fn places_of_paths(&self, earlier: &Data) -> Vec<Option<usize>> {
        let key = |(at, it): (usize, &Path)| {
            let section: Option<Section> = it.parent.is_none().then_some(it.section);
            ((it.parent, section, self.regions[it.region].identity()), at)
        };
        let places: HashMap<_, usize> = self.paths.iter().enumerate().map(key).collect();
        let mut found: Vec<Option<usize>> = Vec::with_capacity(earlier.paths.len());
        for path in &earlier.paths {
            let region: (&str, Option<&str>) = earlier.regions[path.region].identity();
            let root = |section: Section| places.get(&(None, Some(section), region));
            let is_off_main =
                || path.threads.iter().all(|it| earlier.threads[it.thread].number != Some(0));
            let place: Option<&usize> = match path.parent {
                Some(parent) => found[parent].and_then(|it| places.get(&(Some(it), None, region))),
                // A spawned thread's tree is the main one only while no other thread has a tree.
                None if path.section == Section::Main && is_off_main() => {
                    root(Section::Unattached).or(root(Section::Main))
                }
                None => root(path.section),
            };
            found.push(place.copied());
        }
        found
    }

    /// Leaves in the folded group only the threads that an earlier snapshot did not have.
    fn count_folded_threads(&mut self, earlier: &Data, places: &[Option<usize>]) {
        for (before, &place) in earlier.threads.iter().zip(places) {
            if let Some(at) = place.filter(|&at| self.threads[at].number.is_none()) {
                self.threads[at].count = self.threads[at].count.saturating_sub(before.count).max(1);
            }
        }
    }

    /// Drops the paths in and under which nothing happened, and the threads that no path refers to.
    fn drop_idle(&mut self) {
        let mut is_kept: Vec<bool> = self.paths.iter().map(|path| path.has_run()).collect();
        for (at, path) in self.paths.iter().enumerate().rev() {
            path.parent.inspect(|&parent| is_kept[parent] |= is_kept[at]);
        }
        let kept: Vec<usize> = (0..self.paths.len()).filter(|&at| is_kept[at]).collect();
        let mut flags = is_kept.iter();
        self.paths.retain(|_| flags.next() == Some(&true));

        let mut used: BTreeSet<usize> = BTreeSet::new();
        for path in &self.paths {
            let durations =
                path.outermost_in(Grouping::Path).filter_map(|it| it.durations.as_ref());
            used.extend(durations.flat_map(|it| [it.min_thread, it.max_thread]));
            used.extend(path.threads.iter().map(|share| share.thread));
        }
        let used: Vec<usize> = used.into_iter().collect();
        self.threads = used.iter().map(|&at| self.threads[at].clone()).collect();

        let place = |list: &[usize], index: usize| list.partition_point(|&it| it < index);
        for path in &mut self.paths {
            path.folded_callers.retain(|caller| is_kept[caller.path]);
            path.parent = path.parent.map(|parent| place(&kept, parent));
            path.renumber(|thread| place(&used, thread), |caller| place(&kept, caller));
        }
    }

    /// Those of the later snapshot's notes that bear on this step.
    fn notes_since(&self, later: &[Note], earlier: &Data) -> Vec<Note> {
        let ran: BTreeSet<usize> = self.paths.iter().map(|path| path.region).collect();
        let counts: HashMap<_, u64> = (earlier.notes.iter())
            .map(|it| {
                (
                    (it.region.map(|at| earlier.regions[at].identity()), &it.text),
                    it.count.unwrap_or(0),
                )
            })
            .collect();
        let in_step = |note: &Note| {
            let key = (note.region.map(|at| self.regions[at].identity()), &note.text);
            let before: u64 = counts.get(&key).copied().unwrap_or(0);
            let count: Option<u64> = note.count.map(|count| count.saturating_sub(before));
            let applies: bool = count != Some(0) && note.region.is_none_or(|it| ran.contains(&it));
            applies.then(|| Note { count, ..note.clone() })
        };
        later.iter().filter_map(in_step).collect()
    }
}
