//! Adds one profile's data to another's, by call path.

use super::add::both;
use super::data::{Data, Grouping, Note, Path, Region, Run, Section, Source, Thread};
use super::ranks::Relation;
use super::since::Joint;
use std::collections::{BTreeSet, HashMap, HashSet};

/// The lowest this many ranks keep a row for each thread. The threads of the others are folded into
/// one group, so that a large job's profile stays small.
const MAX_RANKS_KEPT: usize = 64;
/// Replaces any text on which the merged runs differ.
const VARIOUS: &str = "(various)";

impl Data {
    pub(crate) fn merge(&mut self, other: &Data, relation: Relation) {
        let spreads = self.spreads().zip(other.spreads());
        let joint: Option<Joint> = self.run.joint_with(&other.run);
        let shared: Option<Run> = self.run.shared_process(&other.run);
        self.run.add(&other.run);
        shared.into_iter().for_each(|shared| self.run.restore(shared));
        let threads: Vec<usize> = self.merge_threads(&other.threads);
        let regions: Vec<usize> = self.merge_regions(&other.regions);
        let known: usize = self.paths.len();
        let paths: Vec<usize> = self.place_paths(&other.paths, &regions);
        for (&at, theirs) in paths.iter().zip(&other.paths).filter(|it| *it.0 >= known) {
            // The other profile may have met another of the region's sites first.
            let source: Source = theirs
                .source
                .as_deref()
                .cloned()
                .unwrap_or_else(|| other.regions[theirs.region].source());
            let is_own: bool = source != self.regions[regions[theirs.region]].source();
            self.paths[at].source = is_own.then(|| Box::new(source));
        }
        let are_repeats: bool = relation == Relation::Repeat && joint.is_none();
        let pairs = paths.iter().zip(&other.paths).filter(|_| are_repeats);
        let one_sided: Vec<(usize, [bool; 2])> = pairs
            .map(|(&at, theirs)| (at, self.paths[at].differs_in_having_work(theirs)))
            .collect();
        let modules: Vec<usize> = self.merge_sampling(other.sampling.as_ref());
        self.add_paths(&other.paths, &other.threads, [&paths, &threads, &modules], joint.as_ref());
        one_sided.into_iter().for_each(|(at, kinds)| self.paths[at].mark_work_partial(kinds));
        match joint {
            Some(joint) => self.run.join(&other.run, joint),
            None => self.set_spreads(spreads, [&paths, &regions], relation),
        }
        for note in &other.notes {
            self.add_note(Note { region: note.region.map(|index| regions[index]), ..note.clone() });
        }
        self.never_ran.extend(other.never_ran.iter().cloned());
        self.tidy_never_ran();
    }

    pub(crate) fn add_note(&mut self, note: Note) {
        let same = |ours: &&mut Note| ours.region == note.region && ours.text == note.text;
        match self.notes.iter_mut().find(same) {
            Some(ours) => ours.count = both(ours.count, note.count, u64::saturating_add),
            None => self.notes.push(note),
        }
    }

    /// Sorts `never_ran` by source position, and drops the names that are repeated or that did run.
    pub fn tidy_never_ran(&mut self) {
        let mut seen: HashSet<String> = self.regions.iter().map(|it| it.name.clone()).collect();
        self.never_ran.sort_by(|a, b| (&a.file, a.line, &a.name).cmp(&(&b.file, b.line, &b.name)));
        self.never_ran.retain(|region| seen.insert(region.name.clone()));
    }

    /// Adds the figures of another profile's paths, whose threads are `named`. `paths`, `threads`
    /// and `modules` map that profile's indexes to ours. With a `joint`, it is another step of our process.
    fn add_paths(
        &mut self,
        theirs: &[Path],
        named: &[Thread],
        [paths, threads, modules]: [&[usize]; 3],
        joint: Option<&Joint>,
    ) {
        for (path, &place) in theirs.iter().zip(paths) {
            let mut path: Path = path.clone();
            for share in &mut path.threads {
                if self.threads[threads[share.thread]].number.is_none() {
                    share.spread = Some(Box::new(share.to_spread(|| named[share.thread].label())));
                }
            }
            path.renumber(|thread| threads[thread], |path| paths[path]);
            path.samples.iter_mut().for_each(|samples| samples.renumber(modules));
            match joint {
                Some(joint) => self.paths[place].drop_calls_shared_with(&mut path, joint),
                None => self.paths[place].take_first_calls_of(&mut path),
            }
            self.paths[place].add(&path);
        }
    }

