//! The frames of version 1, which has no markers, no sequence numbers and a weaker checksum.

use crate::trace::block::{Head, kind};
use crate::trace::words;

pub(super) const STATUS_BYTES: usize = 128;
pub(super) const HEAD_BYTES: usize = 32;
pub(super) const CODE_BITS: u32 = 4;

/// The head and the payload's length, if the bytes could be a head.
pub(super) fn head(bytes: &[u8], only_known_kinds: bool) -> Option<(Head, u64)> {
    let [kind, thread, length] = words(bytes.get(..HEAD_BYTES)?);
    // The checksum of zeros is zero, so a run of zeros would pass for empty blocks of kind 0.
    let is_plausible: bool = length > 0
        && thread < 1 << 32
        && if only_known_kinds {
            [kind::DEFINITIONS, kind::EVENTS].contains(&kind)
        } else {
            kind > 0
        };
    is_plausible.then_some((Head { kind, thread, ..Head::default() }, length))
}

pub(super) fn is_intact(head: &[u8], payload: &[u8]) -> bool {
    checksum(checksum(0, &head[..HEAD_BYTES - 8]), payload) == words::<4>(head)[3]
}

/// Fletcher's two sums, over 64-bit words and then over the bytes that are left.
pub(super) fn checksum(seed: u64, bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks::<8>();
    let all =
        words.iter().map(|word| u64::from_le_bytes(*word)).chain(rest.iter().map(|&it| it.into()));
    let (sum, sum_of_sums) = all.fold((seed, 0_u64), |(sum, sum_of_sums), word| {
        (sum.wrapping_add(word), sum_of_sums.wrapping_add(sum))
    });
    sum ^ sum_of_sums.rotate_left(32)
}
