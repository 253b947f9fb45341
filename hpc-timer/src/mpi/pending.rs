//! What has begun in one MPI call and will end in another, kept by its handle. Only a trace needs it.

use super::communicators::Known;
use crate::record::sync::Lock;
use crate::session::{local, tracing};
use mpi_sys::{MPI_Message, MPI_Request};
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

/// A program may end requests in calls that we do not see. Once the table is this large, a new
/// entry takes the place of an old one with the same handle, so such requests cannot pile up.
const CROWDED: usize = 1 << 16;

/// Several operations can have one handle, since MPI libraries give the same constant to every send
/// or collective that is complete at once. The second part of the key is the order of posting.
static TABLE: LazyLock<Lock<BTreeMap<(Handle, u64), Pending>>> = LazyLock::new(Lock::default);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Handle {
    Request(usize),
    Message(usize),
}

impl Handle {
    pub(super) fn of_request(request: MPI_Request) -> Self {
        Self::Request(request.0 as usize)
    }

    pub(super) fn of_message(message: MPI_Message) -> Self {
        Self::Message(message.0 as usize)
    }
}

/// A send or a receive, before its peer is known.
pub(super) struct Posted {
    pub(super) communicator: Arc<Known>,
    pub(super) order: u64,
}

pub(super) enum Pending {
    Receive(Posted),
    Send {
        order: u64,
    },
    /// `fields` are those that follow the order in the event of its completion.
    Collective {
        order: u64,
        fields: [u64; 5],
    },
}

impl Pending {
    pub(super) fn order(&self) -> u64 {
        match *self {
            Self::Receive(Posted { order, .. })
            | Self::Send { order }
            | Self::Collective { order, .. } => order,
        }
    }

    fn is_receive(&self) -> bool {
        matches!(self, Self::Receive(_))
    }
}

pub(super) fn keep(handle: Handle, pending: Pending) {
    local::idly(|| {
        let mut table = TABLE.lock()?;
        // A receive never shares its handle, so the older entry must have ended unseen.
        while let Some((&key, older)) = table.range((handle, 0)..=(handle, u64::MAX)).next() {
            if !(pending.is_receive() || older.is_receive() || table.len() >= CROWDED) {
                break;
            }
            table.remove(&key);
        }
        table.insert((handle, pending.order()), pending)
    });
}

/// Removes the oldest operation that has this handle.
#[inline(always)]
pub(super) fn take(handle: Handle) -> Option<Pending> {
    tracing::writer()?;
    local::idly(|| {
        let mut table = TABLE.lock()?;
        let (&key, _) = table.range((handle, 0)..=(handle, u64::MAX)).next()?;
        table.remove(&key)
    })
}

/// Removes the receive that a matched probe began.
#[inline(always)]
pub(super) fn take_matched(message: Option<&MPI_Message>) -> Option<Posted> {
    match take(Handle::of_message(*message?))? {
        Pending::Receive(posted) => Some(posted),
        Pending::Send { .. } | Pending::Collective { .. } => None,
    }
}
