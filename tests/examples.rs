//! The examples run, the kernels are right at awkward sizes, and their declared flops are true.

#![cfg(feature = "timing")]

mod support;

use hpc_timer::Profile;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use support::{build_beside_tests, command, succeed};

fn example(name: &str) -> Command {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let optimised = "--examples --config=profile.dev.package.hpc-timer-workspace.opt-level=2";
    command(FOLDER.get_or_init(|| build_beside_tests(optimised)).join("examples").join(name))
}

fn profile_of(command: &mut Command) -> (String, Profile) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (stdout, _) = succeed(command.env("HPC_TIMER_OUT", file.path()));
    (stdout, Profile::load(&file).unwrap())
}

#[test]
fn every_kernel_is_right_at_any_size_on_any_threads() {
    for (size, threads) in [("1", "1"), ("2", "3"), ("7", "2"), ("70", "3")] {
        let (stdout, profile) =
            profile_of(example("kernels").args(["--size", size, "--threads", threads]));
        assert_eq!(stdout.matches("correct").count(), 8, "{stdout}");
        for launcher in [&["matmul", "product"][..], &["jacobi", "sweep"], &["cg", "solve", "spmv"]]
        {
            assert_eq!(profile.path(&[launcher, &["rows"]].concat()).is_some(), threads != "1");
        }
    }
}

#[test]
fn the_steps_of_lu_add_up_to_the_textbook_count() {
    let n = 150.0_f64;
    let (_, profile) = profile_of(example("kernels").args(["lu", "--size", "150"]));
    let factorize = profile.region("factorize").unwrap();
    let each = factorize.flops().unwrap() / factorize.calls() as f64;
    assert_eq!(each, (4.0 * n.powi(3) - 3.0 * n.powi(2) - n) / 6.0);
}

#[test]
fn bad_arguments_name_their_fault() {
    for (arguments, fault) in
        [(&["fft"][..], "fft"), (&["--size", "0"], "zero"), (&["--fast"], "--fast")]
    {
        let output = example("kernels").args(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(support::text(&output).1.lines().next().unwrap().contains(fault));
    }
}

#[test]
fn the_small_examples_show_what_they_promise() {
    let (_, quickstart) = profile_of(&mut example("quickstart"));
    assert_eq!(quickstart.path(&["orthogonalize", "axpy"]).unwrap().calls(), 780);

    let (stdout, stderr) = succeed(&mut example("report_api"));
    assert!(
        ["flat profile", "call tree", "GB/s over 50 calls"]
            .iter()
            .all(|part| stdout.contains(part))
    );
    assert_eq!(stderr, "");

    let (_, churn) = profile_of(&mut example("churn"));
    let count = |region, name| churn.region(region).unwrap().counter(name).unwrap().inclusive();
    assert_eq!([count("fresh_buffers", "allocs"), count("two_buffers", "allocs")], [20, 1]);
    assert!(count("fresh_buffers", "page-faults") > 5 * count("two_buffers", "page-faults"));

    let (_, imbalance) = profile_of(&mut example("imbalance"));
    assert!(support::has_note(&imbalance, &["equal_shares kept its", "went to waiting"]));
}

#[test]
fn the_readme_shows_the_quickstart_as_it_is() {
    assert!(include_str!("../README.md").contains(include_str!("../examples/quickstart.rs")));
}

#[test]
fn every_stage_of_the_tuning_gives_the_same_answer() {
    let stages = ["0", "1", "2", "3"].map(|stage| profile_of(example("tuning").arg(stage)));
    assert!(stages.iter().all(|(answer, _)| *answer == stages[0].0));
    let heat: f64 = stages[0].0.trim().strip_prefix("heat: ").unwrap().parse().unwrap();
    assert!(heat > 2100.0, "no heat has left the edge");
    let copies = stages.each_ref().map(|(_, profile)| profile.region("copy").unwrap().calls());
    assert_eq!(copies, [40, 40, 1, 1]);
    assert!(stages[3].1.path(&["solve", "sweep", "rows"]).is_some());
}
