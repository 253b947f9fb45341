//! Collects one rank's MPI events, and joins the start of each request to its end, which may be on
//! another thread.

use super::collectives::Arrival;
use super::matching::{End, Side};
use super::steps::{NO_STEP, Step};
use hpc_timer_data::trace::mpi::{MpiCall, MpiKind};
use hpc_timer_data::trace::read::What;

/// The requests' starts or ends, each with its call. Cancelling is an end that has `NO_STEP`.
type Calls = Vec<(u64, Step)>;

pub struct Requests {
    /// The number in the whole job of each of the trace's communicators.
    communicators: Vec<u32>,
    /// How many collectives each has had, for a trace that does not count them.
    counts: Vec<u64>,
    ends: Vec<End>,
    arrivals: Vec<Arrival>,
    /// The requests of the non-blocking collectives, with their places in `arrivals`.
    started: Vec<(u64, usize)>,
    others: Calls,
}

impl Requests {
    pub fn new(communicators: Vec<u32>) -> Self {
        let counts: Vec<u64> = vec![0; communicators.len()];
        let (ends, arrivals, started, others) = Default::default();
        Self { communicators, counts, ends, arrivals, started, others }
    }

    /// `within` is the MPI call that the event is in. There is none if that was paused or filtered out.
    pub fn add(&mut self, what: What, within: Option<(Step, MpiCall)>) {
        match (what, within) {
            (What::Send(it) | What::Receive(it) | What::Probe(it), _) => {
                let (side, calls): (Side, [Step; 2]) = match (what, within.filter(|_| it.is_timed))
                {
                    (What::Send(_), Some((step, call))) if call.is_blocking => {
                        (Side::Send, [step; 2])
                    }
                    (What::Send(_), Some((step, _))) => (Side::Send, [step, NO_STEP]),
                    (What::Send(_), None) => (Side::Send, [NO_STEP; 2]),
                    (What::Probe(_), call) => (Side::Probe, [call.map_or(NO_STEP, |it| it.0); 2]),
                    (_, Some((step, call))) if call.kind == MpiKind::Completion => {
                        (Side::Receive, [NO_STEP, step])
                    }
                    (_, call) => (Side::Receive, [call.map_or(NO_STEP, |it| it.0); 2]),
                };
                let communicator: u32 = self.communicators[it.communicator];
                let (peer, tag, order, bytes, mode) =
                    (it.peer, it.tag, it.order, it.bytes, it.mode);
                self.ends.push(End { side, peer, communicator, tag, order, calls, bytes, mode });
            }
            (
                What::Collective { communicator, root, bytes, sizes, request, sequence },
                Some((step, call)),
            ) => {
                let sequence: u64 = sequence.unwrap_or(self.counts[communicator]);
                self.counts[communicator] += 1;
                // The trace does not say who a rank's neighbours are.
                if call.kind != MpiKind::Neighbourhood {
                    self.started.extend(request.map(|it| (it, self.arrivals.len())));
                    self.arrivals.push(Arrival {
                        communicator: self.communicators[communicator],
                        sequence,
                        operation: call.operation.unwrap_or_default(),
                        root,
                        calls: [step, if call.is_blocking { step } else { NO_STEP }],
                        sizes: sizes.unwrap_or([bytes; 2]),
                    });
                }
            }
            (What::RequestEnd { request, is_cancelled: true }, _) => {
                self.others.push((request, NO_STEP))
            }
            // Freeing a request ends it too, but does not wait for it.
            (What::RequestEnd { .. }, Some((_, call))) if call.kind != MpiKind::Completion => {}
            (
                What::ReceiveRequest { request }
                | What::RequestEnd { request, .. }
                | What::CollectiveEnd { request, .. },
                Some((step, _)),
            ) => self.others.push((request, step)),
            _ => {}
        }
    }

    pub fn finish(self) -> (Vec<End>, Vec<Arrival>) {
        let Self { mut ends, mut arrivals, started, mut others, .. } = self;
        others.sort_unstable();
        let other = |request: u64| {
            let at: usize = others.partition_point(|it| it.0 < request);
            others.get(at).filter(|it| it.0 == request).map(|it| it.1)
        };
        ends.retain_mut(|end| {
            match (end.side, end.calls) {
                (Side::Send, [_, NO_STEP]) => match other(end.order) {
                    Some(NO_STEP) => return false,
                    found => end.calls[1] = found.unwrap_or(NO_STEP),
                },
                (Side::Receive, [NO_STEP, _]) => end.calls[0] = other(end.order).unwrap_or(NO_STEP),
                _ => {}
            }
            true
        });
        for (request, at) in started {
            arrivals[at].calls[1] = other(request).unwrap_or(NO_STEP);
        }
        (ends, arrivals)
    }
}
