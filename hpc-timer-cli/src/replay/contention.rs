//! Transfers that share links and buses. One holds a link out of its node, a link into the other, and a
//! bus, and begins when it can have all three.

use super::machine::Machine;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Transfer {
    /// The call that sent it. Transfers that are ready at the same time begin in this order.
    order: u32,
    message: u32,
    /// Places in `Contention::resources`.
    needs: [u32; 3],
    duration_bits: u64,
}

/// At the same time, an end comes first, since it frees what a start needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Ends,
    IsReady,
}

#[derive(Clone)]
struct Resource {
    free: u32,
    /// The transfers that last found this one busy.
    queue: VecDeque<Transfer>,
}

pub struct Contention {
    /// The buses, and then each node's links out and its links in.
    resources: Vec<Resource>,
    is_half_duplex: bool,
    /// The bits of a time that is not negative sort as the time does.
    changes: BinaryHeap<Reverse<(u64, Change, Transfer)>>,
}

impl Contention {
    /// `None` if no transfer can hold another up.
    pub fn new(machine: &Machine) -> Option<Self> {
        machine.links.or(machine.buses).filter(|_| machine.between.bandwidth.is_finite())?;
        let resource = |count: Option<u32>| Resource {
            free: count.unwrap_or(u32::MAX),
            queue: VecDeque::new(),
        };
        let mut resources: Vec<Resource> =
            vec![resource(machine.links); 1 + 2 * machine.node_count()];
        resources[0] = resource(machine.buses);
        Some(Self { resources, is_half_duplex: machine.is_half_duplex, changes: BinaryHeap::new() })
    }

    /// The two nodes must differ.
    pub fn request(
        &mut self,
        [order, message]: [u32; 2],
        [from, to]: [u32; 2],
        ready: f64,
        duration: f64,
    ) {
        let needs: [u32; 3] = [1 + 2 * from, 1 + 2 * to + u32::from(!self.is_half_duplex), 0];
        let transfer = Transfer { order, message, needs, duration_bits: duration.to_bits() };
        self.changes.push(Reverse((ready.to_bits(), Change::IsReady, transfer)));
    }

    /// Goes on until a message arrives, and gives it with that time. No later request may be for an
    /// earlier time than that.
    pub fn next_arrival(&mut self) -> Option<(usize, f64)> {
        loop {
            let Reverse((time_bits, change, transfer)) = self.changes.pop()?;
            let now = f64::from_bits(time_bits);
            if change == Change::IsReady {
                self.begin_or_queue(transfer, now);
                continue;
            }
            transfer.needs.iter().for_each(|&it| self.resources[it as usize].free += 1);
            for freed in transfer.needs.map(|it| it as usize) {
                while self.resources[freed].free > 0
                    && let Some(next) = self.resources[freed].queue.pop_front()
                {
                    self.begin_or_queue(next, now);
                }
            }
            return Some((transfer.message as usize, now));
        }
    }

    fn begin_or_queue(&mut self, transfer: Transfer, now: f64) {
        if let Some(&busy) =
            transfer.needs.iter().find(|&&it| self.resources[it as usize].free == 0)
        {
            return self.resources[busy as usize].queue.push_back(transfer);
        }
        transfer.needs.iter().for_each(|&it| self.resources[it as usize].free -= 1);
        let end: f64 = now + f64::from_bits(transfer.duration_bits);
        self.changes.push(Reverse((end.to_bits(), Change::Ends, transfer)));
    }
}
