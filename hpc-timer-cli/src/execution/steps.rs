//! Each thread's time as a step function: from this instant on, it was in that call path.

use anyhow::{Result, ensure};
use std::ops::Range;

/// A place among the steps of all threads. An MPI call is one step, so a step also names a call.
pub type Step = u32;

/// Stands where a call is not in the trace.
pub const NO_STEP: Step = Step::MAX;

/// A step is one word: its start in the high bits, and its call path in as few low bits as that needs.
pub struct Steps {
    words: Vec<u64>,
    path_bits: u32,
}

impl Steps {
    pub fn new(paths: usize, latest_time: u64) -> Result<Self> {
        let path_bits: u32 = usize::BITS - paths.leading_zeros();
        ensure!(
            latest_time.leading_zeros() >= path_bits,
            "the trace is too long for its {paths} call paths: the limit is {} hours",
            (u64::MAX >> path_bits) / 3_600_000_000_000
        );
        Ok(Self { words: Vec::new(), path_bits })
    }

    /// The step that the next `push` makes.
    pub fn next(&self) -> Step {
        self.words.len() as Step
    }

    pub fn is_full(&self) -> bool {
        // One event may add a step for each pause before it, so some room is kept.
        self.words.len() > NO_STEP as usize / 2
    }

    pub fn push(&mut self, begin: u64, path: u32) {
        self.words.push(begin << self.path_bits | u64::from(path));
    }

    pub fn set_begin(&mut self, step: Step, begin: u64) {
        self.words[step as usize] = begin << self.path_bits | u64::from(self.path(step));
    }

    pub fn begin(&self, step: Step) -> u64 {
        self.words[step as usize] >> self.path_bits
    }

    /// `step` must not be its thread's last.
    pub fn end(&self, step: Step) -> u64 {
        self.begin(step + 1)
    }

    pub fn length(&self, step: Step) -> u64 {
        self.end(step) - self.begin(step)
    }

    pub fn path(&self, step: Step) -> u32 {
        (self.words[step as usize] & ((1 << self.path_bits) - 1)) as u32
    }

    /// Visits the call paths between two times, each with its nanoseconds. `among` are steps of one thread,
    /// of which the first has begun by the first time, and the last only marks an end.
    pub fn each_piece(
        &self,
        among: &Range<Step>,
        [from, to]: [u64; 2],
        mut visit: impl FnMut(u32, u64),
    ) {
        let (mut step, mut now): (Step, u64) = (self.at(among, from), from);
        while now < to && step + 1 < among.end {
            let until: u64 = self.end(step).min(to);
            visit(self.path(step), until - now);
            (step, now) = (step + 1, until);
        }
    }

    /// The last of one thread's steps that has begun by this time.
    pub fn at(&self, of_thread: &Range<Step>, time: u64) -> Step {
        let own: &[u64] = &self.words[of_thread.start as usize + 1..of_thread.end as usize];
        of_thread.start + own.partition_point(|word| word >> self.path_bits <= time) as Step
    }
}
