//! Off means gone, and only the final binary decides. These build the crates in `tests/crates`.

#![cfg(feature = "timing")]

mod support;

use std::path::Path;
use std::sync::Mutex;
use support::{built, cargo, command, succeed};

/// The builds share a folder and a file name.
static FOLDER: Mutex<()> = Mutex::new(());

const RESULTS: &str = "[16.25, 16.25, 16.25]\ndrop local\ndrop tail\ndrop parameter\n";

struct Application {
    binary: Vec<u8>,
    assembly: String,
    stdout: String,
    stderr: String,
}

fn build_and_run(profile: &str, features: &str, arguments: &[&Path]) -> Application {
    build_without(Path::new("off"), profile, features, arguments)
}

fn build_without(list: &Path, profile: &str, features: &str, arguments: &[&Path]) -> Application {
    let _folder = FOLDER.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let assembly = built(&format!("{profile}-{}.s", features.replace(['/', ','], "-")));
    let mut build =
        cargo(&format!("rustc -p fixture-application --profile {profile} --features={features}"));
    build.env("HPC_TIMER_SKIP", list);
    let (_, log) = succeed(
        build.args(["--", "-Ccodegen-units=1"]).arg(format!("--emit=asm={}", assembly.display())),
    );
    assert!(!log.contains("warning"), "{log}");
    let program =
        built(if profile == "dev" { "debug" } else { profile }).join("fixture-application");
    let (stdout, stderr) = succeed(command(&program).args(arguments));
    let assembly = std::fs::read_to_string(assembly).unwrap();
    Application { binary: std::fs::read(program).unwrap(), assembly, stdout, stderr }
}

impl Application {
    fn holds(&self, text: &str) -> bool {
        self.binary.windows(text.len()).any(|window| window == text.as_bytes())
    }

    /// The function's instructions, without the numbers of its labels.
    fn code(&self, function: &str) -> Vec<String> {
        // The compiler makes identical functions aliases of one.
        let alias = [format!("{function} = "), format!(".set {function}, ")];
        if let Some(other) =
            self.assembly.lines().find_map(|line| alias.iter().find_map(|it| line.strip_prefix(it)))
        {
            return self.code(other);
        }
        let body = self.assembly.split(&format!("\n{function}:\n")).nth(1).unwrap();
        let lines = body.lines().take_while(|line| !line.starts_with(".Lfunc_end"));
        let instructions = lines.filter(|line| !line.trim_start().starts_with('.'));
        instructions.map(|line| line.split(".L").next().unwrap().to_owned()).collect()
    }
}

const INSTRUMENTED: [&str; 3] = ["loop_attribute", "loop_block", "loop_guard"];

#[test]
fn off_leaves_the_same_machine_code_no_name_and_no_output() {
    let folder = tempfile::tempdir().unwrap();
    let off = build_and_run("release", "", &[&folder.path().join("profile.json")]);
    assert!(off.code("loop_plain").len() > 5);
    for function in INSTRUMENTED {
        assert_eq!(off.code(function), off.code("loop_plain"), "{function}");
    }
    assert_eq!((off.stdout.as_str(), off.stderr.as_str()), (&*format!("{RESULTS}calls []\n"), ""));
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 0);
    assert!(!off.holds("secret ") && !build_and_run("dev", "", &[]).holds("secret "));
}

#[test]
fn the_binary_alone_switches_a_library_on() {
    let on = build_and_run("release", "hpc-timer/enabled", &[]);
    for function in INSTRUMENTED {
        assert_ne!(on.code(function), on.code("loop_plain"), "{function}");
    }
    assert!(on.holds("secret "));
    assert_eq!(on.stdout, format!("{RESULTS}calls [1, 1, 3, 3, 3]\n"));
    assert!(
        on.stderr.contains("flat profile") && !on.stderr.contains("never ran"),
        "{}",
        on.stderr
    );
}

