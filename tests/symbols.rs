//! From the samples of a real program to its functions, lines and source, by way of the command.

#![cfg(all(feature = "timing", target_os = "linux"))]

mod support;

use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;
use support::{build_beside_tests, command, succeed, text, tool};

const SOURCE: &str = include_str!("crates/sampled/src/main.rs");
const LIBRARY: &str = "volatile double value = 2;
__attribute__((noinline)) static void NAME(void) {
    for (long step = 0; step < 40000000; step++) value = value * 0.5 + 1;
}
void spin(void) { NAME(); }
";

/// A folder with a copy of the program, as `program`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        static BUILT: OnceLock<PathBuf> = OnceLock::new();
        let built =
            BUILT.get_or_init(|| build_beside_tests("--bin fixture-sampled --example quickstart"));
        let folder = Self(tempfile::tempdir().unwrap());
        // A copy that this process wrote could still be open in another test's child, and would not start.
        folder.shell(&format!("cp '{}' program", built.join("fixture-sampled").display()));
        folder
    }

    fn shell(&self, line: &str) {
        succeed(command("sh").args(["-ec", line]).current_dir(&self.0));
    }

    fn sample(&self, line: &str) {
        self.shell(&format!("HPC_TIMER_SAMPLE=2kHz HPC_TIMER_OUT=run.json {line}"));
    }

    fn library(&self, name: &str, options: &str) {
        fs::write(
            self.0.path().join(format!("{name}.c")),
            LIBRARY.replace("NAME", &format!("in_{name}")),
        )
        .unwrap();
        self.shell(&format!("cc -O1 -shared -fPIC {options} {name}.c -o {name}.so"));
    }

    /// Gives all that the command prints, with single spaces.
    fn run(&self, arguments: &str) -> String {
        let output = tool().args(arguments.split(' ')).current_dir(&self.0).output().unwrap();
        let (stdout, stderr) = text(&output);
        let all = format!("{stdout} {stderr} status {}", output.status.code().unwrap());
        all.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The nanoseconds of the folded stacks that end in this way.
    fn folded(&self, file: &str, end: &str) -> u128 {
        let (stacks, _) =
            succeed(tool().args(["export", file, "-f", "folded", "-o", "-"]).current_dir(&self.0));
        let stacks = stacks.lines().map(|line| line.rsplit_once(' ').unwrap());
        stacks
            .filter(|(stack, _)| stack.ends_with(end))
            .map(|(_, time)| time.parse::<u128>().unwrap())
            .sum()
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in: {text}"));
}

#[test]
fn the_views_and_the_exports_lead_to_the_hottest_line() {
    let folder = Folder::new();
    folder.sample("./program");
    let line = 1 + SOURCE.lines().position(|it| it.ends_with("The hottest line.")).unwrap();
    let place = format!("src/main.rs:{line}");
    assert_has(
        &folder.run("report run.json --view functions"),
        &["fixture_sampled::heavy", "::light", &place],
    );
    let lines = folder.run("report run.json --view lines --focus solve --width 120");
    assert_has(&lines, &[&place, "sqrt", &format!("% {line} (0..steps).fold(1.5"), "fn heavy"]);
    assert!(!lines.contains("nap") && !lines.contains("f64.rs"), "{lines}");
    assert_has(&folder.run("report run.json"), &["hottest function"]);

    assert!(
        folder.folded("run.json", "solve;fixture_sampled::heavy")
            > folder.folded("run.json", "::light")
    );
    let profile = hpc_timer::Profile::load(folder.0.path().join("run.json")).unwrap();
    let own: u128 = profile.flat_rows().iter().map(|row| row.stats().exclusive().as_nanos()).sum();
    assert_eq!(folder.folded("run.json", ""), own);
    assert_has(
        &folder.run("export run.json -f callgrind -o -"),
        &["fixture_sampled::heavy calls="],
    );
}

#[test]
fn a_resolved_profile_needs_no_binary_and_merges_with_other_runs() {
    let folder = Folder::new();
    folder.sample("./program");
    assert_has(&folder.run("resolve run.json -o first.json"), &["resolved 1 profile status 0"]);
    folder.sample("./program");
    let [first, second] = ["first.json", "run.json"].map(|it| folder.folded(it, "::heavy") as f64);
    folder.run("merge first.json run.json -o both.json");
    assert!((folder.folded("both.json", "::heavy") as f64 / (first + second) - 1.0).abs() < 0.1);

    let before = folder.run("report first.json --view functions,lines");
    folder.shell("mv program moved");
    assert_eq!(folder.run("report first.json --view functions,lines"), before);
    let missing = folder.run("report run.json --view functions");
    assert_has(&missing, &["(in program)", "is not on this machine", "--binary"]);
    assert_has(&folder.run("resolve run.json --binary moved"), &["status 0"]);
    assert!(folder.folded("run.json", "::heavy") > 0);
}

#[test]
fn libraries_that_come_and_go_at_one_address_never_get_each_others_names() {
    let folder = Folder::new();
    folder.library("first", "-g");
    folder.library("second", "-g -Wl,--build-id=none");
    folder.sample("./program ./first.so ./second.so");
    for (own, other) in [("first", "second"), ("second", "first")] {
        assert!(folder.folded("run.json", &format!("[{own}.so];in_{own}")) > 0);
        assert_eq!(folder.folded("run.json", &format!("[{own}.so];in_{other}")), 0);
    }
    assert_has(
        &folder.run("report run.json --view lines"),
        &["first.c:3", "second.c:3", "value * 0.5"],
    );

    folder.shell("touch -d tomorrow first.c");
    assert_has(
        &folder.run("report run.json --view lines"),
        &["changed since the build", "first.c"],
    );
    folder.shell("cp second.so first.so; touch -d tomorrow second.so");
    let rebuilt = folder.run("report run.json --view functions");
    assert_has(
        &rebuilt,
        &["first.so has changed since the run", "second.so has changed since the run"],
    );
    assert!(!rebuilt.contains("in_first") && !rebuilt.contains("in_second"), "{rebuilt}");
}

#[test]
fn a_library_that_lacks_symbols_or_lines_gets_advice_and_no_wrong_name() {
    let folder = Folder::new();
    folder.library("whole", "-g -Wl,--build-id");
    folder.library("plain", "-Wl,--build-id");
    folder.shell("strip whole.so -o stripped.so");
    folder.sample("./program ./stripped.so ./plain.so");
    let report = folder.run("report run.json --view functions");
    assert_has(
        &report,
        &["(in stripped.so)", "is stripped", "in_plain", "plain.so has no line tables"],
    );
    assert!(!report.contains("spin") && !report.contains("in_whole"), "{report}");

    folder.run("resolve run.json");
    assert_has(&folder.run("resolve run.json --binary whole.so"), &["status 0"]);
    let report = folder.run("report run.json --view lines");
    assert!(report.contains("whole.c:3") && !report.contains("is stripped"), "{report}");
    folder.library("other", "-O0");
    assert_has(
        &folder.run("resolve run.json --binary other.so"),
        &["other.so was left out", "status 2"],
    );
    assert_has(
        &folder.run("resolve run.json --binary other.c"),
        &["no program or library", "status 2"],
    );
    folder.shell("HPC_TIMER_OUT=bare.json ./program");
    assert_has(&folder.run("resolve bare.json"), &["HPC_TIMER_SAMPLE=on", "status 2"]);
}

#[test]
fn a_saved_profile_with_samples_keeps_its_names_and_its_source() {
    let folder = Folder(tempfile::tempdir().unwrap());
    fs::write(folder.0.path().join("run.json"), include_str!("fixtures/profile-v1-sampled.json"))
        .unwrap();
    assert_has(
        &folder.run("report run.json --view functions,lines"),
        &["fixture_sampled::heavy", "src/main.rs:10", "(asleep)", "% 10 (0..steps).fold(1.5"],
    );
    assert_eq!(folder.folded("run.json", "solve;fixture_sampled::heavy"), 141881450);
}
