//! Works out how long each launching thread waited, and how busy it kept its threads.
//!
//! Waiting means that a thread which could have worked did not. So a launcher that only takes turns with
//! its workers is no further thread, and a launcher whose workers may have had other work has no figure.

use super::node::{Incident, Nesting, NodePosition};
use super::reading::NodeReading;
use super::units::TickRate;
use crate::profile::data::{Data, Grouping, Note, Parallel, Path, Section};
use std::collections::BTreeSet;

/// Waking a thread can take this long. The launcher waits meanwhile, though no worker runs.
const WAKING_NS: u128 = 1_000_000;
/// Waiting inside a launcher's children gets a note from one part in so many of its time.
const NOTABLE_HIDING: u128 = 10;

/// What the threads have seen of one path, as a launcher and as a child.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    /// The most other threads that joined one call.
    pub(super) joined: u64,
    launches: u128,
    /// The time of the launches, and the launcher's processor time in them.
    launch_ns: u128,
    processor_ns: u128,
    span_ns: u128,
    /// The children's time on the launcher's thread, and on others.
    own_children_ns: u128,
    workers_ns: u128,
    /// The most time that one thread spent as a worker.
    busiest_ns: u128,
    outlived_ns: u128,
    /// Whether some of the workers' calls are missing from the span, as those are that read no clock.
    is_span_partial: bool,
    /// Whether one thread launched some calls and worked for others, as a pool's thread does.
    is_in_pool: bool,
    /// This path's time on its parent's thread.
    beside_parent_ns: u128,
    /// Whether some calls began under several launchers, and so were given to none.
    is_ambiguous: bool,
}

impl Evidence {
    pub(super) fn note_calls(
        &mut self,
        node: &NodePosition,
        reading: &NodeReading,
        rate: TickRate,
    ) {
        self.launches += u128::from(reading.launches.count);
        self.launch_ns += rate.nanoseconds(reading.launches.ticks);
        self.processor_ns += u128::from(reading.launches.processor_ns);
        self.span_ns += rate.nanoseconds(reading.launches.span_ticks);
        self.is_ambiguous |= reading.incidents[Incident::AmbiguousParent as usize] > 0;
        if !reading.crossed && node.nesting != Nesting::Recursive {
            self.beside_parent_ns += rate.nanoseconds(reading.ticks);
        }
    }

    pub(super) fn note_children(
        &mut self,
        node: &NodePosition,
        reading: &NodeReading,
        rate: TickRate,
    ) {
        if node.nesting == Nesting::Recursive {
            return;
        }
        let inside_ns: u128 =
            rate.nanoseconds(reading.ticks.saturating_sub(reading.outlived_ticks));
        *if reading.crossed { &mut self.workers_ns } else { &mut self.own_children_ns } +=
            inside_ns;
        self.outlived_ns += rate.nanoseconds(reading.outlived_ticks);
        self.is_span_partial |= reading.crossed && reading.untimed > 0;
    }

    /// Ends one thread's evidence, before it is added to the others'.
    pub(super) fn end_thread(&mut self, has_calls: bool) {
        self.busiest_ns = self.workers_ns;
        self.is_in_pool = has_calls && self.workers_ns > 0;
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.launches += other.launches;
        self.launch_ns += other.launch_ns;
        self.processor_ns += other.processor_ns;
        self.span_ns += other.span_ns;
        self.own_children_ns += other.own_children_ns;
        self.workers_ns += other.workers_ns;
        self.busiest_ns = self.busiest_ns.max(other.busiest_ns);
        self.outlived_ns += other.outlived_ns;
        self.is_span_partial |= other.is_span_partial;
        self.is_in_pool |= other.is_in_pool;
        self.beside_parent_ns += other.beside_parent_ns;
        self.is_ambiguous |= other.is_ambiguous;
    }

    /// Whether the launches speak for the path. They leave out open and untimed calls.
    fn is_measured(&self, path: &Path) -> bool {
        let finished = path.outermost_in(Grouping::Path).filter_map(|it| it.durations.as_ref());
        let finished_ns: u128 = finished.map(|it| it.sum_ns).sum();
        self.launches > 0 && 10 * finished_ns >= 9 * path.inclusive_ns(Grouping::Path)
    }

    /// The time in which workers may have run, if it is known.
    fn span_ns(&self, path: &Path) -> Option<u128> {
        (self.is_measured(path) && !self.is_span_partial).then_some(self.span_ns)
    }

