//! `hpc-timer replay` on made-up traces, whose predictions are worked out by hand.

mod support;

use hpc_timer_data::trace::mpi::SendMode;
use hpc_timer_data::trace::read::What;
use serde_json::Value;
use support::traces::{Job, ms, parallel_loop, random_run, traced, work};
use support::{AWKWARD_NAMES, Folder, MS, fixture};

/// On `NETWORK`, a megabyte takes 10 ms.
const MB: u64 = 1_000_000;
const NETWORK: &str = "--latency 1ms --bandwidth 100MB/s";
const NO_LATENCY: &str = "--latency 0 --bandwidth 100MB/s";

fn predicted(folder: &Folder, options: &str) -> f64 {
    ms(&folder.json(format!("replay t {options}").trim())["predicted_s"])
}

fn there_and_back() -> Folder {
    traced(2, |job| {
        job.ranks[0].work("compute", 5 * MS);
        job.message([0, 1], MB, MS);
        job.message([1, 0], MB, MS);
    })
}

#[test]
fn a_message_takes_the_latency_and_its_bytes_over_the_bandwidth() {
    let folder = there_and_back();
    assert_eq!(predicted(&folder, NETWORK), 5.0 + 2.0 * (1.0 + 10.0));
    assert_eq!(predicted(&folder, "--ideal"), 5.0);

    let text = folder.succeed(&format!("replay t {NETWORK}"));
    assert!(text.stdout.starts_with(
        "predicted 27.0 ms, against 7.00 ms recorded (+285.7%), for 2 ranks on 2 nodes\n"
    ));
    assert!(
        text.says("bound by bandwidth: 25.0 ms with no latency, 7.00 ms with unlimited bandwidth")
    );
    assert_eq!(text.row("machine", "bandwidth"), ["100 MB/s", "given"]);
    assert_eq!(
        text.row("total on the mean rank", "compute"),
        ["2.50 ms", "35.7", "2.50 ms", "9.3"]
    );
    let regions = &folder.json(&format!("replay t {NETWORK}"))["regions"];
    assert_eq!(
        regions.as_array().unwrap().iter().map(|it| ms(&it["predicted_s"])).sum::<f64>(),
        27.0
    );
}

#[test]
fn only_a_send_below_the_eager_limit_or_a_buffered_one_goes_before_its_receive() {
    for (name, mode, limit, expected) in [
        ("MPI_Send", SendMode::Standard, "1000001", 31.0),
        ("MPI_Send", SendMode::Standard, "1MB", 61.0),
        ("MPI_Bsend", SendMode::Buffered, "0", 31.0),
        ("MPI_Ssend", SendMode::Synchronous, "unlimited", 61.0),
    ] {
        let folder = traced(2, |job| {
            job.ranks[0].send_as(name, mode, 1, MB, 20 * MS).work("after", 30 * MS);
            job.ranks[1].work("before", 20 * MS).receive(0, MB, 20 * MS);
        });
        assert_eq!(
            predicted(&folder, &format!("{NETWORK} --eager-limit {limit}")),
            expected,
            "{name} {limit}"
        );
    }
}

#[test]
fn a_request_overlaps_work_and_a_loop_of_tests_only_waits() {
    let folder = traced(2, |job| {
        let requests = [job.ranks[0].start_send(1, MB), job.ranks[1].start_receive(0, MB)];
        for (rank, request) in job.ranks.iter_mut().zip(requests) {
            rank.work("overlap", 4 * MS);
            (5..50).for_each(|end| _ = rank.call("MPI_Test", end * MS, &[]));
            rank.call("MPI_Test", 50 * MS, &[request]);
        }
    });
    assert_eq!(predicted(&folder, NETWORK), 11.0);
    assert_eq!(predicted(&folder, "--latency 1ms --bandwidth 1GB/s"), 5.0);
}

#[test]
fn a_probe_returns_when_its_message_is_announced() {
    let folder = traced(2, |job| {
        let found = What::Probe(job.ranks[0].post(1, MB));
        job.ranks[0].call("MPI_Probe", 6 * MS, &[found]).work("allocate", 2 * MS).receive(
            1,
            MB,
            9 * MS,
        );
        job.ranks[1].work("compute", 6 * MS).send(0, MB, 9 * MS);
    });
    assert_eq!(predicted(&folder, NETWORK), 6.0 + 1.0 + 2.0 + 1.0 + 10.0);
}

