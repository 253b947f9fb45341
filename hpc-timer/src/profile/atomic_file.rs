//! Writes a file whole or not at all.

#![allow(missing_docs, reason = "public only to the command")]

use crate::Error;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

type Output<'a> = BufWriter<&'a File>;

pub fn write(
    path: &Path,
    fill: impl FnOnce(&mut Output<'_>) -> io::Result<()>,
) -> Result<(), Error> {
    let fill_file = |file: &File| -> io::Result<()> {
        let mut out: Output<'_> = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out)?;
        out.flush()
    };
    let written = Draft::beside(path).and_then(|draft| match draft {
        Some(draft) => {
            if let Ok(earlier) = fs::metadata(&draft.target) {
                // Some file systems have no permissions to set.
                let _ = draft.file.set_permissions(earlier.permissions());
            }
            fill_file(&draft.file)?;
            draft.file.sync_all()?;
            fs::rename(&draft.path, &draft.target)
        }
        None => fill_file(&File::options().append(true).open(path)?),
    });
    written.map_err(|error| cannot_write(path, &error))
}

/// Finds out now whether `write` will be allowed to, and leaves nothing behind.
#[cfg(any(feature = "enabled", feature = "__tools"))]
pub fn check_writable(path: &Path) -> Result<(), Error> {
    Draft::beside(path).map(drop).map_err(|error| cannot_write(path, &error))
}

fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Error::new(format!("cannot write {}: {error}", path.display()))
}

/// A temporary file in the target's folder.
struct Draft {
    file: File,
    path: PathBuf,
    target: PathBuf,
}

impl Draft {
    /// `None` for a device, a pipe or an open descriptor, which a rename would destroy.
    fn beside(target: &Path) -> io::Result<Option<Self>> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        let descriptors: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
        let is_descriptor: bool = descriptors.iter().any(|it| target.starts_with(it));
        match fs::metadata(target) {
            Ok(existing) if existing.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(existing) if is_descriptor || !existing.is_file() => return Ok(None),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ if target.as_os_str().as_encoded_bytes().ends_with(b"/") => {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            _ => {}
        }
        // Replace what a link points to, not the link.
        let target: PathBuf = fs::canonicalize(target).unwrap_or_else(|_| target.to_owned());
        loop {
            let number: u64 = DRAFTS.fetch_add(1, Ordering::Relaxed);
            let name = format!(".hpc-timer-{}-{number}.tmp", std::process::id());
            let path: PathBuf = target.with_file_name(name);
            match File::create_new(&path) {
                // Another host may use the same process id on a shared file system.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => return Ok(Some(Self { file: created?, path, target })),
            }
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // After the rename there is nothing to remove.
        let _ = fs::remove_file(&self.path);
    }
}
