//! Reads the two facts that sampling needs of an ELF file: its build id, and the addresses of its code.
//!
//! The file is one that this process has loaded, so it has the process's word size and byte order.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

const WORD: usize = size_of::<usize>();
const LOAD: u32 = 1;
const NOTE: u32 = 4;
const BUILD_ID: u32 = 3;
const EXECUTABLE: u32 = 1;
/// No table of segments and no segment of notes is larger.
const MOST_BYTES: u64 = 64 << 10;

pub(super) struct Elf<'a> {
    file: &'a File,
    segments: Vec<Segment>,
}

struct Segment {
    kind: u32,
    flags: u32,
    offset: u64,
    address: u64,
    bytes: u64,
}

impl<'a> Elf<'a> {
    pub(super) fn read(file: &'a File) -> Option<Self> {
        let header: Vec<u8> = read_at(file, 0, 64).filter(|it| it.starts_with(b"\x7fELF"))?;
        let half = |at: usize| field(&header, at).map(u16::from_ne_bytes);
        let (entry_bytes, entries) =
            (half(30 + 3 * WORD).filter(|&it| it > 0)?, half(32 + 3 * WORD)?);
        let table =
            read_at(file, word(&header, 24 + WORD)?, u64::from(entry_bytes) * u64::from(entries))?;
        let segment = |entry: &[u8]| {
            Some(Segment {
                kind: number(entry, 0)?,
                flags: number(entry, if WORD == 8 { 4 } else { 24 })?,
                offset: word(entry, WORD)?,
                address: word(entry, 2 * WORD)?,
                bytes: word(entry, 4 * WORD)?,
            })
        };
        Some(Self {
            file,
            segments: table.chunks(entry_bytes.into()).filter_map(segment).collect(),
        })
    }

    /// Gives the address for the start of a mapping of code. That may lie a little before its segment, since
    /// mappings are whole pages.
    pub(super) fn address_of(&self, offset: u64) -> Option<u64> {
        let mut code =
            self.segments.iter().filter(|it| it.kind == LOAD && it.flags & EXECUTABLE != 0);
        let segment: &Segment = code.find(|it| offset < it.offset.saturating_add(it.bytes))?;
        Some(segment.address.wrapping_sub(segment.offset).wrapping_add(offset))
    }

    /// Gives it in hexadecimal.
    pub(super) fn build_id(&self) -> Option<String> {
        self.segments.iter().filter(|it| it.kind == NOTE).find_map(|segment| {
            let notes: Vec<u8> = read_at(self.file, segment.offset, segment.bytes)?;
            let mut rest: &[u8] = &notes;
            loop {
                let length =
                    |at: usize| number(rest, at).map(|it| u64::from(it).min(MOST_BYTES) as usize);
                let start: usize = 12 + length(0)?.next_multiple_of(4);
                let end: usize = start + length(4)?;
                if number(rest, 8)? == BUILD_ID && rest.get(12..start)? == b"GNU\0" {
                    return Some(
                        rest.get(start..end)?.iter().map(|it| format!("{it:02x}")).collect(),
                    );
                }
                rest = rest.get(end.next_multiple_of(4)..)?;
            }
        })
    }
}

fn read_at(mut file: &File, offset: u64, bytes: u64) -> Option<Vec<u8>> {
    let mut content: Vec<u8> = vec![0; bytes.min(MOST_BYTES) as usize];
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut content)).ok()?;
    Some(content)
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn number(bytes: &[u8], at: usize) -> Option<u32> {
    field(bytes, at).map(u32::from_ne_bytes)
}

fn word(bytes: &[u8], at: usize) -> Option<u64> {
    field(bytes, at).map(|it| usize::from_ne_bytes(it) as u64)
}
