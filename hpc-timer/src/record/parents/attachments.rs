//! One thread's part in attaching: it offers its calls as parents, and attaches its calls to others.

use super::launches::{Opening, ProcessorWatch, Span};
use super::open_roots::OpenRoots;
use super::slots::{Adopter, Parent, ParentId, ParentSlots};
use crate::os::ProcessorClock;
use crate::record::positions::Switch;
use crate::record::site::Token;
use crate::record::stack::{CallId, Stack};
use crate::record::sync::Word;
use crate::record::time::ThreadClock;
use crate::record::tree::{Buffer, Details, Node, Scope, TreeBuilder};
use hpc_timer_data::aggregate::{CallWork, Incident, Nesting, PathId, WorkDeclarations};
use rustc_hash::FxHashMap;
use std::sync::Arc;

struct OpenParent {
    call: CallId,
    id: ParentId,
    /// The call that had got a frame last when this one became a parent.
    latest_call: CallId,
    opening: Opening,
}

pub(in crate::record) struct Attachments {
    slots: &'static ParentSlots,
    /// This is `None` without a budget, since no call is then counted inline.
    open_roots: Option<&'static OpenRoots>,
    thread: u64,
    /// The slots that this thread has used and keeps for its next parents, to avoid a lock.
    spare_slots: Vec<u16>,
    /// This thread's open calls that others may be attached to, outermost first.
    open_parents: Vec<OpenParent>,
    /// Those of them that are `parallel`.
    adopting: Vec<ParentId>,
    /// For each open frame with a redirected scope, the parent that its children go to.
    redirections: Vec<Parent>,
    /// For each slot, the last parent that this thread joined, so that it counts once in each.
    joined: FxHashMap<u16, ParentId>,
    /// The last argument of `ParentSlots::adopter`, and its answer.
    cached_adopter: (u64, Adopter),
    /// The span of the parent that last adopted a call of this thread.
    adopter_span: Option<&'static Span>,
    watch: ProcessorWatch,
}

impl Attachments {
    pub(in crate::record) fn new(
        slots: &'static ParentSlots,
        open_roots: Option<&'static OpenRoots>,
        thread: u64,
        processor: Option<ProcessorClock>,
    ) -> Self {
        Self {
            slots,
            open_roots,
            thread,
            spare_slots: Vec::new(),
            open_parents: Vec::new(),
            adopting: Vec::new(),
            redirections: Vec::new(),
            joined: FxHashMap::default(),
            cached_adopter: (0, Adopter::Nobody),
            adopter_span: None,
            watch: ProcessorWatch::new(processor),
        }
    }

    /// Gives back what the thread holds in the shared tables, as it ends.
    pub(in crate::record) fn end(&mut self) {
        self.open_roots.inspect(|roots| roots.remove(self.thread));
        self.slots.return_slots(&mut self.spare_slots);
    }

    /// Gives the innermost open call, as a parent for regions on any thread.
    pub(in crate::record) fn context(&mut self, stack: &mut Stack, clock: &ThreadClock) -> Parent {
        self.adopter(stack).parent().unwrap_or_else(|| Parent {
            path: stack.top().scope.enclosing(),
            id: self.open_parent(stack, clock),
            thread: self.thread,
        })
    }

    /// Tells who takes a call that begins now on this thread, and names no parent.
    #[inline(always)]
    pub(in crate::record) fn adopter(&mut self, stack: &mut Stack) -> Adopter {
        if !stack.is_empty() {
            return self.redirection(stack).map_or(Adopter::Nobody, Adopter::One);
        }
        let adopters: u64 = self.slots.adopters();
        if adopters != self.cached_adopter.0 {
            self.cached_adopter = (adopters, self.slots.adopter(adopters));
            self.forget_adopter(stack);
        }
        self.cached_adopter.1
    }

    /// Whether no `parallel` call has begun or ended since the thread last asked for its adopter.
    #[inline(always)]
    pub(in crate::record) fn knows_adopter(&self) -> bool {
        self.slots.adopters() == self.cached_adopter.0
    }

    /// Lets a link count the thread's outermost calls inline, until the adopter changes.
    pub(in crate::record) fn turn_on_at_root(
        &self,
        switch: &'static Switch,
        token: Token,
        buffer: &Arc<Buffer>,
    ) {
        self.open_roots
            .inspect(|roots| roots.turn_on(switch, token, buffer, || self.knows_adopter()));
    }

