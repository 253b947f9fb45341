//! What each thread is doing at each time, as one of Paraver's standard states.
//!
//! A state's record holds its end but is sorted by its start. Each thread therefore has a second
//! cursor here, which reads ahead of the one that gives the event records.

use crate::trace::Job;
use anyhow::Result;
use hpc_timer_data::trace::mpi::{MpiCall, MpiKind, operation::BARRIER};
use hpc_timer_data::trace::read::{Cursor, Span, Thread, Trace, WHOLE, What};
use std::io::{self, Write};
use std::iter::Peekable;

/// The numbers are Extrae's, which Paraver's ready-made views expect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Idle = 0,
    Running = 1,
    WaitingForMessage = 3,
    BlockingSend = 4,
    Synchronization = 5,
    Probe = 6,
    Wait = 8,
    ImmediateSend = 10,
    ImmediateReceive = 11,
    InputOutput = 12,
    GroupCommunication = 13,
    TracingDisabled = 14,
    Others = 15,
    SendReceive = 16,
}

/// Each state's usual name and colour, in the order of their numbers. Some are never written, but
/// are listed so that the numbering has no holes.
const LEGEND: [(&str, [u8; 3]); 17] = [
    ("Idle", [117, 195, 255]),
    ("Running", [0, 0, 255]),
    ("Not created", [255, 255, 255]),
    ("Waiting a message", [255, 0, 0]),
    ("Blocking Send", [255, 0, 174]),
    ("Synchronization", [179, 0, 0]),
    ("Test/Probe", [0, 255, 0]),
    ("Scheduling and Fork/Join", [255, 255, 0]),
    ("Wait/WaitAll", [235, 0, 0]),
    ("Blocked", [0, 162, 0]),
    ("Immediate Send", [255, 0, 255]),
    ("Immediate Receive", [100, 100, 177]),
    ("I/O", [172, 174, 41]),
    ("Group Communication", [255, 144, 26]),
    ("Tracing Disabled", [2, 255, 177]),
    ("Others", [192, 224, 0]),
    ("Send Receive", [66, 66, 66]),
];

pub fn write_legend(out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "STATES")?;
    for (number, (name, _)) in LEGEND.iter().enumerate() {
        writeln!(out, "{number} {name}")?;
    }
    write!(out, "\n\nSTATES_COLOR\n")?;
    for (number, (_, [red, green, blue])) in LEGEND.iter().enumerate() {
        writeln!(out, "{number} {{{red},{green},{blue}}}")?;
    }
    write!(out, "\n\n")
}

impl State {
    /// `call` is `None` for a region of the program's own.
    pub fn of_call(call: Option<MpiCall>) -> Self {
        let Some(MpiCall { kind, is_blocking, operation }) = call else { return Self::Running };
        match kind {
            MpiKind::Receive if is_blocking => Self::WaitingForMessage,
            MpiKind::Receive => Self::ImmediateReceive,
            MpiKind::Send if is_blocking => Self::BlockingSend,
            MpiKind::Send => Self::ImmediateSend,
            MpiKind::SendReceive => Self::SendReceive,
            MpiKind::Probe => Self::Probe,
            // Extrae counts the tests with the waits, despite the name of state 6.
            MpiKind::Completion => Self::Wait,
            MpiKind::Collective if operation == Some(BARRIER) => Self::Synchronization,
            MpiKind::Collective | MpiKind::Neighbourhood => Self::GroupCommunication,
            MpiKind::Start | MpiKind::Constructor | MpiKind::Other => Self::Others,
        }
    }
}

/// A time in which a thread stays in one state, in nanoseconds on the job's axis.
pub struct Burst {
    pub begin: u64,
    pub end: u64,
    pub state: State,
}

/// One thread's bursts. They cover the job's window without a gap, and none is empty.
pub struct Bursts<'a> {
    job: &'a Job,
    /// The place of the thread's trace in the job.
    place: usize,
    /// It reads the whole trace, since only that shows whether a thread's events go on after the window.
    cursor: Cursor<'a>,
    /// The state of each of the trace's regions.
    of_regions: &'a [State],
    outside_regions: State,
    /// The state inside each open span.
    open: Vec<State>,
    /// When the process was not recording: before its first probe, in its pauses, and after its end.
    unrecorded: Peekable<Box<dyn Iterator<Item = [u64; 2]> + 'a>>,
    /// Where the next burst begins, and where the last one ends.
    now: u64,
    last: u64,
    /// The state at `now` by the thread's events, and the time and the state of the next event.
    current: State,
    next: (u64, State),
}

