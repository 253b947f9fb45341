//! What the targets in `fuzz/` need of the settings. No other build has it.

use crate::settings::{self, Pattern, Settings};
use hpc_timer_data::profile::data::Run;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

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
        out: settings.out.map(|pattern| settings::expand_placeholders(&pattern, &Run::default())),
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
