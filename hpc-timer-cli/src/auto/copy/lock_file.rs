//! The copy's lock file: the user's, with hpc-timer and its dependencies added.

use crate::auto::cargo_line::CargoLine;
use crate::auto::mirror::make_file;
use crate::auto::places::Places;
use crate::output::{listed, warn};
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use toml_edit::{DocumentMut, Item, Table};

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
    if resolve(&image, &bytes, line)? {
        make_file(&last_copied, &bytes).context("cannot copy the lock file")?;
    }
    Ok(())
}

/// Cargo stops rather than move a version that is too old for hpc-timer, and may blame another. So in
/// that case all that the project shares with hpc-timer is updated. Any other failure is left for the
/// build to report.
fn resolve(image: &Path, original: &[u8], line: &CargoLine) -> Result<bool> {
    let succeeds = |arguments: &[String]| -> Result<bool> {
        let mut cargo: Command = line.update(&image.with_file_name("Cargo.toml"));
        Ok(cargo.args(arguments).output().context("cannot start cargo")?.status.success())
    };
    if succeeds(&["--workspace".to_owned()])? {
        return Ok(true);
    }
    let old: Vec<Pin> = pins(image);
    if !succeeds(&[])? {
        return Ok(false);
    }
    let newest: Vec<Pin> = pins(image);
    make_file(image, original)?;
    let shared: BTreeSet<&str> = needed_by_library(&newest);
    let mut moved: Vec<&Pin> = old.iter().filter(|it| shared.contains(&*it.name)).collect();
    moved.retain(|it| !it.is_in(&newest));
    if moved.is_empty() || !succeeds(&moved.iter().map(|it| it.id()).collect::<Vec<String>>())? {
        return Ok(false);
    }
    let now: Vec<Pin> = pins(image);
    moved.retain(|it| !it.is_in(&now));
    let names: String = listed(moved.iter().map(|it| it.id()));
    warn(&format!(
        "the lock file is too old for hpc-timer, so the copy has newer releases of {names}"
    ));
    Ok(true)
}

struct Pin {
    name: String,
    version: String,
    /// Their names.
    dependencies: Vec<String>,
}

impl Pin {
    fn id(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }

    fn is_in(&self, pins: &[Self]) -> bool {
        pins.iter().any(|it| it.name == self.name && it.version == self.version)
    }
}

/// It gives none for a file that cannot be read, which cargo will complain of.
fn pins(file: &Path) -> Vec<Pin> {
    let lock: DocumentMut =
        fs::read_to_string(file).unwrap_or_default().parse().unwrap_or_default();
    let pin = |package: &Table| {
        let text = |key: &str| Some(package.get(key)?.as_str()?.to_owned());
        let dependencies =
            package.get("dependencies").and_then(Item::as_array).into_iter().flatten();
        let names = dependencies.filter_map(|it| Some(it.as_str()?.split(' ').next()?.to_owned()));
        Some(Pin { name: text("name")?, version: text("version")?, dependencies: names.collect() })
    };
    lock.get("package")
        .and_then(Item::as_array_of_tables)
        .into_iter()
        .flatten()
        .filter_map(pin)
        .collect()
}

fn needed_by_library(pins: &[Pin]) -> BTreeSet<&str> {
    let mut needed: BTreeSet<&str> = BTreeSet::new();
    let mut pending: Vec<&str> = vec!["hpc-timer"];
    while let Some(name) = pending.pop() {
        let dependencies = pins.iter().filter(|it| it.name == name).flat_map(|it| &it.dependencies);
        pending.extend(dependencies.map(String::as_str).filter(|it| needed.insert(it)));
    }
    needed
}
