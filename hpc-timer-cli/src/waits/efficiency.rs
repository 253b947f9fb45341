//! POP's tree of efficiencies.
//!
//! It is a ladder of times, from the run's length down to the useful time of the mean thread. Each
//! rung leaves out one kind of loss, and each efficiency compares two rungs.

use crate::execution::{Execution, Process};

/// An efficiency, with those that it splits into.
pub struct Efficiency {
    pub name: &'static str,
    /// The product of its children's.
    pub multiplicative: f64,
    /// What it lacks of 1 is a share of the run, and the sum of what its children lack.
    pub additive: f64,
    pub children: Vec<Efficiency>,
}

/// The nanoseconds of one process.
struct Times {
    outside_mpi: f64,
    /// What its mean thread would have worked, had all threads been busy whenever a worker was.
    with_full_teams: f64,
    /// What its mean thread worked.
    useful: f64,
}

impl Times {
    fn of(run: &Execution, process: &Process) -> Self {
        let work = |thread: usize| {
            let mut sum: u64 = 0;
            run.each_own_piece(thread, [0, run.length], |path, nanoseconds| {
                sum += if run.paths.is_work(path) { nanoseconds } else { 0 };
            });
            sum as f64
        };
        let joining = |thread: usize| {
            run.threads[thread].joins.iter().map(|it| it.end - it.begin).sum::<u64>() as f64
        };
        let (outside_mpi, width) = (work(process.threads.start), f64::from(process.width));
        let of_all: f64 = process.threads.clone().map(|it| work(it) - joining(it)).sum();
        // Work that overlaps the lead thread's MPI calls would take the efficiency above 1.
        let useful: f64 = (of_all / width).clamp(0.0, outside_mpi);
        let threaded: f64 = (process.threaded_ns as f64).min(outside_mpi);
        let with_full_teams: f64 =
            (threaded + (outside_mpi - threaded) / width).clamp(useful, outside_mpi);
        Self { outside_mpi, with_full_teams, useful }
    }
}

impl Efficiency {
    /// `None` if the trace lacks a part of the run, or has neither MPI nor launched threads. `ideal` is
    /// the run's length on a network that takes no time, if that is known.
    pub fn of(run: &Execution, ideal: Option<f64>) -> Option<Self> {
        let has_threads: bool =
            run.processes.iter().any(|it| it.width > 1) && !run.reliability.has_unattached_work;
        let has_one_team: bool = has_threads && run.processes.len() == 1;
        if !run.reliability.defects().is_empty() || !(run.has_mpi() || has_one_team) {
            return None;
        }
        let times: Vec<Times> =
            run.processes.iter().map(|process| Times::of(run, process)).collect();
        let mean = |of: fn(&Times) -> f64| times.iter().map(of).sum::<f64>() / times.len() as f64;
        let [outside, full, useful] =
            [mean(|it| it.outside_mpi), mean(|it| it.with_full_teams), mean(|it| it.useful)];
        let (length, slowest) =
            (run.length as f64, times.iter().map(|it| it.outside_mpi).fold(0.0, f64::max));
        let ratio = |name: &'static str, lower: f64, upper: f64, children: Vec<Self>| Self {
            name,
            multiplicative: if upper > 0.0 { lower / upper } else { 1.0 },
            additive: 1.0 - (upper - lower) / length.max(1.0),
            children,
        };
        let leaf =
            |name: &'static str, lower: f64, upper: f64| ratio(name, lower, upper, Vec::new());

        let of_network: Vec<Self> =
            ideal.map(|it| it.min(length).max(slowest)).map_or_else(Vec::new, |ideal| {
                vec![leaf("serialisation", slowest, ideal), leaf("transfer", ideal, length)]
            });
        let of_mpi = vec![
            leaf("load balance", outside, slowest),
            ratio("communication", slowest, length, of_network),
        ];
        let of_threads =
            vec![leaf("serial regions", full, outside), leaf("parallel regions", useful, full)];
        Some(match (run.has_mpi(), has_threads) {
            (true, true) => {
                let both = vec![
                    ratio("MPI", outside, length, of_mpi),
                    ratio("threads", useful, outside, of_threads),
                ];
                ratio("parallel", useful, length, both)
            }
            (true, false) => ratio("parallel", outside, length, of_mpi),
            (false, _) => ratio("parallel", useful, outside, of_threads),
        })
    }
}
