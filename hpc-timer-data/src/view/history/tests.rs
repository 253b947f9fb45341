//! Findings on made-up runs, whose every call is known.

use super::*;
use crate::Profile;
use crate::aggregate::{
    Conversion, Costs, Finished, HistoryReading, Limits, Nesting, NodePosition, NodeReading,
    PathEntry, PathId, RegionId, Symbols, ThreadReading, ThreadSum, TickRate,
};
use crate::profile::data::Parallel;
use crate::profile::data::{Data, Region};
use crate::view::Kind;
use fastrand::Rng;

const MS: f64 = 1e6;

/// A run of one region, `step`, whose calls take so many nanoseconds and follow each other at once.
fn run(times_ns: impl IntoIterator<Item = f64>) -> Data {
    let (mut history, mut finished) = (HistoryReading::default(), Finished::default());
    finished.min = u64::MAX;
    for ticks in times_ns.into_iter().map(|it| it as u64) {
        history.push(finished.sum, ticks);
        (finished.count, finished.sum) = (finished.count + 1, finished.sum + ticks);
        (finished.min, finished.max) = (finished.min.min(ticks), finished.max.max(ticks));
        finished.histogram.push((ticks as f64, 1));
    }
    let (name, file) = ("step".to_owned(), String::new());
    let region = Region {
        name,
        tag: None,
        function: false,
        file,
        line: 1,
        skip_key: None,
        over_ranks: None,
    };
    let entry = PathEntry { parent: PathId::MAIN, region: RegionId(0) };
    let symbols = Symbols { regions: vec![region], paths: vec![entry], ..Symbols::default() };
    let position = NodePosition {
        path: PathId(PathId::FIRST),
        enclosing: PathId::MAIN,
        parent: None,
        is_adopted: false,
        nesting: Nesting::Outermost,
        folded: false,
        is_tagged: false,
        kind: crate::aggregate::CallKind::Timed,
    };
    let (calls, ticks) = (finished.count, finished.sum);
    let node =
        NodeReading { calls, ticks, finished: Some(finished), history, ..Default::default() };
    let costs = Costs::default();
    let conversion = Conversion { rate: TickRate(TickRate::ONE), costs: &costs, counters: &[] };
    let mut sum = ThreadSum::default();
    let reading = ThreadReading { nodes: vec![(position, node)], torn: false, elapsed: ticks };
    sum.add(reading, 0, "main", &conversion);
    let mut data = sum.into_data(&symbols, Limits::default(), &conversion);
    (data.run.wall_ns, data.run.processes) = (ticks.into(), 1);
    data
}

fn found_in(data: Data) -> Option<String> {
    let profile = Profile::from(data);
    let page = Page::new(profile.indexed(), &Default::default(), Style::default());
    finding(&page, &profile.region("step").unwrap(), usize::MAX).map(|it| it.text)
}

fn found(times_ns: impl IntoIterator<Item = f64>) -> Option<String> {
    found_in(run(times_ns))
}

fn drift(calls: usize) -> impl Iterator<Item = f64> {
    (0..calls).map(move |step| MS + 2.0 * MS * step as f64 / (calls - 1) as f64)
}

fn normal(random: &mut Rng) -> f64 {
    (0..12).map(|_| random.f64()).sum::<f64>() - 6.0
}

/// The factor by which a step of this number is longer than usual.
type Noise = fn(&mut Rng, usize) -> f64;

const NOISES: [(&str, Noise); 12] = [
    ("none", |_, _| 1.0),
    ("5% normal", |random, _| 1.0 + 0.05 * normal(random)),
    ("uniform", |random, _| 0.5 + random.f64()),
    ("rare stalls", |random, _| {
        1.0 + if random.u32(..100) == 0 { 30.0 * random.f64() } else { 0.0 }
    }),
    ("every 2nd", |_, step| if step % 2 == 0 { 3.0 } else { 1.0 }),
    ("every 10th", |random, step| if step % 10 == 9 { 20.0 } else { 1.0 + 0.1 * random.f64() }),
    ("sawtooth", |_, step| 1.0 + (step % 7) as f64),
    ("wave", |random, step| 2.0 + (step as f64).sin() + 0.1 * random.f64()),
    ("two lengths", |random, _| if random.bool() { 3.0 } else { 1.0 }),
    ("log-normal", |random, _| (0.7 * normal(random)).exp()),
    ("exponential", |random, _| -(1.0 - random.f64()).ln()),
    ("Pareto", |random, _| (1.0 - random.f64()).powf(-1.0 / 1.5)),
];

/// What is found in ten runs of so many calls with this noise. `shape` gives a step's length from its
/// place in the run, between 0 and 1.
fn trials(calls: usize, noise: Noise, shape: fn(f64) -> f64) -> Vec<String> {
    let trial = |seed: u64| {
        let mut random = Rng::with_seed(seed * 10_000 + calls as u64);
        let unit_ns = MS * (1.0 + random.f64());
        let time = |step| unit_ns * shape(step as f64 / calls as f64) * noise(&mut random, step);
        found((0..calls).map(time))
    };
    (0..10).filter_map(trial).collect()
}

#[test]
fn steady_noise_of_any_shape_raises_no_alarm() {
    for (name, noise) in NOISES {
        for calls in [3, 10, 20, 50, 200, 1000] {
            // A rare stall that happens to hit the first call is a slow first call like any other.
            let has_outliers = ["rare stalls", "log-normal", "Pareto"].contains(&name);
            let mut alarms = trials(calls, noise, |_| 1.0);
            alarms
                .iter()
                .position(|it| has_outliers && it.starts_with("first"))
                .map(|at| alarms.remove(at));
            assert_eq!(alarms, [""; 0], "{name}, {calls} calls");
        }
    }
}

