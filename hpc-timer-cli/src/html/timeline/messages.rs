//! The messages that the timeline draws.

use super::tracks::Numbers;
use crate::trace::messages::{Arrow, Arrows};
use anyhow::Result;
use hpc_timer_data::view::style::{grouped, size};
use serde_json::{Value, json};

const MOST_MESSAGES: usize = 10_000;
/// The multiples of this have fractions that spread evenly. Every nth message would miss whole pairs of
/// ranks, since programs send in a fixed order.
const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;

/// Each is its sender's track and time, its receiver's track and time, its size, its tag and its wait.
pub fn read(arrows: &Arrows, tracks: &Numbers, notes: &mut Vec<String>) -> Result<Value> {
    let share: f64 = MOST_MESSAGES as f64 / arrows.len() as f64;
    let (mut reader, mut messages): (_, Vec<Value>) = (arrows.read()?, Vec::new());
    for at in 0..arrows.len() {
        let is_chosen: bool = (at as f64 * GOLDEN_RATIO).fract() < share;
        if let Some(Arrow { from, to, bytes, tag }) = reader.next_record()?.filter(|_| is_chosen)
            && let Some((sender, receiver)) = tracks.get(&from.place).zip(tracks.get(&to.place))
        {
            let size: String = size(bytes.into());
            messages.push(json!([
                sender,
                from.nanosecond,
                receiver,
                to.nanosecond,
                size,
                tag,
                null
            ]));
        }
    }
    if messages.len() < arrows.len() {
        let [some, all] = [messages.len(), arrows.len()].map(|it| grouped(it as u64));
        notes.push(format!("the timeline has {some} of the {all} messages"));
    }
    Ok(messages.into())
}
