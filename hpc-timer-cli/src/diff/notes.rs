//! What a reader must know to weigh a comparison.

use super::compare::Side;
use super::metric::Metric;
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::view::style::counted;
use std::collections::BTreeSet;

/// From this share of a run spent waiting for a processor, its machine counts as busy.
const BUSY: f64 = 0.05;

pub fn notes(old: &Side, new: &Side) -> Vec<String> {
    let repeats: String = match [old.repeats(), new.repeats()] {
        [1, 1] => "with one run on each side, noise cannot be told from change. Give a folder of repeats on each.".to_owned(),
        [old, new] => format!(
            "the comparison is of the means of {} and {}. Chance alone exceeds the noise about once in 100 rows.",
            counted(old as u64, "old run"),
            counted(new as u64, "new run")
        ),
    };
    let has_ranks: bool = [old, new].iter().any(|side| side.facts.several_ranks().is_some());
    let over_ranks: &str = if has_ranks { " over all ranks" } else { "" };
    let differences: Vec<String> = differences(&old.facts, &new.facts);
    [
        Some(repeats),
        match &new.metric {
            Metric::Total => has_ranks.then(|| {
                "a call path's time is its slowest rank's, and that of all regions the ranks' mean."
                    .to_owned()
            }),
            Metric::Median => Some(format!("the figures are each path's median call{over_ranks}.")),
            Metric::Counter(name) => Some(format!(
                "the figures are each path's {name}{over_ranks}, with that of its workers."
            )),
        },
        (old.has_open_regions || new.has_open_regions)
            .then(|| "some regions were still open, so a run may have been cut short.".to_owned()),
        (old.facts.skip_checksums() != new.facts.skip_checksums()).then(|| {
            let [old, new] = [old, new].map(|it| it.facts.compiled_out().unwrap_or("none".into()));
            format!(
                "different probes were compiled out: {old}, then {new}. A call path that was added \
                 or removed may only have gained or lost a probe, and the other times include \
                 different overheads."
            )
        }),
        (!differences.is_empty())
            .then(|| format!("the runs differ in {}.", differences.join("; "))),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Lists the differences between the runs' circumstances, which could also explain a change.
fn differences(old: &Run, new: &Run) -> Vec<String> {
    let keys: BTreeSet<&String> = old.metadata.keys().chain(new.metadata.keys()).collect();
    let settings = |it: &Run| -> Vec<(String, Option<String>)> {
        let fixed = [
            ("program", Some(it.program.clone())),
            ("processor", it.cpu.clone()),
            ("build", Some(it.build_profile.clone())),
            ("clock", Some(it.clock.clone())),
            ("ranks", it.job_size.map(|size| size.to_string())),
            ("filter", it.filter.clone()),
            ("budget", it.budget.clone()),
            ("counters", Some(it.counters.join(",")).filter(|it| !it.is_empty())),
        ];
        let own = keys.iter().map(|&key| (key.clone(), it.metadata.get(key).cloned()));
        fixed.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(own).collect()
    };
    let text = |value: Option<String>| value.unwrap_or_else(|| "none".to_owned());
    let unequal = settings(old).into_iter().zip(settings(new)).filter(|(old, new)| old != new);
    unequal
        .map(|((name, old), (_, new))| format!("{name}: {}, then {}", text(old), text(new)))
        .collect()
}

/// Says so if total times were compared, and the runs had to wait for a processor.
pub fn busy_machine(old: &Side, new: &Side) -> Option<String> {
    let share: f64 = old.share_queued.max(new.share_queued);
    let has_cpu_time = |side: &Side| side.facts.counters.iter().any(|it| it == "cpu-time");
    let remedy: &str = match has_cpu_time(old) && has_cpu_time(new) {
        true => "These runs also have `--metric cpu-time`, which leaves that out.",
        false => {
            "To leave that out, record with HPC_TIMER_COUNTERS=cpu-time, and give `--metric cpu-time`."
        }
    };
    (new.metric == Metric::Total && share >= BUSY).then(|| {
        let percent: f64 = 100.0 * share.min(1.0);
        format!(
            "the machine was busy: a run waited for a processor {percent:.0}% of its time. {remedy}"
        )
    })
}
