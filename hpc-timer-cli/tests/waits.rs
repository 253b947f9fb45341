//! `hpc-timer waits` on made-up traces, whose answers are worked out by hand.

mod support;

use hpc_timer_data::trace::mpi::SendMode;
use hpc_timer_data::trace::read::What;
use serde_json::Value;
use support::traces::{Job, LARGE, ms, parallel_loop, random_run, traced, work};
use support::{AWKWARD_NAMES, Folder, MS, fixture};

/// Each item of a list as one line with these keys' values. Times are in milliseconds.
fn lines(list: &Value, keys: &[&str]) -> Vec<String> {
    let cell = |item: &Value, key: &str| match &item[key] {
        Value::String(text) => text.clone(),
        Value::Array(path) => {
            path.iter().map(|it| it.as_str().unwrap()).collect::<Vec<_>>().join("/")
        }
        number if key == "seconds" || key.ends_with("_s") => ms(number).to_string(),
        other => other.to_string(),
    };
    let line = |item| keys.iter().map(|key| cell(item, key)).collect::<Vec<_>>().join(" ");
    list.as_array().unwrap().iter().map(line).collect()
}

/// The waits before `MPI_Finalize`.
fn waits(folder: &Folder) -> Vec<String> {
    let all = lines(&folder.json("waits t")["waits"], &["pattern", "path", "rank", "seconds"]);
    all.into_iter().filter(|it| !it.contains("finalize")).collect()
}

fn causes(folder: &Folder) -> Vec<String> {
    lines(&folder.json("waits t")["causes"], &["path", "rank", "direct_s", "knock_on_s"])
}

fn critical_path(folder: &Folder) -> Vec<String> {
    lines(&folder.json("waits t")["critical_path"], &["path", "rank", "seconds", "imbalance_s"])
}

fn efficiencies(folder: &Folder, key: &str) -> Vec<String> {
    let tree = folder.json("waits t")[key].as_object().unwrap().clone();
    let mut all: Vec<String> =
        tree.iter().map(|(name, it)| format!("{name} {:.3}", it.as_f64().unwrap())).collect();
    all.sort();
    all
}

#[test]
fn a_receive_waits_until_its_send_begins() {
    let folder = traced(2, |job| {
        work(job, "compute", &[2, 9]);
        job.ranks[0].enter("halo").receive(1, 8, 10 * MS).exit(10 * MS);
        job.ranks[1].send(0, 8, 10 * MS);
    });
    assert_eq!(waits(&folder), ["late sender halo/MPI_Recv 0 7"]);
    let json = folder.json("waits t");
    let totals =
        ["late_sender_s", "late_receiver_s", "collective_s", "finalize_s", "critical_path_s"];
    assert_eq!(totals.map(|it| ms(&json[it])), [7.0, 0.0, 0.0, 0.0, 10.0]);
    assert_eq!(lines(&json["causes"], &["region", "rank", "seconds"]), ["compute 1 7"]);

    let text = folder.succeed("waits t");
    assert_eq!(
        text.stdout.lines().next(),
        Some("compute on rank 1 caused 7.00 ms of waiting, 100% of all")
    );
    assert_eq!(text.row("causes", "compute"), ["7.00 ms", "100.0", "1", "7.00 ms", "0 ns"]);
    assert_eq!(
        text.row("waiting", "halo › MPI_Recv"),
        ["7.00 ms", "1", "1", "7.00 ms", "0", "late sender"]
    );
    assert_eq!(
        text.row("critical path", "compute"),
        ["9.00 ms", "90.0", "1", "5.50 ms", "3.50 ms"]
    );
}

#[test]
fn a_send_waits_for_its_receive_only_if_it_outlasts_the_posting() {
    for (name, mode, end, expected) in [
        ("MPI_Send", SendMode::Standard, 7, vec!["late receiver MPI_Send 0 4"]),
        ("MPI_Ssend", SendMode::Synchronous, 7, vec!["late receiver MPI_Ssend 0 4"]),
        ("MPI_Send", SendMode::Standard, 5, vec![]),
        ("MPI_Bsend", SendMode::Buffered, 7, vec![]),
    ] {
        let folder = traced(2, |job| {
            work(job, "compute", &[1, 5]);
            job.ranks[0].send_as(name, mode, 1, LARGE, end * MS);
            job.ranks[1].receive(0, LARGE, 7 * MS);
        });
        assert_eq!(waits(&folder), expected, "{name} until {end}");
    }
}

