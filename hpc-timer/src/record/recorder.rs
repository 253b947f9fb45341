//! One thread's recorder: its stack of open calls, and the making of its nodes.

use super::arena::{Arena, Link};
use super::attach::Attachments;
use super::budget::Sampling;
use super::counting::Counting;
use super::key::{Key, Scope};
use super::lookup::{Lookup, QuickMap};
use super::node::Node;
use super::row::Row;
use super::stack::{CallId, Frame, HAS_WORK, NO_STAMP, Stack};
use super::sync::AtomicI32;
use super::tags::TagCache;
use super::tracer::Tracer;
use super::{Buffer, Recording, Site, Timeline};
use crate::clock::Clock;
use hpc_timer_data::aggregate::Incident;
use hpc_timer_data::aggregate::Nesting;
use hpc_timer_data::aggregate::{Amounts, CallWork};
use hpc_timer_data::aggregate::{PathId, RegionId};
use std::sync::Arc;

const NAMES_PER_LINE: usize = 8;

/// What a nested call can find open, apart from the outermost call of its name.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Open {
    Region(RegionId),
    Path(PathId),
}

pub(crate) struct Recorder {
    pub(crate) recording: &'static Recording,
    pub(crate) clock: Clock,
    /// The value of `Control::changes` that this thread has caught up with.
    changes: u64,
    /// The same while the short ways may be taken, and otherwise `NO_STAMP`.
    pub(super) stamp: u64,
    pub(super) timeline: Timeline,
    pub(super) stack: Stack,
    pub(super) last_call: CallId,
    pub(super) lookup: Lookup,
    pub(super) nested: QuickMap<Open, ()>,
    pub(super) tags: TagCache,
    pub(super) attachments: Attachments,
    pub(super) sampling: Sampling,
    pub(super) counting: Option<Box<Counting>>,
    pub(super) tracer: Option<Tracer>,
    /// By the address of the site.
    pub(super) marks: QuickMap<usize, RegionId>,
    pub(super) arena: Arena,
    /// By the number of the name, a cache line at a time.
    open_names: QuickMap<usize, &'static [Link<Node>; NAMES_PER_LINE]>,
    out_of_paths: bool,
    pub(crate) buffer: Arc<Buffer>,
}

impl Recorder {
    /// `thread` is 0 for the main thread.
    pub(crate) fn new(recording: &'static Recording, thread: u64) -> Self {
        let (newest, resets, adopter, since, memory) = Default::default();
        let buffer = Arc::new(Buffer { thread, newest, resets, adopter, since, memory });
        let root: PathId = if thread == 0 { PathId::MAIN } else { PathId::UNATTACHED };
        let mut recorder = Self {
            recording,
            clock: recording.clock,
            changes: NO_STAMP,
            stamp: NO_STAMP,
            timeline: Timeline::default(),
            stack: Stack::new(Scope::inside(root)),
            last_call: CallId::NONE,
            lookup: Lookup::new(),
            nested: QuickMap::default(),
            tags: TagCache::default(),
            attachments: Attachments::default(),
            sampling: Sampling::default(),
            counting: None,
            tracer: recording.policy.trace.and_then(|sink| sink.lend(recording)).map(Tracer::new),
            marks: QuickMap::default(),
            arena: Arena::new(buffer.memory.clone()),
            open_names: QuickMap::default(),
            out_of_paths: false,
            buffer,
        };
        recorder.counting = recording
            .policy
            .counters
            .map(|plan| Box::new(Counting::new(plan, &mut recorder.arena)));
        let now: u64 = recorder.now();
        recorder.buffer.since.set(now);
        recorder
    }

    /// Closes what the thread left open, and gives the timeline as of its end.
    pub(crate) fn end(&mut self) -> Timeline {
        let now: u64 = self.now();
        self.abandon_above(0, now);
        self.close_trace();
        self.recording.launches.return_slots(&mut self.attachments.spare_slots);
        self.timeline
    }

    /// Adds flops and bytes to an open call.
    pub(crate) fn declare(&mut self, call: CallId, amounts: Amounts) {
        self.catch_up();
        if let Some(depth) = self.depth_of(call) {
            self.declare_at(depth, amounts);
        }
    }

    #[inline]
    pub(super) fn declare_at(&mut self, depth: usize, amounts: Amounts) {
        let frame: &mut Frame = &mut self.stack.frames()[depth];
        let Some(node) = frame.node else { return };
        if !frame.work.declare(amounts) {
            node.count(Incident::BadWork, &mut self.arena);
        }
        frame.stamp |= HAS_WORK;
        node.row.show_open_work(&frame.work);
    }

