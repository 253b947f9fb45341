//! The manifests of the copy: those of the members, and of all that they reach by path.

use crate::auto::mirror::{Contents, Mirror};
use crate::project::dependency::{self, Source};
use crate::project::library;
use crate::project::manifest::Manifest;
use crate::project::paths::folder_of;
use crate::project::workspace::Workspace;
use anyhow::Result;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use toml_edit::{Array, Item};

/// `dependents` has the members that get probes, each with its key for the library.
pub fn add(
    contents: &mut Contents,
    workspace: &Workspace,
    dependents: &[(Manifest, String)],
    mirror: &Mirror,
    home: &Path,
) -> Result<()> {
    let mut manifests: Vec<Manifest> = reachable(workspace)?;
    let folders: Vec<PathBuf> = manifests.iter().map(|it| folder_of(&it.path).to_owned()).collect();
    let library: Source = match manifests.iter().find_map(Source::named_in) {
        Some(source) => source.moved(|folder| mirror.image(folder)),
        None => match Source::locked_in(&workspace.root.join("Cargo.lock")) {
            Some(source) => source,
            None => Source::at(&library::unpacked_in(home)?),
        },
    };
    for manifest in &mut manifests {
        let before: String = manifest.text();
        // A package that is reached both in the mirror and outside it would be two packages.
        manifest.move_absolute_paths(|folder| mirror.image(folder));
        if let Some((_, key)) = dependents.iter().find(|(it, _)| it.path == manifest.path) {
            dependency::add(manifest, key, &library, &["enabled"])?;
        }
        let is_root: bool = manifest.path == workspace.manifest_path();
        if is_root && !manifest.document.contains_key("workspace") {
            stand_alone(manifest, &folders);
        }
        let text: String = manifest.text();
        if text != before || manifest.path.starts_with(&workspace.root) {
            contents.files.insert(manifest.path.clone(), text.into_bytes());
        }
    }
    contents.visible.extend(folders);
    Ok(())
}

/// The members come first.
fn reachable(workspace: &Workspace) -> Result<Vec<Manifest>> {
    let members = workspace.members.iter().map(|it| it.manifest_path.clone());
    let mut pending: VecDeque<PathBuf> = members.chain([workspace.manifest_path()]).collect();
    let mut found: Vec<Manifest> = Vec::new();
    while let Some(path) = pending.pop_front() {
        // Cargo never reads the development dependencies of a dependency, so they may be missing.
        if path.is_file() && !found.iter().any(|it| it.path == path) {
            let manifest = Manifest::read(&path)?;
            pending.extend(manifest.local_packages().iter().map(|it| it.join("Cargo.toml")));
            pending.extend(manifest.inherits_from());
            found.push(manifest);
        }
    }
    Ok(found)
}

/// Makes a package its own workspace, or cargo would look for one above `target`. The packages in its
/// folder were no members, and must not become any.
fn stand_alone(manifest: &mut Manifest, packages: &[PathBuf]) {
    let inside = packages.iter().filter_map(|it| it.strip_prefix(folder_of(&manifest.path)).ok());
    let excluded: Array = inside.filter_map(Path::to_str).filter(|it| !it.is_empty()).collect();
    let workspace: &mut Item = manifest.document.entry("workspace").or_insert(toml_edit::table());
    workspace["exclude"] = toml_edit::value(excluded);
}
