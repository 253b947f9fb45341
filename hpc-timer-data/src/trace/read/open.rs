//! Opens a trace: finds its version and its status, and sorts its intact blocks by thread.

use super::define::Definer;
use super::file::{EventBlock, Thread, Trace};
use super::old_names;
use super::scan::{self, Block, Scan, Version, read_at};
use crate::Error;
use crate::trace::block::kind;
use crate::trace::events::{CODE_BITS, code, other_head};
use crate::trace::status::{self, MAGIC, Status};
use crate::trace::{EXTENSION, words};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

/// A larger number in the place of the version is damage, and no later release's.
const LAST_PLAUSIBLE_VERSION: u64 = 100;

impl Trace {
    /// Whether the file begins as a trace does.
    pub fn is_trace(path: &Path) -> bool {
        let start = || read_at(&File::open(path)?, 0, MAGIC.len());
        path.is_file() && start().is_ok_and(|start| start == MAGIC)
    }

    /// Opens a trace that this or an earlier release wrote.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is no trace, is in a newer format, or has too little left to give
    /// any time. Damage alone is no error: [`Trace::notes`] tells of it.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut trace = Self { path: path.to_owned(), ..Self::default() };
        let file: File = trace.file()?;
        let (status, scan): (Option<Status>, Scan) = trace.find_blocks(&file)?;
        let mut threads: BTreeMap<u64, Thread> = trace.define(&file, &scan)?;
        trace.losses.lacks_status = status.is_none_or(|it| !it.is_whole) && trace.is_damaged_at(0);
        trace.status = status.or_else(|| trace.guess_status()).ok_or_else(|| {
            trace.damaged(0, "its status is lost, and with it the rate of its clock")
        })?;
        trace.place_events(&file, &scan, &mut threads)?;
        trace.threads = threads.into_values().collect();
        trace.run.end_unix_s =
            trace.run.end_unix_s.or(u64::try_from(trace.end_ns() / 1_000_000_000).ok());
        old_names::update(&mut trace.symbols, &mut trace.threads);
        Ok(trace)
    }

    fn is_damaged_at(&self, offset: u64) -> bool {
        self.losses.damaged.iter().any(|stretch| stretch.contains(&offset))
    }

    /// Sets the version and the damaged stretches, and gives the latest status that is intact.
    fn find_blocks(&mut self, file: &File) -> Result<(Option<Status>, Scan), Error> {
        let start: Vec<u8> = read_at(file, 0, status::BYTES).map_err(|it| self.unreadable(it))?;
        let versions: [Version; 2] = [Version::Two, Version::One];
        let intact = versions.into_iter().find_map(|it| Some((it, it.status(&start)?)));
        if intact.is_none() {
            self.check_start(&start)?;
        }
        let search = || -> io::Result<(Version, Option<Status>, Scan, u64)> {
            let mut version: Version = intact.map_or(Version::Two, |(version, _)| version);
            let mut scan: Scan = scan::scan(file, version)?;
            if intact.is_none() && scan.blocks.is_empty() {
                (version, scan) = (Version::One, scan::scan(file, Version::One)?);
            }
            let status: Option<Status> =
                match (intact, scan.blocks.iter().rfind(|it| it.head.kind == kind::STATUS)) {
                    (None, Some(copy)) => version.status(&read_at(file, copy.offset, copy.length)?),
                    _ => intact.map(|(_, status)| status),
                };
            Ok((version, status, scan, file.metadata()?.len()))
        };
        let (version, status, scan, length) = search().map_err(|it| self.unreadable(it))?;
        if scan.blocks.is_empty() && !start.starts_with(&MAGIC) {
            return Err(self.unreadable("it is not an hpc-timer trace"));
        }
        let mut damaged: Vec<Range<u64>> = scan.damaged.clone();
        // A last write that was not finished lies past the length that the status knows.
        let written: u64 = status.map_or(length, |it| it.bytes);
        let unfinished = damaged.pop_if(|it| {
            it.end == length && (written > length || written <= it.start && intact.is_some())
        });
        self.losses.cut_at = unfinished.map(|it| it.start).or((written > length).then_some(length));
        if intact.is_none() {
            match damaged.first_mut().filter(|it| it.start == version.status_bytes() as u64) {
                Some(adjoining) => adjoining.start = 0,
                None => damaged.insert(0, 0..version.status_bytes() as u64),
            }
        }
        (self.version, self.losses.damaged) = (version, damaged);
        Ok((status, scan))
    }

    /// For a file with no intact status. Only one that looks like a trace is worth a search.
    fn check_start(&self, start: &[u8]) -> Result<(), Error> {
        let (has_magic, ours) = (start.starts_with(&MAGIC), status::VERSION);
        let version: u64 = start.get(..16).filter(|_| has_magic).map_or(0, |it| words::<2>(it)[1]);
        if start.is_empty() {
            Err(self.unreadable("the file is empty"))
        } else if (ours + 1..=LAST_PLAUSIBLE_VERSION).contains(&version) {
            Err(self.unreadable(format!("its format version {version} is newer than this release reads ({ours}); update hpc-timer")))
        } else if has_magic && start.len() < Version::One.status_bytes() {
            Err(self.damaged(start.len() as u64, "it ends inside its status"))
        } else if !has_magic && self.path.extension().is_none_or(|it| it != EXTENSION) {
            Err(self.unreadable("it is not an hpc-timer trace"))
        } else {
            Ok(())
        }
    }

    /// A run that has ended knows its clock's tick to a picosecond, and its start to a second.
    fn guess_status(&self) -> Option<Status> {
        let rate: u64 = self.run.probe?.tick_ps?.checked_mul(1 << 32)? / 1000;
        scan::is_sane_rate(rate).then_some(Status { rate, ..Status::default() })
    }

    /// Loads the definitions, and gives the threads that they name.
    fn define(&mut self, file: &File, scan: &Scan) -> Result<BTreeMap<u64, Thread>, Error> {
        let mut blocks: Vec<Block> =
            scan.blocks.iter().filter(|it| it.head.kind == kind::DEFINITIONS).copied().collect();
        if self.version == Version::Two {
            blocks.sort_by_key(|block| block.head.sequence);
            blocks.dedup_by_key(|block| block.head.sequence);
            self.losses.lacks_definitions =
                (0..).zip(&blocks).any(|(at, it)| it.head.sequence != at);
        }
        match (Definer::new(self, u64::MAX).load(file, &blocks), scan.damaged.first()) {
            // Version 1 numbers its lists only by their order. If they no longer fit together, a block
            // of them was lost, and none after it can be trusted.
            (Err(_), Some(damage)) if self.version == Version::One => {
                self.losses.lacks_definitions = true;
                Definer::new(self, damage.start).load(file, &blocks)
            }
            (outcome, _) => outcome,
        }
    }

    /// Gives each thread its blocks of events, and finds where some are missing.
    fn place_events(
        &mut self,
        file: &File,
        scan: &Scan,
        threads: &mut BTreeMap<u64, Thread>,
    ) -> Result<(), Error> {
        let gaps: Vec<(u64, Option<u64>)> = match self.version {
            Version::One => gaps_of_version_1(file, scan).map_err(|it| self.unreadable(it))?,
            Version::Two => Vec::new(),
        };
        let mut latest: BTreeMap<u64, Block> = BTreeMap::new();
        let mut events: u64 = 0;
        for block in scan.blocks.iter().filter(|it| it.head.kind == kind::EVENTS) {
            let (number, before) = (block.head.thread, latest.get(&block.head.thread));
            let follows_gap: bool = match self.version {
                Version::One => {
                    let first: usize =
                        gaps.partition_point(|gap| gap.0 < before.map_or(0, |it| it.offset));
                    let mut between = gaps[first..].iter().take_while(|gap| gap.0 < block.offset);
                    between.any(|(_, thread)| thread.is_none_or(|it| it == number))
                }
                Version::Two => {
                    block.head.sequence != before.map_or(0, |it| it.head.sequence.wrapping_add(1))
                }
            };
            self.losses.has_gaps |= follows_gap;
            if follows_gap && self.version == Version::Two && !begins_with_sync(block) {
                continue;
            }
            if !threads.contains_key(&number) {
                if scan.damaged.is_empty() || number >= u64::from(u32::MAX) {
                    return Err(self.damaged(block.offset, "events of an unknown thread"));
                }
                self.losses.lacks_definitions = true;
            }
            let unnamed =
                || Thread { number, name: format!("thread {number}"), ..Thread::default() };
            let Block { offset, length, .. } = *block;
            threads.entry(number).or_insert_with(unnamed).blocks.push(EventBlock {
                offset,
                length,
                follows_gap,
            });
            events = events.saturating_add(block.head.events.into());
            latest.insert(number, *block);
        }
        match self.version {
            Version::One => {
                self.losses.has_gaps = gaps.iter().any(|gap| Some(gap.0) != self.losses.cut_at)
            }
            Version::Two => self.losses.events = Some(self.status.events.saturating_sub(events)),
        }
        Ok(())
    }
}

/// A sync event's code lies in the first unit of its first number, however many fields it has.
fn begins_with_sync(block: &Block) -> bool {
    let first_unit: u64 = u16::from_le_bytes(block.opening).into();
    first_unit & ((4 << CODE_BITS) - 1) == other_head(code::SYNC, 0)
}

/// The start of each damaged stretch, and the thread whose events it held, if its head still tells.
fn gaps_of_version_1(file: &File, scan: &Scan) -> io::Result<Vec<(u64, Option<u64>)>> {
    let head_bytes: usize = super::version_1::HEAD_BYTES;
    let gap = |stretch: &Range<u64>| {
        let head = Version::One.head(&read_at(file, stretch.start, head_bytes)?, true);
        let is_one_block =
            |length: u64| stretch.end - stretch.start == length.saturating_add(head_bytes as u64);
        let of_events =
            head.filter(|&(head, length)| head.kind == kind::EVENTS && is_one_block(length));
        Ok((stretch.start, of_events.map(|(head, _)| head.thread)))
    };
    scan.damaged.iter().map(gap).collect()
}
