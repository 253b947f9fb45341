//! Every `HPC_TIMER_*` variable of the release, with each value that its documentation gave.

#![allow(unsafe_code)]

use crate::folder::{Folder, fixture};
use crate::support::succeed;
use hpc_timer::Profile;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// The program with timing on. It saves `run.json` and prints no report, unless `settings` differ.
fn program(folder: &Folder, mode: &str, settings: &[(&str, &str)]) -> Command {
    let mut command = folder.program("enabled", mode);
    for (name, value) in [("OUT", "run.json"), ("REPORT", "off")].iter().chain(settings) {
        command.env(format!("HPC_TIMER_{name}"), value);
    }
    command
}

/// Runs the workload, which must accept `settings` without a warning.
fn run(settings: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    assert_eq!(succeed(&mut program(&folder, "work", settings)).1, "", "{settings:?}");
    folder
}

fn profile(folder: &Folder) -> Profile {
    Profile::load(folder.path("run.json")).unwrap()
}

fn waiting(folder: &Folder, settings: &[(&str, &str)]) -> Child {
    let mut command = program(folder, "wait", settings);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

fn signal(child: &Child, signal: i32) {
    // SAFETY: the call takes numbers alone, and the child's id is ours until it is waited for.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

/// Waits for the file of a program that goes on running, and then lets that program end.
fn expect_a_file_while_it_runs(folder: &Folder, mut child: Child) {
    let start = Instant::now();
    while !Profile::load(folder.path("run.json")).is_ok_and(|it| it.region("waiting").is_some()) {
        assert!(start.elapsed() < Duration::from_secs(120), "no file was written");
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(profile(folder).region("waiting").unwrap().is_open());
    assert!(child.wait().unwrap().success());
}

/// The bytes of the only file in a trace's folder.
fn trace_file(folder: &Folder, name: &str) -> Vec<u8> {
    let files: Vec<_> = std::fs::read_dir(folder.path(name)).unwrap().flatten().collect();
    assert_eq!(files.len(), 1);
    std::fs::read(files[0].path()).unwrap()
}

/// This is what gives the other tests' silence its meaning.
#[test]
fn a_bad_value_or_an_unknown_name_is_warned_of_and_the_run_goes_on() {
    for (name, value) in [("CLOCK", "sundial"), ("MPI", "sundial"), ("SUNDIAL", "1")] {
        let folder = Folder::new();
        let (_, warning) = succeed(&mut program(&folder, "work", &[(name, value)]));
        assert!(warning.contains(&format!("HPC_TIMER_{name}")), "{warning}");
        assert_eq!(profile(&folder).region("step").unwrap().calls(), 10_000);
    }
}

#[test]
fn report_prints_the_views_that_the_command_prints() {
    for (value, views) in [
        ("", "tree"),
        ("tree,flat", "tree,flat"),
        ("tree", "tree"),
        ("flat", "flat"),
        ("callers", "callers"),
        ("threads", "threads"),
        ("ranks", "ranks"),
        ("Flat , CALLERS", "flat,callers"),
    ] {
        let folder = Folder::new();
        let (_, live) = succeed(&mut program(&folder, "work", &[("REPORT", value)]));
        let saved = folder.run(&format!("report run.json --view {views}"));
        // The default is the short report, which is no view by itself.
        let saved = if value.is_empty() { folder.run("report run.json") } else { saved };
        assert!(live.contains(saved.trim()), "{value}: {live}\n{saved}");
    }
}

#[test]
fn out_and_trace_fill_in_their_placeholders() {
    let folder = Folder::new();
    let mut command =
        program(&folder, "work", &[("OUT", "%r-%p-%h-%%"), ("TRACE", "t%r-%p-%h-%%")]);
    command.env("OMPI_COMM_WORLD_RANK", "3").env("OMPI_COMM_WORLD_SIZE", "4");
    let mut child = command.spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let name = format!("3-{}-{}-%", child.id(), host.trim());
    assert_eq!(folder.json(&name)["run"]["rank"], 3);
    assert!(trace_file(&folder, &format!("t{name}")).starts_with(b"hpctrace"));
}

#[test]
fn clock_chooses_the_clock() {
    let clock = |value| run(&[("CLOCK", value)]).json("run.json")["run"]["clock"].to_string();
    let [default, fenced, fast, os] = ["", "fenced", "FAST", "os"].map(clock);
    assert_eq!((&default, os.as_str()), (&fenced, "\"os\""));
    // A machine without a steady counter uses the OS clock for all of them.
    assert!(fenced.contains("fenced") && fast.contains("fast") || fenced == os && fast == os);
}

#[test]
fn interval_rewrites_the_file_while_the_program_runs() {
    for value in ["500ms", "30s", "10m", "2h"] {
        assert!(profile(&run(&[("INTERVAL", value)])).region("solve").is_some());
    }
    let folder = Folder::new();
    expect_a_file_while_it_runs(&folder, waiting(&folder, &[("INTERVAL", "20ms")]));
}

#[test]
fn signals_decide_whether_a_signal_leaves_a_file() {
    for (value, is_saved) in [("", true), ("on", true), ("usr1", true), ("off", false)] {
        let folder = Folder::new();
        let mut child = waiting(&folder, &[("SIGNALS", value)]);
        // `wait` would close the input, and the program might end before the signal arrives.
        let _input = child.stdin.take();
        signal(&child, libc::SIGTERM);
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM), "{value}");
        assert_eq!(folder.path("run.json").exists(), is_saved, "{value}");
    }
    let folder = Folder::new();
    let child = waiting(&folder, &[("SIGNALS", "usr1")]);
    signal(&child, libc::SIGUSR1);
    expect_a_file_while_it_runs(&folder, child);
}

#[test]
fn filter_keeps_and_drops_by_glob() {
    for (value, kept) in [
        ("s*, -*ep", &["smooth[0]", "smooth[1]", "solve"][..]),
        ("-smooth[0],-s??p", &["rows", "smooth[1]", "solve"]),
    ] {
        let rows = profile(&run(&[("FILTER", value)])).flat_rows();
        let mut names: Vec<&str> = rows.iter().map(|row| row.name()).collect();
        names.sort_unstable();
        assert_eq!(names, kept);
    }
}

#[test]
fn budget_samples_short_calls_and_counts_them_all() {
    for (value, is_sampled) in [("", false), ("2%", true)] {
        let step = profile(&run(&[("BUDGET", value)])).region("step").unwrap();
        assert_eq!((step.calls(), step.flops()), (10_000, Some(20_000.0)));
        assert_eq!(step.is_estimate(), is_sampled);
    }
}

#[test]
fn counters_count_what_needs_no_pmu() {
    let folder = run(&[("COUNTERS", "OS, memory"), ("FILTER", "-step")]);
    let smooth = profile(&folder).region("smooth[0]").unwrap();
    for name in
        "cpu-time user-time system-time page-faults major-faults context-switches".split(' ')
    {
        assert!(smooth.counter(name).is_some(), "{name}");
    }
    let counts = ["allocs", "alloc-bytes"].map(|name| smooth.counter(name).unwrap().inclusive());
    assert_eq!(counts, [1, 100]);
}

/// Whether an event can be counted depends on the machine, but its name must be known on all.
#[test]
fn counters_know_every_released_name() {
    let names = std::fs::read_to_string(fixture("counter-names.txt")).unwrap();
    for line in names.lines() {
        let (asked, shown) = line.split_once(": ").unwrap_or((line, line));
        let folder = Folder::new();
        let settings = [("COUNTERS", asked), ("FILTER", "-step")];
        let (_, warnings) = succeed(&mut program(&folder, "work", &settings));
        let solve = profile(&folder).region("solve").unwrap();
        let counted = folder.json("run.json")["run"]["counters"].to_string();
        assert!(solve.calls() == 1 && !warnings.contains("nearest"), "{warnings}");
        for name in shown.split(',') {
            assert!(counted.contains(name) || warnings.contains(name), "{name}: {warnings}");
        }
    }
}

/// The sizes of the blocks of events.
fn event_blocks(trace: &[u8]) -> Vec<usize> {
    use hpc_timer_data::trace::block::{MARKER, kind};
    let half = |at: usize| u32::from_le_bytes(trace[at..at + 4].try_into().unwrap()) as usize;
    let heads = (0..trace.len()).filter(|&at| trace[at..].starts_with(&MARKER));
    heads.filter(|at| half(at + 8) == kind::EVENTS as usize).map(|at| half(at + 32)).collect()
}

#[test]
fn trace_holds_every_call_in_buffers_of_the_given_size_up_to_its_limit() {
    for (buffer, limit, is_small) in
        [("", "", false), ("4MB", "2GB", false), ("64KiB", "10GB", false), ("4kB", "", true)]
    {
        let folder = run(&[("TRACE", "t"), ("TRACE_BUFFER", buffer), ("TRACE_LIMIT", limit)]);
        let largest = event_blocks(&trace_file(&folder, "t")).into_iter().max().unwrap();
        assert_eq!(largest <= 4000, is_small, "{buffer}: {largest}");
        assert!(folder.run("export t -f csv -o -").contains(",10000,10000,"));
    }
    let folder = Folder::new();
    succeed(&mut program(&folder, "work", &[("TRACE", "t"), ("TRACE_LIMIT", "32kB")]));
    assert!(trace_file(&folder, "t").len() <= 32_000);
    assert_eq!(profile(&folder).region("step").unwrap().calls(), 10_000);
}

/// The modes differ only under MPI, where `tests/interop` runs them.
#[test]
fn mpi_takes_each_mode() {
    for value in ["reduce", "files", "align", "reduce,5m", "reduce,20s", "Align, 10m"] {
        assert!(profile(&run(&[("MPI", value)])).region("solve").is_some());
    }
}

#[test]
fn config_sets_the_same_from_code_and_the_environment_wins() {
    let folder = Folder::new();
    succeed(folder.program("enabled", "configure").env("HPC_TIMER_FILTER", "-smooth"));
    let profile = Profile::load(folder.path("configured.json")).unwrap();
    assert!(profile.region("rows").is_some() && profile.region("smooth[0]").is_none());
    assert!(profile.region("solve").unwrap().counter("allocs").is_some());
    assert_eq!(folder.json("configured.json")["run"]["clock"], "os");
    assert!(trace_file(&folder, "configured").len() <= 32_000);
}
