//! How events are encoded.

/// The low two bits of an event's first number.
pub mod head {
    pub const ENTER: u64 = 0;
    pub const EXIT: u64 = 1;
    pub const EXIT_WITH_WORK: u64 = 2;
    pub const OTHER: u64 = 3;
}

/// The kinds of `head::OTHER`.
pub mod code {
    pub const WORK: u64 = 0;
    pub const COUNTS: u64 = 1;
    pub const RESET: u64 = 2;
    pub const MARK: u64 = 3;
    pub const SEND: u64 = 4;
    pub const RECEIVE: u64 = 5;
    pub const COLLECTIVE: u64 = 6;
    pub const RECEIVE_REQUEST: u64 = 7;
    pub const REQUEST_END: u64 = 8;
    pub const COLLECTIVE_END: u64 = 9;
}