#[test]
fn each_kind_of_change_is_found_through_moderate_noise() {
    type Shape = fn(f64) -> f64;
    let shapes: [(Shape, &str); 5] = [
        (|at| if at == 0.0 { 100.0 } else { 1.0 }, "first call"),
        (|at| 1.0 + 2.0 * at, "slower at the end"),
        (|at| 3.0 - 2.0 * at, "faster at the end"),
        (|at| if at < 0.6 { 1.0 } else { 2.0 }, "suddenly"),
        (|at| if at < 0.5 { 20.0 } else { 1.0 }, "suddenly"),
    ];
    for (number, (shape, words)) in shapes.into_iter().enumerate() {
        for (name, noise) in &NOISES[..8] {
            let calls: &[usize] = if name.ends_with("normal") { &[20, 50, 1000] } else { &[1000] };
            for &calls in calls {
                let hits =
                    trials(calls, *noise, shape).iter().filter(|it| it.contains(words)).count();
                assert!(hits >= 7, "shape {number}, {name}, {calls} calls: {hits} of 10");
            }
        }
    }
}

#[test]
fn a_slow_first_call_and_a_drift_are_named_and_the_same_steps_shuffled_are_not() {
    let mut steps: Vec<f64> = [100.0 * MS].into_iter().chain(drift(200)).collect();
    assert_eq!(
        found(steps.clone()).unwrap(),
        "first call 100 ms, 50× the usual; 2.2× slower at the end than at the start  ▁▂▄▅▆▆▇█"
    );
    Rng::with_seed(1).shuffle(&mut steps);
    assert_eq!(found(steps), None);
}

#[test]
fn the_summary_has_room_for_a_slow_first_call_and_a_drift_and_leaves_waiting_to_a_note() {
    let mut data = run([100.0 * MS].into_iter().chain(drift(200)));
    let busy_ns = data.run.wall_ns;
    data.paths[0].parallel =
        Some(Parallel { width: 2, busy_ns, capacity_ns: 2 * busy_ns, lost_ns: busy_ns / 2 });
    let summary = Profile::from(data).view(&[Kind::Summary]).ascii(false);
    let [wide, narrow] = [100, 80].map(|columns| summary.clone().width(columns).to_string());
    assert!(wide.contains("  first call 100 ms; 2.2× slower at the end  ▁▂▄▅▆▆▇█\n"), "{wide}");
    assert!(narrow.contains("  2.2× slower at the end  ▁▂▄▅▆▆▇█\n"), "{narrow}");
    assert!(wide.contains("note: step kept its 2 threads busy 50%"), "{wide}");
}

#[test]
fn a_first_call_alone_leads_its_sparkline() {
    let steps = [50.0 * MS].into_iter().chain([MS; 30]);
    assert_eq!(found(steps).unwrap(), "first call 50.0 ms, 50× the usual  █▁▁▁▁▁▁▁");
}

#[test]
fn a_sudden_change_says_when_it_came() {
    let steps = [MS; 300].into_iter().chain([3.0 * MS; 100]);
    assert_eq!(found(steps).unwrap(), "suddenly 3.0× slower at 302 ms  ▁▁▁▁████");
}

#[test]
fn a_slow_phase_that_passes_or_a_change_of_microseconds_is_no_finding() {
    assert_eq!(found([[MS; 100], [2.0 * MS; 100], [MS; 100]].concat()), None);
    assert_eq!(found(drift(200).map(|it| it / 1000.0)), None);
    assert_eq!(found([50_000.0].into_iter().chain([100.0; 30])), None);
}

#[test]
fn waiting_for_a_processor_is_not_taken_for_a_change_in_the_program() {
    let queued = |steps: Vec<f64>| {
        let mut data = run(steps);
        data.run.queued_ns = Some(data.run.wall_ns / 3);
        found_in(data)
    };
    // From halfway, another process takes 4 ms in every 8.
    let interrupted =
        (0..4000).map(|step| if step > 2000 && step % 40 == 0 { 4.1 } else { 0.1 } * MS);
    assert!(found(interrupted.clone()).is_some_and(|it| it.starts_with("suddenly")));
    assert_eq!(queued(interrupted.collect()), None);
    let finding = queued(drift(200).collect()).unwrap();
    assert!(
        finding.contains("slower at the end than at the start, on a busy machine"),
        "{finding}"
    );
}

#[test]
fn the_view_has_the_figures_and_then_the_findings() {
    let profile = Profile::from(run([100.0 * MS].into_iter().chain(drift(200))));
    let view = profile.view(&[Kind::History]).header(false).notes(false);
    let expected = [
        "history  calls  from      to   first    early     late  trend  mean call",
        "step       201  0 ns  503 ms  100 ms  1.25 ms  2.75 ms  2.21×  ▁▂▂▃▄▄▅▅▅▆▆▇▇▇██",
        "",
        "what changed",
        "step          first call 100 ms, 50× the usual",
        "step          2.2× slower at the end than at the start",
    ];
    assert_eq!(view.clone().ascii(false).to_string(), expected.join("\n"));
    assert!(view.ascii(true).to_string().is_ascii());
}

#[test]
fn the_view_of_an_older_profile_says_what_it_lacks() {
    let mut data = run(drift(200));
    data.paths[0].outermost.history = None;
    let text = Profile::from(data).view(&[Kind::History]).to_string();
    assert!(text.contains("kept no history") && !text.contains("trend"), "{text}");
}
