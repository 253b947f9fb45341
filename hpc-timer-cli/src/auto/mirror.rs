//! A likeness of part of the file system, in which some files differ and all else is a link.
//!
//! Each path keeps all its components, so that relative paths lead where they did. Links make large
//! data free to mirror.

use crate::project::paths::folder_of;
use anyhow::{Context, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Mirror {
    root: PathBuf,
}

/// What a mirror should hold, by the paths of the originals.
#[derive(Default)]
pub struct Contents {
    /// The files that it has of its own.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// The files and folders that can be reached in it, with all that they hold.
    pub visible: BTreeSet<PathBuf>,
    /// The paths that get no link, even in a visible folder.
    pub hidden: BTreeSet<PathBuf>,
}

impl Mirror {
    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn image(&self, original: &Path) -> PathBuf {
        let names = original.components().filter(|it| matches!(it, Component::Normal(_)));
        self.root.join(names.collect::<PathBuf>())
    }

    /// `None` for a path that is not in the mirror.
    pub fn original(&self, image: &Path) -> Option<PathBuf> {
        let names: PathBuf = match image.strip_prefix(&self.root) {
            Ok(names) => names.to_owned(),
            // The system gives the working folder with its links resolved.
            Err(_) => image.strip_prefix(self.root.canonicalize().ok()?).ok()?.to_owned(),
        };
        Some(self.root.ancestors().last()?.join(names))
    }

    /// Changes only what differs, because cargo rebuilds whatever has a new time.
    pub fn update(&self, contents: &Contents) -> Result<()> {
        let (folders, links): (BTreeSet<PathBuf>, BTreeSet<PathBuf>) = contents.layout()?;
        self.remove_all_but(folders.iter().chain(&links).chain(contents.files.keys()).collect())?;
        // Parents come first, and a link is replaced before anything could be written through it.
        for folder in &folders {
            self.make(folder, make_folder)?;
        }
        for link in &links {
            self.make(link, |image| make_link(link, image))?;
        }
        for (file, bytes) in &contents.files {
            self.make(file, |image| make_file(image, bytes))?;
        }
        Ok(())
    }

    fn make(&self, original: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let image: PathBuf = self.image(original);
        make(&image).with_context(|| format!("cannot write {}", image.display()))
    }

    /// It goes by a record of the last update, so that the files which builds have added stay.
    fn remove_all_but(&self, wanted: BTreeSet<&PathBuf>) -> Result<()> {
        let record: PathBuf = self.root.with_extension("json");
        let earlier: Vec<PathBuf> =
            serde_json::from_slice(&fs::read(&record).unwrap_or_default()).unwrap_or_default();
        for stale in earlier.iter().filter(|it| !wanted.contains(it)) {
            let is_behind_link: bool =
                stale.ancestors().skip(1).any(|it| self.image(it).is_symlink());
            if !is_behind_link {
                self.make(stale, remove)?;
            }
        }
        let names: Vec<&str> = wanted.iter().filter_map(|it| it.to_str()).collect();
        fs::write(&record, serde_json::to_vec(&names)?)
            .with_context(|| format!("cannot write {}", record.display()))
    }
}

impl Contents {
    /// The real folders, and the links in them.
    fn layout(&self) -> Result<(BTreeSet<PathBuf>, BTreeSet<PathBuf>)> {
        let opened: BTreeSet<PathBuf> = ancestors(self.files.keys().chain(&self.hidden));
        let mut links: BTreeSet<PathBuf> = BTreeSet::new();
        let mut seen: BTreeSet<PathBuf> = BTreeSet::new();
        let mut pending: Vec<PathBuf> = self.visible.iter().cloned().collect();
        while let Some(path) = pending.pop() {
            let has_no_link: bool = self.files.contains_key(&path) || self.hidden.contains(&path);
            if has_no_link || !seen.insert(path.clone()) {
                continue;
            }
            if opened.contains(&path) {
                let entries = fs::read_dir(&path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
                let entries = entries.with_context(|| format!("cannot read {}", path.display()))?;
                pending.extend(entries.iter().map(fs::DirEntry::path));
            } else {
                links.insert(path);
            }
        }
        let is_outermost = |link: &&PathBuf| !link.ancestors().skip(1).any(|it| links.contains(it));
        let links: BTreeSet<PathBuf> = links.iter().filter(is_outermost).cloned().collect();
        Ok((ancestors(self.files.keys().chain(&links)), links))
    }
}

fn ancestors<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> BTreeSet<PathBuf> {
    paths.flat_map(|it| folder_of(it).ancestors()).map(Path::to_owned).collect()
}

/// It never follows a link.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() || found.is_symlink() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn make_folder(path: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
        return Ok(());
    }
    remove(path).and_then(|()| fs::create_dir(path))
}

pub fn make_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if !path.is_symlink() && fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    remove(path).and_then(|()| fs::write(path, bytes))
}

fn make_link(original: &Path, link: &Path) -> io::Result<()> {
    if link.read_link().is_ok_and(|old| old == original) {
        return Ok(());
    }
    remove(link)?;
    #[cfg(unix)]
    return std::os::unix::fs::symlink(original, link);
    #[cfg(windows)]
    match original.is_dir() {
        true => std::os::windows::fs::symlink_dir(original, link),
        false => std::os::windows::fs::symlink_file(original, link),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn links_and_folders_change_places_and_the_originals_stay() {
        let scratch = tempfile::tempdir().unwrap();
        let project = scratch.path().join("project");
        let (code, data) = (project.join("part/code"), project.join("part/data"));
        fs::create_dir_all(project.join("part")).unwrap();
        fs::create_dir_all(project.join("target")).unwrap();
        fs::write(&code, "original").unwrap();
        fs::write(&data, "data").unwrap();
        let mirror = Mirror::at(project.join("target/copy"));
        let mut contents = Contents::default();
        contents.visible.insert(project.clone());
        contents.hidden.insert(project.join("target"));

        for is_edited in [false, true, false, true] {
            contents.files =
                is_edited.then(|| (code.clone(), "edited".into())).into_iter().collect();
            mirror.update(&contents).unwrap();
            let read = |path: &Path| fs::read_to_string(path).unwrap();
            assert_eq!(read(&mirror.image(&code)), if is_edited { "edited" } else { "original" });
            assert_eq!(
                [&code, &data, &mirror.image(&data)].map(|it| read(it)),
                ["original", "data", "data"]
            );
            assert!(!mirror.image(&project.join("target")).exists());
        }

        let generated = mirror.image(&project.join("generated"));
        fs::write(&generated, "").unwrap();
        fs::remove_file(&data).unwrap();
        mirror.update(&contents).unwrap();
        assert!(generated.exists() && !mirror.image(&data).is_symlink());
        assert_eq!(mirror.original(&mirror.image(&code)), Some(code));
    }
}
