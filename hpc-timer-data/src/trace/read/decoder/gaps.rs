//! How the decoder goes on after a lost block.
//!
//! The calls that were open before the gap and are still open after it go on. The others are cut at the
//! last event before the gap, and those that began inside it are cut at the first event after it.

use super::{DEEPEST, Decoder, Halt};
use crate::aggregate::PathId;
use crate::trace::events::{code, head};
use crate::trace::read::event::{Span, What};
use crate::trace::read::scan::Version;

/// So many events in a row must fit the thread's nodes, for a place in version 1 to be an event's start.
const EVENTS_TO_TRUST: usize = 64;

impl Decoder<'_> {
    pub(super) fn cross_gap(&mut self) {
        (self.is_after_gap, self.has_met_gap) = (true, true);
        if self.trace.version == Version::One {
            self.guess_footing();
        }
    }

    /// Ends the open calls past this depth.
    fn cut_down_to(&mut self, depth: usize) {
        let ended = self.stack.drain(depth.min(self.stack.len())..).rev().flatten();
        self.queued.extend(ended.map(|span| What::Exit { span, is_cut: true }));
    }

    /// Follows a sync event, whose fields have been read. After a gap it is the block's first event.
    pub(super) fn sync(&mut self) -> Result<(), Halt> {
        let fields: Vec<u64> = self.fields.clone();
        let sync = Sync::of(&fields).ok_or_else(|| self.fault("a sync event is out of range"))?;
        if self.is_after_gap {
            // A call that the very next sync event listed began in what has been read.
            let goes_on = |(span, [node, since]): &(&Option<Span>, &[u64; 2])| {
                *since <= self.syncs.saturating_add(1) && **span == self.span(*node)
            };
            let kept: usize = self.stack.iter().zip(sync.listed).take_while(goes_on).count();
            if kept < self.stack.len() {
                // These exits must come at the time before the gap, so the event is read again after them.
                self.cut_down_to(kept);
                self.at = 0;
                return Ok(());
            }
            self.begin_after_gap(&sync)?;
        }
        (self.syncs, self.is_after_gap) = (sync.number, false);
        Ok(())
    }

    fn begin_after_gap(&mut self, sync: &Sync<'_>) -> Result<(), Halt> {
        self.advance(sync.tick.saturating_sub(self.tick))?;
        self.counts.iter_mut().zip(sync.counts).for_each(|(count, total)| *count = *total);
        if std::mem::replace(&mut self.resets, sync.resets) != sync.resets {
            self.queued.push_back(What::Reset);
        }
        for &[node, _] in &sync.listed[self.stack.len()..] {
            let span: Option<Span> = self.push(node)?;
            self.queued.extend(span.map(|span| What::Enter { span, is_cut: true }));
        }
        self.stack.resize(self.stack.len() + sync.unlisted, None);
        Ok(())
    }

    /// Version 1 has no sync events, and its blocks may begin in the middle of an event. So this looks
    /// for the first entry into a call from which the events fit together, and takes the open calls from
    /// that call's path. If there is none, it passes over the block.
    fn guess_footing(&mut self) {
        let Some((at, enclosing)) =
            (0..self.block.len()).step_by(2).find_map(|at| Some((at, self.fitting_entry(at)?)))
        else {
            return self.at = self.block.len();
        };
        let symbols = &self.trace.symbols;
        let around: Vec<PathId> =
            std::iter::successors(Some(enclosing), |&it| Some(symbols.path(it)?.parent))
                .filter(|path| !path.is_root())
                .collect();
        let is_around = |(span, path): &(&Option<Span>, &PathId)| match span {
            Some(Span::Call { node, .. }) => {
                self.position(*node as u64 + 1).is_some_and(|it| it.path == **path)
            }
            _ => false,
        };
        let kept: usize = self.stack.iter().zip(around.iter().rev()).take_while(is_around).count();
        self.cut_down_to(kept);
        self.stack.resize(around.len(), None);
        (self.at, self.is_after_gap) = (at, false);
    }

    /// If a call begins at this place, and what follows fits the nodes: the path that encloses it.
    fn fitting_entry(&self, at: usize) -> Option<PathId> {
        let mut units = self.block[at..].as_chunks().0.iter().map(|unit| u16::from_le_bytes(*unit));
        let mut number = || -> Option<u64> {
            let mut number: u64 = 0;
            for (shift, unit) in (0..64).step_by(15).zip(units.by_ref()) {
                number |= u64::from(unit & 0x7fff) << shift;
                if unit < 0x8000 {
                    return Some(number);
                }
            }
            None
        };
        let first = self.position(number().filter(|it| it & 3 == head::ENTER)? >> 2)?;
        number()?;
        let mut open: Vec<PathId> = vec![first.path];
        for _ in 0..EVENTS_TO_TRUST {
            let Some(next) = number() else { break };
            let fields: u64 = match next & 3 {
                head::ENTER if next == 0 => break,
                head::ENTER => {
                    let is_inside = |path: PathId| open.last().is_none_or(|it| *it == path);
                    open.push(self.position(next >> 2).filter(|it| is_inside(it.enclosing))?.path);
                    1
                }
                head::OTHER => {
                    Some(self.code_and_count(next))
                        .filter(|it| it.0 <= code::COLLECTIVE_END && it.1 <= 256)?
                        .1
                }
                _ => {
                    open.pop();
                    0
                }
            };
            (0..fields).for_each(|_| _ = number());
        }
        Some(first.enclosing)
    }
}

/// The fields of a sync event.
struct Sync<'a> {
    tick: u64,
    number: u64,
    resets: u64,
    /// The outermost open calls: each one's node, and the number of the first sync event that listed it.
    listed: &'a [[u64; 2]],
    /// How many more calls are open.
    unlisted: usize,
    counts: &'a [u64],
}

impl<'a> Sync<'a> {
    fn of(fields: &'a [u64]) -> Option<Self> {
        let (&[_, tick, number, resets, listed, unlisted, slots], rest) =
            fields.split_first_chunk()?;
        let length = |field: u64| usize::try_from(field).ok().filter(|&it| it < DEEPEST);
        let (listed, rest) = rest.split_at_checked(2 * length(listed)?)?;
        let (listed, unlisted, counts) =
            (listed.as_chunks().0, length(unlisted)?, rest.get(..length(slots)?)?);
        Some(Self { tick, number, resets, listed, unlisted, counts })
    }
}
