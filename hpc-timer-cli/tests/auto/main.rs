//! `auto` on real projects, which cargo builds without optimisation in one target folder.

#![cfg(unix)]
#![allow(unsafe_code)]

mod project;

use project::{Outcome, Project, place, repository};
use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;

const DATA: &str = "work/crates/app/data";

fn workspace() -> Project {
    let project = Project::new(include_str!("workspace.txt"));
    // It pins the versions that are already downloaded.
    fs::copy(repository().join("Cargo.lock"), project.path("work/Cargo.lock")).unwrap();
    project
}

#[test]
fn a_workspace_is_profiled_untouched_and_its_list_is_reused_and_extended() {
    let project = workspace();
    let before = project.files();
    let (runs, saved) = (format!("{DATA}/runs"), format!("{DATA}/run.json"));
    let folder = project.path("work/crates/app");
    let printed = format!("6 7 fn not_a_module() {{}} mine {}\n", folder.display());
    let auto = |input| project.auto(DATA, "-o run.json -- run --locked", input).exits_with(0);

    let first = auto("usual\n").says("runs twice", 1).says("own warning", 1).says("call tree", 1);
    assert_eq!((first.stdout, project.take(&runs)), (printed.clone(), "usual\nusual\n".into()));
    let profile = project.take_profile(&saved);
    assert_eq!(place(&profile, "app::solve").unwrap(), "crates/app/src/main.rs:26");
    assert_eq!(place(&profile, "kernels::steps::step"), None);
    assert_eq!(profile.indexed().data.run.skip_lists[0].entries, 1);

    let second = auto("usual\n").says("reusing the list", 1).says("Compiling", 0);
    assert_eq!((second.stdout, project.take(&runs)), (printed.clone(), "usual\n".into()));
    assert!(place(&project.take_profile(&saved), "app::solve").is_some());

    let third =
        auto("other\n").says("the list no longer fits the budget", 1).says("own warning", 1);
    assert_eq!((third.stdout, project.take(&runs)), (printed, "other\nother\n".into()));
    let profile = project.take_profile(&saved);
    assert_eq!(place(&profile, "kernels::steps::other_step"), None);
    assert_eq!(profile.indexed().data.run.skip_lists[0].entries, 2);
    assert!(project.files() == before);

    let line = "-- run --manifest-path work/crates/app/Cargo.toml -- fail";
    project.write(".cargo/config.toml", &project.take("work/.cargo/config.toml"));
    project.auto("", line, "usual\n").exits_with(3).says("call tree", 1);
}

#[test]
fn a_pilot_that_ends_early_is_the_only_run_and_its_output_is_shown() {
    let project = workspace();
    a_crash_is_passed_on(&project);
    a_signal_reaches_the_pilot_whose_report_and_list_are_kept(&project);
}

fn a_crash_is_passed_on(project: &Project) {
    let outcome = project.auto("work", "-- run -p app --bin app -- abort", "usual\n");
    let outcome = outcome.says("own warning", 1).says("there is no report", 1);
    assert_eq!(outcome.status.signal(), Some(libc::SIGABRT));
    assert_eq!((outcome.stdout.lines().count(), project.take("work/runs")), (1, "usual\n".into()));
}

fn a_signal_reaches_the_pilot_whose_report_and_list_are_kept(project: &Project) {
    let mut child = project.command("work", "-- run -q -- wait").spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"usual\n").unwrap();
    while !project.path("work/waiting").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    // SAFETY: the process is our own child, and the call takes two numbers.
    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
    let stopped = Outcome::from(child.wait_with_output().unwrap());
    let stopped = stopped.says("call tree", 1).says("Dropped 1 of", 1).says("run 2", 0);
    assert_eq!(stopped.status.signal(), Some(libc::SIGTERM));
    assert_eq!((stopped.stdout.lines().count(), project.take("work/runs")), (1, "usual\n".into()));
}

/// The two halves share a project, since each project builds the checkout's library anew.
#[test]
fn a_package_is_tested_and_benchmarked() {
    let project = Project::new(include_str!("package.txt"));
    tests_run_in_the_users_folder_and_keep_the_probes_that_were_there(&project);
    a_file_that_no_probe_suits_is_named_and_can_be_excluded(&project);
}

