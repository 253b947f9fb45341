//! Damage to a file of version 1. The recorder's tests damage files of the version that it writes.

use super::{Trace, WHOLE};
use crate::trace::block::kind;
use std::ops::Range;

const FIXTURE: &str = "../tests/fixtures/released-c5ace76/trace/1798316222-27452.rank0.trace";

fn fixture() -> Vec<u8> {
    std::fs::read(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(FIXTURE)).unwrap()
}

/// Where the blocks of the main thread's events lie.
fn blocks_of_events(bytes: &[u8]) -> Vec<Range<usize>> {
    let word = |at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap());
    let end = |start: usize| start + 32 + word(start + 16) as usize;
    let starts =
        std::iter::successors(Some(128), |&at| Some(end(at)).filter(|it| *it < bytes.len()));
    starts
        .filter(|&at| [word(at), word(at + 8)] == [kind::EVENTS, 0])
        .map(|at| at..end(at))
        .collect()
}

/// How many events there are, and the notes.
fn read(bytes: &[u8]) -> Result<(usize, String), crate::Error> {
    let file = tempfile::Builder::new().suffix(".trace").tempfile().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let (trace, mut events) = (Trace::open(file.path())?, 0);
    for thread in &trace.threads {
        let mut cursor = trace.events(thread, &WHOLE);
        while cursor.next_event()?.is_some() {
            events += 1;
        }
    }
    trace.profile(&WHOLE, &|_| {})?;
    Ok((events, trace.notes().join("\n")))
}

#[test]
fn a_block_of_zeros_is_named_and_the_blocks_after_it_are_read() {
    let mut bytes = fixture();
    let (blocks, (whole, notes)) = (blocks_of_events(&bytes), read(&bytes).unwrap());
    assert!(blocks.len() >= 3 && notes.is_empty());
    let lost = blocks[1].clone();
    let (before, _) = read(&bytes[..lost.start]).unwrap();
    bytes[lost.clone()].fill(0);
    let (kept, notes) = read(&bytes).unwrap();
    assert!(before < kept && kept < whole, "{before}, {kept}, {whole}");
    assert!(notes.contains(&format!("is damaged at byte {} for", lost.start)), "{notes}");
}

#[test]
fn damage_at_any_offset_is_never_silent() {
    let (whole, mut random) = (fixture(), fastrand::Rng::with_seed(1));
    for round in 0..300 {
        let (mut bytes, start) = (whole.clone(), random.usize(16..whole.len()));
        let end = whole.len().min(start + [1, 64, 4096][round % 3]);
        bytes[start..end].iter_mut().for_each(|it| *it = if round % 3 == 0 { !*it } else { 0 });
        let said = read(&bytes).map_or_else(|error| error.to_string(), |(_, notes)| notes);
        let is_told = said.contains("is damaged") || said.contains("is cut short");
        assert!(is_told || bytes == whole, "bytes {start}..{end}: {said}");
    }
}
