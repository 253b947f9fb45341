//! A trace's file, up to its limit.

use crate::os;
use hpc_timer_data::atomic_file::above_standard_streams;
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::trace::block::{HEAD_BYTES, Head};
use hpc_timer_data::trace::{EXTENSION, status};
use std::fs::File;
use std::io::{self, IoSlice, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// The file never ends in the middle of a block, unless the process is killed during a write.
pub(super) struct Output {
    /// `None` once the trace is closed.
    file: Option<File>,
    identity: Option<[u64; 2]>,
    pub(super) length: u64,
    limit: u64,
    /// Why nothing more is appended.
    pub(super) stopped: Option<String>,
}

impl Output {
    /// Creates a new file in the folder, under a name that no file there has.
    pub(super) fn create(folder: &Path, run: &Run, limit: u64) -> io::Result<(PathBuf, Self)> {
        let (path, file) = create_file(folder, run)?;
        let length = status::BYTES as u64;
        Ok((
            path,
            Self {
                identity: os::file_identity(&file),
                file: Some(file),
                length,
                limit,
                stopped: None,
            },
        ))
    }

    pub(super) fn is_open(&self) -> bool {
        self.file.is_some()
    }

    /// Whether these further blocks would be within the limit.
    pub(super) fn has_room_for(&self, blocks: &[(Head, &[u8])]) -> bool {
        self.length + length_of(blocks) <= self.limit
    }

    /// Appends all these blocks or none. Once it has failed, it appends nothing more.
    pub(super) fn append(&mut self, blocks: &[(Head, &[u8])]) -> bool {
        if self.stopped.is_some() {
            return false;
        }
        let heads: Vec<_> = blocks.iter().map(|(head, payload)| head.to_bytes(payload)).collect();
        let parts = heads.iter().zip(blocks).flat_map(|(head, (_, payload))| [&head[..], payload]);
        if !self.has_room_for(blocks) {
            self.stopped = Some("at HPC_TIMER_TRACE_LIMIT".to_owned());
        } else if let Err(error) = self.write_at(self.length, parts) {
            self.stopped = Some(format!("at an error, {error}"));
            // If this fails too, readers find the block cut short, and stop there.
            let _ = self.own_file().map(|file| file.set_len(self.length));
        } else {
            self.length += length_of(blocks);
        }
        self.stopped.is_none()
    }

    /// The program may have closed our descriptor, and opened a file of its own under that number.
    fn own_file(&self) -> io::Result<&File> {
        let file: Option<&File> =
            self.file.as_ref().filter(|it| os::file_identity(it) == self.identity);
        file.ok_or_else(|| io::Error::other("the program closed its descriptor"))
    }

    pub(super) fn close(&mut self) {
        match self.own_file() {
            Ok(_) => self.file = None,
            Err(_) => std::mem::forget(self.file.take()),
        }
    }

    /// Writes all the parts in one system call, which lets the kernel use large pages for its cache.
    pub(super) fn write_at<'a>(
        &self,
        offset: u64,
        parts: impl Iterator<Item = &'a [u8]>,
    ) -> io::Result<()> {
        let mut file: &File = self.own_file()?;
        file.seek(SeekFrom::Start(offset))?;
        let mut parts: Vec<IoSlice<'a>> = parts.map(IoSlice::new).collect();
        let mut rest: &mut [IoSlice<'a>] = &mut parts;
        while !rest.is_empty() {
            match file.write_vectored(rest) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut rest, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

fn length_of(blocks: &[(Head, &[u8])]) -> u64 {
    blocks.iter().map(|(_, payload)| (HEAD_BYTES + payload.len()) as u64).sum()
}

fn create_file(folder: &Path, run: &Run) -> io::Result<(PathBuf, File)> {
    std::fs::create_dir_all(folder)?;
    let rank: String = run.rank.map_or_else(String::new, |rank| format!(".rank{rank}"));
    let mut attempt: u32 = 0;
    loop {
        let again: String = if attempt == 0 { String::new() } else { format!("-{attempt}") };
        let name =
            format!("{}-{}{again}{rank}.{}", run.start_unix_s, std::process::id(), EXTENSION);
        match File::create_new(folder.join(&name)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            created => return Ok((folder.join(name), above_standard_streams(created?))),
        }
    }
}
