//! One thread's events, decoded and cut to a window. Every span that it begins, it also ends.

use super::decoder::Decoder;
use super::event::{Event, Span, What};
use super::file::{Thread, Trace};
use super::{LATEST_TICK, Window};
use crate::Error;

enum Stage {
    Before,
    /// How many of the open spans have been begun at the window's start, and the event to follow.
    Opening(usize, Option<Event>),
    Inside,
    Closing,
}

/// Reads one thread's events, from [`Trace::events`].
pub struct Cursor<'a> {
    trace: &'a Trace,
    pub(super) decoder: Decoder<'a>,
    window: Window,
    stage: Stage,
    /// The spans that have begun and not ended, outermost first.
    open: Vec<Span>,
}

impl Trace {
    /// The events of one of this trace's threads, as far as they lie in the window.
    pub fn events<'a>(&'a self, thread: &'a Thread, window: &Window) -> Cursor<'a> {
        // A thread that runs on after the end of the run may have added events since.
        let end: u64 = if self.status.is_whole { self.status.end } else { LATEST_TICK };
        Cursor {
            trace: self,
            decoder: Decoder::new(self, thread),
            window: *window.start()..=end.min(*window.end()),
            stage: Stage::Before,
            open: Vec::new(),
        }
    }
}

impl Cursor<'_> {
    /// The thread's counters' totals at the latest event, by slot.
    pub fn counts(&self) -> &[u64] {
        &self.decoder.counts
    }

    /// Whether the window or the trace has ended, and only the spans that were open then remain.
    pub(super) fn is_closing(&self) -> bool {
        matches!(self.stage, Stage::Closing)
    }

    /// How many of the thread's blocks have been read, for a progress bar.
    pub fn blocks_read(&self) -> u64 {
        self.decoder.blocks_read as u64
    }

    /// `None` at the end.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or if an event has the right checksum and still makes no sense.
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
                    let next: Option<Event> = self.decoder.next_event()?;
                    self.inside(next)
                }
                Stage::Closing => {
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
        if self.trace.is_whole() {
            *self.window.end()
        } else {
            self.decoder.tick.min(*self.window.end())
        }
    }

    fn seek_window(&mut self) -> Result<Option<Event>, Error> {
        let first: Option<Event> = loop {
            match self.decoder.next_event()? {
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
}
