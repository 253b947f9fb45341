//! Builds and runs the copy, and collects the profiles of one run.

use super::cargo_line::CargoLine;
use super::launcher::Launch;
use super::mirror::remove;
use super::places::Places;
use super::stdin::Input;
use crate::input::{LoadedProfile, each_run, files};
use anyhow::{Context, Result, ensure};
use cargo_config2::Config;
use hpc_timer_data::Profile;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

/// What becomes of a run's standard output and error.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Shown,
    Hidden,
}

pub struct Runs<'a> {
    line: &'a CargoLine,
    config: &'a Config,
    places: &'a Places,
    /// The copy's manifest.
    manifest: PathBuf,
    input: Input,
}

pub struct Run {
    pub status: ExitStatus,
    /// Whether cargo got as far as starting a program.
    pub has_started: bool,
    /// Whether `auto` was told to stop during the run.
    pub is_interrupted: bool,
    /// The sum of all processes' profiles, if any saved one.
    pub profile: Option<Profile>,
    /// The files of a hidden run's standard output and error.
    logs: [PathBuf; 2],
}

impl<'a> Runs<'a> {
    pub fn new(line: &'a CargoLine, config: &'a Config, places: &'a Places) -> Result<Self> {
        let input = Input::new(&places.project).context("cannot record standard input")?;
        let manifest: PathBuf = places.mirror.image(&line.manifest()?);
        Ok(Self { line, config, places, manifest, input })
    }

    /// The folder of the logs and profiles of the latest run with such output.
    pub fn folder(&self, output: Output) -> PathBuf {
        self.places.project.join(if output == Output::Shown { "shown" } else { "hidden" })
    }

    /// Runs cargo, with the probes in `list` compiled out. With no budget, every call is timed.
    pub fn run(
        &mut self,
        list: Option<&Path>,
        budget_percent: Option<f64>,
        output: Output,
    ) -> Result<Run> {
        let folder: PathBuf = self.folder(output);
        let profiles: PathBuf = folder.join("profiles");
        (remove(&folder).and_then(|()| fs::create_dir_all(&profiles)))
            .with_context(|| format!("cannot make {}", profiles.display()))?;
        let logs: [PathBuf; 2] = ["stdout", "stderr"].map(|name| folder.join(name));

        let mut cargo: Command = self.line.redirected(&self.manifest, &self.places.builds());
        cargo.envs(list.map(|file| ("HPC_TIMER_SKIP", file)));
        // A member with probes may also run in a build script, or inside the compiler.
        cargo.envs(
            ["REPORT", "SIGNALS", "OUT", "TRACE", "SAMPLE"]
                .map(|it| (format!("HPC_TIMER_{it}"), "off")),
        );
        // Samples need symbols and line tables. The pilot has them too, so that it shares its dependencies' builds.
        for profile in self.line.optimised_profiles() {
            let name = |key: &str| {
                format!("CARGO_PROFILE_{}_{key}", profile.to_uppercase().replace('-', "_"))
            };
            let wanted = [(name("DEBUG"), "limited"), (name("STRIP"), "none")];
            cargo.envs(wanted.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
        }
        // Criterion would save the times of these runs as the user's baseline.
        cargo.env("CRITERION_HOME", folder.join("criterion"));
        let (platform, runner): (String, Vec<OsString>) = self.platform_and_runner()?;
        let is_hidden: bool = output == Output::Hidden;
        let (mirror, log) = (self.places.mirror.clone(), logs[1].clone());
        Launch {
            mirror,
            runner,
            variables: self.variables(&profiles, budget_percent, list.is_none()),
            log,
            is_hidden,
        }
        .install(&mut cargo, &platform)?;
        if is_hidden {
            cargo.stdout(File::create(&logs[0])?);
        }

        let mut child: Child =
            cargo.stdin(self.input.rewound()?).spawn().context("cannot start cargo")?;
        self.input.feed(child.stdin.take())?;
        #[cfg(unix)]
        let (status, is_interrupted): (ExitStatus, bool) = crate::interrupt::wait_for(&mut child)?;
        #[cfg(not(unix))]
        let (status, is_interrupted): (ExitStatus, bool) = (child.wait()?, false);
        Ok(Run {
            status,
            has_started: logs[1].exists(),
            is_interrupted,
            profile: sum(&profiles)?,
            logs,
        })
    }

    fn platform_and_runner(&self) -> Result<(String, Vec<OsString>)> {
        let platforms = self.config.build_target_for_config(&self.line.platforms)?;
        ensure!(platforms.len() == 1, "auto runs one target at a time: choose it with --target");
        let runner = self.config.runner(&platforms[0])?;
        let words = runner.into_iter().flat_map(|it| [it.path.into()].into_iter().chain(it.args));
        Ok((platforms[0].triple().to_owned(), words.collect()))
    }

    /// The program's settings, where they differ from those of the build.
    fn variables(
        &self,
        profiles: &Path,
        budget_percent: Option<f64>,
        is_pilot: bool,
    ) -> Vec<(String, Option<OsString>)> {
        let pattern: PathBuf =
            Path::new(&profiles.to_string_lossy().replace('%', "%%")).join("%h-%p.json");
        let budget: Option<OsString> = budget_percent.map(|it| format!("{it}%").into());
        // Sampling makes counted calls dearer, and the pilot has very many.
        let sample: OsString =
            if is_pilot { "off".into() } else { self.setting("SAMPLE").unwrap_or("on".into()) };
        let ours = [("OUT", Some(pattern.into())), ("BUDGET", budget), ("SAMPLE", Some(sample))];
        let all =
            ours.into_iter().chain(["SIGNALS", "SKIP"].map(|name| (name, self.setting(name))));
        all.map(|(name, value)| (format!("HPC_TIMER_{name}"), value)).collect()
    }

    /// The value that the user has given to `HPC_TIMER_name`, in the shell or in cargo's configuration.
    pub fn setting(&self, name: &str) -> Option<OsString> {
        let name: String = format!("HPC_TIMER_{name}");
        std::env::var_os(&name).or_else(|| Some(self.config.env.get(&name)?.value.clone()))
    }
}

impl Run {
    /// Shows what a hidden run printed, for when no other run follows it.
    pub fn replay(&self) {
        let streams: [&mut dyn io::Write; 2] = [&mut io::stdout(), &mut io::stderr()];
        for (log, stream) in self.logs.iter().zip(streams) {
            // A log is missing if nothing ran, and a closed stream has no reader to tell.
            let _ = File::open(log).and_then(|mut file| io::copy(&mut file, stream));
        }
    }
}

fn sum(folder: &Path) -> Result<Option<Profile>> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder)?.flatten().map(|it| it.path()).collect();
    paths.retain(|it| it.extension() == Some(OsStr::new("json")));
    if paths.is_empty() {
        return Ok(None);
    }
    let mut sum = LoadedProfile::default();
    each_run(&files::find(&paths, None)?, |run| {
        run.warn_of_missing_ranks();
        sum.add(run)
    })?;
    Ok(Some(sum.profile))
}
