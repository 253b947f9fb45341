//! A trace, reduced to what a page can hold: runs of short calls become one block.

use super::escape::text;
use crate::trace::Job;
use crate::trace::messages::Arrow;
use crate::trace::timeline::{JobEvents, Track, region_of};
use anyhow::Result;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::trace::read::What;
use hpc_timer_data::view::style::{Style, counted};
use serde_json::{Value, json};
use std::collections::HashMap;

const MOST_TRACKS: usize = 256;
const MOST_LEVELS: usize = 16;
/// The page draws every block that is in view, at each step of a zoom.
const MOST_BLOCKS: usize = 300_000;
const MOST_MESSAGES: usize = 10_000;
const MOST_MARKS: usize = 5000;
/// The most that a block takes as JSON; messages and marks take twice that.
const BLOCK_BYTES: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Block {
    start: u64,
    end: u64,
    /// For a block of several calls, the region that most of the time is likely to be in. `lead_ns`
    /// is its lead in the vote.
    region: usize,
    lead_ns: u64,
    calls: u64,
}

/// One thread's blocks, by depth.
struct Lanes {
    levels: Vec<Vec<Block>>,
    count: usize,
    most: usize,
    /// Neighbours that together are shorter than this are one block.
    grain_ns: u64,
}

impl Lanes {
    fn add(&mut self, depth: usize, block: Block) {
        if self.levels.len() <= depth {
            self.levels.resize(depth + 1, Vec::new());
        }
        self.count += usize::from(push(&mut self.levels[depth], block, self.grain_ns));
        while self.count > self.most {
            self.grain_ns = (self.grain_ns.saturating_mul(3) / 2).max(2);
            for level in &mut self.levels {
                std::mem::take(level)
                    .into_iter()
                    .for_each(|block| _ = push(level, block, self.grain_ns));
            }
            self.count = self.levels.iter().map(Vec::len).sum();
        }
    }
}

/// Adds a block to a level. Returns false if it was joined to the previous block instead.
fn push(level: &mut Vec<Block>, block: Block, grain_ns: u64) -> bool {
    let Some(last) = level.last_mut().filter(|last| block.end - last.start < grain_ns) else {
        level.push(block);
        return true;
    };
    // Boyer and Moore's majority vote, weighted by time.
    (last.region, last.lead_ns) = match last.region == block.region {
        true => (last.region, last.lead_ns + block.lead_ns),
        false => (
            if last.lead_ns >= block.lead_ns { last.region } else { block.region },
            last.lead_ns.abs_diff(block.lead_ns),
        ),
    };
    (last.end, last.calls) = (block.end, last.calls + block.calls);
    false
}

/// What did not fit.
#[derive(Default)]
struct Dropped {
    deep_calls: u64,
    marks: u64,
    grain_ns: u64,
}

