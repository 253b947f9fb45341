//! All that the page shows of a trace, reduced to what a page can hold.

mod blocks;
mod calls;
mod grid;
mod longest;
mod matrix;
mod messages;
mod tracks;
mod waits;

use super::document::script_safe;
use super::escape::text;
use super::rows::Shown;
use crate::table::item::Kind;
use crate::table::survey::Tables;
use crate::trace::Job;
use crate::trace::timeline::JobEvents;
use anyhow::Result;
use calls::CallTables;
use hpc_timer_data::profile::data::Data;
use longest::LongestCalls;
use serde_json::{Value, json};
use std::collections::HashMap;

/// The most that a region's number takes as JSON.
const NUMBER_BYTES: usize = 6;

/// The timeline as JSON, in at most `room` bytes unless `room` is very small.
pub fn reduced(mut job: Job, data: &Data, shown: &Shown, room: usize) -> Result<Value> {
    let (arrows, of_matching) = job.match_messages()?;
    let events = JobEvents::new(&job, "drawing");
    let numbers: HashMap<_, usize> = data.regions.iter().map(|it| it.identity()).zip(0..).collect();
    let in_profile: Vec<Option<usize>> =
        events.regions.iter().map(|it| numbers.get(&it.0.identity()).copied()).collect();
    let regions = events
        .regions
        .iter()
        .zip(&in_profile)
        .map(|((_, label), number)| json!([text(label), number]));

    let tables = Tables::new(&events);
    let drawn_as: HashMap<usize, usize> =
        in_profile.iter().zip(0..).filter_map(|(it, at)| Some(((*it)?, at))).collect();
    let repeated = shown.regions.iter().filter(|(_, stats)| stats.calls() > 1);
    let mut calls =
        CallTables::new(&tables, repeated.filter_map(|&(at, _)| Some([at, *drawn_as.get(&at)?])));
    let mut longest = LongestCalls::default();
    let all: Vec<Option<usize>> = vec![Some(0); events.regions.len()];
    tables.reader(Kind::Calls, &all, None).read(&mut |item| {
        calls.survey(item);
        longest.add(item);
    })?;

    let mut notes: Vec<String> = [job.notes(), of_matching].concat();
    let places: tracks::Numbers = tracks::numbers(&events);
    let candidates = messages::candidates(&arrows, &places)?;
    let overlay = waits::find(&job, &candidates, &mut notes);
    let drawn: Vec<Value> =
        messages::drawn(&candidates, overlay.as_ref().map(|it| &it.message_waits[..]), &places);
    notes.extend(messages::note(drawn.len(), arrows.len()));
    let mut timeline: Value = json!({
        "bounds": job.bounds(),
        "regions": regions.collect::<Value>(),
        "longest": longest.json(&events, data, &shown.paths),
        "messages": drawn,
        "waits": overlay.map(|it| waits::json(&job, &it, &places, &in_profile)),
        "matrix": matrix::read(&tables)?,
        "tables": calls.read(room / 4)?,
    });
    let taken: usize = script_safe(&timeline).len() + NUMBER_BYTES * blocks::MOST_IN_MIXES;
    [timeline["tracks"], timeline["mixes"]] =
        tracks::read(&events, room.saturating_sub(taken), &mut notes)?;
    timeline["notes"] = notes.iter().map(|note| text(note) + ".").collect();
    events.finish();
    Ok(timeline)
}
