//! Scrambles a number, for hashes that are added up and for the budget's random choices.

/// This is the step of SplitMix64: consecutive numbers give results that look independent.
pub(super) fn mix(number: u64) -> u64 {
    let mut bits: u64 = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
