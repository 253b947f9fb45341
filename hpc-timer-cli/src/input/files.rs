//! Finds the profiles among files and folders, and loads each once.

use crate::output::{self, listed};
use anyhow::{Context, Result, bail};
use hpc_timer::__tools::data::Data;
use hpc_timer::__tools::trace::Trace;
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
                bail!("{}: the folder holds no profile or trace", input.display());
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

pub fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
}

/// In order, holding only a few profiles at a time.
pub fn load_each(
    files: &[File],
    mut visit: impl FnMut(&File, Profile) -> Result<()>,
) -> Result<()> {
    let progress = output::progress("reading", files.len() as u64);
    let mut seen: HashMap<u64, &Path> = HashMap::new();
    let (mut foreign, mut repeated): (Vec<&Path>, Vec<String>) = Default::default();
    load_ahead(files, |file, loaded| {
        progress.inc(1);
        let Some((profile, fingerprint)) = loaded else {
            foreign.extend(Some(&*file.path).filter(|path| is_json(path)));
            return Ok(());
        };
        match seen.insert(fingerprint, &file.path) {
            None => visit(file, profile)?,
            Some(first) if first == file.path => repeated.push(first.display().to_string()),
            Some(first) => {
                repeated.push(format!("{} (the same as {})", file.path.display(), first.display()));
            }
        }
        Ok(())
    })?;
    progress.finish_and_clear();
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

/// Reading takes longer than whatever is done with a profile, so a few threads share it.
fn load_ahead<'a>(
    files: &'a [File],
    mut visit: impl FnMut(&'a File, Option<(Profile, u64)>) -> Result<()>,
) -> Result<()> {
    let threads: usize = std::thread::available_parallelism().map_or(1, |it| it.get().min(4));
    std::thread::scope(|scope| {
        let start = |first: usize| {
            let (sender, receiver) = std::sync::mpsc::sync_channel(1);
            let mut ours = files.iter().skip(first).step_by(threads);
            let reader = std::thread::Builder::new();
            reader
                .spawn_scoped(scope, move || ours.all(|file| sender.send(load(file)).is_ok()))
                .map(|_| receiver)
        };
        let receivers: Vec<_> =
            (0..threads).map(start).collect::<Result<_, _>>().context("cannot start a thread")?;
        files
            .iter()
            .zip(receivers.iter().cycle())
            .try_for_each(|(file, it)| visit(file, it.recv()??))
    })
}

/// With its fingerprint. `None` for something else in a folder. A damaged profile is an error even there.
fn load(file: &File) -> Result<Option<(Profile, u64)>> {
    let is_empty_log =
        || !is_json(&file.path) && file.path.metadata().is_ok_and(|it| it.len() == 0);
    match Profile::load(&file.path) {
        Err(error) if !file.is_named && (tools::is_foreign(&error) || is_empty_log()) => Ok(None),
        Err(_) if Trace::is_trace(&file.path) => {
            bail!("{} is a trace, and this command takes profiles", file.path.display())
        }
        Err(error) => Err(error.into()),
        Ok(profile) => {
            let fingerprint: u64 = fingerprint(&tools::recorded(&profile).data);
            Ok(Some((profile, fingerprint)))
        }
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
