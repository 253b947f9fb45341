//! `hpc-timer instrument`, and the reading of source that `auto` shares with it.

mod function;
mod modules;
mod search;
pub mod source;
pub mod survey;
pub mod tokens;

use crate::output;
use crate::project::dependency::{self, Source};
use crate::project::library;
use crate::project::manifest::Manifest;
use crate::project::paths::shown;
use crate::project::workspace::{Workspace, cargo};
use anyhow::{Context, Result, anyhow, ensure};
use function::Obstacle;
use source::SourceFile;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use survey::Survey;

/// Puts #[timed] on every function of a package, in place, and adds the dependency
///
/// It edits the library and the binaries of each workspace member in the folder. Lines keep their
/// numbers, and a second run changes nothing. To profile with no edit, use `auto`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer instrument
  hpc-timer instrument crates/solver --list")]
pub struct Arguments {
    /// The folder of a package or a workspace
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Give the place of each function that is passed over
    #[arg(long)]
    list: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let has_manifest: bool = arguments.folder.join("Cargo.toml").is_file();
    ensure!(has_manifest, "there is no Cargo.toml in {}", arguments.folder.display());
    let folder: PathBuf = arguments.folder.canonicalize()?;
    let workspace = Workspace::of(&folder.join("Cargo.toml"), cargo())?;
    let mut survey = Survey::of(&workspace, |package, target| {
        package.folder().starts_with(&folder) && target.is_library_or_binary()
    })?;
    ensure!(
        !survey.dependents.is_empty(),
        "{} has no library or binary that can be timed",
        arguments.folder.display()
    );

    // All is read and checked before anything is written, so that a bad file leaves all as it was.
    let mut texts: BTreeMap<PathBuf, String> = BTreeMap::new();
    let mut sources: Vec<(&Path, &SourceFile)> = Vec::new();
    for (path, attribute) in &survey.attributes {
        // A file that lies elsewhere, behind a link or a `#[path]`, may belong to other projects too.
        let real: PathBuf = path.canonicalize()?;
        if real.starts_with(&folder) {
            let source = survey.files[path].as_ref().map_err(|error| anyhow!("{error:#}"))?;
            texts.insert(real, source.edited(source.probes(attribute)));
            sources.push((path, source));
        }
    }
    let library: Source = source_of_library(&workspace)?;
    for (manifest, key) in &mut survey.dependents {
        dependency::add(manifest, key, &library, &[])?;
        texts.insert(manifest.path.clone(), manifest.text());
    }
    texts.retain(|path, text| !fs::read(path).is_ok_and(|old| old == text.as_bytes()));
    for path in texts.keys() {
        let failure = || format!("cannot write {}", shown(path));
        ensure!(!path.metadata()?.permissions().readonly(), "{}: it is read-only", failure());
        fs::File::options().append(true).open(path).with_context(failure)?;
    }
    for (path, text) in &texts {
        output::write(path, |out| out.write_all(text.as_bytes()))?;
    }
    output::print(&summary(&sources, arguments.list))
}

fn source_of_library(workspace: &Workspace) -> Result<Source> {
    let members = workspace.members.iter().map(|it| it.manifest_path.clone());
    for path in members.chain([workspace.manifest_path()]) {
        if let Some(source) = Source::named_in(&Manifest::read(&path)?) {
            return Ok(source);
        }
    }
    Ok(Source::at(&library::lasting()?))
}

fn summary(sources: &[(&Path, &SourceFile)], with_places: bool) -> String {
    let mut timed: usize = 0;
    let mut passed_over: BTreeMap<Obstacle, Vec<String>> = BTreeMap::new();
    for (path, source) in sources {
        let file: String = output::style().escape(&shown(path)).to_string();
        for function in &source.functions {
            let place = || format!("         {file}:{}\n", function.line);
            match function.obstacle {
                Some(obstacle) => passed_over.entry(obstacle).or_default().push(place()),
                None => timed += 1,
            }
        }
    }
    let others: usize = passed_over.values().map(Vec::len).sum();
    let mut text: String = format!("functions: {timed} instrumented, {others} passed over\n");
    for (obstacle, places) in passed_over {
        text += &format!("{:>6} {}\n", places.len(), obstacle.explanation());
        text.extend(places.into_iter().filter(|_| with_places));
    }
    text
}
