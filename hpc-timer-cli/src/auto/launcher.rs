//! The step between cargo and each program that cargo starts.
//!
//! `auto` makes this command cargo's runner. So a test starts in the user's folder and not in the copy,
//! and build scripts, which have no runner, save no profile.

use super::mirror::Mirror;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// The first argument of the command as a runner.
const WORD: &str = "launch-for-auto";
/// It holds the `Launch`. A name that begins with `HPC_TIMER_` would be taken for a setting.
const VARIABLE: &str = "LAUNCH_FOR_HPC_TIMER";

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub mirror: Mirror,
    /// The user's own runner, such as `mpirun -n 4`. It may be empty.
    pub runner: Vec<OsString>,
    /// What the program's environment has that cargo's has not. `None` removes a variable.
    pub variables: Vec<(String, Option<OsString>)>,
    /// The file that is made when a program starts, and so shows that the build succeeded.
    pub log: PathBuf,
    /// Whether the program's standard error goes to that file.
    pub is_hidden: bool,
}

impl Launch {
    /// Makes cargo start the programs for this platform through this launch.
    pub fn install(mut self, cargo: &mut Command, platform: &str) -> Result<()> {
        let mut set_for_cargo = |name: String, value: OsString| {
            cargo.env(&name, value);
            self.variables.push((name.clone(), env::var_os(name)));
        };
        let mut runner: PathBuf = env::current_exe().context("cannot find this command's file")?;
        // Cargo splits the runner at spaces.
        if runner.to_string_lossy().contains(char::is_whitespace) {
            let name: OsString = runner.file_name().unwrap_or_default().to_owned();
            runner.pop();
            let path: OsString = env::var_os("PATH").unwrap_or_default();
            set_for_cargo(
                "PATH".into(),
                env::join_paths([runner].into_iter().chain(env::split_paths(&path)))?,
            );
            runner = name.into();
        }
        let platform: String = platform.to_uppercase().replace(['-', '.'], "_");
        set_for_cargo(
            format!("CARGO_TARGET_{platform}_RUNNER"),
            format!("{} {WORD}", runner.display()).into(),
        );
        cargo.env(VARIABLE, serde_json::to_string(&self)?);
        Ok(())
    }

    fn command(self, words: impl Iterator<Item = OsString>) -> Result<Command> {
        let mut words = self.runner.into_iter().chain(words);
        let mut command = Command::new(words.next().context("cargo named no program")?);
        command.args(words).env_remove(VARIABLE);
        for (name, value) in self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        for name in ["CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH"] {
            let original = env::var_os(name).and_then(|it| self.mirror.original(Path::new(&it)));
            command.envs(original.map(|path| (name, path)));
        }
        if let Some(original) = self.mirror.original(&env::current_dir()?) {
            command.current_dir(original);
        }
        let log: File = (File::options().create(true).append(true).open(&self.log))
            .with_context(|| format!("cannot write {}", self.log.display()))?;
        if self.is_hidden {
            command.stderr(log);
        }
        Ok(command)
    }
}

/// Whether cargo has started this process as its runner.
pub fn is_called() -> bool {
    env::args_os().nth(1).is_some_and(|it| it == WORD)
}

pub fn run() -> Result<ExitCode> {
    let launch: String = env::var(VARIABLE).context("only `hpc-timer auto` can launch programs")?;
    let mut command: Command =
        serde_json::from_str::<Launch>(&launch)?.command(env::args_os().skip(2))?;
    let failure: String = format!("cannot start {}", command.get_program().display());
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command)).context(failure);
    #[cfg(not(unix))]
    std::process::exit(command.status().context(failure)?.code().unwrap_or(1))
}
