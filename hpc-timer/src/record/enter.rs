//! Opening a call: a short way for the common case, and a general way for all.

use super::arena::Link;
use super::budget::Turn;
use super::counting::Counts;
use super::key::{Key, Scope};
use super::launch::Adopter;
use super::node::Node;
use super::recorder::Open;
use super::stack::{Frame, HAS_WORK, NO_STAMP, Room};
use super::{CallId, Mode, Parent, Recorder, Site};
use crate::clock::Clock;
use hpc_timer_data::aggregate::Incident;
use hpc_timer_data::aggregate::Nesting;
use hpc_timer_data::aggregate::{Amounts, CallWork};
use hpc_timer_data::aggregate::{PathId, RegionId};

/// What a probe says beside its site.
#[derive(Clone, Copy, Default)]
pub(crate) struct Options<'a> {
    pub(crate) work: Amounts,
    pub(crate) tag: Option<&'a str>,
    pub(crate) parent: Option<Parent>,
    pub(crate) parallel: bool,
}

impl Recorder {
    /// The short way, for a known path with no recursion and no option but `parent` or work. It calls
    /// nothing but the counters, and opens nothing when it gives `None`.
    #[inline(always)]
    pub(crate) fn enter_quickly<M: Mode>(
        &mut self,
        site: &'static Site,
        parent: Option<&Parent>,
        work: Option<&CallWork>,
        clock: Clock,
    ) -> Option<CallId> {
        let scope: Scope = self.stack.top().scope;
        let room: Room<'_> = self.stack.room()?;
        let stamp: u64 = self.recording.control.changes();
        if stamp != self.stamp {
            return None;
        }
        let node: &'static Node = match parent {
            None => self.lookup.find(Key::new(site, scope, None))?,
            Some(parent) => {
                let node = self.lookup.find(Key::new(site, scope.under(parent.path), None))?;
                (node.pass.get() == parent.pass(stamp)).then_some(node)?
            }
        };
        let open_name: &Link<Node> = node.open_name;
        if open_name.get().is_some() {
            return None;
        }
        let turn: Turn = if M::BUDGETED { node.turn() } else { Turn::Timed };
        if let Some(work) = work {
            node.row.show_open_work(work);
        }
        let counts: Option<&Counts> = match &mut self.counting {
            Some(counting) if M::COUNTING && turn == Turn::Timed => {
                Some(node.counts().filter(|_| counting.read(true))?)
            }
            _ => None,
        };
        match turn {
            Turn::Untimed => {}
            Turn::Timed => {
                let now: u64 = clock.now().wrapping_sub(self.timeline.paused_ticks);
                if M::TRACED
                    && let Some(tracer) = &mut self.tracer
                {
                    let event = tracer.draft_enter(node.number, now)?;
                    node.row.begin_quickly(now).then(|| tracer.commit(event))?;
                } else if !node.row.begin_quickly(now) {
                    return None;
                }
            }
            Turn::Reviewed => return None,
        }
        if let Some(counts) = counts {
            counts.begin(false);
        }
        if M::BUDGETED {
            node.take_turn(turn);
        }
        let call: CallId = self.last_call.advance(turn == Turn::Untimed);
        let frame: &mut Frame = room.push(Some(node), call, node.inner_scope, stamp);
        if let Some(work) = work {
            (frame.work, frame.stamp) = (*work, stamp | HAS_WORK);
        }
        open_name.set(Some(node));
        Some(call)
    }

    /// The general way. `None` if the call is not recorded, or only counted.
    #[inline(always)]
    pub(crate) fn enter(&mut self, site: &'static Site, options: &Options<'_>) -> Option<CallId> {
        self.catch_up();
        if self.timeline.paused_at.is_some() {
            self.recording.control.mute_while_paused(site);
            return None;
        }
        if self.recording.policy.selection.is_some_and(|it| !Self::keeps_site(it, site, options)) {
            return self.pass_through(options);
        }
        let tag: Option<RegionId> =
            options.tag.and_then(|tag| self.tags.region(self.recording, site, tag));
        if tag.is_some() != options.tag.is_some() {
            return self.pass_through(options);
        }
        let scope = Scope::inside(self.stack.top().scope.enclosing());
        if self.stack.depth() >= self.recording.limits.depth {
            return self.count_only(site, tag, Incident::TooDeep);
        }
        let adopter: Adopter = options.parent.map_or_else(|| self.adopter(), Adopter::One);
        let parent: Option<Parent> = adopter.parent();
        let is_adopted: bool = options.parent.is_none() && self.stack.is_empty();
        let attached = |parent: Parent| {
            if is_adopted { scope.adopted_by(parent.path) } else { scope.under(parent.path) }
        };
        let key = Key::new(site, parent.map_or(scope, attached), tag);
        let within_limits = ![scope.enclosing(), key.scope.caller()].contains(&PathId::OVER_LIMIT);
        let Some(node) = within_limits.then(|| self.nested_node(site, key)).flatten() else {
            return self.count_only(site, tag, Incident::TooManyPaths);
        };

        let turn: Option<Turn> = self.turn_of(node);
        let call: CallId = self.push(Some(node), node.inner_scope, turn == Some(Turn::Untimed))?;
        self.mark_open(node);
        match adopter {
            Adopter::Nobody => {}
            Adopter::One(parent) if is_adopted => self.be_adopted(node, parent),
            Adopter::One(parent) => self.attach(node, parent),
            Adopter::Ambiguous => node.count(Incident::AmbiguousParent, &mut self.arena),
        }
        if options.work != [None; 2] {
            self.declare_at(self.stack.depth(), options.work);
        }
        if options.parallel {
            self.start_adopting();
        }
        match turn {
            Some(Turn::Reviewed) => self.stack.top().stamp = NO_STAMP,
            Some(turn) => node.take_turn(turn),
            None => {}
        }
        let now: Option<u64> = if node.is_directly_recursive() {
            node.row.reenter(0);
            None
        } else if call.is_untimed() {
            None
        } else {
            Some(self.begin(node, turn))
        };
        if self.tracer.is_some() {
            self.trace_enter(node, now);
        }
        Some(call)
    }

    /// Reads the counters and then the clock, when all else is done. Gives the time.
    #[inline(always)]
    fn begin(&mut self, node: &Node, turn: Option<Turn>) -> u64 {
        if node.nesting != Nesting::Recursive {
            node.row.count_latest(&mut self.arena);
        }
        if self.counting.is_some() {
            self.begin_counts(node, turn);
        }
        let now: u64 = self.timeline.now(self.clock);
        match node.nesting {
            Nesting::Recursive => node.row.reenter(now),
            _ => node.row.begin(now),
        }
        now
    }

    #[inline(never)]
    fn begin_counts(&mut self, node: &Node, turn: Option<Turn>) {
        let Some(counting) = &mut self.counting else { return };
        let counts: &Counts = counting.counts_of(node, turn.is_some(), &mut self.arena);
        counting.read_or_give_up(true);
        counts.begin(turn == Some(Turn::Reviewed) && node.untimed.get() > 0);
    }

    #[inline(always)]
    fn nested_node(&mut self, site: &'static Site, key: Key) -> Option<&'static Node> {
        let node: &'static Node = self.node(site, key, Nesting::Outermost)?;
        let Some(outermost) = node.open_name.get() else { return Some(node) };
        let nesting =
            if outermost.path == node.path || self.nested.contains_key(&Open::Path(node.path)) {
                Nesting::Recursive
            } else if outermost.region == node.region
                || self.nested.contains_key(&Open::Region(node.region))
            {
                Nesting::InOtherPath
            } else {
                Nesting::InOtherTag
            };
        self.node(site, key, nesting)
    }

    #[inline(always)]
    fn mark_open(&mut self, node: &'static Node) {
        if node.nesting == Nesting::Outermost {
            return node.open_name.set(Some(node));
        }
        self.stack.top().stamp = NO_STAMP;
        if node.nesting != Nesting::Recursive {
            self.nested.extend(Open::opened_by(node).map(|open| (open, ())));
        }
    }

    #[inline(always)]
    pub(super) fn push(
        &mut self,
        node: Option<&'static Node>,
        scope: Scope,
        untimed: bool,
    ) -> Option<CallId> {
        if self.stack.room().is_none() {
            // The short way fills any frame that there is, so none may lie ready past the limit.
            let depth: usize = self.stack.depth();
            self.stack.resize((2 * depth).max(32).min(self.recording.limits.depth).max(depth + 1));
        }
        let call: CallId = self.last_call.advance(untimed);
        self.stack.room()?.push(node, call, scope, self.stamp);
        Some(call)
    }

    /// Counts a call that is past a limit. The first gets a frame without a node, which sends all
    /// calls inside it here too.
    #[cold]
    fn count_only(
        &mut self,
        site: &'static Site,
        tag: Option<RegionId>,
        limit: Incident,
    ) -> Option<CallId> {
        let over_limit = Scope::inside(PathId::OVER_LIMIT);
        let key = Key::new(site, over_limit.under(PathId::OVER_LIMIT), tag);
        let mut node: &'static Node = self.node(site, key, Nesting::Outermost)?;
        if node.open_name.get().is_some() {
            node = self.node(site, key, Nesting::Recursive)?;
        }
        node.untimed.add(1);
        node.count(limit, &mut self.arena);
        (self.stack.top().scope != over_limit).then(|| self.push(None, over_limit, false))?
    }
}

impl Open {
    /// What a call that is not its name's outermost is the first to open.
    #[inline]
    pub(super) fn opened_by(node: &Node) -> impl Iterator<Item = Open> {
        let opened: usize = match node.nesting {
            Nesting::InOtherTag => 2,
            Nesting::InOtherPath => 1,
            Nesting::Outermost | Nesting::Recursive => 0,
        };
        [Open::Path(node.path), Open::Region(node.region)].into_iter().take(opened)
    }
}
