//! Probes in crates of every edition, with timing off, on, and on with `coverage`.
//!
//! These tests call rustc on the files in `tests/editions`, because a package for each combination
//! would take far longer to build.

#![cfg(feature = "timing")]

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use support::{built, cargo, command, succeed, text};
use tempfile::TempDir;

const EDITIONS: [&str; 4] = ["2015", "2018", "2021", "2024"];

/// One build of hpc-timer, and a folder for what is compiled against it.
struct Compiler {
    timer: PathBuf,
    folder: TempDir,
}

impl Compiler {
    fn new(features: &str) -> Self {
        Self::skipping(features, Path::new("off"))
    }

    fn skipping(features: &str, list: &Path) -> Self {
        let arguments = format!("build -p hpc-timer --message-format json --features={features}");
        let (messages, _) = succeed(cargo(&arguments).env("HPC_TIMER_SKIP", list));
        // Only the copy in `deps` has a name of its own for each set of features.
        let metadata = messages.split('"').find(|it| it.contains("/deps/libhpc_timer-")).unwrap();
        let timer = Path::new(metadata).with_extension("rlib");
        Self { timer, folder: tempfile::tempdir().unwrap() }
    }

    fn rustc(&self, file: &str, edition: &str) -> Command {
        let mut rustc = command(Path::new(env!("CARGO")).with_file_name("rustc"));
        rustc.arg(format!("tests/editions/{file}")).args(["--edition", edition, "-Dwarnings"]);
        rustc.arg(format!("--extern=hpc_timer={}", self.timer.display()));
        rustc.arg("-L").arg(built("debug/deps")).arg("-L").arg(self.folder.path());
        rustc.arg("--out-dir").arg(self.folder.path());
        rustc
    }

    fn output(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }
}

#[test]
fn expansions_name_nothing_that_a_user_can_shadow_or_rename() {
    const RECORDED: &str = "\
        attribute[1] 1 tests/editions/shadowing.rs\n\
        block[2] 1 tests/editions/shadowing.rs\n\
        guard[text] 1 tests/editions/shadowing.rs\n\
        shadowing::shadowed::Grid::method 1 tests/editions/shadowing.rs\n\
        shadowing::shadowed::group::member 1 tests/editions/shadowing.rs\n\
        shadowing::shadowed::run 1 tests/editions/shadowing.rs\n";
    let list = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/editions/shadowing.skip");
    // With timing on, `no_std` changes nothing but the library's file, which other tests are using.
    let pruned = "enabled,no_std,coverage";
    let unlisted = RECORDED.lines().filter(|row| !row.contains("block") && !row.contains("member"));
    let unlisted: String = unlisted.flat_map(|row| [row, "\n"]).collect();
    for (features, rows) in
        [("", ""), ("enabled", RECORDED), ("enabled,coverage", RECORDED), (pruned, &unlisted)]
    {
        let compiler = if features == pruned {
            Compiler::skipping(features, &list)
        } else {
            Compiler::new(features)
        };
        succeed(&mut compiler.rustc("impostor.rs", "2021"));
        for edition in EDITIONS {
            // A crate needs one of the two real libraries, so they are replaced in turn.
            for replaced in ["core", "std"] {
                let impostor = compiler.output("libimpostor.rlib");
                let mut rustc = compiler.rustc("shadowing.rs", edition);
                rustc.arg(format!("--extern={replaced}={}", impostor.display()));
                succeed(rustc.arg(format!("--cfg=replaced=\"{replaced}\"")));
            }
            succeed(&mut compiler.rustc("run_shadowing.rs", "2021"));
            let (stdout, report) = succeed(&mut command(compiler.output("run_shadowing")));
            assert_eq!(stdout, format!("10\n{rows}"), "edition {edition} with [{features}]");
            let is_listed = report.contains("never ran: idle (tests/editions/shadowing.rs:");
            assert_eq!(is_listed, features.ends_with("coverage"), "{report}");
        }
    }
}

#[test]
fn the_attributes_errors_are_clear_whatever_core_means() {
    let compiler = Compiler::new("");
    succeed(&mut compiler.rustc("impostor.rs", "2021"));
    for edition in EDITIONS {
        let mut rustc = compiler.rustc("misuse.rs", edition);
        rustc.arg(format!("--extern=core={}", compiler.output("libimpostor.rlib").display()));
        let (_, log) = text(&rustc.arg("--error-format=short").output().unwrap());
        let errors: Vec<_> = log.lines().filter(|line| line.starts_with("tests/")).collect();
        assert!(
            matches!(errors[..], [first, second, third] if first.contains("unknown option `flop`")
                && second.contains("cannot time a `const fn`")
                && third.contains("unknown option `byte`")),
            "edition {edition}: {log}"
        );
    }
}

#[test]
fn only_the_block_form_drops_temporaries_as_edition_2024_does_everywhere() {
    const EARLY: &str = " temporary local;";
    const LATE: &str = " local temporary;";
    for features in ["", "enabled"] {
        let compiler = Compiler::new(features);
        for (edition, plain) in [("2021", LATE), ("2024", EARLY)] {
            succeed(&mut compiler.rustc("drop_order.rs", edition));
            let (orders, _) = succeed(&mut command(compiler.output("drop_order")));
            // A plain block, the attribute, the guard form and the block form.
            assert_eq!(orders, [plain, plain, plain, EARLY].concat(), "{edition} [{features}]");
        }
    }
}