/// Four ranks, which all begin these transfers of a megabyte at once.
fn at_once(transfers: &[[usize; 2]]) -> Folder {
    traced(4, |job| {
        let mut requests = vec![Vec::new(); 4];
        for &[from, to] in transfers {
            requests[from].push(job.ranks[from].start_send(to, MB));
            requests[to].push(job.ranks[to].start_receive(from, MB));
        }
        job.ranks
            .iter_mut()
            .zip(requests)
            .for_each(|(rank, own)| _ = rank.call("MPI_Waitall", MS, &own));
    })
}

#[test]
fn transfers_queue_for_links_and_buses() {
    let (inward, outward) = ([[1, 0], [2, 0], [3, 0]], [[0, 1], [0, 2], [0, 3]]);
    let (both_ways, apart) = ([[0, 1], [1, 0]], [[0, 1], [2, 3]]);
    for (transfers, options, expected) in [
        (&inward[..], "--links 1", 30.0),
        (&inward, "--links 2", 20.0),
        (&inward, "--links unlimited", 10.0),
        (&outward, "--duplex full", 30.0),
        (&both_ways, "--duplex full", 10.0),
        (&both_ways, "--duplex half", 20.0),
        (&apart, "--buses 0", 10.0),
        (&apart, "--buses 1", 20.0),
    ] {
        assert_eq!(
            predicted(&at_once(transfers), &format!("{NO_LATENCY} {options}")),
            expected,
            "{options}"
        );
    }
}

#[test]
fn ranks_on_one_node_have_a_connection_of_their_own_and_share_its_links() {
    let folder = at_once(&[[0, 1], [2, 3]]);
    for (options, expected) in [
        ("--ranks-per-node 2", 3.0),
        ("--ranks-per-node 2 --placement interleave", 20.0),
        ("--placement 7,7,3,9", 10.0),
    ] {
        let options = format!("{NO_LATENCY} --node-latency 2ms --node-bandwidth 1GB/s {options}");
        assert_eq!(predicted(&folder, &options), expected, "{options}");
    }
    assert!(
        folder
            .fail("replay t --placement 0,1")
            .contains("lists 2 nodes, and the trace has 4 ranks")
    );
}

#[test]
fn a_collective_is_a_fan_in_and_a_fan_out() {
    // Eight ranks make a tree of three stages, with one, two and four transfers. 10 kB take 0.1 ms.
    for (name, root, bytes, options, expected) in [
        ("MPI_Barrier", None, 0, "", 14.0),
        ("MPI_Barrier", None, 0, " --collective barrier=log,1", 4.0),
        ("MPI_Bcast", Some(0), 10_000, "", 3.3),
        ("MPI_Bcast", Some(0), 10_000, " --buses 2", 4.4),
        ("MPI_Reduce", Some(0), 10_000, "", 3.6),
        ("MPI_Allreduce", None, 10_000, "", 6.9),
        ("MPI_Allreduce", None, 10_000, " --collective MPI_Allreduce=lin:mean,0", 7.7),
        ("MPI_Scan", None, 10_000, "", 6.6),
        ("MPI_Allreduce", None, 0, "", 0.0),
    ] {
        let folder = traced(8, |job| job.meet(name, root, bytes, MS));
        assert_eq!(predicted(&folder, &format!("{NETWORK}{options}")), expected, "{name}{options}");
    }
}

#[test]
fn a_rooted_collective_holds_up_only_those_that_need_the_late_rank() {
    for (name, root, expected) in [
        ("MPI_Allreduce", None, 15.0),
        ("MPI_Bcast", Some(1), 15.0),
        ("MPI_Bcast", Some(0), 10.0),
        ("MPI_Reduce", Some(0), 15.0),
        ("MPI_Reduce", Some(1), 10.0),
        ("MPI_Scan", None, 10.0),
    ] {
        let folder = traced(2, |job| {
            job.ranks[1].work("before", 5 * MS);
            job.meet(name, root, 8, MS);
            job.ranks[0].work("after", 10 * MS);
        });
        assert_eq!(predicted(&folder, "--ideal"), expected, "{name} {root:?}");
    }
}