    /// Whether the thread has begun no call since its innermost parent became one.
    #[inline(always)]
    pub(in crate::record) fn awaits_first_child(&self, stack: &Stack) -> bool {
        self.open_parents.last().is_some_and(|parent| parent.latest_call == stack.latest_call())
    }

    /// If any `parallel` call is open, this sends the thread's outermost calls down the slow path, until
    /// one has been attached.
    pub(in crate::record) fn forget_adopter(&self, stack: &mut Stack) {
        stack.change_root_scope(|scope| {
            let root = Scope::inside(scope.enclosing());
            if self.cached_adopter.0 == 0 { root } else { root.redirected() }
        });
    }

    /// Sends the children of the frame that was just pushed, whose scope is redirected, to `parent`.
    pub(in crate::record) fn begin_redirection(&mut self, parent: Parent) {
        self.redirections.push(parent);
    }

    pub(in crate::record) fn end_redirection(&mut self) {
        self.redirections.pop();
    }

    #[inline(always)]
    fn redirection(&self, stack: &Stack) -> Option<Parent> {
        self.redirections.last().copied().filter(|_| stack.top().scope.is_redirected())
    }

    /// Lets the innermost call, which is `parallel`, adopt the outermost calls of other threads.
    pub(in crate::record) fn start_adopting(&mut self, stack: &mut Stack, clock: &ThreadClock) {
        let Some(id) = self.open_parent(stack, clock) else { return };
        let outer: Option<ParentId> = self.adopting.last().copied();
        self.adopting.push(id);
        self.replace_adopter(outer, Some(id));
    }

    fn replace_adopter(&self, old: Option<ParentId>, new: Option<ParentId>) {
        self.slots.replace_adopter(old, new);
        self.open_roots.inspect(|roots| roots.turn_all_off());
    }

    /// Makes the innermost call a parent, if it is not one yet. Gives `None` if no call is open, or if
    /// all the slots are taken.
    fn open_parent(&mut self, stack: &mut Stack, clock: &ThreadClock) -> Option<ParentId> {
        let call: CallId = stack.top().call;
        if let Some(parent) = self.open_parents.last().filter(|parent| parent.call == call) {
            return Some(parent.id);
        }
        if stack.is_empty() {
            return None;
        }
        let path: PathId =
            self.redirection(stack).map_or(stack.top().scope.enclosing(), |parent| parent.path);
        let slot: u16 = self.spare_slots.pop().or_else(|| self.slots.take_slot())?;
        let id: ParentId = self.slots.open(slot, path, self.thread)?;
        let opening: Opening = self.watch.open(clock.now());
        self.open_parents.push(OpenParent { call, id, latest_call: stack.latest_call(), opening });
        stack.top_mut().is_parent = true;
        Some(id)
    }

    /// Ends the innermost parent, whose call has just been taken off the stack at `now`.
    #[inline(never)]
    pub(in crate::record) fn close_parent(
        &mut self,
        node: Option<&Node>,
        now: u64,
        work: &CallWork,
        stack: &Stack,
        tree: &mut TreeBuilder,
    ) {
        let Some(OpenParent { call, id, latest_call, opening }) = self.open_parents.pop() else {
            return;
        };
        if self.adopting.pop_if(|innermost| *innermost == id).is_some() {
            self.replace_adopter(Some(id), self.adopting.last().copied());
        }
        let joined: u64 = self.slots.close(id);
        if let Some(span) = self.slots.span_of(id).and_then(Span::take) {
            let timed = node.filter(|it| it.nesting != Nesting::Recursive && !call.is_untimed());
            self.end_launch(timed, opening, span, now, tree);
        }
        self.spare_slots.push(id.slot());
        // This thread shared in the work if it began any call while others could.
        let took_part: bool = stack.latest_call() > latest_call;
        if let Some(node) = node.filter(|_| joined > 0 || took_part) {
            let seen: &Word = &node.details(tree.arena()).declarations;
            seen.set(seen.get() | WorkDeclarations::of(work).0);
        }
        if let Some(node) = node.or(stack.top().node) {
            let width: &Word = &node.details(tree.arena()).width;
            width.set(width.get().max(joined + u64::from(took_part)));
        }
    }

