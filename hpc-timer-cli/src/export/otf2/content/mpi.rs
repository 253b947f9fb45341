//! OTF2's records of messages, collectives and their requests.
//!
//! A reader looks for a request on the location where it completes. The trace may not have it there:
//! the window or the filter may have left its start out, or another thread may have started it. So
//! no completion is written without a request before it on the same location.

use super::Content;
use crate::export::otf2::library::{Events, UNDEFINED};
use crate::trace::messages::{Arrows, End};
use crate::trace::sorter::{Reader, Sorted, Sorter};
use crate::trace::timeline::Track;
use anyhow::Result;
use hpc_timer_data::trace::mpi::operation::NAMES as COLLECTIVES;
use hpc_timer_data::trace::read::{Communicator, Message, What};
use std::collections::HashSet;

/// Requests that never complete on their own thread would otherwise fill the memory.
const MOST_OPEN_REQUESTS: usize = 1 << 20;

/// The ends of the messages that are drawn, each by `key`, as the tracks come to them.
pub(super) struct Drawn<'a> {
    ahead: Reader<'a, [u64; 4]>,
    /// The ends that are due at the current nanosecond, within which they may come in any order.
    due: HashSet<[u64; 4]>,
}

fn key(End { place: [trace, thread], nanosecond, order }: End) -> [u64; 4] {
    [trace as u64, thread as u64, nanosecond, order]
}

impl<'a> Drawn<'a> {
    pub(super) fn new(ends: &'a Sorted<[u64; 4]>) -> Result<Self> {
        Ok(Self { ahead: ends.read()?, due: HashSet::new() })
    }

    fn has(&mut self, end: End) -> Result<bool> {
        while let Some(due) = self.ahead.next_if(|it| it[..3] <= key(end)[..3])? {
            self.due.insert(due);
        }
        Ok(self.due.remove(&key(end)))
    }
}

pub(super) fn ends_by_track(arrows: &Arrows) -> Result<Sorted<[u64; 4]>> {
    let (mut arrows, mut ends) = (arrows.read()?, Sorter::new());
    while let Some(arrow) = arrows.next_record()? {
        [arrow.from, arrow.to].into_iter().try_for_each(|end| ends.push(key(end)))?;
    }
    ends.sort()
}

/// One thread, as its events are written.
pub(super) struct Location<'a> {
    events: &'a Events<'a>,
    /// The index of the trace in the job, and of the thread in that trace.
    place: [usize; 2],
    /// The time of the event before this one.
    pub(super) earlier: u64,
    /// The requests that have been written, and have not completed.
    open_requests: HashSet<u64>,
}

impl<'a> Location<'a> {
    pub(super) fn new(track: &Track<'_>, events: &'a Events<'a>) -> Self {
        Self { events, place: track.place, earlier: 0, open_requests: HashSet::new() }
    }

    /// Gives false if there is no room for the request, which must then not be written.
    fn open(&mut self, request: u64) -> bool {
        self.open_requests.len() < MOST_OPEN_REQUESTS && self.open_requests.insert(request)
    }

    /// Gives whether the request was written on this location.
    fn close(&mut self, request: u64) -> bool {
        self.open_requests.remove(&request)
    }
}

