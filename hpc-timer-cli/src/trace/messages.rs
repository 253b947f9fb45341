//! Matches sends with receives. Between two ranks, on one communicator and with one tag, MPI pairs
//! them in the order in which they were posted.

use super::Job;
use crate::output;
use anyhow::Result;
use hpc_timer::__tools::style::{Style, counted};
use hpc_timer::__tools::trace::{Communicator, WHOLE, What};
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Copy)]
pub struct End {
    /// As in `Track::place`.
    pub place: [usize; 2],
    pub nanosecond: u64,
    pub order: u64,
    is_timed: bool,
}

pub struct Arrow {
    pub from: End,
    pub to: End,
    pub bytes: u64,
    pub tag: u32,
}

/// The communicator, the sender, the receiver and the tag.
type Channel<'a> = (&'a Communicator, u32, u32, u32);

impl Job {
    /// Those that lie wholly within the window, by when they were sent. It also moves any rank whose
    /// clock makes a message arrive before it is sent, and gives notes on what it found.
    pub fn match_messages(&mut self) -> Result<(Vec<Arrow>, Vec<String>)> {
        let (mut arrows, unmatched) = self.pair_up()?;
        let mut notes: Vec<String> = Vec::new();
        if unmatched > 0 {
            notes.push(format!(
                "without a partner in the trace, and not drawn: {}",
                counted(unmatched, "message")
            ));
        }
        if let Some(shifts) = causal_shifts(&arrows, self.traces.len()) {
            self.origins
                .iter_mut()
                .zip(&shifts)
                .for_each(|(origin, shift)| *origin -= i128::from(*shift));
            for end in arrows.iter_mut().flat_map(|arrow| [&mut arrow.from, &mut arrow.to]) {
                end.nanosecond = end.nanosecond.saturating_add(shifts[end.place[0]]);
            }
            notes.extend(shifts.into_iter().max().filter(|&most| most > 0).map(|most| {
                let most: String = Style::default().time(most.into());
                format!(
                    "ranks were moved by up to {most}, so that no message arrives before it is sent"
                )
            }));
        }
        if let early @ 1.. =
            arrows.extract_if(.., |it| it.to.nanosecond < it.from.nanosecond).count()
        {
            let early: String = counted(early as u64, "message");
            notes.push(format!("the ranks' clocks drift apart, and {early} would arrive before being sent; they are not drawn"));
        }
        let [first, last] = self.bounds();
        arrows.retain(|it| first <= it.from.nanosecond && it.to.nanosecond <= last);
        arrows.sort_by_key(|it| (it.from.nanosecond, it.from.place, it.from.order));
        Ok((arrows, notes))
    }

    /// Also gives how many ends are left over.
    fn pair_up(&self) -> Result<(Vec<Arrow>, u64)> {
        let mut channels: HashMap<Channel<'_>, [Vec<(End, u64)>; 2]> = HashMap::new();
        let with_messages =
            || self.traces.iter().enumerate().filter(|it| !it.1.communicators.is_empty());
        let progress = output::progress("matching", with_messages().map(|it| it.1.blocks()).sum());
        for (at, trace) in with_messages() {
            let rank: u32 = trace.run.rank.unwrap_or(0);
            for (place, thread) in trace.threads.iter().enumerate() {
                let mut cursor = trace.events(thread, &WHOLE);
                while let Some(event) = cursor.next_event()? {
                    let (side, it, [from, to]) = match event.what {
                        What::Send(it) => (0, it, [rank, it.peer]),
                        What::Receive(it) => (1, it, [it.peer, rank]),
                        _ => continue,
                    };
                    let nanosecond: u64 = self.on_axis(at, trace.job_ns(event.tick));
                    let end = End {
                        place: [at, place],
                        nanosecond,
                        order: it.order,
                        is_timed: it.is_timed,
                    };
                    let channel: Channel<'_> =
                        (&trace.communicators[it.communicator], from, to, it.tag);
                    channels.entry(channel).or_default()[side].push((end, it.bytes));
                }
                progress.inc(cursor.blocks_read());
            }
        }
        let (mut arrows, mut unmatched) = (Vec::new(), 0);
        for ((.., tag), mut sides) in channels {
            sides.iter_mut().for_each(|ends| ends.sort_by_key(|(end, _)| end.order));
            let [sends, receives] = sides;
            unmatched += sends.len().abs_diff(receives.len()) as u64;
            let pairs = sends.into_iter().zip(receives).map(|((from, bytes), (to, _))| Arrow {
                from,
                to,
                bytes,
                tag,
            });
            arrows.extend(pairs.filter(|it| it.from.is_timed && it.to.is_timed));
        }
        Ok((arrows, unmatched))
    }
}

/// The least that each rank must be moved on. `None` if no constant shifts will do.
fn causal_shifts(arrows: &[Arrow], ranks: usize) -> Option<Vec<u64>> {
    let mut earliness: BTreeMap<[usize; 2], i128> = BTreeMap::new();
    for Arrow { from, to, .. } in arrows {
        let most: &mut i128 = earliness.entry([from.place[0], to.place[0]]).or_insert(i128::MIN);
        *most = (i128::from(from.nanosecond) - i128::from(to.nanosecond)).max(*most);
    }
    // Bellman and Ford's longest paths.
    let mut shifts: Vec<i128> = vec![0; ranks];
    for _ in 0..=ranks {
        let mut has_changed: bool = false;
        for (&[from, to], early) in &earliness {
            has_changed |= shifts[from] + early > shifts[to];
            shifts[to] = shifts[to].max(shifts[from] + early);
        }
        if !has_changed {
            return shifts.into_iter().map(|shift| shift.try_into().ok()).collect();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arrow((from, sent): (usize, u64), (to, received): (usize, u64)) -> Arrow {
        let end = |rank, nanosecond| End { place: [rank, 0], nanosecond, order: 0, is_timed: true };
        Arrow { from: end(from, sent), to: end(to, received), bytes: 0, tag: 0 }
    }

    #[test]
    fn ranks_move_as_little_as_their_messages_need() {
        let chain = [arrow((2, 500), (1, 400)), arrow((1, 600), (0, 570)), arrow((0, 0), (2, 900))];
        assert_eq!(causal_shifts(&chain, 4), Some(vec![130, 100, 0, 0]));
        let drifting = [arrow((0, 500), (1, 400)), arrow((1, 900), (0, 950))];
        assert_eq!(causal_shifts(&drifting, 2), None);
    }
}
