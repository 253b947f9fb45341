//! What a pilot run says of the program without probes, and of what each probe would add to it.
//!
//! Probes can make a pilot hundreds of times slower, so its time less its overhead is only noise.
//! Its call counts are exact, though. So time is taken for the program's own only where probes
//! cannot explain it, and the result is a lower bound.

use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::{
    Calls, Data, Grouping, Path, Probe, Run, Section, ThreadShare,
};

/// What a probe costs if the profile does not say, as on a slow machine.
const USUAL_PROBE_NS: f64 = 60.0;
/// The default clock costs about this many times the `fast` one.
const FENCED_OVER_FAST: f64 = 2.0;
/// A probe with a tag costs about this many times a plain one.
const TAGGED_OVER_PLAIN: f64 = 1.5;
/// If a path's calls are this far apart, its figures have left the nearest caches by each call, which also often
/// begins a new slice of its history. Each then costs so much more, as profiled in the benchmark's `arrays`.
const COLD_AFTER_NS: f64 = 20e3;
const COLD_NS: f64 = 300.0;
/// In a real program, a probe usually costs this many times what was calibrated.
const REAL_OVER_CALIBRATED: f64 = 1.5;
/// It may cost this many times.
const DOUBT: f64 = 2.5;
/// What a call may lose, beyond its probe, by being neither inlined nor overlapped with the next.
const LOST_INLINING_NS: f64 = 10.0;
/// The least work that a call to an innermost region stands for, once all is inlined.
const LEAST_LEAF_NS: f64 = 0.15;
/// The same for a recursive call, which cannot be inlined away.
const LEAST_RECURSIVE_NS: f64 = 1.0;
/// Time outside all regions includes the start of the process, and the timer's own.
const START_UP_NS: f64 = 5e6;
/// It also includes the taking of the profile, which costs up to this much for each path.
const SNAPSHOT_NS: f64 = 5e4;
/// No call is taken to be longer than this share of its path's calls are. The others may have been
/// interrupted.
const USUAL_CALLS: f64 = 0.9;
/// A call with more self time than this may have spent it waiting for another thread.
const MAY_WAIT_NS: f64 = 1e3;
/// A pilot whose threads had a core for less than this share of their time was asleep, not crowded.
const LEAST_RUNNING_SHARE: f64 = 1.0 / 16.0;

/// The two kinds of thread, as indexes. The workers' figures are sums over all of them.
const MAIN: usize = 0;
const WORKERS: usize = 1;

/// What one call path weighs in the program's elapsed time.
#[derive(Clone, Copy, Default)]
pub struct PathWeight {
    /// What its probes would add, with every call timed on the default clock.
    pub probes_ns: f64,
    /// The least that it takes without probes, with the paths below it.
    pub work_ns: f64,
}

pub struct Pilot {
    /// The least that the program takes without probes.
    pub work_ns: f64,
    /// In the order of the profile's paths.
    pub paths: Vec<PathWeight>,
}

/// One path's self time on one kind of thread.
#[derive(Clone, Copy, Default)]
struct SelfTime {
    calls: f64,
    measured_ns: f64,
    /// The most that its own probes and its children's may have added.
    inflation_ns: f64,
    /// The least that its calls can take, whatever was measured.
    floor_ns: f64,
}

impl SelfTime {
    /// This is negative where the probes cost less than was feared.
    fn unexplained_ns(&self) -> f64 {
        self.measured_ns - self.inflation_ns
    }

    fn may_wait(&self) -> bool {
        self.measured_ns > MAY_WAIT_NS * self.calls && self.unexplained_ns() > 0.0
    }
}

impl Pilot {
    pub fn new(profile: &IndexedProfile) -> Self {
        let data: &Data = &profile.data;
        // Workers share the elapsed time, as far as they really ran side by side.
        let width: f64 = (processor_ns(&data.run) / data.run.wall_ns.max(1) as f64).max(1.0);
        let elapsed = |kinds: [f64; 2]| kinds[MAIN] + kinds[WORKERS] / width;
        let mut times: Vec<[SelfTime; 2]> = self_times(data);
        let with_waiting: Vec<f64> = times.iter().map(|time| time[MAIN].measured_ns).collect();
        take_out_waiting(data, &mut times, width);
        let waited = |(before, after): (&f64, &[SelfTime; 2])| before - after[MAIN].measured_ns;
        let waited_ns: Vec<f64> = with_waiting.iter().zip(&times).map(waited).collect();
        set_floors(profile, &mut times);

        // The main thread may have worked beside the others, so their times cannot be added.
        let total = |kind: usize| sure_work_ns(times.iter().map(|time| time[kind]).collect());
        let work_ns: f64 = total(MAIN).max(total(WORKERS) / width).max(1.0);

        let weigh = |(path, time): (&Path, &[SelfTime; 2])| {
            let calls: f64 = elapsed(time.map(|it| it.calls));
            let cold_ns: f64 = if work_ns > calls * COLD_AFTER_NS { COLD_NS } else { 0.0 };
            PathWeight {
                probes_ns: calls * (probe_ns(data, path) + cold_ns),
                work_ns: elapsed(time.map(|it| it.unexplained_ns().max(it.floor_ns))),
            }
        };
        let mut paths: Vec<PathWeight> = data.paths.iter().zip(&times).map(weigh).collect();
        credit_launchers(data, &mut paths, &waited_ns);
        for (at, path) in data.paths.iter().enumerate().rev() {
            if let Some(parent) = path.parent {
                paths[parent].work_ns += paths[at].work_ns;
            }
        }
        Self { work_ns, paths }
    }
}