impl<'a> Content<'a> {
    /// `call` is the innermost open region.
    pub(super) fn write_mpi(
        &mut self,
        location: &mut Location<'_>,
        time: u64,
        what: What,
        call: Option<usize>,
    ) -> Result<()> {
        let events: &Events<'_> = location.events;
        match what {
            What::Send(message) => self.write_send(location, time, message),
            What::Receive(message) => self.write_receive(location, time, message),
            What::ReceiveRequest { request } if location.open(request) => {
                events.request_receive(time, request)
            }
            What::RequestEnd { request, is_cancelled } if location.close(request) => {
                match is_cancelled {
                    true => events.cancel(time, request),
                    false => events.complete_send(time, request),
                }
            }
            What::Collective { request: Some(request), .. } if location.open(request) => {
                events.request_collective(time, request)
            }
            What::Collective { communicator, root, bytes, sizes, request: None, .. } => {
                // OTF2 has no neighbourhood collectives, so each has the number of its namesake.
                let operation: Option<u8> =
                    call.and_then(|it| self.timeline.mpi_calls[it]?.operation);
                let Some(kind) = operation.filter(|&it| usize::from(it) < COLLECTIVES.len()) else {
                    return Ok(());
                };
                let (comm, root) = self.rank_in(location, communicator, root);
                let sizes: [u64; 2] = sizes.unwrap_or_else(|| sizes_from_share(kind, bytes));
                events.begin_collective(location.earlier)?;
                events.end_collective(time, kind, comm, root, sizes)
            }
            What::CollectiveEnd { request, operation, communicator, root, sizes }
                if usize::from(operation) < COLLECTIVES.len() =>
            {
                if !location.close(request) {
                    events.request_collective(time, request)?;
                }
                let (comm, root) = self.rank_in(location, communicator, root);
                events.complete_collective(time, operation, comm, root, sizes, request)
            }
            _ => Ok(()),
        }
    }

    fn write_send(
        &mut self,
        location: &mut Location<'_>,
        time: u64,
        message: Message,
    ) -> Result<()> {
        let Message { peer, tag, communicator, bytes, order, has_request, .. } = message;
        if !self.drawn.has(End { place: location.place, nanosecond: time, order })? {
            return Ok(());
        }
        let (comm, peer) = self.rank_in(location, communicator, Some(peer));
        match has_request && location.open(order) {
            true => location.events.request_send(time, peer, comm, tag, bytes, order),
            false => location.events.send(time, peer, comm, tag, bytes),
        }
    }

    fn write_receive(
        &mut self,
        location: &mut Location<'_>,
        time: u64,
        message: Message,
    ) -> Result<()> {
        let Message { peer, tag, communicator, bytes, order, has_request, .. } = message;
        let is_requested: bool = has_request && location.close(order);
        if !self.drawn.has(End { place: location.place, nanosecond: time, order })? {
            return Ok(());
        }
        let (comm, peer) = self.rank_in(location, communicator, Some(peer));
        match is_requested {
            true => location.events.complete_receive(time, peer, comm, tag, bytes, order),
            false => location.events.receive(time, peer, comm, tag, bytes),
        }
    }

    /// The communicator's number, and the rank in it of a world rank. Ranks without a trace are left out.
    fn rank_in(
        &mut self,
        location: &Location<'_>,
        communicator: usize,
        world_rank: Option<u32>,
    ) -> (u32, u32) {
        let communicator: &'a Communicator =
            &self.timeline.job.traces[location.place[0]].communicators[communicator];
        let number: u32 = self.communicators.of(communicator);
        if number as usize == self.members.len() {
            let traces = &self.timeline.job.traces;
            let place = |rank: u32| traces.partition_point(|it| it.run.rank < Some(rank));
            let stretch = |&[first, last]: &[u32; 2]| place(first)..place(last.saturating_add(1));
            let places: Vec<usize> = communicator.members.iter().flat_map(stretch).collect();
            let ranks = places.iter().filter_map(|&at| traces[at].run.rank).zip(0..).collect();
            self.members.push((places.into_iter().map(|at| at as u64).collect(), ranks));
        }
        (
            number,
            world_rank
                .and_then(|it| self.members[number as usize].1.get(&it).copied())
                .unwrap_or(UNDEFINED),
        )
    }
}

/// The bytes sent and received, as far as they are known from a trace that has only the rank's share.
fn sizes_from_share(kind: u8, share: u64) -> [u64; 2] {
    match COLLECTIVES[usize::from(kind)] {
        "bcast" | "scatter" | "scatterv" | "reduce_scatter" | "reduce_scatter_block" => [0, share],
        "allreduce" | "scan" | "alltoall" => [share, share],
        _ => [share, 0],
    }
}