#[test]
fn a_request_waits_in_the_call_that_completes_it_unless_that_is_a_test() {
    for (call, expected) in [
        ("MPI_Wait", vec!["late receiver MPI_Wait 0 3", "late sender MPI_Wait 2 1"]),
        ("MPI_Test", vec![]),
    ] {
        let folder = traced(3, |job| {
            let requests = [job.ranks[0].start_send(1, LARGE), job.ranks[2].start_receive(1, 8)];
            work(job, "compute", &[2, 5, 4]);
            let late = job.ranks[1].start_receive(0, LARGE);
            job.ranks[1].send(2, 8, 6 * MS).call("MPI_Wait", 8 * MS, &[late]);
            job.ranks[0].call(call, 8 * MS, &requests[..1]);
            job.ranks[2].call(call, 8 * MS, &requests[1..]);
        });
        assert_eq!(waits(&folder), expected);
        assert_eq!(folder.succeed("waits t").says("went to tests and probes"), call == "MPI_Test");
    }
}

#[test]
fn a_waitall_counts_its_latest_sender_before_any_receiver() {
    let folder = traced(4, |job| {
        let first = &mut job.ranks[0];
        let requests =
            [first.start_receive(1, 8), first.start_receive(2, 8), first.start_send(3, LARGE)];
        first.call("MPI_Waitall", 10 * MS, &requests);
        job.ranks[1].work("compute", 5 * MS).send(0, 8, 10 * MS);
        job.ranks[2].work("compute", 3 * MS).send(0, 8, 10 * MS);
        job.ranks[3].work("compute", 9 * MS).receive(0, LARGE, 10 * MS);
    });
    assert_eq!(waits(&folder), ["late sender MPI_Waitall 0 5"]);
    assert_eq!(causes(&folder), ["compute 1 5 0"]);
}

#[test]
fn a_probe_waits_in_place_of_its_receive() {
    let folder = traced(2, |job| {
        let found = What::Probe(job.ranks[0].post(1, 8));
        job.ranks[0].call("MPI_Probe", 7 * MS, &[found]).receive(1, 8, 8 * MS);
        job.ranks[1].work("compute", 6 * MS).send(0, 8, 6 * MS);
    });
    assert_eq!(waits(&folder), ["late sender MPI_Probe 0 6"]);
}

#[test]
fn receives_match_in_the_order_of_their_posting() {
    let folder = traced(2, |job| {
        let [first, second] = [0, 1].map(|_| job.ranks[0].start_receive(1, 8));
        job.ranks[0].call("MPI_Wait", 9 * MS, &[second]).call("MPI_Wait", 9 * MS, &[first]);
        job.ranks[1].work("compute", 2 * MS).send(0, 8, 2 * MS).work("compute", 6 * MS).send(
            0,
            8,
            9 * MS,
        );
    });
    assert_eq!(waits(&folder), ["late sender MPI_Wait 0 8"]);
}

#[test]
fn each_kind_of_collective_has_its_own_waiters() {
    let all = vec!["0 6", "3 5", "1 3"];
    for (name, root, bytes, pattern, expected) in [
        ("MPI_Barrier", None, 0, "wait at barrier", all.clone()),
        ("MPI_Allreduce", None, 8, "wait at N×N", all.clone()),
        ("MPI_Alltoallv", None, 8, "wait at N×N", all),
        ("MPI_Allreduce", None, 0, "", vec![]),
        ("MPI_Bcast", Some(1), 8, "late broadcast", vec!["0 3", "3 2"]),
        ("MPI_Scatter", Some(0), 8, "", vec![]),
        ("MPI_Reduce", Some(1), 8, "early reduce", vec!["1 3"]),
        ("MPI_Gather", Some(2), 8, "", vec![]),
        ("MPI_Scan", None, 8, "early scan", vec!["3 5"]),
    ] {
        let folder = traced(4, |job| {
            work(job, "compute", &[1, 4, 7, 2]);
            job.meet(name, root, bytes, MS);
        });
        let sum: f64 = expected.iter().map(|it| it[2..].parse::<f64>().unwrap()).sum();
        assert_eq!(
            waits(&folder),
            Vec::from_iter(expected.iter().map(|it| format!("{pattern} {name} {it}")))
        );
        assert_eq!(ms(&folder.json("waits t")["collective_s"]), sum);
    }
}

