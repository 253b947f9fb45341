//! The frame around each piece of a trace. A reader can find it again after any damage.

/// The length of a block's head in the file.
pub const HEAD_BYTES: usize = 48;
/// The first bytes of a head. They are not UTF-8, so no name in the definitions can hold them.
pub const MARKER: [u8; 8] = *b"\xffblock\xfe\xfd";
/// The most bytes of events in one block. A reader holds one block for each thread.
pub const LONGEST_EVENTS: usize = 64 << 10;

/// What a block holds. Readers pass over the kinds that they do not know.
pub mod kind {
    /// [`Definitions`](crate::trace::definitions::Definitions), as JSON.
    pub const DEFINITIONS: u64 = 1;
    /// A stretch of one thread's events.
    pub const EVENTS: u64 = 2;
    /// A copy of the [`Status`](crate::trace::status::Status), in case the file's start is damaged.
    pub const STATUS: u64 = 3;
}

/// What a block says of its payload.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Head {
    /// One of [`kind`].
    pub kind: u64,
    /// The number of the thread whose events these are, and otherwise 0.
    pub thread: u64,
    /// The block's place, from 0, among the thread's events or among the definitions. A gap in these
    /// numbers shows a lost block, and a copy has the number of its original.
    pub sequence: u64,
    /// How many events the payload holds.
    pub events: u32,
}

impl Head {
    /// The head as it stands before this payload, which must be shorter than 4 GiB.
    pub fn to_bytes(self, payload: &[u8]) -> [u8; HEAD_BYTES] {
        let sizes: u64 = u64::from(self.events) << 32 | payload.len() as u64;
        let checksum: u64 = crc32fast::hash(payload).into();
        let words =
            [u64::from_le_bytes(MARKER), self.kind, self.thread, self.sequence, sizes, checksum];
        let mut head: [u8; HEAD_BYTES] = [0; HEAD_BYTES];
        head.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        let (checked, own_checksum) = head.split_at_mut(HEAD_BYTES - 4);
        own_checksum.copy_from_slice(&crc32fast::hash(checked).to_le_bytes());
        head
    }
}
