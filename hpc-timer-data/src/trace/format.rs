//! What a trace file holds around its events. A new field of the definitions needs a default.

use crate::aggregate::CounterSlot;
use crate::aggregate::{Costs, Symbols};
use crate::aggregate::{NodePosition, NodeState};
use crate::profile::data::Run;
use serde::{Deserialize, Serialize};

pub const MAGIC: [u8; 8] = *b"hpctrace";
pub const VERSION: u64 = 1;
pub const EXTENSION: &str = "trace";

pub const STATUS_BYTES: usize = 128;
pub const BLOCK_HEAD_BYTES: usize = 32;
/// Of a block of events. A reader holds one for each thread.
pub const LONGEST_EVENTS: usize = 64 << 10;

/// A block's first word. Readers pass over kinds that they do not know.
pub const DEFINITIONS: u64 = 1;
pub const EVENTS: u64 = 2;

/// The start of the file. It is rewritten in place, which works on a full disk too.
#[derive(Clone, Copy, Default)]
pub struct Status {
    /// Whether the file holds all that had happened by `end`, on every thread, but for `lost`.
    pub is_whole: bool,
    pub lost: u64,
    /// In recorded ticks.
    pub start: u64,
    pub end: u64,
    pub resets: u64,
    pub reset_at: u64,
    pub rate: u64,
    /// Two readings of the clock, each with the job's time then, in nanoseconds since 1970.
    pub anchors: [[u64; 2]; 2],
    /// How many of them were measured against rank 0.
    pub measured: u64,
    /// The file's length when this was written.
    pub bytes: u64,
}

impl Status {
    pub fn to_bytes(self) -> Vec<u8> {
        let Self { is_whole, lost, start, end, resets, reset_at, rate, anchors, measured, bytes } =
            self;
        let words = [
            u64::from_le_bytes(MAGIC),
            VERSION,
            is_whole.into(),
            lost,
            start,
            end,
            resets,
            reset_at,
            rate,
        ];
        let words = words.into_iter().chain(anchors.into_iter().flatten()).chain([measured, bytes]);
        let mut bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        bytes.extend(checksum(0, &bytes).to_le_bytes());
        bytes
    }
}

/// The kind, the thread, the length and the checksum of all those and of the payload.
pub fn block_head(kind: u64, thread: u64, payload: &[u8]) -> [u8; BLOCK_HEAD_BYTES] {
    let mut head: [u8; BLOCK_HEAD_BYTES] = [0; BLOCK_HEAD_BYTES];
    let (words, _) = head.as_chunks_mut::<8>();
    words[..3].copy_from_slice(&[kind, thread, payload.len() as u64].map(u64::to_le_bytes));
    words[3] = checksum(checksum(0, words[..3].as_flattened()), payload).to_le_bytes();
    head
}

/// Fletcher's two sums over 64-bit words, which cost far less than the write does.
pub fn checksum(seed: u64, bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks::<8>();
    let all =
        words.iter().map(|word| u64::from_le_bytes(*word)).chain(rest.iter().map(|&it| it.into()));
    let (sum, sum_of_sums) = all.fold((seed, 0_u64), |(sum, sum_of_sums), word| {
        (sum.wrapping_add(word), sum_of_sums.wrapping_add(sum))
    });
    sum ^ sum_of_sums.rotate_left(32)
}

/// A block of JSON. Its lists go on from those of the earlier blocks.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Definitions {
    /// A later one replaces an earlier one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub costs: Option<Costs>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub counters: Vec<CounterSlot>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "legend")]
    pub symbols: Option<Symbols>,
    /// The recorded tick of each, and all the ticks that were paused by its end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pauses: Vec<[u64; 2]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub communicators: Vec<Communicator>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<ThreadDefinitions>,
}

#[derive(Serialize, Deserialize)]
pub struct ThreadDefinitions {
    pub number: u64,
    pub name: String,
    pub nodes: Vec<NodePosition>,
    /// Those that have changed, by node, and how many resets the thread had applied.
    pub facts: Vec<(u32, NodeState)>,
    pub resets: u64,
}

/// The same on all its ranks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Communicator {
    /// Their ranks in `MPI_COMM_WORLD`, in order, as the first and the last of each rising stretch.
    pub members: Vec<[u32; 2]>,
    /// How many with the same members were made before it; `None` if its making was not seen.
    pub ordinal: Option<u32>,
}