impl<'a> Bursts<'a> {
    pub fn new(job: &'a Job, place: usize, thread: &'a Thread, of_regions: &'a [State]) -> Self {
        let (trace, [first, last]): (&Trace, [u64; 2]) = (&job.traces[place], job.bounds());
        let on_axis = move |job_ns: i128| job.on_axis(place, job_ns);
        let unrecorded: Box<dyn Iterator<Item = [u64; 2]>> = Box::new(
            std::iter::once([0, on_axis(trace.start_ns())])
                .chain(trace.pauses().map(move |pause| pause.map(on_axis)))
                .chain([[on_axis(trace.end_ns()), u64::MAX]]),
        );
        // The main thread runs the program's own code between regions, which the efficiencies count
        // as computation too. Any other thread is taken to be waiting for work.
        let outside_regions: State = if thread.number == 0 { State::Running } else { State::Idle };
        Self {
            job,
            place,
            cursor: trace.events(thread, &WHOLE),
            of_regions,
            outside_regions,
            open: Vec::new(),
            unrecorded: unrecorded.peekable(),
            now: first,
            last,
            current: outside_regions,
            next: (0, outside_regions),
        }
    }

    pub fn next_burst(&mut self) -> Result<Option<Burst>> {
        let mut burst: Option<Burst> = None;
        while self.now < self.last {
            let (state, until) = self.state_now()?;
            let burst: &mut Burst =
                burst.get_or_insert(Burst { begin: self.now, end: self.now, state });
            if burst.state != state {
                break;
            }
            self.now = until.min(self.last);
            burst.end = self.now;
        }
        Ok(burst)
    }

    /// Also gives the next time at which the state may change, which is later than now.
    fn state_now(&mut self) -> Result<(State, u64)> {
        while self.next.0 <= self.now {
            self.current = self.next.1;
            self.next = self.next_change()?;
        }
        while self.unrecorded.next_if(|&[_, end]| end <= self.now).is_some() {}
        Ok(match self.unrecorded.peek() {
            Some(&[begin, end]) if begin <= self.now => (State::TracingDisabled, end),
            Some(&[begin, _]) => (self.current, begin.min(self.next.0)),
            None => (self.current, self.next.0),
        })
    }

    /// The time of the thread's next event, and its state after that.
    fn next_change(&mut self) -> Result<(u64, State)> {
        let trace: &Trace = &self.job.traces[self.place];
        let Some(event) = self.cursor.next_event()? else {
            // Where a trace has lost events, nothing is known after the thread's last one.
            if !trace.is_whole() {
                self.current = State::TracingDisabled;
            }
            return Ok((u64::MAX, self.current));
        };
        match event.what {
            What::Enter { span: Span::Flush, .. } => self.open.push(State::InputOutput),
            What::Enter { span: Span::Call { region, .. }, .. } => {
                // A region inside an MPI call, such as a reduction's operation, is still time in MPI.
                let state: State = match self.of_regions[region] {
                    State::Running => self.open.last().copied().unwrap_or(State::Running),
                    of_mpi => of_mpi,
                };
                self.open.push(state);
            }
            What::Exit { .. } => _ = self.open.pop(),
            _ => {}
        }
        let state: State = self.open.last().copied().unwrap_or(self.outside_regions);
        Ok((self.job.on_axis(self.place, trace.job_ns(event.tick)), state))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use hpc_timer_data::profile::data::MPI_FILE;
    use serde_json::json;

    #[test]
    fn the_calls_of_an_older_trace_have_extraes_states() {
        for (calls, number, name) in [
            ("Recv Mrecv", 3, "Waiting a message"),
            ("Send Ssend", 4, "Blocking Send"),
            ("Barrier Ibarrier", 5, "Synchronization"),
            ("Probe Improbe", 6, "Test/Probe"),
            ("Wait Waitall Testsome", 8, "Wait/WaitAll"),
            ("Isend Ibsend", 10, "Immediate Send"),
            ("Irecv Imrecv", 11, "Immediate Receive"),
            ("Bcast Iallreduce Exscan Scatterv Ineighbor_alltoallw", 13, "Group Communication"),
            ("Comm_split Buffer_detach Request_free", 15, "Others"),
            ("Sendrecv Sendrecv_replace", 16, "Send Receive"),
        ] {
            for call in calls.split(' ') {
                let name_and_file = json!({
                    "name": format!("MPI_{call}"), "file": MPI_FILE, "function": false, "line": 0,
                });
                let region = serde_json::from_value(name_and_file).unwrap();
                let state = State::of_call(Trace::default().mpi_call(&region)) as usize;
                assert_eq!((state, LEGEND[state].0), (number, name), "{call}");
            }
        }
    }
}
