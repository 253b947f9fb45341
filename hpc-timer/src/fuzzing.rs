//! What the targets in `fuzz/` need beyond the command's tools. No other build has it.

use crate::config::{self, Pattern, Settings};
use crate::profile::data::Run;
use crate::trace::format;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

pub const STATUS_BYTES: usize = format::STATUS_BYTES;
pub const BLOCK_HEAD_BYTES: usize = format::BLOCK_HEAD_BYTES;

pub fn block_head(kind: u64, thread: u64, payload: &[u8]) -> [u8; BLOCK_HEAD_BYTES] {
    format::block_head(kind, thread, payload)
}

pub fn checksum(seed: u64, bytes: &[u8]) -> u64 {
    format::checksum(seed, bytes)
}

pub struct Accepted {
    pub out: Option<PathBuf>,
    pub interval: Option<Duration>,
    pub patterns: Vec<String>,
    pub budget_percent: Option<f64>,
    pub counters: Vec<String>,
    pub trace_buffer: Option<u64>,
}

/// Nothing is applied, so no file is written and no counter opened.
pub fn give_to_every_setting(value: &OsStr) -> Accepted {
    let mut settings = Settings::default();
    Settings::NAMES.into_iter().for_each(|name| _ = settings.set(name, value));
    Accepted {
        out: settings.out.map(|pattern| config::expand_placeholders(&pattern, &Run::default())),
        interval: settings.interval,
        patterns: settings.filter.iter().flat_map(|it| &it.0).map(Pattern::text).collect(),
        budget_percent: settings.budget_percent,
        counters: settings.counters.unwrap_or_default(),
        trace_buffer: settings.trace_buffer,
    }
}

pub fn glob_matches(glob: &str, name: &str) -> bool {
    Pattern { excludes: false, glob: glob.to_owned() }.matches(name)
}

/// What the filter tries its globs on, beside a function's whole path.
pub fn short_forms(path: &str) -> Vec<String> {
    crate::profile::names::short_forms(path)
}