#[test]
fn a_rank_that_leaves_an_alltoallv_early_has_not_waited_for_the_last() {
    let folder = traced(3, |job| {
        work(job, "compute", &[1, 2, 7]);
        for (rank, end) in job.ranks.iter_mut().zip([3, 8, 8]) {
            rank.collective("MPI_Alltoallv", None, [8, 8], end * MS);
        }
    });
    assert_eq!(waits(&folder), ["wait at N×N MPI_Alltoallv 1 5"]);
}

#[test]
fn a_non_blocking_collective_waits_only_for_what_its_overlap_leaves() {
    let folder = traced(2, |job| {
        for (rank, before) in job.ranks.iter_mut().zip([1, 8]) {
            let request = rank.work("compute", before * MS).collective(
                "MPI_Iallreduce",
                None,
                [8, 8],
                before * MS,
            );
            rank.work("overlap", 2 * MS).call("MPI_Wait", 11 * MS, &[request]);
        }
    });
    assert_eq!(waits(&folder), ["wait at N×N MPI_Wait 0 5"]);
}

#[test]
fn ranks_that_end_early_wait_at_finalize() {
    let folder = traced(2, |job| {
        job.meet("MPI_Barrier", None, 0, MS);
        job.ranks[1].work("output", 5 * MS);
    });
    let json = folder.json("waits t");
    assert_eq!([ms(&json["finalize_s"]), ms(&json["collective_s"])], [5.0, 0.0]);
    assert_eq!(causes(&folder), ["output 1 5 0"]);
}

/// Rank 0's delay of 6 ms passes down a chain, in which rank 1 adds 2 ms of its own.
fn chain(job: &mut Job) {
    work(job, "compute", &[1, 1, 1, 1]);
    job.ranks[0].work("delay", 6 * MS);
    job.message([0, 1], 8, 0);
    job.ranks[1].work("unpack", 2 * MS);
    job.message([1, 2], 8, 0);
    job.message([2, 3], 8, 0);
    job.ranks[0].work("rest", 2 * MS);
}

#[test]
fn knock_on_waits_go_to_the_first_cause() {
    let folder = traced(4, chain);
    assert_eq!(
        waits(&folder),
        ["late sender MPI_Recv 2 8", "late sender MPI_Recv 3 8", "late sender MPI_Recv 1 6"]
    );
    assert_eq!(causes(&folder), ["delay 0 6 12", "unpack 1 2 2"]);
    assert_eq!(critical_path(&folder), ["delay 0 6 4.5", "unpack 1 2 1.5", "compute 0 1 0"]);
    assert_eq!(
        folder.succeed("waits t --by-rank --top 2").names("waiting"),
        ["MPI_Recv", "MPI_Recv", "(1 more)"]
    );
}

#[test]
fn a_wait_is_shared_among_the_excesses_since_the_ranks_were_last_in_step() {
    let folder = traced(3, |job| {
        work(job, "before", &[9, 1, 10]);
        job.meet("MPI_Barrier", None, 0, 0);
        work(job, "a", &[7, 1, 10]);
        work(job, "b", &[3, 1]);
        work(job, "c", &[0, 4]);
        job.message([0, 1], 8, 0);
    });
    assert_eq!(causes(&folder), ["before 2 10 0", "a 0 3 0", "b 0 1 0"]);
}

#[test]
fn a_long_interval_gives_the_same_as_its_many_calls() {
    let folder = traced(2, |job| {
        job.ranks[1].work("earlier", 500 * MS);
        job.message([1, 0], 8, 0);
        for _ in 0..333 {
            work(job, "a", &[3, 1]);
            work(job, "b", &[2, 1]);
        }
        job.message([0, 1], 8, 0);
    });
    assert_eq!(causes(&folder), ["a 0 666 0", "earlier 1 500 0", "b 0 333 0"]);
}