#[test]
fn a_faster_region_gains_only_until_another_rank_is_the_slowest() {
    let folder = traced(2, |job| {
        job.ranks[0].enter("solve").work("sweep", 12 * MS).exit(16 * MS);
        job.ranks[1].work("output", 9 * MS);
        job.meet("MPI_Barrier", None, 0, 0);
    });
    for (speed, expected) in [
        ("sweep=2", 10.0),
        ("sweep=4", 9.0),
        ("solve=0.5", 32.0),
        ("2", 8.0),
        ("2 --speed sweep=2x", 5.0),
    ] {
        assert_eq!(predicted(&folder, &format!("--ideal --speed {speed}")), expected, "{speed}");
    }
    assert!(folder.fail("replay t --speed swep=2").contains("There are: output, solve, sweep"));
}

#[test]
fn a_faster_task_shortens_its_launcher() {
    let folder = traced(0, |job| parallel_loop(job, 0, [[0, 8], [0, 3]], 10));
    assert_eq!(
        ["", "--speed task=2", "--speed loop=2"].map(|it| predicted(&folder, it)),
        [10.0, 6.0, 5.0]
    );
    folder.succeed("replay t --speed task=2 -o faster");
    assert_eq!(ms(&folder.json("waits faster")["run_s"]), 6.0);
}

/// Messages of many sizes there and back, on a network of 20 µs and 2 ns a byte.
fn measured(job: &mut Job) {
    for bytes in (0..40).map(|it| 8 << (it / 2)) {
        for [from, to] in [[0, 1], [1, 0]] {
            job.ranks[from].work("compute", MS);
            job.message([from, to], bytes, 20_000 + 2 * bytes);
        }
    }
}

#[test]
fn what_is_not_given_is_fitted_and_gives_the_recorded_run_again() {
    let folder = traced(2, measured);
    let (text, json) = (folder.succeed("replay t"), folder.json("replay t"));
    assert_eq!(text.row("machine", "latency"), ["20.0 µs", "fitted"]);
    assert_eq!(text.row("machine", "bandwidth"), ["500 MB/s", "fitted"]);
    assert_eq!(ms(&json["predicted_s"]), ms(&json["recorded_s"]));
    assert_eq!(predicted(&folder, "--latency 1020us"), ms(&json["recorded_s"]) + 80.0);
}

#[test]
fn senders_that_wait_for_their_receivers_give_a_fit_too() {
    let folder = traced(2, |job| {
        for bytes in [100_000, 400_000] {
            let end = job.latest() + MS + 20_000 + 2 * bytes;
            job.ranks[0].send(1, bytes, end);
            let request = job.ranks[1].work("compute", MS).start_receive(0, bytes);
            job.ranks[1].work("overlap", 20_000 + 2 * bytes).call("MPI_Wait", end, &[request]);
        }
    });
    let text = folder.succeed("replay t");
    assert_eq!(
        ["latency", "bandwidth"].map(|it| text.row("machine", it)[0]),
        ["20.0 µs", "500 MB/s"]
    );
}

#[test]
fn a_fit_that_does_not_give_the_recorded_run_again_says_so() {
    let faster = "replay t --speed compute=2";
    assert!(
        traced(2, measured)
            .succeed(faster)
            .says("in this trace, and with nothing changed it is off the recorded run by")
    );
    assert!(!traced(2, measured).succeed(faster).says("rough"));
    let with_a_slow_barrier = traced(2, |job| {
        measured(job);
        job.meet("MPI_Barrier", None, 0, job.latest());
    });
    assert!(with_a_slow_barrier.succeed(faster).says("by -50.0%, so take the prediction as rough"));
}

#[test]
fn the_eager_limit_is_fitted_to_the_sends_that_waited_or_did_not() {
    let limit = |bytes: u64, has_waited: bool| {
        let folder = traced(2, |job| {
            for end in (1..=3).map(|it| it * MS) {
                let now = job.ranks[0].now;
                job.ranks[0].send(1, bytes, if has_waited { end } else { now });
                job.ranks[1].work("compute", MS - 1000).receive(0, bytes, end);
            }
        });
        folder.succeed("replay t").row("machine", "eager-limit").join(" ")
    };
    assert_eq!(
        [limit(4096, true), limit(4096, false), limit(50_000, false)],
        ["4 KiB fitted", "32 KiB default", "50001 B fitted"]
    );
    let waiting_for_senders = traced(3, |job| {
        for _ in 0..4 {
            work(job, "compute", &[1, 2, 3]);
            job.exchange(1, 4096, 1000);
        }
    });
    assert_eq!(
        waiting_for_senders.succeed("replay t").row("machine", "eager-limit"),
        ["32 KiB", "default"]
    );
}