    /// The launcher waited for no longer than it was off the processor, or than its workers ran.
    /// `tasks_ns` is its own time in tasks like theirs.
    fn waiting_ns(&self, path: &Path, tasks_ns: u128) -> u128 {
        let waking_ns: u128 = if self.processor_ns > 0 { self.launches * WAKING_NS } else { 0 };
        let span_ns: u128 = self.span_ns(path).map_or(u128::MAX, |it| it + waking_ns);
        let mut most_ns: u128 = span_ns.min(path.exclusive_ns);
        // If its own tasks sleep, its time off the processor says little. It then waited for what the
        // workers took beyond its tasks, or for the self time that its processor time cannot cover.
        if 10 * self.processor_ns < 9 * tasks_ns {
            let uncovered_ns: u128 = path.exclusive_ns.saturating_sub(self.processor_ns);
            most_ns = most_ns.min(span_ns.saturating_sub(tasks_ns).max(uncovered_ns));
        }
        self.launch_ns.saturating_sub(self.processor_ns).min(most_ns)
    }

    /// The waiting that lies in the launcher's own children, because one of them launched the loop. It
    /// shows as time off the processor that matches the workers', and that the self time cannot hold.
    fn hidden_waiting_ns(&self, path: &Path, below: &Below) -> u128 {
        let Some(span_ns) = self.span_ns(path).filter(|_| self.processor_ns > 0) else { return 0 };
        let (idle_ns, waiting_ns): (u128, u128) =
            (self.launch_ns.saturating_sub(self.processor_ns), path.waiting().unwrap_or(0));
        let matches_workers: bool =
            10 * idle_ns >= 9 * self.busiest_ns && 9 * idle_ns <= 10 * span_ns;
        let room_ns: u128 =
            self.own_children_ns.saturating_sub(below.tasks_ns + below.own_waiting_ns);
        if matches_workers && 10 * waiting_ns <= idle_ns {
            room_ns.min(idle_ns - waiting_ns)
        } else {
            0
        }
    }

    /// Whether the launcher worked at the same time as its workers, and so was one more thread.
    /// `own_ns` is all its work, and `tasks_ns` the part in tasks like theirs.
    fn works_beside_workers(&self, path: &Path, own_ns: u128, tasks_ns: u128) -> bool {
        let total_ns: u128 = path.inclusive_ns(Grouping::Path);
        let mean_ns: u128 = self.workers_ns / u128::from(self.joined.max(1));
        let overlap = |workers_ns: u128| (own_ns + workers_ns).saturating_sub(total_ns);
        let shares_tasks: bool = 50 * tasks_ns > mean_ns
            && self.span_ns(path).is_none_or(|it| 4 * overlap(it) > tasks_ns);
        self.is_in_pool || shares_tasks || 20 * overlap(self.busiest_ns.max(mean_ns)) > total_ns
    }
}

/// What a path learns from all the paths below it.
#[derive(Clone, Default)]
struct Below {
    /// The launcher's time in children that workers ran too.
    tasks_ns: u128,
    /// The work of all the paths below, on all threads.
    work_ns: u128,
    /// The waiting of the launchers below that are on this path's own thread.
    own_waiting_ns: u128,
    /// The greatest width below, on this path's own thread and on its workers.
    widths: [u64; 2],
}

