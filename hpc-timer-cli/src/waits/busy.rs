//! What a thread did between two times, by call path, apart from waiting.
//!
//! A rank that hears from a thousand others in turn is asked about each stretch of its time a thousand
//! times. So each thread has checkpoints with its totals so far, and a long interval is the difference
//! of two checkpoints.

use super::states::{States, Wait};
use crate::execution::{Execution, Step};

/// A checkpoint may follow after every so many steps.
const STEPS_IN_A_CHUNK: Step = 16;
/// A checkpoint has a number for each path, so it is made only after this many pieces for each.
const PIECES_FOR_A_PATH: usize = 6;

/// Nanoseconds by call path. It is quick to clear, however many paths there are.
pub struct Tally {
    by_path: Vec<Option<i64>>,
    /// The paths that have a sum, in the order in which they got one.
    used: Vec<u32>,
}

impl Tally {
    pub fn new(run: &Execution) -> Self {
        Self { by_path: vec![None; run.paths.count()], used: Vec::new() }
    }

    fn add(&mut self, path: u32, nanoseconds: i64) {
        *self.by_path[path as usize].get_or_insert_with(|| {
            self.used.push(path);
            0
        }) += nanoseconds;
    }

    pub fn sums(&self) -> impl Iterator<Item = (u32, i64)> {
        self.used.iter().map(|&path| (path, self.by_path[path as usize].unwrap_or(0)))
    }

    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|path| self.by_path[path as usize] = None);
    }
}

/// The start of a step. It lies in no wait, since a wait begins with its step.
#[derive(Clone, Copy, Default)]
struct Checkpoint {
    time: u64,
    step: Step,
    /// How many waits the thread had had by then.
    waits: u32,
    /// Where its totals end in `History::totals`.
    totals_end: usize,
}

#[derive(Default)]
struct History {
    /// The first is at the start of the run, and the last at its end.
    checkpoints: Vec<Checkpoint>,
    /// For each checkpoint, the totals of as many of `paths` as the thread had been in by then.
    totals: Vec<i64>,
    paths: Vec<u32>,
}

impl History {
    /// `at` must not be 0.
    fn totals_at(&self, at: usize) -> impl Iterator<Item = (u32, i64)> {
        let totals: &[i64] =
            &self.totals[self.checkpoints[at - 1].totals_end..self.checkpoints[at].totals_end];
        self.paths.iter().copied().zip(totals.iter().copied())
    }
}

pub struct Busy<'a> {
    run: &'a Execution,
    states: &'a States,
    by_thread: Vec<History>,
}

impl<'a> Busy<'a> {
    pub fn new(run: &'a Execution, states: &'a States) -> Self {
        let mut is_asked_about: Vec<bool> =
            states.by_thread.iter().map(|it| !it.is_empty()).collect();
        states
            .by_thread
            .iter()
            .flatten()
            .for_each(|wait| is_asked_about[wait.causer as usize] = true);
        let (mut busy, mut tally) = (Self { run, states, by_thread: Vec::new() }, Tally::new(run));
        let of_thread = |(thread, is_needed): (usize, bool)| match is_needed {
            true => busy.history(thread, &mut tally),
            false => History::default(),
        };
        busy.by_thread = is_asked_about.into_iter().enumerate().map(of_thread).collect();
        busy
    }

    fn history(&self, thread: usize, tally: &mut Tally) -> History {
        let (own, waits): (_, &[Wait]) =
            (&self.run.threads[thread].steps, &self.states.by_thread[thread]);
        let mut before = Checkpoint { step: own.start, ..Checkpoint::default() };
        let (mut history, mut pieces) =
            (History { checkpoints: vec![before], ..History::default() }, 0);
        tally.clear();
        while before.step + 1 < own.end {
            let step: Step = (before.step + STEPS_IN_A_CHUNK).min(own.end - 1);
            let passed: usize =
                waits[before.waits as usize..].iter().take_while(|it| it.call < step).count();
            let next = Checkpoint {
                time: self.run.steps.begin(step),
                step,
                waits: before.waits + passed as u32,
                totals_end: 0,
            };
            self.scan(thread, [before, next], [before.time, next.time], |path, nanoseconds| {
                pieces += 1;
                tally.add(path, nanoseconds);
            });
            if pieces > STEPS_IN_A_CHUNK as usize + PIECES_FOR_A_PATH * tally.used.len()
                || step + 1 == own.end
            {
                history.totals.extend(tally.sums().map(|it| it.1));
                history.checkpoints.push(Checkpoint { totals_end: history.totals.len(), ..next });
                pieces = 0;
            }
            before = next;
        }
        history.totals.shrink_to_fit();
        history.checkpoints.shrink_to_fit();
        History { paths: tally.used.clone(), ..history }
    }

    /// Adds the thread's busy time to the tally, or with a `sign` of -1 takes it away. Gives its sum.
    pub fn add_to(&self, tally: &mut Tally, sign: i64, thread: usize, [from, to]: [u64; 2]) -> u64 {
        let mut sum: i64 = 0;
        let mut add = |path: u32, nanoseconds: i64| {
            tally.add(path, sign * nanoseconds);
            sum += nanoseconds;
        };
        let history: &History = &self.by_thread[thread];
        let all: &[Checkpoint] = &history.checkpoints;
        let [first, last] =
            [from, to].map(|time| all[1..all.len() - 1].partition_point(|it| it.time <= time));
        if first + 1 < last {
            history.totals_at(last).for_each(|(path, total)| add(path, total));
            history.totals_at(first + 1).for_each(|(path, total)| add(path, -total));
            self.scan(thread, [all[first], all[first + 1]], [from, all[first + 1].time], &mut add);
            self.scan(thread, [all[last], all[last + 1]], [all[last].time, to], add);
        } else {
            self.scan(thread, [all[first], all[last + 1]], [from, to], add);
        }
        sum as u64
    }

    /// Visits all of the thread's time, and then its waits as negative time. The two checkpoints lie
    /// around that time, and save a search through the whole thread.
    fn scan(
        &self,
        thread: usize,
        [before, after]: [Checkpoint; 2],
        [from, to]: [u64; 2],
        mut visit: impl FnMut(u32, i64),
    ) {
        let (run, piece) =
            (self.run, |path: u32, nanoseconds: u64| visit(path, nanoseconds as i64));
        match run.threads[thread].joins.is_empty() {
            true => run.steps.each_piece(&(before.step..after.step + 1), [from, to], piece),
            false => run.each_piece(thread, [from, to], piece),
        }
        let waits: &[Wait] =
            &self.states.by_thread[thread][before.waits as usize..after.waits as usize];
        for wait in waits.iter().skip_while(|it| it.end <= from).take_while(|it| it.begin(run) < to)
        {
            visit(
                run.steps.path(wait.call),
                wait.begin(run).max(from) as i64 - wait.end.min(to) as i64,
            );
        }
    }
}
