//! Finds the file of the build that ran, and reads its symbols and its DWARF.

use super::frames::Frame;
use addr2line::Loader;
use anyhow::{Context, Result, anyhow, ensure};
use hpc_timer_data::profile::data::Module;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};
use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Linux distributions install debug symbols here, under their build ids.
const DEBUG_FILES: &str = "/usr/lib/debug/.build-id";

#[derive(Default)]
pub struct Binaries {
    /// The files that the user has named, each with its identity.
    given: Vec<(String, PathBuf)>,
    by_identity: HashMap<String, Binary>,
}

impl Binaries {
    pub fn with(files: &[PathBuf]) -> Result<Self> {
        let identify = |file: &PathBuf| {
            let identity =
                identity_of(file).with_context(|| format!("cannot read {}", file.display()));
            Ok((identity?, file.clone()))
        };
        Ok(Self { given: files.iter().map(identify).collect::<Result<_>>()?, ..Self::default() })
    }

    pub fn was_given(&self, module: &Module) -> bool {
        self.given.iter().any(|(identity, _)| module.identity.as_ref() == Some(identity))
    }

    pub fn unused(&self) -> impl Iterator<Item = &Path> {
        self.given
            .iter()
            .filter(|it| !self.by_identity.contains_key(&it.0))
            .map(|it| it.1.as_path())
    }

    /// The error completes a sentence that begins with the module's file.
    pub fn find(&mut self, module: &Module) -> Result<&Binary, String> {
        let identity: &String =
            module.identity.as_ref().ok_or("could not be read during the run")?;
        if !self.by_identity.contains_key(identity) {
            let binary: Binary =
                self.open(module, identity).map_err(|error| format!("{error:#}"))?;
            self.by_identity.insert(identity.clone(), binary);
        }
        Ok(&self.by_identity[identity])
    }

    fn open(&self, module: &Module, identity: &str) -> Result<Binary> {
        let given = self.given.iter().filter(|it| it.0 == identity).map(|it| it.1.clone());
        let installed =
            identity.split_at_checked(2).map(|(a, b)| format!("{DEBUG_FILES}/{a}/{b}.debug"));
        let own = Path::new(&module.file);
        let mut files = given.chain(installed.map(PathBuf::from)).chain([own.to_owned()]);
        match files.find(|file| identity_of(file).is_ok_and(|it| it == identity)) {
            Some(file) => Binary::read(&file).context("cannot be read"),
            None if !own.exists() => Err(anyhow!("is not on this machine")),
            None => identity_of(own)
                .context("cannot be read")
                .and(Err(anyhow!("has changed since the run"))),
        }
    }
}

/// The file's build id or, if it has none, its size and time, just as a sampled run records them.
fn identity_of(path: &Path) -> Result<String> {
    // To open a pipe would wait for ever.
    ensure!(path.metadata()?.is_file(), "it is no file");
    let file: File = File::open(path)?;
    let stamp: Option<String> = Module::stamp(&file.metadata()?);
    let content = ReadCache::new(file);
    let id = object::File::parse(&content).context("it is no program or library")?.build_id()?;
    id.map(|id| id.iter().map(|it| format!("{it:02x}")).collect())
        .or(stamp)
        .context("it has no build id")
}

pub struct Binary {
    dwarf: Loader,
    /// The functions as their start, end and mangled name, in the order of their starts.
    symbols: Vec<(u64, u64, String)>,
    pub has_lines: bool,
    pub written: Option<SystemTime>,
}

impl Binary {
    fn read(path: &Path) -> Result<Self> {
        let content = ReadCache::new(File::open(path)?);
        let object = object::File::parse(&content)?;
        let functions = object.symbols().chain(object.dynamic_symbols());
        let mut symbols: Vec<(u64, u64, String)> = functions
            .filter(|it| it.kind() == SymbolKind::Text && it.size() > 0)
            .filter_map(|it| {
                Some((
                    it.address(),
                    it.address().checked_add(it.size())?,
                    it.name().ok()?.to_owned(),
                ))
            })
            .collect();
        // Of several names for one function, the shortest is the public one: `malloc`, not `__libc_malloc`.
        symbols.sort_by_key(|(start, _, name)| (*start, name.len()));
        symbols.dedup_by_key(|it| it.0);
        Ok(Self {
            dwarf: Loader::new(path).map_err(|error| anyhow!("{error}"))?,
            symbols,
            has_lines: object.has_debug_symbols(),
            written: path.metadata()?.modified().ok(),
        })
    }

    /// The functions that are running at an address, from the innermost inlined one to the real one. Damaged
    /// DWARF counts as none.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        let mut frames: Vec<Frame> = Vec::new();
        let mut found = self.dwarf.find_frames(address).ok();
        while let Some(frame) = found.as_mut().and_then(|it| it.next().ok()?) {
            frames.push(Frame {
                function: frame
                    .function
                    .and_then(|it| Some(it.demangle().ok()?.into_owned()))
                    .unwrap_or_default(),
                file: frame.location.as_ref().and_then(|it| it.file).map(str::to_owned),
                line: frame.location.and_then(|it| it.line),
            });
        }
        // A stripped library keeps only its exported symbols, so the nearest one is often not the function.
        let before = self.symbols[..self.symbols.partition_point(|it| it.0 <= address)].last();
        if let Some((_, _, name)) = before.filter(|(_, end, _)| address < *end) {
            let real: Frame = frames.pop().unwrap_or_default();
            // Line tables alone give a function no module, but its symbol has one.
            let function: String = addr2line::demangle_auto(name.into(), None).into_owned();
            frames.push(Frame { function, ..real });
        }
        frames.retain(|frame| !frame.function.is_empty());
        frames
    }
}
