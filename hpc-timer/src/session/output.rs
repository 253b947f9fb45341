//! Writing to stderr and to the profile file, in ways that cannot harm the program.

use crate::report::{Kind, Style};
use crate::{Profile, os};
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

const STDERR_PATIENCE: Duration = Duration::from_secs(3);

pub(super) fn warn(warnings: &[String]) {
    let line = |warning: &String| format!("hpc-timer: {}\n", Style::for_locale().escape(warning));
    if !warnings.is_empty() {
        print(warnings.iter().map(line).collect());
    }
}

pub(super) struct Output {
    pub(super) profile: Profile,
    pub(super) file: Option<PathBuf>,
    pub(super) views: Vec<Kind>,
    pub(super) warnings: Vec<String>,
}

impl Output {
    /// The file and the report go side by side, so that neither can keep the other from being done in
    /// time. The error is a warning to print.
    pub(super) fn write(self) -> Result<(), String> {
        warn(&self.warnings);
        let saving = self.file.map(|file| start_saving(self.profile.clone(), file));
        let color: bool = Style::allows_color() && std::io::stderr().is_terminal();
        if !self.views.is_empty() {
            print(format!("\n{}\n", self.profile.view(&self.views).color(color)));
        }
        saving.map_or(Ok(()), |wait| wait())
    }
}

/// Starts the write, and gives what waits for it.
fn start_saving(profile: Profile, file: PathBuf) -> impl FnOnce() -> Result<(), String> {
    let stuck: String = format!("gave up on writing {}", file.display());
    let wait = os::start(move || profile.save(&file).map_err(|error| error.to_string()));
    move || wait(os::FILE_PATIENCE).ok_or(stuck)?
}

/// Only a plain file: the same name may be a device's.
#[cfg(feature = "mpi")]
pub(super) fn remove(file: PathBuf) {
    let is_plain = |file: &PathBuf| file.symlink_metadata().is_ok_and(|it| it.is_file());
    os::within(os::FILE_PATIENCE, move || is_plain(&file).then(|| std::fs::remove_file(&file)));
}

fn print(text: String) {
    os::within(STDERR_PATIENCE, move || os::write_to_stderr(text.as_bytes()));
}
