//! Builds the instrumented programs.

use crate::copies::{folder, output_of, tool};
use std::path::{Path, PathBuf};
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
    pub fn build(&self, suffix: &str, arguments: &[&str], skip_list: Option<&Path>) -> PathBuf {
        let target: PathBuf = folder().join("target");
        let mut cargo = Command::new(env!("CARGO"));
        // With `--workspace`, all programs get the same features, and so share one build of hpc-timer.
        cargo.args(["build", "--release", "--workspace", "--bin", self.name, "--target-dir"]);
        cargo.arg(&target);
        // Cargo does this for published crates, but not for our copies of them.
        let flags: String = std::env::var("RUSTFLAGS").unwrap_or_default();
        cargo.env("RUSTFLAGS", flags + " --cap-lints=allow");
        cargo.env("HPC_TIMER_SKIP", skip_list.unwrap_or(Path::new("off")));
        output_of(cargo.args(arguments).current_dir(folder().join("programs")));

        let binary: PathBuf = binaries().join(format!("{}-{suffix}", self.name));
        std::fs::create_dir_all(binaries()).expect("the folder is ours");
        std::fs::copy(target.join("release").join(self.name), &binary).expect("it was built");
        binary
    }

    /// Makes a pilot run of `timed` at this size, and gives the list that `prune` makes of it.
    pub fn prune(&self, timed: &Path, size: usize) -> PathBuf {
        let [profile, list] =
            ["json", "skip"].map(|it| binaries().join(format!("{}.{it}", self.name)));
        output_of(
            Command::new(timed).arg(size.to_string()).env_clear().env("HPC_TIMER_OUT", &profile),
        );
        output_of(tool("prune").arg(&profile).arg("-o").arg(&list));
        list
    }
}
