//! Charges each wait to the delays that caused it, as in the delay analysis of Böhme and others.
//!
//! Two threads were last in step when one of them stopped waiting for the other, or at a collective of
//! both. Since then the causer has taken longer than the waiter, in some call paths or in waits of its
//! own. The wait is shared among those in proportion. What falls to the causer's waits is passed on to
//! their causes, as *knock-on* waiting. So the causes add up to the waits.

use super::busy::{Busy, Tally};
use super::states::{States, Wait};
use crate::execution::Execution;
use crate::output;
use std::collections::BTreeMap;
use std::ops::Range;

/// A single wait's cause is followed back through at most this many others.
const LONGEST_CHAIN: usize = 256;
/// Of a causer's own waits, the longest of the last so many is followed.
const MOST_BRANCHES: usize = 16;

/// The waiting that one call path on one process has caused, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Cause {
    pub path: u32,
    pub process: usize,
    pub direct: f64,
    pub knock_on: f64,
}

impl Cause {
    pub fn total(&self) -> f64 {
        self.direct + self.knock_on
    }
}

pub struct Delays<'a> {
    run: &'a Execution,
    states: &'a States,
    busy: Busy<'a>,
    /// The thread of each wait, in an order in which a wait comes after all that can have caused it.
    order: Vec<u32>,
    /// For each thread and wait, when the thread was last in step with the wait's causer.
    in_step_at: Vec<Vec<u64>>,
    /// For the wait that was compared last, the causer's busy time less the waiter's.
    excess: Tally,
}

/// The waits that a causer had itself since it was last in step with the waiter.
struct OwnWaits {
    places: Range<usize>,
    nanoseconds: u64,
}

impl<'a> Delays<'a> {
    pub fn new(run: &'a Execution, states: &'a States) -> Self {
        let order: Vec<u32> = causal_order(states);
        let in_step_at: Vec<Vec<u64>> = in_step_at(run, states, &order);
        Self {
            run,
            states,
            busy: Busy::new(run, states),
            order,
            in_step_at,
            excess: Tally::new(run),
        }
    }

    /// All causes, the largest first.
    pub fn causes(&mut self) -> Vec<Cause> {
        let (run, all): (_, &[Vec<Wait>]) = (self.run, &self.states.by_thread);
        let mut costs: Vec<BTreeMap<u32, [f64; 2]>> = vec![BTreeMap::new(); run.processes.len()];
        let mut remaining: Vec<usize> = all.iter().map(Vec::len).collect();
        // Each nanosecond of a wait carries so many of knock-on waiting. A whole range of a thread's
        // waits gets the same share at once, so only the changes from one wait to the one before are kept.
        let mut carried: Vec<f64> = vec![0.0; all.len()];
        let mut changes: Vec<Vec<f64>> = all.iter().map(|waits| vec![0.0; waits.len()]).collect();
        let progress = output::progress("explaining", self.order.len() as u64);
        for done in 0..self.order.len() {
            let thread = self.order[self.order.len() - 1 - done] as usize;
            remaining[thread] -= 1;
            let at: usize = remaining[thread];
            let (wait, causer): (&Wait, usize) =
                (&all[thread][at], all[thread][at].causer as usize);
            carried[thread] += changes[thread][at];
            let direct = wait.length(run) as f64;
            let knock_on: f64 = direct * carried[thread].max(0.0);

            let own: OwnWaits = self.compare(thread, at, remaining[causer]);
            let whole = (own.nanoseconds + self.delays().map(|it| it.1).sum::<u64>()) as f64;
            let mut charge = |path: u32, share: f64| {
                let cost: &mut [f64; 2] = costs[run.process_of(causer)].entry(path).or_default();
                *cost = [cost[0] + share * direct, cost[1] + share * knock_on];
            };
            self.delays().for_each(|(path, delay)| charge(path, delay as f64 / whole));
            if whole == 0.0 {
                // Only clocks that contradict each other leave a wait with nothing to explain it.
                charge(run.steps.path(run.steps.at(&run.threads[causer].steps, wait.end - 1)), 1.0);
            } else if !own.places.is_empty() {
                let share: f64 = (direct + knock_on) / whole;
                changes[causer][own.places.end - 1] += share;
                own.places
                    .start
                    .checked_sub(1)
                    .into_iter()
                    .for_each(|it| changes[causer][it] -= share);
            }
            if done.is_multiple_of(1 << 16) {
                progress.set_position(done as u64);
            }
        }
        let of_process = |(process, costs): (usize, BTreeMap<u32, [f64; 2]>)| {
            costs.into_iter().map(move |(path, [direct, knock_on])| Cause {
                path,
                process,
                direct,
                knock_on,
            })
        };
        let mut causes: Vec<Cause> = costs.into_iter().enumerate().flat_map(of_process).collect();
        causes.sort_by(|a, b| b.total().total_cmp(&a.total()));
        causes
    }