    /// Adds another profile's threads, and returns our index for each. If it brings lower ranks,
    /// some of our own threads are folded first, so that the order of merging does not matter.
    fn merge_threads(&mut self, theirs: &[Thread]) -> Vec<usize> {
        let ranks: BTreeSet<u32> =
            self.threads.iter().chain(theirs).filter_map(|it| it.rank).collect();
        let last_kept: u32 = ranks.into_iter().nth(MAX_RANKS_KEPT - 1).unwrap_or(u32::MAX);
        let is_misplaced =
            |it: &Thread| it.rank > Some(last_kept) || (it.rank.is_some() && it.number.is_none());
        if self.threads.iter().any(is_misplaced) {
            let named: Vec<Thread> = std::mem::take(&mut self.threads);
            let threads: Vec<usize> = self.place_threads(&named, last_kept);
            let blank = |it: &Path| Path {
                parent: it.parent,
                section: it.section,
                region: it.region,
                source: it.source.clone(),
                ..Path::default()
            };
            let blanks: Vec<Path> = self.paths.iter().map(blank).collect();
            let paths: Vec<Path> = std::mem::replace(&mut self.paths, blanks);
            let modules: usize = self.sampling.as_ref().map_or(0, |it| it.modules.len());
            let [same_paths, same_modules] = [paths.len(), modules].map(|it| Vec::from_iter(0..it));
            self.add_paths(&paths, &named, [&same_paths, &threads, &same_modules], None);
        }
        self.place_threads(theirs, last_kept)
    }

    /// Finds or adds each thread, by rank and number. So repeats of a run share their threads, but
    /// different ranks do not. Ranks above `last_kept` go into the folded group.
    fn place_threads(&mut self, theirs: &[Thread], last_kept: u32) -> Vec<usize> {
        let mut places: HashMap<(Option<u32>, Option<u64>), usize> =
            self.threads.iter().enumerate().map(|(at, it)| ((it.rank, it.number), at)).collect();
        let place = |thread: &Thread| -> usize {
            let kept: bool = thread.number.is_some() && thread.rank <= Some(last_kept);
            let blank: Thread = if kept { thread.clone() } else { Thread::group(0) };
            let place = *places.entry((blank.rank, blank.number)).or_insert_with(|| {
                self.threads.push(blank);
                self.threads.len() - 1
            });
            if !kept {
                self.threads[place].count = self.threads[place].count.saturating_add(thread.count);
            }
            place
        };
        theirs.iter().map(place).collect()
    }

    fn merge_regions(&mut self, theirs: &[Region]) -> Vec<usize> {
        let mut places: HashMap<(&str, Option<&str>), usize> =
            self.regions.iter().enumerate().map(|(at, it)| (it.identity(), at)).collect();
        let mut added: Vec<Region> = Vec::new();
        let mut found: Vec<usize> = Vec::with_capacity(theirs.len());
        for region in theirs {
            found.push(*places.entry(region.identity()).or_insert_with(|| {
                added.push(region.clone());
                self.regions.len() + added.len() - 1
            }));
        }
        self.regions.append(&mut added);
        // A profile from an older release has no keys.
        for (&at, region) in found.iter().zip(theirs) {
            if self.regions[at].skip_key.is_none() {
                self.regions[at].skip_key.clone_from(&region.skip_key);
            }
        }
        found
    }

    /// Returns our index for each of another profile's paths, adding an empty path where we have
    /// none.
    fn place_paths(&mut self, theirs: &[Path], regions: &[usize]) -> Vec<usize> {
        let mut places: HashMap<(Option<usize>, Section, usize), usize> = (self.paths.iter())
            .enumerate()
            .map(|(at, path)| ((path.parent, path.section, path.region), at))
            .collect();
        let mut found: Vec<usize> = Vec::with_capacity(theirs.len());
        for path in theirs {
            let parent: Option<usize> = path.parent.map(|parent| found[parent]);
            let (section, region) = (path.section, regions[path.region]);
            found.push(*places.entry((parent, section, region)).or_insert_with(|| {
                self.paths.push(Path { parent, section, region, ..Path::default() });
                self.paths.len() - 1
            }));
        }
        found
    }
}

