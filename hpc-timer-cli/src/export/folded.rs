//! Folded stacks: a line for each call path, with its exclusive nanoseconds. In a sampled run, those
//! are shared out among a further frame for each function.

use super::{samples, unquoted};
use crate::call_paths::CallPaths;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::samples::Detail;
use std::io::{self, Write};

pub fn write(profile: &IndexedProfile, out: &mut dyn Write) -> io::Result<()> {
    let (mut paths, sampled) = (CallPaths::default(), profile.sampled());
    for (at, (path, number)) in profile.data.paths.iter().zip(paths.add(profile)).enumerate() {
        let stack: String = paths.joined(number, ";", frame);
        let (parts, mut own_ns) =
            samples::shares(sampled.as_ref(), &[at], Detail::Functions, path.exclusive_ns);
        for (part, nanoseconds) in parts {
            match part.name == profile.data.regions[path.region].name {
                true => own_ns += nanoseconds,
                false => writeln!(out, "{stack};{} {nanoseconds}", frame(&part.name))?,
            }
        }
        if own_ns > 0 {
            writeln!(out, "{stack} {own_ns}")?;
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
