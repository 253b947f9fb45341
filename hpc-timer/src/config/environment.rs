//! The `HPC_TIMER_*` variables.

use super::Settings;
use std::path::{Path, PathBuf};

const PREFIX: &str = "HPC_TIMER_";

/// The settings, and a warning for each variable that is of no use.
pub(crate) fn from_environment() -> (Settings, Vec<String>) {
    let variable = |name: &str| format!("{PREFIX}{}", name.to_uppercase());
    let mut settings = Settings::default();
    let mut warnings: Vec<String> = Vec::new();
    for (key, value) in std::env::vars_os() {
        let key = key.to_string_lossy();
        if !key.starts_with(PREFIX) {
            continue;
        }
        match Settings::NAMES.into_iter().find(|name| variable(name) == key) {
            Some(name) => warnings.extend(settings.set(name, &value).err().map(|accepted| {
                format!("ignoring {key}=\"{}\": it takes {accepted}", value.display())
            })),
            None => {
                let known: String = Settings::NAMES.map(variable).join(", ");
                warnings.push(format!(
                    "ignoring the unknown variable {key}; the known ones are {known}"
                ));
            }
        }
    }
    (settings, warnings)
}

/// Replaces `%r`, `%p`, `%h` and `%%`. Any other `%` stays as it is.
pub(crate) fn expand_placeholders(pattern: &Path, rank: u32, host: &str) -> PathBuf {
    let expand = |piece: &str| {
        let process: String = std::process::id().to_string();
        piece.replace("%r", &rank.to_string()).replace("%p", &process).replace("%h", host)
    };
    let parts = pattern.iter().map(|part| match part.to_str() {
        Some(text) => text.split("%%").map(expand).collect::<Vec<String>>().join("%").into(),
        None => part.to_owned(),
    });
    let mut path: PathBuf = parts.collect();
    if pattern.as_os_str().as_encoded_bytes().ends_with(b"/") {
        path.push("");
    }
    path
}
