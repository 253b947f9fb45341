//! Traces of real processes, read by the real command.

#![cfg(all(feature = "timing", target_os = "linux"))]
#![allow(unsafe_code)]

mod support;

use hpc_timer::{Profile, mark};
use serde_json::Value;
use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use support::{has_note, isolated, scenario, succeed, tool};

struct Traced(tempfile::TempDir);

impl Traced {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// `settings` are `NAME=value`, without the prefix.
    fn program(&self, name: &str, settings: &[&str]) -> Command {
        let mut program = scenario(name);
        let all = ["TRACE=deep/trace", "OUT=live.json"]
            .iter()
            .chain(settings)
            .map(|it| it.split_once('=').unwrap());
        program
            .envs(all.map(|(name, value)| (format!("HPC_TIMER_{name}"), value)))
            .current_dir(&self.0);
        program
    }

    fn of(name: &str, settings: &[&str]) -> Self {
        let traced = Self::new();
        traced.program(name, settings).output().unwrap();
        traced
    }

    /// Sends the signal once the program has filled some buffers.
    fn signalled(signal: libc::c_int) -> Self {
        let traced = Self::new();
        let mut program = traced.program("busy", &["TRACE_BUFFER=16kB", "REPORT=off"]);
        let mut child = program.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        while traced.bytes() < 100_000 && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        // SAFETY: the process is our own child, which has not been waited for.
        unsafe { libc::kill(child.id() as libc::pid_t, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        traced
    }

    fn bytes(&self) -> u64 {
        std::fs::read_dir(self.0.path().join("deep/trace"))
            .unwrap()
            .map(|it| it.unwrap().metadata().unwrap().len())
            .sum()
    }

    fn run(&self, arguments: &str) -> (String, String) {
        succeed(tool().args(arguments.split(' ')).current_dir(&self.0))
    }

    fn live(&self) -> Profile {
        Profile::load(self.0.path().join("live.json")).unwrap()
    }

    /// Some columns of each call path, by its name.
    fn columns(&self, input: &str, names: &[&str]) -> Vec<Vec<String>> {
        let text = self.run(&format!("export {input} -f csv -o -")).0;
        let rows =
            csv::Reader::from_reader(text.as_bytes()).into_deserialize::<HashMap<String, String>>();
        let pick = |row: HashMap<_, String>| {
            ["path"].iter().chain(names).map(|it| row[*it].clone()).collect()
        };
        let mut rows: Vec<Vec<String>> = rows.map(|row| pick(row.unwrap())).collect();
        rows.sort();
        rows
    }

    fn assert_equals_live(&self, names: &[&str]) {
        assert_eq!(self.columns("deep/trace", names), self.columns("live.json", names));
    }

    fn events(&self, options: &str) -> Vec<Value> {
        let text = self.run(&format!("export deep/trace -f chrome -o -{options}")).0;
        serde_json::from_str::<Value>(&text).unwrap()["traceEvents"].as_array().unwrap().clone()
    }
}

fn count(events: &[Value], phase: &str, name: &str) -> usize {
    events.iter().filter(|it| it["ph"] == phase && it["name"] == name).count()
}

#[test]
fn every_ending_gives_a_whole_trace() {
    for name in ["return", "exit", "panic", "finish", "fork", "C destructor", "change folder"] {
        let traced = Traced::of(name, &[]);
        traced.assert_equals_live(&["calls", "is_open", "flops", "max_ns"]);
        assert_eq!(traced.run("export deep/trace -f chrome -o -").1, "", "{name}");
    }
    let terminated = Traced::signalled(libc::SIGTERM);
    let report = terminated.run("report deep/trace").0;
    assert!(report.contains("solve (open)") && !report.contains("not finished"), "{report}");
}

#[test]
fn live_threads_open_regions_and_counters_are_rebuilt() {
    for clock in ["CLOCK=fenced", "CLOCK=fast", "CLOCK=os"] {
        let traced = Traced::of("timeline", &[clock, "TRACE_BUFFER=20kB"]);
        traced.assert_equals_live(&[
            "calls", "is_open", "threads", "flops", "min_ns", "mean_ns", "max_ns",
        ]);
        let [rebuilt, live] = ["deep/trace", "live.json"].map(|input| {
            let report =
                traced.run(&format!("report {input} --view history --sort name --threshold 0")).0;
            report.split("\n\n").find(|it| it.starts_with("history")).unwrap().to_owned()
        });
        assert!(live.contains("first") && rebuilt == live, "{rebuilt}\n{live}");
    }
    let counted = Traced::of("timeline", &["COUNTERS=os", "TRACE_BUFFER=100kB"]);
    counted.assert_equals_live(&["calls", "cpu-time_inclusive", "page-faults_exclusive"]);
    assert!(count(&counted.events(" --to 20ms"), "C", "cpu-time (main)") > 0);
}

#[test]
fn short_threads_keep_their_events_apart_and_their_buffers_count_as_overhead() {
    let traced = Traced::of("short threads", &["TRACE_BUFFER=20MB"]);
    traced.assert_equals_live(&["calls", "inclusive_ns"]);
    let text = std::fs::read_to_string(traced.0.path().join("live.json")).unwrap();
    let file: Value = serde_json::from_str(&text).unwrap();
    let figure = |name: &str| file["run"][name].as_u64().unwrap();
    let of_probes: u64 = (traced.columns("live.json", &["overhead_ns"]).iter())
        .map(|row| row.last().unwrap().parse::<u64>().unwrap())
        .sum();
    // No machine writes 20 MB of fresh pages in 100 µs.
    assert!(figure("overhead_ns") > of_probes + 100_000, "{text}");
}

#[test]
fn after_sigkill_the_whole_blocks_are_read() {
    let killed = Traced::signalled(libc::SIGKILL);
    let calls = killed
        .columns("deep/trace", &["calls"])
        .into_iter()
        .map(|it| it[1].parse::<u64>().unwrap());
    assert!(calls.sum::<u64>() > 5000);
    let report = killed.run("report deep/trace").0.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(report.contains("was not finished") || report.contains("is cut short"), "{report}");
}

#[test]
fn marks_flushes_and_pauses_are_on_the_timeline_and_a_window_cuts_it() {
    let traced = Traced::of("timeline", &["TRACE_BUFFER=50kB", "BUDGET=1%"]);
    assert!(has_note(&traced.live(), &["BUDGET was ignored"]));
    let events = traced.events("");
    let expected = [
        ("B", "step", 40_000),
        ("E", "main", 1),
        ("i", "round", 3),
        ("C", "residual", 3),
        ("i", "residual", 1),
        ("i", "pause", 1),
        ("B", "paused", 0),
    ];
    expected
        .into_iter()
        .for_each(|(phase, name, all)| assert_eq!(count(&events, phase, name), all, "{name}"));
    assert!(count(&events, "B", "(trace flush)") >= 8);

    // From the middle of the first sleep to the middle of the second.
    let sleeps = events.iter().filter(|it| it["name"].as_str().unwrap().starts_with("a;b"));
    let stamps: Vec<f64> = sleeps.map(|it| it["ts"].as_f64().unwrap()).collect();
    let [from, to] = [0, 2].map(|at| stamps[at].midpoint(stamps[at + 1]));
    let window = format!(" --from {from}us --to {to}us");
    let inside = traced.events(&window).into_iter().filter(|it| it["tid"] == 1 && it["ph"] != "M");
    assert_eq!(
        inside.map(|it| it["ph"].as_str().unwrap().to_owned()).collect::<String>(),
        "BBEiCBiEE"
    );
    let main = &traced.columns(&format!("deep/trace{window}"), &["inclusive_ns"])[0];
    assert!((main[1].parse::<f64>().unwrap() / 1e3 / (to - from) - 1.0).abs() < 0.02, "{main:?}");
}

#[test]
fn a_filter_applies_to_regions_and_to_marks() {
    let events = Traced::of("timeline", &["FILTER=-step,-round"]).events("");
    assert_eq!(
        [("B", "step"), ("i", "round"), ("B", "work[1]")].map(|it| count(&events, it.0, it.1)),
        [0, 0, 20_000]
    );
}

#[test]
fn at_the_limit_or_on_a_full_disk_the_profile_goes_on() {
    let (limited, full) = (Traced::of("timeline", &["TRACE_LIMIT=100kB"]), Traced::new());
    let small_disk = || {
        // SAFETY: the call is async-signal-safe.
        unsafe {
            libc::setrlimit(
                libc::RLIMIT_FSIZE,
                &libc::rlimit { rlim_cur: 100_000, rlim_max: 100_000 },
            )
        };
        Ok(())
    };
    let mut program = full.program("timeline", &["TRACE_BUFFER=20kB"]);
    // SAFETY: see above.
    succeed(unsafe { program.pre_exec(small_disk) });
    for (traced, reason) in [(limited, "HPC_TIMER_TRACE_LIMIT"), (full, "File too large")] {
        assert!((50_000..=100_000).contains(&traced.bytes()));
        assert_eq!(traced.live().region("step").unwrap().calls(), 40_000);
        let note = traced.live().notes().into_iter().find(|note| note.contains(reason)).unwrap();
        let lost = note.rsplit('(').next().unwrap().replace(',', "").replace("times).", "events");
        assert!(traced.run("export deep/trace -f chrome -o -").1.contains(&lost), "{lost}");
    }
}

#[test]
fn a_program_that_closes_our_descriptors_keeps_its_own_files() {
    let traced = Traced::new();
    succeed(&mut traced.program("close descriptors", &["COUNTERS=task-clock"]));
    assert!(has_note(&traced.live(), &["the program closed its descriptor"]));
    assert_eq!(traced.live().region("step").unwrap().calls(), 11);
}

#[test]
fn launches_of_one_batch_job_are_told_apart_by_their_times() {
    let traced = Traced::new();
    for (rank, launch) in [("0", ""), ("1", ""), ("0", "7"), ("1", "7")] {
        let name = format!("p{launch}.rank{rank}.json");
        let mut program = traced.program("return", &["TRACE=", &format!("OUT=p{launch}.json")]);
        succeed(program.envs([
            ("PBS_JOBID", "9"),
            ("PALS_APID", launch),
            ("PMI_RANK", rank),
            ("PMI_SIZE", "2"),
        ]));
        let file = traced.0.path().join(name);
        let mut json: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let second = 100 * rank.parse::<u64>().unwrap();
        (json["run"]["start_unix_s"], json["run"]["end_unix_s"]) = (second.into(), second.into());
        std::fs::write(file, json.to_string()).unwrap();
    }
    assert!(traced.run("merge p.rank0.json p.rank1.json -o sum.json").1.contains("2 runs"));
    assert!(
        traced.run("merge p7.rank0.json p7.rank1.json -o sum.json").1.contains("1 run of 2 ranks")
    );
}

#[test]
fn an_earlier_trace_is_kept_and_kept_apart() {
    let traced = Traced::of("timeline", &[]);
    let before = traced.bytes();
    succeed(&mut traced.program("return", &[]));
    assert!(traced.bytes() > before);
    traced.assert_equals_live(&["calls"]);
    assert!(traced.run("report deep/trace").0.contains("from an earlier run"));
}

#[test]
fn a_folder_that_cannot_be_made_costs_only_the_trace() {
    let traced = Traced::new();
    let (_, stderr) = succeed(&mut traced.program("return", &["TRACE=/dev/null/trace"]));
    assert!(stderr.starts_with("hpc-timer: cannot trace into /dev/null/trace"), "{stderr}");
    assert_eq!(traced.live().region("step").unwrap().calls(), 3);
}

#[test]
fn a_profile_predicts_its_trace_and_its_filter_makes_that_fit() {
    let predicted = |score: &str| {
        let words: Vec<&str> =
            score.split("take about ").nth(1).unwrap().split([' ', ',']).collect();
        words[0].parse::<f64>().unwrap() * if words[1] == "MB" { 1e6 } else { 1e3 }
    };
    for (name, counters) in
        [("return", "COUNTERS="), ("timeline", "COUNTERS="), ("timeline", "COUNTERS=os")]
    {
        let score = Traced::of(name, &["TRACE=", counters]).run("score live.json").0;
        let ratio = predicted(&score) / Traced::of(name, &[counters]).bytes() as f64;
        assert!((0.8..1.2).contains(&ratio), "{name} {counters}: {ratio}");
    }
    let score = Traced::of("timeline", &["TRACE="]).run("score live.json --fit 200kB").0;
    let filter =
        score.lines().last().unwrap().strip_prefix("HPC_TIMER_").unwrap().replace('\'', "");
    assert!((100_000..200_000).contains(&Traced::of("timeline", &[&filter]).bytes()), "{filter}");
}

#[test]
fn without_a_trace_a_mark_leaves_nothing() {
    isolated(|| {
        mark!("instant");
        mark!("large", 5_000_000_000);
        assert_eq!(hpc_timer::snapshot().flat_rows(), []);
    });
}
