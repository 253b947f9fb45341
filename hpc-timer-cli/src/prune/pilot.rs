//! What a pilot run says of the program without probes, and of what each probe would add to it.
//!
//! Probes can make a pilot hundreds of times slower, so its time less its overhead is only noise.
//! Its call counts are exact, though. So time is taken for the program's own only where probes
//! cannot explain it, and the result is a lower bound.

use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::{Data, Grouping, Path, Probe, Run, ThreadShare};

/// What a probe costs if the profile does not say, as on a slow machine.
const USUAL_PROBE_NS: f64 = 60.0;
/// The default clock costs about this many times the `fast` one.
const FENCED_OVER_FAST: f64 = 2.0;
/// A probe with a tag costs about this many times a plain one.
const TAGGED_OVER_PLAIN: f64 = 1.5;
/// In a real program, with cold caches, a probe may cost this many times what was calibrated.
const DOUBT: f64 = 2.0;
/// What a call may lose, beyond its probe, by being neither inlined nor overlapped with the next.
const LOST_INLINING_NS: f64 = 10.0;
/// The least work that a call to an innermost region stands for, once all is inlined.
const LEAST_LEAF_NS: f64 = 0.25;
/// Time outside all regions includes the start of the process, and the timer's own.
const START_UP_NS: f64 = 5e6;
/// A call with more self time than this may have spent it waiting for another thread.
const MAY_WAIT_NS: f64 = 1e3;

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
}

impl SelfTime {
    fn may_wait(&self) -> bool {
        self.measured_ns > MAY_WAIT_NS * self.calls
    }
}

impl Pilot {
    pub fn new(profile: &IndexedProfile) -> Self {
        let data: &Data = &profile.data;
        // Workers share the elapsed time, as far as they really ran side by side.
        let width: f64 = (processor_ns(&data.run) / data.run.wall_ns.max(1) as f64).max(1.0);
        let elapsed = |kinds: [f64; 2]| kinds[MAIN] + kinds[WORKERS] / width;
        let (times, outside) = self_times(data);
        let (works, outside_ns) = own_work(profile, &times, outside, width);

        let weigh = |((path, time), work): ((&Path, &[SelfTime; 2]), &[f64; 2])| PathWeight {
            probes_ns: elapsed(time.map(|it| it.calls)) * probe_ns(data, path),
            work_ns: elapsed(*work),
        };
        let mut paths: Vec<PathWeight> =
            data.paths.iter().zip(&times).zip(&works).map(weigh).collect();
        for (at, path) in data.paths.iter().enumerate().rev() {
            if let Some(parent) = path.parent {
                paths[parent].work_ns += paths[at].work_ns;
            }
        }
        // The main thread may have worked beside the others, so their times cannot be added.
        let total = |kind: usize| works.iter().map(|work| work[kind]).sum::<f64>();
        Self { work_ns: (total(MAIN) + outside_ns).max(total(WORKERS) / width).max(1.0), paths }
    }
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
    calibrated_ns(&data.run).iter().sum::<f64>() * clock * dearness(data, path)
}

