//! The copy's lock file: the user's, with hpc-timer and its dependencies added.

use crate::auto::cargo_line::CargoLine;
use crate::auto::mirror::make_file;
use crate::auto::places::Places;
use crate::output::{listed, warn};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

/// Does nothing until the user's lock file changes. Without one, cargo makes the copy's.
pub fn update(original: &Path, line: &CargoLine, places: &Places) -> Result<()> {
    if !original.exists() {
        return Ok(());
    }
    let bytes: Vec<u8> = fs::read(original).context("cannot read the lock file")?;
    let image: PathBuf = places.mirror.image(original);
    let last_copied: PathBuf = places.project.join("original.lock");
    if image.exists() && fs::read(&last_copied).is_ok_and(|it| it == bytes) {
        return Ok(());
    }
    make_file(&image, &bytes).context("cannot copy the lock file")?;
    if resolve(&image.with_file_name("Cargo.toml"), line)? {
        make_file(&last_copied, &bytes).context("cannot copy the lock file")?;
    }
    Ok(())
}

/// Cargo stops rather than move a version that is too old for hpc-timer. This moves those and no other,
/// so that the copy is as near to the user's program as it can be. Any other failure is left for the
/// build to report.
fn resolve(manifest: &Path, line: &CargoLine) -> Result<bool> {
    let mut too_old: Vec<String> = Vec::new();
    loop {
        let mut cargo = line.update(manifest);
        match too_old.is_empty() {
            true => cargo.arg("--workspace"),
            false => cargo.args(&too_old),
        };
        let output: Output = cargo.output().context("cannot start cargo")?;
        if output.status.success() {
            break;
        }
        match obstacle(&String::from_utf8_lossy(&output.stderr)) {
            Some(package) if !too_old.contains(&package) => too_old.push(package),
            _ => return Ok(false),
        }
    }
    if !too_old.is_empty() {
        warn(&format!(
            "the copy has newer releases of these, as hpc-timer needs: {}",
            listed(too_old.iter())
        ));
    }
    Ok(true)
}

/// The `name@version` of the package that cargo's error says was "previously selected".
fn obstacle(error: &str) -> Option<String> {
    let (_, rest) = error.split_once("previously selected package `")?;
    let mut words = rest.split('`').next()?.split(' ');
    Some(format!("{}@{}", words.next()?, words.next()?.strip_prefix('v')?))
}
