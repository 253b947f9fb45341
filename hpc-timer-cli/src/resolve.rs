//! `hpc-timer resolve`.

use crate::input::files::{self, File};
use crate::output::{self, listed};
use crate::symbols::Resolver;
use anyhow::{Result, ensure};
use hpc_timer_data::view::style::counted;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Writes the names, lines and source of a profile's samples into the profile
///
/// The other commands look these up as they go, which needs the binaries that ran. A resolved
/// profile can be read after a rebuild, or on another machine. It holds the source around its
/// hottest lines.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer resolve run.json
  hpc-timer resolve ranks/ --binary unstripped/solver
  hpc-timer resolve run.json -o to-send.json")]
pub struct Arguments {
    /// Sampled profiles, or folders of them
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// A program, library or debug file of the run that has moved or was stripped; may be repeated
    #[arg(long, value_name = "FILE")]
    binary: Vec<PathBuf>,
    /// Where to write the one profile that is given [default: in its place]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

pub fn run(Arguments { inputs, binary, output }: &Arguments) -> Result<()> {
    let files: Vec<File> = files::find(inputs, None)?;
    ensure!(output.is_none() || files.len() == 1, "-o takes one profile: `merge` them first");
    output.iter().try_for_each(|it| files::check_output(it, binary.iter()))?;
    let mut resolver = Resolver::with(binary)?;
    let (mut notes, mut resolved): (BTreeSet<String>, u64) = Default::default();
    files::load_each(&files, |file, profile| {
        if profile.indexed().data.sampling.is_some() {
            let (profile, missing) = resolver.resolve(profile);
            notes.extend(missing);
            resolved += 1;
            output::write(output.as_ref().unwrap_or(&file.path), |out| {
                hpc_timer_data::profile::file::write(&profile.indexed().data, out)
            })?;
        }
        Ok(())
    })?;
    let names: String = listed(inputs.iter().map(|it| it.display()));
    ensure!(
        resolved > 0,
        "there are no samples in {names}: run the program with HPC_TIMER_SAMPLE=on"
    );
    notes.iter().for_each(|note| output::warn(note));
    let unused: Vec<&Path> = resolver.unused().collect();
    ensure!(
        unused.is_empty(),
        "{} was left out, since no sample fell in that build",
        listed(unused.iter().map(|it| it.display()))
    );
    output::warn(&format!("resolved {}", counted(resolved, "profile")));
    Ok(())
}
