//! Finds the profiles that a run's other timers saved beside the one that was named.
//!
//! Where `run.json` is taken, a subprocess, a forked worker or a second library saves `run.SOMETHING.json`.
//! Earlier runs leave such files too, so each one's own facts decide whether it belongs.

use super::files::{self, File};
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::profile::file;
use std::path::{Path, PathBuf};

/// Gives the other files of the run, if `named` is one profile that has any.
pub fn of(named: &[File]) -> Vec<File> {
    let [File { path, is_named: true }] = named else { return Vec::new() };
    let mut candidates: Vec<PathBuf> = named_like(path).unwrap_or_default();
    if candidates.is_empty() || !files::is_profile(path) {
        return Vec::new();
    }
    let Some(own) = run_of(path).filter(|run| !run.lineage.is_empty() && run.rank.is_none()) else {
        return Vec::new();
    };
    candidates.retain(|it| run_of(it).is_some_and(|run| is_companion(&run, &own, it)));
    candidates.sort();
    candidates.into_iter().map(|path| File { path, is_named: true }).collect()
}

/// A user's own `run.2.json` is no companion, since the number is not that of its process.
fn is_companion(run: &Run, own: &Run, path: &Path) -> bool {
    let has_its_id = |id: &str| path.to_string_lossy().split(['.', '-']).any(|part| part == id);
    run.process_id().is_some_and(has_its_id) && (run.is_kin_of(own) || run.ran_beside(own))
}

fn run_of(path: &Path) -> Option<Run> {
    Some(file::read(path).ok()?.run)
}

/// The files whose names are `path`'s with a suffix that ends in a process id.
fn named_like(path: &Path) -> Option<Vec<PathBuf>> {
    let start: String = format!("{}.", path.file_stem()?.to_str()?);
    let end: String = path.extension().map_or(String::new(), |it| format!(".{}", it.display()));
    let is_like = |name: &String| {
        let suffix = name.strip_prefix(&start).and_then(|rest| rest.strip_suffix(&end));
        let last = suffix.and_then(|it| it.rsplit('.').next());
        last.is_some_and(|it| {
            !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
        })
    };
    let entries = std::fs::read_dir(Path::new(".").join(path.parent()?)).ok()?.flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(is_like);
    Some(names.map(|name| path.with_file_name(name)).filter(|it| it.is_file()).collect())
}
