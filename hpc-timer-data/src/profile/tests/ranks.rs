//! The ranks of a job, and repeats of the job, merged.

use super::*;
use crate::profile::data::{MpiTimes, OverRanks, Ranks};
use crate::profile::data::{Spread, Work};
use crate::profile::ranks::Relation;

/// One rank of a job, which spends `time` and 1,000 flops in `solve`.
fn rank(rank: u32, time: u64) -> Data {
    let mut data = data(&["solve"], vec![path(None, 0, &[time])]);
    data.paths[0].outermost.flops = Some(Work { amount: 1000.0, declared: true, partial: false });
    data.threads[0].rank = Some(rank);
    let time = u128::from(time);
    data.run = Run {
        job: Some("job".into()),
        rank: Some(rank),
        job_size: Some(100),
        wall_ns: 4 * time,
        mpi: Some(MpiTimes { span_ns: 3 * time, outside_ns: 2 * time }),
        ..data.run
    };
    data
}

fn ranks(numbers: &[u32]) -> Data {
    merged(numbers.iter().map(|&number| rank(number, 1)))
}

#[test]
fn a_job_keeps_its_extremes_and_a_tie_goes_to_the_lower_rank() {
    let times = [(0, 20), (1, 10), (2, 50), (3, 10), (4, 50)];
    let spread = |factor: u128| {
        let [sum_ns, min_ns, max_ns] = [140, 10, 50].map(|time| factor * time);
        OverRanks { ranks: 5, sum_ns, min_ns, min_rank: 1, max_ns, max_rank: 2, slowest_ns: max_ns }
    };
    let parts = || times.into_iter().map(|(number, time)| rank(number, time));
    for job in [merged(parts()), merged(parts().rev())] {
        let mpi = Some(MpiTimes { span_ns: spread(3), outside_ns: spread(2) });
        let all = Ranks { present: vec![[0, 4]], runs: 1, wall: spread(4), mpi };
        assert_eq!((job.run.several_ranks(), job.run.runs(), job.run.rank), (Some(&all), 1, None));
        assert_eq!([job.paths[0].over_ranks, job.regions[0].over_ranks], [Some(spread(1)); 2]);
    }
    assert_eq!(spread(1).mean_ns(), 28);
}

#[test]
fn a_rate_is_over_the_slowest_rank_of_each_run() {
    let job = |times: [u64; 2]| merged([rank(0, times[0]), rank(1, times[1])]);
    let twice = merged([job([100, 400]), job([600, 500])]);
    assert_eq!((twice.run.runs(), twice.run.processes), (2, 4));
    let profile = Profile::new(twice);
    for stats in [profile.region("solve"), profile.path(&["solve"])] {
        assert_eq!(stats.unwrap().flop_rate().map(f64::round), Some(4e9));
    }
}

#[test]
fn a_region_has_a_slowest_rank_of_its_own_which_need_not_be_that_of_its_paths() {
    let part = |number: u32, [direct, inner, tagged]: [u64; 3]| {
        let mut data = rank(number, direct);
        data.regions.extend(["step", "solve 1", "idle"].map(region));
        data.paths.extend([path(None, 1, &[inner]), path(Some(1), 0, &[inner])]);
        data.paths.extend([path(None, 2, &[tagged]), Path { region: 3, ..Path::default() }]);
        data
    };
    let job = merged([part(0, [100, 20, 7]), part(1, [10, 70, 1])]);
    assert_eq!((job.paths[4].over_ranks, job.regions[3].over_ranks), (None, None));
    let profile = Profile::new(job);
    let slowest = |stats: &crate::Stats| stats.slowest_rank_ns().round();
    assert_eq!(slowest(&profile.path(&["step", "solve"]).unwrap()), 70.0);
    assert_eq!(slowest(profile.flat_rows()[0].stats()), 120.0);
    // A name with several tags has no spread of its own, and sums those of its paths.
    assert_eq!(slowest(&profile.region("solve").unwrap()), 177.0);
}

