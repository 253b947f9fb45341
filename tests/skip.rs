//! `HPC_TIMER_SKIP`: the list's grammar, and real builds of the package in `tests/pruned`.

#![cfg(feature = "timing")]

#[path = "../hpc-timer/src/probe/skip/key.rs"]
mod key;
#[path = "../hpc-timer/build/skip_list.rs"]
mod skip_list;
mod support;

use hpc_timer::Profile;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, MutexGuard};
use support::{built, cargo, command, has_note, paths, succeed, text, tool};

#[test]
fn a_list_may_be_edited_by_hand_on_any_system() {
    let list = "\u{feff}# a comment\r\n\r\n  fn\tapp::grid::norm  \r\nfn app::r#mod::r#loop 00ABcdef # x\n\
                region  \"a \\\"b\\\" # \\\\ \\u{a}é\"# y\nfn app::grid::norm\nregion \"\"";
    let mut expected = [
        key::of_functions("app::grid", "norm"),
        key::with_fingerprint(key::of_functions("app::r#mod", "loop"), 0xab_cdef),
        key::of_region("a \"b\" # \\ \né"),
        key::of_region(""),
    ];
    expected.sort_unstable();
    assert_eq!(skip_list::keys(list.as_bytes()), Ok(expected.into()));
    assert_eq!(skip_list::keys(b""), Ok(Vec::new()));
}

#[test]
fn a_wrong_line_is_named_with_its_fault() {
    for (line, fault) in [
        (&b"app::norm"[..], "`app::norm`: an entry is"),
        (b"{\"format\": 1}", "an entry is"),
        (b"fn", "an entry is"),
        (b"fn norm", "module and its name"),
        (b"fn app::Grid<T>::norm", "no type between"),
        (b"fn app::*", "module and its name"),
        (b"fn app::norm 12", "8 hexadecimal digits"),
        (b"fn app::norm 0123456g", "8 hexadecimal digits"),
        (b"fn app::norm 01234567 more", "8 hexadecimal digits"),
        (b"region dot", "double quotes"),
        (b"region \"dot", "double quotes"),
        (b"region \"a\" \"b\"", "double quotes"),
        (b"region \"a\\n\"", "escapes"),
        (b"region \"a\\u{d800}\"", "escapes"),
        (b"\xff\xfef\0n\0", "not UTF-8"),
    ] {
        let error = skip_list::keys(&[b"fn a::b\n", line].concat()).unwrap_err();
        assert!(error.starts_with("line 2") && error.contains(fault), "{error}");
    }
}

