//! Every figure of an analysis, as `docs/waits.md` lists them.

use super::analysis::{Analysis, Critical, Waiting, threads};
use super::delays::Cause;
use super::efficiency::Efficiency;
use super::states::Pattern;
use serde_json::{Map, Value, json};

pub fn of(analysis: &Analysis<'_>, efficiency: Option<&Efficiency>, notes: Vec<String>) -> Value {
    let (run, paths) = (analysis.run, &analysis.run.paths);
    let (seconds, rank) = (|it: u64| it as f64 / 1e9, |process: usize| run.processes[process].rank);
    let total = |pattern: Pattern| seconds(analysis.total(|it| it == pattern));
    let cause = |it: &Cause| {
        json!({
            "region": paths.region(it.path), "path": paths.regions(it.path), "rank": rank(it.process),
            "seconds": it.total() / 1e9, "direct_s": it.direct / 1e9, "knock_on_s": it.knock_on / 1e9,
        })
    };
    let waiting = |it: &Waiting| {
        json!({
            "pattern": it.pattern.name(), "path": paths.regions(it.path), "rank": rank(it.process),
            "seconds": seconds(it.nanoseconds), "count": it.count,
        })
    };
    let critical = |it: &Critical| {
        json!({
            "region": paths.region(it.path), "path": paths.regions(it.path), "rank": rank(it.process),
            "seconds": seconds(it.nanoseconds), "imbalance_s": it.imbalance() / 1e9,
        })
    };
    let tree = |figure: fn(&Efficiency) -> f64| efficiency.map(|it| flattened(it, figure));
    json!({
        "complete": analysis.incompleteness().is_none(),
        "ranks": run.processes.len(),
        "threads": threads(run),
        "run_s": seconds(run.length),
        "late_sender_s": total(Pattern::LateSender),
        "late_receiver_s": total(Pattern::LateReceiver),
        "collective_s": seconds(analysis.total(Pattern::is_collective)),
        "finalize_s": total(Pattern::Finalize),
        "clock_error_s": run.reliability.clock_error().map(seconds),
        "within_clock_error_s": seconds(analysis.within_clock_error_ns),
        "critical_path_s": seconds(analysis.critical.iter().map(|it| it.nanoseconds).sum()),
        "causes": analysis.causes.iter().map(cause).collect::<Value>(),
        "waits": analysis.waiting.iter().map(waiting).collect::<Value>(),
        "critical_path": analysis.critical.iter().map(critical).collect::<Value>(),
        "efficiency": tree(|it| it.multiplicative),
        "additive_efficiency": tree(|it| it.additive),
        "notes": analysis.incompleteness().into_iter().chain(notes).collect::<Value>(),
    })
}

fn flattened(efficiency: &Efficiency, figure: fn(&Efficiency) -> f64) -> Map<String, Value> {
    let own = (efficiency.name.to_lowercase().replace(' ', "_"), figure(efficiency).into());
    efficiency.children.iter().flat_map(|it| flattened(it, figure)).chain([own]).collect()
}