/// Fills in each path's waiting, and corrects its `parallel`. `evidence` is indexed by path.
pub(super) fn settle(data: &mut Data, evidence: &[Evidence]) {
    if !data.paths.iter().any(|path| path.is_on_other_threads()) {
        return;
    }
    let mut below: Vec<Below> = vec![Below::default(); data.paths.len()];
    for (path, seen) in
        data.paths.iter().zip(evidence).filter(|(path, _)| path.is_on_other_threads())
    {
        path.parent.into_iter().for_each(|it| below[it].tasks_ns += seen.beside_parent_ns);
    }
    // Calls that were given to no launcher are missing from the span of the one that waited for them.
    let has_strays: bool = evidence.iter().any(|seen| seen.is_ambiguous);
    for ((path, seen), below) in data.paths.iter_mut().zip(evidence).zip(&below) {
        let is_span_partial: bool = seen.is_span_partial || (has_strays && seen.processor_ns > 0);
        let seen = Evidence { is_span_partial, ..*seen };
        path.waiting_ns = seen.is_measured(path).then(|| seen.waiting_ns(path, below.tasks_ns));
    }
    data.infer_waiting();

    let mut working_threads: Vec<BTreeSet<(usize, u64)>> = vec![BTreeSet::new(); data.paths.len()];
    for (at, path) in data.paths.iter_mut().enumerate().rev() {
        let mut threads: BTreeSet<(usize, u64)> = std::mem::take(&mut working_threads[at]);
        let count: u64 = threads.iter().map(|(_, count)| count).sum();
        path.parallel =
            path.parallel.map(|it| corrected(it, path, &evidence[at], &below[at], count));
        let hidden_ns: u128 = evidence[at].hidden_waiting_ns(path, &below[at]);
        if NOTABLE_HIDING * hidden_ns > path.inclusive_ns(Grouping::Path) {
            const TEXT: &str = "seems to wait for its workers inside its own children, whose self \
                time then includes that. Mark the region that holds the loop `parallel`";
            let note = Note { region: Some(path.region), ..Note::plain(TEXT) };
            data.notes.extend((!data.notes.contains(&note)).then_some(note));
        }
        let Some(parent) = path.parent.filter(|_| !path.is_measured) else { continue };
        let ours: Below = below[at].clone();
        let width: u64 = path.parallel.map_or(ours.widths[0].max(ours.widths[1]), |it| it.width);
        let above: &mut Below = &mut below[parent];
        above.work_ns += ours.work_ns + path.working_ns();
        let side = usize::from(path.is_on_other_threads());
        above.widths[side] = above.widths[side].max(width);
        if !path.is_on_other_threads() {
            above.own_waiting_ns += ours.own_waiting_ns + path.waiting().unwrap_or(0);
        }
        let working = path.threads.iter().filter(|_| path.is_on_other_threads());
        threads.extend(working.map(|share| (share.thread, share.thread_count())));
        working_threads[parent].append(&mut threads);
    }
    withdraw_unknown(data, evidence);
}

/// Corrects the first look at a launcher, which counts its thread if that timed any child, and knows
/// nothing of its own work or of launchers inside it. `workers` is how many threads ever worked below it.
fn corrected(
    first_look: Parallel,
    path: &Path,
    seen: &Evidence,
    below: &Below,
    workers: u64,
) -> Parallel {
    // Only processor time shows that a launcher's self time was work, and not sleep.
    let has_processor_time: bool = seen.is_measured(path) && seen.processor_ns > 0;
    let idle_ns: u128 = seen.launch_ns.saturating_sub(seen.processor_ns);
    let asleep_ns: u128 =
        idle_ns.saturating_sub(path.waiting().unwrap_or(0) + seen.own_children_ns);
    let serial_ns: u128 =
        if has_processor_time { path.working_ns().saturating_sub(asleep_ns) } else { 0 };
    let total_ns: u128 = path.inclusive_ns(Grouping::Path);
    // A little of it only hands the tasks out, and is no work that the threads could have shared.
    let serial_ns: u128 = if 20 * serial_ns > total_ns { serial_ns } else { 0 };
    let hidden_ns: u128 = seen.hidden_waiting_ns(path, below);
    let own_ns: u128 =
        serial_ns + seen.own_children_ns.saturating_sub(below.own_waiting_ns + hidden_ns);
    let is_nested: bool = below.widths != [0; 2];
    let children_ns: u128 = match is_nested {
        true => below.work_ns.saturating_sub(seen.outlived_ns),
        false => seen.workers_ns + seen.own_children_ns,
    };
    let has_own_task: bool = first_look.width > seen.joined || 10 * serial_ns > total_ns;
    let is_beside: bool = has_own_task && seen.works_beside_workers(path, own_ns, below.tasks_ns);
    let direct: u64 = seen.joined + u64::from(is_beside);
    let through_workers: u64 = direct.saturating_mul(below.widths[1]).min(workers);
    let width: u64 = direct.max(below.widths[0]).max(through_workers);
    let capacity_ns: u128 = u128::from(width) * total_ns;
    let busy_ns: u128 = (children_ns.saturating_sub(hidden_ns) + serial_ns).min(capacity_ns);
    Parallel { width, busy_ns, capacity_ns, lost_ns: (capacity_ns - busy_ns) / u128::from(width) }
}

