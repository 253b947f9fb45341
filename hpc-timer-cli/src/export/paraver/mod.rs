//! Paraver's three files: the records, sorted by time, in `.prv`; their legend in `.pcf`; and the
//! names of the rows in `.row`.

mod states;

use super::unquoted;
use crate::output;
use crate::trace::messages::{Arrow, Arrows, End};
use crate::trace::timeline::{JobEvents, Track, region_of};
use anyhow::{Result, ensure};
use hpc_timer_data::trace::read::What;
use states::{Burst, Bursts, State};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

// The types of events. A region's value is its number plus one, and 0 ends it.
const ORIGIN: usize = 70_000_000;
const REGION: usize = 70_000_001;
const MARK: usize = 70_000_002;
const FIRST_VALUE: usize = 71_000_000;
const FIRST_COUNTER: usize = 72_000_000;

struct Legend<'a> {
    timeline: &'a JobEvents<'a>,
    counters: Vec<&'a str>,
    /// For each mark with values, the power of ten that makes them integers, as Paraver needs.
    powers: BTreeMap<usize, i32>,
    /// For each trace, how many threads the earlier ones have; and last, how many all have.
    rows_before: Vec<usize>,
}

pub fn export(timeline: &JobEvents<'_>, arrows: &Arrows, file: &Path) -> Result<()> {
    ensure!(
        !output::is_stdout(file),
        "a Paraver trace is three files: give a name, such as run.prv"
    );
    let traces = &timeline.job.traces;
    let mut counters: Vec<&str> =
        traces.iter().flat_map(|it| it.counters().map(|it| it.0)).collect();
    counters.sort();
    counters.dedup();
    let mut rows_before: Vec<usize> = vec![0];
    for (at, trace) in traces.iter().enumerate() {
        rows_before.push(rows_before[at] + trace.threads.len().max(1));
    }
    let legend = Legend { timeline, counters, powers: powers(timeline)?, rows_before };

    let named = |extension: &str| -> PathBuf {
        let is_prv: bool = file.extension().is_some_and(|it| it == "prv");
        let mut name =
            if is_prv { file.with_extension("") } else { file.to_owned() }.into_os_string();
        name.push(extension);
        name.into()
    };
    output::try_write(&named(".prv"), |out| legend.write_records(arrows, out))?;
    output::write(&named(".pcf"), |out| legend.write_types(out))?;
    output::write(&named(".row"), |out| legend.write_rows(out))
}

fn powers(timeline: &JobEvents<'_>) -> Result<BTreeMap<usize, i32>> {
    let mut found: BTreeMap<usize, (f64, bool)> = BTreeMap::new();
    for mut track in timeline.tracks() {
        while let Some((_, what)) = track.next_event()? {
            if let What::Mark { region, value: Some(value) } = what {
                let (largest, are_whole) = found.entry(region).or_insert((0.0, true));
                if value.is_finite() {
                    (*largest, *are_whole) =
                        (largest.max(value.abs()), *are_whole && value.fract() == 0.0);
                }
            }
        }
    }
    timeline.start_again();
    let power = |(largest, are_whole): (f64, bool)| match are_whole && largest < 1e18 {
        true => 0,
        false => (15 - largest.log10().ceil() as i32).min(300),
    };
    Ok(found.into_iter().map(|(region, range)| (region, power(range))).collect())
}

/// `dd/mm/yyyy at hh:mm`, in UTC.
fn date(unix_seconds: u64) -> String {
    let is_leap = |year: u64| {
        year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400))
    };
    let lengths =
        |year: u64| [31, 28 + u64::from(is_leap(year)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let months = (1970..10_000).flat_map(|year| (1..).zip(lengths(year)).map(move |it| (year, it)));
    let (mut day, minutes) = (unix_seconds / 86_400, unix_seconds / 60);
    for (year, (month, length)) in months {
        if day < length {
            return format!(
                "{:02}/{month:02}/{year} at {:02}:{:02}",
                day + 1,
                minutes / 60 % 24,
                minutes % 60
            );
        }
        day -= length;
    }
    date(0)
}

/// The two kinds of record that a thread gives. At one time, the states come first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Record {
    State,
    Event,
}

