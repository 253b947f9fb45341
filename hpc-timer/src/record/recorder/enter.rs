//! Opens a call, by the slow path.

use super::Recorder;
use crate::record::budget::Turn;
use crate::record::parents::{Adopter, Parent};
use crate::record::positions::Variant;
use crate::record::site::Site;
use crate::record::stack::CallId;
use crate::record::tree::{Key, Node, Scope};
use hpc_timer_data::aggregate::{Amounts, Incident, Nesting, PathId, RegionId};

/// The options that a probe was given.
#[derive(Clone, Copy, Default)]
pub(crate) struct Options<'a> {
    pub(crate) work: Amounts,
    pub(crate) tag: Option<&'a str>,
    /// The same tag in the form that the fast path looks for, if it has such a form.
    pub(crate) tag_variant: Option<Variant>,
    pub(crate) parent: Option<&'a Parent>,
    pub(crate) parallel: bool,
}

impl Options<'_> {
    fn involves_other_threads(&self) -> bool {
        self.parallel || self.parent.is_some()
    }

    pub(super) fn are_none(&self) -> bool {
        self.work == [None; 2] && self.tag.is_none() && !self.involves_other_threads()
    }
}

impl Recorder {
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
        if self.stack.room() == 0 {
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
        let call: CallId = self.stack.push(Some(node), node.inner_scope, untimed);
        self.stack.top_mut().is_reviewed = turn == Some(Turn::Reviewed);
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
        if options.work != [None; 2] {
            self.declare_at(self.stack.depth(), options.work);
        }
        if options.parallel {
            self.attachments.start_adopting(&mut self.stack, &self.clock);
        }
        // A path that runs only once is spared the memory for a position.
        if node.has_had_a_call() && !options.parallel {
            self.link_top(node, options, untimed);
        }
        if let Some(turn) = turn {
            turn.take(node);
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
    fn leave_out_site(&mut self, site: &'static Site, options: &Options<'_>) -> Option<CallId> {
        if !options.involves_other_threads() {
            site.mute();
        }
        self.leave_out(options)
    }

    /// Handles a call that the filter leaves out. Its children must still go where it would have
    /// gone itself: if it has `parent = p`, they belong under `p`. So a call that involves other
    /// threads gets a frame without a node.
    #[inline(never)]
    fn leave_out(&mut self, options: &Options<'_>) -> Option<CallId> {
        let enclosing: PathId = self.stack.top().scope.enclosing();
        let is_past_limit: bool = self.stack.room() == 0 || enclosing == PathId::OVER_LIMIT;
        if is_past_limit || !options.involves_other_threads() {
            return None;
        }
        let parent: Option<Parent> =
            options.parent.copied().or_else(|| self.attachments.adopter(&mut self.stack).parent());
        let local = Scope::inside(enclosing);
        let scope: Scope = if parent.is_some() { local.redirected() } else { local };
        let call: CallId = self.stack.push(None, scope, false);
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
        self.count_past_limit(site, tag, limit)?;
        let over_limit = Scope::inside(PathId::OVER_LIMIT);
        (self.stack.top().scope != over_limit).then(|| self.stack.push(None, over_limit, false))
    }

    pub(super) fn count_past_limit(
        &mut self,
        site: &'static Site,
        tag: Option<RegionId>,
        limit: Incident,
    ) -> Option<()> {
        let over_limit = Scope::inside(PathId::OVER_LIMIT);
        let key = Key::new(site, over_limit.under(PathId::OVER_LIMIT), tag);
        let mut node: &'static Node = self.tree.node(site, key, Nesting::Outermost)?;
        if node.outermost_of_name.get().is_some() {
            node = self.tree.node(site, key, Nesting::Recursive)?;
        }
        node.untimed.add_one();
        self.tree.count_incident(node, limit);
        Some(())
    }
}
