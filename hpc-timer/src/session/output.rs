//! Writing warnings, the report and the profile file, in ways that cannot harm the program.

use crate::os;
use crate::settings::Destination;
use hpc_timer_data::atomic_file::{self, NamelessFiles};
use hpc_timer_data::profile::file;
use hpc_timer_data::view::{Kind, Style};
use hpc_timer_data::{Error, Profile};
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

const STDERR_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) fn warn(warnings: &[String]) {
    warn_within(STDERR_TIMEOUT, warnings);
}

pub(super) fn warn_within(timeout: Duration, warnings: &[String]) {
    let line = |warning: &String| format!("hpc-timer: {}\n", Style::for_locale().escape(warning));
    if !warnings.is_empty() {
        print(timeout, warnings.iter().map(line).collect());
    }
}

pub(super) struct Output {
    pub(super) profile: Profile,
    pub(super) file: Option<PathBuf>,
    pub(super) views: Vec<Kind>,
    pub(super) destination: Destination,
    pub(super) warnings: Vec<String>,
}

impl Output {
    /// Writes the profile file. Call it before `print`: a launcher may send SIGKILL at any moment, and
    /// the report can be made again from the file. The error is a warning to print.
    pub(super) fn save(&self) -> Result<(), String> {
        let (Some(file), profile) = (self.file.clone(), self.profile.clone()) else {
            return Ok(());
        };
        let stuck: String = format!("gave up on writing {}", file.display());
        let job = move || {
            replace(&file, |out| file::write(&profile.indexed().data, out))
                .map_err(|error| error.to_string())
        };
        os::within(os::FILE_TIMEOUT, job).ok_or(stuck)?
    }

    pub(super) fn print(&self) {
        warn(&self.warnings);
        if self.views.is_empty() {
            return;
        }
        // The reader's shell is still in the folder where the program started.
        let file = self.file.as_deref().map(|it| it.strip_prefix(os::start_folder()).unwrap_or(it));
        let view = self.profile.view(&self.views).saved_in(file);
        let for_stream = |is_terminal: bool| {
            format!("\n{}\n", view.clone().color(is_terminal && Style::allows_color()))
        };
        let failure: String = match &self.destination {
            Destination::Stderr => {
                return print(STDERR_TIMEOUT, for_stream(std::io::stderr().is_terminal()));
            }
            Destination::Stdout => {
                let text: String = for_stream(std::io::stdout().is_terminal());
                match os::within(STDERR_TIMEOUT, move || os::write_to_stdout(text.as_bytes())) {
                    Some(true) => return,
                    _ => "cannot write to standard output".to_owned(),
                }
            }
            Destination::File(path) if self.file.as_ref() == Some(path) && path.is_file() => {
                format!("{} is the profile's file", path.display())
            }
            Destination::File(path) => match save_report(format!("{view}\n"), path.clone()) {
                Ok(()) => return,
                Err(failure) => failure,
            },
        };
        warn(&[format!("{failure}, so the report follows here")]);
        print(STDERR_TIMEOUT, for_stream(std::io::stderr().is_terminal()));
    }
}

fn save_report(text: String, path: PathBuf) -> Result<(), String> {
    let stuck: String = format!("gave up on writing {}", path.display());
    let job =
        move || replace(&path, |out| out.write_all(text.as_bytes())).map_err(|it| it.to_string());
    os::within(os::FILE_TIMEOUT, job).ok_or(stuck).inspect_err(|_| remove_drafts())?
}

/// Makes the folder of an output file, and finds out now whether the file can be written.
pub(super) fn prepare(file: &Path) -> Result<(), Error> {
    make_folder(file)?;
    atomic_file::check_writable(file)
}

fn make_folder(file: &Path) -> Result<(), Error> {
    file.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(|error| {
        Error::new(format!("cannot write {}: its folder cannot be made: {error}", file.display()))
    })
}

fn replace(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
) -> Result<(), Error> {
    if atomic_file::standard_stream(path).is_some_and(|it| !os::is_standard_stream(it)) {
        return Err(Error::new(format!(
            "cannot write {}: the program has closed it",
            path.display()
        )));
    }
    make_folder(path)?;
    let nameless = NamelessFiles { create: os::create_nameless, give_name: os::give_name };
    atomic_file::write(path, Some(nameless), |out| fill(out))
}

/// Removes only a plain file, since the same name may be a device's.
#[cfg(feature = "mpi")]
pub(super) fn remove(file: PathBuf) {
    let is_plain = |file: &PathBuf| file.symlink_metadata().is_ok_and(|it| it.is_file());
    os::within(os::FILE_TIMEOUT, move || is_plain(&file).then(|| std::fs::remove_file(&file)));
}

/// Removes the temporary file that a write has left behind, after we have given up waiting for it.
pub(super) fn remove_drafts() {
    os::within(Duration::from_millis(500), || atomic_file::remove_drafts(|| {}));
}

fn print(timeout: Duration, text: String) {
    os::within(timeout, move || os::write_to_stderr(text.as_bytes()));
}
