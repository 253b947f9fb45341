//! Turns one thread's events into its steps. Writing a predicted trace goes through the same code, and
//! so finds the step of each event again.

use super::paths::{FLUSH, PAUSED, Paths, UNTIMED};
use hpc_timer_data::trace::read::{Span, Thread, Trace, What};

pub struct Stepper<'a> {
    paths: &'a Paths,
    /// The call path of each of the thread's nodes.
    node_paths: Vec<u32>,
    /// The path of the time in which no region is open.
    outside: u32,
    /// The paths of the open spans. Whatever runs inside an MPI call, such as the program's own
    /// operation in a reduction, is part of that call, and is only counted in `hidden`.
    open: Vec<u32>,
    hidden: usize,
    /// The pauses that are still to come, latest first, in the job's time.
    pauses: Vec<[i128; 2]>,
}

impl<'a> Stepper<'a> {
    /// `at` is the trace's place in the job.
    pub fn new(paths: &'a Paths, at: usize, trace: &Trace, thread: &Thread, outside: u32) -> Self {
        let node_paths = thread
            .nodes()
            .map(|node| node.and_then(|it| paths.number(at, it.path)).unwrap_or(UNTIMED));
        let mut pauses: Vec<[i128; 2]> = trace.pauses().collect();
        pauses.reverse();
        Self {
            paths,
            node_paths: node_paths.collect(),
            outside,
            open: Vec::new(),
            hidden: 0,
            pauses,
        }
    }

    fn path(&self) -> u32 {
        self.open.last().copied().unwrap_or(self.outside)
    }

    pub fn is_in_mpi(&self) -> bool {
        self.paths.call(self.path()).is_some()
    }

    /// Calls `step` with the start and the path of each step that begins by this event.
    #[inline(always)]
    pub fn feed(&mut self, job_ns: i128, what: &What, mut step: impl FnMut(i128, u32)) {
        while let Some([begin, end]) = self.pauses.pop_if(|[_, end]| *end <= job_ns) {
            if self.paths.is_work(self.path()) {
                step(begin, PAUSED);
                step(end, self.path());
            }
        }
        match *what {
            What::Enter { .. } if self.hidden > 0 => return self.hidden += 1,
            What::Exit { .. } if self.hidden > 0 => return self.hidden -= 1,
            // A flush comes before or after the library's part of an MPI call, so it may split the call.
            What::Enter { span: Span::Flush, .. } => self.open.push(FLUSH),
            What::Enter { .. } if self.is_in_mpi() => return self.hidden = 1,
            What::Enter { span: Span::Call { node, .. }, .. } => {
                self.open.push(self.node_paths[node])
            }
            What::Exit { .. } => _ = self.open.pop(),
            _ => return,
        }
        step(job_ns, self.path());
    }
}
