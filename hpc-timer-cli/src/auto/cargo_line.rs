//! The user's command line for cargo, from which `auto` takes the options that name places.

use crate::project::paths::{fingerprint, normal};
use crate::project::workspace;
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Debug, Default, PartialEq)]
pub struct CargoLine {
    /// As in `+nightly`.
    toolchain: Option<String>,
    pub subcommand: &'static str,
    options: Vec<OsString>,
    /// `--` and all that follows it.
    for_program: Vec<OsString>,
    manifest: Option<PathBuf>,
    pub target_folder: Option<PathBuf>,
    pub platforms: Vec<String>,
}

impl CargoLine {
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let (for_cargo, for_program) =
            words.split_at(words.iter().position(|it| it == "--").unwrap_or(words.len()));
        let mut line = Self { for_program: for_program.to_vec(), ..Self::default() };
        let mut words = for_cargo.iter();
        while let Some(word) = words.next() {
            let text: &str = word.to_str().unwrap_or_default();
            let (name, attached): (&str, Option<&str>) =
                text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
            let mut value = || {
                let value: Option<OsString> =
                    attached.map(OsString::from).or_else(|| words.next().cloned());
                value.with_context(|| format!("cargo's {name} needs a value"))
            };
            match name {
                "--manifest-path" => line.manifest = Some(absolute(value()?.as_ref())?),
                "--target-dir" => line.target_folder = Some(absolute(value()?.as_ref())?),
                // The copy's lock file must gain hpc-timer. The user's is never written.
                "--locked" => {}
                "--frozen" => line.options.push("--offline".into()),
                "--target" => {
                    let platform: OsString = value()?;
                    line.platforms.push(platform.to_string_lossy().into_owned());
                    line.options.extend([name.into(), platform]);
                }
                "--config" | "--color" | "-Z" => line.options.extend([name.into(), value()?]),
                _ if !line.subcommand.is_empty() || name.starts_with('-') => {
                    line.options.push(word.clone());
                }
                "run" | "r" => line.subcommand = "run",
                "test" | "t" => line.subcommand = "test",
                "bench" => line.subcommand = "bench",
                "cargo" => {}
                _ if name.starts_with('+') => line.toolchain = Some(text.to_owned()),
                _ => bail!("auto works for cargo's run, test and bench, not `{}`", word.display()),
            }
        }
        if line.subcommand.is_empty() {
            bail!("give cargo's run, test or bench after `--`, as in `auto -- run --release`");
        }
        Ok(line)
    }

    /// The manifest that cargo would start from.
    pub fn manifest(&self) -> Result<PathBuf> {
        let here: PathBuf = std::env::current_dir()?;
        let nearest = || here.ancestors().map(|it| it.join("Cargo.toml")).find(|it| it.is_file());
        let found: Option<PathBuf> = self.manifest.clone().or_else(nearest);
        found.with_context(|| format!("there is no Cargo.toml in {} or above it", here.display()))
    }

    /// Cargo, with the toolchain that was asked for and no other argument.
    pub fn cargo(&self) -> Command {
        let Some(toolchain) = &self.toolchain else { return workspace::cargo() };
        let mut cargo = Command::new("cargo");
        cargo.arg(toolchain);
        cargo
    }

    /// The user's command, for another manifest and target folder. It still starts in the user's folder,
    /// where cargo and rustup look for their configuration.
    pub fn redirected(&self, manifest: &Path, target_folder: &Path) -> Command {
        let mut cargo: Command = self.cargo();
        cargo.arg(self.subcommand).arg("--manifest-path").arg(manifest);
        cargo.arg("--target-dir").arg(target_folder).args(&self.options).args(&self.for_program);
        cargo
    }

    /// `cargo update` for a manifest, with those of the user's options that say where packages come from.
    pub fn update(&self, manifest: &Path) -> Command {
        let mut cargo: Command = self.cargo();
        cargo.args(["update", "--color=never", "--manifest-path"]).arg(manifest);
        cargo.args(self.options.iter().find(|it| *it == "--offline"));
        cargo.args(self.options.windows(2).filter(|pair| pair[0] == "--config").flatten());
        cargo
    }

    /// The profiles that the build may use and that have no debug information by default.
    pub fn optimised_profiles(&self) -> Vec<&str> {
        let words: Vec<&str> = self.options.iter().filter_map(|it| it.to_str()).collect();
        let apart = words.windows(2).filter(|pair| pair[0] == "--profile").map(|pair| pair[1]);
        let attached = words.iter().filter_map(|it| it.strip_prefix("--profile="));
        ["release", "bench"].into_iter().chain(apart).chain(attached).collect()
    }

    /// Tells apart the lines that build different programs.
    pub fn fingerprint(&self) -> String {
        const ONLY_TALK: [&str; 5] = ["-q", "--quiet", "-v", "--verbose", "--offline"];
        let options = self.options.iter().filter(|it| !ONLY_TALK.iter().any(|word| it == word));
        fingerprint((&self.toolchain, self.subcommand, options.collect::<Vec<&OsString>>()))
    }
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    Ok(normal(&std::env::current_dir()?.join(path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<CargoLine> {
        CargoLine::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn only_cargos_own_places_and_locks_are_taken_out() {
        let line = "+beta --frozen r --manifest-path=a/Cargo.toml -p run --locked --target-dir t \
                    --target=arm -- --locked --target-dir x";
        let line = parse(line).unwrap();
        let cargo = line.redirected("M".as_ref(), "T".as_ref());
        assert_eq!(
            cargo.get_args().collect::<Vec<_>>().join(" ".as_ref()),
            "+beta run --manifest-path M --target-dir T --offline -p run --target arm \
             -- --locked --target-dir x"
        );
        let here = std::env::current_dir().unwrap();
        assert_eq!(line.manifest().unwrap(), here.join("a/Cargo.toml"));
        assert_eq!(line.target_folder, Some(here.join("t")));
    }

    #[test]
    fn the_fingerprint_follows_the_build_and_not_the_programs_arguments() {
        let print = |line| parse(line).unwrap().fingerprint();
        assert_eq!(print("run --release -- 1"), print("run -q --release -- 2"));
        assert_ne!(print("run --release"), print("run"));
    }
}