    /// The time of a site's finished calls.
    pub(crate) fn ticks_of(&self, site: &Site) -> u64 {
        let nodes = self.buffer.nodes().filter(|node| std::ptr::eq(node.site, site));
        nodes.fold(0, |sum, node| sum.wrapping_add(node.row.totals().1))
    }

    pub(crate) fn is_open(&mut self, site: &Site) -> bool {
        let mut nodes = self.stack.frames().iter().rev().filter_map(|frame| frame.node);
        nodes.any(|node| std::ptr::eq(node.site, site))
    }

    /// `None` if the call has been closed.
    #[inline]
    pub(super) fn depth_of(&mut self, call: CallId) -> Option<usize> {
        match self.stack.top().call == call {
            true => Some(self.stack.depth()),
            false => self.stack.frames().binary_search_by_key(&call, |frame| frame.call).ok(),
        }
    }

    /// Applies any reset, pause or resume since the last probe, and tells whether there was one.
    #[inline(always)]
    pub(super) fn catch_up(&mut self) -> bool {
        let changes: u64 = self.recording.control.changes();
        changes != self.changes && self.apply_changes(changes)
    }

    /// The recorded time, on an up-to-date timeline.
    #[inline(always)]
    pub(super) fn now(&mut self) -> u64 {
        let now: u64 = self.timeline.now(self.clock);
        if self.catch_up() { self.timeline.now(self.clock) } else { now }
    }

    #[cold]
    fn apply_changes(&mut self, changes: u64) -> bool {
        let control = &self.recording.control;
        let behind: bool = control.version() != self.timeline.version;
        if let Some(timeline) = behind.then(|| control.timeline()).flatten() {
            self.adopt(timeline);
        }
        self.forget_adopter();
        let quick: bool = self.timeline.paused_at.is_none();
        (self.changes, self.stamp) = (changes, if quick { changes } else { NO_STAMP });
        behind
    }

    fn adopt(&mut self, timeline: Timeline) {
        if timeline.resets != self.timeline.resets {
            self.buffer.nodes().for_each(|node| node.restart(timeline.reset_at));
            self.stack.frames().iter_mut().for_each(|frame| frame.work = CallWork::default());
            self.sampling.clear();
            self.buffer.resets.release(timeline.resets);
        }
        let earlier: Timeline = std::mem::replace(&mut self.timeline, timeline);
        self.interrupt_counts(earlier);
        // A call that raced with a pause may have begun in what is now the future.
        if let Some(node) = self.stack.top().node {
            node.row.begin_no_later_than(timeline.now(self.clock));
        }
        if timeline.resets != earlier.resets {
            self.trace_reset();
        }
    }

    /// `None` past the limit on paths.
    #[inline(always)]
    pub(super) fn node(
        &mut self,
        site: &'static Site,
        key: Key,
        nesting: Nesting,
    ) -> Option<&'static Node> {
        let key: Key = key.nested(nesting);
        self.lookup.find(key).or_else(|| self.create_node(site, key, nesting))
    }

    #[cold]
    fn create_node(
        &mut self,
        site: &'static Site,
        key: Key,
        nesting: Nesting,
    ) -> Option<&'static Node> {
        let caller: PathId = key.scope.caller();
        self.out_of_paths |= self.lookup.len() >= self.recording.limits.paths;
        if self.out_of_paths && caller != PathId::OVER_LIMIT {
            return None;
        }
        let mut catalog = self.recording.catalog.lock()?;
        if !site.has_run() {
            site.mark_run();
            site.ask_for_witness();
        }
        let region: RegionId = key.tag().unwrap_or_else(|| catalog.region(site, None));
        let name: usize = catalog.listing.region(region).name;
        let placement = catalog.place(caller, region);
        self.out_of_paths |= placement.is_none() && catalog.is_full();
        drop(catalog);

        let placement = placement?;
        let line = self.open_names.entry(name / NAMES_PER_LINE);
        let open_name =
            &line.or_insert_with(|| self.arena.keep(Default::default()))[name % NAMES_PER_LINE];
        let node: &'static Node = self.arena.keep(Node {
            key,
            open_name,
            inner_scope: Scope::inside(placement.path),
            pass: Default::default(),
            path: placement.path,
            region,
            untimed: Default::default(),
            row: Row::new(),
            site,
            nesting,
            folded: placement.folded,
            countdown: AtomicI32::new(0),
            rare: Link::default(),
            older: self.buffer.newest.get(),
            number: self.lookup.len() as u32 + 1,
        });
        self.buffer.newest.set(Some(node));
        self.lookup.insert(node);
        Some(node)
    }
}
