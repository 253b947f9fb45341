//! Opens a call, by the fast path or by the slow path.

use super::{Mode, Recorder};
use crate::record::budget::Turn;
use crate::record::parents::{Adopter, Parent};
use crate::record::site::Site;
use crate::record::stack::{CallId, ExitPlan, ExitTask, FreeFrame};
use crate::record::tree::{ArenaRef, Counts, Key, Node, Scope, TagKey};
use hpc_timer_data::aggregate::{Amounts, CallWork, Incident, Nesting, PathId, RegionId};

/// The options that a probe was given.
#[derive(Clone, Copy, Default)]
pub(crate) struct Options<'a> {
    pub(crate) work: Amounts,
    pub(crate) tag: Option<&'a str>,
    /// The same tag in the form that the fast path looks for, if it has such a form.
    pub(crate) tag_key: Option<TagKey>,
    pub(crate) parent: Option<&'a Parent>,
    pub(crate) parallel: bool,
}

impl Options<'_> {
    fn involves_other_threads(&self) -> bool {
        self.parallel || self.parent.is_some()
    }

    fn are_none(&self) -> bool {
        self.work == [None; 2] && self.tag.is_none() && !self.involves_other_threads()
    }
}

/// What the fast path finds a call's node by, besides its site and its scope.
#[derive(Clone, Copy)]
pub(in crate::record) enum Target<'a> {
    Plain,
    Under(&'a Parent),
    Tagged(TagKey),
}