#[test]
fn an_imbalance_that_moves_from_rank_to_rank_is_on_the_critical_path() {
    let folder = traced(4, |job| {
        for slow in 0..4 {
            work(job, "sweep", &[0, 1, 2, 3].map(|rank| if rank == slow { 5 } else { 1 }));
            job.meet("MPI_Barrier", None, 0, 0);
        }
    });
    assert_eq!(critical_path(&folder), ["sweep 3 20 12"]);
    assert!(
        folder
            .succeed("waits t")
            .says("no single rank is to blame: sweep on 4 ranks caused 48.0 ms")
    );
}

#[test]
fn the_first_line_names_no_rank_where_many_take_turns_at_being_late() {
    let folder = traced(30, |job| {
        for slow in 0..30 {
            job.ranks[slow].work("sweep", MS);
            job.meet("MPI_Barrier", None, 0, 0);
        }
    });
    assert!(
        folder
            .succeed("waits t")
            .stdout
            .starts_with("sweep on 30 ranks caused 870 ms of waiting, 100% of all\n")
    );
}

#[test]
fn the_first_line_prefers_the_programs_own_cause_to_a_slow_mpi_call() {
    let folder = traced(2, |job| {
        job.ranks[1].work("pack", 2 * MS).send(0, 8, 10 * MS).send(0, 8, 10 * MS);
        job.ranks[0].receive(1, 8, 2 * MS).receive(1, 8, 10 * MS);
        let run = &mut job.ranks[1].run;
        (run.wall_ns, run.queued_ns, run.overhead_ns) = (10, Some(8), Some(2));
    });
    assert_eq!(causes(&folder), ["MPI_Send 1 8 0", "pack 1 2 0"]);
    let text = folder.succeed("waits t");
    assert!(text.stdout.starts_with(
        "pack on rank 1 caused 2.00 ms of waiting, 20% of all; time inside MPI calls caused 80%\n"
    ));
    assert!(
        text.says("queued for a processor for 80% of its time")
            && text.says("the timer took about 2 ns")
    );
}

#[test]
fn the_critical_path_of_threads_follows_the_last_worker() {
    let folder = traced(0, |job| {
        job.ranks[0].work("setup", 4 * MS);
        parallel_loop(job, 0, [[0, 9], [0, 3]], 10);
        parallel_loop(job, 0, [[0, 3], [2, 6]], 6);
    });
    assert_eq!(critical_path(&folder), ["loop/task 0 15 5.5", "setup 0 4 2", "loop 0 1 0.5"]);
    assert_eq!(
        efficiencies(&folder, "efficiency"),
        ["parallel 0.600", "parallel_regions 0.686", "serial_regions 0.875"]
    );
    let text = folder.succeed("waits t");
    assert!(text.stdout.starts_with("sharing loop › task evenly among the threads could gain 5.50 ms, 28% of the run\n20.0 ms run · 2 threads\n"));
}

#[test]
fn a_launcher_that_ran_the_shorter_task_is_not_on_the_critical_path() {
    let folder = traced(0, |job| {
        let main = &mut job.ranks[0];
        let launch = main.enter("loop").current();
        main.workers.push(vec![(launch, "long", [0, 10 * MS])]);
        main.work("short", 2 * MS).exit(10 * MS);
    });
    assert_eq!(critical_path(&folder), ["loop/long 0 10 5"]);
}

#[test]
fn a_workers_task_can_be_the_cause_of_another_ranks_wait() {
    let folder = traced(2, |job| {
        work(job, "setup", &[2, 2]);
        parallel_loop(job, 0, [[0, 2], [0, 2]], 2);
        parallel_loop(job, 1, [[0, 2], [0, 6]], 6);
        job.meet("MPI_Allreduce", None, 8, 2 * MS);
    });
    assert_eq!(causes(&folder), ["loop/task 1 4 0"]);
    // The run takes 10 ms, the ranks are outside MPI for 4 and 8, and their mean threads work for 3 and 5.
    let expected = [
        ("communication", 0.8, 0.8),
        ("load_balance", 0.75, 0.8),
        ("mpi", 0.6, 0.6),
        ("parallel", 0.4, 0.4),
        ("parallel_regions", 0.8, 0.9),
        ("serial_regions", 5.0 / 6.0, 0.9),
        ("serialisation", 1.0, 1.0),
        ("threads", 4.0 / 6.0, 0.8),
        ("transfer", 0.8, 0.8),
    ];
    assert_eq!(
        efficiencies(&folder, "efficiency"),
        expected.map(|it| format!("{} {:.3}", it.0, it.1))
    );
    assert_eq!(
        efficiencies(&folder, "additive_efficiency"),
        expected.map(|it| format!("{} {:.3}", it.0, it.2))
    );
}

