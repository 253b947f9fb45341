//! Builds and runs the released program with each feature. The program has its own assertions.

use crate::folder::{Folder, fixture};
use crate::support::{cargo, succeed};

/// Gives what the probes printed, and whether they saved a profile.
fn run_with(features: &'static str) -> (String, bool) {
    let folder = Folder::new();
    succeed(folder.program(features, "read").arg(fixture("job.json")));
    let (stdout, stderr) = succeed(&mut folder.program(features, "probes"));
    assert_eq!(stdout, "");
    (stderr, folder.path("snapshot.json").exists())
}

#[test]
fn with_timing_off_it_runs_and_leaves_no_output() {
    for features in ["", "default", "default,serde", "macros,coverage"] {
        assert_eq!(run_with(features), ("finished\n".to_owned(), false), "{features}");
    }
}

#[test]
fn with_timing_on_it_reports_once_and_coverage_adds_what_never_ran() {
    for (features, has_coverage) in [("enabled", false), ("default,enabled,coverage", true)] {
        let (report, is_saved) = run_with(features);
        assert!(
            is_saved && report.ends_with("finished\n") && report.contains("launch"),
            "{report}"
        );
        assert_eq!(report.contains("unreached"), has_coverage, "{report}");
    }
}

/// Building with this feature needs an MPI library, and is left to `tests/interop`.
#[test]
fn the_mpi_feature_brings_in_the_mpi_bindings() {
    let (tree, _) = succeed(&mut cargo("tree -p released-c5ace76 --features=mpi --prefix none"));
    assert!(tree.lines().any(|line| line.starts_with("mpi-sys v0.2")), "{tree}");
}
