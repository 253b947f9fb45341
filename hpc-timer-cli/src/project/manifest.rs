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
}

fn entries(table: Option<&Item>) -> impl Iterator<Item = (&str, &Item)> {
    table.and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter)
}
