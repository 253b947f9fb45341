//! Finds where a process's threads depend on each other: where a worker begins a launcher's tasks, and
//! where the launcher waits for the last of them.
//!
//! One `parallel` call may hold several loops. So its tasks are split into *bursts*, between which no
//! worker has a task, and each burst has its own forks and its own join.

use super::Thread;
use super::paths::Paths;
use super::steps::{Step, Steps};
use hpc_timer_data::trace::read::{self, Span, Trace, What};
use std::collections::{BTreeMap, BTreeSet};

/// A task's launch is looked for among this many calls of its parent path that began before it.
const MOST_CANDIDATES: usize = 256;
/// A launcher that was off the processor for less than this share of its joins was working, and the
/// rest is noise.
const LEAST_WAITING: f64 = 0.05;

/// A launcher's wait for its workers.
#[derive(Clone, Copy)]
pub struct Join {
    pub begin: u64,
    pub end: u64,
    /// The thread that finished last.
    pub worker: u32,
    /// The launcher's call path.
    pub path: u32,
}

/// The start of a worker's first task in a burst.
#[derive(Clone, Copy)]
pub struct Fork {
    pub time: u64,
    pub launcher: u32,
    /// The worker that had the most still to do then, or the launcher if this worker was the first.
    pub forerunner: u32,
}

/// A call of a parent path, or a call that is attached to one. `path` is that of the parent in both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Call {
    path: u32,
    begin: u64,
    end: u64,
    thread: u32,
    node: u32,
}

#[derive(Clone, Copy, Default)]
struct Role {
    launches: Option<u32>,
    is_task_of: Option<u32>,
}

pub struct Launches {
    parents: BTreeSet<u32>,
    /// Those of the nodes of the thread that is being read, and the starts of its open calls.
    roles: Vec<Role>,
    open: Vec<u64>,
    launches: Vec<Call>,
    tasks: Vec<Call>,
    /// The outermost calls of all threads but the lead one.
    busy: Vec<[u64; 2]>,
}

/// What the threads of a process did together.
#[derive(Default)]
pub struct Teamwork {
    pub width: u32,
    pub threaded_ns: u64,
    /// Whether other threads worked, and none of them for a launcher.
    pub has_unattached_work: bool,
}

/// A launcher's joins in one node, before it is known how much of them was waiting.
#[derive(Default)]
struct Candidate {
    joins: Vec<Join>,
    /// Whether the launcher ran tasks like its workers'. It has then finished its share before a join,
    /// and is waiting even if it spins.
    has_own_tasks: bool,
}

/// By thread and node.
type Candidates = BTreeMap<(u32, u32), Candidate>;

impl Launches {
    /// `at` is the trace's place in the job.
    pub fn new(paths: &Paths, at: usize, trace: &Trace) -> Self {
        let nodes = trace.threads.iter().flat_map(|thread| thread.nodes().flatten());
        let parents = nodes.filter_map(|node| paths.number(at, node.parent?)).collect();
        let (roles, open, launches, tasks, busy) = Default::default();
        Self { parents, roles, open, launches, tasks, busy }
    }

    pub fn begin_thread(&mut self, paths: &Paths, at: usize, thread: &read::Thread) {
        let roles = thread.nodes().map(|node| {
            node.map_or_else(Role::default, |node| Role {
                launches: paths.number(at, node.path).filter(|it| self.parents.contains(it)),
                is_task_of: node.parent.and_then(|it| paths.number(at, it)),
            })
        });
        self.roles = roles.collect();
    }

    #[inline(always)]
    pub fn feed(&mut self, thread: u32, is_lead: bool, time: u64, what: &What) {
        match *what {
            What::Enter { span: Span::Call { .. }, .. } => self.open.push(time),
            What::Exit { span: Span::Call { node, .. }, .. } => {
                let begin: u64 = self.open.pop().unwrap_or(time);
                let call = |path: u32| Call { path, begin, end: time, thread, node: node as u32 };
                self.launches.extend(self.roles[node].launches.map(call));
                self.tasks.extend(self.roles[node].is_task_of.map(call).filter(|_| begin < time));
                if self.open.is_empty() && !is_lead && begin < time {
                    self.busy.push([begin, time]);
                }
            }
            _ => {}
        }
    }

