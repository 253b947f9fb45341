//! Finds the profiles among files and folders, and loads each once.

use crate::output::{self, listed};
use anyhow::{Context, Result, bail};
use hpc_timer::__tools::data::Data;
use hpc_timer::{__tools as tools, Profile};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct File {
    pub path: PathBuf,
    /// False if it was only found in a folder, which may hold other things too.
    pub is_named: bool,
}

/// By name, so that the order of the arguments does not matter. A file that is about to be replaced
/// by the `output` is taken only if it is named.
pub fn find(inputs: &[PathBuf], output: Option<&Path>) -> Result<Vec<File>> {
    let mut files: Vec<File> = Vec::new();
    for input in inputs {
        if input.is_dir() {
            let paths: Vec<PathBuf> = in_folder(input)?;
            if paths.is_empty() {
                bail!("{}: the folder holds no profile", input.display());
            }
            files.extend(paths.into_iter().map(|path| File { path, is_named: false }));
        } else {
            files.push(File { path: input.clone(), is_named: true });
        }
    }
    if let Some(output) = output.and_then(|it| it.canonicalize().ok()) {
        files.retain(|it| it.is_named || it.path.canonicalize().ok().as_ref() != Some(&output));
    }
    files.sort();
    Ok(files)
}

/// Its own files or, if none of them is JSON, its subfolders' too: each may hold one run's ranks.
fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> = entries(folder)?;
    if !paths.iter().any(|path| is_json(path)) {
        for subfolder in paths.extract_if(.., |path| path.is_dir()).collect::<Vec<PathBuf>>() {
            paths.extend(entries(&subfolder)?);
        }
    }
    paths.retain(|path| path.is_file());
    Ok(paths)
}

/// Not the hidden ones, among which are unfinished writes.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let all = std::fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let all = all.with_context(|| format!("cannot read the folder {}", folder.display()))?;
    let visible = all.iter().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(visible.map(std::fs::DirEntry::path).collect())
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
}

/// Holds one profile at a time.
pub fn load_each(
    files: &[File],
    mut visit: impl FnMut(&File, Profile) -> Result<()>,
) -> Result<()> {
    let progress = output::progress("reading", files.len() as u64);
    let mut seen: HashMap<u64, &Path> = HashMap::new();
    let (mut foreign, mut repeated): (Vec<&Path>, Vec<String>) = Default::default();
    for file in progress.wrap_iter(files.iter()) {
        let Some(profile) = load(file)? else {
            foreign.extend(Some(&*file.path).filter(|path| is_json(path)));
            continue;
        };
        match seen.insert(fingerprint(&tools::recorded(&profile).data), &file.path) {
            None => visit(file, profile)?,
            Some(first) if first == file.path => repeated.push(first.display().to_string()),
            Some(first) => {
                repeated.push(format!("{} (the same as {})", file.path.display(), first.display()));
            }
        }
    }
    if seen.is_empty() {
        bail!("there is no profile among {}", listed(files.iter().map(|it| it.path.display())));
    }
    if !foreign.is_empty() {
        output::warn(&format!(
            "not profiles, and left out: {}",
            listed(foreign.iter().map(|it| it.display()))
        ));
    }
    if !repeated.is_empty() {
        output::warn(&format!("given twice, and counted once: {}", listed(repeated.iter())));
    }
    Ok(())
}

/// `None` for something else in a folder. A damaged profile is an error even there.
fn load(file: &File) -> Result<Option<Profile>> {
    let is_empty_log =
        || !is_json(&file.path) && file.path.metadata().is_ok_and(|it| it.len() == 0);
    match Profile::load(&file.path) {
        Err(error) if !file.is_named && (tools::is_foreign(&error) || is_empty_log()) => Ok(None),
        loaded => Ok(Some(loaded?)),
    }
}

/// Equal for copies, however they are laid out. No two real runs agree to the nanosecond.
fn fingerprint(data: &Data) -> u64 {
    let mut hasher = DefaultHasher::new();
    format!("{:?}{:?}", data.run, data.threads).hash(&mut hasher);
    for path in &data.paths {
        let figures = (path.calls(), path.outermost.inclusive_ns, path.exclusive_ns);
        (data.regions[path.region].identity(), path.parent, figures).hash(&mut hasher);
    }
    hasher.finish()
}
