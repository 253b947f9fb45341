//! Gives each timer its own files, where a parent and its children, or two libraries, ask for the same.

use crate::{os, settings};
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::profile::file;
use std::path::{Path, PathBuf};

/// Each claim keeps a descriptor open, and a program may name a new file at every step.
const MOST_CLAIMS: usize = 8;
/// How many copies of the crate in one library or program can be told apart.
const MOST_COPIES: u32 = 16;

/// Each file that was asked for, with the one that this timer got.
#[derive(Default)]
pub(super) struct Files(Vec<(PathBuf, PathBuf)>);

impl Files {
    /// Gives `wanted`, unless another timer that is alive has it. `run.json` then becomes `run.PID.json`,
    /// or `run.LIBRARY.PID.json`. A forked worker leaves the plain name to its parent in any case.
    pub(super) fn claim(&mut self, wanted: PathBuf, pattern: &Path, run: &Run) -> PathBuf {
        if let Some((_, own)) = self.0.iter().find(|(asked, _)| *asked == wanted) {
            return own.clone();
        }
        if settings::is_special(&wanted) {
            return wanted;
        }
        let is_parents: bool = os::is_forked_child() && !settings::has_placeholder(pattern, "%p");
        let suffix: String = suffix_of(run, std::process::id());
        let suffixes =
            [suffix.clone()].into_iter().chain((2..MOST_COPIES).map(|it| format!("{suffix}-{it}")));
        let others = suffixes.map(|suffix| settings::with_suffix(&wanted, &suffix));
        let mut names = (!is_parents).then(|| wanted.clone()).into_iter().chain(others);
        if self.0.len() == MOST_CLAIMS {
            return names.next().unwrap_or(wanted.clone());
        }
        // The claim is on the folder's true name, so the folder must be there. A failure is reported later.
        _ = wanted.parent().map(std::fs::create_dir_all);
        let own: PathBuf = names.find(|name| os::claim(name)).unwrap_or(wanted.clone());
        set_aside_if_a_childs(&own, run);
        self.0.push((wanted, own.clone()));
        own
    }
}

fn suffix_of(run: &Run, process: impl std::fmt::Display) -> String {
    match run.libraries.first().and_then(|name| name.split(['.', ' ']).next()) {
        Some(library) => format!("{library}.{process}"),
        None => process.to_string(),
    }
}

/// A child that ended before its parent's first probe found the name free. Its profile now moves to the
/// name that it would have had.
fn set_aside_if_a_childs(path: &Path, run: &Run) -> Option<()> {
    path.metadata().and_then(|it| it.modified()).ok().filter(|&time| time > os::START.date)?;
    let child: Run = file::read(path).ok()?.run;
    let process: &str = child.process_id().filter(|_| run.is_kin_of(&child))?;
    std::fs::rename(path, settings::with_suffix(path, &suffix_of(&child, process))).ok()
}