#[test]
fn ranks_that_take_turns_lose_to_serialisation_and_not_to_balance() {
    let folder = traced(2, |job| {
        for [from, to] in [[0, 1], [1, 0]] {
            job.ranks[from].work("compute", 4 * MS);
            job.message([from, to], 8, MS);
        }
    });
    let expected = [
        "communication 0.400",
        "load_balance 1.000",
        "parallel 0.400",
        "serialisation 0.500",
        "transfer 0.800",
    ];
    assert_eq!(efficiencies(&folder, "efficiency"), expected);
    assert_eq!(
        folder.succeed("waits t").names("efficiency"),
        ["parallel", "load balance", "communication", "serialisation", "transfer"]
    );
}

#[test]
fn a_wait_within_the_clocks_error_is_not_claimed() {
    let folder = traced(2, |job| {
        job.ranks[1].clock_error = Some(2 * MS);
        for delay in [1, 5] {
            job.ranks[1].work("compute", delay * MS);
            job.message([1, 0], 8, 0);
        }
    });
    assert_eq!(waits(&folder), ["late sender MPI_Recv 0 5"]);
    let said = "clocks agree to within 2.00 ms; waits within that error are not counted, and come to 1.00 ms";
    assert!(folder.succeed("waits t").says(said));
}

#[test]
fn clocks_that_were_not_measured_are_judged_by_the_messages() {
    let folder = traced(2, |job| {
        job.ranks.iter_mut().for_each(|rank| rank.clock_error = None);
        job.ranks[1].clock_lag = 3 * MS;
        job.message([0, 1], 8, 0);
        work(job, "compute", &[10, 10]);
        job.message([0, 1], 8, 0);
        job.meet("MPI_Barrier", None, 0, MS);
    });
    assert_eq!(causes(&folder), [""; 0]);
    assert!(
        folder
            .succeed("waits t")
            .says("was not measured, and messages show it to be at least 3.00 ms")
    );
}

