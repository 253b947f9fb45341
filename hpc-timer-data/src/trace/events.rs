//! How events are encoded.
//!
//! An event is a few *numbers*, each of 16-bit units with 15 bits of the number in each. Its first
//! number has a [`head`] in its low two bits.

/// The low two bits of an event's first number.
pub mod head {
    /// A call begins. The rest of the number is its node, and the ticks since the last event follow.
    pub const ENTER: u64 = 0;
    /// The innermost call ends. The rest of the number is the ticks since the last event.
    pub const EXIT: u64 = 1;
    /// The same for a call that has the work last given for its node.
    pub const EXIT_WITH_WORK: u64 = 2;
    /// Any other event. The rest of the number is its [`code`](super::code), and how many fields follow.
    pub const OTHER: u64 = 3;
}

/// The kinds of [`head::OTHER`]. Readers pass over the codes that they do not know.
pub mod code {
    /// The flops and bytes of the call that ends next.
    pub const WORK: u64 = 0;
    /// How much each slot of the counters has risen.
    pub const COUNTS: u64 = 1;
    /// The program has called `reset`.
    pub const RESET: u64 = 2;
    /// An instant or a value, from `mark!`.
    pub const MARK: u64 = 3;
    /// An MPI message is sent.
    pub const SEND: u64 = 4;
    /// An MPI message has arrived.
    pub const RECEIVE: u64 = 5;
    /// A blocking collective ends, or a non-blocking one begins.
    pub const COLLECTIVE: u64 = 6;
    /// A non-blocking receive begins.
    pub const RECEIVE_REQUEST: u64 = 7;
    /// A request ends without a message.
    pub const REQUEST_END: u64 = 8;
    /// A non-blocking collective ends.
    pub const COLLECTIVE_END: u64 = 9;
    /// All that a reader needs to go on from here, if the events before are lost.
    pub const SYNC: u64 = 10;
    /// A shorter form of `WORK`: whole amounts, with the origins of the node's last work.
    pub const WHOLE_WORK: u64 = 11;
    /// A whole call whose length the program gave.
    pub const MEASURED: u64 = 12;
    /// An MPI probe has found a message.
    pub const PROBE: u64 = 13;
}

/// How many bits a code has. In version 1 it had four.
pub const CODE_BITS: u32 = 8;

/// The first number of an event with this code and so many fields.
#[inline]
pub fn other_head(code: u64, fields: usize) -> u64 {
    ((fields as u64) << CODE_BITS | code) << 2 | head::OTHER
}

/// A float as a field. With its bits reversed, a round number is a short one.
#[inline]
pub fn float_field(value: f64) -> u64 {
    value.to_bits().reverse_bits()
}
