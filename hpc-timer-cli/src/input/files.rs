//! Finds the profiles among files and folders, and loads each once.

use crate::output::{self, listed};
use anyhow::{Context, Result, bail, ensure};
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::Data;
use hpc_timer_data::profile::file::{self as profile_file, Appearance, ReadError};
use hpc_timer_data::trace::read::{EXTENSION, Trace};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct File {
    pub path: PathBuf,
    /// Whether the user named the file. If not, it was found in a folder, which may hold other
    /// things too.
    pub is_named: bool,
}

/// Expands folders into files, sorted by name so that the order of the arguments does not matter.
///
/// It refuses an `output` that would replace a measurement. An earlier output that lies in an input
/// folder is skipped.
pub fn find(inputs: &[PathBuf], output: Option<&Path>) -> Result<Vec<File>> {
    let replaced: Option<PathBuf> =
        output.filter(|it| it.is_file()).and_then(|it| it.canonicalize().ok());
    let is_replaced = |path: &Path| replaced.is_some() && path.canonicalize().ok() == replaced;
    let mut files: Vec<File> = Vec::new();
    for input in inputs {
        if input.is_dir() {
            let found: Vec<File> = in_folder(input, &is_replaced)?;
            if found.is_empty() {
                bail!("{}: the folder holds no profile or trace", input.display());
            }
            files.extend(found);
        } else {
            files.push(File { path: input.clone(), is_named: true });
        }
    }
    if let Some(output) = output {
        let name = output.display();
        ensure!(!Trace::is_trace(output), "{name} is a trace: choose another output");
        for file in files.extract_if(.., |it| is_replaced(&it.path)).collect::<Vec<File>>() {
            let is_empty: bool = file.path.metadata().is_ok_and(|it| it.len() == 0);
            ensure!(
                !file.is_named && (is_empty || !is_profile(&file.path) || is_merge(&file, &files)),
                "{name} is one of the inputs: choose another output"
            );
        }
    }
    files.sort();
    Ok(files)
}

/// Checks that `output` can be written, and that it would replace none of `inputs`.
pub fn check_output<'a>(output: &Path, inputs: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    output::check_writable(output)?;
    if output.is_file() {
        find(&inputs.cloned().collect::<Vec<PathBuf>>(), Some(output))?;
    }
    Ok(())
}

/// Whether the file is the result of an earlier merge, and so may be replaced. A sum of one run's
/// ranks counts only if its parts are among `others`, because an MPI job saves such a file itself.
fn is_merge(file: &File, others: &[File]) -> bool {
    let Ok(Some((sum, print))) = load(file) else { return false };
    let facts = &sum.indexed().data.run;
    let is_part = |(other, other_print): (Profile, u64)| {
        let part = &other.indexed().data.run;
        let is_same_job: bool = (&part.job, part.job_size) == (&facts.job, facts.job_size);
        other_print == print
            || (is_same_job && part.ranks().is_some() && part.processes < facts.processes)
    };
    facts.runs() > 1 || others.iter().filter_map(|it| load(it).ok()?).any(is_part)
}

fn holds_several_runs(path: &Path) -> bool {
    Profile::load(path).is_ok_and(|it| it.indexed().data.run.runs() > 1)
}

/// Lists a folder's files. If no single run's profile is among them, it lists the subfolders' files
/// too, since each subfolder may hold the ranks of one run.
fn in_folder(folder: &Path, is_replaced: &dyn Fn(&Path) -> bool) -> Result<Vec<File>> {
    let (subfolders, mut paths): (Vec<PathBuf>, Vec<PathBuf>) =
        entries(folder)?.into_iter().partition(|path| path.is_dir());
    let is_input = |path: &PathBuf| is_profile(path) && !is_replaced(path);
    if !subfolders.is_empty()
        && paths.iter().filter(|it| is_input(it)).all(|it| holds_several_runs(it))
    {
        let below: Vec<PathBuf> =
            subfolders.iter().map(|it| entries(it)).collect::<Result<Vec<_>>>()?.concat();
        if below.iter().any(is_input) {
            let sums: Vec<PathBuf> = paths.extract_if(.., |it| is_input(it)).collect();
            if !sums.is_empty() {
                let names: String = listed(sums.iter().map(|it| it.display()));
                output::warn(&format!("left out, as sums beside subfolders of runs: {names}"));
            }
        }
        paths.extend(below);
    }
    paths.retain(|path| path.is_file());
    let mut files: Vec<File> =
        paths.into_iter().map(|path| File { path, is_named: false }).collect();
    // Other JSON beside traces, such as their export, must not pass for their profile.
    if !files.iter().any(|it| is_profile(&it.path)) && files.iter().any(is_trace) {
        files.retain(is_trace);
    }
    Ok(files)
}

/// Lists a folder without its hidden files, which include unfinished writes.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let all = std::fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let all = all.with_context(|| format!("cannot read the folder {}", folder.display()))?;
    let visible = all.iter().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(visible.map(std::fs::DirEntry::path).collect())
}

pub fn is_trace(file: &File) -> bool {
    file.path.extension().is_some_and(|it| it == EXTENSION) || Trace::is_trace(&file.path)
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
}

/// Whether the file is a profile, whole or damaged. A pipe is not examined, because reading would
/// use it up.
pub fn is_profile(path: &Path) -> bool {
    path.is_file() && begins_as_profile(path).unwrap_or_else(|_| is_json(path))
}

/// An empty `run.json` is a profile whose writing failed, but an empty `job.err` is only a log.
fn begins_as_profile(path: &Path) -> io::Result<bool> {
    Ok(match profile_file::appearance(path)? {
        Appearance::Profile => true,
        Appearance::Blank => is_json(path),
        Appearance::Other => false,
    })
}

/// Calls `visit` with each distinct profile in order, holding only a few in memory at a time.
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
        let names: String = listed(files.iter().map(|it| it.path.display()));
        ensure!(
            files.is_empty() || !files.iter().all(is_trace),
            "these are traces, and this command takes profiles: {names}"
        );
        bail!("there is no profile among {names}");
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

/// Loads a profile with its fingerprint. A file of another kind gives `None` if it was only found
/// in a folder, but a damaged profile is an error even there.
fn load(file: &File) -> Result<Option<(Profile, u64)>> {
    if !file.is_named && matches!(begins_as_profile(&file.path), Ok(false)) {
        return Ok(None);
    }
    match profile_file::read(&file.path) {
        Err(ReadError::Foreign(_)) if !file.is_named => Ok(None),
        Err(_) if Trace::is_trace(&file.path) => {
            bail!("{} is a trace, and this command takes profiles", file.path.display())
        }
        Err(error) => Err(error.in_file(&file.path).into()),
        Ok(data) => {
            let fingerprint: u64 = fingerprint(&data);
            Ok(Some((Profile::from(data), fingerprint)))
        }
    }
}

/// A hash that is equal for copies of a profile, however their JSON is laid out. Different runs
/// differ in it, since no two agree to the nanosecond.
fn fingerprint(data: &Data) -> u64 {
    let mut hasher = DefaultHasher::new();
    format!("{:?}{:?}", data.run, data.threads).hash(&mut hasher);
    for path in &data.paths {
        let figures = (path.calls(), path.outermost.inclusive_ns, path.exclusive_ns);
        (data.regions[path.region].identity(), path.parent, figures).hash(&mut hasher);
    }
    hasher.finish()
}
