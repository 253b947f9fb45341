//! What goes into an OTF2 archive. The numbers are those of `OTF2_Definitions.h` and `OTF2_Events.h`.

mod mpi;

use super::library::{Archive, Definitions, Events, UNDEFINED};
use crate::export::communicator_name;
use crate::trace::messages::Arrows;
use crate::trace::sorter::Sorted;
use crate::trace::timeline::{FLUSH, JobEvents, Track, region_of};
use anyhow::Result;
use hpc_timer_data::profile::data::Region;
use hpc_timer_data::trace::read::{Communicator, What};
use mpi::{Drawn, Location, ends_by_track};
use std::collections::HashMap;
use std::hash::Hash;

const MPI: u8 = 4;
const UINT64: u8 = 4;
const DOUBLE: u8 = 10;
const MARK_PARAMETER: u32 = 0;

/// Numbers things in the order in which they come, as OTF2 wants its definitions.
struct Numbering<T> {
    items: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Self { items: Vec::new(), numbers: HashMap::new() }
    }

    fn of(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }
}

struct Content<'a> {
    timeline: &'a JobEvents<'a>,
    drawn: Drawn<'a>,
    strings: Numbering<String>,
    /// Each by its name, and whether it is a counter rather than a mark's value.
    metrics: Numbering<(&'a str, bool)>,
    communicators: Numbering<&'a Communicator>,
    /// For each of those, the traces of its ranks, and the rank there of each world rank.
    members: Vec<(Vec<u64>, HashMap<u32, u32>)>,
    /// For each location: the index of its trace, its name, and its number of events.
    locations: Vec<(usize, &'a str, u64)>,
}

pub fn write(archive: Archive<'_>, timeline: &JobEvents<'_>, arrows: &Arrows) -> Result<()> {
    let ends: Sorted<[u64; 4]> = ends_by_track(arrows)?;
    let mut content = Content {
        timeline,
        drawn: Drawn::new(&ends)?,
        strings: Numbering::new(),
        metrics: Numbering::new(),
        communicators: Numbering::new(),
        members: Vec::new(),
        locations: Vec::new(),
    };
    let mut tracks = timeline.tracks().peekable();
    for at in 0..timeline.job.traces.len() {
        // A rank needs a location even if it has recorded nothing.
        while content.locations.last().is_none_or(|it| it.0 != at)
            || tracks.peek().is_some_and(|it| it.place[0] == at)
        {
            let track: Option<Track<'_>> = tracks.next_if(|track| track.place[0] == at);
            let (name, location) =
                (track.as_ref().map_or("main", |it| &it.thread.name), content.locations.len());
            let fill = |events: &Events<'_>| {
                track.map_or(Ok(()), |track| content.write_events(track, events))
            };
            let count: u64 = archive.write_location(location as u64, fill)?;
            content.locations.push((at, name, count));
        }
    }
    archive.close(|definitions| content.write_definitions(definitions))
}

impl<'a> Content<'a> {
    fn write_events(&mut self, mut track: Track<'a>, events: &Events<'_>) -> Result<()> {
        let (regions, trace) = (&self.timeline.regions, track.trace);
        let counters: Vec<u32> =
            trace.counters().map(|(name, _)| self.metrics.of((name, true))).collect();
        let mut open: Vec<usize> = Vec::new();
        let mut location = Location::new(&track, events);
        while let Some((time, what)) = track.next_event()? {
            if let What::Enter { .. } | What::Exit { .. } = what {
                counters
                    .iter()
                    .zip(track.counts())
                    .try_for_each(|(&it, count)| events.metric(time, it, UINT64, count))?;
            }
            match what {
                What::Enter { span, .. } => {
                    open.push(region_of(span));
                    events.enter(time, region_of(span) as u32)?;
                }
                What::Exit { span, .. } => {
                    open.pop();
                    events.leave(time, region_of(span) as u32)?;
                }
                What::Mark { region, value: Some(value) } => {
                    events.metric(
                        time,
                        self.metrics.of((&regions[region].1, false)),
                        DOUBLE,
                        value.to_bits(),
                    )?;
                }
                What::Mark { region, value: None } => {
                    events.parameter(
                        time,
                        MARK_PARAMETER,
                        self.strings.of(regions[region].1.clone()),
                    )?;
                }
                What::Reset => {}
                _ => self.write_mpi(&mut location, time, what, open.last().copied())?,
            }
            location.earlier = time;
        }
        Ok(())
    }

