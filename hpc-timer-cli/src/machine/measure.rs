//! Runs a kernel on many threads at once, and keeps the best of many short trials.

use super::kernels::{InstructionSet, Traffic};
use std::sync::Barrier;
use std::time::{Duration, Instant};

/// Short enough that some trial is not interrupted, even on a shared machine.
const TRIAL: Duration = Duration::from_millis(10);
/// How many elements of each array are processed between two readings of the clock.
const ELEMENTS_PER_STEP: usize = 1 << 16;
const CACHE_LINE: usize = 64;

pub struct Bench {
    pub set: InstructionSet,
    pub threads: usize,
    /// How long to measure each kernel.
    pub duration: Duration,
}

impl Bench {
    pub fn flops_per_second(&self, single: bool) -> f64 {
        self.best_rate(1, || |_| self.set.compute(single))
    }

    /// The best of all kinds of traffic, with so many bytes for each thread.
    pub fn bytes_per_second(&self, working_set: usize) -> f64 {
        let length: usize = (working_set / 3 / CACHE_LINE).max(1) * CACHE_LINE / size_of::<f64>();
        self.best_rate(Traffic::ALL.len(), || {
            // Each thread touches its own pages first, so that they are near it.
            let mut memory: Vec<f64> = vec![1.0; 3 * length + CACHE_LINE];
            let first: usize = memory.as_ptr().align_offset(CACHE_LINE).min(CACHE_LINE);
            let mut at: usize = 0;
            move |kind: usize| -> f64 {
                let (a, rest) = memory[first..].split_at_mut(length);
                let (b, c) = rest.split_at_mut(length);
                let part = at..(at + ELEMENTS_PER_STEP).min(length);
                at = part.end % length;
                let pass = |_| {
                    let arrays = [&mut a[part.clone()], &mut b[part.clone()], &mut c[part.clone()]];
                    self.set.stream(Traffic::ALL[kind], arrays)
                };
                (0..(ELEMENTS_PER_STEP / length).max(1)).map(pass).sum()
            }
        })
    }

    /// `prepare` gives each thread its step, which does a little work of a kind and says how much.
    fn best_rate<Step: FnMut(usize) -> f64>(
        &self,
        kinds: usize,
        prepare: impl Fn() -> Step + Sync,
    ) -> f64 {
        let each: usize = (self.duration.div_duration_f64(TRIAL) as usize).max(2);
        let in_step = Barrier::new(self.threads);
        let cores = core_affinity::get_core_ids().unwrap_or_default();
        let run = |thread: usize| -> Vec<(Instant, Instant, f64)> {
            // Left to the scheduler, two new threads can share a core for longer than a trial.
            cores.iter().cycle().nth(thread).map(|&core| core_affinity::set_for_current(core));
            let mut step: Step = prepare();
            let trial = |number: usize| {
                in_step.wait();
                let (start, mut work) = (Instant::now(), 0.0);
                while start.elapsed() < TRIAL {
                    work += step(number % kinds);
                }
                (start, Instant::now(), work)
            };
            (0..each * kinds).map(trial).collect()
        };
        let threads: Vec<Vec<(Instant, Instant, f64)>> = std::thread::scope(|scope| {
            let workers: Vec<_> =
                (0..self.threads).map(|thread| scope.spawn(move || run(thread))).collect();
            workers.into_iter().flat_map(|worker| worker.join()).collect()
        });
        let rate = |trial: usize| -> Option<f64> {
            let all = threads.iter().map(|trials| trials[trial]);
            let (start, end, work) = all.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1), a.2 + b.2))?;
            Some(work / (end - start).as_secs_f64())
        };
        (0..each * kinds).filter_map(rate).fold(0.0, f64::max)
    }
}
