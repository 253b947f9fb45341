//! The wait states, their causes and the critical path, as `hpc-timer waits` finds them.

use super::tracks::Numbers;
use crate::html::escape::text;
use crate::trace::Job;
use crate::trace::messages::Arrow;
use crate::waits::{Overlay, ShownCause, ShownStretch, ShownWait};
use hpc_timer_data::view::style::{Style, size};
use serde_json::{Value, json};

/// The most waits that are drawn, and the most stretches of the critical path.
const MOST_DRAWN: usize = 10_000;
/// The search holds the whole run in memory, which takes about 1 GB for a trace of this size.
const LARGEST_TRACE_BYTES: u64 = 150_000_000;

/// `None` for a run with one thread, and for one that cannot be searched. It then adds the reason to `notes`.
pub fn find(job: &Job, arrows: &[Arrow], notes: &mut Vec<String>) -> Option<Overlay> {
    if job.traces.iter().map(|trace| trace.threads.len()).sum::<usize>() < 2 {
        return None;
    }
    let bytes: u64 =
        job.traces.iter().filter_map(|it| it.path.metadata().ok()).map(|it| it.len()).sum();
    let found: Result<Overlay, String> = match bytes {
        ..=LARGEST_TRACE_BYTES => {
            Overlay::of(job, arrows, MOST_DRAWN).map_err(|it| format!("{it:#}"))
        }
        _ => Err(format!(
            "the trace is over {}; `hpc-timer waits` lists them",
            size(LARGEST_TRACE_BYTES.into())
        )),
    };
    found
        .map_err(|cause| notes.push(format!("waits and the critical path are not drawn: {cause}")))
        .ok()
}

/// `in_profile` has the profile's number for each of the timeline's regions.
pub fn json(job: &Job, overlay: &Overlay, tracks: &Numbers, in_profile: &[Option<usize>]) -> Value {
    let scope: &str = if job.is_windowed() { "In the whole run, " } else { "" };
    let time = |nanoseconds: u64| Style::default().time(nanoseconds.into());
    let caused = |it: &ShownCause| it.direct_ns.saturating_add(it.knock_on_ns);
    let most_ns: u64 = overlay.causes.iter().map(caused).fold(1, u64::max);
    let cause = |it: &ShownCause| {
        json!({
            "name": text(&it.path.join(" › ")),
            "region": it.region.and_then(|region| in_profile[region]),
            "rank": it.rank,
            "width": (100.0 * caused(it) as f64 / most_ns as f64).round(),
            "times": ([caused(it), it.direct_ns, it.knock_on_ns].map(time)),
        })
    };
    let mut waits: Vec<&ShownWait> = overlay.waits.iter().collect();
    waits.sort_by_key(|it| it.span);
    let state = |it: &ShownWait| {
        let (track, late) = (tracks.get(&it.place)?, tracks.get(&it.waited_for));
        Some(json!([track, it.span[0], it.span[1], it.pattern, late, it.cause]))
    };
    let stretch = |it: &ShownStretch| Some(json!([tracks.get(&it.place)?, it.span[0], it.span[1]]));
    json!({
        "headline": format!("{scope}{}.", text(&overlay.headline)),
        "patterns": overlay.patterns.iter().map(|&(name, it)| format!("{name} {}", time(it))).collect::<Value>(),
        "causes": overlay.causes.iter().map(cause).collect::<Value>(),
        "states": waits.into_iter().filter_map(state).collect::<Value>(),
        "critical": overlay.critical_path.iter().filter_map(stretch).collect::<Value>(),
        "notes": overlay.notes.iter().map(|it| text(it) + ".").collect::<Value>(),
    })
}
