//! Asks cargo for a workspace's members and their targets.

use super::paths::folder_of;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

#[derive(Deserialize)]
pub struct Workspace {
    #[serde(rename = "workspace_root")]
    pub root: PathBuf,
    pub target_directory: PathBuf,
    #[serde(rename = "packages")]
    pub members: Vec<Package>,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
}

#[derive(Deserialize)]
pub struct Target {
    kind: Vec<String>,
    pub src_path: PathBuf,
    pub edition: String,
}

pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

impl Workspace {
    /// Reads the workspace of a manifest. It resolves no dependency, and so writes no lock file.
    pub fn of(manifest: &Path, mut cargo: Command) -> Result<Self> {
        cargo.args(["metadata", "--no-deps", "--format-version=1", "--color=never"]);
        let output: Output =
            cargo.arg("--manifest-path").arg(manifest).output().context("cannot start cargo")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let words: Vec<&str> = complaint.trim_start_matches("error:").split_whitespace().collect();
        ensure!(output.status.success(), "cargo cannot read the project: {}", words.join(" "));
        serde_json::from_slice(&output.stdout).context("cannot understand `cargo metadata`")
    }

    pub fn manifest_path(&self) -> PathBuf {
        self.root.join("Cargo.toml")
    }
}

impl Package {
    pub fn folder(&self) -> &Path {
        folder_of(&self.manifest_path)
    }

    /// A procedural macro runs in the compiler, and the timer cannot depend on itself.
    pub fn can_be_timed(&self) -> bool {
        const OURS: [&str; 4] =
            ["hpc-timer", "hpc-timer-counters", "hpc-timer-data", "hpc-timer-macros"];
        !OURS.contains(&self.name.as_str()) && !self.targets.iter().any(|it| it.is("proc-macro"))
    }
}

impl Target {
    fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|it| it == kind)
    }

    pub fn is_build_script(&self) -> bool {
        self.is("custom-build")
    }

    pub fn is_library_or_binary(&self) -> bool {
        !["custom-build", "test", "bench", "example"].iter().any(|kind| self.is(kind))
    }
}
