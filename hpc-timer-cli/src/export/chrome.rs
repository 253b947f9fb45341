//! Chrome's trace-event JSON, for Perfetto and speedscope.
//!
//! Calls are begin and end events. As complete events they would have to be sorted, and a rounded
//! duration could make two overlap.

use crate::output;
use crate::trace::messages::{Arrow, Arrows, End};
use crate::trace::timeline::{JobEvents, Track, region_of};
use anyhow::Result;
use hpc_timer_data::trace::read::{Message, Span, Trace, What};
use serde_json::{Value, json};
use std::io::Write;
use std::path::Path;

/// A time in nanoseconds, which is written as microseconds with three decimals.
struct Stamp(u64);

impl std::fmt::Display for Stamp {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// Numbers processes and threads from 1, since readers take 0 for none.
///
/// Perfetto reads the numbers as Linux gives them: a thread whose `tid` is its `pid` is the main one,
/// and no two threads have one `tid`. The other threads' numbers therefore follow the last `pid`.
struct Ids<'a> {
    traces: &'a [Trace],
    /// For each trace, the `tid` of the first place among its threads.
    first_tids: Vec<usize>,
}

impl<'a> Ids<'a> {
    fn new(traces: &'a [Trace]) -> Self {
        let first_tids = traces.iter().scan(traces.len() + 1, |next, trace| {
            Some(std::mem::replace(next, *next + trace.threads.len()))
        });
        Self { traces, first_tids: first_tids.collect() }
    }

