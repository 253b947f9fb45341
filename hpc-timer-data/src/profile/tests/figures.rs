//! What `Stats` and the edges make of a profile's data.

use super::*;
use crate::profile::Stats;
use crate::profile::data::{Counter, FoldedCaller, Parallel, Work};
use crate::profile::durations::on_grid;
use crate::profile::edges::Edges;

fn stats(paths: Vec<Path>) -> Stats {
    Profile::new(data(&["a", "b"], paths)).region("a").unwrap()
}

fn only(outermost: Calls) -> Stats {
    stats(vec![Path { outermost, ..Path::default() }])
}

#[test]
fn quantiles_end_at_the_exact_extremes_and_there_are_none_beyond() {
    let stats = only(calls(&[100_001, 200_000, 300_000, 400_383]));
    let quantiles = [0.0, 0.5, 1.0, -0.1, 1.1, f64::NAN].map(|it| stats.quantile(it));
    let inside = [100_001, 200_192, 400_383].map(|it| Some(ns(it)));
    assert_eq!(quantiles, [inside, [None; 3]].as_flattened());
}

#[test]
fn a_bucket_is_its_middle_at_128_to_an_octave() {
    let times = [0, 255, 256, 257, 1024, 1031, 1032, u64::MAX];
    assert_eq!(times.map(on_grid), [0, 255, 257, 257, 1028, 1028, 1036, 511 << 55]);
}

#[test]
fn the_mean_of_estimated_calls_is_of_all_and_that_of_open_ones_is_not() {
    let more = Calls { count: 10, inclusive_ns: 500, ..calls(&[100, 200]) };
    assert_eq!(only(Calls { open: 8, ..more.clone() }).mean(), Some(ns(150)));
    assert_eq!(only(Calls { untimed: 8, error_ns: Some(1), ..more }).mean(), Some(ns(50)));
}

#[test]
fn a_rate_needs_work_and_time_and_an_efficiency_needs_time() {
    let rates = |time: u64, amounts: [Option<f64>; 2]| {
        let [flops, bytes] =
            amounts.map(|it| Some(Work { amount: it?, declared: true, partial: false }));
        let stats = only(Calls { flops, bytes, ..calls(&[time]) });
        [stats.flop_rate(), stats.byte_rate()]
    };
    assert_eq!(rates(250_000_000, [Some(3.0), Some(8.0)]), [Some(12.0), Some(32.0)]);
    assert_eq!([rates(5, [None; 2]), rates(0, [Some(1.0); 2])], [[None; 2]; 2]);

    let parallel = Some(Parallel { width: 2, busy_ns: 0, capacity_ns: 0, lost_ns: 0 });
    assert_eq!(stats(vec![Path { parallel, ..path(None, 0, &[0]) }]).efficiency(), None);
}

#[test]
fn work_is_a_lower_bound_if_any_call_or_child_declares_none() {
    let working = |parent: Option<usize>, region: usize, declared: bool| {
        let mut path = path(parent, region, &[1]);
        path.outermost.flops = Some(Work { amount: 1.0, declared, partial: false });
        path
    };
    let is_partial = |paths: Vec<Path>| stats(paths).partial_work[0];
    let (parent, other) = (working(None, 0, false), path(None, 1, &[1]));
    assert!(!is_partial(vec![parent.clone(), working(Some(0), 1, true)]));
    assert!(is_partial(vec![parent, path(Some(0), 1, &[1])]));
    assert!(is_partial(vec![working(None, 0, true), other, path(Some(1), 0, &[1])]));
    // A path with only nested calls has no part in the flat figures.
    let nested = Path { in_other_path: Some(calls(&[1]).into()), ..Path::default() };
    assert!(!is_partial(vec![working(None, 0, true), nested]));
}

#[test]
fn a_count_is_exact_only_if_it_covers_every_call_and_no_child_here_was_estimated() {
    let is_estimate = |covered: u64, error_ns: Option<u128>, on_workers: bool| {
        let mut paths = vec![path(None, 0, &[5, 5]), Path { on_workers, ..path(Some(0), 1, &[1]) }];
        paths[0].counters.insert("cycles".into(), Counter { calls: covered, ..Counter::default() });
        paths[1].outermost.error_ns = error_ns;
        stats(paths).counter("CPU-cycles").unwrap().is_estimate()
    };
    assert!(is_estimate(1, None, false) && is_estimate(2, Some(1), false));
    assert!(!is_estimate(2, None, false) && !is_estimate(2, Some(1), true));
}

#[test]
fn a_folded_call_belongs_to_the_region_that_made_it() {
    // Both `a` and `c` call `b`, which calls them back.
    let mut paths = vec![
        Path { recursive_calls: 3, ..path(None, 0, &[40, 60]) },
        path(Some(0), 1, &[30]),
        path(Some(0), 2, &[8, 9]),
        path(Some(2), 1, &[2, 3]),
    ];
    paths[0].folded_callers = vec![FoldedCaller { path: 1, calls: 4, inclusive_ns: 40 }];
    paths[2].folded_callers = vec![FoldedCaller { path: 3, calls: 2, inclusive_ns: 17 }];
    paths[3].outermost.untimed = 1;
    paths.extend([path(None, 2, &[6]), path(Some(4), 1, &[1])]);

    let (callers, callees) = data(&["a", "b", "c"], paths).edges();
    let list = |edges: &Edges| {
        Vec::from_iter(
            edges.iter().map(|(&end, it)| (end, it.calls, it.inclusive_ns, it.is_estimate)),
        )
    };
    assert_eq!(list(&callers[0]), [(None, 1, 60, false), (Some(1), 4, 40, false)]);
    assert_eq!(list(&callers[1]), [(Some(0), 1, 30, false), (Some(2), 3, 6, true)]);
    assert_eq!(list(&callers[2]), [(None, 1, 6, false), (Some(1), 2, 17, false)]);
    assert_eq!(list(&callees[1]), [(Some(0), 4, 40, false), (Some(2), 2, 17, false)]);
}
