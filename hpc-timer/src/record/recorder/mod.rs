//! One thread's recorder. Its parts each own their state, and its methods drive them in order.
//!
//! `fast` is the fast path, and `enter` and `exit` are the slow path. `framing` hands the open calls from
//! the one to the other, and `trace` writes the events that need several parts. `measured` adds a call whose
//! length the program gives.

mod enter;
mod exit;
mod fast;
mod framing;
mod measured;
mod mode;
#[cfg(all(test, not(loom)))]
mod tests;
mod trace;

pub(crate) use enter::Options;
pub(super) use fast::Refusal;
pub(crate) use mode::{Mode, ModeOf};

use super::budget::BudgetSchedule;
use super::counters::ThreadCounters;
use super::names::RegionCache;
use super::parents::{Attachments, Parent};
use super::path_log::PathLog;
use super::positions::{Cursor, Linker, Trail};
use super::shared::SharedState;
use super::site::Site;
use super::stack::{CallId, Stack};
use super::time::{ThreadClock, TimeBase};
use super::trace::Tracer;
use super::tree::{Buffer, Node, Scope, TreeBuilder};
use hpc_timer_data::aggregate::{Amounts, Incident, PathId};
use std::sync::Arc;

/// The parts that every call uses come first, so that they share few cache lines.
#[repr(C)]
pub(crate) struct Recorder {
    clock: ThreadClock,
    trail: Trail,
    linker: Linker,
    stack: Stack,
    counters: Option<Box<ThreadCounters>>,
    tracer: Option<Tracer>,
    attachments: Attachments,
    budget: Option<BudgetSchedule>,
    tree: TreeBuilder,
    regions: RegionCache,
    shared: &'static SharedState,
    path_log: Option<Arc<PathLog>>,
}

impl Recorder {
    /// `thread` is the thread's number, which is 0 for the main thread.
    pub(crate) fn new(shared: &'static SharedState, thread: u64) -> Self {
        let SharedState { policy, limits, control, parents, open_roots, catalog, .. } = shared;
        // SAFETY: the builder's references are stored only in its own nodes, in the other parts of this
        // recorder, and in the dispatcher's cursor. Those parts are dropped together with it, and
        // follow no reference as they are dropped, and the cursor is parked before that. No method of
        // the recorder that is visible outside `record` returns one.
        #[expect(unsafe_code)]
        let mut tree = unsafe { TreeBuilder::new(thread, catalog, limits.paths) };
        let tracer = policy.trace.and_then(|sink| sink.lend(shared)).map(Tracer::new);
        let mut recorder = Self {
            stack: Stack::new(Scope::inside(PathId::root_of(thread)), limits.depth),
            clock: ThreadClock::new(shared.clock, control),
            tracer,
            budget: policy.budget.map(|budget| BudgetSchedule::new(budget, thread)),
            regions: RegionCache::new(catalog, policy.selection, limits.tags),
            attachments: Attachments::new(
                parents,
                policy.budget.and(Some(open_roots)),
                thread,
                shared.clock.processor_clock(),
            ),
            trail: Trail::default(),
            linker: Linker::default(),
            counters: policy.counters.map(|it| Box::new(ThreadCounters::new(it, tree.arena()))),
            tree,
            shared,
            path_log: None,
        };
        let now: u64 = recorder.now();
        recorder.buffer().since.set(now);
        recorder
    }