/// A track, with its next event and its next state.
struct Source<'a> {
    track: Track<'a>,
    object: String,
    next: Option<What>,
    bursts: Bursts<'a>,
    next_burst: Option<Burst>,
    /// Each counter's type, and its total at the last record.
    counters: Vec<(usize, Option<u64>)>,
}

impl<'a> Legend<'a> {
    /// `cpu:application:task:thread`. Each thread has a processor of its own.
    fn object(&self, [trace, thread]: [usize; 2]) -> String {
        format!("{}:1:{}:{}", self.rows_before[trace] + thread + 1, trace + 1, thread + 1)
    }

    fn write_records(&self, arrows: &Arrows, out: &mut dyn Write) -> Result<()> {
        let (traces, [first, last]) = (&self.timeline.job.traces, self.timeline.job.bounds());
        let tasks: Vec<String> =
            traces.iter().map(|it| format!("{}:1", it.threads.len().max(1))).collect();
        let (date, rows, count) =
            (date(traces[0].run.start_unix_s), self.rows_before[traces.len()], tasks.len());
        writeln!(out, "#Paraver ({date}):{last}_ns:1({rows}):1:{count}({}),1", tasks.join(","))?;
        writeln!(
            out,
            "c:1:1:{count}{}",
            (1..=count).map(|task| format!(":{task}")).collect::<String>()
        )?;

        // `ptd comptar` sizes its bins by the first event's time, and overruns them unless that is round.
        writeln!(out, "2:{}:0:{ORIGIN}:1", self.object([0, 0]))?;

        let states: Vec<Vec<State>> = traces
            .iter()
            .map(|trace| {
                trace.regions().iter().map(|it| State::of_call(trace.mpi_call(it))).collect()
            })
            .collect();
        let mut sources: Vec<Source<'_>> = Vec::new();
        let mut due: BinaryHeap<Reverse<(u64, Record, usize)>> = BinaryHeap::new();
        for track in self.timeline.tracks() {
            let kind = |(name, _): (&str, usize)| {
                (FIRST_COUNTER + self.counters.partition_point(|it| *it < name), None)
            };
            let (object, counters) =
                (self.object(track.place), track.trace.counters().map(kind).collect());
            let [trace, _] = track.place;
            let bursts = Bursts::new(self.timeline.job, trace, track.thread, &states[trace]);
            due.extend(
                [Record::State, Record::Event].map(|it| Reverse((first, it, sources.len()))),
            );
            sources.push(Source { track, object, next: None, bursts, next_burst: None, counters });
        }
        let mut arrows = arrows.read()?;
        while let Some(Reverse((nanosecond, record, at))) = due.pop() {
            while let Some(arrow) = arrows.next_if(|it| it.from.nanosecond < nanosecond)? {
                self.write_arrow(&arrow, out)?;
            }
            let source: &mut Source<'_> = &mut sources[at];
            let next: Option<u64> = match record {
                Record::State => {
                    if let Some(Burst { begin, end, state }) = source.next_burst {
                        writeln!(out, "1:{}:{begin}:{end}:{}", source.object, state as u8)?;
                    }
                    source.next_burst = source.bursts.next_burst()?;
                    source.next_burst.as_ref().map(|it| it.begin)
                }
                Record::Event => {
                    self.write_event(source, nanosecond, out)?;
                    let event: Option<(u64, What)> = source.track.next_event()?;
                    source.next = event.map(|it| it.1);
                    event.map(|it| it.0.max(first).min(last))
                }
            };
            due.extend(next.map(|next| Reverse((next, record, at))));
        }
        while let Some(arrow) = arrows.next_record()? {
            self.write_arrow(&arrow, out)?;
        }
        Ok(())
    }

    fn write_arrow(&self, arrow: &Arrow, out: &mut dyn Write) -> io::Result<()> {
        let end = |it: &End| format!("{}:{1}:{1}", self.object(it.place), it.nanosecond);
        writeln!(out, "3:{}:{}:{}:{}", end(&arrow.from), end(&arrow.to), arrow.bytes, arrow.tag)
    }

