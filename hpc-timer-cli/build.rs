//! Puts the library's source into the command, which adds it to projects that lack it.
//!
//! `library/` holds links to that source, and `cargo package` stores the files that they lead to. The
//! manifests are named `manifest.toml` there, since cargo packs no folder that has a `Cargo.toml`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = |name: &str| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let mut entries: Vec<String> = Vec::new();
    list(&folder("CARGO_MANIFEST_DIR").join("library"), "", &mut entries)?;
    entries.sort();
    fs::write(folder("OUT_DIR").join("library.rs"), format!("&[{}]", entries.join(",\n")))
}

fn list(folder: &Path, prefix: &str, entries: &mut Vec<String>) -> io::Result<()> {
    println!("cargo::rerun-if-changed={}", folder.display());
    for entry in fs::read_dir(folder)? {
        let entry: fs::DirEntry = entry?;
        let name: String = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') {
            continue;
        }
        let path: PathBuf = behind_text_link(entry.path());
        let name: &str = if name == "manifest.toml" { "Cargo.toml" } else { &name };
        if path.is_dir() {
            list(&path, &format!("{prefix}{name}/"), entries)?;
        } else {
            entries.push(format!("({:?}, include_bytes!({path:?}))", format!("{prefix}{name}")));
        }
    }
    Ok(())
}

/// Where git cannot make a link, as on Windows, it writes a file that holds the link's target.
fn behind_text_link(path: PathBuf) -> PathBuf {
    match fs::read_to_string(&path) {
        Ok(target) if target.starts_with("../") => path.with_file_name(target),
        _ => path,
    }
}
