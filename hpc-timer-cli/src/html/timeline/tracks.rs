//! The threads of the timeline, each with its blocks and its marks.

use super::blocks::{Lanes, Mixes};
use crate::html::escape::text;
use crate::table::item::Item;
use crate::trace::timeline::{JobEvents, Track, region_of};
use anyhow::Result;
use hpc_timer_data::trace::read::What;
use hpc_timer_data::view::style::{Style, counted};
use serde_json::{Value, json};
use std::collections::HashMap;

pub const MOST_TRACKS: usize = 256;
const MOST_LEVELS: usize = 16;
/// The page draws every block that is in view, at each step of a zoom.
const MOST_BLOCKS: usize = 300_000;
const MOST_MARKS: usize = 5000;
/// The most that a block and a mark take as JSON.
const BLOCK_BYTES: usize = 40;
const MARK_BYTES: usize = 50;

/// The number of each track that is drawn, by the places of its trace and its thread.
pub type Numbers = HashMap<[usize; 2], usize>;

pub fn numbers(events: &JobEvents<'_>) -> Numbers {
    events.tracks().take(MOST_TRACKS).map(|track| track.place).zip(0..).collect()
}

/// Whether the call has a place on the timeline.
pub fn is_drawn(call: &Item<'_>) -> bool {
    call.track < MOST_TRACKS && call.node.is_some() && call.depth < MOST_LEVELS
}

/// What did not fit.
#[derive(Default)]
struct Dropped {
    deep_calls: u64,
    marks: u64,
    grain_ns: u64,
}

/// Gives the tracks and their mixes, in about `room` bytes at most unless `room` is very small. It adds
/// to `notes` what it has left out.
pub fn read(events: &JobEvents<'_>, room: usize, notes: &mut Vec<String>) -> Result<[Value; 2]> {
    let all: usize = events.job.traces.iter().map(|trace| trace.threads.len()).sum();
    let count: usize = all.clamp(1, MOST_TRACKS);
    let blocks: usize = room.saturating_sub(MARK_BYTES * MOST_MARKS) / BLOCK_BYTES;
    let most: usize = (blocks.min(MOST_BLOCKS) / count).max(4 * MOST_LEVELS);

    let (mut dropped, mut mixes) = (Dropped::default(), Mixes::new(events.regions.len()));
    let mut tracks: Vec<Value> = Vec::new();
    events.start_again();
    for track in events.tracks().take(MOST_TRACKS) {
        let process: String =
            events.job.name_of(track.place[0]).map_or_else(String::new, |it| it + " ");
        let (name, rank) = (text(&(process + &track.thread.name)), track.trace.run.rank);
        let (lanes, marks) = read_one(track, [most, MOST_MARKS / count], &mut dropped)?;
        let levels: Value = lanes.json(&mut mixes);
        tracks.push(json!({"name": name, "rank": rank, "levels": levels, "marks": marks}));
    }
    let grain: String = Style::default().time(dropped.grain_ns.into());
    let reductions = [
        (dropped.grain_ns > 0).then(|| format!("calls closer together than {grain} may be drawn as one striped block; --from and --to give a window in full")),
        mixes.is_full.then(|| "in some striped blocks, a search finds only the main region".to_owned()),
        (dropped.deep_calls > 0).then(|| format!("not drawn: {} more than {MOST_LEVELS} deep", counted(dropped.deep_calls, "call"))),
        (dropped.marks > 0).then(|| format!("not drawn: the last {}", counted(dropped.marks, "mark"))),
        (all > count).then(|| format!("not drawn: the last {}", counted((all - count) as u64, "thread"))),
    ];
    notes.extend(reductions.into_iter().flatten());
    Ok([tracks.into(), mixes.json()])
}

fn read_one(
    mut track: Track<'_>,
    [most_blocks, most_marks]: [usize; 2],
    dropped: &mut Dropped,
) -> Result<(Lanes, Vec<Value>)> {
    let mut lanes = Lanes::new(most_blocks);
    let (mut starts, mut marks): (Vec<u64>, Vec<Value>) = Default::default();
    while let Some((now, what)) = track.next_event()? {
        match what {
            What::Enter { .. } => starts.push(now),
            What::Exit { span, .. } => {
                let start: u64 = starts.pop().unwrap_or(now);
                match starts.len() {
                    MOST_LEVELS.. => dropped.deep_calls += 1,
                    depth => lanes.add(depth, [start, now], region_of(span)),
                }
            }
            What::Mark { .. } if marks.len() == most_marks => dropped.marks += 1,
            What::Mark { region, value } => {
                marks.push(json!([now, region, value.map(|it| format!("{it:.6e}"))]))
            }
            _ => {}
        }
    }
    dropped.grain_ns = dropped.grain_ns.max(lanes.grain_ns);
    Ok((lanes, marks))
}