/// A copy of the package. The builds share a target folder, so there is one at a time.
struct Package {
    folder: tempfile::TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Package {
    fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let package = Self { folder: tempfile::tempdir().unwrap(), _turn };
        let timer =
            format!("dependencies.hpc-timer.path = '{}/hpc-timer'", env!("CARGO_MANIFEST_DIR"));
        let manifest =
            |name| format!("package = {{ name = '{name}', edition = '2024' }}\n{timer}\n");
        package
            .write("Cargo.toml", &(manifest("pruned") + "dependencies.library.path = 'library'"));
        package.write("library/Cargo.toml", &manifest("library"));
        package.write("Cargo.lock", include_str!("../Cargo.lock"));
        package.write("src/main.rs", include_str!("pruned/program.rs"));
        package.write("library/src/lib.rs", include_str!("pruned/library.rs"));
        package
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    fn cargo(&self, arguments: &str, list: Option<&str>) -> Command {
        let mut cargo = cargo(arguments);
        cargo.current_dir(&self.folder).env("PWD", self.folder.path());
        cargo.envs(list.map(|list| ("HPC_TIMER_SKIP", list)));
        cargo
    }

    /// Gives the program's output, its report and its profile.
    fn run(&self, list: Option<&str>) -> (String, String, Profile) {
        let mut cargo = self.cargo("run -q --features hpc-timer/enabled,hpc-timer/coverage", list);
        let (stdout, report) = succeed(cargo.env("HPC_TIMER_OUT", "run.json"));
        assert!(!report.contains("warning") && !report.contains("ignoring"), "{report}");
        (stdout, report, Profile::load(self.path("run.json")).unwrap())
    }

    fn prune(&self, list: &str) {
        succeed(tool().args(["prune", "run.json", "-o", list]).current_dir(&self.folder));
    }
}

const KEPT: [&str; 6] = [
    "main 1",
    "main/Cold::alone 1",
    "main/Cold::grouped 1",
    "main/misused 1",
    "main/u16::width 1",
    "main/wait 1",
];

#[test]
fn what_prune_lists_is_gone_from_every_crate_and_its_namesakes_stay() {
    let package = Package::new();
    let (stdout, report, pilot) = package.run(None);
    assert_eq!((stdout.as_str(), paths(&pilot).len()), ("300000 evaluations\n", KEPT.len() + 8));
    assert!(!report.contains("compiled out"), "{report}");
    package.prune("timers.skip");
    let list = package.read("timers.skip");
    drop(package);

    // The list outlives a move to another folder, new lines, and new bodies that have no fingerprint.
    let package = Package::new();
    let library = package.read("library/src/lib.rs");
    let library =
        library.replace("pub struct Hot;", "\n#[timed]\npub fn idle() {}\npub struct Hot;");
    let library = library.replace("grouped(&self) {}", "grouped(&self) { let _ = self; }");
    package.write("library/src/lib.rs", &library.replace("        value\n", "(value,).0"));
    package.write("timers.skip", &(list + "# Mine.\nfn nothing::matches\n"));
    let (stdout, report, pruned) = package.run(Some("timers.skip"));
    assert_eq!(
        (stdout.as_str(), paths(&pruned)),
        ("0 evaluations\n", KEPT.map(String::from).into())
    );
    assert!(report.contains("probes compiled out: 8 listed in timers.skip"), "{report}");
    assert!(has_note(&pruned, &["misused", "dropped at once"]), "{report}");
    let idle = pruned.indexed().data.never_ran.iter().map(|region| region.name.as_str());
    assert_eq!(idle.collect::<Vec<_>>(), ["library::idle", "pruned::late"]);
    let binary = fs::read(built("debug/pruned")).unwrap();
    assert!(!binary.windows(7).any(|window| window == b"secret "));

    let mut busier = command(built("debug/pruned"));
    succeed(busier.arg("late").env("HPC_TIMER_OUT", package.path("run.json")));
    package.prune("more.skip");
    let more = package.read("more.skip");
    let added = more.strip_prefix(&package.read("timers.skip")).unwrap();
    assert!(added.ends_with("\nfn pruned::late  # 100,000 calls\n"), "{added}");
}

#[test]
fn cargo_follows_the_list_and_the_variable() {
    let package = Package::new();
    let line = "HPC_TIMER_SKIP = { value = 'timers.skip', relative = true }";
    package.write(".cargo/config.toml", &format!("[env]\n{line}"));
    package.write("timers.skip", "region \"wait\"");
    assert!(package.run(None).2.region("wait").is_none());
    let program = package.read("src/main.rs");
    package.write("src/main.rs", include_str!("pruned/kinds.rs"));
    assert_eq!(paths(&package.run(None).2), ["kept 1", "kept/device 1", "kept/made 1"]);
    package.write("src/main.rs", &program);
    package.write("timers.skip", "# region \"wait\"\nfn library::alone");
    let (_, _, profile) = package.run(None);
    assert!(profile.region("wait").is_some() && !paths(&profile).concat().contains("alone"));
    assert!(package.run(Some(" Off")).2.region("Hot::alone").is_some());
}

#[test]
fn a_missing_or_malformed_list_is_one_error_unless_timing_is_off() {
    let package = Package::new();
    package.write("wrong.skip", "fn a::b\n\nnorm\n");
    for (list, cause) in [("absent.skip", "relative = true"), ("wrong.skip", "line 3, `norm`")] {
        let mut build = package.cargo("build -q --features hpc-timer/enabled", Some(list));
        let output = build.output().unwrap();
        let (_, log) = text(&output);
        let errors: Vec<_> = log.lines().filter(|line| !line.contains("logged errors")).collect();
        let file = package.path(list).canonicalize().unwrap_or_else(|_| list.into());
        assert!(
            !output.status.success()
                && matches!(errors[..], [error] if error.contains(file.to_str().unwrap()) && error.contains(cause)),
            "{log}"
        );
    }
    succeed(&mut package.cargo("build", Some("absent.skip")));
}
