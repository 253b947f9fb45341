//! Writes the trace events of the slow path, and flushes the buffer when it is full.

use super::Recorder;
use crate::record::site::Site;
use crate::record::trace::Tracer;
use crate::record::tree::Node;
use hpc_timer_data::aggregate::{CallWork, Nesting};
use hpc_timer_data::trace::events::{code, float_field};

impl Recorder {
    pub(crate) fn open_trace(&self, thread_name: &str) {
        if let Some((sink, tracer)) = self.shared.policy.trace.zip(self.tracer.as_ref()) {
            sink.open(self.buffer(), tracer.events(), thread_name);
        }
    }

    pub(super) fn close_trace(&self) {
        if let Some(sink) = self.shared.policy.trace {
            sink.flush(self.shared, self.buffer().thread, true);
        }
    }

    /// `now` is `None` if opening the call did not read the clock.
    #[inline(never)]
    pub(super) fn trace_enter(&mut self, node: &Node, now: Option<u64>) {
        let now: u64 = now.unwrap_or_else(|| self.clock.now());
        self.trace_counts();
        self.tracer.iter_mut().for_each(|tracer| tracer.enter(node.number, now));
        if self.tracer.as_mut().is_some_and(|tracer| tracer.is_flush_due_at(node.number)) {
            self.flush(Some(now));
        } else {
            self.flush_if_full(Some(now));
        }
    }

    /// Gives the time, which is later than `now` if the buffer had to be flushed.
    #[inline(never)]
    pub(super) fn trace_exit(&mut self, node: &Node, work: &CallWork, now: u64) -> u64 {
        self.trace_counts();
        self.tracer.iter_mut().for_each(|tracer| tracer.exit(node.number, work, now));
        self.flush_if_full(Some(now)).unwrap_or(now)
    }

    pub(super) fn trace_reset(&mut self) {
        self.trace_counts();
        if let Some(tracer) = &mut self.tracer {
            let base = self.clock.base();
            tracer.timed_event(0, code::RESET, base.reset_at, &[base.resets]);
        }
        self.flush_if_full(None);
    }

    /// Writes the counts after a read of the counters that no entry or exit goes with.
    pub(super) fn trace_settled_counts(&mut self) {
        self.trace_counts();
        self.flush_if_full(None);
    }

    fn trace_counts(&mut self) {
        if let Some((tracer, counters)) = self.tracer.as_mut().zip(self.counters.as_ref()) {
            tracer.counts(counters.totals());
        }
    }

    /// Writes the event of a `mark!`.
    pub(crate) fn mark(&mut self, site: &'static Site, value: Option<f64>) {
        site.mark_run();
        if self.tracer.is_none() {
            site.mute();
            return;
        }
        self.catch_up();
        if self.clock.is_paused() {
            return self.shared.control.mute_while_paused(site);
        }
        if !self.regions.may_keep(site, false) {
            site.mute();
            return;
        }
        let Some(region) = self.regions.of_mark(site) else { return };
        match value {
            Some(value) => {
                self.trace_other(code::MARK, true, &[region.0.into(), float_field(value)])
            }
            None => self.trace_other(code::MARK, true, &[region.0.into()]),
        }
    }

    /// Writes an event that is no entry or exit, such as an MPI message. If `is_now` is false, the
    /// clock is not read, and the event gets the time of the thread's latest one.
    pub(crate) fn trace_other(&mut self, code: u64, is_now: bool, fields: &[u64]) {
        let now: u64 = if is_now { self.now() } else { 0 };
        self.tracer.iter_mut().for_each(|tracer| tracer.timed_event(1, code, now, fields));
        self.flush_if_full(None);
    }

    /// Begins a new segment if the current one is full, and flushes first if the whole buffer is.
    /// `start` is the time, if the clock has just been read. After a flush, it gives the time at
    /// which the flush ended.
    #[inline(always)]
    fn flush_if_full(&mut self, start: Option<u64>) -> Option<u64> {
        self.tracer.as_ref()?.is_segment_full().then(|| self.next_segment(start))?
    }

    #[cold]
    fn next_segment(&mut self, start: Option<u64>) -> Option<u64> {
        if !self.tracer.as_mut()?.try_begin_segment() {
            return Some(self.flush(start));
        }
        self.trace_sync();
        None
    }

    fn trace_sync(&mut self) {
        let open = self.stack.frames().iter().filter_map(|it| Some((it.call, it.node?.number)));
        if let Some(tracer) = &mut self.tracer {
            tracer.sync(self.clock.base().resets, open);
        }
    }

    /// Hands the buffer's events to the sink, and gives the time afterwards. The flush is not the
    /// program's work, so the open calls leave out its time and its counts.
    fn flush(&mut self, start: Option<u64>) -> u64 {
        let start: u64 = start.unwrap_or_else(|| self.clock.now());
        let is_recorded: bool = !self.clock.is_paused();
        self.counters.iter_mut().for_each(|counters| counters.read_or_give_up(is_recorded));
        let sink = self.shared.policy.trace;
        if !sink.is_some_and(|it| it.flush(self.shared, self.buffer().thread, false)) {
            // The trace has ended, or a write is stuck and may still be reading the buffer.
            self.tracer = None;
        }
        self.counters.iter_mut().for_each(|counters| counters.read_or_give_up(false));
        self.tracer.iter_mut().for_each(Tracer::empty_buffer);

        self.trace_sync();
        self.trace_counts();
        let now: u64 = self.now();
        let untraced_ticks: u64 = now.saturating_sub(start);
        let ticks: u64 = self.tracer.as_mut().map_or(untraced_ticks, |it| it.flushed(start, now));
        for node in self.stack.open_nodes() {
            node.timings.postpone(ticks, node.nesting == Nesting::Recursive);
        }
        now
    }
}
