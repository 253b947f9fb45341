//! Makes events of the fields of marks and of MPI's calls.

use super::event::{Message, What};
use super::file::Trace;
use crate::trace::events::code;
use crate::trace::mpi::SendMode;

/// The float that a field holds.
pub(super) fn float(field: u64) -> f64 {
    f64::from_bits(field.reverse_bits())
}

/// `None` if the fields make no sense. Further fields, which a later release may add, are passed over.
pub(super) fn interpret(trace: &Trace, code: u64, fields: &[u64]) -> Option<What> {
    let within = |field: u64, length: usize| usize::try_from(field).ok().filter(|it| *it < length);
    let communicator = |field: u64| within(field, trace.communicators.len());
    Some(match (code, fields) {
        (code::MARK, &[_, region, ref value @ ..]) => What::Mark {
            region: within(region, trace.regions().len())?,
            value: value.first().copied().map(float),
        },
        (
            code::SEND | code::RECEIVE | code::PROBE,
            &[_, peer, tag, within, bytes, order, is_timed, ref rest @ ..],
        ) => {
            let (peer, tag) = (peer.try_into().ok()?, tag.try_into().ok()?);
            let message = Message {
                peer,
                tag,
                communicator: communicator(within)?,
                bytes,
                order,
                is_timed: is_timed != 0,
                has_request: rest.first().is_some_and(|it| *it != 0),
                mode: match rest.get(1) {
                    Some(1) => SendMode::Buffered,
                    Some(2) => SendMode::Synchronous,
                    _ => SendMode::Standard,
                },
            };
            match code {
                code::SEND => What::Send(message),
                code::RECEIVE => What::Receive(message),
                _ => What::Probe(message),
            }
        }
        (code::COLLECTIVE, &[_, within, root, bytes, ref rest @ ..]) => What::Collective {
            communicator: communicator(within)?,
            root: u32::try_from(root).ok()?.checked_sub(1),
            bytes,
            sizes: rest.first_chunk().copied(),
            request: rest.get(2).and_then(|it| it.checked_sub(1)),
            sequence: rest.get(3).copied(),
        },
        (code::RECEIVE_REQUEST, &[_, request, ..]) => What::ReceiveRequest { request },
        (code::REQUEST_END, &[_, request, is_cancelled, ..]) => {
            What::RequestEnd { request, is_cancelled: is_cancelled != 0 }
        }
        (code::COLLECTIVE_END, &[_, request, operation, within, root, sent, received, ..]) => {
            What::CollectiveEnd {
                request,
                operation: operation.try_into().ok()?,
                communicator: communicator(within)?,
                root: u32::try_from(root).ok()?.checked_sub(1),
                sizes: [sent, received],
            }
        }
        _ => return None,
    })
}
