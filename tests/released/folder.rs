//! A temporary working folder, in which the released program and the command run.

use crate::support;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/released-c5ace76").join(name)
}

/// The program in `tests/crates/released-c5ace76`, built once for each list of features.
fn program(features: &'static str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<&str, PathBuf>> = Mutex::new(BTreeMap::new());
    let build = || {
        let options = format!("-p released-c5ace76 --no-default-features --features={features}");
        let (_, log) = support::succeed(&mut support::cargo(&format!("build {options}")));
        assert!(!log.contains("warning"), "{log}");
        // The next build replaces the binary, so this one gets a name of its own.
        let kept = support::built(&format!("released-with-{features}"));
        let _ = std::fs::remove_file(&kept);
        std::fs::hard_link(support::built("debug/released-c5ace76"), &kept).unwrap();
        kept
    };
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    built.entry(features).or_insert_with(build).clone()
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    pub fn program(&self, features: &'static str, mode: &str) -> Command {
        let mut command = support::command(program(features));
        command.arg(mode).current_dir(&self.0);
        command
    }

    /// The `hpc-timer` command with the words of `line`, in which `@name` stands for a fixture.
    pub fn command(&self, line: &str) -> Command {
        let argument = |word: &str| word.strip_prefix('@').map_or_else(|| word.into(), fixture);
        let mut command = support::tool();
        command.args(line.split_whitespace().map(argument)).current_dir(&self.0);
        command
    }

    /// Runs a command line that must succeed, and gives what it printed.
    pub fn run(&self, line: &str) -> String {
        support::succeed(&mut self.command(line)).0
    }

    pub fn status(&self, line: &str) -> Option<i32> {
        self.command(line).output().unwrap().status.code()
    }
}