    /// The call path and the process that get the largest share of one wait.
    pub fn main_cause(&mut self, mut thread: usize, mut at: usize) -> Option<(u32, usize)> {
        for _ in 0..LONGEST_CHAIN {
            let causer = self.states.by_thread[thread][at].causer as usize;
            let own: OwnWaits = self.compare(thread, at, usize::MAX);
            let largest: Option<(u32, u64)> = self.delays().max_by_key(|it| it.1);
            if let Some((path, _)) = largest.filter(|it| it.1 >= own.nanoseconds) {
                return Some((path, self.run.process_of(causer)));
            }
            let length = |&it: &usize| self.states.by_thread[causer][it].length(self.run);
            (thread, at) = (causer, own.places.rev().take(MOST_BRANCHES).max_by_key(length)?);
        }
        None
    }

    /// Fills `excess` for one wait. Only the first `usable` of the causer's waits can have caused it.
    fn compare(&mut self, thread: usize, at: usize, usable: usize) -> OwnWaits {
        let (run, wait): (_, &Wait) = (self.run, &self.states.by_thread[thread][at]);
        let (causer, since): (usize, u64) = (wait.causer as usize, self.in_step_at[thread][at]);
        let theirs: &[Wait] = &self.states.by_thread[causer];
        let end: usize = ended_by(&theirs[..usable.min(theirs.len())], wait.end);
        let places: Range<usize> = ended_by(&theirs[..end], since)..end;
        // With inexact clocks, the interval may begin or end inside a wait. It is fitted to whole ones.
        let from: u64 = theirs[places.clone()].first().map_or(since, |it| it.begin(run).min(since));
        let to: u64 = theirs.get(end).map_or(wait.end, |it| it.begin(run).clamp(from, wait.end));
        self.excess.clear();
        let busy: u64 = self.busy.add_to(&mut self.excess, 1, causer, [from, to]);
        self.busy.add_to(&mut self.excess, -1, thread, [since, wait.begin(run)]);
        OwnWaits { places, nanoseconds: (to - from).saturating_sub(busy) }
    }

    /// The call paths in which the causer took longer than the waiter, and by how much.
    fn delays(&self) -> impl Iterator<Item = (u32, u64)> {
        self.excess.sums().filter(|it| it.1 > 0).map(|(path, excess)| (path, excess as u64))
    }
}

/// How many of the waits have ended by this time. That is usually nearly all, so the search goes back from the
/// last in doubling strides, and touches little memory.
fn ended_by(waits: &[Wait], time: u64) -> usize {
    let starts = (0..usize::BITS).map(|doublings| waits.len().saturating_sub(1 << doublings));
    let start: usize =
        starts.take_while(|&it| it > 0).find(|&it| waits[it].end <= time).unwrap_or(0);
    start + waits[start..].partition_point(|it| it.end <= time)
}