    /// Adds a launch to its node. One with no time of its own, as in recursion, counts for the parent
    /// around it.
    fn end_launch(
        &mut self,
        timed: Option<&Node>,
        opening: Opening,
        span: [u64; 2],
        now: u64,
        tree: &mut TreeBuilder,
    ) {
        if let Some(node) = timed {
            let launch = self.watch.close(opening, [node.timings.start(), now], span);
            let sums = node.details(tree.arena()).launches.iter();
            sums.zip(launch.to_words()).for_each(|(sum, more)| sum.add(more));
        } else if let Some(outer) =
            self.open_parents.last().and_then(|it| self.slots.span_of(it.id))
        {
            outer.begin(|| span[0]);
            outer.extend(span[1]);
        }
    }

    /// Tells the parent of an attached call that the call ended at `now`.
    #[inline(always)]
    pub(in crate::record) fn report_end(&self, node: &Node, now: u64) {
        let span: Option<&Span> = match node.key.scope.is_adopted() {
            true => self.adopter_span,
            false => Parent::id_for(node).and_then(|id| self.slots.span_of(id)),
        };
        span.inspect(|span| span.extend(now));
    }

    /// Attaches a call of `node` to `parent`.
    #[inline(always)]
    pub(in crate::record) fn attach(
        &mut self,
        node: &Node,
        parent: Parent,
        clock: &ThreadClock,
        tree: &mut TreeBuilder,
    ) {
        if !parent.was_checked_for(node) {
            self.join(node, parent, clock, tree);
        }
    }

    /// Attaches the thread's only open call to the parent that adopted it. Until the adopter changes,
    /// the thread's outermost calls then find their nodes under that parent by the fast path.
    #[inline(never)]
    pub(in crate::record) fn attach_adopted(
        &mut self,
        node: &Node,
        parent: Parent,
        stack: &mut Stack,
        clock: &ThreadClock,
        tree: &mut TreeBuilder,
    ) {
        self.adopter_span = parent.id.and_then(|id| self.slots.span_of(id));
        tree.buffer().adopter.release(ParentId::bits(parent.id));
        self.attach(node, parent, clock, tree);
        if !node.folded && stack.frames()[0].scope != node.key.scope {
            stack.change_root_scope(|scope| scope.adopted_by(parent.path));
        }
    }

    /// Counts this thread among those that work for the parent, if that is still open.
    #[inline(never)]
    fn join(&mut self, node: &Node, parent: Parent, clock: &ThreadClock, tree: &mut TreeBuilder) {
        let details: &Details = node.details(tree.arena());
        let crosses: bool = parent.thread != self.thread;
        details.parent_id.release(ParentId::bits(parent.id));
        details.crossed.set(details.crossed.get() | u64::from(crosses));
        let open: Option<ParentId> = parent.id.filter(|&id| crosses && self.slots.is_open(id));
        open.and_then(|id| self.slots.span_of(id)).inspect(|span| span.begin(|| clock.now()));
        if let Some(id) = open.filter(|_| !node.folded) {
            let is_new: bool = self.joined.insert(id.slot(), id) != Some(id);
            details.joined.set(details.joined.get().max(self.slots.join(id, is_new.into())));
        }
        node.checked_parent.set(parent.fingerprint());
        node.parent_state.set(parent.id.and_then(|id| self.slots.state_of(id)));
    }

    /// Gives false if the open call of an attached node is sure to be still inside its parent.
    #[inline(always)]
    pub(in crate::record) fn may_have_outlived_parent(&self, node: &Node) -> bool {
        match node.key.scope.is_adopted() {
            true => !self.knows_adopter(),
            false => Parent::has_ended_for(node),
        }
    }

    /// Records it if an attached call, which has just ended at `now` after `ticks`, outlived its parent.
    #[inline]
    pub(in crate::record) fn check_parent_is_open(
        &self,
        node: &Node,
        [now, ticks]: [u64; 2],
        tree: &mut TreeBuilder,
    ) {
        if ParentId::of_latest_call(node, tree.buffer()).is_some_and(|id| !self.slots.is_open(id)) {
            tree.count_incident(node, Incident::OutlivedParent);
            node.details(tree.arena()).outlived_ticks.add(ticks);
        } else {
            self.report_end(node, now);
        }
    }
}
