//! Makes instrumented copies of the programs and their libraries, under `target/whole`.
//!
//! A copy is kept until its original changes, so that cargo can keep what it built from it.

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this is in `benches`")
}

pub fn folder() -> PathBuf {
    repository().join("target/whole")
}

/// Gives the command's output. Its messages show only if it fails.
pub fn output_of(command: &mut Command) -> Vec<u8> {
    let output: Output = command.output().expect("the command starts");
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{messages}");
    output.stdout
}

/// A subcommand of `hpc-timer`.
pub fn tool(subcommand: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["run", "--quiet", "-p", "hpc-timer-cli", "--", subcommand])
        .current_dir(repository());
    cargo
}

fn instrument(package: &Path) {
    output_of(tool("instrument").arg(package));
}

/// Every file under `root`, relative to it, with its contents.
fn files(root: &Path, inside: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut found: Vec<(PathBuf, Vec<u8>)> = Vec::new();
    for entry in fs::read_dir(root.join(inside)).expect("it is a folder").flatten() {
        let path: PathBuf = inside.join(entry.file_name());
        if entry.path().is_file() {
            found.push((path, fs::read(entry.path()).expect("it can be read")));
        } else if path != Path::new("target") {
            found.extend(files(root, &path));
        }
    }
    found.sort();
    found
}

/// Copies a folder and applies `edit` to the copy, unless that was done to the same files before.
fn copy(from: &Path, to: &Path, manifest_ending: &str, edit: impl FnOnce()) {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    let mut files: Vec<(PathBuf, Vec<u8>)> = files(from, Path::new(""));
    let manifest = files.iter_mut().find(|(path, _)| path == Path::new("Cargo.toml"));
    manifest.expect("it has a manifest").1.extend(manifest_ending.bytes());

    let hash: String = BuildHasherDefault::<DefaultHasher>::new().hash_one(&files).to_string();
    let stamp: PathBuf = to.join("copied-from");
    if fs::read_to_string(&stamp).is_ok_and(|it| it == hash) {
        return;
    }
    if to.exists() {
        fs::remove_dir_all(to).expect("the folder is ours");
    }
    for (path, contents) in files {
        let path: PathBuf = to.join(path);
        fs::create_dir_all(path.parent().expect("it is in a folder")).expect("the folder is ours");
        fs::write(path, contents).expect("the folder is ours");
    }
    edit();
    fs::write(stamp, hash).expect("the folder is ours");
}

/// Takes the name of each program with that of its library.
pub fn prepare(programs: &[(&str, &str)]) {
    let originals: PathBuf = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--locked", "--format-version", "1"]).current_dir(&originals);
    let metadata: Value = serde_json::from_slice(&output_of(&mut cargo)).expect("it is JSON");
    let packages: &[Value] = metadata["packages"].as_array().expect("it lists packages");

    let mut patches: String = "\n[patch.crates-io]\n".to_owned();
    for (_, library) in programs {
        let package = packages.iter().find(|it| it["name"] == *library);
        let manifest = package.and_then(|it| it["manifest_path"].as_str()).map(Path::new);
        let source: &Path = manifest.and_then(Path::parent).expect("cargo fetched the library");
        let to: PathBuf = folder().join(library);
        // Without a workspace of its own, cargo would take the copy for a part of the repository's.
        copy(source, &to, "\n[workspace]\n", || instrument(&to));
        patches += &format!("{library}.path = \"../{library}\"\n");
    }
    let to: PathBuf = folder().join("programs");
    copy(&originals, &to, &patches, || {
        programs.iter().for_each(|(name, _)| instrument(&to.join(name)));
    });
}