    /// Cuts the calls that have been read so far off at this time.
    pub fn end_by(&mut self, time: u64) {
        for call in self.launches.iter_mut().chain(&mut self.tasks) {
            (call.begin, call.end) = (call.begin.min(time), call.end.min(time));
        }
        self.tasks.retain(|task| task.begin < task.end);
    }

    /// Gives the process's threads their forks and joins. `lead` is the place of the first of them.
    pub fn finish(
        mut self,
        trace: &Trace,
        steps: &Steps,
        threads: &mut [Thread],
        lead: usize,
    ) -> Teamwork {
        self.launches.sort_unstable();
        let mut placed: Vec<(usize, Call)> =
            self.tasks.iter().filter_map(|task| Some((self.launch_of(task)?, *task))).collect();
        placed.sort_unstable();

        let mut candidates = Candidates::new();
        let (mut most_workers, mut in_bursts_ns): (usize, u64) = (0, 0);
        for of_launch in placed.chunk_by(|a, b| a.0 == b.0) {
            let launch: Call = self.launches[of_launch[0].0];
            let candidate: &mut Candidate =
                candidates.entry((launch.thread, launch.node)).or_default();
            let mut rest: &[(usize, Call)] = of_launch;
            while let [(_, first), ..] = rest {
                let own = threads[launch.thread as usize].steps.clone();
                let (count, last): (usize, Call) =
                    burst(rest, |time| steps.at(&own, time), |it| steps.path(it));
                let workers: usize = add_forks(&rest[..count], launch.thread, threads);
                let step: Step = steps.at(&own, last.end - 1);
                if steps.path(step) == launch.path {
                    let begin: u64 = steps.begin(step).max(first.begin);
                    candidate.joins.push(Join {
                        begin,
                        end: last.end,
                        worker: last.thread,
                        path: launch.path,
                    });
                    let task: Step = steps.at(&threads[last.thread as usize].steps, last.end - 1);
                    candidate.has_own_tasks |=
                        begin > first.begin && steps.path(step - 1) == steps.path(task);
                }
                if launch.thread as usize == lead {
                    (most_workers, in_bursts_ns) =
                        (most_workers.max(workers), in_bursts_ns + last.end - first.begin);
                }
                rest = &rest[count..];
            }
        }
        let possible_ns: u64 = candidates
            .range((lead as u32, 0)..=(lead as u32, u32::MAX))
            .map(|it| length(&it.1.joins))
            .sum();
        keep_real_waits(candidates, trace, threads);
        for thread in &mut threads[lead..] {
            thread.forks.sort_unstable_by_key(|fork| fork.time);
        }

        let (peak, threaded_ns) = overlap(&self.busy);
        // The lead thread is one of the team if it had timed tasks of its own, or much untimed work.
        let is_lead_working: bool = in_bursts_ns.saturating_sub(possible_ns) * 100 > in_bursts_ns
            || length(&threads[lead].joins) * 4 < in_bursts_ns * 3;
        let has_events: bool = threads[lead].steps.len() > 4;
        let has_unattached_work: bool = threaded_ns > 0 && placed.is_empty();
        let counts: bool = is_lead_working || (has_unattached_work && has_events);
        let width = (most_workers.max(peak) + usize::from(counts)).max(1) as u32;
        Teamwork { width, threaded_ns, has_unattached_work }
    }

    /// The innermost call of the task's parent path that holds the task, unless that is on the task's
    /// own thread.
    fn launch_of(&self, task: &Call) -> Option<usize> {
        let later: usize =
            self.launches.partition_point(|it| (it.path, it.begin) <= (task.path, task.begin));
        let earlier = self.launches[..later].iter().enumerate().rev().take(MOST_CANDIDATES);
        let (at, launch) = earlier
            .take_while(|(_, it)| it.path == task.path)
            .find(|(_, it)| it.end >= task.end && *it != task)?;
        (launch.thread != task.thread).then_some(at)
    }
}

