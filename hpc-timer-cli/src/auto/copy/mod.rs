//! The instrumented copy of a workspace, under its target folder.

mod manifests;

mod sources;

use super::mirror::{Contents, make_file};
use super::places::Places;
use crate::instrument::survey::Survey;
use crate::project::workspace::Workspace;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};

/// What the copy has gained.
pub struct Added {
    pub probes: usize,
    pub packages: usize,
}

/// Brings the copy up to date. The files and folders in `excluded` get no probes.
pub fn update(workspace: &Workspace, places: &Places, excluded: &[PathBuf]) -> Result<Added> {
    let is_excluded = |path: &Path| excluded.iter().any(|it| path.starts_with(it));
    let mut survey = Survey::of(workspace, |package, _| !is_excluded(package.folder()))?;
    survey.attributes.retain(|file, _| !is_excluded(file));
    ensure!(
        !survey.dependents.is_empty(),
        "no member of this workspace can be timed: each is excluded, is a procedural macro, or has a \
         #[panic_handler]"
    );

    let mut contents = Contents::default();
    let probes: usize = sources::add(&mut contents, workspace, &survey);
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
    copy_lock_file(&lock, places).context("cannot copy the lock file")?;
    Ok(Added { probes, packages: survey.dependents.len() })
}

/// Cargo adds hpc-timer to the copy's lock file, and need not again until the user's changes.
fn copy_lock_file(lock: &Path, places: &Places) -> Result<()> {
    if !lock.exists() {
        return Ok(());
    }
    let (bytes, image): (Vec<u8>, PathBuf) = (fs::read(lock)?, places.mirror.image(lock));
    let last_copied: PathBuf = places.project.join("original.lock");
    if !image.exists() || !fs::read(&last_copied).is_ok_and(|it| it == bytes) {
        make_file(&image, &bytes)?;
        make_file(&last_copied, &bytes)?;
    }
    Ok(())
}
