//! A recorder's side of the tree across threads: launching work, and joining a launch.

use super::Recorder;
use super::launch::{Adopter, Parent, Ticket};
use super::lookup::QuickMap;
use super::node::{Incident, Node, Rare};
use super::recorder::Frame;

#[derive(Default)]
pub(super) struct Attachments {
    pub(super) spare_slots: Vec<u16>,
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
            path: self.frames[self.depth].path,
            ticket: self.launch(),
            thread: self.buffer.thread,
        })
    }

    /// Who takes a region that begins now on this thread.
    #[inline(always)]
    pub(super) fn adopter(&mut self) -> Adopter {
        if self.depth > 0 {
            return Adopter::Nobody;
        }
        let adopters: u64 = self.recording.launches.adopters();
        if adopters != self.attachments.adopter.0 {
            self.attachments.adopter = (adopters, self.recording.launches.adopter(adopters));
        }
        self.attachments.adopter.1
    }

    pub(super) fn start_adopting(&mut self) {
        let Some(ticket) = self.launch() else { return };
        let outer: Option<Ticket> = self.attachments.adopting.last().copied();
        self.attachments.adopting.push(ticket);
        self.recording.launches.replace_adopter(outer, Some(ticket));
    }

    /// Makes the top frame a launch, if it is not one yet.
    fn launch(&mut self) -> Option<Ticket> {
        let (launches, frame) = (&self.recording.launches, &mut self.frames[self.depth]);
        if frame.launch.is_none() && frame.node.is_some() {
            let slot: u16 = self.attachments.spare_slots.pop().or_else(|| launches.take_slot())?;
            frame.launch = launches.open(slot, frame.path, self.buffer.thread);
            frame.plain = false;
        }
        frame.launch
    }

    /// Attaches the top frame, whose node this is.
    #[inline(always)]
    pub(super) fn attach(&mut self, node: &Node, parent: Parent) {
        let frame: &mut Frame = &mut self.frames[self.depth];
        (frame.parent, frame.plain) = (parent.ticket, false);
        let rare: &Rare = node.rare(&mut self.arena);
        let known: bool =
            rare.ticket.get() == Ticket::bits(parent.ticket) && rare.joined.get() != 0;
        if !known {
            self.join(rare, parent);
        }
    }

    #[inline(never)]
    fn join(&mut self, rare: &Rare, parent: Parent) {
        rare.ticket.release(Ticket::bits(parent.ticket));
        if parent.thread == self.buffer.thread {
            return;
        }
        rare.crossed.set(1);
        if let Some(ticket) = parent.ticket.filter(|&it| self.recording.launches.is_open(it)) {
            let is_new =
                self.attachments.joined.insert(ticket.slot().into(), ticket) != Some(ticket);
            let joined: u64 = self.recording.launches.join(ticket, is_new.into());
            rare.joined.set(rare.joined.get().max(joined));
        }
    }

    /// Ends what a frame, just popped, had to do with other threads.
    #[inline(always)]
    pub(super) fn detach(&mut self, node: &Node, frame: &Frame, ticks: u64) {
        if frame.parent.is_some_and(|ticket| !self.recording.launches.is_open(ticket)) {
            node.count(Incident::OutlivedParent, &mut self.arena);
            node.rare(&mut self.arena).outlived_ticks.add(ticks);
        }
        if let Some(ticket) = frame.launch {
            self.close_launch(node, ticket, self.last_call != frame.call);
        }
    }

    #[inline(never)]
    fn close_launch(&mut self, node: &Node, ticket: Ticket, took_part: bool) {
        let (launches, adopting) = (&self.recording.launches, &mut self.attachments.adopting);
        if adopting.pop_if(|innermost| *innermost == ticket).is_some() {
            launches.replace_adopter(Some(ticket), adopting.last().copied());
        }
        let width: u64 = launches.close(ticket) + u64::from(took_part);
        self.attachments.spare_slots.push(ticket.slot());
        let rare: &Rare = node.rare(&mut self.arena);
        rare.width.set(rare.width.get().max(width));
    }
}
