//! What a thread did between two times, by call path, apart from waiting.
//!
//! A rank that hears from a thousand others in turn is asked about each stretch of its time a thousand
//! times. So each thread has checkpoints with its totals so far, and a long interval is the difference
//! of two checkpoints.

use super::states::{States, Wait};
use crate::execution::Execution;

/// A checkpoint may follow after every so many steps.
const STEPS_IN_A_CHUNK: usize = 16;
/// A checkpoint has a number for each path, so it is made only after this many pieces for each.
const PIECES_FOR_A_PATH: usize = 4;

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

#[derive(Default)]
struct Checkpoints {
    times: Vec<u64>,
    /// For each of `times`, the totals of as many of `paths` as the thread had been in by then.
    totals: Vec<Box<[i64]>>,
    paths: Vec<u32>,
}

pub struct Busy<'a> {
    run: &'a Execution,
    states: &'a States,
    by_thread: Vec<Checkpoints>,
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
            true => busy.checkpoints(thread, &mut tally),
            false => Checkpoints::default(),
        };
        busy.by_thread = is_asked_about.into_iter().enumerate().map(of_thread).collect();
        busy
    }

    fn checkpoints(&self, thread: usize, tally: &mut Tally) -> Checkpoints {
        let (mut checkpoints, mut since, mut pieces) = (Checkpoints::default(), 0, 0);
        tally.clear();
        for step in self.run.threads[thread].steps.clone().step_by(STEPS_IN_A_CHUNK) {
            let time: u64 = self.run.steps.begin(step);
            self.scan(thread, [std::mem::replace(&mut since, time), time], |path, nanoseconds| {
                pieces += 1;
                tally.add(path, nanoseconds);
            });
            if pieces > STEPS_IN_A_CHUNK + PIECES_FOR_A_PATH * tally.used.len() {
                checkpoints.times.push(time);
                checkpoints.totals.push(tally.sums().map(|it| it.1).collect());
                pieces = 0;
            }
        }
        Checkpoints { paths: tally.used.clone(), ..checkpoints }
    }

    /// Adds the thread's busy time to the tally, or with a `sign` of -1 takes it away. Gives its sum.
    pub fn add_to(&self, tally: &mut Tally, sign: i64, thread: usize, [from, to]: [u64; 2]) -> u64 {
        let mut sum: i64 = 0;
        let mut add = |path: u32, nanoseconds: i64| {
            tally.add(path, sign * nanoseconds);
            sum += nanoseconds;
        };
        let Checkpoints { times, totals, paths } = &self.by_thread[thread];
        let first: usize = times.partition_point(|&it| it < from);
        if times.get(first + 1).is_some_and(|&it| it <= to) {
            let last: usize = times.partition_point(|&it| it <= to) - 1;
            paths.iter().zip(&totals[last]).for_each(|(&path, &total)| add(path, total));
            paths.iter().zip(&totals[first]).for_each(|(&path, &total)| add(path, -total));
            self.scan(thread, [from, times[first]], &mut add);
            self.scan(thread, [times[last], to], add);
        } else {
            self.scan(thread, [from, to], add);
        }
        sum as u64
    }

    /// Visits all of the thread's time, and then its waits as negative time.
    fn scan(&self, thread: usize, [from, to]: [u64; 2], mut visit: impl FnMut(u32, i64)) {
        let (run, waits): (_, &[Wait]) = (self.run, &self.states.by_thread[thread]);
        run.each_piece(thread, [from, to], |path, nanoseconds| visit(path, nanoseconds as i64));
        let later = waits[waits.partition_point(|it| it.end <= from)..].iter();
        for wait in later.take_while(|it| it.begin(run) < to) {
            visit(
                run.steps.path(wait.call),
                wait.begin(run).max(from) as i64 - wait.end.min(to) as i64,
            );
        }
    }
}