    pub(crate) fn shared(&self) -> &'static SharedState {
        self.shared
    }

    pub(crate) fn log_paths_in(&mut self, log: Option<Arc<PathLog>>) {
        self.path_log = log;
    }

    /// If the thread is sampled, logs the path to which its self time goes from now on.
    #[inline(always)]
    pub(super) fn log_path(&self, cursor: &Cursor) {
        if let Some(log) = &self.path_log {
            let innermost = cursor.node().or_else(|| self.stack.open_nodes().next_back());
            log.move_to(innermost.map_or(log.root, |node| node.path));
        }
    }

    pub(super) fn is_outside_all_calls(&self) -> bool {
        self.stack.is_empty()
    }

    pub(crate) fn buffer(&self) -> &Arc<Buffer> {
        self.tree.buffer()
    }

    /// Closes the calls that the thread left open, and gives the time base as of the thread's end.
    pub(crate) fn end(&mut self) -> TimeBase {
        let now: u64 = self.now();
        self.abandon_above(0, now);
        self.close_trace();
        self.attachments.end();
        *self.clock.base()
    }

    /// Gives the innermost open call, as a parent for regions on any thread.
    pub(crate) fn context(&mut self) -> Parent {
        self.attachments.context(&mut self.stack, &self.clock)
    }

    /// Adds flops and bytes to a call, if it is still open.
    pub(crate) fn declare(&mut self, call: CallId, amounts: Amounts) {
        self.catch_up();
        let framed: Option<CallId> =
            if call.is_framed() { Some(call) } else { self.linker.frame_of(call) };
        if let Some(depth) = framed.and_then(|call| self.stack.depth_of(call)) {
            self.declare_at(depth, amounts);
        }
    }

    #[inline]
    fn declare_at(&mut self, depth: usize, amounts: Amounts) {
        if let Err(node) = self.stack.declare_work(depth, amounts) {
            self.tree.count_incident(node, Incident::BadWork);
        }
    }

    pub(crate) fn is_open(&self, site: &Site) -> bool {
        self.stack.open_nodes().rev().any(|node| std::ptr::eq(node.site, site))
    }

    /// Gives the ticks that a site's finished calls took.
    pub(crate) fn ticks_of(&self, site: &Site) -> u64 {
        let nodes = self.buffer().nodes_of(site);
        nodes.fold(0, |sum, node| sum.wrapping_add(node.timings.totals().1))
    }

    /// Gives what a site's finished calls counted, for each slot of the counters.
    pub(crate) fn counts_of(&self, site: &Site) -> Vec<u64> {
        let mut sums: Vec<u64> = vec![0; self.counters.as_ref().map_or(0, |it| it.totals().len())];
        for counts in self.buffer().nodes_of(site).filter_map(Node::counts) {
            counts.add_to(&mut sums);
        }
        sums
    }

    /// Reads the counters just before this thread takes a snapshot, resets, pauses or resumes, so
    /// that its own open calls have their counts up to that instant.
    pub(crate) fn settle_counts(&mut self) {
        if self.counters.is_some() {
            self.catch_up();
        }
        if let Some(counters) = &mut self.counters {
            counters.settle(!self.clock.is_paused());
            self.trace_settled_counts();
        }
    }

    /// Ends what `settle_counts` began, after applying any change that the thread itself made.
    pub(crate) fn unsettle_counts(&mut self) {
        if self.counters.is_some() {
            self.catch_up();
        }
        self.counters.iter_mut().for_each(|counters| counters.unsettle());
    }

    /// Gives the recorded time, after catching up with any reset, pause or resume.
    #[inline(always)]
    fn now(&mut self) -> u64 {
        let now: u64 = self.clock.now();
        if self.catch_up() { self.clock.now() } else { now }
    }

    /// Brings the thread into the current epoch. Gives true if that changed its time base.
    #[inline(always)]
    fn catch_up(&mut self) -> bool {
        self.clock.newer_epoch().is_some_and(|epoch| self.begin_epoch(epoch))
    }

    #[cold]
    fn begin_epoch(&mut self, epoch: u64) -> bool {
        let earlier: Option<TimeBase> = self.clock.begin_epoch(epoch);
        if let Some(earlier) = &earlier {
            self.apply_time_base(earlier);
        }
        self.attachments.forget_adopter(&mut self.stack);
        earlier.is_some()
    }

    /// Applies the resets, pauses and resumes that came after `earlier`.
    fn apply_time_base(&mut self, earlier: &TimeBase) {
        let base: TimeBase = *self.clock.base();
        let was_reset: bool = base.resets != earlier.resets;
        if was_reset {
            self.stack.forget_work();
            self.budget.iter_mut().for_each(BudgetSchedule::restart);
            let untimed = self.stack.frames().iter().filter(|frame| frame.call.is_untimed());
            self.buffer().restart(base.reset_at, base.resets, untimed.filter_map(|it| it.node));
        }
        if let Some(counters) = self.counters.as_mut().filter(|_| !base.measures_as(earlier))
            && counters.discard_latest()
        {
            for node in self.stack.open_nodes() {
                self.tree.count_incident(node, Incident::CountsInterrupted);
            }
        }
        // A call that began just as another thread paused may have a start that is now in the future.
        if let Some(node) = self.stack.top().node {
            node.timings.begin_no_later_than(self.clock.now());
        }
        if was_reset {
            self.trace_reset();
        }
    }
}
