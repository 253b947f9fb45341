//! A recorder's side of the trace: the events of the general ways, and flushing.

use super::node::Node;
use super::{Options, Recorder, Site};
use hpc_timer_data::aggregate::CallWork;
use hpc_timer_data::aggregate::Nesting;
use hpc_timer_data::trace::events::{code, float_field};

impl Recorder {
    pub(crate) fn open_trace(&self, thread_name: &str) {
        if let Some((sink, tracer)) = self.recording.policy.trace.zip(self.tracer.as_ref()) {
            sink.open(&self.buffer, tracer.appender.buffer(), thread_name);
        }
    }

    pub(super) fn close_trace(&self) {
        self.recording
            .policy
            .trace
            .inspect(|it| _ = it.flush(self.recording, self.buffer.thread, true));
    }

    /// `now` is `None` if the call read no clock.
    #[inline(never)]
    pub(super) fn trace_enter(&mut self, node: &Node, now: Option<u64>) {
        let now: u64 = now.unwrap_or_else(|| self.timeline.now(self.clock));
        self.trace_counts();
        self.tracer.iter_mut().for_each(|tracer| tracer.enter(node.number, now));
        self.flush_if_full(Some(now));
    }

    /// Gives the time, which a flush may have moved on.
    #[inline(never)]
    pub(super) fn trace_exit(&mut self, node: &Node, work: &CallWork, now: u64) -> u64 {
        self.trace_counts();
        match &mut self.tracer {
            Some(tracer) if work.is_nothing() => tracer.exit(now),
            Some(tracer) => tracer.exit_with_work(node.number, work, now),
            None => {}
        }
        self.flush_if_full(Some(now)).unwrap_or(now)
    }

    pub(super) fn trace_reset(&mut self) {
        self.trace_counts();
        if let Some(tracer) = &mut self.tracer {
            let ticks: u64 = tracer.advance(self.timeline.reset_at);
            tracer.other(0, code::RESET, &[ticks, self.timeline.resets]);
        }
        self.flush_if_full(None);
    }

    /// Follows a read of the counters that no event goes with.
    pub(super) fn trace_settled_counts(&mut self) {
        self.trace_counts();
        self.flush_if_full(None);
    }

    fn trace_counts(&mut self) {
        if let Some((tracer, counting)) = self.tracer.as_mut().zip(self.counting.as_ref()) {
            tracer.counts(counting.totals);
        }
    }

    pub(crate) fn mark(&mut self, site: &'static Site, value: Option<f64>) {
        site.mark_run();
        if self.tracer.is_none() {
            site.set_muted(true);
            return;
        }
        self.catch_up();
        if self.timeline.paused_at.is_some() {
            return self.recording.control.mute_while_paused(site);
        }
        let is_kept = |selection| Self::keeps_site(selection, site, &Options::default());
        if !self.recording.policy.selection.is_none_or(is_kept) {
            return;
        }
        let address: usize = std::ptr::from_ref(site).addr();
        let known = self.marks.get(&address).copied();
        let Some(region) =
            known.or_else(|| Some(self.recording.catalog.lock()?.region(site, None)))
        else {
            return;
        };
        self.marks.insert(address, region);
        match value {
            Some(value) => {
                self.trace_other(code::MARK, true, &[region.0.into(), float_field(value)])
            }
            None => self.trace_other(code::MARK, true, &[region.0.into()]),
        }
    }

    /// An event at this instant or, unless `is_now`, at that of the thread's latest one.
    pub(crate) fn trace_other(&mut self, code: u64, is_now: bool, fields: &[u64]) {
        const MOST_FIELDS: usize = 8;
        let now: u64 = if is_now { self.now() } else { 0 };
        if let Some(tracer) = &mut self.tracer {
            let mut all: [u64; MOST_FIELDS] = [tracer.advance(now); MOST_FIELDS];
            all[1..].iter_mut().zip(fields).for_each(|(place, field)| *place = *field);
            tracer.other(1, code, &all[..MOST_FIELDS.min(1 + fields.len())]);
        }
        self.flush_if_full(None);
    }

    /// Begins a new segment if this one is full, after a flush if the whole buffer is. `start` is the
    /// time, if the clock has just been read. After a flush, it gives the time at the flush's end.
    #[inline(always)]
    fn flush_if_full(&mut self, start: Option<u64>) -> Option<u64> {
        self.tracer.as_ref()?.appender.is_segment_full().then(|| self.next_segment(start))?
    }

    #[cold]
    fn next_segment(&mut self, start: Option<u64>) -> Option<u64> {
        let appender = &mut self.tracer.as_mut()?.appender;
        if !appender.has_room_for_a_segment() {
            return Some(self.flush(start));
        }
        appender.begin_segment();
        self.trace_sync();
        None
    }

    fn trace_sync(&mut self) {
        let open = self.stack.frames().iter().filter_map(|it| Some((it.call, it.node?.number)));
        if let Some(tracer) = &mut self.tracer {
            tracer.sync(self.timeline.resets, open);
        }
    }

    /// Gives the time at its end. Open calls leave out the time that it took, and what it counted.
    fn flush(&mut self, start: Option<u64>) -> u64 {
        let start: u64 = start.unwrap_or_else(|| self.timeline.now(self.clock));
        let is_recorded: bool = self.timeline.paused_at.is_none();
        self.counting.iter_mut().for_each(|counting| counting.read_or_give_up(is_recorded));
        let sink = self.recording.policy.trace;
        if !sink.is_some_and(|it| it.flush(self.recording, self.buffer.thread, false)) {
            // The trace has ended, or a write is stuck and may still be reading the buffer.
            self.tracer = None;
        }
        self.counting.iter_mut().for_each(|counting| counting.read_or_give_up(false));
        self.tracer.iter_mut().for_each(|tracer| tracer.appender.start_again());

        self.trace_sync();
        self.trace_counts();
        let now: u64 = self.now();
        let untraced_ticks = now.saturating_sub(start);
        let ticks: u64 = self.tracer.as_mut().map_or(untraced_ticks, |it| it.flushed(start, now));
        for node in self.stack.frames().iter().filter_map(|frame| frame.node) {
            node.row.postpone(ticks, node.nesting == Nesting::Recursive);
        }
        now
    }
}