impl Recorder {
    /// Opens a call whose node exists and whose name is not already open on this thread. Gives
    /// `None`, with no call opened, if the slow path is needed.
    ///
    /// It must not allocate or call anything but the counters: the dispatcher does not switch probes
    /// off while it runs.
    #[inline(always)]
    pub(in crate::record) fn enter_fast<M: Mode>(
        &mut self,
        site: &'static Site,
        target: Target<'_>,
        work: Option<&CallWork>,
    ) -> Option<CallId> {
        // Only an outermost call can be adopted, so only that needs to hear of a launch.
        let may_be_adopted: bool = !matches!(target, Target::Under(_)) && self.stack.is_empty();
        let scope: Scope = self.stack.top().scope;
        let frame: FreeFrame<'_> = self.stack.free_frame()?;
        if may_be_adopted && !self.attachments.knows_adopter() {
            return None;
        }
        let epoch: u64 = self.clock.fast_epoch()?;
        let node: &'static Node = match target {
            Target::Plain => self.tree.find(Key::new(site, scope, None))?,
            Target::Tagged(tag) => self.tree.find_tagged(site, scope, tag)?,
            Target::Under(parent) => {
                let node = self.tree.find(Key::new(site, scope.under(parent.path()), None))?;
                parent.was_checked_for(node).then_some(node)?
            }
        };
        let outermost_of_name: &ArenaRef<Node> = node.outermost_of_name;
        if outermost_of_name.get().is_some() {
            return None;
        }
        let turn: Turn = if M::BUDGETED { Turn::next_of(node) } else { Turn::Timed };
        if let Some(work) = work {
            node.timings.show_open_work(work);
        }
        let counts: Option<&Counts> = match &mut self.counters {
            Some(counters) if M::COUNTING && turn == Turn::Timed => {
                Some(node.counts().filter(|_| counters.read_recorded())?)
            }
            _ => None,
        };
        match turn {
            // The slow path links the call, so that the next one is counted inline.
            Turn::Untimed
                if matches!((target, work), (Target::Plain, None)) && node.wants_inline() =>
            {
                return None;
            }
            Turn::Untimed => {}
            Turn::Timed => {
                let now: u64 = self.clock.now_unpaused(M::clock(self.clock.source()));
                if M::TRACED
                    && let Some(tracer) = &mut self.tracer
                {
                    let event = tracer.draft_enter(node.number, now)?;
                    node.timings.try_begin(now).then(|| tracer.commit(event))?;
                } else if !node.timings.try_begin(now) {
                    return None;
                }
            }
            Turn::Reviewed => return None,
        }
        if let Some(counts) = counts {
            counts.begin_ordinary();
        }
        if M::BUDGETED {
            turn.take(node);
        }
        let call: CallId = frame.push(
            Some(node),
            node.inner_scope,
            ExitPlan::new(epoch),
            turn == Turn::Untimed,
            work,
        );
        outermost_of_name.set(Some(node));
        if M::BUDGETED {
            self.linker.recall_position(&mut self.stack);
        }
        Some(call)
    }

    /// Opens any call. Gives `None` if the call needs no exit, because it is not recorded or is only
    /// counted.
    #[inline(always)]
    pub(in crate::record) fn enter_slow(
        &mut self,
        site: &'static Site,
        options: &Options<'_>,
    ) -> Option<CallId> {
        self.catch_up();
        if self.clock.is_paused() {
            self.shared.control.mute_while_paused(site);
            return None;
        }
        if !self.regions.may_keep(site, options.tag.is_some()) {
            return self.leave_out_site(site, options);
        }
        let tag: Option<RegionId> = options.tag.and_then(|tag| self.regions.tagged(site, tag));
        if tag.is_some() != options.tag.is_some() {
            return self.leave_out(options);
        }
        if self.stack.is_at_limit() {
            return self.count_only(site, tag, Incident::TooDeep);
        }

        let adopter: Adopter = match options.parent {
            Some(parent) => Adopter::One(*parent),
            None => self.attachments.adopter(&mut self.stack),
        };
        let is_adopted: bool = options.parent.is_none() && self.stack.is_empty();
        let local = Scope::inside(self.stack.top().scope.enclosing());
        let attached = |parent: Parent| match is_adopted {
            true => local.adopted_by(parent.path()),
            false => local.under(parent.path()),
        };
        // Most calls have no parent, so their key is just the site and the enclosing path.
        let key = Key::new(site, adopter.parent().map_or(local, attached), tag);
        let within_limits: bool =
            ![local.enclosing(), key.scope.caller()].contains(&PathId::OVER_LIMIT);
        let Some(node) = within_limits.then(|| self.tree.node_to_open(site, key)).flatten() else {
            return self.count_only(site, tag, Incident::TooManyPaths);
        };

        let turn: Option<Turn> = self.budget.as_ref().map(|_| Turn::of_any_call(node));
        let untimed: bool = turn == Some(Turn::Untimed);
        let mut exit = ExitPlan::new(self.clock.epoch());
        if node.nesting != Nesting::Outermost {
            exit.add(ExitTask::EndNestedCall);
        }
        if turn == Some(Turn::Reviewed) {
            exit.add(ExitTask::Review);
        }
        let call: CallId = self.push(Some(node), node.inner_scope, exit, untimed)?;
        self.tree.mark_open(node, untimed);
        let (stack, tree) = (&mut self.stack, &mut self.tree);
        match adopter {
            Adopter::Nobody => {}
            Adopter::One(parent) if is_adopted => {
                self.attachments.attach_adopted(node, parent, stack, &self.clock, tree);
            }
            Adopter::One(parent) => self.attachments.attach(node, parent, &self.clock, tree),
            Adopter::Ambiguous => tree.count_incident(node, Incident::AmbiguousParent),
        }
        if let Some(tag) = options.tag_key {
            self.tree.remember_tag(tag, node);
        }
        if options.work != [None; 2] {
            self.declare_at(self.stack.depth(), options.work);
        }
        if options.parallel {
            self.attachments.start_adopting(&mut self.stack, &self.clock);
        }
        if let Some(turn) = turn {
            turn.take(node);
        }

        if untimed && options.are_none() && node.wants_inline() {
            self.link_top(node);
        }

        let now: Option<u64> = if untimed {
            None
        } else if node.is_directly_recursive() {
            node.timings.reenter(0);
            None
        } else {
            Some(self.start_timing(node, turn))
        };
        if self.tracer.is_some() {
            self.trace_enter(node, now);
        }
        Some(call)
    }

    /// Gives a call that begins now its frame.
    #[inline(always)]
    fn push(
        &mut self,
        node: Option<&'static Node>,
        scope: Scope,
        exit: ExitPlan,
        untimed: bool,
    ) -> Option<CallId> {
        let call: CallId = self.stack.push(node, scope, exit, untimed)?;
        if self.has_inline_path() {
            self.linker.recall_position(&mut self.stack);
        }
        Some(call)
    }

    /// Reads the counters and then the clock, and gives the time. It comes last, so that the call's
    /// duration includes as little of the probe as possible.
    #[inline(always)]
    fn start_timing(&mut self, node: &Node, turn: Option<Turn>) -> u64 {
        if node.nesting != Nesting::Recursive {
            node.timings.count_latest(self.tree.arena());
        }
        if let Some(counters) = &mut self.counters {
            let is_representative: bool = turn == Some(Turn::Reviewed) && node.untimed.get() > 0;
            counters.begin_call(node, turn.is_some(), is_representative, self.tree.arena());
        }
        let now: u64 = self.clock.now();
        match node.nesting {
            Nesting::Recursive => node.timings.reenter(now),
            _ => node.timings.begin(now),
        }
        now
    }

    /// Handles a site that the filter leaves out whatever its tag. Where it can, it mutes the site,
    /// so that later calls do not come this far.
    #[inline(never)]
    fn leave_out_site(&mut self, site: &Site, options: &Options<'_>) -> Option<CallId> {
        if !options.involves_other_threads() {
            site.gate.mute();
        }
        self.leave_out(options)
    }

    /// Handles a call that the filter leaves out. Its children must still go where it would have
    /// gone itself: if it has `parent = p`, they belong under `p`. So a call that involves other
    /// threads gets a frame without a node.
    #[inline(never)]
    fn leave_out(&mut self, options: &Options<'_>) -> Option<CallId> {
        let enclosing: PathId = self.stack.top().scope.enclosing();
        let is_past_limit: bool = self.stack.is_at_limit() || enclosing == PathId::OVER_LIMIT;
        if is_past_limit || !options.involves_other_threads() {
            return None;
        }
        let parent: Option<Parent> =
            options.parent.copied().or_else(|| self.attachments.adopter(&mut self.stack).parent());
        let local = Scope::inside(enclosing);
        let scope: Scope = if parent.is_some() { local.redirected() } else { local };
        let call: CallId = self.push(None, scope, ExitPlan::new(self.clock.epoch()), false)?;
        if let Some(parent) = parent {
            self.attachments.begin_redirection(parent);
        }
        if options.parallel {
            self.attachments.start_adopting(&mut self.stack, &self.clock);
        }
        Some(call)
    }

    /// Counts, but does not time, a call that is past a limit. The outermost such call gets a frame
    /// without a node, whose scope sends all the calls inside it here too.
    #[cold]
    fn count_only(
        &mut self,
        site: &'static Site,
        tag: Option<RegionId>,
        limit: Incident,
    ) -> Option<CallId> {
        let over_limit = Scope::inside(PathId::OVER_LIMIT);
        let key = Key::new(site, over_limit.under(PathId::OVER_LIMIT), tag);
        let mut node: &'static Node = self.tree.node(site, key, Nesting::Outermost)?;
        if node.outermost_of_name.get().is_some() {
            node = self.tree.node(site, key, Nesting::Recursive)?;
        }
        node.untimed.add(1);
        self.tree.count_incident(node, limit);
        if self.stack.top().scope == over_limit {
            return None;
        }
        self.push(None, over_limit, ExitPlan::new(self.clock.epoch()), false)
    }
}