#[test]
fn a_probe_that_is_compiled_out_leaves_the_machine_code_of_timing_off() {
    let folder = tempfile::tempdir().unwrap();
    let list = folder.path().join("timers.skip");
    let entries = ["attribute", "block", "guard"].map(|it| format!("region \"secret {it}\"\n"));
    std::fs::write(&list, entries.concat()).unwrap();
    let pruned = build_without(&list, "release", "hpc-timer/enabled", &[]);
    // The guard form keeps its `Guard`, whose `Drop` stops rustc from inlining across crates unasked.
    for function in ["loop_attribute", "loop_block"] {
        assert_eq!(pruned.code(function), pruned.code("loop_plain"), "{function}");
    }
    assert!(!pruned.holds("secret "));
    assert_eq!(pruned.stdout, format!("{RESULTS}calls [1, 1]\n"));
}

#[test]
fn coverage_lists_what_never_ran() {
    let report = build_and_run("dev", "hpc-timer/enabled,hpc-timer/coverage", &[]).stderr;
    let listed: Vec<_> =
        report.lines().filter_map(|line| line.strip_prefix("never ran: ")).collect();
    assert!(
        matches!(listed[..], [line] if line.starts_with("idle_function (tests/crates/library/src/lib.rs:") && !line.contains(',')),
        "{report}"
    );
}

#[test]
fn serde_alone_reads_profiles_and_records_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let run = build_and_run(
        "dev",
        "hpc-timer/serde",
        &[&folder.path().join("none.json"), &support::fixture()],
    );
    let view = hpc_timer::Profile::load(support::fixture()).unwrap().flat().ascii(false);
    assert_eq!((run.stdout, run.stderr), (format!("{RESULTS}calls []\n{view}\n"), String::new()));
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 0);
}

#[test]
fn off_needs_only_the_proc_macros_dependencies() {
    let packages = |options: &str| {
        let (tree, _) = succeed(&mut cargo(&format!(
            "tree -p hpc-timer -e normal,build --prefix none{options}"
        )));
        let names = tree.lines().map(|line| line.split(' ').next().unwrap().to_owned());
        names.collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>()
    };
    assert_eq!(
        packages(""),
        [
            "hpc-timer",
            "hpc-timer-data",
            "hpc-timer-macros",
            "proc-macro2",
            "quote",
            "syn",
            "unicode-ident"
        ]
    );
    assert_eq!(packages(" --no-default-features"), ["hpc-timer", "hpc-timer-data"]);
}

#[test]
fn every_probe_builds_without_the_standard_library() {
    // A panic handler of its own would clash with the standard library's, if any crate linked that.
    const SOURCE: &str = r#"
        #![no_std]
        #[panic_handler]
        fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }
        #[unsafe(no_mangle)]
        #[hpc_timer::timed(flops = n, tag = n)]
        pub extern "C" fn twice(n: u32) -> u32 {
            let guard = hpc_timer::region!("outer", parallel, tag = "a");
            guard.add_bytes(8);
            hpc_timer::mark!("n", n);
            hpc_timer::metadata("n", n);
            hpc_timer::region!("inner", parent = hpc_timer::context(), { 2 * n })
        }"#;
    let folder = tempfile::tempdir().unwrap();
    let manifest = format!(
        r#"package = {{ name = "bare", edition = "2024" }}
        lib = {{ path = "lib.rs", crate-type = ["staticlib"] }}
        dependencies.hpc-timer.path = "{}/hpc-timer"
        profile.dev.panic = "abort"
        "#,
        env!("CARGO_MANIFEST_DIR")
    );
    std::fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    std::fs::write(folder.path().join("lib.rs"), SOURCE).unwrap();
    std::fs::copy(
        concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.lock"),
        folder.path().join("Cargo.lock"),
    )
    .unwrap();
    let (_, log) = succeed(cargo("build --features hpc-timer/no_std").current_dir(&folder));
    assert!(!log.contains("warning"), "{log}");
    let with_std = cargo("build").current_dir(&folder).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&with_std).contains("duplicate lang item"));
}
