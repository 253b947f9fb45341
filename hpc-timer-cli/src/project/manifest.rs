//! A `Cargo.toml`, which keeps its comments and layout through edits.

use super::paths::{folder_of, normal, shown};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, Item, TableLike};

const DEPENDENCY_TABLES: [&str; 5] = [
    "dependencies",
    "dev-dependencies",
    "dev_dependencies",
    "build-dependencies",
    "build_dependencies",
];

#[derive(Clone)]
pub struct Manifest {
    pub path: PathBuf,
    pub document: DocumentMut,
    original: String,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let failure = || format!("cannot read {}", shown(path));
        let original: String = std::fs::read_to_string(path).with_context(failure)?;
        let document: DocumentMut = original.parse().with_context(failure)?;
        Ok(Self { path: path.to_owned(), document, original })
    }

    /// The text, with the line endings that the file had.
    pub fn text(&self) -> String {
        let text: String = self.document.to_string();
        match self.original.contains("\r\n") {
            true => text.replace("\r\n", "\n").replace('\n', "\r\n"),
            false => text,
        }
    }

    /// The folder that a dependency's `path` leads to.
    pub fn folder_of_dependency(&self, dependency: &Item) -> Option<PathBuf> {
        Some(normal(&folder_of(&self.path).join(dependency.get("path")?.as_str()?)))
    }

    /// Each dependency with its key, of whatever kind or platform, and those for members to inherit.
    pub fn dependencies(&self) -> Vec<(&str, &Item)> {
        let root: &Item = self.document.as_item();
        let platforms = entries(root.get("target")).map(|(_, platform)| platform);
        let holders = [root].into_iter().chain(platforms).chain(root.get("workspace"));
        holders
            .flat_map(|it| DEPENDENCY_TABLES.map(|name| it.get(name)))
            .flat_map(entries)
            .collect()
    }

    /// The folders of the packages that it names by path, as dependencies or in their place.
    pub fn local_packages(&self) -> Vec<PathBuf> {
        let patches = entries(self.document.get("patch")).flat_map(|(_, it)| entries(Some(it)));
        let all = self.dependencies().into_iter().chain(patches);
        let all = all.chain(entries(self.document.get("replace")));
        all.filter_map(|(_, entry)| self.folder_of_dependency(entry)).collect()
    }

    /// The manifest of the workspace whose keys it inherits, if it inherits any.
    pub fn inherits_from(&self) -> Option<PathBuf> {
        let keys = entries(self.document.get("package")).chain(self.dependencies());
        let mut values = keys.map(|(_, value)| value).chain(self.document.get("lints"));
        values.find(|value| value.get("workspace").is_some())?;
        let folder: &Path = folder_of(&self.path);
        if let Some(root) = self.document.get("package")?.get("workspace").and_then(Item::as_str) {
            return Some(normal(&folder.join(root).join("Cargo.toml")));
        }
        let is_root =
            |path: &PathBuf| Self::read(path).is_ok_and(|it| it.document.contains_key("workspace"));
        folder.ancestors().map(|it| it.join("Cargo.toml")).find(is_root)
    }

    /// Changes each absolute path of a package, and leaves the relative ones.
    pub fn move_absolute_paths(&mut self, moved: impl Fn(&Path) -> PathBuf) {
        fn visit(table: &mut dyn TableLike, moved: &dyn Fn(&Path) -> PathBuf) {
            for (key, item) in table.iter_mut().filter(|(key, _)| key != "metadata") {
                let path =
                    item.as_str().map(Path::new).filter(|it| key == "path" && it.is_absolute());
                if let Some(path) = path {
                    *item = toml_edit::value(moved(&normal(path)).to_string_lossy().as_ref());
                } else if let Some(inner) = item.as_table_like_mut() {
                    visit(inner, moved);
                }
            }
        }
        visit(self.document.as_table_mut(), &moved);
    }
}

fn entries(table: Option<&Item>) -> impl Iterator<Item = (&str, &Item)> {
    table.and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter)
}