impl Run {
    /// A warning, without a full stop, if debug and release builds were merged.
    pub fn note_on_builds(&self) -> Option<&'static str> {
        (self.build_profile == VARIOUS)
            .then_some("runs of a debug build and of a release build are summed here")
    }

    fn add(&mut self, other: &Run) {
        fn agree(ours: &mut String, theirs: &str) {
            if ours != theirs {
                VARIOUS.clone_into(ours);
            }
        }
        agree(&mut self.program, &other.program);
        agree(&mut self.build_profile, &other.build_profile);
        agree(&mut self.clock, &other.clock);
        if self.arguments != other.arguments {
            self.arguments = vec![VARIOUS.to_owned()];
        }
        for (ours, theirs) in [
            (&mut self.host, &other.host),
            (&mut self.cpu, &other.cpu),
            (&mut self.filter, &other.filter),
            (&mut self.budget, &other.budget),
        ] {
            if ours != theirs {
                *ours = Some(VARIOUS.to_owned());
            }
        }
        self.add_skip_lists(other);
        self.add_libraries(other);
        if self.process.is_none() || self.process != other.process {
            self.lineage.clear();
        }
        for (key, value) in &other.metadata {
            agree(self.metadata.entry(key.clone()).or_insert_with(|| value.clone()), value);
        }
        for name in &other.counters {
            if !self.counters.contains(name) {
                self.counters.push(name.clone());
            }
        }
        self.job.take_if(|job| Some(&*job) != other.job.as_ref());
        self.rank.take_if(|rank| Some(*rank) != other.rank);
        self.job_size.take_if(|size| Some(*size) != other.job_size);
        self.end_unix_s = self.end_unix_s.max(other.end_unix_s);
        self.start_unix_s = self.start_unix_s.min(other.start_unix_s);
        self.processes = self.processes.saturating_add(other.processes);
        (self.process, self.steps, self.resets) = (None, Vec::new(), self.resets.max(other.resets));
        self.wall_ns = self.wall_ns.saturating_add(other.wall_ns);
        self.user_ns = self.user_ns.zip(other.user_ns).map(|(a, b)| a.saturating_add(b));
        self.system_ns = self.system_ns.zip(other.system_ns).map(|(a, b)| a.saturating_add(b));
        self.overhead_ns =
            self.overhead_ns.zip(other.overhead_ns).map(|(a, b)| a.saturating_add(b));
        self.queued_ns = both(self.queued_ns, other.queued_ns, u128::saturating_add);
        self.setup_ns = both(self.setup_ns, other.setup_ns, u128::saturating_add);
        self.crowding_ns = both(self.crowding_ns, other.crowding_ns, u128::saturating_add);
        self.counting_ns = both(self.counting_ns, other.counting_ns, u128::saturating_add);
        self.probe = both(self.probe, other.probe, |a, b| {
            std::cmp::max_by_key(a, b, |it| (it.resolution_ps, it.inside_ps, it.outside_ps))
        });
        self.processors = self.processors.max(other.processors);
        self.peak_memory_bytes = self.peak_memory_bytes.max(other.peak_memory_bytes);
    }
}

impl Path {
    /// For flops and for bytes: whether both paths have calls, and only one of them has such work.
    fn differs_in_having_work(&self, other: &Path) -> [bool; 2] {
        let has_work = |path: &Path, kind: usize| {
            path.outermost_in(Grouping::Path).any(|calls| calls.work()[kind].is_some())
        };
        let both_ran: bool = self.calls() > 0 && other.calls() > 0;
        [0, 1].map(|kind| both_ran && has_work(self, kind) != has_work(other, kind))
    }

    fn mark_work_partial(&mut self, kinds: [bool; 2]) {
        for calls in self.calls_mut() {
            for (work, is_partial) in [&mut calls.flops, &mut calls.bytes].into_iter().zip(kinds) {
                work.iter_mut().for_each(|work| work.partial |= is_partial);
            }
        }
    }
}
