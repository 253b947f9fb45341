//! Places each region that declares work under a machine's roofs.

use crate::machine::file::{Ceiling, Level, Machine};
use crate::scaling::series::concurrency;
use anyhow::{Context, Result};
use hpc_timer_data::Stats;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::{Grouping, Path};

pub struct Roofs<'a> {
    pub machine: &'a Machine,
    pub peak: Ceiling,
    pub precision: &'static str,
    /// Where the data is, if the user said.
    level: Option<&'a Level>,
}

pub struct Placed<'a> {
    pub region: usize,
    pub label: String,
    pub nanoseconds: u128,
    /// How many threads one call keeps busy.
    pub threads: f64,
    /// The flops per second of one rank.
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
    /// `None` where arithmetic is the bound, or no bytes are declared.
    pub bound: Option<&'a Level>,
    /// The share of the attainable rate.
    pub reached: f64,
    pub is_estimate: bool,
}

impl Placed<'_> {
    pub fn intensity(&self) -> Option<f64> {
        Some(self.flops? / self.bytes?)
    }

    pub fn bound_name(&self) -> &str {
        match self.bound {
            Some(level) => &level.name,
            None if self.bytes.is_some() => "compute",
            None => "unknown",
        }
    }
}

impl<'a> Roofs<'a> {
    pub fn new(machine: &'a Machine, single: bool, level: Option<&str>) -> Result<Self> {
        let find = |name: &str| {
            machine.levels.iter().find(|it| it.name.eq_ignore_ascii_case(name)).with_context(|| {
                let known: String = crate::output::listed(machine.levels.iter().map(|it| &it.name));
                format!("the machine has no level `{name}`, only {known}")
            })
        };
        let (peak, precision) =
            if single { (machine.f32_flops, "f32") } else { (machine.f64_flops, "f64") };
        Ok(Self { machine, peak, precision, level: level.map(find).transpose()? })
    }

    /// Places every region that declares work, longest first.
    pub fn place_all(&self, profile: &IndexedProfile) -> Vec<Placed<'a>> {
        let threads: Vec<f64> = threads_per_call(profile);
        let place = |(region, stats): (usize, Stats)| {
            let paths: &[usize] = &profile.index().paths_of[region];
            let time = |at: usize| profile.data.paths[at].inclusive_ns(Grouping::Region) as f64;
            let thread_ns: f64 = paths.iter().map(|&at| threads[at] * time(at)).sum();
            let threads: f64 = thread_ns / paths.iter().map(|&at| time(at)).sum::<f64>();
            self.place((region, profile.label(region)), &stats, declared(profile, paths), threads)
        };
        let mut placed: Vec<Placed<'a>> = profile
            .flat_stats()
            .into_iter()
            .filter(|it| !profile.data.regions[it.0].is_mpi())
            .filter_map(place)
            .collect();
        placed.sort_by_key(|it| std::cmp::Reverse(it.nanoseconds));
        placed
    }

    fn place(
        &self,
        (region, label): (usize, String),
        stats: &Stats,
        declared: [bool; 2],
        threads: f64,
    ) -> Option<Placed<'a>> {
        let seconds: f64 = stats.inclusive().as_secs_f64();
        let rate = |work: Option<f64>, is_declared: bool| {
            Some(work? / seconds).filter(|it| is_declared && it.is_finite() && *it > 0.0)
        };
        let (flops, bytes) = (rate(stats.flops(), declared[0]), rate(stats.bytes(), declared[1]));
        let of_peak: Option<f64> = flops.map(|flops| flops / self.peak.on(threads));
        let of_level = bytes.and_then(|bytes| {
            // Data that arrives faster than a level can deliver it must be in a nearer one.
            let levels = &self.machine.levels;
            let can_deliver = levels.iter().rfind(|it| it.bytes.on(threads) >= bytes);
            let level: &Level = self.level.or(can_deliver).or(levels.first())?;
            Some((level, bytes / level.bytes.on(threads)))
        });
        let bound = of_level.filter(|(_, share)| Some(*share) > of_peak);
        Some(Placed {
            region,
            label,
            nanoseconds: stats.inclusive().as_nanos(),
            threads,
            flops,
            bytes,
            bound: bound.map(|(level, _)| level),
            reached: bound.map(|(_, share)| share).or(of_peak)?,
            is_estimate: stats.is_estimate() || stats.is_open(),
        })
    }
}

/// Whether these paths declare flops, and bytes, rather than only sum their children's.
fn declared(profile: &IndexedProfile, paths: &[usize]) -> [bool; 2] {
    let all = || paths.iter().flat_map(|&at| profile.data.paths[at].outermost_in(Grouping::Region));
    [0, 1].map(|kind| all().any(|calls| calls.work()[kind].is_some_and(|work| work.declared)))
}

/// For each path, the most threads that one of its calls uses.
fn threads_per_call(profile: &IndexedProfile) -> Vec<f64> {
    let (paths, sharing): (&[Path], Vec<f64>) = (&profile.data.paths, concurrency(&profile.data));
    let mut widest: Vec<f64> = sharing.clone();
    for (at, path) in paths.iter().enumerate().rev() {
        if let Some(parent) = path.parent {
            widest[parent] = widest[parent].max(widest[at]);
        }
    }
    widest.iter().zip(sharing).map(|(widest, sharing)| widest / sharing).collect()
}