    fn write_definitions(&mut self, out: &Definitions<'_>) -> Result<()> {
        let (job, [first, last]) = (self.timeline.job, self.timeline.job.bounds());
        let start_ns: i128 = job.traces.iter().map(|trace| trace.start_ns()).min().unwrap_or(0);
        out.clock(first, last - first, (start_ns + i128::from(first)) as u64)?;
        (0..).zip(&self.strings.items).try_for_each(|(id, text)| out.string(id, text))?;
        let mut string = |text: &str| -> Result<u32> {
            let (known, id) = (self.strings.items.len() as u32, self.strings.of(text.to_owned()));
            if id == known { out.string(id, text).map(|()| id) } else { Ok(id) }
        };

        for (id, (region, label)) in self.timeline.regions.iter().enumerate() {
            let names: [u32; 3] =
                [string(label)?, string(&region.tagged(&region.name))?, string("")?];
            out.region(
                id as u32,
                names,
                role_and_paradigm(
                    id,
                    region,
                    self.timeline.mpi_calls[id].and_then(|it| it.operation),
                ),
                string(&region.file)?,
                region.line,
            )?;
        }
        out.machine(0, string(&job.traces[0].run.program)?, string("machine")?, UNDEFINED)?;
        let mut hosts: Numbering<&str> = Numbering::new();
        for (at, trace) in job.traces.iter().enumerate() {
            let (known, host) =
                (hosts.items.len() as u32, trace.run.host.as_deref().unwrap_or("unknown"));
            if hosts.of(host) == known {
                out.machine(known + 1, string(host)?, string("node")?, 0)?;
            }
            out.process(at as u32, string(&self.timeline.process_name(at))?, hosts.of(host) + 1)?;
        }
        for (id, &(trace, name, events)) in (0..).zip(&self.locations) {
            out.thread(id, string(name)?, events, trace as u32)?;
        }
        for (id, &(name, is_counter)) in (0..).zip(&self.metrics.items) {
            // A total since the start, read at each event; or a value at one instant, at any time.
            let (mode, kind, occurrence) =
                if is_counter { (0, UINT64, 0) } else { (17, DOUBLE, 2) };
            out.metric_member(id, string(name)?, mode, kind, string("")?)?;
            out.metric(id, occurrence)?;
        }
        out.parameter(MARK_PARAMETER, string("mark")?)?;
        if !self.members.is_empty() {
            const LOCATIONS_OF_RANKS: u8 = 4;
            const RANKS: u8 = 5;
            let first_location = |at: usize| self.locations.partition_point(|it| it.0 < at) as u64;
            out.group(
                0,
                string("")?,
                LOCATIONS_OF_RANKS,
                MPI,
                &Vec::from_iter((0..job.traces.len()).map(first_location)),
            )?;
            for (id, (communicator, (members, _))) in
                (0..).zip(self.communicators.items.iter().zip(&self.members))
            {
                out.group(id + 1, string("")?, RANKS, MPI, members)?;
                out.communicator(id, string(&communicator_name(communicator))?, id + 1)?;
            }
        }
        Ok(())
    }
}

fn role_and_paradigm(id: usize, region: &Region, operation: Option<u8>) -> [u8; 2] {
    const USER: u8 = 1;
    const MEASUREMENT: u8 = 6;
    let [function, code, barrier, other_collective, artificial] = [1, 4, 15, 26, 31];
    match operation {
        _ if id == FLUSH => [artificial, MEASUREMENT],
        Some(0) => [barrier, MPI],
        Some(_) => [other_collective, MPI],
        None if region.is_mpi() => [function, MPI],
        None => [if region.function { function } else { code }, USER],
    }
}
