//! What a run prints and saves, as its settings say.

#![cfg(all(feature = "timing", target_os = "linux"))]
#![allow(unsafe_code)]

mod support;

use std::io::Read;
use std::os::fd::FromRawFd;
use support::{scenario, succeed};

fn stderr_with(variables: &[(&str, &str)]) -> String {
    succeed(scenario("return").envs(variables.iter().copied())).1
}

fn titles(report: &str) -> Vec<&str> {
    let all = [
        "where the time goes",
        "call tree",
        "flat profile",
        "callers and callees",
        "time per thread",
    ];
    report
        .lines()
        .filter_map(|line| all.into_iter().find(|title| line.starts_with(title)))
        .collect()
}

#[test]
fn the_default_report_has_a_header_a_summary_and_a_tree() {
    let (stdout, report) = succeed(&mut scenario("return"));
    assert_eq!((&*stdout, titles(&report)), ("", vec!["where the time goes", "call tree"]));
    for fact in [
        "scenario · ",
        " wall",
        " user",
        " system",
        "MB peak memory",
        "1 thread",
        "clock: ",
        "└─ step",
        "in full: set HPC_TIMER_REPORT=",
    ] {
        assert_eq!(report.matches(fact).count(), 1, "{fact} in {report}");
    }
    assert!(!report.contains('\x1b'));
}

#[test]
fn the_variable_chooses_the_views() {
    let report = stderr_with(&[("HPC_TIMER_REPORT", "Threads , callers")]);
    assert_eq!(titles(&report), ["time per thread", "callers and callees"]);
    assert_eq!(stderr_with(&[("HPC_TIMER_REPORT", "off"), ("HPC_TIMER_CLOCK", "")]), "");
}

#[test]
fn the_report_goes_to_stdout_or_a_file_and_to_stderr_if_that_fails() {
    let folder = tempfile::tempdir().unwrap();
    let sent_to = |destination: &str| {
        let variables = [
            ("HPC_TIMER_REPORT_TO", destination),
            ("HPC_TIMER_REPORT", "summary"),
            ("HPC_TIMER_OUT", "run.json"),
        ];
        succeed(scenario("return").current_dir(&folder).envs(variables))
    };
    let (stdout, stderr) = sent_to(" STDOUT ");
    assert_eq!((titles(&stdout), &*stderr), (vec!["where the time goes"], ""));
    assert_eq!(sent_to("new/report-%r.txt"), Default::default());
    let saved = std::fs::read_to_string(folder.path().join("new/report-0.txt")).unwrap();
    assert!(saved.starts_with("scenario") && titles(&saved) == ["where the time goes"], "{saved}");
    for (destination, cause) in
        [("new", "cannot write"), ("run.json", "the profile's file"), ("off", "stderr, stdout")]
    {
        let (stdout, stderr) = sent_to(destination);
        assert!(
            stdout.is_empty() && stderr.contains(cause) && titles(&stderr).len() == 1,
            "{stderr}"
        );
    }
    hpc_timer::Profile::load(folder.path().join("run.json")).unwrap();
}

#[test]
fn only_a_probe_starts_output() {
    assert_eq!(succeed(scenario("no probe").env("HPC_TIMER_TYPO", "1")).1, "");
}

#[test]
fn a_bad_variable_gets_one_warning_and_the_default() {
    for (name, accepted) in [
        ("HPC_TIMER_REPORT", "tree, flat"),
        ("HPC_TIMER_CLOCK", "fenced, fast or os"),
        ("HPC_TIMER_INTERVAL", "30s"),
        ("HPC_TIMER_SIGNALS", "usr1"),
        ("HPC_TIMER_FILTER", "globs"),
        ("HPC_TIMER_BUDGET", "2%"),
        ("HPC_TIMER_REPROT", "HPC_TIMER_REPORT"),
    ] {
        let report = stderr_with(&[(name, "wrong[\x1b")]);
        let warnings: Vec<_> =
            report.lines().filter(|line| line.starts_with("hpc-timer: ")).collect();
        assert!(
            matches!(warnings[..], [line] if line.contains(name) && line.contains(accepted)),
            "{report}"
        );
        assert_eq!(titles(&report), ["where the time goes", "call tree"]);
        assert!(!report.contains('\x1b'));
    }
}