/// Puts each wait after its thread's earlier ones, and after those that its causer had ended by its end.
/// Sorting by time would not do, since a whole chain of waits may end in the same nanosecond.
fn causal_order(states: &States) -> Vec<u32> {
    let all: &[Vec<Wait>] = &states.by_thread;
    let mut order: Vec<u32> = Vec::with_capacity(all.iter().map(Vec::len).sum());
    let (mut placed, mut is_on_stack) = (vec![0; all.len()], vec![false; all.len()]);
    // Each entry is a thread whose waits are to be placed up to a time.
    let mut stack: Vec<(usize, u64)> =
        (0..all.len()).rev().map(|thread| (thread, u64::MAX)).collect();
    while let Some(&(thread, until)) = stack.last() {
        let next = |thread: usize, until: u64| {
            all[thread].get(placed[thread]).filter(|it: &&Wait| it.end <= until)
        };
        let wait: Option<&Wait> = next(thread, until);
        is_on_stack[thread] = wait.is_some();
        match wait.map(|it| (it.causer as usize, it.end)) {
            None => _ = stack.pop(),
            Some((causer, end)) if !is_on_stack[causer] && next(causer, end).is_some() => {
                stack.push((causer, end))
            }
            Some(_) => {
                order.push(thread as u32);
                placed[thread] += 1;
            }
        }
    }
    order
}

fn in_step_at(run: &Execution, states: &States, order: &[u32]) -> Vec<Vec<u64>> {
    let meetings = Meetings::new(run);
    let mut times: Vec<Vec<u64>> =
        states.by_thread.iter().map(|it| Vec::with_capacity(it.len())).collect();
    // For each thread, when a wait last ended between it and each thread with a higher number.
    let mut pairs: Vec<BTreeMap<usize, u64>> = vec![BTreeMap::new(); times.len()];
    for thread in order.iter().map(|&it| it as usize) {
        let wait: &Wait = &states.by_thread[thread][times[thread].len()];
        let (causer, begin): (usize, u64) = (wait.causer as usize, wait.begin(run));
        let of_pair: u64 =
            pairs[thread.min(causer)].insert(thread.max(causer), wait.end).unwrap_or(0);
        times[thread].push(of_pair.min(begin).max(meetings.last_of([thread, causer], begin)));
    }
    times
}

/// The blocking collectives that no rank can leave before all have come.
struct Meetings<'a> {
    run: &'a Execution,
    /// For each group, when the last rank came to each of its collectives, in rising order.
    times: Vec<Vec<u64>>,
    groups_of_rank: BTreeMap<u32, Vec<usize>>,
}

impl<'a> Meetings<'a> {
    fn new(run: &'a Execution) -> Self {
        let mut times: Vec<Vec<u64>> = vec![Vec::new(); run.groups.len()];
        for it in run
            .collectives
            .iter()
            .filter(|it| it.synchronises() && it.parts[0].start == it.parts[0].end)
        {
            times[it.group as usize]
                .extend(it.parts.iter().map(|part| run.steps.begin(part.start)).max());
        }
        let mut groups_of_rank: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        for (group, own) in times.iter_mut().enumerate().filter(|it| !it.1.is_empty()) {
            own.sort_unstable();
            run.groups[group]
                .iter()
                .for_each(|&rank| groups_of_rank.entry(rank).or_default().push(group));
        }
        Self { run, times, groups_of_rank }
    }

    /// The last one of both threads' ranks by this time, or 0.
    fn last_of(&self, threads: [usize; 2], time: u64) -> u64 {
        let [one, other] = threads.map(|it| self.run.rank_of(it));
        let groups = self.groups_of_rank.get(&one).into_iter().flatten();
        let shared = groups.filter(|&&it| self.run.groups[it].binary_search(&other).is_ok());
        let last = |times: &[u64]| times[..times.partition_point(|&it| it <= time)].last().copied();
        shared.filter_map(|&it| last(&self.times[it])).max().unwrap_or(0)
    }
}
