//! Tells a profile file from any other file.
//!
//! [`appearance`] takes a quick look, for searching a folder. The `check_` functions decide for
//! certain, as a file is loaded.

use super::error::ReadError;
use crate::json;
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub(super) const FORMAT: &str = "hpc-timer-profile";
pub(super) const VERSION: u64 = 1;

/// The keys of a profile's top-level object, apart from `format`.
const OTHER_KEYS: [&str; 7] =
    ["version", "run", "threads", "regions", "paths", "never_ran", "notes"];

/// What a file seems to be, judging by how it begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appearance {
    /// A profile, though it may be damaged or cut short.
    Profile,
    /// Nothing but white space, which could be an unwritten profile or an empty log.
    Blank,
    /// Some other file.
    Other,
}

/// Judges a file without parsing it. Usually only the first 4 KiB are read.
pub fn appearance(path: &Path) -> io::Result<Appearance> {
    let mut start: Vec<u8> = read_start(&mut File::open(path)?)?;
    start.retain(|byte| !byte.is_ascii_whitespace());
    if start.is_empty() {
        return Ok(Appearance::Blank);
    }
    let name: String = format!("\"{FORMAT}\"");
    let names_format = |text: &[u8]| text.windows(name.len()).any(|it| it == name.as_bytes());
    let is_cut_short: bool = format!("{{\"format\":{name}").as_bytes().starts_with(&start);
    // A tool that sorts keys may have moved `format` far into the file.
    let is_reordered =
        || OTHER_KEYS.iter().any(|key| start.starts_with(format!("{{\"{key}\"").as_bytes()));
    let is_profile: bool = is_cut_short
        || (start.starts_with(b"{") && names_format(&start))
        || (is_reordered() && names_format(&std::fs::read(path)?));
    Ok(if is_profile { Appearance::Profile } else { Appearance::Other })
}

/// Reads the first 4 KiB, and drops the byte order mark that some editors add.
pub(super) fn read_start(file: &mut File) -> io::Result<Vec<u8>> {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    let mut start: Vec<u8> = Vec::new();
    file.take(4096).read_to_end(&mut start)?;
    if start.starts_with(BYTE_ORDER_MARK) {
        start.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(start)
}

/// Refuses a file whose start shows that it is not a JSON object.
pub(super) fn check_start(start: &[u8]) -> Result<(), ReadError> {
    match start.trim_ascii_start().first() {
        None | Some(b'{') => Ok(()),
        Some(_) => Err(ReadError::Foreign("it is no JSON object in UTF-8".to_owned())),
    }
}

#[derive(Deserialize)]
struct Heading {
    format: Option<Field>,
    version: Option<Field>,
}

/// Another program's file may have a value of any type under `format` or `version`.
#[derive(Deserialize)]
#[serde(untagged)]
enum Field {
    Text(String),
    Number(u64),
    Other(IgnoredAny),
}

/// Refuses a text whose `format` is not ours, or whose `version` this release cannot read.
pub(super) fn check_heading(text: &[u8]) -> Result<(), ReadError> {
    // Every file that this release writes begins like this, and need not be parsed twice.
    if text.starts_with(format!(r#"{{"format":"{FORMAT}","version":{VERSION},"#).as_bytes()) {
        return Ok(());
    }
    let Heading { format, version } = json::parse(text)
        .map_err(|fault| ReadError::from_json(&fault, ReadError::ForeignOrDamaged))?;
    if !matches!(format, Some(Field::Text(name)) if name == FORMAT) {
        return Err(ReadError::Foreign(format!("its \"format\" is not \"{FORMAT}\"")));
    }
    match version {
        Some(Field::Number(VERSION)) => Ok(()),
        Some(Field::Number(found)) if found > VERSION => {
            Err(ReadError::NewerVersion { found, supported: VERSION })
        }
        _ => Err(ReadError::Damaged("it has no valid \"version\"".to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_is_recognised_even_if_it_is_cut_short_or_reordered() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let reordered = format!(r#"{{"notes": [{}], "format": "{FORMAT}"}}"#, " ".repeat(5000));
        for (text, expected) in [
            ("\u{feff}{ \"format\": \"hpc-timer-profile\", \"ver", Appearance::Profile),
            (r#"{"format":"hpc-ti"#, Appearance::Profile),
            (&reordered, Appearance::Profile),
            (" \n", Appearance::Blank),
            (r#"{"format":"hpc-timer-machine"}"#, Appearance::Other),
            (r#"wrote "hpc-timer-profile""#, Appearance::Other),
        ] {
            std::fs::write(&path, text).unwrap();
            assert_eq!(appearance(&path).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn each_bad_heading_has_its_own_error() {
        let error = |text: &str| check_heading(text.as_bytes()).unwrap_err();
        assert!(matches!(error(r#"{"format": 3}"#), ReadError::Foreign(_)));
        assert!(matches!(error(r#"{"format": ?}"#), ReadError::ForeignOrDamaged(_)));
        assert!(matches!(error(r#"{"format": "#), ReadError::Truncated(_)));
        assert!(matches!(error(r#"{"format": "hpc-timer-profile"}"#), ReadError::Damaged(_)));
        let newer = error(r#"{"format": "hpc-timer-profile", "version": 2}"#);
        assert!(matches!(newer, ReadError::NewerVersion { found: 2, supported: 1 }));
    }
}