#[test]
fn a_network_file_as_people_type_it_gives_the_same_as_the_options() {
    let folder = there_and_back();
    for text in [
        "latency = 1ms\nbandwidth = 100MB/s\n",
        "\u{feff}# our cluster\r\n\r\nLatency=\"1000 \u{3bc}s\"  # measured\r\n\tbandwidth = '800 Mbit/s'\r\nranks_per_node = 1",
    ] {
        folder.write("net.txt", text);
        assert_eq!(predicted(&folder, "--network net.txt"), 27.0);
    }
    assert_eq!(predicted(&folder, "--network net.txt --latency 2ms"), 29.0);
    for (text, cause) in [
        ("latency = 1\n", "line 1: latency cannot be `1`: it takes a time"),
        ("\nlatncy = 1us\n", "line 2: `latncy` is no parameter"),
        ("bandwidth = 10gb/s", "could be bits or bytes"),
        ("links = 1\nlinks = 2", "links is set on line 1 too"),
        ("latency: 1us", "not of the form"),
        ("# nothing", "sets nothing"),
    ] {
        folder.write("net.txt", text);
        let message = folder.fail("replay t --network net.txt");
        assert!(message.contains("net.txt") && message.contains(cause), "{message}");
    }
    assert!(folder.fail("replay t --latency -1us").contains("--latency cannot be `-1us`"));
}

#[test]
fn a_sweep_tells_what_bounds_the_run_in_a_table_and_a_plot() {
    let folder = there_and_back();
    let sweep = "replay t --bandwidth 100GB/s --sweep latency=0,1ms,10ms";
    let text = folder.succeed(&format!("{sweep} --plot plot.svg"));
    let rows: Vec<String> =
        text.table("sweep").iter().map(|it| [it[0], it[1], it[3]].join(", ")).collect();
    assert_eq!(
        rows,
        [
            "latency 0, 5.02 ms, neither",
            "latency 1ms, 7.02 ms, latency",
            "latency 10ms, 25.0 ms, latency"
        ]
    );
    let plot = folder.read("plot.svg");
    let plot = roxmltree::Document::parse(&plot).unwrap();
    let heights = plot.descendants().filter_map(|it| it.attribute("cy")?.parse::<f64>().ok());
    let [first, second, third] = heights.collect::<Vec<f64>>()[..] else {
        panic!("not three points")
    };
    assert!(((first - third) / (first - second) - 10.0).abs() < 0.1);

    let points = &folder.json("replay t --ideal --sweep speed:compute=1..16")["sweep"]["points"];
    assert_eq!([0, 4, 8].map(|it| ms(&points[it]["predicted_s"])), [5.0, 1.25, 0.3125]);
    assert!(folder.fail("replay t --sweep latency=0..1ms").contains("neither 0 nor unlimited"));
}

#[test]
fn a_predicted_trace_opens_in_every_command() {
    let folder = there_and_back();
    folder.succeed("replay t --ideal -o p");
    folder.succeed(&format!("replay t {NETWORK} -o p"));
    let waits = folder.json("waits p");
    assert_eq!([ms(&waits["run_s"]), ms(&waits["late_sender_s"])], [27.0, 5.0]);
    assert_eq!(
        folder.succeed("report p --view flat").row("flat profile", "MPI_Recv")[2],
        "27.0 ms"
    );
    for command in [
        "html p -o p.html",
        "table p",
        "export p -f chrome -o -",
        "export p -f paraver -o out",
        "diff t p",
        "replay p",
    ] {
        folder.succeed(command);
    }
    assert!(folder.fail("replay t -o t").contains("holds the input"));
    assert!(folder.fail("replay p -o t").contains("holds a recorded trace"));
}

