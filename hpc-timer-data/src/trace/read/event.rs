//! A decoded event.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    /// With places in `Trace::regions`, and among the thread's nodes.
    Call {
        region: usize,
        node: usize,
    },
    Flush,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Message {
    /// A rank of `MPI_COMM_WORLD`.
    pub peer: u32,
    pub tag: u32,
    /// A place in `Trace::communicators`.
    pub communicator: usize,
    pub bytes: u64,
    /// It rises as a process posts its sends and its receives, which is the order that they match in.
    pub order: u64,
    /// False during a pause or under a filter: the message then only keeps the others in step.
    pub is_timed: bool,
    /// Whether a non-blocking call began it. `order` then identifies its request.
    pub has_request: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum What {
    /// `is_cut` where the span reaches past the window, or was still open at the end.
    Enter {
        span: Span,
        is_cut: bool,
    },
    Exit {
        span: Span,
        is_cut: bool,
    },
    Reset,
    Mark {
        region: usize,
        value: Option<f64>,
    },
    Send(Message),
    Receive(Message),
    Collective {
        communicator: usize,
        root: Option<u32>,
        bytes: u64,
        /// The bytes sent and the bytes received. Older traces lack them.
        sizes: Option<[u64; 2]>,
        /// For a non-blocking collective, which only begins here.
        request: Option<u64>,
    },
    /// A non-blocking receive begins. Its message will have this request as its `order`.
    ReceiveRequest {
        request: u64,
    },
    /// A non-blocking send is complete, or a send or a receive was cancelled.
    RequestEnd {
        request: u64,
        is_cancelled: bool,
    },
    /// A non-blocking collective is complete.
    CollectiveEnd {
        request: u64,
        /// Its number in `docs/trace-format.md`.
        operation: u8,
        communicator: usize,
        root: Option<u32>,
        sizes: [u64; 2],
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    pub tick: u64,
    pub what: What,
}