#[test]
fn an_incomplete_trace_says_so_first_and_gets_no_efficiencies() {
    let says_first = |folder: &Folder, cause: &str| {
        let (text, json) = (folder.succeed("waits t"), folder.succeed("waits t --json"));
        assert!(
            text.stdout.starts_with("the trace is incomplete") && text.says(cause),
            "{}",
            text.stdout
        );
        assert!(json.stderr.contains(cause) && json.stdout.contains(r#""complete":false"#));
        assert!(
            text.table("efficiency").is_empty() && json.stdout.contains(r#""efficiency":null"#)
        );
    };
    let folder = traced(4, chain);
    std::fs::remove_file(folder.path("t/rank1.trace")).unwrap();
    says_first(&folder, "of the 4 ranks, these have no trace: 1");

    let folder = traced(2, |job| _ = job.ranks[0].receive(1, 8, MS));
    says_first(&folder, "no send matches 1 receive, such as rank 0's from rank 1 with tag 0");

    let folder = traced(2, |job| _ = job.ranks[0].collective("MPI_Barrier", None, [0, 0], MS));
    says_first(&folder, "some ranks' parts are missing from 1 collective");

    let whole = std::fs::read(fixture("trace-v2/rank1.trace")).unwrap();
    let folder = Folder::new();
    folder.write("t/rank0.trace", std::fs::read(fixture("trace-v2/rank0.trace")).unwrap());
    for length in (200..whole.len()).step_by(whole.len() / 23) {
        folder.write("t/rank1.trace", &whole[..length]);
        match folder.run("waits t") {
            refused if refused.status == 2 => {
                assert!(refused.stderr.contains("rank1.trace"), "{refused:?}")
            }
            _ => says_first(&folder, "cut short or damaged: t/rank1.trace"),
        }
    }
}

#[test]
fn a_run_that_stops_before_finalize_is_whole_only_if_no_rank_is_left_in_a_call() {
    for is_stuck in [false, true] {
        let folder = traced(4, |job| {
            chain(job);
            job.ranks.iter_mut().for_each(|rank| rank.reaches_finalize = false);
            is_stuck.then(|| job.ranks[3].enter("MPI_Recv"));
        });
        assert_eq!(folder.json("waits t")["complete"], !is_stuck);
        assert!(folder.succeed("waits t").says("before MPI_Finalize"));
        assert_eq!(causes(&folder), ["delay 0 6 12", "unpack 1 2 2"]);
    }
}

#[test]
fn older_traces_are_analysed_and_say_what_they_lack() {
    for (name, lacks_requests) in
        [("trace-v1", true), ("trace-v2", false), ("released-c5ace76/trace", true)]
    {
        let (folder, command) = (Folder::new(), format!("waits {}", fixture(name).display()));
        let (text, json) = (folder.succeed(&command), folder.json(&command));
        assert!(text.says("which did not record persistent requests"), "{}", text.stdout);
        assert_eq!(
            text.says("does not say when a non-blocking receive was posted"),
            lacks_requests
        );
        assert!(json["complete"] == true && json["collective_s"].as_f64() > Some(0.0), "{name}");
        assert_eq!(json["critical_path_s"], json["run_s"]);
    }
}

/// The fixture is of `planted` in `tests/interop/mpi_waits.rs`, with the times that each rank printed.
#[test]
fn a_saved_run_has_the_waits_that_its_own_clocks_saw() {
    let saved = fixture("trace-v2-kinds");
    let [first, second] =
        [0, 1].map(|it| std::fs::read_to_string(saved.join(format!("arrivals.{it}"))).unwrap());
    let time = |line: &str| line.rsplit(',').next().unwrap().parse::<f64>().unwrap();
    let json = Folder::new().json(&format!("waits {}", saved.display()));
    for (early, late) in first.lines().zip(second.lines()) {
        let case = early.split(',').next().unwrap();
        let wait =
            json["waits"].as_array().unwrap().iter().find(|it| it["path"][0] == case).unwrap();
        let error = wait["seconds"].as_f64().unwrap() / (time(late) - time(early)) - 1.0;
        assert!(error.abs() < 0.05 && wait["rank"] == 0, "{case}: {error}");
    }
    assert_eq!(first.lines().count(), 13);
}

#[test]
fn a_profile_is_refused_with_the_way_to_a_trace() {
    assert!(
        Folder::new()
            .fail("waits fixture.json")
            .contains("is a profile, and the search for waits needs a trace")
    );
}

#[test]
fn names_stay_text() {
    for name in AWKWARD_NAMES.into_iter().chain(["\u{9b}31m"]) {
        let folder = traced(2, |job| {
            job.ranks[1].work(name, MS);
            job.meet("MPI_Barrier", None, 0, 0);
        });
        assert!(folder.succeed("waits t").stdout.lines().next().unwrap().ends_with("100% of all"));
        assert_eq!(folder.json("waits t")["causes"][0]["region"], name);
    }
}

#[test]
fn in_any_run_the_waits_fit_their_calls_and_their_causes_and_the_critical_path_fits_the_run() {
    let (folder, mut knock_on) = (Folder::new(), 0.0);
    for seed in 0..60 {
        let length = random_run(&folder.path("t"), seed);
        let json = folder.json("waits t");
        let sum = |list: &str, key: &str| {
            json[list].as_array().unwrap().iter().map(|it| it[key].as_f64().unwrap()).sum::<f64>()
        };
        assert_eq!(
            (ms(&json["critical_path_s"]), &json["complete"]),
            (length as f64 / 1e6, &true.into()),
            "seed {seed}"
        );
        assert!((sum("causes", "seconds") - sum("waits", "seconds")).abs() < 1e-12, "seed {seed}");
        knock_on += sum("causes", "knock_on_s");
        assert!(
            json["efficiency"]
                .as_object()
                .unwrap()
                .values()
                .all(|it| (0.0..=1.0).contains(&it.as_f64().unwrap()))
        );

        for rank in 0..json["ranks"].as_u64().unwrap() {
            let csv = folder.succeed(&format!("export t/rank{rank}.trace -f csv -o -")).stdout;
            let rows: Vec<std::collections::HashMap<String, String>> =
                csv::Reader::from_reader(csv.as_bytes())
                    .deserialize()
                    .map(Result::unwrap)
                    .collect();
            for row in rows.iter().filter(|it| it["path"].starts_with("MPI_")) {
                let own = json["waits"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|it| it["rank"] == rank && it["path"][0] == row["path"]);
                let waited: f64 = own.map(|it| ms(&it["seconds"])).sum();
                assert!(
                    waited * 1e6 < row["inclusive_ns"].parse::<f64>().unwrap() + 0.5,
                    "seed {seed}: {row:?}"
                );
            }
        }
    }
    assert!(knock_on > 0.0);
}

#[test]
fn clocks_that_contradict_the_messages_bring_no_hang_and_lose_no_time() {
    let folder = Folder::new();
    for seed in 0..40 {
        let (mut job, mut random) =
            (Job::new(&folder.path("t"), 3), fastrand::Rng::with_seed(seed));
        // The ranks receive before they send, so the messages go round in a circle that no run can have.
        for (at, rank) in job.ranks.iter_mut().enumerate() {
            for _ in 0..30 {
                let end = rank.now + random.u64(..4) * MS;
                rank.receive((at + 1) % 3, 8, end).send((at + 2) % 3, 8, end);
                rank.now = rank.now.next_multiple_of(3 * MS);
            }
        }
        let length = job.finish();
        assert_eq!(
            ms(&folder.json("waits t")["critical_path_s"]),
            length as f64 / 1e6,
            "seed {seed}"
        );
    }
}

#[test]
fn a_trace_that_no_run_could_leave_gets_an_answer_or_an_error() {
    let (folder, mut replayed) = (Folder::new(), 0);
    for seed in 0..40 {
        let (mut job, mut random) =
            (Job::new(&folder.path("t"), 3), fastrand::Rng::with_seed(seed));
        let mut requests = [Vec::new(), Vec::new(), Vec::new()];
        for _ in 0..random.usize(..30) {
            let (one, other, length) = (random.usize(..3), random.usize(..3), random.u64(..3) * MS);
            let (rank, bytes) = (&mut job.ranks[one], [0, 8, LARGE][random.usize(..3)]);
            let end = rank.now + length;
            match random.u8(..7) {
                0 => _ = rank.enter("loop"),
                1 => {
                    let (launch, now) = (rank.current(), rank.now);
                    rank.workers.resize(3, Vec::new());
                    let begin = rank.workers[other].last().map_or(0, |it| it.2[1]).max(now);
                    rank.workers[other].extend((launch > 1).then_some((
                        launch,
                        "task",
                        [begin, begin + length],
                    )));
                }
                2 if rank.current() > 1 => _ = rank.exit(end),
                3 => {
                    _ = rank.call(
                        ["MPI_Waitall", "MPI_Test"][random.usize(..2)],
                        end,
                        &std::mem::take(&mut requests[one]),
                    )
                }
                4 => {
                    let name = ["MPI_Ibcast", "MPI_Ireduce", "MPI_Iscan", "MPI_Ibarrier"]
                        [random.usize(..4)];
                    for (rank, own) in job.ranks.iter_mut().zip(&mut requests) {
                        own.push(rank.collective(name, Some(other as u32), [bytes; 2], rank.now));
                    }
                }
                5 => {
                    requests[one].push(rank.start_send(other, bytes));
                    requests[other].push(job.ranks[other].start_receive(one, bytes));
                }
                _ => {
                    rank.receive(other, bytes, end);
                    let end = job.ranks[other].now + length;
                    job.ranks[other].send(one, bytes, end);
                }
            }
        }
        let length = job.finish();
        assert_eq!(
            ms(&folder.json("waits t")["critical_path_s"]),
            length as f64 / 1e6,
            "seed {seed}"
        );
        let replay = folder.run("replay t --latency 1us --bandwidth 1GB/s -o p");
        assert!(
            replay.status == 0 || replay.stderr.starts_with("hpc-timer: "),
            "seed {seed}: {replay:?}"
        );
        if replay.status == 0 {
            folder.succeed("waits p");
            replayed += 1;
        }
    }
    assert!(replayed > 5);
}
