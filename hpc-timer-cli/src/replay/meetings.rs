//! The collectives of a replay: who has arrived, and when each rank may leave.

use super::machine::{Connection, Machine};
use crate::execution::{Collective, Dependence, Execution, NO_STEP};
use std::ops::Range;

/// A collective that some ranks have reached, and not all have left.
struct Meeting {
    dependence: Dependence,
    latency: f64,
    cost: f64,
    /// When each part arrived. Among the first `settled`, it is the latest arrival up to that part.
    arrivals: Vec<Option<f64>>,
    settled: usize,
    root_arrival: Option<f64>,
    /// How many arrivals and departures are still to come.
    remaining: usize,
}

pub struct Meetings<'a> {
    run: &'a Execution,
    machine: &'a Machine,
    /// For each group, whether it spans several nodes.
    is_spread: Vec<bool>,
    open: Vec<Option<Box<Meeting>>>,
}

impl<'a> Meetings<'a> {
    pub fn new(run: &'a Execution, machine: &'a Machine) -> Self {
        let node = |rank: &u32| {
            run.processes.binary_search_by_key(rank, |it| it.rank).ok().map(|it| machine.nodes[it])
        };
        let is_spread = run
            .groups
            .iter()
            .map(|group| group.iter().any(|it| node(it) != node(&group[0])))
            .collect();
        Self { run, machine, is_spread, open: run.collectives.iter().map(|_| None).collect() }
    }

    fn begin(&self, collective: &Collective) -> Box<Meeting> {
        let (machine, is_spread) = (self.machine, self.is_spread[collective.group as usize]);
        let Connection { latency, bandwidth } =
            if is_spread { machine.between } else { machine.inside };
        let (latencies, bytes) =
            machine.fans.length(collective, machine.buses.filter(|_| is_spread));
        let cost: f64 = latencies * latency + bytes / bandwidth;
        // Data that is too large to be sent eagerly holds its senders up too.
        let size: u64 = collective.sizes[0].most.min(collective.sizes[1].most);
        let is_large: bool = size as f64 >= machine.eager_limit;
        let parts = &collective.parts;
        Box::new(Meeting {
            dependence: if is_large { Dependence::AllOnAll } else { collective.dependence },
            latency: latency.min(cost),
            cost,
            arrivals: vec![None; parts.len()],
            settled: 0,
            root_arrival: None,
            remaining: parts.len() + parts.iter().filter(|it| it.end != NO_STEP).count(),
        })
    }

    /// Gives the parts that may now be able to leave.
    pub fn arrive(&mut self, (at, part): (usize, usize), time: f64) -> Range<usize> {
        let collective: &Collective = &self.run.collectives[at];
        if collective.is_empty() {
            return 0..0;
        }
        let mut meeting: Box<Meeting> =
            self.open[at].take().unwrap_or_else(|| self.begin(collective));
        let (before, count): (usize, usize) = (meeting.settled, meeting.arrivals.len());
        meeting.arrivals[part] = Some(time);
        while let Some(&Some(own)) = meeting.arrivals.get(meeting.settled) {
            let earlier: Option<f64> =
                meeting.settled.checked_sub(1).and_then(|it| meeting.arrivals[it]);
            meeting.arrivals[meeting.settled] = Some(earlier.map_or(own, |it| it.max(own)));
            meeting.settled += 1;
        }
        let freed: Range<usize> = match meeting.dependence {
            Dependence::AllOnRoot(root) if root == part => {
                meeting.root_arrival = Some(time);
                0..count
            }
            Dependence::AllOnAll if meeting.settled == count => 0..count,
            Dependence::RootOnAll(root) if meeting.settled == count => root..root + 1,
            Dependence::OnEarlier => before..meeting.settled,
            _ => 0..0,
        };
        meeting.remaining -= 1;
        self.open[at] = Some(meeting).filter(|it| it.remaining > 0);
        freed
    }

    /// The time at which a part that has waited since `since` leaves. `None` if it must wait for a rank
    /// that has not arrived.
    pub fn leave(&mut self, (at, part): (usize, usize), since: f64) -> Option<f64> {
        let collective: &Collective = &self.run.collectives[at];
        if collective.is_empty() {
            return Some(since);
        }
        let meeting: &mut Meeting = self.open[at].as_mut()?;
        let up_to = |part: usize| meeting.arrivals[..meeting.settled].get(part).copied().flatten();
        let ready: Option<f64> = match meeting.dependence {
            Dependence::AllOnRoot(root) if root != part && collective.parts[part].has_data => {
                Some(meeting.root_arrival?)
            }
            Dependence::RootOnAll(root) if root == part => Some(up_to(meeting.arrivals.len() - 1)?),
            Dependence::AllOnAll => Some(up_to(meeting.arrivals.len() - 1)?),
            Dependence::OnEarlier => Some(up_to(part)?),
            _ => None,
        };
        let is_blocking: bool = collective.parts[part].start == collective.parts[part].end;
        let soonest: f64 = since + if is_blocking { meeting.latency } else { 0.0 };
        let time: f64 = ready.map_or(soonest, |it| soonest.max(it + meeting.cost));
        meeting.remaining -= 1;
        self.open[at].take_if(|it| it.remaining == 0);
        Some(time)
    }

    /// A part that has not arrived at a collective which others wait in.
    pub fn absentee(&self, at: usize) -> Option<usize> {
        let meeting: &Meeting = self.open[at].as_ref()?;
        match meeting.dependence {
            Dependence::AllOnRoot(root) => Some(root),
            _ => meeting.arrivals.iter().position(Option::is_none),
        }
    }
}