/// Adds up the time that is surely the program's own.
///
/// Among thousands of paths, some were interrupted, and seem to hold work. So paths are not picked
/// by what they measured. They are taken in order, those with the fewest probes first, each with
/// its gain or its loss, up to where the sum is highest.
fn sure_work_ns(mut times: Vec<SelfTime>) -> f64 {
    times.sort_by(|a, b| a.inflation_ns.total_cmp(&b.inflation_ns));
    let (mut sum_ns, mut best_ns): (f64, f64) = (0.0, 0.0);
    for time in &times {
        sum_ns += time.unexplained_ns();
        best_ns = best_ns.max(sum_ns);
    }
    best_ns.max(times.iter().map(|time| time.floor_ns).sum())
}

fn processor_ns(run: &Run) -> f64 {
    match (run.user_ns, run.system_ns) {
        (Some(user_ns), Some(system_ns)) => user_ns as f64 + system_ns as f64,
        _ => run.wall_ns as f64,
    }
}

/// The calibrated cost of a plain probe: the part inside its region, and the part outside.
fn calibrated_ns(run: &Run) -> [f64; 2] {
    let parts = |probe: Probe| [probe.inside_ps, probe.outside_ps].map(|it| it as f64 / 1e3);
    run.probe.map(parts).filter(|it| it[0] + it[1] > 0.0).unwrap_or([USUAL_PROBE_NS / 2.0; 2])
}

/// How many times a plain probe this path's costs. Under a budget, its overhead does not tell.
fn dearness(data: &Data, path: &Path) -> f64 {
    let plain_ns: f64 = calibrated_ns(&data.run).iter().sum();
    let charged: f64 = path.overhead.probes_ns as f64 / path.calls().max(1) as f64 / plain_ns;
    charged.max(if data.regions[path.region].tag.is_some() { TAGGED_OVER_PLAIN } else { 1.0 })
}

/// What one call's probe would cost with no budget, on the default clock.
fn probe_ns(data: &Data, path: &Path) -> f64 {
    let clock: f64 = if data.run.clock.ends_with("fast") { FENCED_OVER_FAST } else { 1.0 };
    let plain_ns: f64 = calibrated_ns(&data.run).iter().sum::<f64>() * clock;
    plain_ns * dearness(data, path) * REAL_OVER_CALIBRATED + LOST_INLINING_NS
}

/// On a busy machine, all times are stretched by that in which their threads had no core. This is
/// the share that remains. Only for a lone main thread can that wait be told from sleep.
fn running_share(data: &Data) -> f64 {
    let wall_ns: f64 = data.run.wall_ns.max(1) as f64;
    let threads_ns: f64 = data.paths.iter().map(|path| path.exclusive_ns as f64).sum();
    let is_alone: bool = data.threads.iter().all(|thread| thread.number == Some(0));
    let share: f64 = match data.run.queued_ns.filter(|_| is_alone) {
        Some(queued_ns) => 1.0 - queued_ns as f64 / wall_ns,
        None => processor_ns(&data.run) / threads_ns.max(wall_ns),
    };
    share.clamp(LEAST_RUNNING_SHARE, 1.0)
}

/// The most that the path's calls took together, had none been unusually long.
fn usual_ns(path: &Path) -> f64 {
    let of_set = |calls: &Calls| -> Option<f64> {
        let durations = calls.durations.as_ref().filter(|_| calls.open == 0)?;
        let mut shorter: f64 = 0.0;
        let (usual_ns, _) = durations.histogram.iter().find(|&&(_, count)| {
            shorter += count as f64;
            shorter >= USUAL_CALLS * durations.count as f64
        })?;
        Some(*usual_ns as f64 * calls.count as f64)
    };
    path.outermost_in(Grouping::Path).map(|it| of_set(it).unwrap_or(it.inclusive_ns as f64)).sum()
}

