//! A decoded event.

use crate::trace::mpi::SendMode;

/// Something on a thread that has a start and an end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    /// One call of a region.
    Call {
        /// A place in [`Trace::regions`](super::Trace::regions).
        region: usize,
        /// A place among the thread's nodes.
        node: usize,
    },
    /// The thread wrote its buffer to the file.
    Flush,
}

/// One end of an MPI message.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Message {
    /// The other end, as a rank of `MPI_COMM_WORLD`.
    pub peer: u32,
    /// MPI's tag.
    pub tag: u32,
    /// A place in `Trace::communicators`.
    pub communicator: usize,
    /// The message's length.
    pub bytes: u64,
    /// It rises as a process posts its sends and its receives, which is the order that they match in.
    pub order: u64,
    /// False during a pause or under a filter. Such a message is there only so that the later ones find
    /// their true partners.
    pub is_timed: bool,
    /// Whether a non-blocking call began it. `order` then identifies its request.
    pub has_request: bool,
    /// For a send, what it needs before it can complete. Older traces do not tell.
    pub mode: SendMode,
}

/// The kinds of event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum What {
    /// A span begins.
    Enter {
        /// Which one.
        span: Span,
        /// Whether it really began earlier: before the window, or among lost events.
        is_cut: bool,
    },
    /// The innermost span ends.
    Exit {
        /// Which one.
        span: Span,
        /// Whether it really ended later: after the window, among lost events, or never.
        is_cut: bool,
    },
    /// The program called `reset`.
    Reset,
    /// The program passed a `mark!`.
    Mark {
        /// Its name, as a place in [`Trace::regions`](super::Trace::regions).
        region: usize,
        /// The value, if it was given one.
        value: Option<f64>,
    },
    /// The program passed a `measured!`. A [`What::Mark`] follows, whose value is the length in seconds.
    Measured {
        /// A place among the thread's nodes.
        node: usize,
        /// The call's length.
        nanoseconds: u64,
    },
    /// A message is sent.
    Send(Message),
    /// A message has arrived.
    Receive(Message),
    /// A probe has found a message. The first receive on its channel that has this `order` or a later
    /// one gets that message.
    Probe(Message),
    /// A blocking collective ends, or a non-blocking one begins.
    Collective {
        /// A place in `Trace::communicators`.
        communicator: usize,
        /// The root's rank in `MPI_COMM_WORLD`, if the operation has one.
        root: Option<u32>,
        /// The bytes that the profile counts for this call.
        bytes: u64,
        /// The bytes sent and the bytes received. Version 1 lacks them.
        sizes: Option<[u64; 2]>,
        /// Identifies a non-blocking collective, which [`What::CollectiveEnd`] ends.
        request: Option<u64>,
        /// How many collectives this rank had begun on the communicator before, recorded or not. Older
        /// traces lack it.
        sequence: Option<u64>,
    },
    /// A non-blocking receive begins.
    ReceiveRequest {
        /// Its message will have this as its `order`.
        request: u64,
    },
    /// A non-blocking send is complete, or a send or a receive was cancelled.
    RequestEnd {
        /// The `order` of the send or the receive.
        request: u64,
        /// Whether no message was delivered.
        is_cancelled: bool,
    },
    /// A non-blocking collective is complete.
    CollectiveEnd {
        /// As in the [`What::Collective`] that began it.
        request: u64,
        /// Its number in `docs/trace-format.md`.
        operation: u8,
        /// A place in `Trace::communicators`.
        communicator: usize,
        /// The root's rank in `MPI_COMM_WORLD`, if the operation has one.
        root: Option<u32>,
        /// The bytes sent and the bytes received.
        sizes: [u64; 2],
    },
}

/// Something that happened on one thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    /// When, in recorded ticks. [`Trace::job_ns`](super::Trace::job_ns) gives the job's time.
    pub tick: u64,
    /// What it was.
    pub what: What,
}
