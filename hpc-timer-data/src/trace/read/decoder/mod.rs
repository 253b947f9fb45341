//! Decodes one thread's blocks into events, and finds its footing again after a lost block.

mod gaps;

use super::LATEST_TICK;
use super::event::{Event, Span, What};
use super::fields::{self, float};
use super::file::{EventBlock, Thread, Trace};
use super::scan::{Version, read_at};
use super::version_1;
use crate::Error;
use crate::aggregate::{CallKind, CallWork, NodePosition, Origin};
use crate::trace::events::{CODE_BITS, code, head};
use std::collections::VecDeque;

/// Far more open calls than a recorder keeps.
const DEEPEST: usize = 1 << 20;
/// As many fields as fit a block.
const MOST_FIELDS: u64 = 1 << 15;

/// Why an event cannot be decoded to its end.
enum Halt {
    End,
    /// The next block has been loaded, and does not go on from the last one.
    Gap,
    Fault(Error),
}

pub(super) struct Decoder<'a> {
    trace: &'a Trace,
    thread: &'a Thread,
    /// How many blocks have been read, the last of them, and the place in it.
    pub(super) blocks_read: usize,
    block: Vec<u8>,
    at: usize,
    pub(super) tick: u64,
    resets: u64,
    /// The open spans, outermost first. `None` is a call that is hidden, since its start or its
    /// definition is lost.
    stack: Vec<Option<Span>>,
    fields: Vec<u64>,
    pub(super) counts: Vec<u64>,
    /// The work that was last given for each node, and that of the latest exit or measured call.
    work: Vec<CallWork>,
    pub(super) exit_work: CallWork,
    /// The number of the latest sync event.
    syncs: u64,
    /// Whether a block was lost just before this one, and whether any has been.
    is_after_gap: bool,
    has_met_gap: bool,
    /// What is to happen at the present tick, before decoding goes on.
    queued: VecDeque<What>,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(trace: &'a Trace, thread: &'a Thread) -> Self {
        let slots =
            trace.counters.iter().flat_map(|it| it.schedule.into_iter().flatten().chain([it.slot]));
        Self {
            trace,
            thread,
            blocks_read: 0,
            block: Vec::new(),
            at: 0,
            tick: 0,
            resets: 0,
            stack: Vec::new(),
            fields: Vec::new(),
            counts: vec![0; slots.max().map_or(0, |last| last + 1)],
            work: vec![CallWork::default(); thread.nodes.len()],
            exit_work: CallWork::default(),
            syncs: 0,
            is_after_gap: false,
            has_met_gap: false,
            queued: VecDeque::new(),
        }
    }

    pub(super) fn next_event(&mut self) -> Result<Option<Event>, Error> {
        let status = &self.trace.status;
        loop {
            match self.queued.pop_front().map_or_else(|| self.decode(), |what| Ok(Some(what))) {
                Ok(None) => {}
                Ok(Some(what)) => return Ok(Some(Event { tick: self.tick, what })),
                Err(Halt::Gap) => self.cross_gap(),
                Err(Halt::Fault(error)) => return Err(error),
                // An idle thread learns of a reset only at its next probe. Where events are missing,
                // its open calls may have ended before.
                Err(Halt::End)
                    if self.resets < status.resets
                        && (self.trace.is_whole() || self.stack.is_empty()) =>
                {
                    (self.resets, self.tick) = (status.resets, self.tick.max(status.reset_at));
                    return Ok(Some(Event { tick: self.tick, what: What::Reset }));
                }
                Err(Halt::End) => return Ok(None),
            }
        }
    }

    /// `None` for what only qualifies a later event, is hidden, or is unknown to this release.
    #[inline(always)]
    fn decode(&mut self) -> Result<Option<What>, Halt> {
        let first: u64 = self.number()?;
        match first & 3 {
            head::ENTER => {
                let ticks: u64 = self.number()?;
                self.advance(ticks)?;
                Ok(self.push(first >> 2)?.map(|span| What::Enter { span, is_cut: false }))
            }
            head::OTHER => {
                let (code, count) = self.code_and_count(first);
                self.decode_other(code, count)
            }
            kind => {
                self.advance(first >> 2)?;
                let span: Option<Span> = match self.stack.pop() {
                    None if !self.has_met_gap => {
                        return Err(self.fault("a call ends that has not begun"));
                    }
                    popped => popped.flatten(),
                };
                self.exit_work = match span {
                    Some(Span::Call { node, .. }) if kind == head::EXIT_WITH_WORK => {
                        self.work[node]
                    }
                    _ => CallWork::default(),
                };
                Ok(span.map(|span| What::Exit { span, is_cut: false }))
            }
        }
    }

    fn code_and_count(&self, first: u64) -> (u64, u64) {
        let bits: u32 =
            if self.trace.version == Version::One { version_1::CODE_BITS } else { CODE_BITS };
        ((first >> 2) & ((1 << bits) - 1), first >> (2 + bits))
    }

    /// Opens a call of the node with this number, or a flush for 0.
    #[inline(always)]
    fn push(&mut self, number: u64) -> Result<Option<Span>, Halt> {
        let span: Option<Span> = self.span(number);
        if span.is_none() && self.trace.losses.are_none() {
            return Err(self.fault("a node is unknown"));
        } else if self.stack.len() >= DEEPEST {
            return Err(self.fault("calls are nested too deeply"));
        }
        self.stack.push(span);
        Ok(span)
    }

    fn decode_other(&mut self, code: u64, count: u64) -> Result<Option<What>, Halt> {
        const OUT_OF_RANGE: &str = "an event is out of range";
        if count > MOST_FIELDS {
            return Err(self.fault("an event has too many fields"));
        }
        self.fields.clear();
        for _ in 0..count {
            let field: u64 = self.number()?;
            self.fields.push(field);
        }
        let is_whole_work: bool = code == code::WHOLE_WORK && self.trace.version == Version::Two;
        if code != code::WORK && code != code::COUNTS && !is_whole_work {
            self.advance(self.fields.first().copied().unwrap_or(0))?;
        }
        match (code, &self.fields[..]) {
            (code::COUNTS, rises) => {
                self.counts
                    .iter_mut()
                    .zip(rises)
                    .for_each(|(it, rise)| *it = it.wrapping_add(*rise));
            }
            (code::WORK, &[origins, flops, bytes, ..]) => {
                let work: CallWork = work_of([origins, flops, bytes]);
                match self.stack.last() {
                    Some(&Some(Span::Call { node, .. })) if work.is_sane() => {
                        self.work[node] = work
                    }
                    _ if !self.trace.losses.are_none() => {}
                    _ => return Err(self.fault(OUT_OF_RANGE)),
                }
            }
            (_, amounts) if is_whole_work => match self.stack.last() {
                Some(&Some(Span::Call { node, .. })) => {
                    let places = self.work[node].amounts.iter_mut();
                    places.zip(amounts).for_each(|(place, &amount)| *place = amount as f64);
                }
                _ if !self.trace.losses.are_none() => {}
                _ => return Err(self.fault(OUT_OF_RANGE)),
            },
            (code::RESET, &[_, resets, ..]) => {
                self.resets = resets;
                return Ok(Some(What::Reset));
            }
            (code::MEASURED, &[_, number, nanoseconds, origins, flops, bytes, ..])
                if self.trace.version == Version::Two =>
            {
                self.exit_work = work_of([origins, flops, bytes]);
                let is_measured: bool =
                    self.position(number).is_some_and(|it| it.kind == CallKind::Measured);
                if is_measured && self.exit_work.is_sane() && nanoseconds < LATEST_TICK {
                    return Ok(Some(What::Measured { node: number as usize - 1, nanoseconds }));
                } else if self.trace.losses.are_none() {
                    return Err(self.fault(OUT_OF_RANGE));
                }
            }
            (code::SYNC, _) if self.trace.version == Version::Two => self.sync()?,
            (..=code::COLLECTIVE_END | code::PROBE, fields) => {
                match fields::interpret(self.trace, code, fields) {
                    None if self.trace.losses.are_none() => return Err(self.fault(OUT_OF_RANGE)),
                    event => return Ok(event),
                }
            }
            _ => {}
        }
        Ok(None)
    }

    /// The position of the node with this number, unless its definition is lost.
    fn position(&self, number: u64) -> Option<&NodePosition> {
        let (position, _) =
            self.thread.nodes.get(usize::try_from(number).ok()?.checked_sub(1)?)?.as_ref()?;
        Some(position)
    }

    #[inline(always)]
    fn span(&self, number: u64) -> Option<Span> {
        if number == 0 {
            return Some(Span::Flush);
        }
        let region = self.trace.symbols.path(self.position(number)?.path)?.region;
        Some(Span::Call { region: region.0 as usize, node: number as usize - 1 })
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
                    // In version 1, an event may go on in the next block.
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

    #[cold]
    fn next_block(&mut self) -> Result<(), Halt> {
        let &EventBlock { offset, length, follows_gap } =
            self.thread.blocks.get(self.blocks_read).ok_or(Halt::End)?;
        let read = read_at(&self.trace.file().map_err(Halt::Fault)?, offset, length);
        self.block = read.map_err(|error| Halt::Fault(self.trace.unreadable(error)))?;
        (self.blocks_read, self.at) = (self.blocks_read + 1, 0);
        if follows_gap || self.is_after_gap { Err(Halt::Gap) } else { Ok(()) }
    }

    #[cold]
    fn fault(&self, cause: &str) -> Halt {
        Halt::Fault(self.damaged(cause))
    }

    pub(super) fn damaged(&self, cause: &str) -> Error {
        let block: u64 =
            self.blocks_read.checked_sub(1).map_or(0, |last| self.thread.blocks[last].offset);
        self.trace.damaged(block + self.at as u64, cause)
    }
}

fn work_of([origins, flops, bytes]: [u64; 3]) -> CallWork {
    let origins = [origins & 3, origins >> 2].map(|it| Origin::from_number(it as u8));
    CallWork { amounts: [flops, bytes].map(float), origins }
}
