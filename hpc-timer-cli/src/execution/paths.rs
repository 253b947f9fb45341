//! One numbering of call paths for all ranks, with paths for the time that is in no region.

use crate::trace::Job;
use crate::trace::timeline::JobEvents;
use hpc_timer_data::aggregate::PathId;
use hpc_timer_data::profile::data::Region;
use hpc_timer_data::profile::names::Names;
use hpc_timer_data::trace::mpi::{MpiCall, MpiKind};
use hpc_timer_data::view::style::Style;
use std::collections::HashMap;

/// The lead thread is in no region.
pub const UNTIMED: u32 = 0;
/// Any other thread is in no region.
pub const IDLE: u32 = 1;
/// Another rank has left `MPI_Init`, or in an older trace has reached its first probe, and this one has not.
pub const INIT: u32 = 2;
/// This rank has reached `MPI_Finalize`, and another has not.
pub const FINALIZE: u32 = 3;
pub const FLUSH: u32 = 4;
pub const PAUSED: u32 = 5;

const OUTSIDE_REGIONS: [&str; 6] =
    ["(untimed)", "(idle)", "(start-up)", "(MPI_Finalize)", "(trace flush)", "(paused)"];

struct Path {
    /// It has a lower number than its child.
    parent: Option<u32>,
    /// A place in `Paths::labels`.
    region: usize,
    call: Option<MpiCall>,
}

pub struct Paths {
    all: Vec<Path>,
    labels: Vec<String>,
    /// The regions of all ranks, numbered as in `JobEvents`.
    regions: Vec<Region>,
    /// For each trace, the number here of each of its own paths.
    numbers: Vec<Vec<u32>>,
}

impl Paths {
    pub fn new(job: &Job) -> Self {
        let events = JobEvents::new(job, "naming");
        let first: usize = OUTSIDE_REGIONS.len();
        let mut all: Vec<Path> =
            (0..first).map(|region| Path { parent: None, region, call: None }).collect();
        let mut known: HashMap<(Option<u32>, usize), u32> = HashMap::new();
        let mut numbers: Vec<Vec<u32>> = Vec::new();
        for (at, trace) in job.traces.iter().enumerate() {
            let mut own: Vec<u32> = Vec::new();
            for entry in &trace.symbols().paths {
                let parent: Option<u32> = entry.parent.place().and_then(|it| own.get(it).copied());
                let region: usize = events.region_number(at, entry.region.0 as usize);
                own.push(*known.entry((parent, region)).or_insert_with(|| {
                    all.push(Path {
                        parent,
                        region: first + region,
                        call: events.mpi_calls[region],
                    });
                    all.len() as u32 - 1
                }));
            }
            numbers.push(own);
        }
        let of_regions = events.regions.iter().map(|(_, label)| label.clone());
        let labels = OUTSIDE_REGIONS.map(String::from).into_iter().chain(of_regions).collect();
        let regions = events.regions.iter().map(|(region, _)| region.clone()).collect();
        Self { all, labels, regions, numbers }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// The number of one of a trace's own paths. `None` for a root.
    pub fn number(&self, trace: usize, path: PathId) -> Option<u32> {
        self.numbers[trace].get(path.place()?).copied()
    }

    pub fn parent(&self, path: u32) -> Option<u32> {
        self.all[path as usize].parent
    }

    /// What the path's last region does, if it is an MPI call.
    pub fn call(&self, path: u32) -> Option<MpiCall> {
        self.all[path as usize].call
    }

    /// Whether time in this path is the program's own work, or the timer's on its behalf.
    pub fn is_work(&self, path: u32) -> bool {
        ![IDLE, INIT, FINALIZE].contains(&path) && self.call(path).is_none()
    }

    /// The place of the path's last region in `JobEvents::regions`. `None` for time that is in no region.
    pub fn region_number(&self, path: u32) -> Option<usize> {
        self.all[path as usize].region.checked_sub(OUTSIDE_REGIONS.len())
    }

    /// Whether the path is a test or a probe that returns at once, with which a program can wait in a loop.
    pub fn is_poll(&self, path: u32) -> bool {
        self.call(path).is_some_and(|it| {
            !it.is_blocking && matches!(it.kind, MpiKind::Completion | MpiKind::Probe)
        })
    }

    /// The short name of the path's last region.
    pub fn region(&self, path: u32) -> &str {
        &self.labels[self.all[path as usize].region]
    }

    /// For each path, whether its last region has this name, in any form. A name without a tag means all
    /// its tags.
    pub fn are_named(&self, query: &str) -> Vec<bool> {
        let names = Names::new(self.regions.iter());
        let meant: Option<(&str, Option<&str>)> = names.look_up(query);
        let is_named = |path: u32| match meant.zip(self.region_number(path)) {
            Some(((name, tag), region)) => {
                let own: (&str, Option<&str>) = self.regions[region].identity();
                own.0 == name && (tag.is_none() || own.1 == tag)
            }
            None => self.region(path).trim() == query,
        };
        (0..self.count() as u32).map(is_named).collect()
    }

    /// The names of the path's regions, outermost first.
    pub fn regions(&self, path: u32) -> Vec<&str> {
        let outwards = std::iter::successors(Some(path), |&it| self.parent(it));
        let mut names: Vec<&str> = outwards.map(|it| self.region(it)).collect();
        names.reverse();
        names
    }

    /// The path as a table shows it, with the users' text escaped.
    pub fn shown(&self, path: u32, style: Style) -> String {
        let names: Vec<String> =
            self.regions(path).into_iter().map(|it| style.escape(it)).collect();
        names.join(style.pick(" › ", " > "))
    }
}