/// The timeline as JSON, in at most `room` bytes unless `room` is very small.
pub fn reduced(mut job: Job, profile: &IndexedProfile, room: usize) -> Result<Value> {
    let (arrows, of_messages) = job.match_messages()?;
    let timeline = JobEvents::new(&job, "drawing");
    let numbers: HashMap<_, usize> =
        profile.data.regions.iter().enumerate().map(|(at, it)| (it.identity(), at)).collect();
    let regions: Value = timeline
        .regions
        .iter()
        .map(|(it, label)| json!([text(label), it.is_mpi(), numbers.get(&it.identity())]))
        .collect();
    let all_tracks: usize = job.traces.iter().map(|trace| trace.threads.len()).sum();
    let count: usize = all_tracks.clamp(1, MOST_TRACKS);
    let room: usize = room
        .saturating_sub(regions.to_string().len() + 2 * BLOCK_BYTES * (MOST_MESSAGES + MOST_MARKS));
    let most: usize = ((room / BLOCK_BYTES).min(MOST_BLOCKS) / count).max(4 * MOST_LEVELS);

    let (mut dropped, mut places, mut tracks) = (Dropped::default(), HashMap::new(), Vec::new());
    for track in timeline.tracks().take(MOST_TRACKS) {
        places.insert(track.place, tracks.len());
        let process: String =
            timeline.job.name_of(track.place[0]).map_or_else(String::new, |it| it + " ");
        let name: String = text(&(process + &track.thread.name));
        let (levels, marks) = read(track, [most, MOST_MARKS / count], &mut dropped)?;
        tracks.push(json!({"name": name, "levels": levels, "marks": marks}));
    }
    let step: usize = arrows.len().div_ceil(MOST_MESSAGES).max(1);
    let (mut reader, mut messages): (_, Vec<Value>) = (arrows.read()?, Vec::new());
    for at in 0..arrows.len() {
        if let Some(Arrow { from, to, .. }) = reader.next_record()?.filter(|_| at % step == 0)
            && let Some((sender, receiver)) = places.get(&from.place).zip(places.get(&to.place))
        {
            messages.push(json!([sender, from.nanosecond, receiver, to.nanosecond]));
        }
    }
    let grain: String = Style::default().time(dropped.grain_ns.into());
    let reductions = [
        (dropped.grain_ns > 0).then(|| format!("calls closer together than {grain} may be drawn as one striped block; --from and --to give a window in full")),
        (dropped.deep_calls > 0).then(|| format!("not drawn: {} more than {MOST_LEVELS} deep", counted(dropped.deep_calls, "call"))),
        (dropped.marks > 0).then(|| format!("not drawn: the last {}", counted(dropped.marks, "mark"))),
        (all_tracks > count).then(|| format!("not drawn: the last {}", counted((all_tracks - count) as u64, "thread"))),
        (step > 1).then(|| format!("one message in {step} is drawn")),
    ];
    let notes = reductions.into_iter().flatten().chain(job.notes()).chain(of_messages);
    Ok(json!({
        "bounds": job.bounds(),
        "regions": regions,
        "messages": messages,
        "tracks": tracks,
        "notes": notes.map(|note| text(&note) + ".").collect::<Value>(),
    }))
}

/// Each level as a flat list of fours: the gap before a block, its length, its region and its calls.
fn read(
    mut track: Track<'_>,
    [most, most_marks]: [usize; 2],
    dropped: &mut Dropped,
) -> Result<(Value, Vec<Value>)> {
    let mut lanes = Lanes { levels: Vec::new(), count: 0, most, grain_ns: 0 };
    let (mut starts, mut marks): (Vec<u64>, Vec<Value>) = Default::default();
    while let Some((now, what)) = track.next_event()? {
        match what {
            What::Enter { .. } => starts.push(now),
            What::Exit { span, .. } => {
                let start: u64 = starts.pop().unwrap_or(now);
                match starts.len() {
                    MOST_LEVELS.. => dropped.deep_calls += 1,
                    depth => lanes.add(
                        depth,
                        Block {
                            start,
                            end: now,
                            region: region_of(span),
                            lead_ns: now - start,
                            calls: 1,
                        },
                    ),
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
    let flat = |level: &Vec<Block>| -> Value {
        let ends = [0].into_iter().chain(level.iter().map(|block| block.end));
        level
            .iter()
            .zip(ends)
            .flat_map(|(it, before)| {
                [it.start - before, it.end - it.start, it.region as u64, it.calls]
            })
            .collect()
    };
    Ok((lanes.levels.iter().map(flat).collect(), marks))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_calls_join_and_a_long_one_stays_as_it_is() {
        let mut lanes = Lanes { levels: Vec::new(), count: 0, most: 100, grain_ns: 0 };
        let block = |start, length, region| Block {
            start,
            end: start + length,
            region,
            lead_ns: length,
            calls: 1,
        };
        for at in 0..50_000 {
            lanes.add(0, block(10 * at, 2, 1));
            lanes.add(0, block(10 * at + 2, 7, 2));
        }
        let long = block(500_000, 100_000, 3);
        lanes.add(0, long);
        let (last, joined) = lanes.levels[0].split_last().unwrap();
        assert!((50..100).contains(&joined.len()) && joined.iter().all(|it| it.region == 2));
        assert_eq!((joined.iter().map(|it| it.calls).sum::<u64>(), *last), (100_000, long));
    }
}
