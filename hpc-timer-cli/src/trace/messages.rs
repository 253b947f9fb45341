//! Matches sends with receives. Between two ranks, on one communicator and with one tag, MPI pairs
//! them in the order in which they were posted.

use super::Job;
use super::sorter::{Sorted, Sorter};
use crate::output;
use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use hpc_timer_data::trace::read::{Communicator, WHOLE, What};
use hpc_timer_data::view::style::{Style, counted};
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct End {
    pub nanosecond: u64,
    /// The index of the trace in the job, and of the thread in that trace.
    pub place: [usize; 2],
    pub order: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Arrow {
    pub from: End,
    pub to: End,
    pub bytes: u64,
    pub tag: u64,
}

/// The matched messages, in the order in which they were sent.
pub type Arrows = Sorted<Arrow>;

/// A send or a receive. When both kinds are sorted, the nth send on a channel matches the nth
/// receive on it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Half {
    /// The communicator, the sender, the receiver and the tag.
    channel: [u32; 4],
    order: u64,
    end: End,
    bytes: u64,
    is_timed: u64,
}

/// For each pair of a sending and a receiving trace, the longest time by which a message seems to
/// arrive before it was sent.
#[derive(Default)]
struct Earliness(BTreeMap<[usize; 2], i128>);

impl Job {
    /// Returns the messages that lie wholly within the window, and notes on what was found. It also
    /// shifts the time axis of any rank whose clock makes a message arrive before it is sent.
    pub fn match_messages(&mut self) -> Result<(Arrows, Vec<String>)> {
        let (halves, mut earliness) = (self.halves()?, Earliness::default());
        let unmatched: u64 = pair_up(&halves, |arrow| {
            earliness.add(&arrow);
            Ok(())
        })?;
        let ranks: usize = self.traces.len();
        let shifts: Vec<u64> = earliness.causal_shifts(ranks).unwrap_or_else(|| vec![0; ranks]);
        self.origins.iter_mut().zip(&shifts).for_each(|(origin, &by)| *origin -= i128::from(by));

        let (mut arrows, mut early, [first, last]) = (Sorter::new(), 0, self.bounds());
        pair_up(&halves, |mut arrow| {
            for end in [&mut arrow.from, &mut arrow.to] {
                end.nanosecond = end.nanosecond.saturating_add(shifts[end.place[0]]);
            }
            let [sent, received] = [arrow.from.nanosecond, arrow.to.nanosecond];
            early += u64::from(received < sent);
            if [first, sent, received, last].is_sorted() { arrows.push(arrow) } else { Ok(()) }
        })?;
        Ok((arrows.sort()?, notes(unmatched, shifts.into_iter().max().unwrap_or(0), early)))
    }

    /// The sends, and the receives.
    fn halves(&self) -> Result<[Sorted<Half>; 2]> {
        let (mut sends, mut receives) = (Sorter::new(), Sorter::new());
        let mut known: HashMap<&Communicator, u32> = HashMap::new();
        let with_messages =
            || self.traces.iter().enumerate().filter(|it| !it.1.communicators.is_empty());
        let progress = output::progress("matching", with_messages().map(|it| it.1.blocks()).sum());
        for (at, trace) in with_messages() {
            let rank: u32 = trace.run.rank.unwrap_or(0);
            let numbers = trace.communicators.iter().map(|communicator| {
                let next = known.len() as u32;
                *known.entry(communicator).or_insert(next)
            });
            let numbers: Vec<u32> = numbers.collect();
            for (place, thread) in trace.threads.iter().enumerate() {
                let mut cursor = trace.events(thread, &WHOLE);
                while let Some(event) = cursor.next_event()? {
                    let (side, it, [from, to]) = match event.what {
                        What::Send(it) => (&mut sends, it, [rank, it.peer]),
                        What::Receive(it) => (&mut receives, it, [it.peer, rank]),
                        _ => continue,
                    };
                    let nanosecond: u64 = self.on_axis(at, trace.job_ns(event.tick));
                    side.push(Half {
                        channel: [numbers[it.communicator], from, to, it.tag],
                        order: it.order,
                        end: End { nanosecond, place: [at, place], order: it.order },
                        bytes: it.bytes,
                        is_timed: it.is_timed.into(),
                    })?;
                }
                progress.inc(cursor.blocks_read());
            }
        }
        Ok([sends.sort()?, receives.sort()?])
    }
}

