//! Saves and prints the profile, with the user's own file names.

use super::mirror::Mirror;
use crate::output;
use crate::project::paths::shown;
use crate::symbols::Resolver;
use anyhow::Result;
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::Data;
use hpc_timer_data::view::Kind;
use hpc_timer_data::view::style::Style;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

/// The report goes to standard error, as a timed program's does. Standard output is the program's.
pub fn give(profile: Profile, mirror: &Mirror, file: &Path) -> Result<()> {
    let (profile, notes) = Resolver::of_a_copy(&|file| mirror.original(file)).resolve(profile);
    let mut data: Data = profile.indexed().data.clone();
    // The compiler names a member's files from the workspace's root, but other packages' in full.
    for region in data.regions.iter_mut().chain(&mut data.never_ran) {
        if let Some(original) = mirror.original(Path::new(&region.file)) {
            region.file = original.to_string_lossy().into_owned();
        }
    }
    let saved: Result<()> =
        output::write(file, |out| hpc_timer_data::profile::file::write(&data, out));
    let color: bool = Style::allows_color() && io::stderr().is_terminal();
    let name: String = shown(file).to_string();
    let asked: Option<Vec<Kind>> =
        std::env::var("HPC_TIMER_REPORT").ok().and_then(|list| crate::report::kinds_in(&list));
    let mut profile = Profile::from(data);
    notes.iter().for_each(|note| profile.add_note(note));
    let view = profile.view(asked.as_deref().unwrap_or(&Kind::USUAL)).color(color);
    let _ = writeln!(io::stderr(), "\n{}", view.saved_in(saved.is_ok().then_some(name.as_ref())));
    saved?;
    output::warn(&format!("the profile is in {name}"));
    Ok(())
}