/// Leaves only the width of launchers whose threads may have been at work for others.
fn withdraw_unknown(data: &mut Data, evidence: &[Evidence]) {
    let ambiguous = data.paths.iter().zip(evidence).filter(|(_, seen)| seen.is_ambiguous);
    let ambiguous_ns: u128 = ambiguous.map(|(path, _)| path.inclusive_ns(Grouping::Path)).sum();
    // Several threads that launch work with no common parent may or may not share one pool.
    let is_outside = |path: &&Path| path.parallel.is_some() && !path.is_on_other_threads();
    let outside = data.paths.iter().filter(is_outside);
    let has_rivals: bool = outside.clone().any(|it| it.section == Section::Unattached)
        && launches_overlap(data, outside);
    let mut is_one_of_many: Vec<bool> = Vec::with_capacity(data.paths.len());
    let mut widths: Vec<u64> = Vec::with_capacity(data.paths.len());
    for (path, seen) in data.paths.iter_mut().zip(evidence) {
        let is_task = |parent: usize| {
            is_one_of_many[parent] || (path.is_on_other_threads() && widths[parent] > 1)
        };
        let is_task: bool = path.parent.is_some_and(is_task);
        is_one_of_many.push(is_task);
        // One worker that launches the others, as under rayon's `install`, has them to itself.
        widths.push(seen.joined + u64::from(seen.own_children_ns > seen.workers_ns / 20));
        let Some(parallel) = path.parallel else { continue };
        let doubt_ns: u128 = ambiguous_ns.min(parallel.capacity_ns - parallel.busy_ns);
        if is_task || has_rivals || 20 * doubt_ns > parallel.capacity_ns {
            path.parallel = Some(Parallel::unknown(parallel.width));
        }
    }
}

/// Whether these launchers ran on several threads, some of which were never anyone's worker. A pool's own
/// threads take turns to launch, but a program's threads may all launch at once.
fn launches_overlap<'a>(data: &Data, launchers: impl Iterator<Item = &'a Path>) -> bool {
    let threads = |path: &Path| Vec::from_iter(path.threads.iter().map(|share| share.thread));
    let launching: BTreeSet<usize> = launchers.flat_map(threads).collect();
    let working: BTreeSet<usize> =
        data.paths.iter().filter(|it| it.is_on_other_threads()).flat_map(threads).collect();
    launching.difference(&working).count() > 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::data::Calls;
    use crate::profile::durations::Durations;

    const MS: u128 = 1_000_000;

    /// `solve` takes 90 ms, of which `own_ms` are in its child `kernel`. Meanwhile two workers run `rows`,
    /// one throughout and one for 10 ms.
    fn settled(own_ms: u128, processor_ms: u128) -> Data {
        let path = |region: usize, total_ms: u128, exclusive_ms: u128| {
            let (sum_ns, histogram) = (total_ms * MS, Vec::new());
            let [min_ns, max_ns] = [sum_ns as u64; 2];
            let durations = Some(Durations {
                count: 1,
                sum_ns,
                min_ns,
                max_ns,
                min_thread: 0,
                max_thread: 0,
                deviations_ns2: 0.0,
                histogram,
            });
            let outermost = Calls { count: 1, inclusive_ns: sum_ns, durations, ..Calls::default() };
            let (parent, on_workers) = ((region > 0).then_some(0), region == 2);
            Path {
                parent,
                region,
                on_workers,
                outermost,
                exclusive_ns: exclusive_ms * MS,
                ..Path::default()
            }
        };
        let solve = Path { parallel: Some(Parallel::unknown(3)), ..path(0, 90, 90 - own_ms) };
        let paths = vec![solve, path(1, own_ms, own_ms), path(2, 100, 100)];
        let mut data = Data { paths, ..Data::default() };
        let seen = Evidence {
            joined: 2,
            launches: 1,
            launch_ns: 90 * MS,
            processor_ns: processor_ms * MS,
            span_ns: 90 * MS,
            own_children_ns: own_ms * MS,
            workers_ns: 100 * MS,
            busiest_ns: 90 * MS,
            ..Evidence::default()
        };
        settle(&mut data, &[seen, Evidence::default(), Evidence::default()]);
        data
    }

    #[test]
    fn a_child_that_only_waits_for_the_workers_is_no_further_thread() {
        let figures = |data: Data| {
            let parallel = data.paths[0].parallel.unwrap();
            (parallel.width, parallel.busy_ns / MS, data.notes.len())
        };
        assert_eq!(figures(settled(90, 1)), (2, 101, 1));
        // A child that computes is one, and so is a child that sleeps for less long than they run.
        assert_eq!(figures(settled(90, 90)), (3, 190, 0));
        assert_eq!(figures(settled(60, 1)), (3, 160, 0));
    }
}
