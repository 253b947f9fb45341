//! Tells apart functions that have one name in one module, such as `A::new` and `B::new`.
//!
//! A list for `HPC_TIMER_SKIP` is matched at compile time, when a function's type has no name yet,
//! and a line number would not survive an edit. Users commit these numbers, so the way in which
//! they are worked out must not change.

use crate::tokens::attributes_length;
use proc_macro2::{TokenStream, TokenTree};

/// Of a function's signature and body.
pub(crate) fn of_function(function: &[TokenTree]) -> u32 {
    of_tokens(&function[attributes_length(function)..])
}

/// Of all that stands before the braces of an `impl` or a trait.
pub(crate) fn of_heading(group: &[TokenTree]) -> u32 {
    of_tokens(&group[attributes_length(group)..group.len() - 1])
}

/// FNV-1a of the text, without the characters that rustfmt or another compiler may print otherwise.
fn of_tokens(tokens: &[TokenTree]) -> u32 {
    let text: String = tokens.iter().cloned().collect::<TokenStream>().to_string();
    let mut hash: u32 = 0x811c_9dc5;
    for &byte in text.as_bytes() {
        if !matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | b';' | b'(' | b')' | b'{' | b'}') {
            hash = (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        }
    }
    hash
}