#[test]
fn stretches_of_ranks_join_where_they_touch() {
    let job: Ranks = ranks(&[7, 2, 9, 3, 5, 6]).run.merged_ranks.unwrap();
    assert_eq!((job.count(), &job.present[..]), (6, &[[2, 3], [5, 7], [9, 9]][..]));
    assert_eq!(job.missing(10), [[0, 1], [4, 4], [8, 8]]);
    assert_eq!(job.missing(12).last(), Some(&[10, 11]));

    let repeated: Run = ranks(&[3, 3]).run;
    assert_eq!((repeated.several_ranks(), repeated.runs(), repeated.rank), (None, 2, Some(3)));
}

#[test]
fn a_rank_that_is_there_already_is_a_repeat() {
    let job: Run = ranks(&[2, 3, 4, 7]).run;
    let is_new = |&number: &u32| job.relation_to(&rank(number, 1).run) == Relation::SameRun;
    assert_eq!(Vec::from_iter((0..9).filter(is_new)), [0, 1, 5, 6, 8]);
}

#[test]
fn only_a_launchs_own_id_makes_one_run_of_ranks_that_ran_at_different_times() {
    for (jobs, job_is_batch, gap_s, is_one_run) in [
        ([Some("a"); 2], false, 1000, true),
        ([Some("a"), Some("b")], false, 0, false),
        ([Some("a"); 2], true, 2, true),
        ([Some("a"); 2], true, 3, false),
        ([None; 2], false, 2, true),
        ([None; 2], false, 3, false),
    ] {
        let [first, second] = [(0, 0), (1, 10 + gap_s)].map(|(number, start_unix_s)| Run {
            job: jobs[number as usize].map(Into::into),
            job_is_batch,
            start_unix_s,
            end_unix_s: Some(start_unix_s + 10),
            ..rank(number, 1).run
        });
        let relations = [first.relation_to(&second), second.relation_to(&first)];
        let found = relations.map(|it| it == Relation::SameRun);
        assert_eq!(found, [is_one_run; 2], "{jobs:?} {job_is_batch} {gap_s}");
    }
}

#[test]
fn the_lowest_64_ranks_keep_their_threads_in_any_order_and_no_time_is_lost() {
    let orders: [Vec<u32>; 3] =
        [(0..70).collect(), (0..70).rev().collect(), (0..63).chain((63..70).rev()).collect()];
    for order in orders {
        let job = merged(order.into_iter().map(|number| rank(number, 100 + u64::from(number))));
        let shares: &[ThreadShare] = &job.paths[0].threads;
        let mut times: Vec<(Option<u32>, u128)> =
            shares.iter().map(|it| (job.threads[it.thread].rank, it.inclusive_ns)).collect();
        times.sort();
        let kept = (0..64).map(|number| (Some(number), 100 + u128::from(number)));
        assert_eq!(times, Vec::from_iter([(None, (164..170).sum())].into_iter().chain(kept)));

        let group: &ThreadShare = shares.iter().find(|it| it.spread.is_some()).unwrap();
        let spread =
            Spread { threads: 6, min_ns: 164, max_ns: 169, slowest: "rank 69 main".into() };
        assert_eq!((job.threads.len(), &job.threads[group.thread]), (65, &Thread::group(6)));
        assert_eq!(group.spread.as_deref(), Some(&spread));
    }
}

#[test]
fn folding_a_rank_leaves_the_tree_as_it_is() {
    let part = |number: u32| {
        let mut data = rank(number, 1);
        data.threads = vec![Thread { rank: Some(number), ..Thread::group(5) }];
        data.regions.push(region("step"));
        data.paths.push(path(Some(0), 1, &[1]));
        data.paths.iter_mut().for_each(|it| it.section = crate::profile::data::Section::Unattached);
        data
    };
    let job = merged([0, 1].map(part));
    let tree = |data: &Data| {
        Vec::from_iter(data.paths.iter().map(|it| (it.parent, it.section, it.region)))
    };
    assert_eq!((tree(&job), job.threads), (tree(&part(0)), vec![Thread::group(10)]));
}
