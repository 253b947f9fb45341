//! Reads the files of a workspace's crates, and decides which can take probes, and with what attribute.

use super::function::any_attribute_is;
use super::modules::Module;
use super::source::SourceFile;
use crate::project::dependency;
use crate::project::manifest::Manifest;
use crate::project::workspace::{Package, Target, Workspace};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub struct Survey {
    /// The files of all the workspace's crates.
    pub files: BTreeMap<PathBuf, Result<SourceFile>>,
    /// The files that get probes, with the attribute for each.
    pub attributes: BTreeMap<PathBuf, String>,
    /// The manifests of the packages that get probes, with the key for the library in each.
    pub dependents: Vec<(Manifest, String)>,
}

impl Survey {
    pub fn of(
        workspace: &Workspace,
        is_wanted: impl Fn(&Package, &Target) -> bool,
    ) -> Result<Self> {
        let mut survey =
            Self { files: BTreeMap::new(), attributes: BTreeMap::new(), dependents: Vec::new() };
        let root = Manifest::read(&workspace.manifest_path())?;
        // A file that several crates share gets probes only if they can all name the library alike.
        let mut spellings: BTreeMap<PathBuf, BTreeSet<Option<String>>> = BTreeMap::new();
        let mut wanted: BTreeSet<PathBuf> = BTreeSet::new();
        for package in &workspace.members {
            let manifest = Manifest::read(&package.manifest_path)?;
            let key: String = dependency::key(&manifest, &root);
            let crates: Vec<(&Target, BTreeSet<PathBuf>)> =
                package.targets.iter().map(|it| (it, survey.read_crate(it))).collect();
            let is_timed: bool = package.can_be_timed()
                && package.targets.iter().any(|target| is_wanted(package, target))
                && !crates.iter().any(|(target, files)| {
                    target.is_library_or_binary() && survey.replaces_the_runtime(files)
                });
            for (target, files) in crates {
                let spelling: Option<String> =
                    (is_timed && !target.is_build_script()).then(|| attribute(&key, target));
                wanted.extend(files.iter().filter(|_| is_wanted(package, target)).cloned());
                for file in files {
                    spellings.entry(file).or_default().insert(spelling.clone());
                }
            }
            survey.dependents.extend(is_timed.then_some((manifest, key)));
        }
        for (file, mut spellings) in spellings {
            if wanted.contains(&file) && spellings.len() == 1 {
                survey.attributes.extend(spellings.pop_first().flatten().map(|it| (file, it)));
            }
        }
        Ok(survey)
    }

    fn read_crate(&mut self, target: &Target) -> BTreeSet<PathBuf> {
        let mut seen: BTreeSet<Module> = BTreeSet::new();
        let mut pending: Vec<Module> = vec![Module::owning_its_folder(&target.src_path)];
        while let Some(module) = pending.pop() {
            if module.file.is_file() && seen.insert(module.clone()) {
                let entry = self.files.entry(module.file.clone());
                if let Ok(source) = entry.or_insert_with_key(|file| SourceFile::read(file)) {
                    pending.extend(module.children(&source.tokens));
                }
            }
        }
        seen.into_iter().map(|module| module.file).collect()
    }

    /// Recording links the standard library, which clashes with a crate's own handler of panics.
    fn replaces_the_runtime(&self, files: &BTreeSet<PathBuf>) -> bool {
        let mut sources = files.iter().filter_map(|file| self.files[file].as_ref().ok());
        sources.any(|source| any_attribute_is(&source.tokens, "panic_handler"))
    }
}

fn attribute(key: &str, target: &Target) -> String {
    let name: String = key.replace('-', "_");
    // By default the expansion says `::hpc_timer`, which in edition 2015 is an item of the crate's root.
    match name == "hpc_timer" && target.edition != "2015" {
        true => "#[hpc_timer::timed]".to_owned(),
        false => format!("#[{name}::timed(crate = {name})]"),
    }
}
