//! Pairs each send with its receive, one rank at a time. Between two ranks, on one communicator and
//! with one tag, MPI pairs them in the order in which they were posted.
//!
//! The lower rank's end of a message makes its record, and waits in a list for the higher rank's.

use super::message::Message;
use super::reliability::{Reliability, Stray};
use super::steps::{NO_STEP, Step, Steps};
use hpc_timer_data::trace::mpi::SendMode;
use std::collections::HashMap;

/// A probe sorts before the receive that has its place in the order, which gets its message.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Send,
    Probe,
    Receive,
}

/// One rank's end of a message.
#[derive(Clone, Copy)]
pub struct End {
    pub side: Side,
    pub peer: u32,
    /// The communicator's number in the whole job.
    pub communicator: u32,
    pub tag: u32,
    pub order: u64,
    /// The calls that began and completed it. Both are `NO_STEP` if it was paused or filtered out.
    pub calls: [Step; 2],
    pub bytes: u64,
    pub mode: SendMode,
}

/// The messages that match in order, as one of their two ranks sees them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Channel {
    lower_rank: u32,
    is_from_lower: bool,
    communicator: u32,
    tag: u32,
}

#[derive(Default)]
pub struct Matcher {
    messages: Vec<Message>,
    probes: Vec<(Step, u32)>,
    /// For each rank, the messages that lack its end, in order of their channels.
    waiting: HashMap<u32, Vec<(Channel, u32)>>,
    /// How many of `messages` will never have their second end.
    halves: usize,
}

impl Matcher {
    /// Takes all of one rank's ends. The ranks must come in rising order.
    pub fn add(&mut self, rank: u32, mut ends: Vec<End>, reliability: &mut Reliability) {
        let channel = |end: &End| Channel {
            lower_rank: rank.min(end.peer),
            is_from_lower: end.peer == rank || (end.side == Side::Send) == (rank < end.peer),
            communicator: end.communicator,
            tag: end.tag,
        };
        // Of a message to the rank itself, the send comes first.
        let is_second = |end: &End| end.peer < rank || (end.peer == rank && end.side != Side::Send);
        ends.sort_unstable_by_key(|end| {
            (is_second(end), channel(end), end.peer, end.order, end.side)
        });
        let (first, second) = ends.split_at(ends.partition_point(|end| !is_second(end)));

        for on_channel in first.chunk_by(|a, b| (channel(a), a.peer) == (channel(b), b.peer)) {
            let mut list = self.waiting.remove(&on_channel[0].peer).unwrap_or_default();
            for with_probes in on_channel.split_inclusive(|end| end.side != Side::Probe) {
                let [.., end] = with_probes else { continue };
                if end.side != Side::Probe {
                    list.push((channel(end), self.messages.len() as u32));
                    self.messages.push(Message::BLANK);
                    self.fill(self.messages.len() as u32 - 1, with_probes);
                }
            }
            self.waiting.insert(on_channel[0].peer, list);
        }

        let mut waiting = self.waiting.remove(&rank).unwrap_or_default().into_iter().peekable();
        for on_channel in second.chunk_by(|a, b| channel(a) == channel(b)) {
            let own: Channel = channel(&on_channel[0]);
            while let Some(stray) = waiting.next_if(|it| it.0 < own) {
                self.give_up(rank, stray, reliability);
            }
            for with_probes in on_channel.split_inclusive(|end| end.side != Side::Probe) {
                let Some(end) = with_probes.last().filter(|it| it.side != Side::Probe) else {
                    continue;
                };
                match waiting.next_if(|it| it.0 == own) {
                    Some((_, message)) => self.fill(message, with_probes),
                    None => reliability.add_stray(Stray {
                        is_send: end.side == Side::Send,
                        rank,
                        peer: end.peer,
                        tag: end.tag,
                    }),
                }
            }
        }
        waiting.for_each(|stray| self.give_up(rank, stray, reliability));
    }

    /// `ends` has one send, or one receive after the probes that found its message.
    fn fill(&mut self, at: u32, ends: &[End]) {
        let message: &mut Message = &mut self.messages[at as usize];
        for end in ends {
            match end.side {
                Side::Send => {
                    [message.send, message.sent] = end.calls;
                    message.set_size_and_mode(end.bytes, end.mode);
                }
                Side::Probe => self.probes.push((end.calls[1], at)),
                Side::Receive => [message.post, message.received] = end.calls,
            }
        }
    }

    fn give_up(&mut self, peer: u32, (channel, _): (Channel, u32), reliability: &mut Reliability) {
        let Channel { lower_rank: rank, is_from_lower: is_send, tag, .. } = channel;
        reliability.add_stray(Stray { is_send, rank, peer, tag });
        self.halves += 1;
    }

    /// Gives the whole messages, and the probes that found them. `length` is the run's.
    pub fn finish(
        mut self,
        steps: &Steps,
        length: u64,
        reliability: &mut Reliability,
    ) -> (Vec<Message>, Vec<(Step, u32)>) {
        let mut absent: Vec<(u32, Vec<(Channel, u32)>)> = self.waiting.drain().collect();
        absent.sort_unstable_by_key(|it| it.0);
        for (rank, strays) in absent {
            strays.into_iter().for_each(|stray| self.give_up(rank, stray, reliability));
        }
        let Self { messages, mut probes, halves, .. } = self;
        let whole =
            || (0..).zip(&messages).filter(|(_, it)| it.send != NO_STEP && it.received != NO_STEP);
        // In order of time, a pass over the messages finds their calls in the processor's cache.
        let coarse_time =
            |it: &Message| (steps.begin(it.send) / (length / u64::from(u32::MAX) + 1)) as u32;
        let mut order: Vec<(u32, u32)> = whole().map(|(at, it)| (coarse_time(it), at)).collect();
        order.sort_unstable();
        reliability.untimed_messages = (messages.len() - order.len() - halves) as u64;
        if !probes.is_empty() {
            let mut places: Vec<u32> = vec![u32::MAX; messages.len()];
            (0..).zip(&order).for_each(|(new, &(_, old))| places[old as usize] = new);
            probes.iter_mut().for_each(|(_, message)| *message = places[*message as usize]);
            probes.retain(|&(step, message)| step != NO_STEP && message != u32::MAX);
        }
        (order.into_iter().map(|(_, at)| messages[at as usize]).collect(), probes)
    }
}
