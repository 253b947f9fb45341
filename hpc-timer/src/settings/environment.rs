//! The `HPC_TIMER_*` variables.

use super::values::{Assignments, Settings};
use hpc_timer_data::profile::data::Run;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

const PREFIX: &str = "HPC_TIMER_";
/// The variable of the setting `record`.
const SWITCH: &str = "HPC_TIMER";
/// `cargo run` hands this on to the program, which has no use for it.
const READ_BY_THE_BUILD: &str = "HPC_TIMER_SKIP";

/// The variables whose values are accepted, and a warning for each of the others.
pub(crate) fn from_environment() -> (Assignments, Vec<String>) {
    let variable = |name: &str| match name {
        "record" => SWITCH.to_owned(),
        _ => format!("{PREFIX}{}", name.to_uppercase()),
    };
    let mut assignments = Assignments::default();
    let mut warnings: Vec<String> = Vec::new();
    for (key, value) in std::env::vars_os() {
        let key = key.to_string_lossy();
        if !(key.starts_with(PREFIX) || key == SWITCH) || key == READ_BY_THE_BUILD {
            continue;
        }
        match Settings::NAMES.into_iter().find(|name| variable(name) == key) {
            Some(name) => match Settings::default().set(name, &value) {
                Ok(()) => assignments.0.push((name, value)),
                Err(accepted) => warnings
                    .push(format!("ignoring {key}=\"{}\": it takes {accepted}", value.display())),
            },
            None => {
                let known: String = Settings::NAMES.map(variable).join(", ");
                warnings.push(format!(
                    "ignoring the unknown variable {key}; the known ones are {known}"
                ));
            }
        }
    }
    (assignments, warnings)
}

/// Whether a warning from `from_environment` is about the variable that switches recording on.
pub(crate) fn is_about_the_switch(warning: &str) -> bool {
    warning.starts_with(&format!("ignoring {SWITCH}="))
}

/// Replaces `%r`, `%p`, `%h` and `%%`. Any other `%` stays as it is.
pub(crate) fn expand_placeholders(pattern: &Path, run: &Run) -> PathBuf {
    let (rank, host) = (run.rank.unwrap_or(0), run.host.as_deref().unwrap_or("unknown"));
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

/// Escapes the `%` signs in a folder's name, so that they are not taken for placeholders.
pub(crate) fn folder_as_pattern(folder: &Path) -> PathBuf {
    let literal =
        |part: &OsStr| part.to_str().map_or(part.to_owned(), |it| it.replace('%', "%%").into());
    folder.iter().map(literal).collect()
}

/// This process's own file. Among several ranks, `run.json` becomes `run.rank3.json`, unless the
/// pattern has `%r`.
pub(crate) fn own_file(pattern: &Path, run: &Run) -> PathBuf {
    let file: PathBuf = expand_placeholders(pattern, run);
    match run.rank.filter(|&rank| rank > 0 || run.job_size > Some(1)) {
        Some(rank) if !has_placeholder(pattern, "%r") && !is_special(&file) => {
            with_suffix(&file, &format!("rank{rank}"))
        }
        _ => file,
    }
}

pub(crate) fn has_placeholder(pattern: &Path, placeholder: &str) -> bool {
    pattern.to_string_lossy().split("%%").any(|piece| piece.contains(placeholder))
}

/// Whether the path is a folder's, a pipe's or a device's, so that no other file can stand beside it.
pub(crate) fn is_special(file: &Path) -> bool {
    file.as_os_str().as_encoded_bytes().ends_with(b"/")
        || ["/dev/fd", "/dev/stdout", "/dev/stderr", "/proc"].iter().any(|it| file.starts_with(it))
        || file.metadata().is_ok_and(|it| !it.is_file())
}

/// Makes `run.SUFFIX.json` of `run.json`.
pub(crate) fn with_suffix(file: &Path, suffix: &str) -> PathBuf {
    let mut extension: OsString = suffix.into();
    extension.extend(file.extension().into_iter().flat_map(|it| [".".as_ref(), it]));
    file.with_extension(extension)
}
