//! What kind of call each of MPI's regions is.

use serde::{Deserialize, Serialize};

/// What an MPI function does, as the code that intercepts it declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MpiCall {
    /// Its family.
    pub kind: MpiKind,
    /// False if it returns without waiting for another rank, as `MPI_Isend` and `MPI_Test` do.
    pub is_blocking: bool,
    /// For a collective, one of [`operation`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<u8>,
}

/// The families of MPI's functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MpiKind {
    /// Any kind of send.
    Send,
    /// A receive, matched or not.
    Receive,
    /// `MPI_Sendrecv` and `MPI_Sendrecv_replace`.
    SendReceive,
    /// A probe, matched or not.
    Probe,
    /// A wait or a test.
    Completion,
    /// The start of persistent requests.
    Start,
    /// A collective over a whole communicator.
    Collective,
    /// A collective between the neighbours in a topology.
    Neighbourhood,
    /// The making of a communicator, which is collective too.
    Constructor,
    /// Anything else. A word that this release does not know reads as this too.
    #[default]
    #[serde(other)]
    Other,
}

impl MpiCall {
    /// A call that may wait for another rank.
    pub const fn blocking(kind: MpiKind) -> Self {
        Self { kind, is_blocking: true, operation: None }
    }

    /// A call that returns at once.
    pub const fn immediate(kind: MpiKind) -> Self {
        Self { kind, is_blocking: false, operation: None }
    }

    /// The same call, as a collective with this operation.
    pub const fn of_operation(self, operation: u8) -> Self {
        Self { operation: Some(operation), ..self }
    }
}

/// What a send needs before it can complete. In an event it is a number from 0, in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum SendMode {
    /// The library decides, usually by the size. A ready send is of this mode too.
    #[default]
    Standard,
    /// It never waits for the receiver.
    Buffered,
    /// It always waits until the receive is posted.
    Synchronous,
}

/// The collective operations, which have OTF2's numbers.
#[allow(missing_docs)]
pub mod operation {
    pub const BARRIER: u8 = 0;
    pub const BCAST: u8 = 1;
    pub const GATHER: u8 = 2;
    pub const GATHERV: u8 = 3;
    pub const SCATTER: u8 = 4;
    pub const SCATTERV: u8 = 5;
    pub const ALLGATHER: u8 = 6;
    pub const ALLGATHERV: u8 = 7;
    pub const ALLTOALL: u8 = 8;
    pub const ALLTOALLV: u8 = 9;
    pub const ALLTOALLW: u8 = 10;
    pub const ALLREDUCE: u8 = 11;
    pub const REDUCE: u8 = 12;
    pub const REDUCE_SCATTER: u8 = 13;
    pub const SCAN: u8 = 14;
    pub const EXSCAN: u8 = 15;
    pub const REDUCE_SCATTER_BLOCK: u8 = 16;

    /// Their names, in the order of their numbers.
    pub const NAMES: [&str; 17] = [
        "barrier",
        "bcast",
        "gather",
        "gatherv",
        "scatter",
        "scatterv",
        "allgather",
        "allgatherv",
        "alltoall",
        "alltoallv",
        "alltoallw",
        "allreduce",
        "reduce",
        "reduce_scatter",
        "scan",
        "exscan",
        "reduce_scatter_block",
    ];
}
