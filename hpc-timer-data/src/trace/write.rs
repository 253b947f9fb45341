//! Writes a trace that no run recorded, such as a predicted one. Its ticks are nanoseconds.

use super::block::{Head, LONGEST_EVENTS, kind};
use super::definitions::{Definitions, Work};
use super::events::{code, float_field, head, other_head};
use super::read::{Message, Span, What};
use super::status::{self, Status};
use crate::aggregate::CallWork;
use std::io::{self, Seek, SeekFrom, Write};

/// No event is longer than this.
const LONGEST_EVENT: usize = 256;

/// The times of a whole trace, in nanoseconds since `epoch`.
#[derive(Clone, Copy, Default)]
pub struct Times {
    /// The job's time at tick 0, in nanoseconds since 1970.
    pub epoch: u64,
    /// The start and the end of the recording.
    pub recorded: [u64; 2],
    /// The end of `MPI_Init`, and the start of `MPI_Finalize`.
    pub mpi_span: [Option<u64>; 2],
    /// The most by which the clock is off rank 0's. `None` for a clock that was not measured.
    pub clock_error: Option<u64>,
}

/// Takes the definitions, and then the events of one thread after another.
pub struct TraceWriter<W> {
    out: W,
    status: Status,
    blocks_of_definitions: u64,
    /// The head and the payload of the block that is being filled.
    head: Head,
    block: Vec<u8>,
    tick: u64,
}

impl<W: Write + Seek> TraceWriter<W> {
    /// Leaves room for the status.
    ///
    /// # Errors
    ///
    /// Here and in the other methods, if the output cannot be written.
    pub fn new(mut out: W) -> io::Result<Self> {
        out.write_all(&[0; status::BYTES])?;
        let status = Status { bytes: status::BYTES as u64, ..Status::default() };
        let head = Head { kind: kind::EVENTS, ..Head::default() };
        Ok(Self { out, status, blocks_of_definitions: 0, head, block: Vec::new(), tick: 0 })
    }

    /// Writes a block of definitions.
    pub fn define(&mut self, definitions: &Definitions) -> io::Result<()> {
        let json: Vec<u8> = definitions.to_json().ok_or(io::ErrorKind::InvalidData)?;
        let sequence: u64 = self.blocks_of_definitions;
        self.blocks_of_definitions += 1;
        self.write_block(Head { kind: kind::DEFINITIONS, sequence, ..Head::default() }, &json)
    }

    /// Begins the events of the thread with this number.
    pub fn begin_thread(&mut self, number: u64) -> io::Result<()> {
        self.end_block()?;
        (self.head.thread, self.head.sequence, self.tick) = (number, 0, 0);
        Ok(())
    }

