//! The messages that the timeline draws. Of too many, it keeps those with the longest waits, and an even
//! spread of the others.

use super::tracks::Numbers;
use crate::trace::messages::{Arrow, Arrows};
use crate::waits::ShownWait;
use anyhow::Result;
use hpc_timer_data::view::style::{grouped, size};
use serde_json::{Value, json};

const MOST_MESSAGES: usize = 10_000;
/// So many are held in memory while their waits are looked for.
const MOST_CANDIDATES: usize = 200_000;

/// Whether the item at this place is among about `kept` of `all`. The multiples of the golden ratio have
/// fractions that spread evenly. Every nth message would miss whole pairs of ranks, since programs send in
/// a fixed order.
fn is_in_spread(at: usize, kept: usize, all: usize) -> bool {
    (at as f64 * 1.618_033_988_749_895).fract() < kept as f64 / all as f64
}

/// The messages that could be drawn, in the order in which they were sent.
pub fn candidates(arrows: &Arrows, tracks: &Numbers) -> Result<Vec<Arrow>> {
    let (mut reader, mut found): (_, Vec<Arrow>) = (arrows.read()?, Vec::new());
    let has_tracks =
        |it: &Arrow| [it.from, it.to].iter().all(|end| tracks.contains_key(&end.place));
    for at in 0..arrows.len() {
        let is_kept: bool = is_in_spread(at, MOST_CANDIDATES, arrows.len());
        found.extend(reader.next_record()?.filter(|it| is_kept && has_tracks(it)));
    }
    Ok(found)
}

/// Each is its sender's track and time, its receiver's track and time, its size, its tag, the nanoseconds
/// that it was waited for, and the track that waited. `waits` is `None` if they are unknown.
pub fn drawn(
    candidates: &[Arrow],
    waits: Option<&[Option<ShownWait>]>,
    tracks: &Numbers,
) -> Vec<Value> {
    let wait = |at: usize| waits?[at].as_ref();
    let waited_ns = |at: usize| wait(at).map_or(0, |it| it.span[1] - it.span[0]);
    let message = |at: usize| {
        let Arrow { from, to, bytes, tag } = candidates[at];
        let [sender, receiver] = [from, to].map(|end| tracks[&end.place]);
        let (waited, waiter) =
            (waits.map(|_| waited_ns(at)), wait(at).and_then(|it| tracks.get(&it.place)));
        json!([
            sender,
            from.nanosecond,
            receiver,
            to.nanosecond,
            size(bytes.into()),
            tag,
            waited,
            waiter
        ])
    };
    chosen(candidates.len(), waited_ns).map(message).collect()
}

fn chosen(all: usize, waited_ns: impl Fn(usize) -> u64) -> impl Iterator<Item = usize> {
    let mut lengths: Vec<u64> = (0..all).map(&waited_ns).collect();
    lengths.sort_unstable_by(|a, b| b.cmp(a));
    let short_ns: u64 = lengths.get(MOST_MESSAGES / 2).copied().unwrap_or(0);
    let long: usize = lengths.partition_point(|&it| it > short_ns);
    (0..all).filter(move |&at| {
        waited_ns(at) > short_ns || is_in_spread(at, MOST_MESSAGES - long, all - long)
    })
}

/// A note, without its full stop, if some are not drawn.
pub fn note(drawn: usize, all: usize) -> Option<String> {
    let [some, whole] = [drawn, all].map(|it| grouped(it as u64));
    (drawn < all).then(|| format!("the timeline has {some} of the {whole} messages"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_waits_are_kept_with_some_messages_of_every_pair() {
        assert_eq!(chosen(MOST_MESSAGES, |at| at as u64 % 3).count(), MOST_MESSAGES);
        // Twenty pairs take turns, and one message in 1,000 is waited for.
        let kept: Vec<usize> = chosen(200_000, |at| u64::from(at % 1000 == 7)).collect();
        assert!(kept.len().abs_diff(MOST_MESSAGES) < 100);
        assert_eq!(kept.iter().filter(|&at| at % 1000 == 7).count(), 200);
        assert!((0..20).all(|pair| kept.iter().filter(|&at| at % 20 == pair).count() > 400));
    }
}