/// Gives each worker of a burst its fork, and tells how many workers there are.
fn add_forks(burst: &[(usize, Call)], launcher: u32, threads: &mut [Thread]) -> usize {
    let (mut workers, mut busy_until, mut forerunner) = (BTreeSet::<u32>::new(), 0, launcher);
    for (_, task) in burst {
        if workers.insert(task.thread) {
            threads[task.thread as usize].forks.push(Fork {
                time: task.begin,
                launcher,
                forerunner,
            });
        }
        if task.end > busy_until {
            (busy_until, forerunner) = (task.end, task.thread);
        }
    }
    workers.len()
}

/// How many of a launch's remaining tasks make the next burst, and which of those ends last.
fn burst(
    tasks: &[(usize, Call)],
    launchers_step: impl Fn(u64) -> Step,
    path: impl Fn(Step) -> u32,
) -> (usize, Call) {
    let mut last: Call = tasks[0].1;
    for (count, (_, task)) in tasks.iter().enumerate().skip(1) {
        // A launcher that is inside one task of its own all through a gap has not begun another loop.
        let is_bridged = || {
            let step: Step = launchers_step(last.end - 1);
            path(step) != task.path && step == launchers_step(task.begin)
        };
        if task.begin >= last.end && !is_bridged() {
            return (count, last);
        } else if task.end > last.end {
            last = *task;
        }
    }
    (tasks.len(), last)
}

fn length(joins: &[Join]) -> u64 {
    joins.iter().map(|join| join.end - join.begin).sum()
}

/// A launcher may do untimed work beside its workers, and then wait only for the rest of their time. So
/// a node's joins are shortened until they fit the time that its thread was off the processor.
fn keep_real_waits(candidates: Candidates, trace: &Trace, threads: &mut [Thread]) {
    let mut launchers: BTreeSet<u32> = BTreeSet::new();
    for ((launcher, node), Candidate { joins, has_own_tasks }) in candidates {
        let thread: &mut Thread = &mut threads[launcher as usize];
        let asleep_ns: Option<u64> =
            trace.launchers_sleep_ns(&trace.threads[thread.place[1]], node as usize);
        let share: f64 = asleep_ns
            .filter(|_| !has_own_tasks)
            .map_or(1.0, |it| (it as f64 / length(&joins) as f64).min(1.0));
        if share >= LEAST_WAITING {
            let shortened = |join: Join| {
                let length =
                    (((join.end - join.begin) as f64 * share) as u64).min(join.end - join.begin);
                Join { begin: join.end - length, ..join }
            };
            thread.joins.extend(joins.into_iter().map(shortened));
            launchers.insert(launcher);
        }
    }
    for launcher in launchers {
        // Under recursion, two launches on one thread can claim the same time.
        let (joins, mut free_from): (&mut Vec<Join>, u64) =
            (&mut threads[launcher as usize].joins, 0);
        joins.sort_unstable_by_key(|join| join.end);
        joins.retain_mut(|join| {
            join.begin = join.begin.max(std::mem::replace(&mut free_from, join.end));
            join.begin < join.end
        });
    }
}

/// The most intervals that hold one instant, and the time that any of them covers.
fn overlap(intervals: &[[u64; 2]]) -> (usize, u64) {
    let mut edges: Vec<(u64, bool)> =
        intervals.iter().flat_map(|&[begin, end]| [(begin, true), (end, false)]).collect();
    edges.sort_unstable();
    let (mut open, mut peak, mut covered, mut before): (usize, usize, u64, u64) = (0, 0, 0, 0);
    for (time, is_begin) in edges {
        covered += if open > 0 { time - before } else { 0 };
        (open, before) = (if is_begin { open + 1 } else { open - 1 }, time);
        peak = peak.max(open);
    }
    (peak, covered)
}