/// The self times of each path, and last the time outside all regions.
fn self_times(data: &Data) -> Vec<[SelfTime; 2]> {
    let kind = |share: &ThreadShare| match data.threads[share.thread].number {
        Some(0) => MAIN,
        _ => WORKERS,
    };
    let running: f64 = running_share(data);
    let parts_ns: [f64; 2] = calibrated_ns(&data.run).map(|it| DOUBT * it + LOST_INLINING_NS);

    let outside: usize = data.paths.len();
    let mut times: Vec<[SelfTime; 2]> = vec![Default::default(); outside + 1];
    let timers_ns: f64 = (START_UP_NS + SNAPSHOT_NS * outside as f64) * data.run.processes as f64;
    let mut untimed_ns: f64 = data.run.wall_ns as f64 * running - timers_ns;
    for (at, path) in data.paths.iter().enumerate() {
        let calls: f64 = path.calls().max(1) as f64;
        let errors = path.outermost_in(Grouping::Path).filter_map(|calls| calls.error_ns);
        let error_ns: f64 = errors.map(|it| it as f64).sum::<f64>() * running / calls;
        let [inside_ns, outside_ns] = parts_ns.map(|it| it * dearness(data, path) + error_ns);
        // A recursive call leaves its probe's outer part in its caller, and not in the path above.
        let folded = path.folded_callers.iter().map(|it| (it.path, it.calls as f64 / calls));
        let from_above: f64 = (1.0 - folded.clone().map(|it| it.1).sum::<f64>()).max(0.0);
        let callers = folded.chain([(path.parent.unwrap_or(outside), from_above)]);
        // An MPI call waits for the probes of other ranks.
        let most_ns: f64 = if data.regions[path.region].is_mpi() { 0.0 } else { usual_ns(path) };
        let trusted: f64 = running.min(most_ns / path.exclusive_ns.max(1) as f64);
        for share in &path.threads {
            let (kind, own_calls): (usize, f64) = (kind(share), share.calls as f64);
            let own: &mut SelfTime = &mut times[at][kind];
            own.calls += own_calls;
            own.inflation_ns += own_calls * inside_ns;
            own.measured_ns += share.exclusive_ns as f64 * trusted;
            for (caller, part) in callers.clone() {
                times[caller][kind].inflation_ns += own_calls * part * outside_ns;
            }
            // Many ranks' main threads are folded into one group with their workers.
            if kind == MAIN || data.run.processes > 1 {
                untimed_ns -= share.exclusive_ns as f64 * running;
            }
        }
    }
    times[outside][MAIN].measured_ns = untimed_ns.max(0.0);
    times
}

/// A thread that waits for another waits for that one's probes too. This takes as much out of the
/// calls that are long enough to have waited.
fn take_out_waiting(data: &Data, times: &mut [[SelfTime; 2]], width: f64) {
    let inflation = |kind: usize| times.iter().map(|time| time[kind].inflation_ns).sum::<f64>();
    let workers = data.threads.iter().filter(|thread| thread.number != Some(0));
    let workers: f64 = workers.map(|thread| thread.count as f64).sum();
    let waited_ns: [f64; 2] = [
        inflation(WORKERS),
        inflation(MAIN) * workers + inflation(WORKERS) * (workers - width).clamp(0.0, 1.0),
    ];
    for kind in [MAIN, WORKERS] {
        let long = times.iter_mut().map(|time| &mut time[kind]).filter(|time| time.may_wait());
        let long: Vec<&mut SelfTime> = long.collect();
        let long_ns: f64 = long.iter().map(|time| time.unexplained_ns()).sum();
        for time in long {
            time.measured_ns -= time.unexplained_ns() * (waited_ns[kind] / long_ns).min(1.0);
        }
    }
}

/// Shares the work of threads with no parent among the paths that waited for them. A kernel that only
/// launches a loop would otherwise seem as empty as an accessor, and lose its probe as readily.
fn credit_launchers(data: &Data, weights: &mut [PathWeight], waited_ns: &[f64]) {
    let each = data.paths.iter().zip(&*weights);
    let unattached = each.filter(|(path, _)| path.section == Section::Unattached);
    let work_ns: f64 = unattached.map(|(_, weight)| weight.work_ns).sum();
    let all_waited_ns: f64 = waited_ns.iter().sum::<f64>().max(work_ns).max(1.0);
    for (weight, waited_ns) in weights.iter_mut().zip(waited_ns) {
        weight.work_ns += work_ns * waited_ns / all_waited_ns;
    }
}

/// A call that made no other is innermost, and so did some work itself.
fn set_floors(profile: &IndexedProfile, times: &mut [[SelfTime; 2]]) {
    for (at, children) in profile.index().children.iter().enumerate() {
        let path: &Path = &profile.data.paths[at];
        let recursive: f64 = path.recursive_calls as f64 / path.calls().max(1) as f64;
        for kind in [MAIN, WORKERS] {
            let inner_calls: f64 = children.iter().map(|&child| times[child][kind].calls).sum();
            let time: &mut SelfTime = &mut times[at][kind];
            time.floor_ns = (LEAST_LEAF_NS * (time.calls - inner_calls))
                .max(LEAST_RECURSIVE_NS * recursive * time.calls);
        }
    }
}
