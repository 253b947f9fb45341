//! A recorder's side of the tree across threads: launching work, and joining a launch.

use super::key::Scope;
use super::launch::{Adopter, Parent, Ticket};
use super::lookup::QuickMap;
use super::node::{Node, Rare};
use super::stack::NO_STAMP;
use super::sync::Word;
use super::{CallId, Recorder};
use hpc_timer_data::aggregate::CallWork;
use hpc_timer_data::aggregate::Incident;
use hpc_timer_data::aggregate::PathId;
use hpc_timer_data::aggregate::WorkDeclarations;

#[derive(Default)]
pub(super) struct Attachments {
    pub(super) spare_slots: Vec<u16>,
    /// For each frame with a redirected scope, where its children go.
    pub(super) redirections: Vec<Parent>,
    /// This thread's open `parallel` calls, outermost first.
    adopting: Vec<Ticket>,
    /// The last launch joined in each slot, so that a thread counts once in each.
    joined: QuickMap<u32, Ticket>,
    /// The last answer of `Launches::adopter`, and what it was asked.
    adopter: (u64, Adopter),
}

impl Recorder {
    /// The innermost open call, as a parent for regions on any thread.
    pub(crate) fn context(&mut self) -> Parent {
        self.adopter().parent().unwrap_or_else(|| Parent {
            path: self.stack.top().scope.enclosing(),
            ticket: self.launch(),
            thread: self.buffer.thread,
        })
    }

    /// Who takes a region that begins now on this thread.
    #[inline(always)]
    pub(super) fn adopter(&mut self) -> Adopter {
        if !self.stack.is_empty() {
            return self.redirection().map_or(Adopter::Nobody, Adopter::One);
        }
        let adopters: u64 = self.recording.launches.adopters();
        if adopters != self.attachments.adopter.0 {
            self.attachments.adopter = (adopters, self.recording.launches.adopter(adopters));
        }
        self.attachments.adopter.1
    }

    /// After a change: if anyone may adopt, the next outermost call takes the general way.
    pub(super) fn forget_adopter(&mut self) {
        let bottom: &mut Scope = &mut self.stack.frames()[0].scope;
        let root = Scope::inside(bottom.enclosing());
        *bottom = if self.recording.launches.adopters() == 0 { root } else { root.redirected() };
    }

    /// Attaches the only open call, and lets the next ones take the short way to the same parent.
    #[inline(never)]
    pub(super) fn be_adopted(&mut self, node: &Node, parent: Parent) {
        self.buffer.adopter.release(Ticket::bits(parent.ticket));
        self.attach(node, parent);
        if node.pass.get() != 0 && !node.folded {
            let bottom: &mut Scope = &mut self.stack.frames()[0].scope;
            *bottom = bottom.adopted_by(parent.path);
        }
    }

    #[inline(always)]
    fn redirection(&mut self) -> Option<Parent> {
        self.attachments
            .redirections
            .last()
            .copied()
            .filter(|_| self.stack.top().scope.is_redirected())
    }

    pub(super) fn start_adopting(&mut self) {
        let Some(ticket) = self.launch() else { return };
        let outer: Option<Ticket> = self.attachments.adopting.last().copied();
        self.attachments.adopting.push(ticket);
        self.recording.launches.replace_adopter(outer, Some(ticket));
        self.recording.control.announce_change();
    }

    /// Makes the top frame a launch, if it is not one yet.
    fn launch(&mut self) -> Option<Ticket> {
        let path: Option<PathId> = self.redirection().map(|parent| parent.path);
        let (launches, frame) = (&self.recording.launches, self.stack.top());
        if frame.launch.is_none() && frame.call != CallId::NONE {
            let slot: u16 = self.attachments.spare_slots.pop().or_else(|| launches.take_slot())?;
            frame.launch =
                launches.open(slot, path.unwrap_or(frame.scope.enclosing()), self.buffer.thread);
            frame.stamp = NO_STAMP;
        }
        frame.launch
    }

    /// Attaches the top frame, whose node this is.
    #[inline(always)]
    pub(super) fn attach(&mut self, node: &Node, parent: Parent) {
        if node.pass.get() != parent.pass(self.stamp) || self.stamp == NO_STAMP {
            self.join(node, parent);
        }
    }

    #[inline(never)]
    fn join(&mut self, node: &Node, parent: Parent) {
        let (launches, rare) = (&self.recording.launches, node.rare(&mut self.arena));
        let crosses: bool = parent.thread != self.buffer.thread;
        rare.ticket.release(Ticket::bits(parent.ticket));
        rare.crossed.set(rare.crossed.get() | u64::from(crosses));
        let is_open: bool = parent.ticket.is_none_or(|ticket| launches.is_open(ticket));
        if let Some(ticket) = parent.ticket.filter(|_| crosses && is_open && !node.folded) {
            let is_new =
                self.attachments.joined.insert(ticket.slot().into(), ticket) != Some(ticket);
            rare.joined.set(rare.joined.get().max(launches.join(ticket, is_new.into())));
        }
        node.pass.set(if is_open { parent.pass(self.stamp) } else { 0 });
        if !is_open {
            self.stack.top().stamp = NO_STAMP;
        }
    }

    /// Follows the general way out of an attached call.
    #[inline]
    pub(super) fn check_parent_is_open(&mut self, node: &Node, ticks: u64) {
        let ticket = node.parent_ticket(&self.buffer);
        if ticket.is_some_and(|ticket| !self.recording.launches.is_open(ticket)) {
            node.count(Incident::OutlivedParent, &mut self.arena);
            node.rare(&mut self.arena).outlived_ticks.add(ticks);
        }
    }

    #[inline(never)]
    pub(super) fn close_launch(
        &mut self,
        node: Option<&Node>,
        ticket: Ticket,
        took_part: bool,
        work: &CallWork,
    ) {
        let (launches, adopting) = (&self.recording.launches, &mut self.attachments.adopting);
        let was_adopting: bool = adopting.pop_if(|innermost| *innermost == ticket).is_some();
        if was_adopting {
            launches.replace_adopter(Some(ticket), adopting.last().copied());
        }
        let joined: u64 = launches.close(ticket);
        if was_adopting || joined > 0 {
            // Any call that is still attached now takes the general way out, and is found.
            self.recording.control.announce_change();
        }
        self.attachments.spare_slots.push(ticket.slot());
        if let Some(node) = node.filter(|_| joined > 0 || took_part) {
            let seen: &Word = &node.rare(&mut self.arena).coverage;
            seen.set(seen.get() | WorkDeclarations::of(work).0);
        }
        if let Some(node) = node.or(self.stack.top().node) {
            let rare: &Rare = node.rare(&mut self.arena);
            rare.width.set(rare.width.get().max(joined + u64::from(took_part)));
        }
    }
}
