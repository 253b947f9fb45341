//! Makes a package depend on hpc-timer.

use super::manifest::Manifest;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value};

const LIBRARY: &str = "hpc-timer";

/// Where the library comes from, as the keys of a dependency.
pub struct Source(InlineTable);

impl Source {
    pub fn at(folder: &Path) -> Self {
        Self(InlineTable::from_iter([("path", folder.to_string_lossy().as_ref())]))
    }

    /// The source from which this manifest takes the library. Two copies of the library would each
    /// record a run of their own, so a project that has one must keep to it.
    pub fn named_in(manifest: &Manifest) -> Option<Self> {
        const KEYS: [&str; 6] = ["version", "registry", "git", "branch", "tag", "rev"];
        let is_own = |(key, entry): &(&str, &Item)| is_library(key, entry) && !is_inherited(entry);
        let (_, entry) = manifest.dependencies().into_iter().find(is_own)?;
        let folder: Option<PathBuf> = manifest.folder_of_dependency(entry);
        let mut source: Self = folder.map_or(Self(InlineTable::new()), |it| Self::at(&it));
        source.0.extend(entry.as_str().map(|version| ("version", version)));
        source.0.extend(KEYS.iter().filter_map(|&key| Some((key, entry.get(key)?.as_str()?))));
        Some(source)
    }

    /// The source from which a package that is no member takes the library, by the lock file.
    pub fn locked_in(lock_file: &Path) -> Option<Self> {
        let lock: DocumentMut = std::fs::read_to_string(lock_file).ok()?.parse().ok()?;
        let mut packages = lock.get("package")?.as_array_of_tables()?.iter();
        let package = packages.find(|it| it.get("name").and_then(Item::as_str) == Some(LIBRARY))?;
        let mut keys = InlineTable::new();
        match package.get("source")?.as_str()?.strip_prefix("git+") {
            Some(address) => {
                let address: &str = address.split('#').next()?;
                let (repository, choice) = address.split_once('?').unwrap_or((address, ""));
                keys.insert("git", repository.into());
                keys.extend(choice.split_once('=').map(|(key, it)| (key, it.replace("%2F", "/"))));
            }
            None => keys.extend([("version", package.get("version")?.as_str()?)]),
        }
        Some(Self(keys))
    }

    /// The same source, with its folder in another place if it has a folder.
    pub fn moved(mut self, moved: impl Fn(&Path) -> PathBuf) -> Self {
        if let Some(folder) = self.0.get("path").and_then(Value::as_str).map(Path::new).map(moved) {
            self.0.extend(Self::at(&folder).0);
        }
        self
    }
}

fn is_library(key: &str, entry: &Item) -> bool {
    entry.get("package").and_then(Item::as_str).unwrap_or(key) == LIBRARY
}

fn is_inherited(entry: &Item) -> bool {
    entry.get("workspace").is_some()
}

/// The key under which a member has the library, or will have it. `root` is its workspace's manifest.
pub fn key(member: &Manifest, root: &Manifest) -> String {
    let inherited = |key: &str| root.document.get("workspace")?.get("dependencies")?.get(key);
    let names_library = |&(key, entry): &(&str, &Item)| match is_inherited(entry) {
        true => inherited(key).is_some_and(|entry| is_library(key, entry)),
        false => is_library(key, entry),
    };
    member.dependencies().into_iter().find(names_library).map_or(LIBRARY, |it| it.0).to_owned()
}

/// Makes `key` a dependency that every build has, with `#[timed]` and these features.
pub fn add(member: &mut Manifest, key: &str, source: &Source, features: &[&str]) -> Result<()> {
    let table: &mut Item = member.document.entry("dependencies").or_insert(toml_edit::table());
    let table: &mut dyn TableLike = table.as_table_like_mut().context("bad `dependencies`")?;
    let entry: &mut Item = table.entry(key).or_insert_with(|| {
        let mut keys: InlineTable = source.0.clone();
        keys.extend((key != LIBRARY).then_some(("package", LIBRARY)));
        toml_edit::value(keys)
    });
    let may_lack_macros: bool = is_inherited(entry)
        || ["default-features", "default_features"].iter().any(|it| entry.get(it).is_some());
    for feature in features.iter().chain(may_lack_macros.then_some(&"macros")) {
        if let Some(version) = entry.as_str() {
            *entry = toml_edit::value(InlineTable::from_iter([("version", version)]));
        }
        let list: &mut Item = entry["features"].or_insert(toml_edit::value(Array::new()));
        let list: &mut Array = list.as_array_mut().context("bad `features`")?;
        if !list.iter().any(|it| it.as_str() == Some(feature)) {
            list.push(*feature);
        }
    }
    if entry.get("optional").and_then(Item::as_bool) == Some(true) {
        entry.as_table_like_mut().map(|it| it.remove("optional"));
        stop_switching(member, key);
    }
    Ok(())
}

/// Rewrites the features that took `key` for optional. All keep their names, since code may test them.
fn stop_switching(member: &mut Manifest, key: &str) {
    let features: &mut Item = member.document.entry("features").or_insert(toml_edit::table());
    let Some(features) = features.as_table_like_mut() else { return };
    let (switch, if_present): (String, String) = (format!("dep:{key}"), format!("{key}?/"));
    let mut has_implicit_feature: bool = true;
    for list in features.iter_mut().filter_map(|(_, list)| list.as_array_mut()) {
        has_implicit_feature &= !list.iter().any(|it| it.as_str() == Some(&switch));
        list.retain(|it| it.as_str() != Some(&switch));
        for value in list.iter_mut() {
            if let Some(feature) = value.as_str().and_then(|it| it.strip_prefix(&if_present)) {
                *value = Value::from(format!("{key}/{feature}"));
            }
        }
    }
    if has_implicit_feature {
        features.entry(key).or_insert(toml_edit::value(Array::new()));
    }
}