fn tests_run_in_the_users_folder_and_keep_the_probes_that_were_there(project: &Project) {
    let before = project.files();
    let outcome =
        project.auto("lone/src", "-o run.json -- test --features probes", "").exits_with(0);
    assert_eq!(
        outcome.stdout.matches("test result: ok. 1 passed").count(),
        3,
        "{}",
        outcome.stdout
    );
    assert_eq!(project.take("lone/written"), "data\n");
    let profile = project.take_profile("lone/src/run.json");
    for name in ["lone::read_data", "by hand", "beside::work"] {
        assert_eq!(profile.region(name).unwrap().calls(), 3, "{name}");
    }
    for name in ["lone::Hot::method", "hot block"] {
        assert_eq!(profile.region(name).unwrap().calls(), 600_000, "{name}");
    }
    assert!(outcome.stderr.contains("your own probes stay"), "{}", outcome.stderr);
    assert_eq!(place(&profile, "lone::hot_and_plain"), None);
    assert_eq!(place(&profile, "lone::declared"), None);
    assert_eq!(place(&profile, "whole::whole").unwrap(), "tests/whole.rs:2");
    let beside = project.path("beside/src/lib.rs");
    assert_eq!(place(&profile, "beside::work").unwrap(), format!("{}:1", beside.display()));
    assert!(project.files() == before);
}

fn a_file_that_no_probe_suits_is_named_and_can_be_excluded(project: &Project) {
    let line = "-- bench --bench speed --profile dev";
    let broken = project.auto("lone", line, "").exits_with(101).says("give --exclude", 1);
    assert!(broken.stderr.contains("--> benches/picky.rs:4"), "{}", broken.stderr);

    project.write("input", "from a file\n");
    let mut command = project.command("lone", &format!("--exclude benches/picky.rs {line}"));
    command.stdin(fs::File::open(project.path("input")).unwrap());
    let mended = Outcome::from(command.output().unwrap()).exits_with(0).says("call tree", 1);
    assert_eq!(mended.stdout, "from a file\n");
}

#[test]
fn a_pin_that_is_too_old_for_the_library_moves_in_the_copy_alone() {
    let manifest = "[package]\nname = 'old'\n[dependencies]\nproc-macro2 = '1'\nitoa = '1'";
    let project = Project::new(&format!("\n== Cargo.toml\n{manifest}\n== src/lib.rs\n"));
    for (package, version) in [("proc-macro2", "1.0.36"), ("itoa", "1.0.1")] {
        let mut cargo = std::process::Command::new(env!("CARGO"));
        cargo.args(["update", "--quiet", package, "--precise", version]);
        assert!(cargo.current_dir(project.path("")).status().unwrap().success());
    }
    let before = project.files();
    // There is no binary, so cargo stops before it builds anything.
    let outcome = project.auto("", "-- run", "").exits_with(101);
    outcome.says("newer releases of proc-macro2@1.0.36\n", 1);
    assert!(project.files() == before);
}

#[test]
fn bad_requests_fail_before_any_work() {
    let project = Project::new(
        "\n== broken/Cargo.toml\n[package]\n== macros/Cargo.toml\n\
                                [package]\nname = 'm'\n[lib]\nproc-macro = true\n== macros/src/lib.rs\n",
    );
    for (folder, line, cause) in [
        ("", "-- run", "there is no Cargo.toml in"),
        ("", "-- build", "run, test and bench, not `build`"),
        ("", "-- --release", "give cargo's run, test or bench"),
        ("", "-- run --target-dir", "--target-dir needs a value"),
        ("", "--budget 0 -- run", "a percentage above 0"),
        ("", "-o - -- run", "give -o a file"),
        ("", "-o broken -- run", "cannot write"),
        ("", "--exclude absent -- run", "cannot exclude absent"),
        ("broken", "-- run", "cargo cannot read the project"),
        ("macros", "-- test", "no member of this workspace can be timed"),
    ] {
        project.auto(folder, line, "").exits_with(2).says(cause, 1).says("pilot", 0);
    }
}
