//! The library's source, which the command carries, so that it needs no checkout or registry for it.

use super::paths::{fingerprint, folder_of};
use anyhow::{Context, Result};
use cargo_config2::Config;
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;
use toml_edit::DocumentMut;

/// Each file's path in the workspace, with its contents.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// Gives the folder of the crate `hpc-timer`, and first writes it under `parent` if it is not there.
pub fn unpacked_in(parent: &Path) -> Result<PathBuf> {
    let name: String = format!("library-{}-{}", env!("CARGO_PKG_VERSION"), fingerprint(FILES));
    let folder: PathBuf = parent.join(name);
    if !folder.exists() {
        // Another process may have won the race to unpack it.
        unpack(&folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })
            .with_context(|| format!("cannot write the library to {}", folder.display()))?;
    }
    Ok(folder.join("hpc-timer"))
}

fn unpack(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder_of(folder))?;
    let draft: TempDir = TempDir::new_in(folder_of(folder))?;
    let whole: PathBuf = draft.path().join("library");
    for &(name, contents) in FILES {
        let path: PathBuf = whole.join(name);
        fs::create_dir_all(folder_of(&path))?;
        match name {
            "Cargo.toml" => fs::write(path, workspace_manifest(str::from_utf8(contents)?)?)?,
            _ => fs::write(path, contents)?,
        }
    }
    Ok(fs::rename(whole, folder)?)
}

/// Keeps of the repository's root manifest only what the library's crates inherit.
fn workspace_manifest(text: &str) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    document.retain(|key, _| key == "workspace");
    document["workspace"]["members"] = toml_edit::value(toml_edit::Array::from_iter(["hpc-*"]));
    Ok(document.to_string())
}

/// A folder with the library that will still be there later, for a user's own manifest to name. That is
/// the checkout that the command was built from, or else a copy in cargo's home.
pub fn lasting() -> Result<PathBuf> {
    let config: Config = Config::load().context("cannot read cargo's configuration")?;
    let home: &Path = config.cargo_home().context("cargo has no home folder; set CARGO_HOME")?;
    let checkout: PathBuf = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("hpc-timer");
    // Cargo deletes its own checkouts of git repositories after a while.
    match checkout.join("Cargo.toml").is_file() && !checkout.starts_with(home) {
        true => Ok(checkout),
        false => unpacked_in(&home.join("hpc-timer")),
    }
}
