//! One thread's events, decoded and cut to a window. Every span that it begins, it also ends.

use super::load::MOST_SLOTS;
use super::{LATEST_TICK, Thread, Trace, Window};
use crate::Error;
use crate::aggregate::{CallWork, Origin};
use crate::trace::events::{code, head};
use crate::trace::format::BLOCK_HEAD_BYTES;

/// Far more open calls than a recorder keeps.
const DEEPEST: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    /// With places in `Trace::regions`, and among the thread's nodes.
    Call {
        region: usize,
        node: usize,
    },
    Flush,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Message {
    /// A rank of `MPI_COMM_WORLD`.
    pub peer: u32,
    pub tag: u32,
    /// A place in `Trace::communicators`.
    pub communicator: usize,
    pub bytes: u64,
    /// It rises as a process posts its sends and its receives, which is the order that they match in.
    pub order: u64,
    /// False during a pause or under a filter: the message then only keeps the others in step.
    pub is_timed: bool,
    /// Whether a non-blocking call began it. `order` then identifies its request.
    pub has_request: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum What {
    /// `is_cut` where the span reaches past the window, or was still open at the end.
    Enter {
        span: Span,
        is_cut: bool,
    },
    Exit {
        span: Span,
        is_cut: bool,
    },
    Reset,
    Mark {
        region: usize,
        value: Option<f64>,
    },
    Send(Message),
    Receive(Message),
    Collective {
        communicator: usize,
        root: Option<u32>,
        bytes: u64,
        /// The bytes sent and the bytes received. Older traces lack them.
        sizes: Option<[u64; 2]>,
        /// For a non-blocking collective, which only begins here.
        request: Option<u64>,
    },
    /// A non-blocking receive begins. Its message will have this request as its `order`.
    ReceiveRequest {
        request: u64,
    },
    /// A non-blocking send is complete, or a send or a receive was cancelled.
    RequestEnd {
        request: u64,
        is_cancelled: bool,
    },
    /// A non-blocking collective is complete.
    CollectiveEnd {
        request: u64,
        /// Its number in `docs/trace-format.md`.
        operation: u8,
        communicator: usize,
        root: Option<u32>,
        sizes: [u64; 2],
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    pub tick: u64,
    pub what: What,
}

enum Stage {
    Before,
    /// How many of the open spans have been begun at the window's start, and the event to follow.
    Opening(usize, Option<Event>),
    Inside,
    Closing,
}

/// Why decoding stops.
enum Halt {
    End,
    Fault(Error),
}

pub struct Cursor<'a> {
    trace: &'a Trace,
    thread: &'a Thread,
    window: Window,
    stage: Stage,
    /// How many blocks have been read, the last of them, and the place in it.
    blocks_read: usize,
    block: Vec<u8>,
    at: usize,
    tick: u64,
    resets: u64,
    open: Vec<Span>,
    fields: Vec<u64>,
    counts: Vec<u64>,
    /// By node, and that of the latest exit.
    work: Vec<CallWork>,
    pub(super) exit_work: CallWork,
}

impl Trace {
    pub fn events<'a>(&'a self, thread: &'a Thread, window: &Window) -> Cursor<'a> {
        // A thread that runs on after the end of the run may have added events since.
        let end: u64 = if self.status.is_whole { self.status.end } else { LATEST_TICK };
        let (block, open, fields) = Default::default();
        let slots =
            self.counters.iter().flat_map(|it| it.schedule.into_iter().flatten().chain([it.slot]));
        Cursor {
            trace: self,
            thread,
            window: *window.start()..=end.min(*window.end()),
            stage: Stage::Before,
            blocks_read: 0,
            block,
            at: 0,
            tick: 0,
            resets: 0,
            open,
            fields,
            counts: vec![0; slots.max().map_or(0, |last| last + 1)],
            work: vec![CallWork::default(); thread.nodes.len()],
            exit_work: CallWork::default(),
        }
    }
}

impl Cursor<'_> {
    /// The thread's counters' totals at the latest event, by slot.
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    pub fn blocks_read(&self) -> u64 {
        self.blocks_read as u64
    }

    pub fn next_event(&mut self) -> Result<Option<Event>, Error> {
        loop {
            let event: Option<Event> = match &mut self.stage {
                Stage::Before => self.seek_window()?,
                Stage::Opening(begun, _) if *begun < self.open.len() => {
                    *begun += 1;
                    let what = What::Enter { span: self.open[*begun - 1], is_cut: true };
                    return Ok(Some(Event { tick: *self.window.start(), what }));
                }
                Stage::Opening(_, first) => {
                    let first: Option<Event> = first.take();
                    self.inside(first)
                }
                Stage::Inside => {
                    let next: Option<Event> = self.decode()?;
                    self.inside(next)
                }
                Stage::Closing => {
                    self.exit_work = CallWork::default();
                    let what = |span: Span| What::Exit { span, is_cut: true };
                    return Ok(self
                        .open
                        .pop()
                        .map(|span| Event { tick: self.end(), what: what(span) }));
                }
            };
            if event.is_some() {
                return Ok(event);
            }
        }
    }

    /// Where open spans end. Of an unfinished trace, nothing is known past a thread's last event.
    fn end(&self) -> u64 {
        if self.trace.is_whole() { *self.window.end() } else { self.tick.min(*self.window.end()) }
    }

    fn seek_window(&mut self) -> Result<Option<Event>, Error> {
        let first: Option<Event> = loop {
            match self.decode()? {
                Some(event) if event.tick < *self.window.start() => self.follow(event),
                other => break other,
            }
        };
        if self.window.is_empty() || self.end() < *self.window.start() {
            self.open.clear();
            self.stage = Stage::Closing;
        } else {
            self.stage = Stage::Opening(0, first);
        }
        Ok(None)
    }

    fn inside(&mut self, event: Option<Event>) -> Option<Event> {
        let event: Option<Event> = event.filter(|it| it.tick <= *self.window.end());
        event.inspect(|&event| self.follow(event));
        self.stage = if event.is_some() { Stage::Inside } else { Stage::Closing };
        event
    }

    fn follow(&mut self, event: Event) {
        match event.what {
            What::Enter { span, .. } => self.open.push(span),
            What::Exit { .. } => _ = self.open.pop(),
            _ => {}
        }
    }

    /// The next event in the file. It leaves `open` as it is.
    fn decode(&mut self) -> Result<Option<Event>, Error> {
        let status = &self.trace.status;
        loop {
            match self.decode_one() {
                Ok(None) => {}
                Ok(Some(what)) => return Ok(Some(Event { tick: self.tick, what })),
                Err(Halt::Fault(error)) => return Err(error),
                // An idle thread learns of a reset only at its next probe. Where events are missing,
                // its open calls may have ended before.
                Err(Halt::End)
                    if self.resets < status.resets
                        && (self.trace.is_whole() || self.open.is_empty()) =>
                {
                    (self.resets, self.tick) = (status.resets, self.tick.max(status.reset_at));
                    return Ok(Some(Event { tick: self.tick, what: What::Reset }));
                }
                Err(Halt::End) => return Ok(None),
            }
        }
    }

    /// `None` for what only qualifies a later event.
    #[inline(always)]
    fn decode_one(&mut self) -> Result<Option<What>, Halt> {
        let first: u64 = self.number()?;
        match first & 3 {
            head::ENTER => {
                let ticks: u64 = self.number()?;
                let span: Span =
                    self.span(first >> 2).ok_or_else(|| self.fault("a node is unknown"))?;
                if self.open.len() == DEEPEST {
                    return Err(self.fault("calls are nested too deeply"));
                }
                self.advance(ticks)?;
                Ok(Some(What::Enter { span, is_cut: false }))
            }
            head::OTHER => self.decode_other((first >> 2) & 15, first >> 6),
            kind => {
                let span: Span = *self
                    .open
                    .last()
                    .ok_or_else(|| self.fault("a call ends that has not begun"))?;
                self.exit_work = match span {
                    Span::Call { node, .. } if kind == head::EXIT_WITH_WORK => self.work[node],
                    _ => CallWork::default(),
                };
                self.advance(first >> 2)?;
                Ok(Some(What::Exit { span, is_cut: false }))
            }
        }
    }

    fn decode_other(&mut self, code: u64, count: u64) -> Result<Option<What>, Halt> {
        if count > MOST_SLOTS as u64 {
            return Err(self.fault("an event has too many fields"));
        }
        self.fields.clear();
        for _ in 0..count {
            let field: u64 = self.number()?;
            self.fields.push(field);
        }
        if code == code::COUNTS {
            self.counts
                .iter_mut()
                .zip(&self.fields)
                .for_each(|(it, rise)| *it = it.wrapping_add(*rise));
            return Ok(None);
        }
        if code != code::WORK {
            self.advance(self.fields.first().copied().unwrap_or(0))?;
        }
        self.interpret(code).ok_or_else(|| self.fault("an event is out of range"))
    }

    /// `None` if its fields make no sense. Codes and fields that this release does not know are
    /// passed over.
    fn interpret(&mut self, code: u64) -> Option<Option<What>> {
        let float = |field: u64| f64::from_bits(field.reverse_bits());
        let within =
            |field: u64, length: usize| usize::try_from(field).ok().filter(|it| *it < length);
        let communicator = |field: u64| within(field, self.trace.communicators.len());
        Some(Some(match (code, &self.fields[..]) {
            (code::WORK, &[origins, flops, bytes, ..]) => {
                let Span::Call { node, .. } = *self.open.last()? else { return None };
                let origins = [origins & 3, origins >> 2].map(|it| Origin::from_number(it as u8));
                self.work[node] = Some(CallWork { amounts: [flops, bytes].map(float), origins })
                    .filter(CallWork::is_sane)?;
                return Some(None);
            }
            (code::RESET, &[_, resets, ..]) => {
                self.resets = resets;
                What::Reset
            }
            (code::MARK, &[_, region, ref value @ ..]) => What::Mark {
                region: within(region, self.trace.regions().len())?,
                value: value.first().copied().map(float),
            },
            (
                code::SEND | code::RECEIVE,
                &[_, peer, tag, within, bytes, order, is_timed, ref rest @ ..],
            ) => {
                let (peer, tag) = (peer.try_into().ok()?, tag.try_into().ok()?);
                let message = Message {
                    peer,
                    tag,
                    communicator: communicator(within)?,
                    bytes,
                    order,
                    is_timed: is_timed != 0,
                    has_request: rest.first().is_some_and(|it| *it != 0),
                };
                if code == code::SEND { What::Send(message) } else { What::Receive(message) }
            }
            (code::COLLECTIVE, &[_, within, root, bytes, ref rest @ ..]) => What::Collective {
                communicator: communicator(within)?,
                root: u32::try_from(root).ok()?.checked_sub(1),
                bytes,
                sizes: rest.first_chunk().copied(),
                request: rest.get(2).and_then(|it| it.checked_sub(1)),
            },
            (code::RECEIVE_REQUEST, &[_, request, ..]) => What::ReceiveRequest { request },
            (code::REQUEST_END, &[_, request, is_cancelled, ..]) => {
                What::RequestEnd { request, is_cancelled: is_cancelled != 0 }
            }
            (code::COLLECTIVE_END, &[_, request, operation, within, root, sent, received, ..]) => {
                What::CollectiveEnd {
                    request,
                    operation: operation.try_into().ok()?,
                    communicator: communicator(within)?,
                    root: u32::try_from(root).ok()?.checked_sub(1),
                    sizes: [sent, received],
                }
            }
            (..=code::COLLECTIVE_END, _) => return None,
            _ => return Some(None),
        }))
    }

    fn span(&self, number: u64) -> Option<Span> {
        let Some(node) = usize::try_from(number).ok()?.checked_sub(1) else {
            return Some(Span::Flush);
        };
        let region = self.trace.symbols.path(self.thread.nodes.get(node)?.0.path)?.region;
        Some(Span::Call { region: region.0 as usize, node })
    }

    #[inline(always)]
    fn advance(&mut self, ticks: u64) -> Result<(), Halt> {
        self.tick = self.tick.saturating_add(ticks);
        if self.tick < LATEST_TICK { Ok(()) } else { Err(self.fault("a time is absurdly late")) }
    }

    #[inline(always)]
    fn number(&mut self) -> Result<u64, Halt> {
        let mut number: u64 = 0;
        for shift in (0..64).step_by(15) {
            let unit: u16 = loop {
                match self.block.get(self.at..self.at + 2) {
                    Some(&[low, high]) => break u16::from_le_bytes([low, high]),
                    _ => self.next_block()?,
                }
            };
            self.at += 2;
            number |= u64::from(unit & 0x7fff) << shift;
            if unit < 0x8000 {
                return Ok(number);
            }
        }
        Err(self.fault("a number does not end"))
    }

    /// The file is open only meanwhile, since a job may have more threads than a process has files.
    #[cold]
    fn next_block(&mut self) -> Result<(), Halt> {
        let offset: u64 = *self.thread.blocks.get(self.blocks_read).ok_or(Halt::End)?;
        let read = self
            .trace
            .file()
            .and_then(|mut it| self.trace.read_block(&mut it, offset, &mut self.block));
        (self.blocks_read, self.at) = (self.blocks_read + 1, 0);
        read.map_err(Halt::Fault)
    }

    #[cold]
    fn fault(&self, cause: &str) -> Halt {
        Halt::Fault(self.damaged(cause))
    }

    pub(super) fn damaged(&self, cause: &str) -> Error {
        let block: u64 = self.blocks_read.checked_sub(1).map_or(0, |last| self.thread.blocks[last]);
        self.trace.damaged(block + (BLOCK_HEAD_BYTES + self.at) as u64, cause)
    }
}
