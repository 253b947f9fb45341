//! What a report says when the overhead is large, or an estimate is worthless.

use super::*;
use crate::profile::data::{Probe, Work};
use crate::view::figures::Figures;
use crate::view::{Kind, View};

const MS: u128 = 1_000_000;

/// A run of a second, nearly all of it in so many calls of `step`, whose probes took `overhead_ms`.
fn run(calls: u64, overhead_ms: u128) -> Data {
    let mut step = path(Some(0), 1, &[900_000_000]);
    (step.outermost.count, step.overhead.probes_ns) = (calls, overhead_ms * MS);
    let mut data = data(&["main", "step"], vec![path(None, 0, &[1_000_000_000]), step]);
    data.paths[0].exclusive_ns = 100 * MS;
    (data.run.wall_ns, data.run.overhead_ns) = (1000 * MS, Some(overhead_ms * MS));
    data.run.probe =
        Some(Probe { inside_ps: 20_000, outside_ps: 30_000, resolution_ps: 1000, tick_ps: None });
    data
}

fn budgeted(mut data: Data, counting_ms: u128) -> Data {
    (data.run.budget, data.run.counting_ns) = (Some("2%".into()), Some(counting_ms * MS));
    data
}

/// The view's lines, with single spaces.
fn lines(view: View) -> Vec<String> {
    let text = view.ascii(true).width(300).to_string();
    text.lines().map(|it| it.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn says(data: Data, part: &str) -> bool {
    lines(Profile::new(data).tree()).iter().any(|it| it.contains(part))
}

#[test]
fn counting_over_the_budget_comes_first_with_the_slowdown_and_the_command() {
    let profile = Profile::new(budgeted(run(100_000_000, 750), 740));
    let saved = lines(profile.tree().saved_in(Some("my run.json".as_ref())));
    assert!(saved[0].starts_with("warning: counting the calls alone is over the budget of 2%"));
    assert!(saved[0].contains("at least 4.0x as long") && saved[0].contains("HPC_TIMER_SKIP"));
    assert!(!saved[0].contains("HPC_TIMER_OUT"));
    assert_eq!(saved[1], "hpc-timer prune 'my run.json' --budget 2% -o timers.skip");

    let unsaved = lines(profile.tree());
    assert!(unsaved[0].contains("HPC_TIMER_OUT=run.json"));
    assert_eq!(unsaved[1], "hpc-timer prune run.json --budget 2% -o timers.skip");
    assert_eq!(Figures::new(profile.indexed()).warning().as_ref(), profile.notes().first());
}

#[test]
fn there_is_no_warning_while_counting_fits_the_budget() {
    let is_warned = |counting_ms| says(budgeted(run(1000, 30), counting_ms), "prune");
    assert_eq!([19, 21].map(is_warned), [false, true]);
}

#[test]
fn the_slowdown_stays_finite_when_the_estimate_exceeds_the_run() {
    assert!(says(budgeted(run(1000, 1500), 1500), "at least 10.0x as long"));
}

#[test]
fn without_a_budget_a_large_overhead_ends_the_report_with_the_command() {
    let report = lines(Profile::new(run(1000, 200)).tree());
    let [.., reason, command] = &report[..] else { panic!("{report:?}") };
    assert!(reason.starts_with("note: the timer made this run about 1.25x as long"), "{reason}");
    assert!(command.starts_with("hpc-timer prune run.json"));
    assert!(!says(run(1000, 90), "prune"));
}

#[test]
fn the_overhead_is_a_lower_bound_where_calls_are_shorter_than_a_probe() {
    assert!(says(run(100_000_000, 300), "timer overhead ~30.0%, a lower bound"));
    assert!(!says(run(1_000_000, 50), "lower bound"));
}

#[test]
fn a_dear_set_up_is_named_and_is_no_reason_to_prune() {
    let with_setup = |setup_ms: u128| {
        let mut data = run(1, 0);
        (data.run.overhead_ns, data.run.setup_ns) = (Some(setup_ms * MS), Some(setup_ms * MS));
        data
    };
    assert!(says(with_setup(330), "timer overhead ~33.0% | timer set-up 330 ms"));
    assert!(!says(with_setup(330), "prune") && !says(with_setup(9), "set-up"));
}

/// A run in which `step` is estimated at 900 ms, with this error.
fn estimated(error_ms: u128) -> Profile {
    let mut data = run(1000, 0);
    let step = &mut data.paths[1].outermost;
    (step.untimed, step.error_ns) = (999, Some(error_ms * MS));
    step.flops = Some(Work { amount: 9e8, declared: true, partial: false });
    step.durations = calls(&[5]).durations;
    Profile::new(data)
}

#[test]
fn a_row_whose_error_exceeds_its_time_shows_no_time_in_any_view() {
    let rows = |error_ms: u128, kind: Kind| -> Vec<String> {
        let mut rows = lines(estimated(error_ms).view(&[kind]).header(false).notes(false));
        rows.retain(|it| it.contains("step") || it.starts_with("called by main"));
        rows
    };
    assert_eq!(rows(901, Kind::Tree), ["`- step 1,000 ? ? ? ? ? ? <=1.80 s"]);
    assert_eq!(rows(901, Kind::Flat), ["step ? 90.0 ? ? 1,000 ? ? ? ? ? <=1.80 s"]);
    assert_eq!(rows(901, Kind::Threads), ["`- step 1 ? ? ?"]);
    assert_eq!(
        rows(901, Kind::Callers),
        ["calls step 1,000 ?", "step 1,000 ? ?", "called by main 1,000 ?"]
    );
    assert!(estimated(901).notes().iter().any(|it| it.contains("shown as ? is unknown")));
    for kind in [Kind::Tree, Kind::Flat, Kind::Threads, Kind::Callers] {
        assert!(rows(900, kind).iter().all(|it| it.contains("~900 ms")), "{kind:?}");
    }
}

#[test]
fn an_unknown_row_keeps_its_numbers_for_programs_but_not_for_the_page() {
    let profile = estimated(901);
    let step = profile.region("step").unwrap();
    assert_eq!((step.inclusive(), step.error_bound()), (ns(900_000_000), Some(ns(901_000_000))));
    let cells = Figures::new(profile.indexed()).of(&step, Some(1));
    assert!([0, 1, 3].iter().all(|&at| cells[at].1 == "?"), "{cells:?}");
}
