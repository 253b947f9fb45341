//! A project in a temporary folder, and `auto` run on it.

use hpc_timer_data::Profile;
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

pub struct Project {
    folder: tempfile::TempDir,
    _turn: MutexGuard<'static, ()>,
}

pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

impl Project {
    /// In `files`, each file begins with a line `== NAME`, and `CHECKOUT` stands for this repository.
    pub fn new(files: &str) -> Self {
        // The projects share their builds, and each one's list would undo the others'.
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = tempfile::Builder::new().prefix("a project").tempdir().unwrap();
        let project = Self { folder, _turn: turn };
        for file in files.replace("CHECKOUT", repository().to_str().unwrap()).split("\n== ").skip(1)
        {
            let (name, text) = file.split_once('\n').unwrap_or((file, ""));
            project.write(name, &format!("{text}\n"));
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Reads a file that a run has left, and removes it.
    pub fn take(&self, name: &str) -> String {
        let text = fs::read_to_string(self.path(name)).unwrap();
        fs::remove_file(self.path(name)).unwrap();
        text
    }

    pub fn take_profile(&self, name: &str) -> Profile {
        let profile = Profile::load(self.path(name)).unwrap();
        self.take(name);
        profile
    }

    /// Each file's contents and time.
    pub fn files(&self) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
        let (mut files, mut pending) = (BTreeMap::new(), vec![self.path("")]);
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(fs::read_dir(path).unwrap().map(|it| it.unwrap().path()));
            } else {
                let time = path.metadata().unwrap().modified().unwrap();
                files.insert(path.clone(), (fs::read(path).unwrap(), time));
            }
        }
        files
    }

    /// `auto` with these arguments, started in this folder of the project.
    pub fn command(&self, folder: &str, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hpc-timer"));
        command.arg("auto").args(arguments.split(' ')).current_dir(self.path(folder));
        command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("auto"));
        command.envs([("CARGO_PROFILE_DEV_DEBUG", "0"), ("CARGO_INCREMENTAL", "0")]);
        command.envs([("CARGO_TERM_COLOR", "never"), ("CARGO_TERM_QUIET", "false")]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Standard input is a pipe that holds `input`, and stays open until the command has ended.
    pub fn auto(&self, folder: &str, arguments: &str, input: &str) -> Outcome {
        let mut child = self.command(folder, arguments).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        pipe.write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { status: output.status, stdout, stderr }
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits_with(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str, times: usize) -> Self {
        assert_eq!(self.stderr.matches(text).count(), times, "{text}:\n{}", self.stderr);
        self
    }
}

/// The `file:line` of a function, if it ran.
pub fn place(profile: &Profile, name: &str) -> Option<String> {
    let region = profile.indexed().data.regions.iter().find(|it| it.name == name)?;
    Some(format!("{}:{}", region.file, region.line))
}