#[test]
fn the_report_is_ascii_outside_a_utf8_locale() {
    for (variables, ascii) in [
        (&[("LANG", "C")][..], true),
        (&[("LANG", "")], true),
        (&[("LC_ALL", "POSIX")], true),
        (&[("LANG", "C"), ("LC_CTYPE", "de_DE.utf8")], false),
    ] {
        assert_eq!(stderr_with(variables).is_ascii(), ascii, "{variables:?}");
    }
}

#[test]
fn colour_needs_a_terminal_and_no_no_color() {
    for (no_color, coloured) in [("", true), ("1", false)] {
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: the call fills in two new descriptors, which nothing else owns.
        let [mut terminal, stderr] = unsafe {
            let (name, modes, size) = (std::ptr::null_mut(), std::ptr::null(), std::ptr::null());
            assert_eq!(libc::openpty(&raw mut ours, &raw mut theirs, name, modes, size), 0);
            [ours, theirs].map(|descriptor| std::fs::File::from_raw_fd(descriptor))
        };
        assert!(
            scenario("return").env("NO_COLOR", no_color).stderr(stderr).status().unwrap().success()
        );
        let mut report = Vec::new();
        // A terminal ends in an error, once its other side is closed.
        terminal.read_to_end(&mut report).unwrap_err();
        assert!(String::from_utf8_lossy(&report).contains("call tree"));
        assert_eq!(report.contains(&0x1b), coloured);
    }
}

#[test]
fn the_file_name_takes_placeholders_and_the_file_tells_of_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = scenario("return");
    command.arg("two words").current_dir(&folder).env("HPC_TIMER_OUT", "%h-%r-%p-%%r.json");
    let mut child = command
        .envs([("PMI_RANK", "5"), ("SLURM_JOB_ID", "42"), ("HPC_TIMER_REPORT", "off")])
        .spawn()
        .unwrap();
    assert!(child.wait().unwrap().success());

    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let file = folder.path().join(format!("{}-5-{}-%r.json", host.trim(), child.id()));
    let json: serde_json::Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let run = &json["run"];
    assert_eq!((&json["format"], &json["version"]), (&"hpc-timer-profile".into(), &1.into()));
    assert_eq!(
        (&run["program"], &run["arguments"]),
        (&"scenario".into(), &["return", "two words"].into())
    );
    assert_eq!(
        (&run["host"], &run["rank"], &run["job"]),
        (&host.trim().into(), &5.into(), &"42".into())
    );
    assert_eq!(run["build_profile"], if cfg!(debug_assertions) { "debug" } else { "release" });
    assert!(run["cpu"].is_string() && run["start_unix_s"].as_u64() > Some(1_700_000_000));
}

#[test]
fn an_unwritable_file_is_reported_at_the_start_and_the_report_still_comes() {
    for file in ["/dev/null/profile.json", "/tmp"] {
        let report = stderr_with(&[("HPC_TIMER_OUT", file)]);
        assert!(report.starts_with(&format!("hpc-timer: cannot write {file}: ")), "{report}");
        assert_eq!(titles(&report), ["where the time goes", "call tree"]);
    }
}

#[test]
fn a_profile_sent_to_stdout_joins_a_log_and_does_not_replace_it() {
    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log, "earlier\n").unwrap();
    let stdout = std::fs::File::options().append(true).open(&log).unwrap();
    succeed(scenario("return").env("HPC_TIMER_OUT", "/dev/stdout").stdout(stdout));
    assert!(std::fs::read_to_string(&log).unwrap().starts_with("earlier\n{\"format\""));
}

#[test]
fn config_applies_whole_or_not_at_all_and_the_environment_wins() {
    let folder = tempfile::tempdir().unwrap();
    let (answers, report) = succeed(scenario("configure").current_dir(&folder));
    let expected = [
        "fenced, fast or os",
        "cannot write",
        "Ok",
        "Ok",
        "`clock` comes too late",
        "has finished",
    ];
    assert_eq!(answers.lines().count(), expected.len());
    assert!(answers.lines().zip(expected).all(|(line, part)| line.contains(part)), "{answers}");
    assert_eq!((titles(&report), report.contains("clock: os")), (vec!["flat profile"], true));
    assert!(folder.path().join("code.json").exists());

    let variables = [("HPC_TIMER_REPORT", "tree"), ("HPC_TIMER_OUT", "environment.json")];
    let (_, report) = succeed(scenario("configure").current_dir(&folder).envs(variables));
    assert_eq!(titles(&report), ["call tree"]);
    assert!(folder.path().join("environment.json").exists());
}
