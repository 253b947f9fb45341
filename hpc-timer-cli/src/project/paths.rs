//! Paths, as cargo reads them, and names for the folders that hold our files.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Component, Path, PathBuf};

/// Resolves `.` and `..` without following links, as cargo does.
pub fn normal(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
    }
    resolved
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// The path as a message shows it: from the working folder, if it is inside that.
pub fn shown(path: &Path) -> String {
    let here: PathBuf = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// A short name that is the same for the same value in every run of this command.
pub fn fingerprint(value: impl Hash) -> String {
    format!("{:08x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(value) as u32)
}
