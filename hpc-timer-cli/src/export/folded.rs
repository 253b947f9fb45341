//! Folded stacks: a line for each call path, with its exclusive nanoseconds.

use super::unquoted;
use crate::call_paths::CallPaths;
use hpc_timer_data::profile::IndexedProfile;
use std::io::{self, Write};

pub fn write(profile: &IndexedProfile, out: &mut dyn Write) -> io::Result<()> {
    let mut paths = CallPaths::default();
    for (path, number) in profile.data.paths.iter().zip(paths.add(profile)) {
        if path.exclusive_ns > 0 {
            writeln!(out, "{} {}", paths.joined(number, ";", frame), path.exclusive_ns)?;
        }
    }
    Ok(())
}

/// Readers take `;` for the next frame, `#` for a comment, and a number after the last space for a
/// second count.
fn frame(name: &str) -> String {
    unquoted(name, |text, at, character| match character {
        ';' => true,
        '#' => at == 0,
        ' ' => text[at + 1..].chars().all(|it| it.is_ascii_digit() || it == '.'),
        _ => false,
    })
}