    /// Writes an event, no earlier than the one before. `work` is that of a call that ends. A reset is
    /// left out, so the trace's profile is that of the whole run.
    pub fn event(&mut self, tick: u64, what: What, work: CallWork) -> io::Result<()> {
        if what == What::Reset {
            return Ok(());
        } else if self.block.len() + LONGEST_EVENT > LONGEST_EVENTS {
            self.end_block()?;
        }
        let ticks: u64 = tick.saturating_sub(self.tick);
        (self.tick, self.head.events) = (self.tick + ticks, self.head.events + 1);
        let work = Work::from(work);
        let origins: u64 = (work.origins[1] as u64) << 2 | work.origins[0] as u64;
        let [flops, bytes] = work.amounts.map(float_field);
        let plus_one = |number: Option<u64>| number.map_or(0, |it| it + 1);
        match what {
            What::Enter { span: Span::Flush, .. } => self.put(&[head::ENTER, ticks]),
            What::Enter { span: Span::Call { node, .. }, .. } => {
                self.put(&[(node as u64 + 1) << 2 | head::ENTER, ticks]);
            }
            What::Exit { .. } if origins == 0 => self.put(&[ticks << 2 | head::EXIT]),
            What::Exit { .. } => {
                self.other(code::WORK, &[origins, flops, bytes]);
                self.put(&[ticks << 2 | head::EXIT_WITH_WORK]);
            }
            What::Reset => {}
            What::Mark { region, value: None } => self.other(code::MARK, &[ticks, region as u64]),
            What::Mark { region, value: Some(value) } => {
                self.other(code::MARK, &[ticks, region as u64, float_field(value)]);
            }
            What::Measured { node, nanoseconds } => self.other(
                code::MEASURED,
                &[ticks, node as u64 + 1, nanoseconds, origins, flops, bytes],
            ),
            What::Send(message) => self.message(code::SEND, ticks, message),
            What::Receive(message) => self.message(code::RECEIVE, ticks, message),
            What::Probe(message) => self.message(code::PROBE, ticks, message),
            What::Collective { communicator, root, bytes, sizes, request, sequence } => {
                let (root, [sent, received]) =
                    (plus_one(root.map(u64::from)), sizes.unwrap_or_default());
                let (request, number) = (plus_one(request), sequence.unwrap_or(0));
                let all =
                    [ticks, communicator as u64, root, bytes, sent, received, request, number];
                let known: usize = sizes.map_or(4, |_| 7 + usize::from(sequence.is_some()));
                self.other(code::COLLECTIVE, &all[..known]);
            }
            What::ReceiveRequest { request } => {
                self.other(code::RECEIVE_REQUEST, &[ticks, request]);
            }
            What::RequestEnd { request, is_cancelled } => {
                self.other(code::REQUEST_END, &[ticks, request, is_cancelled.into()]);
            }
            What::CollectiveEnd { request, operation, communicator, root, sizes } => {
                let (within, root) = (communicator as u64, plus_one(root.map(u64::from)));
                let fields = [ticks, request, operation.into(), within, root, sizes[0], sizes[1]];
                self.other(code::COLLECTIVE_END, &fields);
            }
        }
        Ok(())
    }

    /// Writes the status, which makes the trace whole.
    pub fn finish(mut self, times: Times) -> io::Result<W> {
        self.end_block()?;
        let Times { epoch, recorded: [start, end], mpi_span, clock_error } = times;
        let status = Status {
            is_whole: true,
            start,
            end,
            rate: 1 << 32,
            anchors: [[0, epoch]; 2],
            measured: clock_error.map_or(0, |_| 2),
            mpi_span: mpi_span.map(|tick| tick.map_or(0, |it| epoch + it)),
            clock_error: clock_error.map_or(0, |it| it.max(1)),
            ..self.status
        };
        self.out.seek(SeekFrom::Start(0))?;
        self.out.write_all(&status.to_bytes())?;
        Ok(self.out)
    }

    fn message(&mut self, code: u64, ticks: u64, message: Message) {
        let Message { peer, tag, communicator, bytes, order, is_timed, has_request, mode } =
            message;
        let [peer, tag, within] = [peer.into(), tag.into(), communicator as u64];
        let [is_timed, has_request] = [is_timed, has_request].map(u64::from);
        let fields = [ticks, peer, tag, within, bytes, order, is_timed, has_request, mode as u64];
        self.other(code, &fields);
    }

    fn other(&mut self, code: u64, fields: &[u64]) {
        self.put(&[other_head(code, fields.len())]);
        self.put(fields);
    }

    fn put(&mut self, numbers: &[u64]) {
        for mut number in numbers.iter().copied() {
            while number >= 0x8000 {
                self.block.extend((number as u16 | 0x8000).to_le_bytes());
                number >>= 15;
            }
            self.block.extend((number as u16).to_le_bytes());
        }
    }

    fn end_block(&mut self) -> io::Result<()> {
        let block: Vec<u8> = std::mem::take(&mut self.block);
        if !block.is_empty() {
            self.write_block(self.head, &block)?;
            self.status.events += u64::from(std::mem::take(&mut self.head.events));
            self.head.sequence += 1;
        }
        Ok(())
    }

    fn write_block(&mut self, head: Head, payload: &[u8]) -> io::Result<()> {
        let head = head.to_bytes(payload);
        self.status.bytes += (head.len() + payload.len()) as u64;
        self.out.write_all(&head).and_then(|()| self.out.write_all(payload))
    }
}
