//! The timer's own time, shown and taken out.

use super::*;
use crate::profile::data::OverRanks;
use crate::profile::data::{FoldedCaller, Overhead, Spread};

#[test]
fn the_runs_share_is_of_the_processor_time_or_of_a_longer_wall_time() {
    let share = |wall_ns: u128, overhead_ns: Option<u128>| {
        Run { wall_ns, user_ns: Some(300), system_ns: Some(100), overhead_ns, ..Run::default() }
            .overhead_share()
    };
    assert_eq!([share(200, Some(100)), share(800, Some(100))], [Some(0.25), Some(0.125)]);
    assert_eq!([share(200, Some(500)), share(200, None)], [Some(1.0), None]);
}

#[test]
fn waiting_for_a_processor_does_not_shrink_the_runs_share() {
    let share = |queued_ns| {
        Run { wall_ns: 1000, queued_ns, user_ns: Some(400), ..Run::default() }.share(100)
    };
    assert_eq!([None, Some(500), Some(900)].map(share), [0.1, 0.2, 0.25]);
}

/// A run of 1 ms with this many functions, each called 1,000 times for `work_ns`, at 1 ns of overhead.
fn crowd(functions: usize, work_ns: u64, untimed: u64) -> Data {
    let mut call = path(None, 0, &[work_ns; 1000]);
    call.outermost.untimed = untimed;
    let mut data = data(&["f"], vec![call; functions]);
    data.regions[0].function = true;
    data.run.wall_ns = 1_000_000;
    data.run.probe = Some(crate::profile::data::Probe {
        inside_ps: 20_000,
        outside_ps: 30_000,
        resolution_ps: 1,
        tick_ps: None,
    });
    data.run.overhead_ns = Some(1000 * functions as u128);
    data.run.counting_ns = data.run.overhead_ns.filter(|_| untimed > 0);
    data
}

fn with_allowance(mut data: Data) -> [Option<u128>; 3] {
    data.allow_for_crowding();
    [data.run.overhead_ns, data.run.crowding_ns, data.run.counting_ns]
}

#[test]
fn many_tiny_functions_cost_more_when_counted_and_more_still_when_timed() {
    assert_eq!(with_allowance(crowd(16, 49, 1000)), [48_000, 32_000, 48_000].map(Some));
    assert_eq!(with_allowance(crowd(16, 49, 0)), [Some(416_000), Some(400_000), None]);
}

#[test]
fn the_allowance_leaves_the_program_a_fifth_of_the_run() {
    assert_eq!(with_allowance(crowd(300, 3, 1000)), [800_000, 500_000, 800_000].map(Some));
    assert_eq!(with_allowance(crowd(900, 1, 0)), [Some(900_000), Some(0), None]);
}

#[test]
fn few_functions_longer_ones_and_blocks_get_no_allowance() {
    let mut blocks = crowd(16, 5, 0);
    blocks.regions[0].function = false;
    for data in [crowd(15, 5, 0), crowd(16, 50, 0), blocks] {
        assert_eq!(with_allowance(data.clone()), [data.run.overhead_ns, None, None]);
    }
}

/// Two calls of these durations, with every other time in proportion to their sum.
fn run(times: [u64; 2], exclusive_ns: u128) -> Data {
    let time = u128::from(times[0] + times[1]);
    let (min_ns, max_ns) = (time / 4, time * 3 / 4);
    let mut path = Path { exclusive_ns, ..path(None, 0, &times) };
    path.folded_callers = vec![FoldedCaller { path: 0, calls: 1, inclusive_ns: min_ns }];
    path.threads[0].spread =
        Some(Spread { threads: 2, min_ns, max_ns, slowest: "x".into() }.into());
    path.threads[0].exclusive_ns = exclusive_ns;
    let (sum_ns, slowest_ns) = (time, max_ns);
    path.over_ranks =
        Some(OverRanks { ranks: 2, sum_ns, min_ns, min_rank: 0, max_ns, max_rank: 1, slowest_ns });
    let mut data = data(&["a"], vec![path]);
    (data.run.wall_ns, data.run.overhead_ns) = (time, Some(80));
    data
}

#[test]
fn each_call_loses_the_same_time_and_each_sum_the_same_share() {
    let mut gross = run([150, 250], 100);
    gross.paths[0].overhead = Overhead { inclusive_ns: 80, exclusive_ns: 30, probes_ns: 50 };
    assert_eq!(gross.without_overhead(), run([110, 210], 70));
}

#[test]
fn the_threads_self_times_still_add_up_to_the_paths() {
    let mut path = Path { exclusive_ns: 100, ..path(None, 0, &[100, 300]) };
    path.threads = vec![
        ThreadShare { exclusive_ns: 20, ..share(0, 1, 100) },
        ThreadShare { exclusive_ns: 80, ..share(1, 1, 300) },
    ];
    path.overhead = Overhead { inclusive_ns: 80, exclusive_ns: 30, probes_ns: 50 };
    let net: Path = data(&["a"], vec![path]).without_overhead().paths.remove(0);
    let times: Vec<_> = net.threads.iter().map(|it| (it.inclusive_ns, it.exclusive_ns)).collect();
    assert_eq!((net.exclusive_ns, times), (70, vec![(80, 14), (240, 56)]));
}

#[test]
fn no_time_goes_below_0() {
    let mut gross = run([10, 30], 40);
    gross.paths[0].overhead = Overhead { inclusive_ns: 80, exclusive_ns: 30, probes_ns: 80 };
    let stats = Profile::new(gross.without_overhead()).region("a").unwrap();
    assert_eq!([stats.inclusive(), stats.exclusive(), stats.min().unwrap()], [ns(0); 3]);
}
