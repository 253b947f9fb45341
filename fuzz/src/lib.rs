//! What the targets share. `.ci/fuzz` runs them.

pub mod mutate;
pub mod views;

use std::os::unix::fs::FileExt;
use std::path::Path;
use tempfile::NamedTempFile;

/// The readers take a path, so each input goes through one file.
pub fn with_file<T>(bytes: &[u8], read: impl FnOnce(&Path) -> T) -> T {
    thread_local!(static FILE: NamedTempFile = NamedTempFile::new().unwrap());
    FILE.with(|file| {
        file.as_file().write_all_at(bytes, 0).unwrap();
        file.as_file().set_len(bytes.len() as u64).unwrap();
        read(file.path())
    })
}

/// Choices that follow from the input alone, so that a find can be repeated.
pub fn choices(input: &[u8]) -> fastrand::Rng {
    fastrand::Rng::with_seed(input.iter().map(|&byte| u64::from(byte)).sum())
}
