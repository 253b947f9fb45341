//! The instrumented copy of a workspace, under its target folder.

mod lock_file;
mod manifests;

mod sources;

use super::cargo_line::CargoLine;
use super::mirror::Contents;
use super::own_probes::OwnProbes;
use super::places::Places;
use crate::instrument::survey::Survey;
use crate::project::workspace::Workspace;
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

pub struct Summary {
    pub own_probes: OwnProbes,
    pub added_probes: usize,
    /// How many members are timed.
    pub packages: usize,
}

/// Brings the copy up to date. The files and folders in `excluded` get no probes.
pub fn update(
    workspace: &Workspace,
    line: &CargoLine,
    places: &Places,
    excluded: &[PathBuf],
) -> Result<Summary> {
    let is_excluded = |path: &Path| excluded.iter().any(|it| path.starts_with(it));
    let mut survey = Survey::of(workspace, |package, _| !is_excluded(package.folder()))?;
    survey.attributes.retain(|file, _| !is_excluded(file));
    ensure!(
        !survey.dependents.is_empty(),
        "no member of this workspace can be timed: each is excluded, is a procedural macro, or has a \
         #[panic_handler]"
    );

    let mut contents = Contents::default();
    let added_probes: usize = sources::add(&mut contents, workspace, &survey);
    manifests::add(&mut contents, workspace, &survey.dependents, &places.mirror, &places.home)?;
    // A build script may look anywhere in its repository.
    let repository: Option<&Path> = workspace.root.ancestors().find(|it| it.join(".git").exists());
    contents.visible.extend(repository.map(Path::to_owned));
    // Cargo would write through a link to the user's lock file.
    let lock: PathBuf = workspace.root.join("Cargo.lock");
    let holds_project: bool = workspace.root.starts_with(&places.target);
    let output: &PathBuf = if holds_project { &places.home } else { &places.target };
    contents.hidden.extend([lock.clone(), output.clone()]);
    places.mirror.update(&contents)?;
    lock_file::update(&lock, line, places)?;
    let own_probes = OwnProbes::new(&survey, &workspace.root, &places.mirror);
    Ok(Summary { own_probes, added_probes, packages: survey.dependents.len() })
}
