//! A traced run as what each thread did, and what made one thread depend on another. `waits` and
//! `replay` both work on it.
//!
//! It is all in memory, so it is small: eight bytes for an entry or an exit, and 24 for a message. Times
//! are nanoseconds since the first rank left `MPI_Init`, or since the first probe of a run without MPI.

mod collectives;
mod launches;
mod load;
mod matching;
mod message;
mod paths;
mod reliability;
mod requests;
mod stepper;
mod steps;

pub use collectives::{Collective, Dependence, Group, Part, Sizes};
pub use launches::{Fork, Join};
pub use message::Message;
pub use paths::{FINALIZE, IDLE, Paths, UNTIMED};
pub use reliability::Reliability;
pub use stepper::Stepper;
pub use steps::{NO_STEP, Step, Steps};

use std::ops::Range;

pub struct Execution {
    pub paths: Paths,
    pub steps: Steps,
    /// Those of one process lie together, with its lead thread first.
    pub threads: Vec<Thread>,
    /// Where each thread's steps end. `thread_of` is asked so often that its list must be small.
    thread_ends: Vec<Step>,
    /// One for each trace of the job, in the same order.
    pub processes: Vec<Process>,
    /// Those whose send and receive are both in the trace, roughly in order of time.
    pub messages: Vec<Message>,
    /// Each probe that found a message, with the place of that message.
    pub probes: Vec<(Step, u32)>,
    /// Those of which every rank's part is in the trace.
    pub collectives: Vec<Collective>,
    /// The sets of ranks that have taken part in a collective together.
    pub groups: Vec<Group>,
    /// When the last rank reached `MPI_Finalize`, or the run ended.
    pub length: u64,
    /// The job's time that is 0 here.
    pub start_ns: i128,
    pub reliability: Reliability,
}

pub struct Process {
    /// Its rank. Processes that are no ranks are numbered from 0.
    pub rank: u32,
    /// The processes of one host have the same number. Hosts are numbered from 0, in order of rank.
    pub host: u32,
    /// Its threads. The first is the *lead* thread, which calls MPI or else is the main one.
    pub threads: Range<usize>,
    /// The end of its `MPI_Init`, and the start of its `MPI_Finalize`.
    pub span: [u64; 2],
    /// How many threads worked side by side. A launcher that only waits for its workers is not one.
    pub width: u32,
    /// The time in which a thread other than the lead one was in a region.
    pub threaded_ns: u64,
}

pub struct Thread {
    /// The places of its trace in the job, and of itself in that trace.
    pub place: [usize; 2],
    /// The first begins at 0. The last has no length, and only marks the end of the run.
    pub steps: Range<Step>,
    /// Where it waited for the workers that it had launched, in order of time.
    pub joins: Vec<Join>,
    /// Where it began to work for a launcher, in order of time.
    pub forks: Vec<Fork>,
}

impl Execution {
    pub fn has_mpi(&self) -> bool {
        self.reliability.has_mpi
    }

    pub fn thread_of(&self, step: Step) -> usize {
        self.thread_ends.partition_point(|&end| end <= step)
    }

    /// The step in which a lead thread waits for the other ranks to reach `MPI_Finalize`.
    pub fn finalize_step(&self, process: &Process) -> Step {
        self.threads[process.threads.start].steps.end - 2
    }

    /// The place of the thread's process.
    pub fn process_of(&self, thread: usize) -> usize {
        self.threads[thread].place[0]
    }

    pub fn rank_of(&self, thread: usize) -> u32 {
        self.processes[self.process_of(thread)].rank
    }

    /// Visits the call paths that the thread was in between two times, each with its nanoseconds.
    pub fn each_own_piece(&self, thread: usize, span: [u64; 2], visit: impl FnMut(u32, u64)) {
        self.steps.each_piece(&self.threads[thread].steps, span, visit);
    }

    /// The same, but where the thread waited for its workers, it visits what the last of them did.
    pub fn each_piece(&self, thread: usize, [from, to]: [u64; 2], mut visit: impl FnMut(u32, u64)) {
        let joins: &[Join] = &self.threads[thread].joins;
        let mut now: u64 = from;
        let later = joins[joins.partition_point(|it| it.end <= from)..].iter();
        for join in later.take_while(|it| it.begin < to) {
            let during: [u64; 2] = [join.begin.max(from), join.end.min(to)];
            self.each_own_piece(thread, [now, during[0]], &mut visit);
            self.each_own_piece(join.worker as usize, during, |path, nanoseconds| {
                visit(if path == IDLE { join.path } else { path }, nanoseconds)
            });
            now = during[1];
        }
        self.each_own_piece(thread, [now, to], visit);
    }
}
