//! Finds the intact blocks of a file, and the stretches of it that are damaged.

use super::{LATEST_TICK, version_1};
use crate::trace::block::{self, Head, kind};
use crate::trace::status::{self, Status};
use crate::trace::words;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

/// How much of the file is searched at a time for the next block.
const SEARCH_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Version {
    One,
    #[default]
    Two,
}

/// A block whose checksum is right.
#[derive(Clone, Copy)]
pub(super) struct Block {
    /// Version 1 has no sequence numbers and no counts of events.
    pub(super) head: Head,
    /// Where the payload is.
    pub(super) offset: u64,
    pub(super) length: usize,
    /// The payload's first unit, which shows whether it begins with a sync event.
    pub(super) opening: [u8; 2],
}

#[derive(Default)]
pub(super) struct Scan {
    pub(super) blocks: Vec<Block>,
    pub(super) damaged: Vec<Range<u64>>,
}

/// Fewer bytes come back where the file ends sooner.
pub(super) fn read_at(mut file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes: Vec<u8> = Vec::with_capacity(length);
    file.seek(SeekFrom::Start(offset))?;
    file.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Version {
    pub(super) fn status_bytes(self) -> usize {
        if self == Self::One { version_1::STATUS_BYTES } else { status::BYTES }
    }

    fn head_bytes(self) -> usize {
        if self == Self::One { version_1::HEAD_BYTES } else { block::HEAD_BYTES }
    }

    /// `None` unless the bytes begin with an intact status of this version, whose numbers make sense.
    pub(super) fn status(self, bytes: &[u8]) -> Option<Status> {
        let (body, checksum) = bytes.get(..self.status_bytes())?.split_last_chunk::<8>()?;
        let (number, expected, events): (u64, u64, u64) = match self {
            Self::One => (1, version_1::checksum(0, body), 0),
            Self::Two => (status::VERSION, crc32fast::hash(body).into(), words::<16>(body)[15]),
        };
        let [_, version, is_whole, lost, start, end, resets, reset_at, rate, rest @ ..] =
            words::<15>(body);
        let [first_tick, first_ns, last_tick, last_ns, measured, bytes] = rest;
        let (is_whole, anchors) = (is_whole == 1, [[first_tick, first_ns], [last_tick, last_ns]]);
        let [.., origin, mpi_began, mpi_ended, clock_error]: [u64; 20] = match self {
            Self::One => [0; 20],
            Self::Two => words(body),
        };
        let is_intact: bool = version == number && u64::from_le_bytes(*checksum) == expected;
        (is_intact && start.max(end).max(reset_at) < LATEST_TICK && is_sane_rate(rate)).then_some(
            Status {
                is_whole,
                lost,
                start,
                end,
                resets,
                reset_at,
                rate,
                anchors,
                measured,
                bytes,
                events,
                origin,
                mpi_span: [mpi_began, mpi_ended],
                clock_error,
            },
        )
    }

    /// The head and the payload's length, if the bytes could be a head. While `is_searching`, version 1
    /// takes only the kinds that it has, since nothing else marks its heads.
    pub(super) fn head(self, bytes: &[u8], is_searching: bool) -> Option<(Head, u64)> {
        let (head, length): (Head, u64) = match self {
            Self::One => version_1::head(bytes, is_searching)?,
            Self::Two => {
                let (checked, checksum) =
                    bytes.get(..block::HEAD_BYTES)?.split_last_chunk::<4>()?;
                let is_intact = checked.starts_with(&block::MARKER)
                    && crc32fast::hash(checked) == u32::from_le_bytes(*checksum);
                let [_, kind, thread, sequence, sizes] = is_intact.then(|| words(checked))?;
                (
                    Head { kind, thread, sequence, events: (sizes >> 32) as u32 },
                    u64::from(sizes as u32),
                )
            }
        };
        (head.kind != kind::EVENTS || length <= block::LONGEST_EVENTS as u64)
            .then_some((head, length))
    }

    fn is_intact(self, head: Head, head_bytes: &[u8], payload: &[u8]) -> bool {
        match self {
            Self::One => version_1::is_intact(head_bytes, payload),
            Self::Two => head.to_bytes(payload) == head_bytes,
        }
    }
}

/// From 4 ps to 16 µs a tick.
pub(super) fn is_sane_rate(rate: u64) -> bool {
    (1 << 24..1 << 46).contains(&rate)
}

struct Scanner<'a> {
    file: &'a File,
    length: u64,
    version: Version,
    /// How many more bytes of false leads may be checked. It keeps a crafted file from taking for ever.
    allowance: u64,
}

/// Reads the whole file once, so that all its losses are known before any event is given out.
pub(super) fn scan(file: &File, version: Version) -> io::Result<Scan> {
    let length: u64 = file.metadata()?.len();
    let mut scanner =
        Scanner { file, length, version, allowance: length.saturating_mul(4) + (64 << 20) };
    let (mut found, mut offset) = (Scan::default(), version.status_bytes() as u64);
    while offset < length {
        let mut next: Option<Block> = scanner.block_at(offset, false)?;
        if next.is_none() {
            next = scanner.search_from(offset + 1)?;
            found
                .damaged
                .push(offset..next.map_or(length, |it| it.offset - version.head_bytes() as u64));
        }
        offset = next.map_or(length, |block| block.offset + block.length as u64);
        found.blocks.extend(next);
    }
    Ok(found)
}

impl Scanner<'_> {
    fn block_at(&mut self, start: u64, is_searching: bool) -> io::Result<Option<Block>> {
        let head_bytes: Vec<u8> = read_at(self.file, start, self.version.head_bytes())?;
        let offset: u64 = start + head_bytes.len() as u64;
        let fits = |&(_, length): &(Head, u64)| {
            length <= self.length.saturating_sub(offset).min(self.allowance)
        };
        let Some((head, length)) = self.version.head(&head_bytes, is_searching).filter(fits) else {
            return Ok(None);
        };
        let payload: Vec<u8> = read_at(self.file, offset, length as usize)?;
        if !self.version.is_intact(head, &head_bytes, &payload) {
            self.allowance -= length;
            return Ok(None);
        }
        let opening: [u8; 2] = payload.first_chunk().copied().unwrap_or_default();
        Ok(Some(Block { head, offset, length: payload.len(), opening }))
    }

    fn search_from(&mut self, first: u64) -> io::Result<Option<Block>> {
        for start in (first..self.length).step_by(SEARCH_BYTES) {
            let bytes: Vec<u8> =
                read_at(self.file, start, SEARCH_BYTES + self.version.head_bytes())?;
            for at in 0..bytes.len().min(SEARCH_BYTES) {
                if self.version.head(&bytes[at..], true).is_some()
                    && let Some(block) = self.block_at(start + at as u64, true)?
                {
                    return Ok(Some(block));
                }
            }
        }
        Ok(None)
    }
}
