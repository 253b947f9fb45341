//! A machine's ceilings, and their file: see `docs/file-format.md`.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::Read;
use std::path::Path;

pub const FORMAT: &str = "hpc-timer-machine";
pub const VERSION: u64 = 1;
const LARGEST_FILE: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub format: String,
    pub version: u64,
    pub cpu: Option<String>,
    pub instructions: String,
    pub threads: u64,
    pub f64_flops: Ceiling,
    pub f32_flops: Ceiling,
    /// Nearest first, and memory last.
    pub levels: Vec<Level>,
}

/// A peak rate per second, on one thread and on all.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ceiling {
    pub one_thread: f64,
    pub all_threads: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Level {
    pub name: String,
    pub size_bytes: Option<u64>,
    pub bytes: Ceiling,
}

impl Ceiling {
    /// The ceiling for this many threads. It grows in proportion until it reaches that of all
    /// threads.
    pub fn on(self, threads: f64) -> f64 {
        (threads * self.one_thread).min(self.all_threads.max(self.one_thread))
    }
}

impl Machine {
    pub fn load(file: &Path) -> Result<Self> {
        Self::read(file).with_context(|| format!("cannot load {}", file.display()))
    }

    fn read(file: &Path) -> Result<Self> {
        const FOREIGN: &str = "not a file of `hpc-timer machine`";
        let mut text: Vec<u8> = Vec::new();
        std::fs::File::open(file)?.take(LARGEST_FILE).read_to_end(&mut text)?;
        ensure!((text.len() as u64) < LARGEST_FILE, "{FOREIGN}: it is far too large");
        ensure!(!text.trim_ascii().is_empty(), "the file is empty");
        let text: &[u8] = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let json: Value =
            serde_json::from_slice(text).context(format!("{FOREIGN}, or a damaged one"))?;
        ensure!(json["format"] == FORMAT, "{FOREIGN}: its \"format\" is not \"{FORMAT}\"");
        if let Some(newer) = json["version"].as_u64().filter(|&it| it > VERSION) {
            bail!(
                "its format version {newer} is newer than this release reads ({VERSION}); update hpc-timer"
            );
        }
        let machine: Self = serde_json::from_value(json).context("the file is damaged")?;
        let ceilings =
            machine.levels.iter().map(|it| it.bytes).chain([machine.f64_flops, machine.f32_flops]);
        let mut rates = ceilings.flat_map(|it| [it.one_thread, it.all_threads]);
        ensure!(
            rates.all(|it| (1.0..1e24).contains(&it)),
            "the file is damaged: a ceiling is absurd"
        );
        ensure!(!machine.levels.is_empty(), "the file is damaged: it has no level of memory");
        Ok(machine)
    }
}