/// Visits each message that is timed at both ends, and gives how many ends are left over.
fn pair_up(
    [sends, receives]: &[Sorted<Half>; 2],
    mut visit: impl FnMut(Arrow) -> Result<()>,
) -> Result<u64> {
    let mut unmatched = (sends.len() + receives.len()) as u64;
    let progress = output::progress("pairing", sends.len() as u64);
    let (mut sends, mut receives) = (sends.read()?, receives.read()?);
    for count in 1_u64.. {
        let Some(send) = sends.next_record()? else { break };
        while receives.next_if(|it| it.channel < send.channel)?.is_some() {}
        if let Some(receive) = receives.next_if(|it| it.channel == send.channel)? {
            unmatched -= 2;
            if send.is_timed != 0 && receive.is_timed != 0 {
                let tag: u64 = send.channel[3].into();
                visit(Arrow { from: send.end, to: receive.end, bytes: send.bytes, tag })?;
            }
        }
        if count.is_multiple_of(1 << 16) {
            progress.set_position(count);
        }
    }
    Ok(unmatched)
}

fn notes(unmatched: u64, moved_ns: u64, early: u64) -> Vec<String> {
    let [unmatched, early] = [unmatched, early].map(|it| (it > 0).then(|| counted(it, "message")));
    let moved: Option<String> = (moved_ns > 0).then(|| Style::default().time(moved_ns.into()));
    let notes = [
        unmatched.map(|it| format!("without a partner in the trace, and not drawn: {it}")),
        moved.map(|it| format!("ranks were moved by up to {it}, so that no message arrives before it is sent")),
        early.map(|it| format!("the ranks' clocks drift apart, and {it} would arrive before being sent; they are not drawn")),
    ];
    notes.into_iter().flatten().collect()
}

impl Earliness {
    fn add(&mut self, Arrow { from, to, .. }: &Arrow) {
        let most: &mut i128 = self.0.entry([from.place[0], to.place[0]]).or_insert(i128::MIN);
        *most = (i128::from(from.nanosecond) - i128::from(to.nanosecond)).max(*most);
    }

    /// The least time by which each rank must be delayed so that no message arrives early. `None`
    /// if no constant shifts can do that, as when clocks drift.
    fn causal_shifts(&self, ranks: usize) -> Option<Vec<u64>> {
        // Bellman and Ford's longest paths.
        let mut shifts: Vec<i128> = vec![0; ranks];
        for _ in 0..=ranks {
            let mut has_changed: bool = false;
            for (&[from, to], early) in &self.0 {
                has_changed |= shifts[from] + early > shifts[to];
                shifts[to] = shifts[to].max(shifts[from] + early);
            }
            if !has_changed {
                return shifts.into_iter().map(|shift| shift.try_into().ok()).collect();
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn end(rank: usize, nanosecond: u64) -> End {
        End { place: [rank, 0], nanosecond, order: 0 }
    }

    fn shifts(messages: &[[(usize, u64); 2]], ranks: usize) -> Option<Vec<u64>> {
        let mut earliness = Earliness::default();
        for [from, to] in messages.iter().map(|it| it.map(|(rank, time)| end(rank, time))) {
            earliness.add(&Arrow { from, to, bytes: 0, tag: 0 });
        }
        earliness.causal_shifts(ranks)
    }

    #[test]
    fn ranks_move_as_little_as_their_messages_need() {
        let chain = [[(2, 500), (1, 400)], [(1, 600), (0, 570)], [(0, 0), (2, 900)]];
        assert_eq!(shifts(&chain, 4), Some(vec![130, 100, 0, 0]));
        let drifting = [[(0, 500), (1, 400)], [(1, 900), (0, 950)]];
        assert_eq!(shifts(&drifting, 2), None);
    }

    #[test]
    fn ends_without_partners_leave_other_channels_in_step() {
        // Each is a tag, and an order that also serves as the time. Those at 0 are not timed.
        let side = |halves: &[(u32, u64)]| {
            let mut sorter = Sorter::new();
            for &(tag, order) in halves {
                let (channel, end) = ([0, 0, 1, tag], end(0, order));
                sorter.push(Half { channel, order, end, bytes: 0, is_timed: order }).unwrap();
            }
            sorter.sort().unwrap()
        };
        let sends = side(&[(2, 5), (2, 1), (2, 6), (3, 7), (5, 0), (5, 8)]);
        let receives = side(&[(1, 11), (2, 13), (2, 12), (4, 14), (5, 15), (5, 16), (6, 17)]);
        let mut pairs = Vec::new();
        let unmatched = pair_up(&[sends, receives], |it| {
            pairs.push((it.tag, it.from.nanosecond, it.to.nanosecond));
            Ok(())
        });
        assert_eq!((pairs, unmatched.unwrap()), (vec![(2, 1, 12), (2, 5, 13), (5, 8, 16)], 5));
    }
}
