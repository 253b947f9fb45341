//! Wait states: the part of an MPI call that passed before the call which it needed had begun.

use crate::execution::{Collective, Dependence, Execution, NO_STEP, Part, Step};
use hpc_timer_data::trace::mpi::SendMode;
use hpc_timer_data::trace::mpi::operation::BARRIER;

/// Why a call waited. The names are Scalasca's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    LateSender,
    LateReceiver,
    Barrier,
    AllToAll,
    LateBroadcast,
    EarlyReduce,
    EarlyScan,
    Finalize,
}

impl Pattern {
    pub fn name(self) -> &'static str {
        match self {
            Self::LateSender => "late sender",
            Self::LateReceiver => "late receiver",
            Self::Barrier => "wait at barrier",
            Self::AllToAll => "wait at N×N",
            Self::LateBroadcast => "late broadcast",
            Self::EarlyReduce => "early reduce",
            Self::EarlyScan => "early scan",
            Self::Finalize => "wait at finalize",
        }
    }

    pub fn is_collective(self) -> bool {
        ![Self::LateSender, Self::LateReceiver, Self::Finalize].contains(&self)
    }
}

/// It begins with its call, and ends when the thread that it waits for arrives.
#[derive(Clone, Copy)]
pub struct Wait {
    pub call: Step,
    pub end: u64,
    /// The thread that came late.
    pub causer: u32,
    pub pattern: Pattern,
}

impl Wait {
    pub fn begin(&self, run: &Execution) -> u64 {
        run.steps.begin(self.call)
    }

    pub fn length(&self, run: &Execution) -> u64 {
        self.end - self.begin(run)
    }
}

pub struct States {
    /// Each thread's waits, in order of time. A call has at most one.
    pub by_thread: Vec<Vec<Wait>>,
    /// The sum of the waits that are no longer than the clocks' error, and so are not claimed.
    pub within_clock_error_ns: u64,
}

/// A call that began before another which it needed.
#[derive(Clone, Copy)]
struct Need {
    call: Step,
    late: Step,
    pattern: Pattern,
}

impl States {
    pub fn find(run: &Execution) -> Self {
        let mut needs: Vec<Need> = needs(run);
        needs.sort_unstable_by_key(|need| (need.call, need.late));
        let mut states =
            Self { by_thread: vec![Vec::new(); run.threads.len()], within_clock_error_ns: 0 };
        for of_call in needs.chunk_by(|a, b| a.call == b.call) {
            let thread: usize = run.thread_of(of_call[0].call);
            let waits = of_call.iter().map(|&Need { call, late, pattern }| {
                let causer: usize = run.thread_of(late);
                let end: u64 = run.steps.begin(late).min(run.steps.end(call));
                let wait = Wait { call, end, causer: causer as u32, pattern };
                let error: u64 = run
                    .reliability
                    .clock_error_between(run.process_of(thread), run.process_of(causer));
                (wait.length(run) > error, wait)
            });
            // A call that completes several requests waits for the last of its senders. Only without a
            // late sender does it count as waiting for a receiver.
            let chosen = waits.filter(|(_, wait)| wait.causer as usize != thread).max_by_key(
                |&(is_certain, wait)| (is_certain, wait.pattern != Pattern::LateReceiver, wait.end),
            );
            match chosen {
                Some((true, wait)) => states.by_thread[thread].push(wait),
                Some((false, wait)) => states.within_clock_error_ns += wait.length(run),
                None => {}
            }
        }
        states.by_thread.iter_mut().for_each(Vec::shrink_to_fit);
        states
    }
}

fn needs(run: &Execution) -> Vec<Need> {
    let (steps, mut needs): (_, Vec<Need>) = (&run.steps, Vec::new());
    let mut add = |call: Step, late: Step, pattern: Pattern| {
        // A test never waits: it would have returned without the message.
        let can_wait = || {
            pattern == Pattern::Finalize
                || run.paths.call(steps.path(call)).is_some_and(|it| it.is_blocking)
        };
        if call != NO_STEP && steps.begin(late) > steps.begin(call) && can_wait() {
            needs.push(Need { call, late, pattern });
        }
    };
    for message in &run.messages {
        add(message.received, message.send, Pattern::LateSender);
        let may_block: bool = message.mode() != SendMode::Buffered && message.sent != NO_STEP;
        // A send that ended before its receive was posted did not need it.
        if may_block
            && message.post != NO_STEP
            && steps.begin(message.post) < steps.end(message.sent)
        {
            add(message.sent, message.post, Pattern::LateReceiver);
        }
    }
    for &(probe, message) in &run.probes {
        add(probe, run.messages[message as usize].send, Pattern::LateSender);
    }
    for collective in run.collectives.iter().filter(|it| !it.is_empty()) {
        add_collective(run, collective, &mut add);
    }
    if run.reliability.knows_finalize {
        let calls = || run.processes.iter().map(|process| run.finalize_step(process));
        if let Some(last) = calls().max_by_key(|&it| steps.begin(it)) {
            calls().for_each(|call| add(call, last, Pattern::Finalize));
        }
    }
    needs
}

fn add_collective(
    run: &Execution,
    collective: &Collective,
    mut add: impl FnMut(Step, Step, Pattern),
) {
    let (steps, parts): (_, &[Part]) = (&run.steps, &collective.parts);
    let later =
        |one: Step, other: Step| if steps.begin(other) > steps.begin(one) { other } else { one };
    let with_data = || parts.iter().filter(|part| part.has_data || collective.operation == BARRIER);
    let last: Step = with_data().map(|part| part.start).reduce(later).unwrap_or(parts[0].start);
    match collective.dependence {
        Dependence::AllOnAll => {
            let pattern =
                if collective.operation == BARRIER { Pattern::Barrier } else { Pattern::AllToAll };
            // In an `MPI_Alltoallv`, a rank that left before the last one came had no need of it.
            let needs_last = |part: &&Part| {
                collective.synchronises()
                    || (part.end != NO_STEP && steps.end(part.end) > steps.begin(last))
            };
            with_data().filter(needs_last).for_each(|part| add(part.end, last, pattern));
        }
        Dependence::AllOnRoot(root) => {
            with_data().for_each(|part| add(part.end, parts[root].start, Pattern::LateBroadcast));
        }
        Dependence::RootOnAll(root) => add(parts[root].end, last, Pattern::EarlyReduce),
        Dependence::OnEarlier => {
            let mut last: Step = parts[0].start;
            for part in parts {
                last = later(last, part.start);
                add(part.end, last, Pattern::EarlyScan);
            }
        }
    }
}
