//! Builds the instrumented programs.

use crate::copies::{folder, output_of};
use std::path::PathBuf;
use std::process::Command;

pub struct Program {
    /// The name of its package in `programs`.
    pub name: &'static str,
    /// The published crate that does its work.
    pub library: &'static str,
    pub grain: &'static str,
}

/// Where the binaries are left, to be run by hand too.
pub fn binaries() -> PathBuf {
    folder().join("bin")
}

impl Program {
    /// Makes a release build with these further arguments to cargo, as `bin/NAME-SUFFIX`.
    pub fn build(&self, suffix: &str, arguments: &[&str]) -> PathBuf {
        let target: PathBuf = folder().join("target");
        let mut cargo = Command::new(env!("CARGO"));
        // With `--workspace`, all programs get the same features, and so share one build of hpc-timer.
        cargo.args(["build", "--release", "--workspace", "--bin", self.name, "--target-dir"]);
        cargo.arg(&target);
        // Cargo does this for published crates, but not for our copies of them.
        let flags: String = std::env::var("RUSTFLAGS").unwrap_or_default();
        cargo.env("RUSTFLAGS", flags + " --cap-lints=allow");
        output_of(cargo.args(arguments).current_dir(folder().join("programs")));

        let binary: PathBuf = binaries().join(format!("{}-{suffix}", self.name));
        std::fs::create_dir_all(binaries()).expect("the folder is ours");
        std::fs::copy(target.join("release").join(self.name), &binary).expect("it was built");
        binary
    }
}