/// The self times of each path, and the main thread's time outside all regions.
fn self_times(data: &Data) -> (Vec<[SelfTime; 2]>, SelfTime) {
    let kind = |share: &ThreadShare| match data.threads[share.thread].number {
        Some(0) => MAIN,
        _ => WORKERS,
    };
    // On a busy machine, probes take longer by the time for which their threads had no core.
    let threads_ns: f64 = data.paths.iter().map(|path| path.exclusive_ns as f64).sum();
    let stretch: f64 = threads_ns.max(data.run.wall_ns as f64) / processor_ns(&data.run).max(1.0);
    let [inside_ns, outside_ns] = calibrated_ns(&data.run)
        .map(|part_ns| (DOUBT * part_ns + LOST_INLINING_NS) * stretch.clamp(1.0, 16.0));

    let mut times: Vec<[SelfTime; 2]> = vec![Default::default(); data.paths.len()];
    let mut top: [SelfTime; 2] = Default::default();
    top[MAIN].measured_ns = data.run.wall_ns as f64 - START_UP_NS * data.run.processes as f64;
    for (at, path) in data.paths.iter().enumerate() {
        let calls: f64 = path.calls().max(1) as f64;
        let errors = path.outermost_in(Grouping::Path).filter_map(|calls| calls.error_ns);
        let error_ns: f64 = errors.map(|it| it as f64).sum::<f64>() / calls;
        let [inside_ns, outside_ns] =
            [inside_ns, outside_ns].map(|part_ns| part_ns * dearness(data, path) + error_ns);
        // A recursive call leaves its probe's outer part in its caller, and not in the path above.
        let folded: f64 = path.folded_callers.iter().map(|caller| caller.calls as f64).sum();
        let from_above: f64 = (1.0 - folded / calls).max(0.0);
        for share in &path.threads {
            let (kind, own_calls): (usize, f64) = (kind(share), share.calls as f64);
            let own: &mut SelfTime = &mut times[at][kind];
            own.calls += own_calls;
            own.measured_ns += share.exclusive_ns as f64;
            own.inflation_ns += own_calls * inside_ns;
            for caller in &path.folded_callers {
                times[caller.path][kind].inflation_ns +=
                    own_calls / calls * caller.calls as f64 * outside_ns;
            }
            let above: &mut SelfTime = &mut path.parent.map_or(&mut top, |it| &mut times[it])[kind];
            above.inflation_ns += own_calls * from_above * outside_ns;
            top[kind].measured_ns -= share.exclusive_ns as f64;
        }
    }
    (times, top[MAIN])
}

/// For each path and kind of thread, the self time that is surely the program's own. The second
/// part is the same for the time outside all regions.
fn own_work(
    profile: &IndexedProfile,
    times: &[[SelfTime; 2]],
    outside: SelfTime,
    width: f64,
) -> (Vec<[f64; 2]>, f64) {
    let data: &Data = &profile.data;
    let unexplained = |time: &SelfTime| (time.measured_ns - time.inflation_ns).max(0.0);
    let of_kind = |kind: usize| {
        times.iter().map(move |time| time[kind]).chain((kind == MAIN).then_some(outside))
    };
    // A thread that waits for another waits for that one's probes too.
    let inflation = |kind: usize| of_kind(kind).map(|it| it.inflation_ns).sum::<f64>();
    let workers = data.threads.iter().filter(|thread| thread.number != Some(0));
    let workers: f64 = workers.map(|thread| thread.count as f64).sum();
    let waited_ns: [f64; 2] = [
        inflation(WORKERS),
        inflation(MAIN) * workers + inflation(WORKERS) * (workers - width).clamp(0.0, 1.0),
    ];
    let true_share: [f64; 2] = [MAIN, WORKERS].map(|kind| {
        let long_ns: f64 =
            of_kind(kind).filter(SelfTime::may_wait).map(|it| unexplained(&it)).sum();
        (1.0 - waited_ns[kind] / long_ns.max(1.0)).max(0.0)
    });
    let sure = |time: &SelfTime, kind: usize| {
        unexplained(time) * if time.may_wait() { true_share[kind] } else { 1.0 }
    };

    let work = |(at, path): (usize, &Path)| -> [f64; 2] {
        // An MPI call waits for the probes of other ranks.
        if data.regions[path.region].is_mpi() {
            return [0.0; 2];
        }
        let children: &[usize] = &profile.index().children[at];
        [MAIN, WORKERS].map(|kind| {
            let time: &SelfTime = &times[at][kind];
            let inner_calls: f64 = children.iter().map(|&child| times[child][kind].calls).sum();
            sure(time, kind).max(LEAST_LEAF_NS * (time.calls - inner_calls).max(0.0))
        })
    };
    (data.paths.iter().enumerate().map(work).collect(), sure(&outside, MAIN))
}
