//! Where `auto` keeps its files, which is all under `target/hpc-timer`.

use super::mirror::Mirror;
use crate::output;
use crate::project::paths::{fingerprint, shown};
use crate::project::workspace::Workspace;
use anyhow::{Context, Result};
use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

pub struct Places {
    /// The user's target folder.
    pub target: PathBuf,
    /// What the workspaces with this target folder share: the library, and the builds.
    pub home: PathBuf,
    /// What belongs to this workspace alone.
    pub project: PathBuf,
    pub mirror: Mirror,
    _lock: File,
}

impl Places {
    /// Waits until no other `auto` works on this workspace.
    pub fn claim(workspace: &Workspace, target: PathBuf) -> Result<Self> {
        let home: PathBuf = target.join("hpc-timer");
        let project: PathBuf = home.join(fingerprint(&workspace.root));
        let lock: File = fs::create_dir_all(&project)
            .and_then(|()| File::create(project.join("lock")))
            .with_context(|| format!("cannot write in {}", project.display()))?;
        // Some file systems of clusters have no locks. Cargo goes on without them too.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            output::warn(&format!("waiting for another `auto` that uses {}", shown(&project)));
            lock.lock().context("cannot wait for it")?;
        }
        Ok(Self { target, home, mirror: Mirror::at(project.join("copy")), project, _lock: lock })
    }

    /// The copy's target folder. In the user's, it would replace the user's binaries.
    pub fn builds(&self) -> PathBuf {
        self.home.join("build")
    }
}