    fn write_event(
        &self,
        source: &mut Source<'_>,
        nanosecond: u64,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (kind, value): (usize, i64) = match source.next {
            Some(What::Enter { span, .. }) => (REGION, region_of(span) as i64 + 1),
            Some(What::Exit { .. }) => (REGION, 0),
            Some(What::Mark { region, value: Some(value) }) if value.is_finite() => {
                (FIRST_VALUE + region, (value * 10_f64.powi(self.powers[&region])).round() as i64)
            }
            Some(What::Mark { region, .. }) => (MARK, region as i64 + 1),
            _ => return Ok(()),
        };
        write!(out, "2:{}:{nanosecond}:{kind}:{value}", source.object)?;
        // As in Extrae's traces, a counter's value is its rise since the thread's last record.
        for ((kind, written), count) in source.counters.iter_mut().zip(source.track.counts()) {
            write!(out, ":{kind}:{}", count.wrapping_sub(written.replace(count).unwrap_or(count)))?;
        }
        writeln!(out)
    }

    fn write_types(&self, out: &mut dyn Write) -> io::Result<()> {
        let name = |region: usize| plain(&self.timeline.regions[region].1);
        write!(out, "DEFAULT_OPTIONS\n\nLEVEL THREAD\nUNITS NANOSEC\nLOOK_BACK 100\nSPEED 1\n")?;
        write!(out, "FLAG_ICONS ENABLED\nNUM_OF_STATE_COLORS 1000\nYMAX_SCALE 37\n\n\n")?;
        write!(out, "DEFAULT_SEMANTIC\n\nTHREAD_FUNC State As Is\n\n\n")?;
        states::write_legend(out)?;
        write!(out, "EVENT_TYPE\n0 {ORIGIN} First probe of the job\n\n\n")?;
        for (kind, title) in [(REGION, "Region"), (MARK, "Mark")] {
            write!(out, "EVENT_TYPE\n0 {kind} {title}\nVALUES\n0 End\n")?;
            (0..self.timeline.regions.len())
                .try_for_each(|it| writeln!(out, "{} {}", it + 1, name(it)))?;
            write!(out, "\n\n")?;
        }
        for (&region, &power) in &self.powers {
            let unit: String =
                if power == 0 { String::new() } else { format!(" (in units of 1e{})", -power) };
            write!(out, "EVENT_TYPE\n0 {} {}{unit}\n\n\n", FIRST_VALUE + region, name(region))?;
        }
        for (at, counter) in self.counters.iter().enumerate() {
            write!(out, "EVENT_TYPE\n7 {} {}\n\n\n", FIRST_COUNTER + at, plain(counter))?;
        }
        Ok(())
    }

    fn write_rows(&self, out: &mut dyn Write) -> io::Result<()> {
        let traces = &self.timeline.job.traces;
        let tasks: Vec<String> =
            (0..traces.len()).map(|at| plain(&self.timeline.process_name(at))).collect();
        let threads = traces.iter().zip(&tasks).flat_map(|(trace, task)| {
            let unseen: Option<String> = trace.threads.is_empty().then(|| task.clone());
            trace
                .threads
                .iter()
                .map(move |thread| format!("{task} {}", plain(&thread.name)))
                .chain(unseen)
        });
        let threads: Vec<String> = threads.collect();
        let node: Vec<String> = vec![plain(&traces[0].run.program)];
        let level = |(level, names): (&str, &Vec<String>)| {
            format!("LEVEL {level} SIZE {}\n{}\n", names.len(), names.join("\n"))
        };
        let levels = [("CPU", &threads), ("NODE", &node), ("TASK", &tasks), ("THREAD", &threads)];
        out.write_all(levels.map(level).join("\n").as_bytes())
    }
}

fn plain(text: &str) -> String {
    unquoted(text, |_, _, _| false)
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_know_their_leap_years() {
        assert_eq!(
            [0, 951_827_696].map(super::date),
            ["01/01/1970 at 00:00", "29/02/2000 at 12:34"]
        );
    }
}
