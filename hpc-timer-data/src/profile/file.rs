//! Reads and writes the profile file, which is JSON.
//!
//! [`Profile::load`](crate::Profile::load) and [`Profile::save`](crate::Profile::save) are enough
//! for most uses. The functions here work on bytes in memory, and tell kinds of failure apart.

mod error;
mod old_names;
mod recognise;

pub use error::ReadError;
pub use recognise::{Appearance, appearance};

use super::data::{Data, Note, Path, Region, Run, Sampling, Thread};
use super::validate;
use crate::error::Error;
use crate::{atomic_file, json};
use recognise::{FORMAT, VERSION};
use serde::Serialize;
use std::fs::File;
use std::io::{Read, Write};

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
    #[serde(skip_serializing_if = "Option::is_none")]
    sampling: &'a Option<Sampling>,
}

pub(super) fn save(data: &Data, file: &std::path::Path) -> Result<(), Error> {
    atomic_file::write(file, None, |out| write(data, out))
}

/// Writes the data as one line of JSON.
pub fn write(data: &Data, mut out: impl Write) -> std::io::Result<()> {
    let Data { run, threads, regions, paths, never_ran, notes, sampling } = data;
    let document = Document {
        format: FORMAT,
        version: VERSION,
        run,
        threads,
        regions,
        paths,
        never_ran,
        notes,
        sampling,
    };
    json::write(&document, &mut out)?;
    out.write_all(b"\n")
}

// The code that reads a profile is a quarter of this crate, and few timed programs need it. These three
// functions are `#[inline]` so that only a crate which calls them spends build time on it.

#[inline]
pub(super) fn load(file: &std::path::Path) -> Result<Data, Error> {
    read(file).map_err(|cause| cause.in_file(file))
}

/// Reads and checks a profile file, like [`Profile::load`](crate::Profile::load), but with an error
/// that a program can match on.
#[inline]
pub fn read(file: &std::path::Path) -> Result<Data, ReadError> {
    let mut file = File::open(file)?;
    let mut text: Vec<u8> = recognise::read_start(&mut file)?;
    // Another program's file may be huge, so it is refused before the rest is read.
    recognise::check_start(&text)?;
    file.read_to_end(&mut text)?;
    parse(&text)
}

/// Reads and checks the text of a profile file.
#[inline]
pub fn parse(text: &[u8]) -> Result<Data, ReadError> {
    if text.trim_ascii().is_empty() {
        return Err(ReadError::Empty);
    }
    recognise::check_heading(text)?;
    let mut data: Data =
        json::parse(text).map_err(|fault| ReadError::from_json(&fault, ReadError::Damaged))?;
    validate::check(&data).map_err(ReadError::Damaged)?;
    if old_names::are_in(&data) {
        old_names::update(&mut data);
        // Absurd figures may have passed one by one, and overflow now that they are summed.
        validate::check(&data).map_err(ReadError::Damaged)?;
    }
    data.infer_waiting();
    Ok(data)
}
