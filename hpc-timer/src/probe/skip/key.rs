//! The number that stands for an entry of the list. `build.rs` compiles this file too.

/// Every function of this name in this module.
pub(crate) const fn of_functions(module: &str, name: &str) -> u64 {
    extended(extended(extended(1, module.as_bytes()), b" "), name.as_bytes())
}

/// The one among `functions` that has this fingerprint.
pub(crate) const fn with_fingerprint(functions: u64, fingerprint: u32) -> u64 {
    extended(functions, &fingerprint.to_le_bytes())
}

/// Every probe that was given this name.
pub(crate) const fn of_region(name: &str) -> u64 {
    extended(2, name.as_bytes())
}

/// FNV-1a. The compiler interprets this for each probe, and a call is its dearest step, so the loop
/// makes none.
pub(crate) const fn extended(mut hash: u64, mut bytes: &[u8]) -> u64 {
    while let [byte, rest @ ..] = bytes {
        hash = ((hash ^ *byte as u64) as u128 * 0x0100_0000_01b3) as u64;
        bytes = rest;
    }
    hash
}