    fn of_main_thread(trace: usize) -> String {
        format!(r#""pid":{0},"tid":{0}"#, trace + 1)
    }

    /// The first place is not always the main thread's, which may have recorded nothing.
    fn of(&self, [trace, thread]: [usize; 2]) -> String {
        match self.traces[trace].threads[thread].number {
            0 => Self::of_main_thread(trace),
            _ => format!(r#""pid":{},"tid":{}"#, trace + 1, self.first_tids[trace] + thread),
        }
    }
}

pub fn export(
    timeline: &JobEvents<'_>,
    arrows: &Arrows,
    notes: &[String],
    file: &Path,
) -> Result<()> {
    let names: Vec<String> =
        timeline.regions.iter().map(|(_, label)| json!(label).to_string()).collect();
    let ids = Ids::new(&timeline.job.traces);
    output::try_write(file, |out| {
        let other: Value = json!({"program": timeline.job.traces[0].run.program, "notes": notes});
        write!(out, r#"{{"displayTimeUnit":"ns","otherData":{other},"traceEvents":["#)?;
        for at in 0..timeline.job.traces.len() {
            write_process(timeline, at, out)?;
        }
        for track in timeline.tracks() {
            write_track(timeline, &ids.of(track.place), track, &names, out)?;
        }
        let mut arrows = arrows.read()?;
        for id in 1_u64.. {
            let Some(Arrow { from, to, bytes, tag }) = arrows.next_record()? else { break };
            for (phase, End { place, nanosecond, .. }) in
                [(r#""s""#, from), (r#""f","bp":"e""#, to)]
            {
                let (ids, stamp) = (ids.of(place), Stamp(nanosecond));
                write!(
                    out,
                    ",\n{{\"ph\":{phase},\"cat\":\"mpi\",\"name\":\"message\",\"id\":{id},{ids},\"ts\":{stamp},"
                )?;
                write!(out, r#""args":{{"bytes":{bytes},"tag":{tag}}}}}"#)?;
            }
        }
        Ok(writeln!(out, "\n]}}")?)
    })
}

fn write_process(timeline: &JobEvents<'_>, at: usize, out: &mut dyn Write) -> Result<()> {
    let (ids, name, comma) =
        (Ids::of_main_thread(at), json!(timeline.process_name(at)), if at == 0 { "" } else { "," });
    write!(
        out,
        "{comma}\n{{\"ph\":\"M\",\"name\":\"process_name\",{ids},\"args\":{{\"name\":{name}}}}}"
    )?;
    write!(
        out,
        ",\n{{\"ph\":\"M\",\"name\":\"process_sort_index\",{ids},\"args\":{{\"sort_index\":{at}}}}}"
    )?;
    let (trace, [first, last]) = (&timeline.job.traces[at], timeline.job.bounds());
    for (name, job_ns) in
        trace.pauses().flat_map(|pause| ["pause", "resume"].into_iter().zip(pause))
    {
        let stamp = Stamp(timeline.job.on_axis(at, job_ns));
        if (first..=last).contains(&stamp.0) {
            write!(
                out,
                ",\n{{\"ph\":\"i\",\"s\":\"p\",\"cat\":\"timer\",\"name\":\"{name}\",{ids},\"ts\":{stamp}}}"
            )?;
        }
    }
    Ok(())
}

fn write_track(
    timeline: &JobEvents<'_>,
    ids: &str,
    mut track: Track<'_>,
    names: &[String],
    out: &mut dyn Write,
) -> Result<()> {
    let thread: &str = &track.thread.name;
    write!(
        out,
        ",\n{{\"ph\":\"M\",\"name\":\"thread_name\",{ids},\"args\":{{\"name\":{}}}}}",
        json!(thread)
    )?;
    // A counter's track belongs to the process, so its name tells the thread.
    let track_name = |(name, _): (&str, usize)| (json!(format!("{name} ({thread})")), None);
    let mut counters: Vec<(Value, Option<u64>)> = track.trace.counters().map(track_name).collect();
    let mut has_ended: bool = false;
    while let Some((nanosecond, what)) = track.next_event()? {
        let mut event = |phase: &str, category: &str, name: &dyn std::fmt::Display, rest: &str| {
            let stamp = Stamp(nanosecond);
            write!(
                out,
                ",\n{{\"ph\":\"{phase}\",\"cat\":\"{category}\",\"name\":{name},{ids},\"ts\":{stamp}{rest}}}"
            )
        };
        let category = |span: Span| match span {
            Span::Flush => "timer",
            Span::Call { region, .. } if timeline.regions[region].0.is_mpi() => "mpi",
            Span::Call { .. } => "region",
        };
        match what {
            What::Enter { span, .. } => event("B", category(span), &names[region_of(span)], "")?,
            // speedscope wants an end's arguments to be its beginning's, so instants carry them.
            What::Exit { span, is_cut } => {
                if is_cut && !std::mem::replace(&mut has_ended, true) {
                    event("i", "timer", &r#""still open""#, r#","s":"t""#)?;
                }
                event("E", category(span), &names[region_of(span)], "")?;
            }
            What::Mark { region, value: Some(value) } if value.is_finite() => {
                event(
                    "C",
                    "mark",
                    &names[region],
                    &format!(r#","args":{{"value":{}}}"#, json!(value)),
                )?;
            }
            What::Mark { region, value } => {
                let value =
                    value.map(|it| format!(r#","args":{{"value":"{it}"}}"#)).unwrap_or_default();
                event("i", "mark", &names[region], &format!(r#","s":"t"{value}"#))?;
            }
            What::Reset => event("i", "timer", &r#""reset""#, r#","s":"t""#)?,
            What::Collective { communicator, root, bytes, .. } => {
                let communicator: String =
                    super::communicator_name(&track.trace.communicators[communicator]);
                let arguments: Value =
                    json!({"communicator": communicator, "root": root, "bytes": bytes});
                event("i", "mpi", &r#""collective""#, &format!(r#","s":"t","args":{arguments}"#))?;
            }
            What::ReceiveRequest { .. }
            | What::RequestEnd { .. }
            | What::CollectiveEnd { .. }
            | What::Probe(_) => {}
            // The mark that follows shows it.
            What::Measured { .. } => {}
            What::Send(Message { is_timed: false, .. })
            | What::Receive(Message { is_timed: false, .. }) => {}
            What::Send(Message { peer, tag, communicator, bytes, .. })
            | What::Receive(Message { peer, tag, communicator, bytes, .. }) => {
                let communicator: String =
                    super::communicator_name(&track.trace.communicators[communicator]);
                let arguments: Value =
                    json!({"peer": peer, "tag": tag, "communicator": communicator, "bytes": bytes});
                let name: &str =
                    if let What::Send(_) = what { r#""send""# } else { r#""receive""# };
                event("i", "mpi", &name, &format!(r#","s":"t","args":{arguments}"#))?;
            }
        }
        for ((name, written), count) in counters.iter_mut().zip(track.counts()) {
            if written.replace(count) != Some(count) {
                event("C", "counter", name, &format!(r#","args":{{"value":{count}}}"#))?;
            }
        }
    }
    Ok(())
}