#[test]
fn older_traces_are_replayed_and_keep_their_calls() {
    for name in ["trace-v1", "trace-v2", "released-c5ace76/trace"] {
        let (folder, trace) = (Folder::new(), fixture(name).display().to_string());
        let json = folder.json(&format!("replay {trace} {NETWORK} -o p"));
        assert!(json["notes"].to_string().contains("earlier release"), "{name}");
        let sent = |source: &str| {
            folder
                .succeed(&format!("export {source} -f chrome -o -"))
                .stdout
                .matches(r#""ph":"s""#)
                .count()
        };
        assert!(sent("p") > 0 && sent("p") == sent(&trace), "{name}");
        assert_eq!(ms(&folder.json("waits p")["run_s"]), ms(&json["predicted_s"]), "{name}");
    }
}

#[test]
fn a_run_that_is_not_whole_is_refused() {
    let folder = there_and_back();
    let whole = std::fs::read(folder.path("t/rank1.trace")).unwrap();
    folder.write("t/rank1.trace", &whole[..whole.len() - 10]);
    assert!(folder.fail("replay t").contains("rank1.trace"));
    std::fs::remove_file(folder.path("t/rank1.trace")).unwrap();
    assert!(
        folder
            .fail("replay t")
            .contains("needs the whole run, but of the 2 ranks, these have no trace: 1")
    );
    assert!(folder.fail("replay fixture.json").contains("a replay needs a trace"));

    let unsent = traced(2, |job| _ = job.ranks[0].receive(1, 8, MS));
    assert!(unsent.fail("replay t").contains("no send matches 1 receive"));
    let unreceived = traced(2, |job| _ = job.ranks[0].send(1, 8, MS));
    assert!(
        unreceived
            .succeed("replay t")
            .says("no receive matches 1 send, such as rank 0's to rank 1")
    );
}

#[test]
fn a_deadlock_names_its_circle() {
    let head_to_head = |rest: u64| {
        traced(2, |job| {
            for (at, rank) in job.ranks.iter_mut().enumerate() {
                rank.send(1 - at, MB, MS).work("rest", rest).receive(1 - at, MB, 3 * MS);
            }
        })
    };
    assert_eq!(predicted(&head_to_head(MS), NETWORK), 11.0);
    let message = head_to_head(MS).fail("replay t --eager-limit 1kB");
    let circle = "rank 0 waits in MPI_Send for rank 1 to receive 1000000 bytes, rank 1 waits in MPI_Send for rank 0";
    assert!(message.contains(circle) && message.contains("--eager-limit"), "{message}");
    assert!(
        head_to_head(0)
            .succeed("waits t")
            .says("serialisation and transfer are unknown, since the replay deadlocks")
    );

    let crossed = traced(2, |job| {
        job.ranks[0].receive(1, 8, MS).collective("MPI_Barrier", None, [0, 0], MS);
        job.ranks[1].collective("MPI_Barrier", None, [0, 0], MS);
        job.ranks[1].send(0, 8, MS);
    });
    assert!(crossed.fail("replay t").contains("rank 1 waits in MPI_Barrier for rank 0 to arrive"));
}

#[test]
fn names_stay_text() {
    for name in AWKWARD_NAMES.into_iter().filter(|it| !it.is_empty()) {
        let folder = traced(0, |job| _ = job.ranks[0].work(name, 4 * MS));
        let mut command = folder.command("replay t --json --plot plot.svg --sweep");
        let output = command.arg(format!("speed:{name}=2,4")).output().unwrap();
        let json: Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{name:?}: {output:?}"));
        assert_eq!(
            (&json["regions"][0]["region"], ms(&json["sweep"]["points"][1]["predicted_s"])),
            (&name.into(), 1.0)
        );
        roxmltree::Document::parse(&folder.read("plot.svg")).unwrap();
        folder.succeed("replay t");
    }
}

#[test]
fn in_any_run_a_faster_network_without_contention_is_never_slower() {
    let folder = Folder::new();
    for seed in 0..20 {
        let recorded = random_run(&folder.path("t"), seed) as f64 / 1e6;
        let (ideal, mut slowest) = (predicted(&folder, "--ideal"), 0.0);
        assert!(ideal <= recorded, "seed {seed}");
        for sweep in [
            "--bandwidth 1GB/s --sweep latency=10ns..100us",
            "--latency 1us --sweep bandwidth=100GB/s..10MB/s",
        ] {
            let json = folder.json(&format!("replay t --links unlimited {sweep}"));
            let points =
                json["sweep"]["points"].as_array().unwrap().iter().map(|it| ms(&it["predicted_s"]));
            let lengths: Vec<f64> = [ideal].into_iter().chain(points).collect();
            assert!(lengths.is_sorted(), "seed {seed}: {lengths:?}");
            slowest = lengths[9].max(slowest);
        }
        assert!(slowest > ideal, "seed {seed}");

        // The predicted trace is a possible run, which the same machine gives again.
        let machine = "--latency 2us --bandwidth 1GB/s --eager-limit 32KiB";
        let length = predicted(&folder, &format!("{machine} -o p"));
        assert_eq!(folder.json("waits p")["clock_error_s"], 2e-9, "seed {seed}");
        assert_eq!(
            ms(&folder.json(&format!("replay p {machine}"))["predicted_s"]),
            length,
            "seed {seed}"
        );
    }
}
