//! Changes to an input that leave it well formed, as libFuzzer's own seldom do.

use fastrand::Rng;
use std::ops::Range;

/// Replaces libFuzzer's input with what `change` makes of it, and gives the new size.
pub fn in_place(
    buffer: &mut [u8],
    [size, max_size]: [usize; 2],
    change: impl FnOnce(&mut Vec<u8>),
) -> usize {
    let mut input: Vec<u8> = buffer[..size].to_vec();
    change(&mut input);
    input.truncate(max_size);
    buffer[..input.len()].copy_from_slice(&input);
    input.len()
}

/// One of libFuzzer's own mutations.
pub fn bytes(input: &mut Vec<u8>) {
    let size: usize = input.len();
    input.resize(size + 64, 0);
    let size: usize = libfuzzer_sys::fuzzer_mutate(input, size, size + 64);
    input.truncate(size);
}

/// A small number, or one at the edge of some limit.
pub fn number(random: &mut Rng) -> u128 {
    let edge: u128 = match random.u8(..4) {
        0 => return random.u128(..12),
        1 => 1 << random.u32(..128),
        2 => 1 << [24, 32, 48, 62, 63, 64, 64, 90, 127][random.usize(..9)],
        _ => 0,
    };
    edge.wrapping_sub(random.u128(..3))
}

/// Replaces one value with a number, with nothing, or with a value of the same key from elsewhere.
pub fn json(text: &mut Vec<u8>, random: &mut Rng) {
    let is_start = |&at: &usize| {
        matches!(text[at - 1..=at], [b':', _] | [b'[' | b',', b'0'..=b'9' | b'{' | b'['])
    };
    let starts: Vec<usize> = (1..text.len()).filter(is_start).collect();
    let Some(&start) = random.choice(&starts) else { return bytes(text) };
    let old: Range<usize> = value_at(text, start);
    let new: Vec<u8> = match (text[start], random.u8(..8)) {
        (_, 0 | 1) => {
            let key: &[u8] = &text[start.saturating_sub(6)..start];
            let alike: Vec<_> = starts.iter().filter(|&&at| text[..at].ends_with(key)).collect();
            text[value_at(text, *alike[random.usize(..alike.len())])].to_vec()
        }
        (b'0'..=b'9', 2) => format!("1e{}", random.i32(-324..309)).into(),
        (b'0'..=b'9' | b'n', 3..5) => (number(random) as u64).to_string().into(),
        (b'0'..=b'9' | b'n', _) => number(random).to_string().into(),
        (b't', _) => "false".into(),
        (b'f', _) => "true".into(),
        (b'[', _) => "[]".into(),
        (b'"', _) => {
            let pieces = ["::", "<", ">", " as ", "[", "]", "{{closure}}", "数", "\\n", "a", " "];
            let some = (0..random.u8(..8)).map(|_| pieces[random.usize(..pieces.len())]);
            format!("\"{}\"", some.collect::<String>()).into()
        }
        _ if text[start - 1] == b':' => "null".into(),
        _ => [&text[old.clone()]; 2].join(&b','),
    };
    text.splice(old, new);
}

fn value_at(text: &[u8], start: usize) -> Range<usize> {
    let (mut depth, mut is_quoted): (usize, bool) = (0, false);
    let length: Option<usize> = text[start..].iter().position(|byte| {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b',' | b']' | b'}' if depth == 0 => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        false
    });
    start..length.map_or(text.len(), |length| start + length)
}
