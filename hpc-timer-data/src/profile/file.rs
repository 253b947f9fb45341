//! Profiles as JSON.

mod old_names;

use super::data::{Data, Note, Path, Region, Run, Thread};
use super::validate;
use crate::{Error, atomic_file, json};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use std::fs::File;
use std::io::{Read, Write};

const FORMAT: &str = "hpc-timer-profile";
const VERSION: u64 = 1;
const FOREIGN: &str = "not an hpc-timer profile";

/// `Data` with the format in front. `serde(flatten)` would do, but it cannot carry a `u128`.
#[derive(Serialize)]
struct Document<'a> {
    format: &'a str,
    version: u64,
    run: &'a Run,
    threads: &'a [Thread],
    regions: &'a [Region],
    paths: &'a [Path],
    never_ran: &'a [Region],
    notes: &'a [Note],
}

#[derive(Deserialize)]
struct Heading {
    format: Option<Field>,
    version: Option<Field>,
}

/// Another program's file may have anything under those names.
#[derive(Deserialize)]
#[serde(untagged)]
enum Field {
    Text(String),
    Number(u64),
    Other(IgnoredAny),
}

pub(super) fn save(data: &Data, file: &std::path::Path) -> Result<(), Error> {
    atomic_file::write(file, None, |out| write(data, out))
}

/// Writes the data as one line of JSON.
pub fn write(data: &Data, mut out: impl Write) -> std::io::Result<()> {
    let Data { run, threads, regions, paths, never_ran, notes } = data;
    let document = Document {
        format: FORMAT,
        version: VERSION,
        run,
        threads,
        regions,
        paths,
        never_ran,
        notes,
    };
    json::write(&document, &mut out)?;
    out.write_all(b"\n")
}

pub(super) fn load(file: &std::path::Path) -> Result<Data, Error> {
    read(file).and_then(|text| parse(&text)).map_err(|cause| {
        let mut error = Error::new(format!("cannot load {}: {cause}", file.display()));
        error.is_foreign = cause.starts_with(&format!("{FOREIGN}:"));
        error
    })
}

/// The file's text, from its opening brace on. A foreign file is refused before it is read whole.
fn read(file: &std::path::Path) -> Result<Vec<u8>, String> {
    let mut file = File::open(file).map_err(|error| error.to_string())?;
    let mut text: Vec<u8> = Vec::new();
    (&mut file).take(4096).read_to_end(&mut text).map_err(|error| error.to_string())?;
    if text.starts_with("\u{feff}".as_bytes()) {
        text.drain(..3);
    }
    if text.trim_ascii_start().first().is_some_and(|&first| first != b'{') {
        return Err(format!("{FOREIGN}: it is no JSON object in UTF-8"));
    }
    file.read_to_end(&mut text).map_err(|error| error.to_string())?;
    Ok(text)
}

/// Reads and checks the text of a profile file. The error is the cause, in words.
pub fn parse(text: &[u8]) -> Result<Data, String> {
    if text.trim_ascii().is_empty() {
        return Err("the file is empty".to_owned());
    }
    // What we write begins so, and need not be read twice.
    if !text.starts_with(format!(r#"{{"format":"{FORMAT}","version":{VERSION},"#).as_bytes()) {
        check_heading(text)?;
    }
    const DAMAGED: &str = "the file is damaged";
    let check = |data: &Data| validate::check(data).map_err(|cause| format!("{DAMAGED}: {cause}"));
    let mut data: Data = json::parse(text).map_err(|fault| describe(&fault, DAMAGED))?;
    check(&data)?;
    if old_names::are_in(&data) {
        old_names::update(&mut data);
        // Absurd figures may have passed one by one, and overflow now that they are summed.
        check(&data)?;
    }
    Ok(data)
}

fn describe(fault: &json::Fault, unless_truncated: &str) -> String {
    format!(
        "{}: {fault}",
        if fault.is_truncation() { "the file is truncated" } else { unless_truncated }
    )
}

fn check_heading(text: &[u8]) -> Result<(), String> {
    let Heading { format, version } = json::parse(text)
        .map_err(|fault| describe(&fault, &format!("{FOREIGN}, or a damaged one")))?;
    if !matches!(format, Some(Field::Text(name)) if name == FORMAT) {
        return Err(format!("{FOREIGN}: its \"format\" is not \"{FORMAT}\""));
    }
    match version {
        Some(Field::Number(VERSION)) => Ok(()),
        Some(Field::Number(newer)) if newer > VERSION => Err(format!(
            "its format version {newer} is newer than this release reads ({VERSION}); \
             update hpc-timer"
        )),
        _ => Err("the file is damaged: it has no valid \"version\"".to_owned()),
    }
}

pub(super) fn amount<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    Some(f64::deserialize(input)?)
        .filter(|number| *number >= 0.0)
        .ok_or_else(|| serde::de::Error::custom("expected a finite number, 0 or more"))
}
